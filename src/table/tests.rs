use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;

use super::reference::{Counts, counts, kff_table, tsv};
use super::*;
use crate::dna::with_words;
use crate::error::{Error, Result};
use crate::kff::sample::SampleFile;
use crate::output::Output;
use crate::resources::{Resources, Runtime};
use crate::spill::{SpillFile, SpillPolicy, SpillableChain};
use crate::testing;

pub(super) fn with_runtime<R>(work: impl FnOnce(Runtime) -> Result<R>) -> Result<R> {
    Resources::new().threads(3).run(work)
}

/// What `write` puts in an output, unless it fails.
fn written<R>(write: impl FnOnce(&mut Output, Runtime) -> Result<R>) -> Result<Vec<u8>> {
    let mut outcome = Ok(());
    let bytes = testing::written(|output| {
        outcome = with_runtime(|runtime| write(output, runtime).map(drop))
    });
    outcome.map(|()| bytes)
}

/// A table with these blocks, of which about the first 64 KiB are in memory.
pub(super) fn table_of<const W: usize>(
    k: usize,
    forward: bool,
    blocks: Vec<Vec<Entry<W>>>,
) -> Table {
    let spill = SpillPolicy::new(1 << 16, &std::env::temp_dir());
    let spill_file = SpillFile::new(&spill);
    let mut histogram = Histogram::default();
    blocks.iter().flatten().for_each(|entry| histogram.add(entry.count, 1));
    let block = |mut entries: Vec<Entry<W>>| {
        let mut chain = SpillableChain::default();
        chain.push(&mut entries, &spill_file).unwrap();
        Arc::new(Block::on_host::<W>(chain))
    };
    let blocks = blocks.into_iter().filter(|entries| !entries.is_empty()).map(block).collect();
    let origin = Origin::Counted(Arc::new(histogram));
    Table {
        name: "made".into(),
        k,
        forward,
        hpc: false,
        kind: None,
        cap: None,
        blocks,
        spill,
        threads: 3,
        origin,
    }
}

/// A table of these counts, spread over three blocks.
pub(crate) fn in_blocks(counts: &Counts, k: usize, forward: bool) -> Table {
    with_words!(k, W => {
        let mut blocks = vec![Vec::new(); 3];
        for (index, (letters, &count)) in counts.iter().enumerate() {
            let mut kmer = [0; W];
            for (at, letter) in letters.chars().enumerate() {
                kmer[at / 32] |= ("ACGT".find(letter).unwrap() as u64) << (62 - 2 * (at % 32));
            }
            blocks[index % 3].push(Entry { kmer, count: count as u32 });
        }
        table_of(k, forward, blocks)
    })
}

pub(super) fn as_kff(table: &Table) -> Vec<u8> {
    written(|output, runtime| table.write(Format::Kff, output, runtime)).unwrap()
}

pub(super) fn open(content: &[u8]) -> Result<Table> {
    Table::open(testing::file(content).path())
}

fn combined(operation: Operation, tables: &[Table]) -> Result<String> {
    let plain = Combination { operation, counts: operation.default_counts(), kept: 1..=u32::MAX };
    let text = written(|output, runtime| plain.write(tables, Format::Tsv, output, runtime));
    Ok(String::from_utf8(text?).unwrap())
}

fn message<T>(outcome: Result<T>) -> String {
    outcome.err().expect("it fails").to_string()
}

#[test]
fn a_table_is_the_same_in_blocks_and_in_a_file() {
    let sequences = testing::awkward(3);
    for (k, forward) in [(1, false), (7, true), (32, false), (33, false), (127, true), (256, false)]
    {
        let expected = counts(&sequences, k, forward);
        let mut spectrum = BTreeMap::new();
        expected.values().for_each(|&count| *spectrum.entry(count as u32).or_default() += 1);
        let counted = in_blocks(&expected, k, forward);
        for table in [open(&as_kff(&counted)).unwrap(), counted] {
            assert_eq!((table.k(), table.is_forward()), (k, forward));
            assert_eq!(table.len(), expected.len() as u64);
            let entries =
                table.iter().map(Result::unwrap).map(|(kmer, count)| (kmer, count.into()));
            assert!(entries.eq(expected.clone()), "k={k}");
            assert!(table.histogram(&Resources::new()).unwrap().rows().eq(spectrum.clone()));
            for (kmer, &count) in expected.iter().step_by(997) {
                assert_eq!(u64::from(table.get(kmer).unwrap()), count, "{kmer}");
            }
        }
    }
}

