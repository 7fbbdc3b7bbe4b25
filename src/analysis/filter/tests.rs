use std::io::Write;

use fastrand::Rng;

use super::records::name_key;
use super::*;
use crate::gpu::Choice;
use crate::input::Source;
use crate::resources::Resources;
use crate::split::reference::fold;
use crate::table::reference::{Counts, counts, spelling};
use crate::table::{IndexPlan, Table};
use crate::testing::{self, on_both_devices};

on_both_devices!(
    single_reads_match_the_reference_in_any_layout,
    pairs_stay_in_step_wherever_batches_are_cut,
    reads_without_their_mates_are_errors
);

const K: usize = 15;
const ANY_HIT: Threshold = Threshold { min_hits: 1, min_share: 0.0, invert: false };
const RULES: [Threshold; 3] = [
    ANY_HIT,
    Threshold { min_hits: 20, min_share: 0.0, invert: true },
    Threshold { min_hits: 0, min_share: 0.3, invert: false },
];

fn genome() -> Vec<u8> {
    testing::dna(&mut Rng::with_seed(1), 2000, b"ACGT")
}

/// Each has a piece of the genome somewhere, which may be too short for a hit.
fn sequences(seed: u64) -> Vec<Vec<u8>> {
    let rng = &mut Rng::with_seed(seed);
    let genome = genome();
    let sequence = |number: usize| {
        let longest = if number.is_multiple_of(40) { 900 } else { 50 };
        let mut junk = || {
            let length = rng.usize(..longest);
            testing::dna(rng, length, b"ACGTACGTACGTacguRN")
        };
        let [before, after] = [junk(), junk()];
        [&before, &genome[rng.usize(..1900)..][..rng.usize(..45)], &after].concat()
    };
    (0..150).map(sequence).chain([Vec::new()]).collect()
}

fn records(sequences: &[Vec<u8>], mate: usize, is_fastq: bool) -> Vec<String> {
    let record = |(number, letters): (usize, &Vec<u8>)| {
        let letters = str::from_utf8(letters).unwrap();
        let qualities = String::from_iter("@I+5".chars().cycle().skip(number).take(letters.len()));
        match is_fastq {
            true => format!("@r{number}/{mate} a\tnote\n{letters}\n+\n{qualities}\n"),
            false => format!(">r{number}/{mate} a\tnote\n{letters}\n"),
        }
    };
    sequences.iter().enumerate().map(record).collect()
}

fn is_kept(table: &Counts, reads: &[&Vec<u8>], rule: Threshold) -> bool {
    let mut found = Vec::new();
    for text in reads.iter().map(|read| fold(read)) {
        let kmers = (K..=text.len()).map(|end| &text[end - K..end]);
        let whole = kmers.filter(|kmer| !kmer.contains('N'));
        found.extend(whole.map(|kmer| table.contains_key(&spelling(kmer, false))));
    }
    let hits = found.iter().filter(|&&is_found| is_found).count();
    let share = (10.0 * rule.min_share) as usize;
    (hits >= rule.min_hits as usize && 10 * hits >= share * found.len()) != rule.invert
}

/// The content of each output.
fn filtered(
    device: Device,
    rule: Threshold,
    reads: &Reads,
    pairing: Pairing,
    outputs: usize,
) -> Result<Vec<String>> {
    let resources = Resources::new().threads(3).device(Choice::Cpu);
    let table = crate::count_sequences([genome()], &crate::CountOptions::new().k(K), &resources)?;
    let files = Vec::from_iter((0..outputs).map(|_| testing::file(b"")));
    let mut outputs =
        Vec::from_iter(files.iter().map(|file| Output::to(file.reopen().unwrap(), "")));
    resources.run(|runtime| {
        let index = &Index::build(table, &IndexPlan::on(device), runtime)?;
        Dealer { index, rule: &rule, reads, pairing, runtime }.run(&mut outputs)
    })?;
    Output::finish(outputs)?;
    Ok(files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect())
}

fn open(content: impl AsRef<[u8]>, chunk_size: usize) -> Reads {
    testing::reads(content.as_ref(), testing::chunks_of(chunk_size)).unwrap()
}

fn single_reads_match_the_reference_in_any_layout(device: Device) {
    let table = counts(&[genome()], K, false);
    let sequences = sequences(2);
    for (is_fastq, rule) in
        [true, false].into_iter().flat_map(|kind| RULES.map(|rule| (kind, rule)))
    {
        let records = records(&sequences, 1, is_fastq);
        let kept =
            records.iter().zip(&sequences).filter(|(_, read)| is_kept(&table, &[read], rule));
        let expected = String::from_iter(kept.map(|(record, _)| &record[..]));
        assert!((1000..records.concat().len() - 1000).contains(&expected.len()));

        let plain = records.concat();
        let untidy =
            plain.replace("\n+\n", "\n+again\n").replace("note", "note ").replace('\n', "\r\n");
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(records.join("\n").as_bytes()).unwrap();
        let layouts =
            [(plain.into_bytes(), 150), (untidy.into(), 1 << 19), (gzip.finish().unwrap(), 2000)];
        for (content, chunk_size) in layouts {
            let found = filtered(device, rule, &open(content, chunk_size), Pairing::Single, 1);
            assert!(found.unwrap() == [&expected[..]], "FASTQ: {is_fastq}, chunks of {chunk_size}");
        }
    }
}

