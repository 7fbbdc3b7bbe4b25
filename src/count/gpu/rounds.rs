//! Counts the records of a pass in rounds of as many bins as fit. While the card counts one round,
//! other threads bring it the next round's records from the host.

use std::ops::Range;
use std::panic::resume_unwind;
use std::thread;

use super::counter::{GroupCounter, Pass};
use super::plan::{CountingPlan, ListRoom, Workload};
use super::records::{PassCollector, PassRecords};
use crate::count::bins::{BINS, SlabPart};
use crate::count::record::Record;
use crate::count::task::Task;
use crate::error::{Error, Result};
use crate::gpu::{Buffer, Copiers, Gpu, Span, Stream};
use crate::table::{Block, Histogram};

/// About the bytes that one copier uploads before it looks for more.
const UPLOAD: usize = 4 << 20;
/// How often the rounds are halved before the card is taken to be full.
const MOST_HALVINGS: usize = 12;

/// Bins that are counted together.
#[derive(Debug, PartialEq)]
struct BinRound {
    bins: Range<usize>,
    records: usize,
}

/// What is grouped and counted at once: a round, or a piece of one whose single bin is too large.
struct RoundLoad<'a, const W: usize> {
    bins: Range<usize>,
    /// Lists that also have records of other bins.
    on_card: Vec<Span<'a, Record<W>>>,
    on_host: Vec<SlabPart<'a, W>>,
    /// An upper bound on the load's records.
    size: usize,
    is_whole_round: bool,
}

/// All memory of the card that counting takes beside the records.
pub(super) struct RoundCounter<'a, const W: usize> {
    task: &'a Task<'a, W>,
    gpu: &'static Gpu,
    plan: CountingPlan,
    counter: GroupCounter<'a, W>,
    stager: Stager<W>,
    bin_sizes: Buffer<u64>,
}

impl<'a, const W: usize> RoundCounter<'a, W> {
    /// Takes all the memory that counting cannot do without, so that another program cannot take it
    /// later. If the card no longer has `spare` bytes, the rounds become smaller.
    pub fn within(
        spare: usize,
        workload: Workload,
        task: &'a Task<'a, W>,
        gpu: &'static Gpu,
    ) -> Result<Self> {
        let attempt = |halvings: usize| -> Result<Self> {
            let plan = CountingPlan::new::<W>(spare >> halvings, workload);
            Ok(Self {
                task,
                gpu,
                plan,
                counter: GroupCounter::new(task, gpu, plan)?,
                stager: Stager {
                    staged: Buffer::new(gpu, plan.staged)?,
                    copiers: Copiers::new(gpu, task.memory.threads),
                    is_ahead_in: None,
                },
                bin_sizes: Buffer::new(gpu, BINS)?,
            })
        };
        for halvings in 0..MOST_HALVINGS {
            match attempt(halvings) {
                Err(Error::OutOfMemory(_)) => {}
                outcome => return outcome,
            }
        }
        attempt(MOST_HALVINGS)
    }

    /// Counts records that hold this many k-mers, weights aside, and whatever that defers. The first
    /// pass is number 0.
    pub fn count_pass(&mut self, records: PassRecords<W>, number: usize, kmers: u64) -> Result<()> {
        if records.len() == 0 {
            return Ok(());
        }
        let capacity = if records.has_host_records() { self.plan.staged } else { self.plan.round };
        let rounds = match records.len() <= capacity {
            true => vec![BinRound { bins: 0..BINS, records: records.len() }],
            false => {
                rounds(&records.sizes(&mut self.counter.stream, self.bin_sizes.all())?, capacity)
            }
        };
        let kmers_a_record = kmers as f64 / records.len() as f64;
        let mut rounds = rounds.iter().map(|round| loads(&records, round, capacity)).peekable();
        while let Some(loads) = rounds.next() {
            let deferred = PassCollector::new(self.gpu, self.deferred_room(number), self.task, 1);
            let next_round = rounds.peek().and_then(|loads| loads.first());
            for (index, load) in loads.iter().enumerate() {
                let pass = Pass {
                    bins: load.bins.clone(),
                    number,
                    kmers_a_record,
                    is_whole: load.is_whole_round,
                    deferred: &deferred,
                };
                self.count_load(load, loads.get(index + 1).or(next_round), &pass)?;
            }
            self.counter.hand_over(&deferred)?;
            let deferred = deferred.close();
            let kmers = deferred.len() as u64;
            self.count_pass(deferred, number + 1, kmers)?;
        }
        Ok(())
    }

    /// The records of all passes that are under way share the plan's room.
    fn deferred_room(&self, pass: usize) -> ListRoom {
        let most = self.plan.deferred.most.unbounded_shr(pass as u32 + 1);
        ListRoom { most, ..self.plan.deferred }
    }

