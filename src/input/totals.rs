//! What the inputs held, and the warnings about them.

use std::sync::Mutex;

use super::card::CardBatch;
use super::chunk::{Chunk, Content};
use crate::dna::Batch;
use crate::pipeline::lock;

#[derive(Clone, Default)]
pub(crate) struct Totals {
    pub reads: u64,
    /// Those of the reads that are blocks of KFF files.
    pub kff_blocks: u64,
    /// Breaks included.
    pub bases: u64,
    /// Both are uncompressed bytes.
    pub bytes_inflated_on_gpu: u64,
    pub bytes_parsed_on_gpu: u64,
    pub warnings: Vec<String>,
}

/// Of one batch.
#[derive(Clone, Copy)]
pub(super) struct Amounts {
    pub reads: usize,
    letters: usize,
    bases: usize,
    bytes_parsed_on_gpu: usize,
}

impl Amounts {
    pub fn of(batch: &Batch) -> Self {
        Self {
            reads: batch.rows() - usize::from(batch.is_resumed()),
            letters: batch.length(),
            bases: batch.bases(),
            bytes_parsed_on_gpu: 0,
        }
    }

    pub fn on_card(batch: &CardBatch) -> Self {
        Self {
            reads: batch.rows.len(),
            letters: batch.length(),
            bases: batch.bases,
            bytes_parsed_on_gpu: batch.text.len(),
        }
    }
}

/// Of the current file.
#[derive(Default)]
pub(super) struct FileTotals {
    reads: u64,
    letters: u64,
    bases: u64,
}

impl FileTotals {
    pub fn add(&mut self, chunk: &Chunk, amounts: Amounts, totals: &Mutex<Totals>) {
        let mut totals = lock(totals);
        totals
            .warnings
            .extend(chunk.warnings.iter().map(|warning| format!("{}: {warning}", chunk.file)));
        totals.bytes_inflated_on_gpu += chunk.bytes_inflated_on_gpu;
        totals.bytes_parsed_on_gpu += amounts.bytes_parsed_on_gpu as u64;
        if let Content::Blocks = chunk.content {
            totals.kff_blocks += amounts.reads as u64;
        }
        self.reads += amounts.reads as u64;
        self.letters += amounts.letters as u64;
        self.bases += amounts.bases as u64;
        if chunk.last {
            std::mem::take(self).end(&chunk.file, &mut totals);
        }
    }

    fn end(self, name: &str, totals: &mut Totals) {
        let Self { reads, letters, bases } = self;
        totals.reads += reads;
        totals.bases += letters;
        if reads == 0 {
            totals.warnings.push(format!("{name} has no records"));
        } else if 2 * bases < letters {
            totals.warnings.push(format!(
                "{name}: only {bases} of {letters} letters count as bases; is it protein, masked or of low quality?"
            ));
        }
    }
}
