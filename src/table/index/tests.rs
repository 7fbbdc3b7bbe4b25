use std::sync::Arc;

use super::*;
use crate::dna::Batch;
use crate::error::{Error, Result};
use crate::gpu::{Buffer, Choice, Device, Stream};
use crate::resources::Resources;
use crate::resources::footprint::PROGRAM;
use crate::split::reference::fold;
use crate::table::reference::{Counts, canonical, counts, kff_table};
use crate::table::tests::{as_kff, in_blocks, open};
use crate::table::{Block, Entry, Histogram, Table};
use crate::testing::{self, on_both_devices};

on_both_devices!(
    profiles_match_the_reference_wherever_reads_are_cut,
    a_file_of_many_pieces_and_groups_is_found_whole,
    thinning_keeps_just_these_counts,
    copies_are_tallied_by_count,
    a_table_that_is_empty_or_has_zeros_finds_nothing_there
);

fn resources() -> Resources {
    Resources::new().threads(3).device(Choice::Cpu)
}

fn build(table: Table, plan: &IndexPlan) -> Result<Index> {
    resources().run(|runtime| Index::build(table, plan, runtime))
}

fn plain_profile(counts: &Counts, sequence: &[u8], k: usize, forward: bool) -> Vec<u32> {
    let text = fold(sequence);
    let count = |end| counts.get(&canonical(&text[end - k..end], forward)).copied().unwrap_or(0);
    (k..=text.len()).map(|end| count(end) as u32).collect()
}

fn profiles_match_the_reference_wherever_reads_are_cut(device: Device) {
    let counted = testing::awkward(11);
    let asked = [testing::awkward(12), testing::awkward(11)].concat();
    for (k, forward, chunk_size) in [
        (1, false, 500),
        (9, true, 1 << 20),
        (31, false, 400),
        (32, false, 999),
        (33, false, 999),
        (64, true, 999),
        (70, false, 999),
        (129, false, 999),
        (256, false, 400),
    ] {
        let counts = counts(&counted, k, forward);
        let mut expected = String::new();
        for (row, sequence) in asked.iter().enumerate() {
            let own = plain_profile(&counts, sequence, k, forward);
            expected +=
                &format!("r{row}\t{}\n", Vec::from_iter(own.iter().map(u32::to_string)).join(","));
        }
        let index = build(in_blocks(&counts, k, forward), &IndexPlan::on(device)).unwrap();
        let reads =
            testing::reads(&testing::fasta(&asked), testing::chunks_of(chunk_size)).unwrap();
        let found = testing::written(|output| {
            resources().run(|runtime| index.profile(&reads, output, runtime)).unwrap();
        });
        assert!(found == expected.as_bytes(), "k={k}");
    }
}

/// A random sequence, and the file of its 21-mers.
fn large_file() -> (Vec<u8>, Vec<u8>) {
    let genome = testing::dna(&mut fastrand::Rng::with_seed(1), 140_000, b"ACGT");
    let options = crate::CountOptions::new().k(21);
    let kff = as_kff(&crate::count_sequences([&genome], &options, &resources()).unwrap());
    (genome, kff)
}

fn a_file_of_many_pieces_and_groups_is_found_whole(device: Device) {
    let (genome, kff) = large_file();
    let index = build(open(&kff).unwrap(), &IndexPlan::on(device)).unwrap();
    assert_eq!(index.len(), 139_980);
    assert!(index.counts(&genome).unwrap() == vec![1; 139_980]);

    // Longer than a piece. The k-mers that touch an N are broken.
    let repeated = [&genome[..]; 4].join(&b'N');
    let expected = [&[1; 139_980][..]; 4].join(&[0; 21][..]);
    assert!(index.counts_in_parallel(&repeated, &resources()).unwrap() == expected);
}

#[test]
fn a_damaged_file_and_too_little_memory_are_refused() {
    let (_, mut kff) = large_file();
    let small = resources().memory(PROGRAM + (1 << 20));
    let refusal = Index::new(&open(&kff).unwrap(), &small).unwrap_err();
    assert!(
        matches!(&refusal, Error::DoesNotFit { cause, .. } if cause.contains("needs 51 MiB")),
        "{refusal}"
    );

    let load = |kff: &[u8]| Index::new(&open(kff)?, &resources()).map(drop);
    let unsorted = load(&kff_table(4, &[&[(2, 1), (1, 1)]])).unwrap_err();
    assert!(unsorted.to_string().contains("do not rise"), "{unsorted}");
    // Only a count ends with these bytes so often.
    let count = kff.windows(4).skip(1000).position(|bytes| bytes == [0, 0, 0, 1]).unwrap();
    kff[1000 + count + 3] = 2;
    assert!(load(&kff).unwrap_err().to_string().contains("checksum"));
}

