use std::collections::BTreeMap;

use fastrand::Rng;

use super::records::Grouper;
use super::*;
use crate::count::bins::GROUPS_A_BIN;
use crate::count::job::params;
use crate::count::memory::Memory;
use crate::count::read_ahead::ReadAhead;
use crate::count::record::{GROUP_BITS, Record};
use crate::dna::Shape;
use crate::gpu::{Buffer, Stream};
use crate::resources::Resources;
use crate::spill::SpillPolicy;
use crate::table::Entry;
use crate::table::reference::counts;
use crate::testing::{self, gpu};

const K: usize = 31;

/// Reads by one plan and counts by another, and compares the result with the reference. Returns
/// whether records or entries went to the host, and the table's blocks.
fn check(reading: ReadingPlan, counting: ReadingPlan) -> (bool, usize) {
    let rng = &mut Rng::with_seed(1);
    let genome = testing::dna(rng, 60_000, b"ACGT");
    let sequences = Vec::from_iter((0..900).map(|_| genome[rng.usize(..59_800)..][..200].to_vec()));
    let reads = &testing::reads(&testing::fasta(&sequences), testing::chunks_of(50_000)).unwrap();
    let spill = &SpillPolicy::new(0, &std::env::temp_dir());
    let found = Resources::new().threads(3).run(|runtime| {
        let task = &Task::<1> {
            reads,
            read_ahead: &ReadAhead::new(0, runtime),
            params: params(K, false)?,
            shape: Shape::new(K, false),
            kept: 1..=u32::MAX,
            // A slab on the host is then much less than a batch's records.
            memory: Memory { threads: 3, working: 1 << 17, held: 0, card: usize::MAX },
            spill,
            pool: runtime.pool,
            monitor: runtime.monitor,
        };
        count_collected(collect(task, gpu(), reading)?, task, gpu(), counting)
    });
    let Found { histogram, blocks, .. } = found.unwrap();

    let mut entries = Vec::<Entry<1>>::new();
    for block in &blocks {
        let first = entries.len();
        block.read(0..block.len(), &mut entries).unwrap();
        assert!(entries[first..].is_sorted_by_key(|entry| entry.kmer));
    }
    let decoded = entries.iter().map(|entry| {
        let letters = crate::dna::decode_word({ entry.kmer }[0]);
        (String::from_utf8(letters[..K].to_vec()).unwrap(), u64::from(entry.count))
    });
    let expected = counts(&sequences, K, false);
    assert!(BTreeMap::from_iter(decoded) == expected);
    assert_eq!([entries.len(), histogram.distinct(..) as usize], [expected.len(); 2]);
    (spill.spilled() > 0, blocks.len())
}

fn ample() -> ReadingPlan {
    ReadingPlan::new(1 << 30, 3)
}

#[test]
#[ignore = "needs a GPU"]
fn what_fits_the_card_stays_there_through_several_rounds() {
    // There are 20,000 records, and 55,000 entries.
    let counting = ReadingPlan { usable: 3 << 20, ..ample() };
    assert_eq!(check(ample(), counting), (false, 1));
}

#[test]
#[ignore = "needs a GPU"]
fn records_that_do_not_fit_come_back_from_the_host() {
    let mut reading = ample();
    reading.records.most = 100_000;
    assert_eq!(check(reading, ample()), (true, 1));
    let (has_spilled, blocks) = check(reading, ReadingPlan { usable: 300_000, ..ample() });
    assert!(has_spilled && blocks > 1);
}

#[test]
#[ignore = "needs a GPU"]
fn records_leave_a_card_that_has_lost_its_room_since_they_were_read() {
    let (has_spilled, blocks) = check(ample(), ReadingPlan { usable: 250_000, ..ample() });
    assert!(has_spilled && blocks > 1);
}

#[test]
#[ignore = "needs a GPU"]
fn a_round_takes_the_groups_of_its_bins_and_no_others() {
    let bins = 3..5;
    let first = bins.start * GROUPS_A_BIN;
    let end = bins.end * GROUPS_A_BIN;
    let records = [end, end - 1, first, first - 1]
        .map(|group| Record::weighted([0], 1, (group as u64) << (64 - GROUP_BITS)));
    let stream = &mut Stream::new(gpu()).unwrap();
    let list = Buffer::new(gpu(), records.len()).unwrap();
    stream.upload(&records, list.all()).unwrap();

    let mut grouper = Grouper::<1>::with_room(gpu(), 2, 2).unwrap();
    assert_eq!(grouper.run(stream, &[list.all()], bins, 2).unwrap(), [1, 2]);
    let mut grouped = Vec::new();
    stream.download(grouper.grouped.all(), &mut grouped).unwrap();
    assert!(grouped.iter().map(Record::group).eq([first, end - 1]));
}
