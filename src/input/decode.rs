//! Undoes compression, which is recognised by content.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::os::unix::fs::FileExt;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::compression::Compression;
use super::gzip;
use super::gzip::parallel::ParallelSizes;
use super::options::Options;
use super::progress::ProgressReader;
use super::replay::RecordedFile;
use super::rewound::Rewound;
use super::sniff::PREFIX;
use super::source::Source;
use crate::error::{InFile, Result};

pub(crate) type ByteStream = Box<dyn BufRead + Send>;

const BUFFER: usize = 1 << 16;
/// The longest magic number of a codec.
const MAGIC: usize = 6;

/// The decompressed content of a source, without a byte-order mark.
pub(crate) fn stream(source: &Source, options: &Options) -> Result<ByteStream> {
    decode(source.open()?.into(), options).in_file(&source.name)
}

/// The content of a path, decompressed on this many threads, for the benchmark.
#[cfg(feature = "cli")]
pub fn decompressed(path: &std::path::Path, threads: usize) -> Result<impl BufRead + use<>> {
    stream(&Source::new(path)?, &Options { threads, ..Options::default() })
}

pub(super) fn decode(input: Rewound, options: &Options) -> io::Result<ByteStream> {
    let content = match suits_threads(&input.file, options)? {
        true => Box::new(on_threads(input.file, options)?),
        false => {
            let input = Cursor::new(input.head).chain(RecordedFile(input.file, input.recorder));
            let input = ProgressReader { input, progress: options.progress.clone() };
            decompress(Box::new(BufReader::with_capacity(BUFFER, input)))?
        }
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(content);
    Ok(Box::new(BufReader::with_capacity(BUFFER, text)))
}

/// Whether an unread file is gzip that several threads should inflate. That costs more work in all,
/// which only pays from three threads.
pub(super) fn suits_threads(mut file: &File, options: &Options) -> io::Result<bool> {
    let metadata = file.metadata()?;
    Ok(options.threads > 2
        && metadata.is_file()
        && metadata.len() > 4 * options.chunk_size as u64
        && file.stream_position()? == 0
        && starts_with(file, gzip::MAGIC))
}

pub(super) fn on_threads(file: File, options: &Options) -> io::Result<gzip::parallel::Reader> {
    let progress = options.progress.clone();
    gzip::parallel::Reader::new(file, options.threads, ParallelSizes::USUAL, progress)
}

fn starts_with(file: &File, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    file.read_exact_at(&mut start, 0).is_ok() && start == magic
}

/// The first 64 KiB of a stream, and the stream with them put back.
pub(crate) fn peek(stream: ByteStream) -> io::Result<(Vec<u8>, ByteStream)> {
    peek_at(stream, PREFIX)
}

pub(super) fn peek_at(mut stream: ByteStream, size: usize) -> io::Result<(Vec<u8>, ByteStream)> {
    let mut start = Vec::new();
    match stream.by_ref().take(size as u64).read_to_end(&mut start) {
        // The stream repeats this fault at its end, where the reader of the format judges it.
        Err(error) if let Some(gzip::Fault::NoEndBlock { .. }) = gzip::Fault::of(&error) => {}
        outcome => _ = outcome?,
    }
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

fn decompress(stream: ByteStream) -> io::Result<Box<dyn Read + Send>> {
    let (start, stream) = peek_at(stream, MAGIC)?;
    Ok(match Compression::of(&start) {
        Some(Compression::Gzip) => Box::new(gzip::Decoder::new(stream)),
        Some(Compression::Bzip2) => {
            Named::boxed("bzip2", bzip2::bufread::MultiBzDecoder::new(stream))
        }
        Some(Compression::Xz) => {
            Named::boxed("xz", liblzma::bufread::XzDecoder::new_multi_decoder(stream))
        }
        Some(Compression::Zstd) => {
            let mut decoder = zstd::Decoder::with_buffer(stream)?;
            decoder.window_log_max(31)?;
            Named::boxed("zstd", decoder)
        }
        None => stream,
    })
}

/// Says what a decoder's terse errors mean.
struct Named<R> {
    name: &'static str,
    decoder: R,
}

impl<R: Read + Send + 'static> Named<R> {
    fn boxed(name: &'static str, decoder: R) -> Box<dyn Read + Send> {
        Box::new(Self { name, decoder })
    }
}

impl<R: Read> Read for Named<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoder.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(format!("truncated or corrupt {} data: {error}", self.name)),
        })
    }
}
