//! A gzip file on many threads.
//!
//! 1. A thread guesses where the first block of its *chunk* of the file begins, and decodes from
//!    there, with symbols in place of the bytes that it cannot know yet.
//! 2. The thread before hands it the true start, and the 32 KiB before that. After a wrong guess
//!    it decodes again. It hands on its own end at once, and then turns the symbols into bytes.
//! 3. The reader takes the pieces in order, and holds each member against its trailer.
//!
//! The threads read only what is regular. `Decoder` goes on from where they stop, so it alone words
//! errors and judges the file's end.

mod bits;
mod codes;
mod find;
mod stretch;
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
use crate::input::Progress;
use crate::input::decode::Counted;
use crate::kff::Checksum;
use bits::Bits;
use stretch::Stop;
use worker::{Baton, Piece, Worker};

#[derive(Clone, Copy, Debug)]
pub(in crate::input) struct Sizes {
    /// The bytes of the file in a chunk.
    pub chunk: u64,
    /// A piece with this many symbols ends with its block. The rest of its chunk is decoded while
    /// the next thread waits.
    pub full: usize,
    /// A block that would give it more is irregular.
    pub most_symbols: usize,
}

impl Sizes {
    /// Up to a twelvefold expansion, a chunk is one piece. A thread takes 12 MiB for reads, and at
    /// most 60 for its symbols and three pieces.
    pub const USUAL: Self = Self { chunk: 1 << 19, full: 6 << 20, most_symbols: 12 << 20 };
}

pub(in crate::input) struct Reader {
    file: Arc<File>,
    progress: Progress,
    /// The bytes of the file that `progress` has been told of.
    reported: u64,
    /// Each thread's pieces. The threads end when these are dropped.
    threads: Vec<Receiver<Piece>>,
    /// The number of the chunk whose pieces come next.
    chunk: usize,
    content: Cursor<Vec<u8>>,
    /// Of the open member, or else of the last.
    kind: MemberKind,
    checksum: Checksum,
    last_size: u64,
    /// What follows `content`, once the threads have stopped.
    rest: Option<Result<Decoder<BufReader<Counted<File>>>, Fault>>,
}

impl Reader {
    pub fn new(file: File, threads: usize, sizes: Sizes, progress: Progress) -> io::Result<Self> {
        let size = file.metadata()?.len();
        let mut bits = Bits::new(&file, size);
        let first = stretch::begin_member(&mut bits).ok();
        let start = Baton { bit: bits.position(), window: Vec::new() };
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
        sizes: Sizes,
        start: Baton,
    ) -> io::Result<()> {
        let threads = most.min(size.div_ceil(sizes.chunk) as usize);
        let (mut senders, receivers): (Vec<_>, Vec<_>) =
            (0..threads).map(|_| sync_channel(1)).unzip();
        _ = senders[0].send(start);
        senders.rotate_left(1);
        for (first, (batons, successor)) in (0..).zip(receivers.into_iter().zip(senders)) {
            let (pieces, arriving) = sync_channel(1);
            let worker = Worker { file: self.file.clone(), size, sizes, batons, successor, pieces };
            thread::Builder::new().spawn(move || worker.run((first..).step_by(threads)))?;
            self.threads.push(arriving);
        }
        Ok(())
    }

    fn stream_from(&self, offset: u64) -> io::Result<BufReader<Counted<File>>> {
        let mut input = self.file.try_clone()?;
        input.seek(SeekFrom::Start(offset))?;
        Ok(BufReader::with_capacity(1 << 16, Counted { input, progress: self.progress.clone() }))
    }

    fn take_piece(&mut self) -> io::Result<()> {
        let Piece { mut content, member_ends, checksums, stop, end } =
            self.threads[self.chunk % self.threads.len()].recv().map_err(io::Error::other)?;
        (self.progress)(end.bit / 8 - std::mem::replace(&mut self.reported, end.bit / 8));
        for (part, checksum) in checksums.into_iter().enumerate() {
            self.checksum.append(checksum);
            let Some(member_end) = member_ends.get(part) else { break };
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
            Stop::Reached => self.chunk += 1,
            Stop::Full => {}
            Stop::Irregular | Stop::LastMember => self.go_on_alone(end, stop == Stop::Irregular)?,
        }
        Ok(())
    }

    fn go_on_alone(&mut self, Baton { bit, window }: Baton, is_open: bool) -> io::Result<()> {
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
                None => self.take_piece()?,
                Some(Ok(decoder)) => return decoder.read(output),
                Some(Err(fault)) => return Err((*fault).into()),
            }
        }
    }
}
