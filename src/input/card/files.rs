//! Turns what the card has made of some files into chunks.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use super::reader::{CardReader, Plan};
use crate::error::{Error, Result};
use crate::input::bam;
use crate::input::chunk::{Chunk, ChunkContent};
use crate::input::fastx::{ChunkSeam, FastxFormat};

/// An input that the card reads.
pub(super) struct CardFile {
    pub name: Arc<str>,
    /// `None` is BAM.
    pub format: Option<FastxFormat>,
    /// `None` once some of it has been handed out.
    pub start: Option<Start>,
}

#[derive(Clone, Copy)]
pub(super) struct Start {
    /// The bytes of a byte-order mark.
    pub mark: usize,
    pub warning: Option<&'static str>,
}

pub(in crate::input) struct CardFiles {
    reader: CardReader,
    /// The current one comes first.
    files: VecDeque<CardFile>,
    /// What the last chunk ended with, unless that is left to the cutter to decide.
    seam: Option<ChunkSeam>,
    bam_records: u64,
}

impl CardFiles {
    /// The plan has an upload for each file.
    pub(super) fn start(plan: Plan, files: VecDeque<CardFile>) -> Result<Self> {
        Ok(Self { reader: CardReader::start(plan)?, files, seam: None, bam_records: 0 })
    }

    pub fn has_ended(&self) -> bool {
        self.files.is_empty()
    }

    /// What the host has to parse comes in chunks of up to `size` bytes.
    pub fn read(&mut self, chunk: &mut Chunk, size: usize) -> Result<()> {
        chunk.file = self.files[0].name.clone();
        self.fill(chunk, size).map_err(|error| match error.downcast::<Error>() {
            Ok(error) => error,
            Err(cause) => Error::io(&chunk.file, cause),
        })?;
        chunk.bytes_inflated_on_gpu = std::mem::take(&mut self.reader.bytes_inflated);
        if chunk.last {
            self.reader.next_file();
            self.files.pop_front();
        }
        Ok(())
    }

    fn fill(&mut self, chunk: &mut Chunk, size: usize) -> io::Result<()> {
        let format = self.files[0].format;
        if let Some(start) = self.files[0].start.take() {
            chunk.warnings.extend(start.warning);
            self.seam = Some(ChunkSeam::Record);
            self.bam_records = 0;
            self.reader.read_exact(&mut vec![0; start.mark])?;
            if format.is_none() {
                bam::skip_header(&mut self.reader)?;
            }
        }
        match format {
            Some(format) => self.fill_from_text(chunk, format.chunk_size(size)),
            None => {
                chunk.content = ChunkContent::Bam { before: self.bam_records };
                chunk.last =
                    bam::read(&mut self.reader, size, &mut chunk.buffer, &mut self.bam_records)?;
                Ok(())
            }
        }
    }

    /// A batch follows only a chunk that ends as the batch begins, if need be an empty one.
    fn fill_from_text(&mut self, chunk: &mut Chunk, size: usize) -> io::Result<()> {
        if let Some(batch) = self.reader.take_batch_after(self.seam).map_err(io::Error::other)? {
            self.seam = Some(batch.ends);
            chunk.content = ChunkContent::Card;
            chunk.on_card = Some(batch);
            chunk.last = false;
            return Ok(());
        }
        let is_short = chunk.read(&mut self.reader, size)?;
        self.seam = self.reader.seam_ahead().map_err(io::Error::other)?;
        chunk.forced_end = self.seam;
        chunk.last = is_short && self.seam.is_none();
        Ok(())
    }
}
