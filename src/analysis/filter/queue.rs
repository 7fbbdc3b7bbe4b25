//! Whole records in the order of the input, however batches were cut.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::records::{Content, Record, Records};
use crate::error::{Error, Result};
use crate::output::Text;

/// Some whole records of a batch.
pub(super) struct Slice {
    pub records: Arc<Records>,
    range: Range<usize>,
}

impl Slice {
    pub fn rows(&self) -> &[Record] {
        &self.records.rows[self.range.clone()]
    }
}

#[derive(Default)]
pub(super) struct Queue {
    /// Whether the records so far are FASTQ. All others must be alike, as they share an output.
    pub has_qualities: Option<bool>,
    slices: VecDeque<Slice>,
    /// A FASTA record whose end has yet to come.
    unfinished: Option<(Record, Text)>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.slices.iter().map(|slice| slice.range.len()).sum()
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
            self.extend_unfinished(&records, 0);
            whole.start = 1;
            if whole.is_empty() && records.is_open {
                return Ok(());
            }
            self.end_unfinished(&records);
        }
        if records.is_open {
            whole.end -= 1;
            self.extend_unfinished(&records, whole.end);
        }
        if !whole.is_empty() {
            self.slices.push_back(Slice { records: Arc::new(records), range: whole });
        }
        Ok(())
    }

    fn extend_unfinished(&mut self, records: &Records, row: usize) {
        let Content::Host(content) = &records.content else { unreachable!("FASTQ is never cut") };
        let part = &records.rows[row];
        let begin = || (Record { hits: Default::default(), ..part.clone() }, Text::default());
        let (record, text) = self.unfinished.get_or_insert_with(begin);
        record.hits += part.hits;
        text.push(&content.bytes()[part.text.clone()]);
    }

    fn end_unfinished(&mut self, last: &Records) {
        let (record, text) = self.unfinished.take().expect("it has just been extended");
        let records = Records {
            file: last.file.clone(),
            has_qualities: false,
            rows: vec![Record { text: 0..text.len(), ..record }],
            content: Content::Host(text),
            is_resumed: false,
            is_open: false,
        };
        self.slices.push_back(Slice { records: Arc::new(records), range: 0..1 });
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
