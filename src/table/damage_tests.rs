//! Tables with a changed bit, in each version of the format and through each way of reading.

use std::sync::Arc;

use fastrand::Rng;

use super::reference::{Counts, counts};
use super::tests::{as_kff, in_blocks, open};
use super::*;
use crate::dna::decode_word;
use crate::error::Result;
use crate::kff::{self, Checksum, PageSums, TableFrame};
use crate::kind::Kind;
use crate::resources::{Resources, Runtime};
use crate::testing;

fn some_counts(k: usize, entries: usize, forward: bool) -> Counts {
    let genome = testing::dna(&mut Rng::with_seed(k as u64), entries + k - 1, b"ACGT");
    counts(&[genome[..k + 2].to_vec(), genome], k, forward)
}

/// The bytes of the entries alone.
fn entry_bytes(counts: &Counts, frame: TableFrame) -> Vec<u8> {
    let file = as_kff(&Table { hpc: frame.hpc, ..in_blocks(counts, frame.k, !frame.canonical) });
    file[frame.head(0).len()..][..counts.len() * frame.entry_size()].to_vec()
}

fn paged_file(counts: &Counts, frame: TableFrame) -> Vec<u8> {
    let entries = entry_bytes(counts, frame);
    let mut sums = PageSums::new(frame);
    frame.page_parts(0, counts.len()).for_each(|part| sums.append(Checksum::of(&entries[part])));
    [frame.head(counts.len() as u64), entries].into_iter().chain(sums.tail()).flatten().collect()
}

fn unpaged_file(counts: &Counts, frame: TableFrame, version: u8) -> Vec<u8> {
    let entries = entry_bytes(counts, frame);
    let crc32 = (version == 2).then(|| Checksum::of(&entries).crc32);
    let len = counts.len() as u64;
    [frame.unpaged_head(len), entries, frame.unpaged_ending(len, crc32)].concat()
}

fn flipped(bytes: &[u8], bit: usize) -> Vec<u8> {
    let mut damaged = bytes.to_vec();
    damaged[bit / 8] ^= 1 << (bit % 8);
    damaged
}

/// The table as a huge one is searched: without being read whole first.
fn searched_in_place(table: &Table) -> Table {
    Table { origin: Origin::File { is_checked: Arc::new(true.into()) }, ..table.clone() }
}

fn as_stream(bytes: &[u8]) -> Option<Counts> {
    let blocks = probe::stream(bytes, true).ok()?;
    Some(blocks.into_iter().map(|(kmer, count)| (kmer, count.into())).collect())
}

fn iterated(table: &Table) -> Result<Counts> {
    table.iter().map(|entry| entry.map(|(kmer, count)| (kmer, count.into()))).collect()
}

/// The entries that a merge of a set gives before it ends, and how it ends.
fn in_set(table: &Table, runtime: Runtime) -> (Counts, Result<()>) {
    let mut found = Counts::new();
    let mut read = || {
        let mut set = TableSet::new(0, runtime);
        set.add(table.clone(), 1..=u32::MAX);
        let mut merge = set.merge::<1>(0, runtime)?;
        while let Some(windows) = merge.map_shard(|window| Ok(window.to_vec()))? {
            for TaggedEntry { kmer, count, .. } in windows.concat() {
                let letters = decode_word(kmer[0])[..table.k].to_vec();
                found.insert(String::from_utf8(letters).unwrap(), count.into());
            }
        }
        Ok(())
    };
    let outcome = read();
    (found, outcome)
}

