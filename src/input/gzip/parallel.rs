//! A gzip file on many threads. rapidgzip reads the members, and `Decoder` whatever follows them.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rapidgzip_core::{DecodeError, DecoderReader, DeflateErrorKind, GzipErrorKind};

use super::{Checkpoint, Decoder, Fault, MAGIC, MemberKind, bgzf_block_size};
use crate::input::Progress;

/// The largest BGZF member.
const BLOCK: u64 = 1 << 16;

pub(in crate::input) struct Reader {
    members: Members,
    threads: usize,
    stage: Stage,
    /// The bytes of content that have been returned.
    delivered: u64,
}

enum Stage {
    Members(Box<DecoderReader>),
    Rest(Box<Decoder<BufReader<File>>>),
}

impl Reader {
    pub fn new(file: File, threads: usize, progress: Progress) -> io::Result<Self> {
        let end = file.metadata()?.len();
        let members = Members { file: Arc::new(file), end, furthest: Arc::default(), progress };
        Ok(Self { stage: members.decode(threads)?, members, threads, delivered: 0 })
    }

    /// Begins again with the members that end at `end`, since rapidgzip does not promise to have
    /// returned all their content when it meets something else there.
    fn stop_at(&mut self, end: u64) -> io::Result<()> {
        self.members.end = end;
        self.stage = self.members.decode(self.threads)?;
        let delivered = std::mem::take(&mut self.delivered);
        io::copy(&mut self.by_ref().take(delivered), &mut io::sink()).map(drop)
    }
}

impl Read for Reader {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        loop {
            let outcome = match &mut self.stage {
                Stage::Members(reader) => reader.read(output),
                Stage::Rest(decoder) => return decoder.read(output),
            };
            match outcome {
                Ok(0) if !output.is_empty() => self.stage = self.members.rest()?,
                Ok(count) => {
                    self.delivered += count as u64;
                    return Ok(count);
                }
                Err(error) => match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                    Some(cause) => match self.members.early_end(cause) {
                        Some(end) => self.stop_at(end)?,
                        None => return Err(reword(cause)),
                    },
                    None => return Err(error),
                },
            }
        }
    }
}

fn reword(error: &DecodeError) -> io::Error {
    use GzipErrorKind::{Truncated, UnterminatedHeaderField};
    let fault = match error {
        DecodeError::InvalidGzip { reason: Truncated | UnterminatedHeaderField, .. }
        | DecodeError::InvalidDeflate { reason: DeflateErrorKind::Truncated, .. } => {
            Fault::Truncated
        }
        DecodeError::InvalidGzip { .. } => Fault::Header,
        DecodeError::InvalidDeflate { .. } => Fault::Deflate,
        DecodeError::ChecksumMismatch { .. } | DecodeError::SizeMismatch { .. } => Fault::Checksum,
        _ => return io::Error::other(error.clone()),
    };
    fault.into()
}

/// The start of a file, which many threads read, some parts more than once.
#[derive(Clone)]
struct Members {
    file: Arc<File>,
    end: u64,
    furthest: Arc<AtomicU64>,
    progress: Progress,
}

impl Members {
    fn decode(&self, threads: usize) -> io::Result<Stage> {
        let decoder = rapidgzip_core::Decoder::builder().decoder_threads(threads).build();
        let reader = decoder.map_err(io::Error::other)?.reader(self.clone());
        Ok(Stage::Members(Box::new(reader.map_err(|error| reword(&error))?)))
    }

    /// Where the members end, if this error is only about what follows them.
    fn early_end(&self, error: &DecodeError) -> Option<u64> {
        let DecodeError::InvalidGzip { offset, reason } = error else { return None };
        match reason {
            GzipErrorKind::TrailingGarbage => Some(*offset),
            // A single byte is too short to be told from a header.
            GzipErrorKind::Truncated if offset + 1 == self.end => Some(*offset),
            _ => None,
        }
    }

    fn rest(&self) -> io::Result<Stage> {
        let size = self.end.min(BLOCK);
        let mut first = vec![0; size as usize];
        let mut last = first.clone();
        self.file.read_exact_at(&mut first, 0)?;
        self.file.read_exact_at(&mut last, self.end - size)?;
        let is_last_block = |at| bgzf_block_size(&last[at..]) == Some(last.len() - at);
        let kind = match MemberKind::of(&first) {
            _ if memchr::memmem::find_iter(&last, MAGIC).any(is_last_block) => MemberKind::Bgzf,
            MemberKind::Razip => MemberKind::Razip,
            _ => MemberKind::Plain,
        };
        let checkpoint = Checkpoint { kind, open: None, last_was_empty: last.ends_with(&[0; 8]) };
        let mut file = self.file.try_clone()?;
        file.seek(SeekFrom::Start(self.end))?;
        Ok(Stage::Rest(Box::new(Decoder::resume(BufReader::new(file), checkpoint))))
    }
}

impl rapidgzip_core::ReadAt for Members {
    fn len(&self) -> io::Result<u64> {
        Ok(self.end)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.end.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let count = FileExt::read_at(&*self.file, &mut buffer[..size], offset)?;
        let end = offset + count as u64;
        (self.progress)(end.saturating_sub(self.furthest.fetch_max(end, Ordering::Relaxed)));
        Ok(count)
    }
}
