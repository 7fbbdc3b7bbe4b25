use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use fastrand::Rng;

use super::counter::{GPU_K, check_sum};
use super::memory::Memory;
use super::record::salt;
use super::*;
use crate::dna::{decode_word, with_words};
use crate::error::Result;
use crate::gpu::Device;
use crate::input::{Reads, Source};
use crate::resources::{Monitor, Resources, Runtime};
use crate::table::reference::{counts, kff_table, tsv};
use crate::table::{Format, Histogram};
use crate::testing;

const AMPLE: Memory = Memory { threads: 3, working: 1 << 26, held: 1 << 30, card: 1 << 30 };
/// Every list goes to a scratch file, hash tables overflow, and the card takes many passes.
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

    fn counter<'a>(&self, sources: &[Source], runtime: Runtime<'a>) -> Result<Counter<'a>> {
        let mut counter = Counter::new(self.k, self.forward, sources, runtime)?;
        counter.settle(self.device, self.memory, 0.0);
        Ok(counter)
    }

    fn run(&self, inputs: &[&[u8]], format: Format) -> (Vec<u8>, Counts) {
        let files = Vec::from_iter(inputs.iter().map(|content| testing::file(content)));
        let sources = files.iter().map(|file| Source::new(file.path()).unwrap()).collect();
        let reads = &Reads::open(sources, testing::chunks_of(self.chunk_size)).unwrap();
        let outcome = testing::on(self.device).run(|runtime| {
            let mut counter = self.counter(&reads.sources, runtime)?;
            let column = Column { kept: self.kept.clone(), ..Column::of(counter.read(reads)?) };
            let counts = counter.finish(&[column], true)?;
            let write = |output: &mut _| _ = counts.table.write(format, output, runtime).unwrap();
            Ok((testing::written(write), counts))
        });
        outcome.unwrap()
    }

    /// Counts lists of sequences side by side, and compares all results with the reference. Returns
    /// them with the number of passes.
    fn check_columns(&self, inputs: &[Vec<Vec<u8>>], columns: &[Column]) -> (Counts, u32) {
        let monitor = Monitor::new();
        let outcome = testing::on(self.device).monitor(&monitor).run(|runtime| {
            let mut counter = self.counter(&[], runtime)?;
            counter.add_sequences(&inputs[0])?;
            for (number, sequences) in inputs.iter().enumerate().skip(1) {
                // Every other input comes as a table.
                let options = CountOptions::new().k(self.k).forward(self.forward);
                let on_cpu = Resources::new().threads(1).device(Device::Cpu.choice());
                match number % 2 {
                    0 => counter.add_sequences(sequences)?,
                    _ => counter.add_table(&count_sequences(sequences, &options, &on_cpu)?)?,
                };
            }
            counter.finish(columns, true)
        });
        let found = outcome.unwrap();
        let expected = side_by_side(inputs, columns, self.k, self.forward);
        let context = format!("k={}, {:?}", self.k, self.memory);
        let rows =
            |all: &[Histogram]| Vec::from_iter(all.iter().map(|it| BTreeMap::from_iter(it.rows())));
        assert!(rows(&found.spectra) == expected.spectra, "{context}");
        assert!(rows(&found.kept) == expected.kept, "{context}");
        assert!(columns.len() == 1 || found.joint == Vec::from_iter(expected.joint), "{context}");
        assert!(found.table.iter().map(Result::unwrap).eq(expected.table), "{context}");
        (found, monitor.progress().passes.map_or(0, |passes| passes.total))
    }

    /// Compares the table and the histogram with the reference.
    fn check(&self, sequences: &[Vec<u8>]) -> Counts {
        let mut expected = counts(sequences, self.k, self.forward);
        let mut histogram = BTreeMap::new();
        expected.values().for_each(|&count| *histogram.entry(count as u32).or_default() += 1);
        expected.retain(|_, count| self.kept.contains(&(*count as u32)));
        let (table, counted) = self.run(&[&testing::fasta(sequences)], Format::Tsv);
        let Self { k, forward, memory, .. } = self;
        assert!(table == tsv(&expected).as_bytes(), "k={k}, forward={forward}, {memory:?}");
        assert!(counted.spectra[0].rows().eq(histogram), "k={k}, forward={forward}, {memory:?}");
        counted
    }
}

/// What counting side by side must find.
#[derive(Default)]
struct Expected {
    spectra: Vec<BTreeMap<u32, u64>>,
    kept: Vec<BTreeMap<u32, u64>>,
    joint: BTreeMap<Vec<u32>, u64>,
    table: BTreeMap<String, u32>,
}