fn thinning_keeps_just_these_counts(device: Device) {
    let sequences = testing::awkward(3);
    let mut counts = counts(&sequences, 6, false);
    let tables =
        [in_blocks(&counts, 6, false), open(&as_kff(&in_blocks(&counts, 6, false))).unwrap()];
    counts.retain(|_, count| (3..=9).contains(count));
    for table in tables {
        let index = build(table, &IndexPlan { kept: 3..=9, ..IndexPlan::on(device) }).unwrap();
        assert_eq!(index.len(), counts.len() as u64);
        let sequence = sequences.concat();
        assert!(index.counts(&sequence).unwrap() == plain_profile(&counts, &sequence, 6, false));
    }
}

fn copies_are_tallied_by_count(device: Device) {
    let mut table = counts(&testing::awkward(5), 6, false);
    // More distinct counts than a block tallies in shared memory.
    (1..).zip(table.values_mut()).for_each(|(number, count)| *count = number % 1500 + 1);
    let index = build(in_blocks(&table, 6, false), &IndexPlan::on(device)).unwrap();
    let mut copies = Copies::new(&index).unwrap();
    let mut finder = Finder::new(&index).unwrap();
    let mut so_far = Vec::new();
    for sequences in testing::awkward(6).chunks(60) {
        let batch = Batch::of(sequences.iter().map(Vec::as_slice)).unwrap();
        finder.counts(batch.view(), Some(&copies)).unwrap();
        let sweep = resources().run(|runtime| copies.sweep(700, runtime)).unwrap();

        let is_solid = |kmer: &&String| table.get(*kmer).is_some_and(|&count| count >= 700);
        let recent = counts(sequences, 6, false);
        assert_eq!(sweep.recent_solid, recent.keys().filter(is_solid).count() as u64);
        so_far.extend_from_slice(sequences);
        let mut expected: [Histogram; 5] = Default::default();
        for (kmer, copies) in counts(&so_far, 6, false) {
            if let Some(&count) = table.get(&kmer) {
                expected[copies.min(5) as usize - 1].add(count as u32, 1);
            }
        }
        assert_eq!(sweep.by_copies, expected);
    }
}

fn a_table_that_is_empty_or_has_zeros_finds_nothing_there(device: Device) {
    let empty = build(in_blocks(&Counts::new(), 4, false), &IndexPlan::on(device)).unwrap();
    assert_eq!(empty.counts("AAAACGT").unwrap(), [0; 4]);
    let zeros = open(&kff_table(4, &[&[(0, 0), (1, 7)]])).unwrap();
    let index = build(zeros, &IndexPlan::on(device)).unwrap();
    assert_eq!((index.len(), index.counts("AAAAC").unwrap()), (1, vec![0, 7]));
    assert!(matches!(index.get("AAAAC"), Err(Error::Usage(_))));
}

#[test]
#[ignore = "needs a GPU"]
fn blocks_on_the_card_are_merged_there() {
    fn moved_to_card<const W: usize>(block: &Block) -> Arc<Block> {
        let mut entries = Vec::<Entry<W>>::new();
        block.read(0..block.len(), &mut entries).unwrap();
        let mut stream = Stream::new(testing::gpu()).unwrap();
        let words = Buffer::new(testing::gpu(), size_of_val(&entries[..]) / 4).unwrap();
        stream.upload(&entries, words.all().cast()).unwrap();
        stream.finish().unwrap();
        Arc::new(Block::on_card::<W>(words, stream))
    }

    let sequences = testing::awkward(7);
    for (k, moved) in [(21, moved_to_card::<1> as fn(&_) -> _), (40, moved_to_card::<2>)] {
        let counts = counts(&sequences, k, false);
        let mut table = in_blocks(&counts, k, false);
        table.blocks = table.blocks.iter().map(|block| moved(block)).collect();
        let plan = IndexPlan::on(testing::on_gpu());
        let built =
            resources().run(|runtime| CardIndex::build(&mut table, testing::gpu(), &plan, runtime));
        assert_eq!((built.unwrap().0.len(), table.blocks.len()), (counts.len(), 1));
        let sequence = sequences.concat();
        let found = build(table, &plan).unwrap().counts(&sequence).unwrap();
        assert!(found == plain_profile(&counts, &sequence, k, false), "k={k}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn reading_beside_an_index_keeps_to_the_bound_on_the_card() {
    let table = open(&large_file().1).unwrap();
    let room = resources().gpu_memory(512 << 20).run(|runtime| {
        let index = Index::build(table, &IndexPlan::on(testing::on_gpu()), runtime)?;
        let crate::input::CardState::Ready(card) = index.needs(runtime).card else { panic!() };
        Ok(card.room)
    });
    assert!((100 << 20..128 << 20).contains(&room.unwrap()));
}
