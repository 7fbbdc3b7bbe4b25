//! Cuts the records of a lane where no pair is parted.

use std::sync::mpsc::Receiver;

use super::fragments::Fragments;
use super::names::{are_alike, may_have_mate, pair_up};
use super::queue::Queue;
use super::read_set::{Lane, PairLayout};
use super::records::{RecordRef, Records};
use crate::error::{Error, Result, Setting, Warning};
use crate::resources::Monitor;
use crate::sample::mates::{has_certain_mark, have_mate_marks};

/// The ordered stage of a lane without a file of mates.
pub(super) struct Pairer<'a> {
    lane: &'a Lane,
    monitor: &'a Monitor,
    queue: Queue,
    /// The declared pairs that have been handed on.
    pairs: u64,
    /// The header of the last record that has been handed on, where pairs are noticed.
    last: Option<Records>,
    /// The header of the current file's first record, where pairs are noticed.
    first_of_file: Option<Records>,
}

impl<'a> Pairer<'a> {
    /// `has_qualities` is that of the lanes before, if they had records.
    pub fn new(lane: &'a Lane, has_qualities: Option<bool>, monitor: &'a Monitor) -> Self {
        Self {
            lane,
            monitor,
            queue: Queue::new(has_qualities),
            pairs: 0,
            last: None,
            first_of_file: None,
        }
    }

    pub fn has_qualities(&self) -> Option<bool> {
        self.queue.has_qualities
    }

    /// Returns the fragments that the next batch completes.
    pub fn add(&mut self, records: Records) -> Result<Fragments> {
        if matches!(self.lane.layout, PairLayout::Noticed) && !records.rows.is_empty() {
            self.note_file(records.row(0))?;
        }
        self.queue.push(records)?;
        let mut count = self.queue.len();
        let pairs_before = self.pairs;
        match self.lane.layout {
            PairLayout::Noticed => return Ok(self.take_with_neighbours(self.settled())),
            PairLayout::Interleaved => {
                count -= count % 2;
                self.pairs += count as u64 / 2;
            }
            _ => {}
        }
        Ok(Fragments { slices: self.queue.take(count), pairs_before, ..Fragments::default() })
    }

    /// Refuses a file that begins with the mate of the first read of the file before, and warns of one
    /// that may. Pipes cannot be seen to be mates before they are read, so their pairs would be parted.
    fn note_file(&mut self, first_of_batch: RecordRef) -> Result<()> {
        const WAYS_ON: &[Setting] = &[Setting::Mates, Setting::Unpaired];
        let (file, header) = (&first_of_batch.records.file, first_of_batch.header());
        if self.first_of_file.as_ref().is_some_and(|first| first.file == *file) {
            return Ok(());
        }
        let Some(before) = self.first_of_file.replace(first_of_batch.header_alone()) else {
            return Ok(());
        };
        let (earlier_file, earlier) = (&before.file, before.row(0));
        let is_marked = has_certain_mark(header);
        if have_mate_marks(earlier.header(), header) && (before.has_qualities || is_marked) {
            let cause = format!(
                "{file} begins with the mate of the first read of {earlier_file}, but only regular \
                 files whose reads are in step pair up by themselves"
            );
            return Err(Error::NeedsChoice { cause, settings: WAYS_ON });
        }
        if earlier.name() == first_of_batch.name() && before.has_qualities && !is_marked {
            let message = format!(
                "{earlier_file} and {file} begin with equal names of reads, but are not named as \
                 mates, and so are not paired"
            );
            self.monitor.warn(Warning::new(message, WAYS_ON));
        }
        Ok(())
    }

    /// The number of waiting records whose pairs no later record can change.
    fn settled(&self) -> usize {
        let queue = &self.queue;
        let waiting = queue.len();
        let from_end = |back: usize| queue.get(waiting.checked_sub(back)?);
        match [3, 2, 1].map(from_end) {
            [.., None] => 0,
            [.., Some(last)] if !may_have_mate(last) => waiting,
            [earlier, Some(later), Some(last)] if are_alike(later, last) => {
                let before = from_end(4).or(self.last.as_ref().map(|records| records.row(0)));
                let is_taken = earlier.is_some_and(|earlier| {
                    are_alike(earlier, later)
                        && pair_up(earlier, later, [before, Some(last)]).is_some()
                });
                waiting - if is_taken { 1 } else { 2 }
            }
            _ => waiting - 1,
        }
    }

    fn take_with_neighbours(&mut self, count: usize) -> Fragments {
        let Some(last) = count.checked_sub(1) else { return Fragments::default() };
        let queue = &mut self.queue;
        let [last, after] =
            [last, count].map(|place| queue.get(place).map(RecordRef::header_alone));
        let neighbours = [std::mem::replace(&mut self.last, last), after];
        Fragments { slices: queue.take(count), neighbours, ..Fragments::default() }
    }

    /// Returns the last fragments. Fails if a read is left without its declared mate.
    pub fn finish(mut self) -> Result<Fragments> {
        match (&self.lane.layout, self.queue.len()) {
            (PairLayout::Interleaved, 1..) => Err(Error::input(
                &self.lane.reads.name,
                format!("record {}, the last, has no mate", 2 * self.pairs + 1),
            )),
            (_, waiting) => Ok(self.take_with_neighbours(waiting)),
        }
    }
}

/// Takes the records of two files in step. A step ends with a batch of either, so it stays small
/// however much the mates differ in length.
pub(super) struct MatePairer<'a> {
    lane: &'a Lane,
    arriving: [Receiver<Result<Records>>; 2],
    queues: [Queue; 2],
    /// Whether mates follow their partners.
    shares_outputs: bool,
    /// The pairs that have been handed on.
    pairs: u64,
}

impl<'a> MatePairer<'a> {
    /// `has_qualities` is that of the lanes before, if they had records.
    pub fn new(
        lane: &'a Lane,
        arriving: [Receiver<Result<Records>>; 2],
        has_qualities: Option<bool>,
        shares_outputs: bool,
    ) -> Self {
        let queues = [has_qualities; 2].map(Queue::new);
        Self { lane, arriving, queues, shares_outputs, pairs: 0 }
    }

    pub fn has_qualities(&self) -> Option<bool> {
        self.queues[0].has_qualities
    }

    /// `None` once both files have ended. Fails if only one has.
    pub fn next(&mut self) -> Result<Option<Fragments>> {
        let firsts = self.wait_for_records(0)?;
        if self.shares_outputs {
            self.queues[1].has_qualities = self.queues[0].has_qualities;
        }
        let seconds = self.wait_for_records(1)?;
        let (reads, pairs) = (&self.lane.reads.name, self.pairs);
        let cause = match (firsts, seconds) {
            (0, 0) => return Ok(None),
            (0, _) => format!("it has more records than the {pairs} of {reads}"),
            (_, 0) => format!("it ends after {pairs} records, but {reads} has more"),
            _ => {
                let count = firsts.min(seconds);
                let slices = self.queues.iter_mut().flat_map(|queue| queue.take(count)).collect();
                self.pairs += count as u64;
                return Ok(Some(Fragments { slices, pairs_before: pairs, ..Fragments::default() }));
            }
        };
        Err(self.lane.fault_of_mates(cause))
    }

    /// Returns how many records of a side wait, which is 0 only at its end.
    fn wait_for_records(&mut self, side: usize) -> Result<usize> {
        while self.queues[side].len() == 0
            && let Ok(records) = self.arriving[side].recv()
        {
            self.queues[side].push(records?)?;
        }
        Ok(self.queues[side].len())
    }
}
