use std::collections::BTreeMap;

use fastrand::Rng;

use super::record::salt;
use super::*;
use crate::dna::{Batch, spell_word};
use crate::input::{Options, Source};
use crate::split::reference;
use crate::table::{Combination, Entry, Operation, Table};
use crate::{kff, testing};

type Counts = BTreeMap<String, u64>;

/// The plain reference.
fn counts(sequences: &[Vec<u8>], k: usize, forward: bool) -> Counts {
    let mut counts = Counts::new();
    for text in sequences.iter().map(|sequence| reference::fold(sequence)) {
        let kmers =
            (k..=text.len()).map(|end| &text[end - k..end]).filter(|kmer| !kmer.contains('N'));
        kmers.for_each(|kmer| *counts.entry(spelling(kmer, forward)).or_default() += 1);
    }
    counts
}

fn spelling(kmer: &str, forward: bool) -> String {
    reference::spellings(kmer, forward).into_iter().min().unwrap()
}

fn tsv(counts: &Counts) -> String {
    counts.iter().map(|(kmer, count)| format!("{kmer}\t{count}\n")).collect()
}

const AMPLE: Memory = Memory { threads: 3, working: 1 << 26, held: 1 << 30, card: 1 << 30 };
/// Every list goes to a scratch file, hash tables overflow, and the card takes many rounds.
const SCANT: Memory = Memory { threads: 2, working: 1 << 16, held: 0, card: 129 << 20 };

struct Trial {
    k: usize,
    forward: bool,
    kept: RangeInclusive<u32>,
    device: Device,
    memory: Memory,
    chunk_size: usize,
}

impl Trial {
    fn new(k: usize, device: Device) -> Self {
        Self { k, forward: false, kept: 1..=u32::MAX, device, memory: AMPLE, chunk_size: 1 << 20 }
    }

    fn run(&self, inputs: &[&[u8]], format: Format) -> (Vec<u8>, Totals) {
        let Self { k, forward, device, memory, .. } = *self;
        let files = Vec::from_iter(inputs.iter().map(|content| testing::file(content)));
        let sources = files.iter().map(|file| Source::new(file.path()).unwrap()).collect();
        let reads = &Reads::open(sources, testing::chunks_of(self.chunk_size)).unwrap();
        let (folder, mut totals) = (tempfile::tempdir().unwrap(), Totals::default());
        // The first few batches are read ahead.
        let read_ahead =
            ReadAhead::read(reads, (k, forward), 20_000, &pool(2).unwrap(), || false).unwrap();
        let job = Job {
            reads,
            read_ahead,
            k,
            forward,
            kept: self.kept.clone(),
            device,
            memory,
            folder: folder.path(),
        };
        (testing::written(|output| totals = job.run(Some((format, output))).unwrap()), totals)
    }

    /// Compares the table and the histogram with the reference.
    fn check(&self, sequences: &[Vec<u8>]) -> Totals {
        let (mut expected, mut histogram) =
            (counts(sequences, self.k, self.forward), BTreeMap::new());
        expected.values().for_each(|&count| *histogram.entry(count as u32).or_default() += 1);
        expected.retain(|_, count| self.kept.contains(&(*count as u32)));
        let (table, totals) = self.run(&[&testing::fasta(sequences)], Format::Tsv);
        let Self { k, forward, memory, .. } = self;
        assert!(table == tsv(&expected).as_bytes(), "k={k}, forward={forward}, {memory:?}");
        assert!(totals.histogram.rows().eq(histogram), "k={k}, forward={forward}, {memory:?}");
        totals
    }
}

fn lengths(device: Device) -> impl Iterator<Item = usize> {
    let all = [1, 2, 5, 12, 16, 21, 31, 32, 33, 47, 63, 64, 65, 97, 128, 129, 255, 256];
    all.into_iter().filter(move |&k| k <= GPU_K || matches!(device, Device::Cpu))
}

fn counts_match_the_reference(device: Device) {
    let sequences = testing::awkward(5);
    for k in lengths(device) {
        Trial::new(k, device).check(&sequences);
        Trial { forward: true, chunk_size: 700, ..Trial::new(k, device) }.check(&sequences);
    }
    Trial { kept: 2..=50, ..Trial::new(9, device) }.check(&sequences);
}

/// Reads that overlap, one very heavy k-mer, and one minimizer with very many k-mers.
fn skewed(rng: &mut Rng) -> Vec<Vec<u8>> {
    let genome = testing::dna(rng, 20_000, b"ACGT");
    let mut sequences =
        Vec::from_iter((0..500).map(|_| genome[rng.usize(..19_800)..][..200].to_vec()));
    sequences.push(vec![b'G'; 170_000]);
    // This 15-mer has rank 0.
    let lowest = &spell_word(crate::dna::HASH_32.xor << 34)[..15];
    sequences.extend((0..600).map(|_| {
        [&testing::dna(rng, 30, b"ACGT"), lowest, &testing::dna(rng, 30, b"ACGT")].concat()
    }));
    sequences
}