fn pairs_stay_in_step_wherever_batches_are_cut(device: Device) {
    let table = counts(&[genome()], K, false);
    let [ones, twos] = [3, 4].map(sequences);
    for (is_fastq, rule) in [(true, RULES[0]), (true, RULES[1]), (false, RULES[2])] {
        let firsts = records(&ones, 1, is_fastq);
        let seconds = records(&twos, 2, is_fastq);
        let is_pair_kept = |&pair: &usize| is_kept(&table, &[&ones[pair], &twos[pair]], rule);
        let kept = Vec::from_iter((0..ones.len()).filter(is_pair_kept));
        let both = |pair: usize| format!("{}{}", firsts[pair], seconds[pair]);
        let together = String::from_iter(kept.iter().map(|&pair| both(pair)));
        let apart = [&firsts, &seconds]
            .map(|own| String::from_iter(kept.iter().map(|&pair| &own[pair][..])));

        for (outputs, expected, sizes) in
            [(1, &[together][..], [90, 3000]), (2, &apart, [2500, 130])]
        {
            let mates = open(seconds.concat(), sizes[1]);
            let found = filtered(
                device,
                rule,
                &open(firsts.concat(), sizes[0]),
                Pairing::Mates(&mates),
                outputs,
            );
            assert!(found.unwrap() == expected, "FASTQ: {is_fastq}, {outputs} outputs");
            let interleaved = open(String::from_iter((0..ones.len()).map(both)), sizes[1]);
            let found = filtered(device, rule, &interleaved, Pairing::Interleaved, outputs);
            assert!(
                found.unwrap() == expected,
                "FASTQ: {is_fastq}, {outputs} outputs, interleaved"
            );
        }
    }
}

fn reads_without_their_mates_are_errors(device: Device) {
    let [firsts, seconds] = [1, 2].map(|mate| records(&sequences(5), mate, true));
    let shifted = [&seconds[..70], &seconds[71..]].concat();
    let truncated = [seconds.concat(), "@r\nAC".into()];
    for (mates, cause) in [
        (&seconds[..100], "it ends after 100 records"),
        (&[&seconds[..], &seconds[..1]].concat(), "more records than the 151"),
        (&shifted, r#"record 71: "r71/2" is not the mate of "r70/1""#),
        (&truncated, "truncated"),
    ] {
        for chunk_size in [500, 1 << 20] {
            let reads = open(firsts.concat(), chunk_size);
            let mates = open(mates.concat(), chunk_size + 200);
            let outcome = filtered(device, ANY_HIT, &reads, Pairing::Mates(&mates), 1);
            let message = outcome.unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
    for (reads, cause) in [
        ([&firsts[0][..], &seconds[0], &firsts[1]].concat(), "record 3, the last, has no mate"),
        (firsts.concat(), r#"record 2: "r1/1" is not the mate of "r0/1""#),
    ] {
        let outcome = filtered(device, ANY_HIT, &open(reads, 500), Pairing::Interleaved, 1);
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn mates_differ_only_in_their_final_numbers() {
    let match_up = |first: &str, second: &str| {
        are_mates(name_key(first.as_bytes()), name_key(second.as_bytes()))
    };
    for (first, second) in [("", ""), ("a", "a"), ("a/1", "a/2"), ("SRR1.7.2", "SRR1.7.1")] {
        assert!(match_up(first, second), "{first} {second}");
    }
    for (first, second) in
        [("a1", "a2"), ("a/1", "b/2"), ("a/1", "a.2"), ("a/2", "a/3"), ("a", "a/2")]
    {
        assert!(!match_up(first, second), "{first} {second}");
    }
}

#[test]
fn a_gpu_is_expected_to_save_most_on_reads_that_do_not_match() {
    let resources = Resources::new().threads(2).device(Choice::Cpu);
    let options = crate::CountOptions::new().k(K);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("genome.kff");
    let counted = crate::count_sequences([genome()], &options, &resources).unwrap();
    counted.save(&path, &resources).unwrap();
    let table = Table::open(&path).unwrap();
    let saving = |rule: Threshold, content: &[u8]| {
        let file = testing::file(content);
        let source = Source::new(file.path()).unwrap();
        resources.run(|runtime| Ok(rule.gpu_saving(&table, &source, runtime))).unwrap()
    };
    let own = genome()[100..200].to_vec();
    let other = testing::dna(&mut Rng::with_seed(2), 100, b"ACGT");
    let matching = testing::fasta(&[own.clone(), b"ACGT".to_vec()]);

    assert_eq!(saving(ANY_HIT, &matching), 2.0);
    assert_eq!(saving(ANY_HIT, &testing::fasta(&[own, other.clone()]).repeat(2000)), 16.0);
    assert_eq!(saving(ANY_HIT, &testing::fasta(&[other])), Index::GPU_SAVING);
    assert_eq!(saving(RULES[1], &matching), Index::GPU_SAVING);
    assert_eq!(saving(ANY_HIT, b"@damaged\nACGT\n+\n!\n"), Index::GPU_SAVING);
}
