//! The inflater's input: slabs of gzip data, of which the host can have the rest of a file back.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::sync::mpsc::Receiver;

use crate::error::{Error, Result};
use crate::gpu::{BufferPool, Gpu, PooledBuffer, Stream};
use crate::input::card::slab::{Extent, Slab};

/// The bytes that the host takes back at a time.
const STEP: usize = 1 << 20;

/// The compressed bytes that have not been used yet.
pub(super) struct Unread {
    slabs: Receiver<Result<Slab>>,
    pub stream: Stream,
    pub bytes: PooledBuffer,
    /// What is left of the current slab.
    pub extents: VecDeque<Extent>,
}

impl Unread {
    pub fn new(gpu: &'static Gpu, slabs: Receiver<Result<Slab>>) -> Result<Self> {
        let bytes = BufferPool::new(gpu).take(0)?;
        Ok(Self { slabs, stream: Stream::new(gpu)?, bytes, extents: VecDeque::new() })
    }

    /// Reads up to the end of the current file, whose empty extent it leaves in place.
    pub fn rest_of_file(&mut self) -> impl BufRead {
        RestOfFile { unread: self, buffer: Vec::new(), taken: 0 }
    }

    /// Takes the next slab, and moves what is left of this one into the room before it. Returns
    /// false after the last.
    pub fn next_slab(&mut self) -> Result<bool> {
        let carried = self.extents.pop_front();
        let Ok(slab) = self.slabs.recv() else {
            // The uploader stops in mid-file only after an error or a panic.
            return if carried.is_none() { Ok(false) } else { Err(Error::Cancelled) };
        };
        let Slab { bytes, extents } = slab?;
        self.extents = extents.into();
        if let Some(carried) = carried {
            let first = &mut self.extents[0].range;
            first.start -= carried.range.len();
            self.stream.copy(self.bytes.span(carried.range), bytes.span(first.clone()))?;
        }
        self.stream.finish()?;
        self.bytes = bytes;
        Ok(true)
    }
}

/// The unread bytes of the current file, brought back from the card.
struct RestOfFile<'a> {
    unread: &'a mut Unread,
    buffer: Vec<u8>,
    taken: usize,
}

impl RestOfFile<'_> {
    fn refill(&mut self) -> Result<()> {
        while self.unread.extents[0].range.is_empty() && !self.unread.extents[0].ends_file {
            self.unread.next_slab()?;
        }
        let Unread { stream, bytes, extents, .. } = &mut *self.unread;
        let left = &mut extents[0].range;
        let part = left.start..left.end.min(left.start + STEP);
        left.start = part.end;
        self.taken = 0;
        stream.download(bytes.span(part), &mut self.buffer)
    }
}

impl BufRead for RestOfFile<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.taken == self.buffer.len() {
            self.refill().map_err(io::Error::other)?;
        }
        Ok(&self.buffer[self.taken..])
    }

    fn consume(&mut self, count: usize) {
        self.taken += count;
    }
}

impl Read for RestOfFile<'_> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(output)?;
        self.consume(count);
        Ok(count)
    }
}
