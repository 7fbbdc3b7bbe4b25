use std::io::Write;

use fastrand::Rng;

use super::names::fit_as_mates;
use super::read_set::{Lane, PairLayout};
use super::threshold::Threshold;
use super::*;
use crate::dna::is_plainly_simple;
use crate::error::{Error, Result};
use crate::gpu::{Choice, Device};
use crate::input::{Reads, Source};
use crate::output::Output;
use crate::resources::{Resources, Runtime};
use crate::split::reference::fold;
use crate::table::reference::{Counts, canonical, counts};
use crate::table::{Index, IndexParts, IndexPlan, Table};
use crate::testing::{self, on_both_devices};

on_both_devices!(
    single_reads_match_the_reference_in_any_layout,
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    pairs_stay_in_step_wherever_batches_are_cut,
    reads_without_their_mates_are_errors,
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    hits_add_up_over_the_parts_of_an_index,
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    simple_kmers_are_set_aside_at_any_k,
    simple_kmers_count_if_over_half_of_the_index_is_simple,
    interleaved_pairs_are_noticed_wherever_batches_are_cut
);

const K: usize = 15;
const ANY_HIT: Threshold =
    Threshold { min_hits: 1, min_share: 0.0, invert: false, keep_simple: false, rest_outputs: 0 };
const RULES: [Threshold; 3] = [
    ANY_HIT,
    Threshold { min_hits: 20, invert: true, ..ANY_HIT },
    Threshold { min_hits: 0, min_share: 0.3, ..ANY_HIT },
];

fn genome() -> Vec<u8> {
    testing::dna(&mut Rng::with_seed(1), 2000, b"ACGT")
}

/// Sequences with a piece of the genome somewhere, which may be too short for a hit.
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
    let k = table.keys().next().unwrap().len();
    // For each k-mer, whether it is set aside and whether it is found.
    let mut all = Vec::new();
    for text in reads.iter().map(|read| fold(read)) {
        let kmers = (k..=text.len()).map(|end| &text[end - k..end]);
        all.extend(kmers.filter(|kmer| !kmer.contains('N')).map(|kmer| {
            let is_aside = !rule.keep_simple && is_plainly_simple(kmer.as_bytes());
            (is_aside, table.contains_key(&canonical(kmer, false)))
        }));
    }
    let others = Vec::from_iter(all.iter().filter(|(is_aside, _)| !is_aside));
    let hits = others.iter().filter(|(_, is_found)| *is_found).count();
    let share = (10.0 * rule.min_share) as usize;
    let matches = match others.len() {
        0 => all.len() >= rule.min_hits as usize && all.iter().all(|(_, is_found)| *is_found),
        others => hits >= rule.min_hits as usize && 10 * hits >= share * others,
    };
    matches != rule.invert
}

/// Lends the index of some sequences.
fn with_index<T>(
    device: Device,
    sequences: &[Vec<u8>],
    k: usize,
    work: impl FnOnce(&Index, Runtime) -> Result<T>,
) -> Result<T> {
    let resources = Resources::new().threads(3).device(Choice::Cpu);
    let table = crate::count_sequences(sequences, &crate::CountOptions::new().k(k), &resources)?;
    resources.run(|runtime| work(&Index::build(&table, &IndexPlan::on(device), runtime)?, runtime))
}

/// Lends the index of some sequences in parts of up to this many k-mers.
fn with_parts<T>(
    device: Device,
    sequences: &[Vec<u8>],
    k: usize,
    most: u64,
    work: impl FnOnce(&mut IndexParts, Runtime) -> Result<T>,
) -> Result<T> {
    let resources = Resources::new().threads(3).device(Choice::Cpu);
    let table = crate::count_sequences(sequences, &crate::CountOptions::new().k(k), &resources)?;
    let plan = IndexPlan { has_counts: false, tells_simple: true, ..IndexPlan::on(device) };
    resources.run(|runtime| work(&mut IndexParts::forced(most, table, &plan, runtime)?, runtime))
}

/// The content of each output.
fn binned(
    binner: ReadBinner,
    reads: Reads,
    layout: PairLayout,
    outputs: usize,
) -> Result<Vec<String>> {
    let files = Vec::from_iter((0..outputs).map(|_| testing::file(b"")));
    let mut outputs =
        Vec::from_iter(files.iter().map(|file| Output::to(file.reopen().unwrap(), "")));
    binner.run(&mut ReadSet::of_lane(Lane { reads, layout }), &mut outputs)?;
    Output::finish(outputs)?;
    Ok(files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect())
}

/// The content of each output, with the index of `genome`.
fn filtered(
    device: Device,
    rule: Threshold,
    reads: Reads,
    layout: PairLayout,
    outputs: usize,
) -> Result<Vec<String>> {
    with_index(device, &[genome()], K, |index, runtime| {
        binned(ReadBinner { index, rule: &rule, runtime }, reads, layout, outputs)
    })
}