fn side_by_side(inputs: &[Vec<Vec<u8>>], columns: &[Column], k: usize, forward: bool) -> Expected {
    let mut rows = BTreeMap::<String, Vec<u32>>::new();
    for (number, column) in columns.iter().enumerate() {
        let sequences = Vec::from_iter(column.inputs.iter().flat_map(|&it| inputs[it].clone()));
        for (kmer, count) in counts(&sequences, k, forward) {
            rows.entry(kmer).or_insert(vec![0; columns.len()])[number] = count as u32;
        }
    }
    let empty = vec![BTreeMap::new(); columns.len()];
    let mut expected = Expected { spectra: empty.clone(), kept: empty, ..Expected::default() };
    for (kmer, row) in rows {
        let has = |of: usize| columns[of].present.contains(&row[of]);
        let among = |mask: u8| (0..columns.len()).filter(move |of| mask >> of & 1 == 1);
        let levels = (0..columns.len()).map(|of| u32::from(has(of)) * row[of].min(columns[of].cap));
        *expected.joint.entry(levels.collect()).or_default() += 1;
        let mut words = [0; 8];
        for (at, letter) in kmer.chars().enumerate() {
            words[at / 32] |= ("ACGT".find(letter).unwrap() as u64) << (62 - 2 * (at % 32));
        }
        for (of, column) in columns.iter().enumerate().filter(|&(of, _)| row[of] > 0) {
            *expected.spectra[of].entry(row[of]).or_default() += 1;
            let is_sampled = with_words!(k, W => {
                is_sampled::<W>(*words.first_chunk().unwrap(), k, column.sampling)
            });
            let is_alone = !among(column.rivals).any(has) && among(column.allies).all(has);
            if column.kept.contains(&row[of]) && is_alone && is_sampled {
                *expected.kept[of].entry(row[of]).or_default() += 1;
                let count = if columns.len() == 1 { row[of] } else { 1 << of };
                *expected.table.entry(kmer.clone()).or_default() += count;
            }
        }
    }
    expected
}

/// Reads of three genomes that share some of their sequence, and an assembly of the first.
fn family(rng: &mut Rng) -> Vec<Vec<Vec<u8>>> {
    let shared = testing::dna(rng, 1500, b"ACGT");
    let genomes =
        [0, 1, 2].map(|own| [&shared[300 * own..], &testing::dna(rng, 400, b"ACGT")].concat());
    let reads = |genome: &Vec<u8>| {
        Vec::from_iter((0..50).map(|_| genome[rng.usize(..genome.len() - 200)..][..200].to_vec()))
    };
    let mut inputs = Vec::from_iter(genomes.iter().map(reads));
    inputs.push(vec![genomes[0].clone(), vec![b'A'; 300]]);
    inputs
}

fn columns_of_family() -> Vec<Column> {
    vec![
        Column { cap: 1000, kept: 2..=6, rivals: 0b010, allies: 0b100, ..Column::of(0) },
        Column { cap: 1, present: 2..=9, kept: 1..=u32::MAX, rivals: 0b001, ..Column::of(1) },
        Column { inputs: vec![2, 3, 0], cap: 3, kept: 4..=500, sampling: 2, ..Column::of(2) },
    ]
}

fn columns_are_counted_side_by_side(device: Device) {
    let inputs = family(&mut Rng::with_seed(2));
    for (k, forward) in [(6, false), (21, false), (32, true), (50, false), (101, false)] {
        let case = Case { forward, ..Case::new(k, device) };
        assert!(!case.check_columns(&inputs, &columns_of_family()).0.table.is_empty());
    }
    let all = (0..MOST_COLUMNS).map(|of| Column { cap: 2, kept: 1..=3, ..Column::of(of % 4) });
    Case::new(128, device).check_columns(&inputs, &Vec::from_iter(all));
    let sampled = Column { kept: 2..=u32::MAX, sampling: 3, ..Column::of(0) };
    Case::new(22, device).check_columns(&inputs, &[sampled]);
}

/// The sizes go from one pass with all on the device, through many, to records in scratch files.
fn any_number_of_passes_gives_the_same(device: Device) {
    let rng = &mut Rng::with_seed(3);
    let mut inputs = family(rng);
    inputs[0].extend(skewed(rng));
    inputs[2].push(testing::dna(rng, 60_000, b"ACGT"));
    for k in [4, 31] {
        let passes = [8000, 1300, 700, 0].map(|kibibytes: usize| {
            let (held, card) = (kibibytes << 9, (128 << 20) + (kibibytes << 10));
            let case = Case { memory: Memory { held, card, ..SCANT }, ..Case::new(k, device) };
            case.check_columns(&inputs, &columns_of_family()).1
        });
        assert!(k == 4 || (passes[0] == 1 && passes[2] > 2), "{passes:?}");
    }
}

fn a_table_that_leaves_little_room_is_sorted_in_parts(device: Device) {
    let inputs = [vec![testing::dna(&mut Rng::with_seed(4), 70_000, b"ACGT")]];
    let columns = [Column { kept: 1..=u32::MAX, ..Column::of(0) }];
    for (kibibytes, stays_on_card) in [(2800, true), (900, false)] {
        let memory = Memory { card: (128 << 20) + (kibibytes << 10), ..SCANT };
        let table =
            Case { memory, ..Case::new(31, device) }.check_columns(&inputs, &columns).0.table;
        let is_on_card = table.blocks.iter().all(|block| block.card_entries::<1>().is_some());
        assert!(table.blocks.len() > 1);
        assert_eq!(is_on_card, stays_on_card && matches!(device, Device::Gpu(_)));
    }
}