/// The entries of a table that is read in shards of a few entries, last shard first.
fn in_shards(table: &Table, runtime: Runtime) -> Result<Vec<Counts>> {
    table.shards(5, runtime)?.iter().rev().map(iterated).collect()
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn every_whole_read_refuses_every_flipped_bit() {
    for (k, entries, forward) in [(7, 14, false), (28, 9, true), (5, 0, false)] {
        let expected = if entries > 0 { some_counts(k, entries, forward) } else { Counts::new() };
        let frame = TableFrame {
            k,
            canonical: !forward,
            kind: Some(Kind::Reads),
            hpc: forward,
            page_entries: 4,
        };
        let bytes = paged_file(&expected, frame);
        assert_eq!(as_stream(&bytes), Some(expected.clone()));
        assert_eq!(iterated(&open(&bytes).unwrap()).unwrap(), expected);
        assert!((0..bytes.len()).all(|cut| as_stream(&bytes[..cut]).is_none()));
        let check = |runtime: Runtime| {
            for bit in 0..8 * bytes.len() {
                let damaged = flipped(&bytes, bit);
                assert_eq!(as_stream(&damaged), None, "k={k}, bit {bit}");
                let Ok(table) = open(&damaged) else { continue };
                assert_eq!((table.k, table.forward, table.kind), (k, forward, frame.kind));
                assert!(iterated(&table).is_err(), "k={k}, bit {bit}");
                assert!(in_set(&table, runtime).1.is_err(), "k={k}, bit {bit}");
                assert!(in_shards(&table, runtime).is_err(), "k={k}, bit {bit}");
                let plan = IndexPlan::on(crate::gpu::Device::Cpu);
                assert!(Index::build(&table, &plan, runtime).is_err(), "k={k}, bit {bit}");
            }
            Ok(())
        };
        Resources::new().threads(1).run(check).unwrap();
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_search_gives_the_right_count_or_an_error_for_every_flipped_bit() {
    let expected = some_counts(6, 700, true);
    let frame = TableFrame { page_entries: 50, ..TableFrame::new(6, false, None) };
    let bytes = paged_file(&expected, frame);
    let kmers = Vec::from_iter(expected.keys());
    let head = frame.head(0).len();
    let (mut refused, mut answered) = (0, 0);
    for bit in 0..8 * bytes.len() {
        let Ok(table) = open(&flipped(&bytes, bit)) else { continue };
        let table = searched_in_place(&table);
        // The k-mers that a damaged entry can mislead a search for are its own and those nearby.
        let own = ((bit / 8 - head) / frame.entry_size()).min(kmers.len() - 1);
        for kmer in [own, own.saturating_sub(60), (own + 60) % kmers.len()].map(|at| kmers[at]) {
            match table.get(kmer) {
                Ok(count) => {
                    assert_eq!(u64::from(count), expected[kmer], "bit {bit}, {kmer}");
                    answered += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 0 && answered > 0, "a search checks some pages, and not all");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn entries_are_checked_before_they_are_handed_out() {
    let expected = some_counts(31, 150_000, false);
    let frame = TableFrame::new(31, true, None);
    for (bytes, head, gives_some) in [
        (paged_file(&expected, frame), frame.head(0).len(), true),
        (unpaged_file(&expected, frame, 2), frame.unpaged_head(0).len(), false),
    ] {
        // The count of the last entry of the second window changes.
        let table = open(&flipped(&bytes, 8 * (head + 12 * (2 * 65_536 - 1) + 10))).unwrap();
        let given = Vec::from_iter(table.iter().map_while(Result::ok));
        assert!(given.iter().all(|(kmer, count)| expected[kmer] == u64::from(*count)));
        assert_eq!(!given.is_empty(), gives_some);
        assert!(table.iter().last().unwrap().is_err());
        let (given, outcome) = Resources::new()
            .threads(2)
            .memory(1 << 10)
            .run(|runtime| Ok(in_set(&table, runtime)))
            .unwrap();
        assert!(given.iter().all(|(kmer, count)| expected[kmer] == *count) && outcome.is_err());
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn older_versions_are_checked_as_far_as_they_can_be() {
    for (k, version) in [(7, 1), (7, 2), (30, 2), (54, 2)] {
        let expected = some_counts(k, 24, false);
        let frame = TableFrame::new(k, true, None);
        let bytes = unpaged_file(&expected, frame, version);
        assert_eq!(as_stream(&bytes), Some(expected.clone()));
        assert!(open(&bytes).unwrap().has_unpaged_file());
        let head = frame.unpaged_head(0).len();
        let entries = head..head + expected.len() * frame.entry_size();
        // Two changes give another valid table: a cleared canonical flag, and a k that has grown
        // into the padding, which puts an A before each k-mer.
        let (canonical_flag, lowest_of_k) = (8 * 7, 8 * 30);
        let shows = |&bit: &usize| bit != canonical_flag && (bit != lowest_of_k || k % 2 == 1);
        for bit in (0..8 * bytes.len()).filter(shows) {
            if version == 1 && entries.contains(&(bit / 8)) {
                continue;
            }
            let damaged = flipped(&bytes, bit);
            for found in [as_stream(&damaged), open(&damaged).and_then(|t| iterated(&t)).ok()] {
                let may_pass = version == 1 && bit / 8 < head;
                assert!(
                    found.is_none_or(|found| may_pass && found == expected),
                    "k={k}, bit {bit}"
                );
            }
        }
    }
}

#[test]
fn the_kind_is_stored_and_kept_by_operands_that_agree() {
    let plain = in_blocks(&some_counts(5, 9, false), 5, false);
    let of_kind = |kind| Table { kind, ..plain.clone() };
    let (reads, assembled) = (Some(Kind::Reads), Some(Kind::Assembled));
    for kind in [None, reads, assembled] {
        let bytes = as_kff(&of_kind(kind));
        assert_eq!(open(&bytes).unwrap().kind(), kind);
        assert_eq!(kff::Reader::new(&bytes[..]).unwrap().kind(), kind);
    }
    let union = Combination { operation: Operation::Union, counts: CountRule::Sum, kept: 1..=9 };
    for (kinds, expected) in
        [([reads, reads], reads), ([reads, assembled], None), ([assembled, None], None)]
    {
        let bytes = testing::written(|output| {
            let write =
                |runtime: Runtime| union.write(&kinds.map(of_kind), Format::Kff, output, runtime);
            Resources::new().threads(1).run(write).unwrap();
        });
        assert_eq!(open(&bytes).unwrap().kind(), expected);
    }
}

#[test]
fn homopolymer_compression_is_stored_and_must_agree() {
    let plain = in_blocks(&some_counts(5, 9, false), 5, false);
    let tables = [false, true].map(|hpc| {
        let opened = open(&as_kff(&Table { hpc, ..plain.clone() })).unwrap();
        assert_eq!(opened.is_hpc(), hpc);
        assert!(opened.iter().map(Result::unwrap).eq(plain.iter().map(Result::unwrap)));
        opened
    });
    let refusal = Table::check_alike(&tables).unwrap_err().to_string();
    assert!(refusal.ends_with("holds homopolymer-compressed canonical 5-mers"), "{refusal}");
}
