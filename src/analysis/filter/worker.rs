//! One thread's means to judge batches and to fetch their text, wherever they lie.

use super::card::CardWorker;
use super::queue::Slice;
use super::records::{Content, Record, Records, Selection, name_key, push_fastq, push_header};
use crate::dna::Batch;
use crate::error::Result;
use crate::input::Item;
use crate::output::Text;
use crate::table::{Finder, Index, IndexPlace};

pub(super) struct Worker<'a> {
    index: &'a Index,
    only_one_hit: bool,
    wants_names: bool,
    /// Each is made when it first has work, since a stream is costly.
    finder: Option<Finder<'a>>,
    card: Option<CardWorker<'a>>,
    selections: [Selection; 2],
}

impl<'a> Worker<'a> {
    pub fn new(index: &'a Index, only_one_hit: bool, wants_names: bool) -> Self {
        let selections = Default::default();
        Self { index, only_one_hit, wants_names, finder: None, card: None, selections }
    }

    pub fn judge<T>(&mut self, item: &mut Item<T>) -> Result<Records> {
        let file = item.file().clone();
        let has_qualities = item.has_qualities();
        if let Some(batch) = item.take_on_card() {
            let rows = on_card(&mut self.card, self.index)?.judge(&batch, self.wants_names)?;
            let content = Content::Card(batch);
            return Ok(Records {
                file,
                has_qualities,
                rows,
                content,
                is_resumed: false,
                is_open: false,
            });
        }
        let batch = &item.batch;
        let finder = match &mut self.finder {
            Some(finder) => finder,
            none => none.insert(Finder::new(self.index)?),
        };
        let mut text = Text::default();
        text.line(batch.headers().len() + 2 * batch.length() + 6 * batch.rows(), |_| ());
        let hits = finder.hits(batch, self.only_one_hit)?;
        let record = |(row, hits)| {
            let start = text.len();
            push_row(&mut text, batch, row, has_qualities);
            let name = if self.wants_names { name_key(batch.given_name(row)) } else { 0 };
            Record { name, hits, text: start..text.len() }
        };
        Ok(Records {
            file,
            has_qualities,
            rows: hits.into_iter().enumerate().map(record).collect(),
            content: Content::Host(text),
            is_resumed: batch.is_resumed(),
            is_open: batch.is_open(),
        })
    }

    /// For each side, the text of the records whose numbers there are wanted.
    pub fn select(
        &mut self,
        sides: &[Vec<Slice>; 2],
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<&[Selection; 2]> {
        for (slices, selection) in sides.iter().zip(&mut self.selections) {
            selection.clear();
            let mut numbers = 0..;
            for slice in slices {
                let numbered = slice.rows().iter().zip(&mut numbers);
                let wanted = numbered.filter(|&(_, number)| is_wanted(number));
                let wanted = wanted.map(|(record, _)| record.text.clone());
                match &slice.records.content {
                    Content::Host(text) => wanted.for_each(|range| {
                        selection.text.push(&text.bytes()[range]);
                        selection.end_record();
                    }),
                    Content::Card(batch) => {
                        on_card(&mut self.card, self.index)?.fetch(batch, wanted, selection)?;
                    }
                }
            }
        }
        Ok(&self.selections)
    }
}

fn on_card<'a, 'b>(
    worker: &'b mut Option<CardWorker<'a>>,
    index: &'a Index,
) -> Result<&'b mut CardWorker<'a>> {
    let IndexPlace::Card(card) = &index.place else { unreachable!("only then does a card read") };
    match worker {
        Some(worker) => Ok(worker),
        none => Ok(none.insert(CardWorker::new(card, index.k)?)),
    }
}

/// A part of a FASTA record has its header only if it is the first, and ends its line only if it is
/// the last.
fn push_row(text: &mut Text, batch: &Batch, row: usize, has_qualities: bool) {
    if has_qualities {
        return push_fastq(text, batch.header(row), batch.verbatim(row), batch.qualities(row));
    }
    if row > 0 || !batch.is_resumed() {
        push_header(text, b'>', batch.header(row));
    }
    text.push(batch.verbatim(row));
    if row + 1 < batch.rows() || !batch.is_open() {
        text.push(b"\n");
    }
}