fn skew_and_scant_memory_change_nothing(device: Device) {
    let sequences = skewed(&mut Rng::with_seed(6));
    for k in [31, 40] {
        let trial = Trial { forward: true, chunk_size: 30_000, ..Trial::new(k, device) };
        assert_eq!(trial.check(&sequences).spilled, 0);
        let memory = Memory { card: (128 << 20) + (200 << 10), ..SCANT };
        assert!(Trial { memory, ..trial }.check(&sequences).spilled > 0);
    }
}

fn more_kmers_than_one_table_holds_are_merged(device: Device) {
    let sequences = testing::fasta(&[testing::dna(&mut Rng::with_seed(7), 500_000, b"ACGT")]);
    let (table, _) = Trial::new(31, Device::Cpu).run(&[&sequences], Format::Tsv);
    assert!(table.split_inclusive(|&byte| byte == b'\n').is_sorted_by(|a, b| a < b));
    let memory = Memory { working: 1 << 20, ..SCANT };
    assert!(Trial { memory, ..Trial::new(31, device) }.run(&[&sequences], Format::Tsv).0 == table);
}

fn a_very_long_read_counts_between_short_ones(device: Device) {
    let read = |bases: &[u8]| [b"@\n", bases, b"\n+\n", &vec![b'I'; bases.len()], b"\n"].concat();
    let (short, long) = (read(b"ACCAC"), read(&b"AC".repeat(9_000_000)));
    let memory = Memory { threads: 1, card: 4 << 30, ..AMPLE };
    let (table, _) =
        Trial { memory, ..Trial::new(4, device) }.run(&[&short, &long, &short], Format::Tsv);
    assert_eq!(table, b"ACAC\t8999999\nACCA\t2\nCACA\t8999998\nCCAC\t2\n");
}

#[test]
fn very_many_tables_are_condensed_without_loss() {
    let (folder, pool) = (tempfile::tempdir().unwrap(), pool(3).unwrap());
    // A window looks ahead in 361 tables of these entries.
    let entry = |count: u32| Entry { kmer: [u64::from(count) << 40; 8], count };
    for (number, held) in [(361, 0), (362, 0), (2000, 0), (2000, 1 << 20)] {
        let spill = SpillPolicy::new(held, folder.path());
        let spill_file = SpillFile::new(&spill);
        let mut tables = Vec::from_iter((0..number).map(|first| {
            let mut entries = (first..40 * number).step_by(number as usize).map(entry).collect();
            merge::stored_run(vec![spill_file.put(&mut entries).unwrap()])
        }));
        merge::condense(&mut tables, &spill_file, &pool).unwrap();
        assert_eq!(tables.len(), 361);
        let mut counts = Vec::new();
        for table in &mut tables {
            let mut entries = Vec::new();
            table.read(1 << 20, &mut entries).unwrap();
            assert!(entries.is_sorted_by_key(|entry| entry.kmer));
            counts.extend(entries.iter().map(|entry| entry.count));
        }
        counts.sort_unstable();
        assert!(counts.into_iter().eq(0..40 * number));
    }
}

#[test]
fn a_shelved_table_reads_across_its_parts() {
    let spill = SpillPolicy::new(100, Path::new("."));
    let (spill_file, entry) = (SpillFile::new(&spill), |count| Entry { kmer: [0], count });
    let parts =
        [0..3, 3..4, 4..8].map(|counts| spill_file.put(&mut counts.map(entry).collect()).unwrap());
    let (mut table, mut entries) = (merge::stored_run(parts.into()), Vec::new());
    for (count, length) in [(2, 2), (3, 5), (9, 8), (1, 8)] {
        table.read(count, &mut entries).unwrap();
        assert!(entries.iter().map(|entry| entry.count).eq(0..length));
    }
}

fn the_kmer_that_marks_a_vacant_slot_is_counted(device: Device) {
    let sequences = [0, 0, 1, 2].map(|pass| spell_word(salt(pass)).repeat(3));
    for k in [32, 64] {
        Trial { forward: true, ..Trial::new(k, device) }.check(&sequences);
    }
}

fn tables_are_weights_and_counts_saturate(device: Device) {
    let (first, second) = (testing::awkward(8), testing::awkward(9));
    for k in [7, 32, 50] {
        let trial = Trial { chunk_size: 50_000, ..Trial::new(k, device) };
        let (table, _) = trial.run(&[&testing::fasta(&first)], Format::Kff);
        let (sum, _) = trial.run(&[&table, &testing::fasta(&second), &table], Format::Tsv);
        assert!(
            sum == tsv(&counts(&[&first[..], &second, &first].concat(), k, false)).as_bytes(),
            "k={k}"
        );
    }
    let table = table_of(4, &[&[(0x00, u32::MAX - 1), (0x01, 1 << 31), (0x02, 0), (0x03, 70_000)]]);
    let (sums, totals) =
        Trial::new(4, device).run(&[&table, b">a\nAAAAAAAAC\n", &table], Format::Fasta);
    assert_eq!(
        String::from_utf8(sums).unwrap(),
        ">4294967295\nAAAA\n>4294967295\nAAAC\n>140000\nAAAT\n"
    );
    assert_eq!(totals.histogram.saturated(), 2);
}

