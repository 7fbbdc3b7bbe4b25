use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use fastrand::Rng;

use super::job::{CountJob, GPU_K, check_sum, params};
use super::memory::Memory;
use super::read_ahead::ReadAhead;
use super::record::salt;
use super::*;
use crate::dna::decode_word;
use crate::gpu::Device;
use crate::input::{Reads, Source};
use crate::resources::Resources;
use crate::table::reference::{counts, kff_table, tsv};
use crate::table::{Format, Histogram};
use crate::testing;

const AMPLE: Memory = Memory { threads: 3, working: 1 << 26, held: 1 << 30, card: 1 << 30 };
/// Every list goes to a scratch file, hash tables overflow, and the card takes many rounds.
const SCANT: Memory = Memory { threads: 2, working: 1 << 16, held: 0, card: 129 << 20 };

struct Case {
    k: usize,
    forward: bool,
    kept: RangeInclusive<u32>,
    device: Device,
    memory: Memory,
    chunk_size: usize,
}

impl Case {
    fn new(k: usize, device: Device) -> Self {
        Self { k, forward: false, kept: 1..=u32::MAX, device, memory: AMPLE, chunk_size: 1 << 20 }
    }

    fn run(&self, inputs: &[&[u8]], format: Format) -> (Vec<u8>, Counted) {
        let files = Vec::from_iter(inputs.iter().map(|content| testing::file(content)));
        let sources = files.iter().map(|file| Source::new(file.path()).unwrap()).collect();
        let reads = &Reads::open(sources, testing::chunks_of(self.chunk_size)).unwrap();
        let Self { device, memory, .. } = *self;
        let params = params(self.k, self.forward).unwrap();
        let outcome = Resources::new().threads(3).run(|runtime| {
            // The first few batches are read ahead.
            let read_ahead = &ReadAhead::new(20_000, runtime);
            read_ahead.fill(reads, params, runtime.pool, 2, || false)?;
            let kept = self.kept.clone();
            let counted =
                CountJob { reads, read_ahead, params, kept, device, memory, runtime }.run()?;
            let write = |output: &mut _| _ = counted.table.write(format, output, runtime).unwrap();
            Ok((testing::written(write), counted))
        });
        outcome.unwrap()
    }

    /// Compares the table and the histogram with the reference.
    fn check(&self, sequences: &[Vec<u8>]) -> Counted {
        let mut expected = counts(sequences, self.k, self.forward);
        let mut histogram = BTreeMap::new();
        expected.values().for_each(|&count| *histogram.entry(count as u32).or_default() += 1);
        expected.retain(|_, count| self.kept.contains(&(*count as u32)));
        let (table, counted) = self.run(&[&testing::fasta(sequences)], Format::Tsv);
        let Self { k, forward, memory, .. } = self;
        assert!(table == tsv(&expected).as_bytes(), "k={k}, forward={forward}, {memory:?}");
        assert!(counted.histogram.rows().eq(histogram), "k={k}, forward={forward}, {memory:?}");
        counted
    }
}

fn lengths(device: Device) -> impl Iterator<Item = usize> {
    let all = [1, 2, 5, 12, 16, 21, 31, 32, 33, 47, 63, 64, 65, 97, 128, 129, 255, 256];
    all.into_iter().filter(move |&k| k <= GPU_K || matches!(device, Device::Cpu))
}

fn counts_match_the_reference(device: Device) {
    let sequences = testing::awkward(5);
    for k in lengths(device) {
        Case::new(k, device).check(&sequences);
        Case { forward: true, chunk_size: 700, ..Case::new(k, device) }.check(&sequences);
    }
    Case { kept: 2..=50, ..Case::new(9, device) }.check(&sequences);
}

/// The histogram is kept in one way below 256, in another below 65,536, and in a third from there.
fn counts_at_each_bound_fall_on_the_right_side(device: Device) {
    let rng = &mut Rng::with_seed(11);
    for k in [21, 40] {
        let mut sequences = Vec::new();
        for count in [1, 2, 9, 10, 99, 100, 255, 256, 257] {
            sequences.extend(vec![testing::dna(rng, k, b"ACGT"); count]);
        }
        for (letter, count) in [(b'A', 65_535), (b'C', 65_536), (b'G', 65_537)] {
            sequences.push(vec![letter; count + k - 1]);
        }
        for kept in [1..=256, 256..=65_536] {
            Case { kept, forward: true, ..Case::new(k, device) }.check(&sequences);
        }
    }
}

/// Reads that overlap, one very heavy k-mer, and one minimizer with very many k-mers.
fn skewed(rng: &mut Rng) -> Vec<Vec<u8>> {
    let genome = testing::dna(rng, 20_000, b"ACGT");
    let mut sequences =
        Vec::from_iter((0..500).map(|_| genome[rng.usize(..19_800)..][..200].to_vec()));
    sequences.push(vec![b'G'; 170_000]);
    // This 15-mer has rank 0.
    let lowest = &decode_word(crate::dna::HASH_32.xor << 34)[..15];
    sequences.extend((0..600).map(|_| {
        [&testing::dna(rng, 30, b"ACGT"), lowest, &testing::dna(rng, 30, b"ACGT")].concat()
    }));
    sequences
}