fn a_spectrum_may_have_a_row_for_each_kmer(device: Device) {
    let entries = Vec::from_iter((0..=255).map(|kmer| (kmer, u32::from(kmer).pow(3) + 1)));
    let table = kff_table(4, &[&entries]);
    let file = testing::file(&table);
    let reads = Reads::open(vec![Source::new(file.path()).unwrap()], testing::chunks_of(999));
    let counts = testing::on(device).run(|runtime| {
        let mut counter = Case::new(4, device).counter(&[], runtime)?;
        let input = counter.read(&reads?)?;
        let column = |copies| Column { inputs: vec![input; copies], ..Column::of(input) };
        counter.finish(&Vec::from_iter((1..=MOST_COLUMNS).map(column)), false)
    });
    let spectra = counts.unwrap().spectra;
    assert!(spectra[0].rows().count() > 100);
    for (spectrum, copies) in spectra.iter().zip(1..) {
        assert!(
            spectrum.rows().eq(spectra[0].rows().map(|(count, kmers)| (copies * count, kmers)))
        );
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
    // This 16-mer has rank 0, and so has the 15-mer at its end.
    let lowest = &decode_word(crate::dna::HASH_32.xor << 32)[..16];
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
    assert_eq!(counted.spectra[0].saturated(), 2);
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
fn records_take_passes_before_scratch_files_and_are_refused_past_the_disk() {
    let plan = |runtime: Runtime| {
        let task = task::Task::<1> {
            params: counter::params(31, false, 0)?,
            shape: crate::dna::Shape::new(31, false),
            rule: &rule::Rule::new(&[Column::of(0)], false),
            sorts: true,
            memory: AMPLE,
            spill: &crate::spill::SpillPolicy::new(0, runtime.folder),
            runtime,
        };
        assert_eq!(
            [0, 100, 101, 3200].map(|bytes| task.passes_on_host(bytes, 100, 32).unwrap()),
            [1, 1, 2, 32]
        );
        assert_eq!(task.passes_on_host(3201, 100, 32)?, 1);
        assert!(task.expect_table(1e18, 100).is_err());
        task.passes_on_host(1 << 62, 100, 32)
    };
    let refusal = Resources::new().threads(1).run(plan).unwrap_err().to_string();
    assert!(refusal.contains("scratch files"), "{refusal}");
}

#[test]
fn the_parts_of_memory_stay_within_the_whole() {
    for total in [80, 81, 200, 448, 449, 600, 2000, 100_000].map(|mebibytes| mebibytes << 20) {
        for (threads, on_gpu) in [(1, false), (16, false), (1, true), (16, true), (256, true)] {
            let memory = Memory::divide(total, 1, threads, on_gpu);
            let planned = Memory::fixed(on_gpu)
                + memory.threads * memory::STREAMING
                + memory.working
                + memory.held;
            assert!(planned <= total.max(Memory::least(on_gpu)), "{total}: {memory:?}");
        }
    }
}

testing::on_both_devices!(
    counts_match_the_reference,
    columns_are_counted_side_by_side,
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    any_number_of_passes_gives_the_same,
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    a_table_that_leaves_little_room_is_sorted_in_parts,
    a_spectrum_may_have_a_row_for_each_kmer,
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    counts_at_each_bound_fall_on_the_right_side,
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    skew_and_scant_memory_change_nothing,
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    more_kmers_than_one_table_holds_are_merged,
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    a_very_long_read_counts_between_short_ones,
    the_kmer_that_marks_a_vacant_slot_is_counted,
    tables_are_weights_and_counts_saturate
);

#[test]
#[ignore = "needs a GPU"]
fn an_unsorted_table_lies_on_the_card_as_far_as_that_has_room() {
    let genome = testing::dna(&mut fastrand::Rng::with_seed(1), 100_000, b"ACGT");
    let expected = counts(std::slice::from_ref(&genome), 63, false);
    // The table has 2 MB: it fits beside the records, only after them, or not at all.
    for (card, is_whole) in [(1 << 30, true), (131 << 20, true), (130 << 20, false)] {
        let case = Case { memory: Memory { card, ..AMPLE }, ..Case::new(63, testing::on_gpu()) };
        let outcome = testing::on(case.device).run(|runtime| {
            let mut counter = case.counter(&[], runtime)?;
            counter.sorts = false;
            let input = counter.add_sequences([&genome])?;
            counter.finish(&[Column { kept: 1..=u32::MAX, ..Column::of(input) }], true)
        });
        let (mut entries, mut on_card) = (Vec::new(), 0);
        for block in outcome.unwrap().table.blocks.iter() {
            block.read::<2>(0..block.len(), &mut entries).unwrap();
            on_card += block.card_entries::<2>().map_or(0, |_| block.len());
        }
        let spell = |kmer: [u64; 2]| kmer.map(crate::dna::decode_word).concat()[..63].to_vec();
        let mut found = Vec::from_iter(entries.iter().map(|entry| spell(entry.kmer)));
        found.sort_unstable();
        assert!(found.iter().eq(expected.keys().map(String::as_bytes)), "{card} bytes");
        assert!(on_card > 0 && (on_card == found.len()) == is_whole, "{on_card} in {card} bytes");
    }
}
