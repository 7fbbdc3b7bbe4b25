use std::fs;
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;

use super::References;
use super::cram::with_changed_block;
use crate::input::options::Options;
use crate::input::parsing::Parsing;
use crate::input::probe::{ReadOutcome, read};
use crate::input::sample::damage;
use crate::resources::Monitor;

const FIXTURES: &str = "tests/fixtures/alignments";
const CRAMS: [&str; 4] = ["sliced.cram", "mixed.cram", "embedded.cram", "plain.cram"];

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(FIXTURES).join(name)).unwrap()
}

fn with_reference() -> Options {
    let (fasta, folder) = (Path::new(FIXTURES).join("reference.fa"), std::env::temp_dir());
    let references = References::new(Some(&fasta), 1, None, &folder, &Monitor::new()).unwrap();
    Options { references: Some(Arc::new(references)), ..Options::default() }
}

fn read_sam(text: &str) -> ReadOutcome {
    read(text.as_bytes(), Options::default())
}

#[test]
fn sam_and_cram_read_as_their_bam() {
    for (chunk_size, threads, min_quality) in [(1, 3, 0), (300, 1, 25), (1 << 16, 2, 10)] {
        let parsing = Parsing { min_quality, ..Parsing::default() };
        let options = Options { chunk_size, threads, parsing, ..with_reference() };
        let expected = read(&fixture("reads.bam"), options.clone()).unwrap();
        assert_eq!(expected.len(), 10);
        for name in CRAMS.iter().chain(&["reads.sam"]) {
            let found = read(&fixture(name), options.clone());
            assert_eq!(found.as_ref(), Ok(&expected), "{name} {chunk_size}");
        }
    }
}

#[test]
fn sam_reads_the_same_as_people_save_it() {
    let text = String::from_utf8(fixture("reads.sam")).unwrap();
    let records = text.split_inclusive('\n').filter(|line| !line.starts_with('@'));
    let expected = read_sam(&text).unwrap();
    for variant in [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\n\n"),
        text.replace('\n', " \t\n"),
        text.trim_end().into(),
        format!("\u{feff}\n{text}"),
        format!("@PG\tID:a\n@PG\tID:a\tXX\n@CO\tany words\n{text}"),
        records.collect(),
    ] {
        assert_eq!(read_sam(&variant).as_ref(), Ok(&expected), "{variant}");
    }
    let long = format!("r\t0\tc\t1\t0\t{}\t*\t0\t0\tacgu\t*", "1P".repeat(40_000));
    assert_eq!(read_sam(&long), Ok(vec![(b"r".to_vec(), "ACGT".into())]));
}

#[test]
fn a_fault_of_sam_has_its_line() {
    let good = "r\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\tIIII\n";
    for (bad, cause) in [
        (good.replace("IIII", "III"), "4 bases have 3 qualities"),
        (good.replace("\tIIII", ""), "11 fields"),
        (good.replace("\t4", "\tx"), "flags"),
        (good.replace("ACGT", "AC1T"), "'1' is not allowed"),
        (good.replace("IIII", "I II"), "no quality"),
        (good.replace('r', &"r".repeat(255)), "254 bytes"),
        (good.replace('\n', "\tXY:Z:a\r") + good, "CR"),
        ("@HD\tVN:1.6\n".into(), "header"),
    ] {
        for chunk_size in [1, 1 << 16] {
            let text = format!("@HD\tVN:1.6\n{good}\n{bad}{good}broken\n");
            let options = Options { chunk_size, threads: 3, ..Options::default() };
            let error = read(text.as_bytes(), options).unwrap_err();
            assert!(error.starts_with("input: line 4: ") && error.contains(cause), "{error}");
        }
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn cram_that_is_cut_anywhere_is_refused() {
    let (bytes, options) = (fixture("sliced.cram"), with_reference());
    for length in 5..bytes.len() {
        let error = read(&bytes[..length], options.clone()).unwrap_err();
        assert!(error.contains("truncated"), "{length}: {error}");
    }
}

#[test]
fn damaged_cram_gives_its_reads_or_an_error() {
    let rng = &mut Rng::with_seed(1);
    let options = with_reference();
    for name in CRAMS {
        let whole = fixture(name);
        let expected = read(&whole, options.clone());
        for _ in 0..200 {
            let mut bytes = whole.clone();
            damage(rng, &mut bytes, &Vec::from_iter(0..=u8::MAX));
            let found = read(&bytes, options.clone());
            assert!(found.is_err() || found == expected || bytes.len() < 5, "{name} {bytes:?}");
        }
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn corrupt_cram_with_right_checksums_causes_no_panic() {
    let rng = &mut Rng::with_seed(1);
    let options = with_reference();
    let mut caught = 0;
    for name in CRAMS {
        for _ in 0..200 {
            let outcome = read(&with_changed_block(&fixture(name), rng), options.clone());
            caught += usize::from(outcome.is_err_and(|error| error.contains("do not fit")));
        }
    }
    assert!(caught > 0);
}
