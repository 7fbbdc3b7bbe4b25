//! How the card's memory is divided: once for reading, and anew for counting.

use crate::count::record::Record;
use crate::input::CardUse;
use crate::table::Entry;

/// The most records that one block of threads counts. A heavier group is counted in parts.
pub(super) const SLICE: usize = 1 << 13;
/// The bytes that sorting takes beside an entry: two copies of a key and a place, and a share of the
/// look-back states.
pub(super) const SORT_SCRATCH: usize = 2 * (8 + 4) + 1;

const MIB: usize = 1 << 20;
/// The bytes that no plan uses: for the kernels, for the smallest lists that they can work with, and
/// for rounding by the driver.
const RESERVE: usize = 128 * MIB;
/// What a thread may need to pack one batch.
const PACKER: usize = 16 * MIB;
/// Counting is tried with this much even if the card seems to have less.
const LEAST_SPARE: usize = 32 * MIB;

fn percent(bytes: usize, share: usize) -> usize {
    bytes / 100 * share
}

/// The bytes for a list that stays on the card as long as it can.
#[derive(Clone, Copy, Debug)]
pub(super) struct ListRoom {
    pub most: usize,
    /// The list stops growing when the card has no more than this free, as when another program has
    /// taken some. Other work needs this much to go on.
    pub headroom: usize,
    /// What a thread takes beside the list, to move items to the host.
    pub transit: usize,
}

/// The bytes of the card for each use while the input is read.
#[derive(Clone, Copy, Debug)]
pub(super) struct ReadingPlan {
    /// The most that the run may take in all.
    pub usable: usize,
    /// The room of the input's reader.
    pub reader: usize,
    /// The threads that pack batches from the host, and what each may take.
    pub threads: usize,
    pub packer: usize,
    /// The room for packing the batches that the card has parsed.
    pub card_packer: usize,
    pub records: ListRoom,
}

impl ReadingPlan {
    pub fn new(free: usize, threads: usize) -> Self {
        let usable = free.saturating_sub(RESERVE);
        let reader = (usable / 4).min(CardUse::MOST_ROOM);
        let packers = percent(usable, 15);
        let card_packer = packers / 2;
        let threads = (card_packer / PACKER).clamp(1, threads);
        let packer = card_packer / threads;
        // A third is kept for the rounds and their results.
        let most = (usable - reader - packers).min(usable / 3 * 2);
        let records = ListRoom { most, headroom: (reader + packers) / 4, transit: packer / 2 };
        Self { usable, reader, threads, packer, card_packer, records }
    }

    /// What counting may take beside the records, when the reader and the packers have gone.
    pub fn spare(&self, free: usize, records: usize) -> usize {
        free.saturating_sub(RESERVE).max(LEAST_SPARE).min(self.usable.saturating_sub(records))
    }
}

/// What there is to count.
#[derive(Clone, Copy)]
pub(super) struct Workload {
    pub records: usize,
    pub has_host_records: bool,
    /// The k-mers in the records, weights aside.
    pub positions: u64,
    pub k: usize,
    pub keeps_entries: bool,
}

/// The sizes of the card's buffers and lists while the records are counted.
#[derive(Clone, Copy, Debug)]
pub(super) struct CountingPlan {
    /// The most records in a round, and in one that has records from the host.
    pub round: usize,
    pub staged: usize,
    /// The items in each list that the counting kernel fills.
    pub results: usize,
    /// The room for the records of later passes.
    pub deferred: ListRoom,
    pub entries: ListRoom,
}

impl CountingPlan {
    pub fn new<const W: usize>(spare: usize, workload: Workload) -> Self {
        const LEAST_ROUND: usize = 1 << 10;
        /// Places among the records of a round have 31 bits.
        const MOST_ROUND: usize = 1 << 30;
        /// Longer lists make the waves no faster.
        const MOST_RESULTS: usize = 1 << 27;
        let record = size_of::<Record<W>>();
        let positions = workload.positions as usize;

        // A later pass has a record for each of its k-mers, and so may have more than the first.
        let needed = workload.records.max(positions.min(1 << 24));
        let share = if workload.has_host_records { 20 } else { 30 };
        let round = (percent(spare, share) / record).min(needed).clamp(LEAST_ROUND, MOST_ROUND);
        let staged = if workload.has_host_records { round } else { (round / 16).max(LEAST_ROUND) };

        let entry = if workload.keeps_entries { size_of::<Entry<W>>() } else { 0 };
        let result = record + size_of::<u32>() + entry;
        let results = (percent(spare, 10) / result).min(positions).min(MOST_RESULTS);

        // The last two hundredths are for the groups' places.
        let rest = percent(spare, 98).saturating_sub((round + staged) * record + results * result);
        let deferred = if workload.keeps_entries { rest / 10 } else { rest / 2 };
        let sorting = (rest / 5).min(SORT_SCRATCH << 27);
        let transit = percent(deferred, 20);
        Self {
            round,
            staged,
            results: results + 2 * SLICE * Record::<W>::longest(workload.k),
            deferred: ListRoom { most: deferred - transit, headroom: transit, transit },
            entries: ListRoom {
                most: rest - deferred - sorting,
                headroom: sorting,
                transit: sorting,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads of 150 bases at k=31.
    fn reads(millions: usize, on_card: usize) -> Workload {
        let records = millions * 14_300_000;
        Workload {
            records,
            has_host_records: records * size_of::<Record<1>>() > on_card,
            positions: millions as u64 * 120_000_000,
            k: 31,
            keeps_entries: true,
        }
    }

    #[test]
    fn thirty_gigabases_and_their_table_stay_on_a_card_of_80_gb() {
        let free = 78 << 30;
        let reading = ReadingPlan::new(free, 16);
        assert_eq!(reading.reader, 9 << 30);
        let workload = reads(200, reading.records.most);
        assert!(!workload.has_host_records);
        let records = workload.records * size_of::<Record<1>>() + (1 << 30);
        let plan = CountingPlan::new::<1>(reading.spare(free - records, records), workload);
        assert!(workload.records.div_ceil(plan.round) <= 5);
        assert!(plan.entries.most > 1_200_000_000 * size_of::<Entry<1>>());
    }

    #[test]
    fn counting_keeps_within_the_limit() {
        for limit in [512 * MIB, 2 << 30, 15 << 30, 140 << 30] {
            for millions in [1, 20, 200, 2000] {
                let reading = ReadingPlan::new(limit, 16);
                let workload = reads(millions, reading.records.most);
                let records = (workload.records * 16).min(reading.records.most);
                let plan = CountingPlan::new::<1>(reading.spare(usize::MAX, records), workload);
                let lists = [plan.deferred, plan.entries].map(|room| room.most + room.transit);
                let buffers = (plan.round + plan.staged) * 16 + plan.results * 32;
                assert!(records + buffers + lists[0] + lists[1] < limit - RESERVE / 2, "{plan:?}");
            }
        }
    }
}
