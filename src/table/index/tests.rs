use std::sync::Arc;

use super::*;
use crate::error::{Error, Result};
use crate::gpu::{Buffer, Choice, Device, Stream};
use crate::input::{Reads, Source};
use crate::resources::Resources;
use crate::resources::footprint::PROGRAM;
use crate::split::reference::fold;
use crate::table::reference::{Counts, canonical, counts, kff_table};
use crate::table::tests::{as_kff, in_blocks, open};
use crate::table::{Block, Entry, Table};
use crate::testing::{self, on_both_devices};

on_both_devices!(
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    profiles_match_the_reference_wherever_reads_are_cut,
    a_file_of_many_pieces_and_groups_is_found_whole,
    thinning_keeps_just_these_counts,
    counts_take_the_bits_that_the_highest_needs,
    crowded_buckets_and_narrow_spans_are_searched,
    a_table_that_is_empty_or_has_zeros_finds_nothing_there
);

fn resources() -> Resources {
    Resources::new().threads(3).device(Choice::Cpu)
}

fn build(table: Table, plan: &IndexPlan) -> Result<Index> {
    resources().run(|runtime| Index::build(&table, plan, runtime))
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
        let file = testing::file(&testing::fasta(&asked));
        for parts in [1, 4] {
            let sources = vec![Source::new(file.path()).unwrap()];
            let mut reads = Reads::open(sources, testing::chunks_of(chunk_size)).unwrap();
            let table = in_blocks(&counts, k, forward);
            let most = table.len().div_ceil(parts);
            let found = testing::written(|output| {
                let profile = resources().run(|runtime| {
                    let mut index =
                        IndexParts::forced(most, table, &IndexPlan::on(device), runtime)?;
                    assert_eq!(index.count() > 1, parts > 1);
                    index.profile(&mut reads, output)
                });
                profile.unwrap();
            });
            assert_eq!(reads.totals().reads, asked.len() as u64);
            assert!(found == expected.as_bytes(), "k={k}, {parts} parts");
        }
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
    let small = resources().memory(PROGRAM + (1 << 18));
    let refusal = Index::new(&open(&kff).unwrap(), &small).unwrap_err();
    assert!(
        matches!(&refusal, Error::DoesNotFit { cause, .. } if cause.contains("139980 k-mers")),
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

fn counts_take_the_bits_that_the_highest_needs(device: Device) {
    let sequence = testing::dna(&mut fastrand::Rng::with_seed(5), 300, b"ACGT");
    for (k, highest) in [(3, 2), (21, 1), (21, 2), (21, 3), (32, u32::MAX), (40, 1 << 16)] {
        let mut table = counts(std::slice::from_ref(&sequence), k, false);
        (0..).zip(table.values_mut()).for_each(|(number, count)| {
            *count = u64::from(highest).saturating_sub(number % 5).max(1);
        });
        let expected = plain_profile(&table, &sequence, k, false);
        let table = in_blocks(&table, k, false);
        let index = build(table.clone(), &IndexPlan::on(device)).unwrap();
        assert!(index.counts(&sequence).unwrap() == expected, "k={k}, up to {highest}");
        let set = build(table, &IndexPlan { has_counts: false, ..IndexPlan::on(device) }).unwrap();
        assert!(set.counts(&sequence).unwrap() == vec![1; expected.len()], "k={k}");
    }
}

fn crowded_buckets_and_narrow_spans_are_searched(device: Device) {
    let rng = &mut fastrand::Rng::with_seed(8);
    for (k, shared, outliers) in [(31, 25, true), (31, 25, false), (100, 90, true), (64, 40, false)]
    {
        let prefix = testing::dna(rng, shared, b"CG");
        let mut kmer = || [&prefix[..], &testing::dna(rng, k - shared, b"ACGT")].concat();
        let mut asked = Vec::from_iter((0..600).map(|_| kmer()));
        asked.extend([vec![b'A'; k], vec![b'T'; k]]);
        let known = if outliers { &asked[300..] } else { &asked[..300] };
        let table = counts(known, k, true);
        let index = build(in_blocks(&table, k, true), &IndexPlan::on(device)).unwrap();
        let sequence = asked.join(&b'N');
        let expected = plain_profile(&table, &sequence, k, true);
        assert!(index.counts(&sequence).unwrap() == expected, "k={k}, outliers: {outliers}");
    }
}

#[test]
fn billions_of_kmers_take_five_bytes_each_and_keep_their_positions() {
    let table = in_blocks(&Counts::new(), 31, false);
    for entries in [2_550_000_000, 2_900_000_000, 4_294_967_295, 4_294_967_296, 9_000_000_000] {
        let layout = IndexLayout::new(&table, entries, 0..=u64::MAX, 1);
        assert!(layout.bytes(entries) as f64 <= 5.1 * entries as f64, "{entries}");
        assert!(layout.bytes(entries) <= IndexLayout::most_bytes(&table, entries, 1));
        assert_eq!(entries >> layout.start_bits, 0);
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
fn blocks_on_the_card_are_packed_whether_they_overlap_or_not() {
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
        let overlapping = in_blocks(&counts, k, false);
        let mut in_order = overlapping.clone();
        let entries = Vec::from_iter(counts.clone());
        let block_of = |part: &[_]| {
            let kff = as_kff(&in_blocks(&part.iter().cloned().collect(), k, false));
            open(&kff).unwrap().blocks[0].clone()
        };
        in_order.blocks = entries.chunks(entries.len() / 3).map(block_of).collect();
        for mut table in [overlapping, in_order] {
            table.blocks = table.blocks.iter().map(|block| moved(block)).collect();
            let sequence = sequences.concat();
            let index = build(table, &IndexPlan::on(testing::on_gpu())).unwrap();
            assert_eq!(index.len(), counts.len() as u64);
            let found = index.counts(&sequence).unwrap();
            assert!(found == plain_profile(&counts, &sequence, k, false), "k={k}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn reading_beside_an_index_keeps_to_the_bound_on_the_card() {
    let table = open(&large_file().1).unwrap();
    let room = resources().gpu_memory(512 << 20).run(|runtime| {
        let index = Index::build(&table, &IndexPlan::on(testing::on_gpu()), runtime)?;
        let crate::input::CardState::Ready(card) = index.needs(runtime).card else { panic!() };
        Ok(card.room)
    });
    assert!((200 << 20..256 << 20).contains(&room.unwrap()));
}
