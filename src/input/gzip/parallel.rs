//! A gzip file on many threads, by speculative decompression in two stages.
//!
//! 1. A thread guesses where the first deflate block of its *chunk* of the file begins, and decodes
//!    from there. A match may copy from the *window*, the 32 KiB of content before the block, which
//!    is not known yet. So the thread writes *markers* in place of the window's bytes.
//! 2. The thread before hands over an *access point*: the true start, and the window. After a wrong
//!    guess the chunk is decoded again. The thread hands on the next access point at once, and then
//!    replaces its markers with bytes.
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
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use super::{Checkpoint, Decoder, Fault, MemberKind, OpenMember};
use crate::input::progress::{OnBytesRead, ProgressReader};
use crate::kff::Checksum;
use bits::BitReader;
use blocks::StopReason;
pub(in crate::input) use sizes::ParallelSizes;
use worker::{AccessPoint, ChunkWorker, InflatedPart};

/// The content of a gzip file, which other threads inflate ahead of the reads.
pub(in crate::input) struct Reader {
    file: Arc<File>,
    progress: OnBytesRead,
    /// The bytes of the file that `progress` has been told of.
    reported: u64,
    /// The parts from each thread. The threads end when these are dropped.
    threads: Vec<Receiver<InflatedPart>>,
    /// The number of the chunk whose parts come next.
    chunk: usize,
    content: Cursor<Vec<u8>>,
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
            threads: Vec::new(),
            chunk: 0,
            content: Cursor::default(),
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

    fn start_threads(
        &mut self,
        most: usize,
        size: u64,
        sizes: ParallelSizes,
        start: AccessPoint,
    ) -> io::Result<()> {
        let threads = most.min(size.div_ceil(sizes.chunk) as usize);
        let (mut senders, receivers): (Vec<_>, Vec<_>) =
            (0..threads).map(|_| sync_channel(1)).unzip();
        _ = senders[0].send(start);
        senders.rotate_left(1);
        for (first, (starts, successor)) in (0..).zip(receivers.into_iter().zip(senders)) {
            let (parts, arriving) = sync_channel(1);
            let worker =
                ChunkWorker { file: self.file.clone(), size, sizes, starts, successor, parts };
            thread::Builder::new().spawn(move || worker.run((first..).step_by(threads)))?;
            self.threads.push(arriving);
        }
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
        let InflatedPart { mut content, member_ends, checksums, stop, end } =
            self.threads[self.chunk % self.threads.len()].recv().map_err(io::Error::other)?;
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
        self.content = Cursor::new(content);
        match stop {
            _ if self.rest.is_some() => {}
            StopReason::Reached => self.chunk += 1,
            StopReason::Full => {}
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
        self.threads.clear();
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
        loop {
            let count = self.content.read(output)?;
            match &mut self.rest {
                _ if count > 0 || output.is_empty() => return Ok(count),
                None => self.take_part()?,
                Some(Ok(decoder)) => return decoder.read(output),
                Some(Err(fault)) => return Err((*fault).into()),
            }
        }
    }
}