fn skew_and_scant_memory_change_nothing(device: Device) {
    let sequences = skewed(&mut Rng::with_seed(6));
    for k in [31, 40] {
        let case = Case { forward: true, chunk_size: 30_000, ..Case::new(k, device) };
        assert_eq!(case.check(&sequences).table.spill.spilled(), 0);
        let memory = Memory { card: (128 << 20) + (200 << 10), ..SCANT };
        assert!(Case { memory, ..case }.check(&sequences).table.spill.spilled() > 0);
    }
}

fn more_kmers_than_one_table_holds_are_merged(device: Device) {
    let sequences = testing::fasta(&[testing::dna(&mut Rng::with_seed(7), 500_000, b"ACGT")]);
    let (table, _) = Case::new(31, Device::Cpu).run(&[&sequences], Format::Tsv);
    assert!(table.split_inclusive(|&byte| byte == b'\n').is_sorted_by(|a, b| a < b));
    let memory = Memory { working: 1 << 20, ..SCANT };
    assert!(Case { memory, ..Case::new(31, device) }.run(&[&sequences], Format::Tsv).0 == table);
}

fn a_very_long_read_counts_between_short_ones(device: Device) {
    let read = |bases: &[u8]| [b"@\n", bases, b"\n+\n", &vec![b'I'; bases.len()], b"\n"].concat();
    let short = read(b"ACCAC");
    let long = read(&b"AC".repeat(9_000_000));
    let memory = Memory { threads: 1, card: 4 << 30, ..AMPLE };
    let (table, _) =
        Case { memory, ..Case::new(4, device) }.run(&[&short, &long, &short], Format::Tsv);
    assert_eq!(table, b"ACAC\t8999999\nACCA\t2\nCACA\t8999998\nCCAC\t2\n");
}

fn the_kmer_that_marks_a_vacant_slot_is_counted(device: Device) {
    let sequences = [0, 0, 1, 2].map(|pass| decode_word(salt(pass)).repeat(3));
    for k in [32, 64] {
        Case { forward: true, ..Case::new(k, device) }.check(&sequences);
    }
}

fn tables_are_weights_and_counts_saturate(device: Device) {
    let first = testing::awkward(8);
    let second = testing::awkward(9);
    for k in [7, 32, 50] {
        let case = Case { chunk_size: 50_000, ..Case::new(k, device) };
        let (table, _) = case.run(&[&testing::fasta(&first)], Format::Kff);
        let (sum, _) = case.run(&[&table, &testing::fasta(&second), &table], Format::Tsv);
        assert!(
            sum == tsv(&counts(&[&first[..], &second, &first].concat(), k, false)).as_bytes(),
            "k={k}"
        );
    }
    let table =
        kff_table(4, &[&[(0x00, u32::MAX - 1), (0x01, 1 << 31), (0x02, 0), (0x03, 70_000)]]);
    let (sums, counted) =
        Case::new(4, device).run(&[&table, b">a\nAAAAAAAAC\n", &table], Format::Fasta);
    assert_eq!(
        String::from_utf8(sums).unwrap(),
        ">4294967295\nAAAA\n>4294967295\nAAAC\n>140000\nAAAT\n"
    );
    assert_eq!(counted.histogram.saturated(), 2);
}

#[test]
fn the_counts_must_add_up_even_when_one_has_saturated() {
    let highest = u64::from(u32::MAX);
    let adds_up = |rows: &[(u32, u64)], read| {
        let mut histogram = Histogram::default();
        histogram.add_all(rows.iter().copied());
        check_sum(&histogram, read, Device::Cpu).is_ok()
    };
    assert_eq!([5, 6, 7].map(|read| adds_up(&[(2, 3)], read)), [false, true, false]);
    let saturated = [(2, 3), (u32::MAX, 1)];
    assert_eq!([5, 6, 7].map(|more| adds_up(&saturated, highest + more)), [false, true, true]);
}

#[test]
fn the_parts_of_memory_stay_within_the_whole_with_the_read_ahead() {
    for total in [80, 81, 200, 448, 449, 600, 2000, 100_000].map(|mebibytes| mebibytes << 20) {
        for (threads, on_gpu) in [(1, false), (16, false), (1, true), (16, true), (256, true)] {
            let ahead = Memory::read_ahead(total);
            let memory = Memory::divide(total - ahead, 1, threads, on_gpu);
            let planned = Memory::fixed(on_gpu)
                + memory.threads * memory::STREAMING
                + memory.working
                + memory.held;
            assert!(ahead + planned <= total.max(Memory::least(on_gpu)), "{total}: {memory:?}");
        }
    }
}

testing::on_both_devices!(
    counts_match_the_reference,
    counts_at_each_bound_fall_on_the_right_side,
    skew_and_scant_memory_change_nothing,
    more_kmers_than_one_table_holds_are_merged,
    a_very_long_read_counts_between_short_ones,
    the_kmer_that_marks_a_vacant_slot_is_counted,
    tables_are_weights_and_counts_saturate
);
