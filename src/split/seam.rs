//! Writes the one super-k-mer that crosses the cut between two batches. It may be of any length.

use std::io::{BufRead, BufReader, Seek, Write};

use tempfile::SpooledTempFile;

use super::format::{Locus, SplitFormat, kff_section, numbered_header};
use super::run::Parts;
use crate::dna::{Batch, LEAD, Params};
use crate::error::{InFile, Result};
use crate::kff::BLOCK_KMERS;
use crate::output::Text;

type WriteBytes<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

const SCRATCH: &str = "temporary file";

pub(crate) struct SeamWriter {
    format: SplitFormat,
    params: Params,
    name: Vec<u8>,
    start: u64,
    length: u64,
    minimizer: u64,
    /// KFF: the bases that do not fill a block yet.
    remainder: Vec<u8>,
    /// Named FASTA: all bases, since the header before them gives their end.
    held: SpooledTempFile,
    text: Text,
}

impl SeamWriter {
    pub fn new(format: SplitFormat, params: Params) -> Self {
        Self {
            format,
            params,
            name: Vec::new(),
            start: 0,
            length: 0,
            minimizer: 0,
            remainder: Vec::new(),
            held: SpooledTempFile::new(1 << 26),
            text: Text::default(),
        }
    }

    /// Begins the super-k-mer that the batch leaves open. Call it after the batch's whole runs, of
    /// which the first has number `serial`.
    pub fn open(
        &mut self,
        batch: &Batch,
        parts: &Parts,
        serial: u64,
        sink: WriteBytes,
    ) -> Result<()> {
        let Some(run) = parts.opened else { return Ok(()) };
        let row = batch.rows() - 1;
        self.name = batch.name(row).to_vec();
        (self.start, self.length, self.minimizer) =
            (batch.coordinate(row, run.start as usize), 0, run.minimizer);
        if self.format == SplitFormat::Fasta {
            numbered_header(
                serial + parts.whole.len() as u64,
                run.minimizer,
                self.params,
                &mut self.text,
            );
        }
        self.extend(&batch.letters()[run.positions()])?;
        self.flush(sink)
    }

    /// Continues the super-k-mer that the batch before left open. Call it before the batch's whole
    /// runs.
    pub fn resume(&mut self, batch: &Batch, parts: &Parts, sink: WriteBytes) -> Result<()> {
        let Some(run) = parts.continued else { return Ok(()) };
        self.extend(&batch.letters()[LEAD..run.end as usize])?;
        if !run.stays_open(batch) {
            self.close(sink)?;
        }
        self.flush(sink)
    }

    fn extend(&mut self, letters: &[u8]) -> Result<()> {
        self.length += letters.len() as u64;
        match self.format {
            SplitFormat::Fasta => self.text.push(letters),
            SplitFormat::NamedFasta => self.held.write_all(letters).in_file(SCRATCH)?,
            SplitFormat::Bed => {}
            SplitFormat::Kff => {
                self.remainder.extend_from_slice(letters);
                let kmers = self.remainder.len() + 1 - self.params.k;
                self.write_kmers(kmers - kmers % BLOCK_KMERS);
            }
        }
        Ok(())
    }

    fn write_kmers(&mut self, kmers: usize) {
        let k = self.params.k;
        kff_section([&self.remainder[..kmers + k - 1]].into_iter(), k, &mut self.text);
        self.remainder.drain(..kmers);
    }

    fn close(&mut self, sink: WriteBytes) -> Result<()> {
        if matches!(self.format, SplitFormat::Bed | SplitFormat::NamedFasta) {
            let place =
                Locus { name: &self.name, start: self.start, end: self.start + self.length };
            self.format.describe(&place, self.minimizer, self.params, &mut self.text);
        }
        match self.format {
            SplitFormat::Fasta => self.text.push(b"\n"),
            SplitFormat::NamedFasta => {
                self.flush(sink)?;
                self.release(sink)?;
                self.text.push(b"\n");
            }
            SplitFormat::Bed => {}
            SplitFormat::Kff => {
                self.write_kmers(self.remainder.len() + 1 - self.params.k);
                self.remainder.clear();
            }
        }
        Ok(())
    }

    fn release(&mut self, sink: WriteBytes) -> Result<()> {
        self.held.rewind().in_file(SCRATCH)?;
        let mut reader = BufReader::new(&mut self.held);
        while let letters @ [_, ..] = reader.fill_buf().in_file(SCRATCH)? {
            sink(letters)?;
            let length = letters.len();
            reader.consume(length);
        }
        self.held.set_len(0).and_then(|()| self.held.rewind()).in_file(SCRATCH)
    }

    fn flush(&mut self, sink: WriteBytes) -> Result<()> {
        sink(self.text.bytes())?;
        self.text.clear();
        Ok(())
    }
}