/// A table for k up to 4, with any sections.
fn table_of(k: usize, sections: &[&[(u8, u32)]]) -> Vec<u8> {
    let mut bytes = kff::TableFrame { k, canonical: true, kmers: 0 }.before();
    for section in sections {
        bytes.extend(kff::raw_section(section.len() as u64));
        bytes.extend(
            section.iter().flat_map(|(kmer, count)| [&[*kmer][..], &count.to_be_bytes()].concat()),
        );
    }
    [&bytes, kff::MAGIC].concat()
}

fn open(content: &[u8]) -> Result<Table> {
    let file = testing::file(content);
    Table::open(&Source::new(file.path())?, &Options::default(), &std::env::temp_dir())
}

fn combined(operation: Operation, tables: &[Table]) -> Result<String> {
    let (folder, pool, mut outcome) = (&std::env::temp_dir(), &pool(3)?, Ok((0, 0)));
    let text = testing::written(|output| {
        outcome = Combination { operation, tables, folder, pool }.write(Format::Tsv, output)
    });
    outcome.map(|_| String::from_utf8(text).unwrap())
}

#[test]
fn set_operations_match_the_reference() {
    let genome = testing::dna(&mut Rng::with_seed(10), 60_000, b"ACGT");
    let sets = [0..40_000, 20_000..60_000, 30_000..35_000]
        .map(|part| vec![genome[part].to_vec(), genome[31_000..32_000].to_vec()]);
    for k in [8, 33, 130] {
        let tables = sets.each_ref().map(|set| {
            open(&Trial::new(k, Device::Cpu).run(&[&testing::fasta(set)], Format::Kff).0).unwrap()
        });
        let [a, b, c] = sets.each_ref().map(|set| counts(set, k, false));
        let shared = |(kmer, &count): (&String, &u64)| {
            Some((kmer.clone(), count.min(*b.get(kmer)?).min(*c.get(kmer)?)))
        };
        let own = a
            .clone()
            .into_iter()
            .filter(|(kmer, _)| !b.contains_key(kmer) && !c.contains_key(kmer));
        for (operation, expected) in [
            (Operation::Union, counts(&sets.concat(), k, false)),
            (Operation::Intersect, a.iter().filter_map(shared).collect()),
            (Operation::Subtract, own.collect()),
        ] {
            assert!(
                combined(operation, &tables).unwrap() == tsv(&expected),
                "{operation:?}, k={k}"
            );
        }
    }
}

#[test]
fn tables_may_have_many_sections_but_must_be_sorted_and_alike() {
    let sections = open(&table_of(2, &[&[(1, 5), (6, 1)], &[], &[(0, 2), (4, 3)]])).unwrap();
    let batch = Batch::of([&b"TGCAAN"[..]]).unwrap();
    assert_eq!(sections.counts(&batch).unwrap()[batch.row(0)], [3, 0, 3, 2, 0, 0]);
    let mut tables = vec![sections];
    assert_eq!(combined(Operation::Union, &tables).unwrap(), "AA\t2\nAC\t5\nCA\t3\nCG\t1\n");

    tables.push(open(&table_of(2, &[&[(4, 1), (1, 1)]])).unwrap());
    assert!(combined(Operation::Union, &tables).unwrap_err().to_string().contains("do not rise"));
    tables.push(open(&table_of(3, &[])).unwrap());
    assert!(matches!(combined(Operation::Union, &tables), Err(Error::Usage(_))));

    let whole = table_of(2, &[&[(1, 5), (6, 1)]]);
    assert!((0..whole.len()).all(|length| open(&whole[..length]).is_err()));
}

#[test]
fn profiles_match_the_reference_wherever_reads_are_cut() {
    let (counted, asked) =
        (testing::awkward(11), [testing::awkward(12), testing::awkward(11)].concat());
    for (k, forward, chunk_size) in
        [(1, false, 50), (9, true, 1 << 20), (31, false, 40), (70, false, 999)]
    {
        let trial = Trial { forward, ..Trial::new(k, Device::Cpu) };
        let table = open(&trial.run(&[&testing::fasta(&counted)], Format::Kff).0).unwrap();
        let counts = counts(&counted, k, forward);
        let expected = asked.iter().map(|sequence| reference::fold(sequence)).enumerate().map(
            |(row, text)| {
                let count = |end| {
                    counts.get(&spelling(&text[end - k..end], forward)).unwrap_or(&0).to_string()
                };
                format!("r{row}\t{}\n", Vec::from_iter((k..=text.len()).map(count)).join(","))
            },
        );
        let reads =
            testing::reads(&testing::fasta(&asked), testing::chunks_of(chunk_size)).unwrap();
        let found =
            testing::written(|output| table.profile(&reads, &pool(2).unwrap(), output).unwrap());
        assert!(found == expected.collect::<String>().as_bytes(), "k={k}");
    }
}

testing::on_both_devices!(
    counts_match_the_reference,
    skew_and_scant_memory_change_nothing,
    more_kmers_than_one_table_holds_are_merged,
    a_very_long_read_counts_between_short_ones,
    the_kmer_that_marks_a_vacant_slot_is_counted,
    tables_are_weights_and_counts_saturate
);