#[test]
fn the_header_and_the_footer_agree_with_what_was_written() {
    let expected = counts(&[testing::dna(&mut Rng::with_seed(1), 150_000, b"ACGT")], 31, false);
    let counted = in_blocks(&expected, 31, false);
    let bytes = as_kff(&counted);
    let frame = crate::kff::TableFrame::new(31, true, None);
    let entries = expected.len() as u64;
    let blocks = bytes.strip_prefix(&frame.head(entries)[..]).unwrap();
    let (blocks, rest) = blocks.split_at(12 * expected.len());
    let crc32 = |bytes| {
        let mut crc = flate2::Crc::new();
        crc.update(bytes);
        crc.sum()
    };
    let mut tail = frame.before_page_sums(entries);
    for (number, page) in blocks.chunks(12 * 4096).enumerate() {
        tail.extend(format!("crc32_{number:010}\0").bytes());
        tail.extend(u64::from(crc32(page)).to_be_bytes());
    }
    tail.extend(frame.ending(entries, crc32(blocks)));
    assert_eq!(rest, tail);
    // Here the number of entries is not known beforehand.
    assert!(as_kff(&open(&bytes).unwrap()) == bytes);

    let lacking = Table { blocks: counted.blocks[1..].into(), ..counted };
    let outcome = written(|output, runtime| lacking.write(Format::Kff, output, runtime));
    assert!(matches!(outcome, Err(Error::Internal(_))));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn set_operations_match_the_reference() {
    let genome = testing::dna(&mut Rng::with_seed(10), 60_000, b"ACGT");
    let sets = [0..40_000, 20_000..60_000, 30_000..35_000]
        .map(|part| vec![genome[part].to_vec(), genome[31_000..32_000].to_vec()]);
    for k in [8, 33, 130] {
        let [a, b, c] = sets.each_ref().map(|set| counts(set, k, false));
        let mut tables = [&a, &b, &c].map(|counts| in_blocks(counts, k, false));
        tables[1] = open(&as_kff(&tables[1])).unwrap();
        let shared = |(kmer, &count): (&String, &u64)| {
            Some((kmer.clone(), count.min(*b.get(kmer)?).min(*c.get(kmer)?)))
        };
        let mut own = a.clone();
        own.retain(|kmer, _| !b.contains_key(kmer) && !c.contains_key(kmer));
        for (operation, expected) in [
            (Operation::Union, counts(&sets.concat(), k, false)),
            (Operation::Intersect, a.iter().filter_map(shared).collect()),
            (Operation::Subtract, own),
        ] {
            let found = combined(operation, &tables).unwrap();
            assert!(found == tsv(&expected), "{operation:?}, k={k}");
        }
    }
}

#[test]
fn a_file_may_have_many_sections_and_counts_of_zero() {
    let table = open(&kff_table(2, &[&[(1, 5), (2, 0), (6, 1)], &[], &[(0, 2), (4, 3)]])).unwrap();
    let counts = ["TG", "GC", "ca", "UU", "AN", "AG"].map(|kmer| table.get(kmer).unwrap());
    assert_eq!(counts, [3, 0, 3, 2, 0, 0]);
    let tables = [table, open(&kff_table(2, &[&[(1, 0), (2, 1), (6, 4)]])).unwrap()];
    assert_eq!(combined(Operation::Subtract, &tables).unwrap(), "AA\t2\nAC\t5\nCA\t3\n");
    assert_eq!(combined(Operation::Intersect, &tables).unwrap(), "CG\t1\n");
}

#[test]
fn a_file_whose_claims_are_false_is_refused() {
    for (sections, cause) in [
        (&[&[(4, 1), (1, 1)][..]][..], "do not rise"),
        (&[&[(1, 1), (1, 1)]], "do not rise"),
        (&[&[(0, 1), (1, 1)], &[(1, 1)]], "twice"),
        // TT is the other strand of AA.
        (&[&[(1, 1), (15, 1)]], "not all the smaller"),
    ] {
        let table = open(&kff_table(2, sections)).unwrap();
        assert!(message(table.get("AA")).contains(cause));
        assert!(message(table.iter().last().unwrap()).contains(cause));
        assert!(message(table.histogram(&Resources::new())).contains(cause));
        assert!(message(combined(Operation::Union, &[table.clone(), table])).contains(cause));
    }
    let unlike = [2, 3].map(|k| open(&kff_table(k, &[])).unwrap());
    assert!(matches!(combined(Operation::Union, &unlike), Err(Error::Usage(_))));
}

#[test]
fn no_cut_and_no_flipped_bit_in_the_entries_goes_unnoticed() {
    let bytes = as_kff(&in_blocks(&counts(&[b"GATTACAGGCAT".into()], 5, false), 5, false));
    assert!((0..bytes.len()).all(|length| open(&bytes[..length]).is_err()));
    let start = crate::kff::TableFrame::new(5, true, None).head(0).len();
    for bit in 8 * start..8 * (start + 8 * 6) {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(message(open(&damaged).unwrap().get("GATTA")).contains("checksum"), "bit {bit}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn random_damage_gives_an_error_or_the_table_that_the_file_holds() {
    let own = as_kff(&in_blocks(&counts(&[b"GATTACAGGCAT".into()], 5, false), 5, false));
    let mut passed = 0;
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let mut bytes = match seed % 3 {
            0 => own.clone(),
            1 => SampleFile::of_table(rng).bytes,
            _ => SampleFile::of_sequences(rng).bytes,
        };
        assert_eq!(probe::check_kff(&bytes), seed % 3 < 2, "seed {seed}");
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            match rng.u8(..8) {
                0 => _ = bytes.remove(at),
                1 => bytes.insert(at, rng.u8(..)),
                2 => bytes[at] = 0xFF,
                _ => bytes[at] ^= 1 << rng.u8(..8),
            }
        }
        passed += usize::from(probe::check_kff(&bytes));
    }
    assert!((100..1500).contains(&passed), "{passed}");
}

#[test]
fn a_checksum_covers_all_sections() {
    let sections = kff_table(2, &[&[(1, 5)], &[(0, 2)]]);
    let mut crc = flate2::Crc::new();
    crc.update(&[1, 0, 0, 0, 5, 0, 0, 0, 0, 2]);
    let with_footer = |crc32: u32| {
        let footer = crate::kff::sample::variables(&[("crc32", crc32 as usize)]);
        [&sections[..sections.len() - 3], &footer, b"KFF"].concat()
    };
    assert!(probe::check_kff(&with_footer(crc.sum())));
    assert!(message(open(&with_footer(crc.sum() ^ 1))).contains("checksum"));
}

#[test]
fn a_search_of_an_unchecked_file_tries_both_strands_and_checks_the_order_on_its_way() {
    let unchecked = |entries: &[(u8, u32)]| {
        let origin = Origin::File { is_checked: Arc::new(true.into()) };
        Table { origin, ..open(&kff_table(4, &[entries])).unwrap() }
    };
    let table = unchecked(&[(0x01, 3), (0xFF, 7)]);
    assert_eq!(["AAAA", "TTTT", "GTTT", "CCCC"].map(|kmer| table.get(kmer).unwrap()), [7, 7, 3, 0]);
    let twice_over = Vec::from_iter((0..1000).map(|index| (index as u8, 1)));
    assert!(message(unchecked(&twice_over).get("ACGT")).contains("do not rise"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_file_that_many_threads_fill_is_the_one_that_a_single_writer_gives() {
    let genome = testing::dna(&mut Rng::with_seed(9), 1_500_000, b"ACGT");
    let folder = tempfile::tempdir().unwrap();
    for name in ["table.kff", "table.tsv"] {
        let [written, filled] = [1, 8].map(|threads| {
            let resources = crate::Resources::new().threads(threads).memory(4 << 30);
            let table = crate::count_sequences([&genome], &crate::CountOptions::new(), &resources);
            table.unwrap().save(folder.path().join(name), &resources).unwrap();
            std::fs::read(folder.path().join(name)).unwrap()
        });
        assert!(written.len() > 16 << 20 && written == filled, "{name}");
    }
}
