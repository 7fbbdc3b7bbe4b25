//! Whole records in the order of the input, however batches were cut.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::records::{RecordRef, RecordText, Records};
use crate::error::{Error, Result};

/// Some whole records of a batch.
pub(super) struct Slice {
    records: Arc<Records>,
    range: Range<usize>,
}

impl Slice {
    pub fn len(&self) -> usize {
        self.range.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = RecordRef<'_>> {
        let records = &*self.records;
        records.rows[self.range.clone()].iter().map(move |record| RecordRef { records, record })
    }
}

pub(super) struct Queue {
    /// Whether the records so far are FASTQ. All others must be alike, as they share an output.
    pub has_qualities: Option<bool>,
    slices: VecDeque<Slice>,
    /// A FASTA record whose end has yet to come, as a batch of its own.
    unfinished: Option<Records>,
}

impl Queue {
    pub fn new(has_qualities: Option<bool>) -> Self {
        Self { has_qualities, slices: VecDeque::new(), unfinished: None }
    }

    pub fn len(&self) -> usize {
        self.slices.iter().map(Slice::len).sum()
    }

    pub fn get(&self, mut place: usize) -> Option<RecordRef<'_>> {
        for Slice { records, range } in &self.slices {
            if place < range.len() {
                return Some(records.row(range.start + place));
            }
            place -= range.len();
        }
        None
    }

    pub fn push(&mut self, records: Records) -> Result<()> {
        if records.rows.is_empty() {
            return Ok(());
        }
        if *self.has_qualities.get_or_insert(records.has_qualities) != records.has_qualities {
            let cause = "FASTA and FASTQ cannot go to one output, and the reads before it are of \
                         the other kind";
            return Err(Error::input(&records.file, cause));
        }
        let mut whole = 0..records.rows.len();
        if records.is_resumed {
            self.extend_unfinished(records.row(0));
            whole.start = 1;
            if whole.is_empty() && records.is_open {
                return Ok(());
            }
            let finished = self.unfinished.take().expect("it has just been extended");
            self.slices.push_back(Slice { records: Arc::new(finished), range: 0..1 });
        }
        if records.is_open {
            whole.end -= 1;
            self.extend_unfinished(records.row(whole.end));
        }
        if !whole.is_empty() {
            self.slices.push_back(Slice { records: Arc::new(records), range: whole });
        }
        Ok(())
    }

    fn extend_unfinished(&mut self, part: RecordRef) {
        let unfinished = self.unfinished.get_or_insert_with(|| part.header_alone());
        let (RecordText::Host(from), RecordText::Host(to)) =
            (&part.records.content, &mut unfinished.content)
        else {
            unreachable!("FASTQ is never cut")
        };
        to.push(&from.bytes()[part.record.text.clone()]);
        let record = &mut unfinished.rows[0];
        record.hits += part.record.hits;
        record.text.end = to.len();
    }

    /// The first records, of which there must be this many.
    pub fn take(&mut self, mut count: usize) -> Vec<Slice> {
        let mut taken = Vec::new();
        while count > 0 {
            let Slice { records, range } = &mut self.slices[0];
            let end = range.end.min(range.start + count);
            taken.push(Slice { records: records.clone(), range: range.start..end });
            count -= end - range.start;
            range.start = end;
            if end == range.end {
                self.slices.pop_front();
            }
        }
        taken
    }
}