fn declared(mates: Reads) -> PairLayout {
    PairLayout::Mates { mates: Box::new(mates), is_declared: true }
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
            let found = filtered(device, rule, open(content, chunk_size), PairLayout::Noticed, 1);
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
            let found =
                filtered(device, rule, open(firsts.concat(), sizes[0]), declared(mates), outputs);
            assert!(found.unwrap() == expected, "FASTQ: {is_fastq}, {outputs} outputs");
            for layout in [PairLayout::Interleaved, PairLayout::Noticed] {
                let interleaved = open(String::from_iter((0..ones.len()).map(both)), sizes[1]);
                let found = filtered(device, rule, interleaved, layout, outputs);
                assert!(found.unwrap() == expected, "FASTQ: {is_fastq}, {outputs} outputs, as one");
            }
        }
    }
}

fn hits_add_up_over_the_parts_of_an_index(device: Device) {
    let known = [genome(), b"TTAGGG".repeat(9)];
    let table = counts(&known, K, false);
    let [mut ones, mut twos] = [3, 4].map(sequences);
    // Pairs with only simple k-mers, all of which are found or not, and one that several warps share.
    ones.extend([known[1].clone(), known[1].clone(), genome().repeat(60)]);
    twos.extend([Vec::new(), b"CA".repeat(20), Vec::new()]);
    for (is_fastq, rule) in
        [(true, RULES[0]), (false, RULES[1]), (true, RULES[1]), (true, RULES[2])]
    {
        let sides = [records(&ones, 1, is_fastq), records(&twos, 2, is_fastq)];
        let kept =
            (0..ones.len()).filter(|&pair| is_kept(&table, &[&ones[pair], &twos[pair]], rule));
        let expected = String::from_iter(kept.map(|pair| sides[0][pair].clone() + &sides[1][pair]));

        let files = sides.map(|records| testing::file(records.concat().as_bytes()));
        let found = testing::written(|output| {
            let filter = |parts: &mut IndexParts, runtime: Runtime| {
                assert!(parts.count() >= 3);
                let pairing = Pairing::Mates(crate::Sample::new([files[1].path()])?);
                let sources = vec![Source::new(files[0].path())?];
                let options = testing::chunks_of(3000);
                let mut reads = ReadSet::open(sources, &pairing, options, runtime.folder)?;
                reads.search_earlier_parts(parts, rule.search(), runtime)?;
                let binner = ReadBinner { index: parts.loaded(), rule: &rule, runtime };
                binner.run(&mut reads, std::slice::from_mut(output))
            };
            with_parts(device, &known, K, 800, filter).unwrap();
        });
        assert!(found == expected.as_bytes(), "FASTQ: {is_fastq}, {rule:?}");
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
            let outcome = filtered(device, ANY_HIT, reads, declared(mates), 1);
            let message = outcome.unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
    for (reads, cause) in [
        ([&firsts[0][..], &seconds[0], &firsts[1]].concat(), "record 3, the last, has no mate"),
        (firsts.concat(), r#"record 2: "r1/1" is not the mate of "r0/1""#),
    ] {
        let outcome = filtered(device, ANY_HIT, open(reads, 500), PairLayout::Interleaved, 1);
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

fn simple_kmers_are_set_aside_at_any_k(device: Device) {
    let rng = &mut Rng::with_seed(6);
    for k in [21, 31, 33, 70, 256] {
        let repeats = [&b"A"[..], b"CA", b"TTAGGG", b"GAT"].map(|unit| unit.repeat(k + 20));
        let known = Vec::from_iter(
            repeats[..3]
                .iter()
                .map(|repeat| [&repeat[..k + 20], &testing::dna(rng, 2 * k, b"ACGT")].concat()),
        );
        let mut piece = || {
            let from = match rng.u8(..4) {
                0 => &known[rng.usize(..3)],
                1 => &testing::dna(rng, 3 * k, b"ACGTACGTACGTACGTACGTACGTN"),
                _ => &repeats[rng.usize(..4)],
            };
            from[rng.usize(..20)..][..rng.usize(k - 5..k + 1)].repeat(1 + rng.usize(..8) / 7)
        };
        let mut reads = Vec::from_iter((0..40).map(|_| [piece(), piece()].concat()));
        reads
            .extend(repeats.iter().flat_map(|own| [k, k + 9].map(|length| own[..length].to_vec())));
        reads.extend(known.iter().flat_map(|own| [own[k..].to_vec(), own[..2 * k].to_vec()]));
        let table = counts(&known, k, false);
        let rules = [
            Threshold { keep_simple: true, ..ANY_HIT },
            ANY_HIT,
            Threshold { min_hits: 5, ..ANY_HIT },
            Threshold { min_hits: 0, ..ANY_HIT },
            Threshold { min_share: 0.5, ..ANY_HIT },
        ];
        let is_spared =
            |read| is_kept(&table, &[read], rules[0]) != is_kept(&table, &[read], ANY_HIT);
        assert!(reads.iter().any(is_spared), "k={k}");
        let check = |index: &Index, runtime: Runtime| {
            for (is_fastq, rule) in rules.iter().flat_map(|rule| [(true, rule), (false, rule)]) {
                let records = records(&reads, 1, is_fastq);
                let kept =
                    records.iter().zip(&reads).filter(|(_, own)| is_kept(&table, &[own], *rule));
                let expected = String::from_iter(kept.map(|(record, _)| &record[..]));
                let input = open(records.concat(), 30 * k);
                let found =
                    binned(ReadBinner { index, rule, runtime }, input, PairLayout::Single, 1)?;
                assert!(found == [expected], "k={k}, FASTQ: {is_fastq}, {rule:?}");
            }
            Ok(())
        };
        with_index(device, &known, k, check).unwrap();
    }
}

fn simple_kmers_count_if_over_half_of_the_index_is_simple(device: Device) {
    for k in [31, 32, 64, 100, 256] {
        // The telomere's repeat has six k-mers, and the last base of one more makes a seventh.
        let telomere = b"TTAGGG".repeat(50);
        let changed = [&telomere[..k - 1], b"C"].concat();
        let suited = |sequences: &[Vec<u8>]| {
            with_parts(device, sequences, k, if k % 2 == 0 { 5 } else { 100 }, |parts, _| {
                (0..parts.count()).try_for_each(|part| parts.load(part).map(drop))?;
                ANY_HIT.suited_to(parts)
            })
        };
        let seven_others = [&telomere[..k - 30], &genome()[..36]].concat();
        assert!(!suited(&[telomere.clone(), changed.clone(), seven_others]).unwrap().keep_simple);
        assert!(suited(&[telomere, changed, genome()[..k + 5].to_vec()]).unwrap().keep_simple);
        let error = suited(&[genome()[..k - 1].to_vec()]).unwrap_err();
        assert!(matches!(error, Error::Input { .. }), "k={k}: {error}");
    }
}

fn interleaved_pairs_are_noticed_wherever_batches_are_cut(device: Device) {
    // A comma joins the headers of a pair, and `<` those of one whose second read comes first.
    let files = [
        "a/1|b/1,b/2|c/2|d/1,d/3|e/2<e/1|f/1|f/1|g/1",
        "a 2:N:0:T|b 1:N:0:T,b 2:Y:0:T|c 1:N:0:T|c 1:N:0:T|d 1:N:0:T,d 2:N:0:T",
        "R.1.1 x,R.1.2 x|R.2.1|R.3.1,R.3.2",
        "R.1|R.2,R.2|R.3,R.3|R.4|R.5 x/1,R.5 x/2",
        "R.1,R.1|R.2|R.3,R.3",
        "R.1|R.2|R.3|S.1|S.2|S.7|T.0|T.1|T.2|r/1|r/2|r/3|r1|r2",
        "same|same|same|r/1,r/2|r/1,r/2|r/1,r/2|||",
    ];
    let record = |header: &str| format!("@{header}\nACGT\n+\nIIII\n");
    let rule = Threshold { invert: true, ..ANY_HIT };
    let check = |index: &Index, runtime: Runtime| {
        for file in files {
            let mut expected = <[String; 3]>::default();
            for fragment in file.split('|') {
                let swapped = fragment.split_once('<').map(|(second, first)| (first, second));
                if let Some((first, second)) = fragment.split_once(',').or(swapped) {
                    expected[0] += &record(first);
                    expected[1] += &record(second);
                } else {
                    expected[2] += &record(fragment);
                }
            }
            let content = String::from_iter(file.split(['|', ',', '<']).map(record));
            for chunk_size in [9, 20, 33, 50, 70, 4000] {
                let binner = ReadBinner { index, rule: &rule, runtime };
                let found = binned(binner, open(&content, chunk_size), PairLayout::Noticed, 3)?;
                assert_eq!(found, expected, "{file}, in chunks of {chunk_size}");
            }
        }
        Ok(())
    };
    with_index(device, &[genome()], K, check).unwrap();
}

#[test]
fn declared_mates_differ_in_one_number_at_most() {
    let fit = |(first, second): (&str, &str)| fit_as_mates(first.as_bytes(), second.as_bytes());
    for names in [("", ""), ("a", "a"), ("a1", "a2"), ("a/1;1", "a/3;1"), ("SRR1.7.2", "SRR1.7.1")]
    {
        assert!(fit(names), "{names:?}");
    }
    for names in [("a2", "a1"), ("a1/1", "a2/2"), ("a/1", "a.2"), ("a/2", "a/3"), ("a", "a/2")] {
        assert!(!fit(names), "{names:?}");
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
        rule.gpu_saving(&table, &source)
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
