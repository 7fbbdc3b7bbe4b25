//! Undoes compression, which is recognised by content.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Options, Source};
use crate::error::{InFile, Result};

/// Told of each number of bytes that is read from disk or a pipe.
pub(crate) type Progress = Arc<dyn Fn(u64) + Send + Sync>;
pub(crate) type Stream = Box<dyn BufRead + Send>;

const BUFFER: usize = 1 << 16;
const GZIP: &[u8] = b"\x1f\x8b";
/// The largest BGZF block.
const BLOCK: usize = 1 << 16;

/// The decompressed content of a source, without a byte-order mark.
pub(crate) fn stream(source: &Source, options: &Options) -> Result<Stream> {
    decode(source.open()?, options).in_file(&source.name)
}

pub(super) fn decode(mut file: File, options: &Options) -> io::Result<Stream> {
    let metadata = file.metadata()?;
    // Decoding in parallel costs more work in all, which only pays from three threads.
    let parallel = options.threads > 2
        && metadata.is_file()
        && metadata.len() > 4 * options.chunk_size as u64
        && file.stream_position()? == 0
        && starts_with(&file, GZIP);
    let progress = options.progress.clone();
    let content = match parallel {
        true => gunzip_in_parallel(file, options.threads, progress)?,
        false => {
            decompress(Box::new(BufReader::with_capacity(BUFFER, Counted { file, progress })))?
        }
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(content);
    Ok(Box::new(BufReader::with_capacity(BUFFER, text)))
}

fn starts_with(file: &File, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    file.read_exact_at(&mut start, 0).is_ok() && start == magic
}

/// The first bytes of a stream, and the stream with them put back.
pub(crate) fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut start = Vec::new();
    stream.by_ref().take(6).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

fn decompress(stream: Stream) -> io::Result<Box<dyn Read + Send>> {
    let (start, stream) = peek(stream)?;
    Ok(match start[..] {
        [0x1f, 0x8b, ..] => {
            let checked = BufReader::with_capacity(BUFFER, EndChecked { stream, end: Vec::new() });
            Codec::named("gzip", flate2::bufread::MultiGzDecoder::new(checked))
        }
        [b'B', b'Z', b'h', ..] => {
            Codec::named("bzip2", bzip2::bufread::MultiBzDecoder::new(stream))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0] => {
            Codec::named("xz", liblzma::bufread::XzDecoder::new_multi_decoder(stream))
        }
        // pzstd begins with a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::with_buffer(stream)?;
            decoder.window_log_max(31)?;
            Codec::named("zstd", decoder)
        }
        _ => stream,
    })
}

fn gunzip_in_parallel(
    file: File,
    threads: usize,
    progress: Progress,
) -> io::Result<Box<dyn Read + Send>> {
    let size = file.metadata()?.len();
    let mut end = vec![0; size.min(BLOCK as u64) as usize];
    let offset = size - end.len() as u64;
    file.read_exact_at(&mut end, offset)?;
    check_bgzf_end(&end)?;
    let decoder = rapidgzip_core::Decoder::builder().decoder_threads(threads).build();
    let furthest = AtomicU64::new(0);
    let reader = decoder.map_err(io::Error::other)?.reader(Shared { file, furthest, progress });
    Ok(Codec::named("gzip", reader.map_err(io::Error::other)?))
}

/// A BGZF file that was cut between blocks is valid gzip. Only its missing empty last block shows.
fn check_bgzf_end(end: &[u8]) -> io::Result<()> {
    let is_last_block = |at: usize| {
        matches!(end[at..], [_, _, _, _, _, _, _, _, _, _, 6, 0, b'B', b'C', 2, 0, low, high, ..]
            if at + usize::from(u16::from_le_bytes([low, high])) + 1 == end.len())
    };
    if memchr::memmem::find_iter(end, b"\x1f\x8b\x08\x04").any(is_last_block)
        && !end.ends_with(&[0; 4])
    {
        return Err(io::Error::other("the BGZF end block is missing, so the file is truncated"));
    }
    Ok(())
}

/// Applies `check_bgzf_end` when a stream ends.
struct EndChecked {
    stream: Stream,
    end: Vec<u8>,
}

impl Read for EndChecked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        if self.end.len() > 8 * BLOCK {
            self.end.drain(..self.end.len() - BLOCK);
        }
        self.end.extend_from_slice(&buffer[..count]);
        if count == 0 {
            check_bgzf_end(&self.end)?;
        }
        Ok(count)
    }
}

/// Says what a decoder's terse errors mean.
struct Codec<R> {
    name: &'static str,
    decoder: R,
}

impl<R: Read + Send + 'static> Codec<R> {
    fn named(name: &'static str, decoder: R) -> Box<dyn Read + Send> {
        Box::new(Self { name, decoder })
    }
}

impl<R: Read> Read for Codec<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoder.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(format!("truncated or corrupt {} data: {error}", self.name)),
        })
    }
}

struct Counted {
    file: File,
    progress: Progress,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&count| (self.progress)(count as u64))
    }
}

/// A file that many threads read, some parts more than once.
struct Shared {
    file: File,
    furthest: AtomicU64,
    progress: Progress,
}

impl rapidgzip_core::ReadAt for Shared {
    fn len(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let count = FileExt::read_at(&self.file, buffer, offset)?;
        let end = offset + count as u64;
        (self.progress)(end.saturating_sub(self.furthest.fetch_max(end, Ordering::Relaxed)));
        Ok(count)
    }
}