    fn count_load(
        &mut self,
        load: &RoundLoad<W>,
        next: Option<&RoundLoad<W>>,
        pass: &Pass<W>,
    ) -> Result<()> {
        let Self { counter, stager, .. } = self;
        let mut lists = load.on_card.clone();
        if !load.on_host.is_empty() {
            lists.push(stager.take(&load.on_host, pass.number)?);
        }
        let ends = counter.group(&lists, load.size, pass)?;
        // Grouping has copied the staged records, so the next may take their place.
        let Some(next) = next.filter(|next| !next.on_host.is_empty()) else {
            return counter.count(&ends, pass);
        };
        thread::scope(|scope| {
            let stage = || stager.stage_ahead(&next.on_host, pass.number);
            let staging = thread::Builder::new()
                .spawn_scoped(scope, stage)
                .map_err(|cause| Error::Threads { threads: 1, cause: cause.to_string() })?;
            let counted = counter.count(&ends, pass);
            counted.and(staging.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })
    }

    /// Frees the rounds' memory, and sorts the table within `room` bytes of the card.
    pub fn finish(self, room: usize) -> Result<(Histogram, Vec<Block>)> {
        drop(self.stager);
        self.counter.finish(room)
    }
}

/// Brings records from the host to the card.
struct Stager<const W: usize> {
    staged: Buffer<Record<W>>,
    copiers: Copiers,
    /// The pass whose next load is staged already.
    is_ahead_in: Option<usize>,
}

impl<const W: usize> Stager<W> {
    /// The records of a pass's next load. A later pass may have replaced what was staged ahead.
    fn take(&mut self, parts: &[SlabPart<W>], pass: usize) -> Result<Span<'_, Record<W>>> {
        if self.is_ahead_in.take() != Some(pass) {
            self.upload(parts)?;
        }
        Ok(self.staged.span(0..parts.iter().map(SlabPart::len).sum()))
    }

    fn stage_ahead(&mut self, parts: &[SlabPart<W>], pass: usize) -> Result<()> {
        self.upload(parts)?;
        self.is_ahead_in = Some(pass);
        Ok(())
    }

    fn upload(&mut self, parts: &[SlabPart<W>]) -> Result<()> {
        let mut placed = Vec::with_capacity(parts.len());
        let mut filled = 0;
        for part in parts {
            placed.push((part, self.staged.span(filled..filled + part.len())));
            filled += part.len();
        }
        let jobs = (filled * size_of::<Record<W>>()).div_ceil(UPLOAD);
        let jobs = Vec::from_iter(placed.chunks(parts.len().div_ceil(jobs)));
        let upload = |stream: &mut Stream, job: &&[(&SlabPart<W>, Span<Record<W>>)]| {
            let mut buffer = Vec::new();
            job.iter().try_for_each(|&(part, to)| stream.upload(part.read(&mut buffer)?, to))
        };
        self.copiers.run(&jobs, upload).map(drop)
    }
}

/// Rounds of at most `capacity` records, unless one bin has more.
fn rounds(bin_sizes: &[usize], capacity: usize) -> Vec<BinRound> {
    let mut rounds = Vec::<BinRound>::new();
    for (bin, &size) in bin_sizes.iter().enumerate().filter(|(_, size)| **size > 0) {
        match rounds.last_mut() {
            Some(round) if round.records + size <= capacity => {
                round.bins.end = bin + 1;
                round.records += size;
            }
            _ => rounds.push(BinRound { bins: bin..bin + 1, records: size }),
        }
    }
    rounds
}

/// The loads of a round, of at most `capacity` records each.
fn loads<'a, const W: usize>(
    records: &'a PassRecords<W>,
    round: &BinRound,
    capacity: usize,
) -> Vec<RoundLoad<'a, W>> {
    let is_whole_round = round.records <= capacity;
    let load = |on_card, on_host, size| RoundLoad {
        bins: round.bins.clone(),
        on_card,
        on_host,
        size,
        is_whole_round,
    };
    let on_card = records.card.spans();
    let mut on_host = records.host.loads(round.bins.clone(), capacity);
    if is_whole_round {
        return vec![load(on_card, on_host.pop().unwrap_or_default(), round.records)];
    }
    let mut loads = Vec::new();
    for piece in on_card.into_iter().flat_map(|list| list.chunks(capacity)) {
        loads.push(load(vec![piece], Vec::new(), piece.len()));
    }
    for parts in on_host {
        let size = parts.iter().map(SlabPart::len).sum();
        loads.push(load(Vec::new(), parts, size));
    }
    loads
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_fill_up_and_a_heavy_bin_is_alone() {
        let expected = [(1..4, 10), (4..5, 1), (5..6, 25), (7..8, 3)];
        let expected = expected.map(|(bins, records)| BinRound { bins, records });
        assert_eq!(rounds(&[0, 4, 0, 6, 1, 25, 0, 3, 0], 10), expected);
    }
}
