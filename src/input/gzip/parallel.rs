//! A gzip file on many threads, by speculative decompression in two stages.
//!
//! 1. A thread guesses where the first deflate block of its *chunk* of the file begins, and decodes
//!    from there. A match may copy from the *window*, the 32 KiB of content before the block, which
//!    is not known yet. So the thread writes *markers* in place of the window's bytes.
//! 2. Chunks take turns to get an *access point* from the one before: the true start, and the
//!    window. After a wrong guess the chunk is decoded again. Any thread then replaces its markers
//!    with bytes.
//! 3. The reader takes the inflated parts in order, and checks each member against its trailer.
//!
//! The threads read only what is regular. The sequential `Decoder` goes on from where they stop, so
//! it alone words errors and judges the file's end.

mod bits;
mod blocks;
mod find;
mod huffman;
#[cfg(fuzzing)]
pub(in crate::input) mod probe;
mod sizes;
mod symbols;
#[cfg(test)]
pub(super) mod tests;
mod worker;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use super::{Checkpoint, Decoder, Fault, MemberKind, OpenMember};
use crate::input::progress::{OnBytesRead, ProgressReader};
use crate::kff::Checksum;
use crate::pipeline;
use bits::BitReader;
use blocks::StopReason;
pub(in crate::input) use sizes::ParallelSizes;
use worker::{AccessPoint, InflatedPart, PromisedPart};

/// Some of the content, which keeps its whole part in memory.
pub(in crate::input) struct SharedBytes {
    part: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl SharedBytes {
    pub fn bytes(&self) -> &[u8] {
        &self.part[self.range.clone()]
    }
}

/// The content of a gzip file, which other threads inflate ahead of the reads.
pub(in crate::input) struct Reader {
    file: Arc<File>,
    progress: OnBytesRead,
    /// The bytes of the file that `progress` has been told of.
    reported: u64,
    /// The parts in order. The threads end when this is dropped.
    parts: Option<Receiver<PromisedPart>>,
    /// The latest part, and the range of it that has not been handed out.
    content: Arc<Vec<u8>>,
    unread: Range<usize>,
    /// The dialect of the open member, or else of the last.
    kind: MemberKind,
    /// The checksum of the open member's content so far.
    checksum: Checksum,
    last_size: u64,
    /// What follows `content`, once the threads have stopped.
    rest: Option<Result<Decoder<BufReader<ProgressReader<File>>>, Fault>>,
}

impl Reader {
    pub fn new(
        file: File,
        threads: usize,
        sizes: ParallelSizes,
        progress: OnBytesRead,
    ) -> io::Result<Self> {
        let size = file.metadata()?.len();
        let mut bits = BitReader::new(&file, size);
        let first = blocks::begin_member(&mut bits).ok();
        let start = AccessPoint { bit: bits.position(), window: Vec::new() };
        let mut reader = Self {
            file: Arc::new(file),
            progress,
            reported: 0,
            parts: None,
            content: Arc::default(),
            unread: 0..0,
            kind: first.unwrap_or(MemberKind::Plain),
            checksum: Checksum::default(),
            last_size: 0,
            rest: None,
        };
        match first {
            Some(_) => reader.start_threads(threads, size, sizes, start)?,
            None => reader.rest = Some(Ok(Decoder::new(reader.stream_from(0)?))),
        }
        Ok(reader)
    }

    /// Hands out up to `most` of the next bytes where they lie, so that any thread can copy them.
    /// Returns `None` for what follows once the threads have stopped, which must be read.
    pub fn share(&mut self, most: usize) -> io::Result<Option<SharedBytes>> {
        while self.unread.is_empty() {
            if self.rest.is_some() {
                return Ok(None);
            }
            self.take_part()?;
        }
        // Equal shares leave no scrap that is too short to find a record in.
        let size = self.unread.len().div_ceil(self.unread.len().div_ceil(most));
        let start = self.unread.start;
        self.unread.start += size;
        Ok(Some(SharedBytes { part: self.content.clone(), range: start..start + size }))
    }

    fn start_threads(
        &mut self,
        most: usize,
        size: u64,
        sizes: ParallelSizes,
        start: AccessPoint,
    ) -> io::Result<()> {
        let threads = most.min(size.div_ceil(sizes.chunk) as usize);
        let pool = pipeline::pool(threads).map_err(io::Error::other)?;
        let (parts, arriving) = sync_channel(threads);
        let file = self.file.clone();
        thread::Builder::new()
            .spawn(move || worker::inflate(&file, size, sizes, start, &parts, &pool))?;
        self.parts = Some(arriving);
        Ok(())
    }

    fn stream_from(&self, offset: u64) -> io::Result<BufReader<ProgressReader<File>>> {
        let mut input = self.file.try_clone()?;
        input.seek(SeekFrom::Start(offset))?;
        Ok(BufReader::with_capacity(
            1 << 16,
            ProgressReader { input, progress: self.progress.clone() },
        ))
    }

    fn take_part(&mut self) -> io::Result<()> {
        let parts = self.parts.as_ref().expect("the threads have not stopped");
        let InflatedPart { mut content, member_ends, checksums, stop, end } =
            parts.recv().and_then(|promised| promised.recv()).map_err(io::Error::other)?;
        (self.progress)(end.bit / 8 - std::mem::replace(&mut self.reported, end.bit / 8));
        for (member, checksum) in checksums.into_iter().enumerate() {
            self.checksum.append(checksum);
            let Some(member_end) = member_ends.get(member) else { break };
            let Checksum { crc32, length } = std::mem::take(&mut self.checksum);
            if member_end.trailer != (Checksum { crc32, length: length % (1 << 32) }) {
                content.truncate(member_end.at);
                self.rest = Some(Err(Fault::Checksum));
                break;
            }
            self.last_size = length;
            self.kind = member_end.next.unwrap_or(self.kind);
        }
        self.unread = 0..content.len();
        self.content = Arc::new(content);
        match stop {
            _ if self.rest.is_some() => {}
            StopReason::Reached | StopReason::Full => {}
            StopReason::Irregular | StopReason::LastMember => {
                self.continue_sequentially(end, stop == StopReason::Irregular)?
            }
        }
        Ok(())
    }

    /// Ends the threads. `is_open` says that the access point lies inside a member, not after one.
    fn continue_sequentially(
        &mut self,
        AccessPoint { bit, window }: AccessPoint,
        is_open: bool,
    ) -> io::Result<()> {
        self.parts = None;
        let Checksum { crc32: crc, length } = self.checksum;
        let open =
            is_open.then_some(OpenMember { skipped_bits: (bit % 8) as u8, window, crc, length });
        let checkpoint = Checkpoint { kind: self.kind, open, last_size: self.last_size };
        self.rest = Some(Ok(Decoder::resume(self.stream_from(bit / 8)?, checkpoint)));
        Ok(())
    }
}

impl Read for Reader {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if output.is_empty() {
            return Ok(0);
        }
        if let Some(shared) = self.share(output.len())? {
            return shared.bytes().read(output);
        }
        match self.rest.as_mut().expect("the threads have stopped") {
            Ok(decoder) => decoder.read(output),
            Err(fault) => Err((*fault).into()),
        }
    }
}
