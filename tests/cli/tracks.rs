//! Homopolymer compression, bedGraph tracks and the list of frequent k-mers.

use std::collections::{BTreeMap, HashMap};

use crate::simulation::{fasta, fastq, genome, mutated, reads};
use crate::support::Folder;

const K: usize = 7;

/// The runs of bases, each as its start and its letter. Without `hpc` each letter is one.
fn runs(record: &str, hpc: bool) -> Vec<(usize, char)> {
    let mut runs = Vec::from_iter(record.char_indices());
    runs.dedup_by(|later, first| hpc && later.1 == first.1 && later.1 != 'N');
    runs
}

fn compressed(record: &str) -> String {
    runs(record, true).into_iter().map(|(_, letter)| letter).collect()
}

/// For each base, the count of the forward k-mer that starts with its run, unless that has a break.
fn profile(record: &str, table: &HashMap<&str, u32>, hpc: bool) -> Vec<Option<u32>> {
    let mut counts = Vec::new();
    for kmer in runs(record, hpc).windows(K) {
        let letters = String::from_iter(kmer.iter().map(|&(_, letter)| letter));
        let count = table.get(&letters[..]).copied().unwrap_or(0);
        counts.resize(kmer[1].0, (!letters.contains('N')).then_some(count));
    }
    counts
}

fn counts_of(rows: &str) -> HashMap<&str, u32> {
    let cells = rows.lines().map(|row| row.split_once('\t').unwrap());
    cells.map(|(kmer, count)| (kmer, count.parse().unwrap())).collect()
}

/// Records with repeats, long runs and gaps.
fn awkward() -> Vec<String> {
    let (unit, gap) = (genome(1, 150), "N".repeat(130));
    let long =
        [&unit, &"A".repeat(300), &mutated(2, &unit, 0.05), &gap, &unit, &"AC".repeat(90), &gap];
    vec![long.map(String::as_str).concat(), String::new(), "ACCG".into(), genome(3, 400) + "TTTT"]
}

/// What `query` prints of these records: lines of counts, stretches, and windows of 50 bases.
fn plain_tracks(records: &[String], table: &HashMap<&str, u32>, hpc: bool) -> [String; 3] {
    let [mut lines, mut stretches, mut windows] = [const { String::new() }; 3];
    for (number, record) in records.iter().enumerate() {
        let counts = profile(record, table, hpc);
        let cells = Vec::from_iter(counts.iter().map(|count| count.unwrap_or(0).to_string()));
        lines += &format!("s{number}\t{}\n", cells.join(","));
        let mut end = 0;
        for alike in counts.chunk_by(PartialEq::eq) {
            end += alike.len();
            if let Some(count) = alike[0] {
                stretches += &format!("s{number}\t{}\t{end}\t{count}\n", end - alike.len());
            }
        }
        for (start, window) in (0..).step_by(50).zip(counts.chunks(50)) {
            let mut sorted = Vec::from_iter(window.iter().flatten());
            sorted.sort();
            if let Some(median) = sorted.get(sorted.len().saturating_sub(1) / 2) {
                let end = record.len().min(start + 50);
                windows += &format!("s{number}\t{start}\t{end}\t{median}\n");
            }
        }
    }
    [lines, stretches, windows]
}

fn check_tracks(device: &str, chunk_sizes: &[usize]) {
    let (folder, records) = (Folder::new(), awkward());
    folder
        .write("a.fa", fasta(&records))
        .write("t.fa", fasta(&[&records[0][100..], &records[3][..200]]));
    for (hpc, flag) in [(false, ""), (true, "--hpc")] {
        let count = format!("superk count -q t.fa -k {K} --forward {flag} -o t.kff");
        let rows = folder.out(&format!("{count}; superk count -q t.kff"));
        let expected = plain_tracks(&records, &counts_of(&rows), hpc);
        for size in chunk_sizes {
            for (expected, flags) in expected.iter().zip(["", "--format bedgraph", "--window 50"]) {
                let query =
                    format!("superk query -q t.kff --reads a.fa --chunk-size {size} {flags}");
                assert_eq!(
                    &folder.out(&format!("{query} --device {device}")),
                    expected,
                    "{flag} {query}"
                );
            }
        }
        let by_name = "superk query -q t.kff --reads a.fa -o t.bedGraph.gz; gzip -dc t.bedGraph.gz";
        assert_eq!(folder.out(by_name), expected[1]);
    }
}

#[test]
fn tracks_follow_the_records_as_given() {
    check_tracks("cpu", &[5, 100, 100_000]);
}

#[test]
#[ignore = "needs a GPU"]
fn tracks_follow_the_records_as_given_on_a_gpu() {
    check_tracks("gpu", &[100]);
}

/// Each command must answer as it does for files that were compressed beforehand.
fn check_compression(device: &str) {
    let (mother, father) = (genome(4, 1500), genome(5, 1500));
    let child = [reads(6, &mother, 2), reads(7, &father, 2)].concat();
    let assembly = [mutated(8, &mother, 0.01) + &"T".repeat(2000) + "ACG", father[..300].into()];
    let (given, before) = (Folder::new(), Folder::new());
    for (folder, form) in [(&given, str::to_string as fn(&str) -> String), (&before, compressed)] {
        let all = |records: &[String]| Vec::from_iter(records.iter().map(|record| form(record)));
        folder.write("m.fa", fasta(&[form(&mother)])).write("f.fa", fasta(&[form(&father)]));
        folder.write("c.fq", fastq(&all(&child), "")).write("a.fa", fasta(&all(&assembly)));
    }
    let run = |folder: &Folder, command: &str, flag: &str| {
        let options = format!("-q --device {device} --chunk-size 2000");
        folder.out(&format!("superk count -q -k 15 m.fa {flag} -o m.kff"));
        folder.out(&format!("superk {}", command.replace("OPTIONS", &options).replace("HPC", flag)))
    };
    for command in [
        "count OPTIONS HPC -k 15 c.fq a.fa",
        "count OPTIONS a.fa m.kff",
        "count OPTIONS m.kff --min-count 1 -o n.kff; superk count -q n.kff a.fa",
        "combine union -q m.kff m.kff -o n.kff; superk count -q n.kff a.fa",
        "histogram OPTIONS HPC -k 1 a.fa",
        "unitigs OPTIONS HPC -k 15 c.fq",
        "qv OPTIONS HPC -k 15 m.fa a.fa",
        "qv OPTIONS m.kff a.fa --per-sequence p.tsv; cat p.tsv",
        "compare OPTIONS a.fa m.kff c.fq --min-count 1",
        "matrix OPTIONS a.fa <(cat m.kff) | tail -n +2",
        "filter OPTIONS m.kff c.fq --min-share 0.9 | grep ^@",
        "filter OPTIONS HPC -k 15 f.fa a.fa --min-hits 9 | grep '^>'",
        "trio OPTIONS m.kff f.fa c.fq -o bins; zgrep ^@ bins/*ternal*",
    ] {
        let expected = run(&before, command, "");
        assert_eq!(run(&given, command, "--hpc"), expected, "{command}");
        assert!(!expected.is_empty(), "{command}");
    }
    // Records are written as they were given.
    let kept = format!("superk filter -q --device {device} --chunk-size 500 --hpc -k 15");
    given.out(&format!(
        "{kept} c.fq c.fq --min-count 1 | cmp - c.fq; {kept} a.fa a.fa | cmp - a.fa"
    ));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn commands_that_count_compress_homopolymers() {
    check_compression("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn commands_that_count_compress_homopolymers_on_a_gpu() {
    check_compression("gpu");
}

#[test]
fn errors_of_an_assembly_have_the_coordinates_as_given() {
    let folder = Folder::new();
    let truth = "G".repeat(500) + &genome(9, 600);
    let wrong = [&truth[..800], "ACGTGCA", &truth[800..]].concat();
    folder.write("t.fa", fasta(&[&truth])).write("a.fa", fasta(&[&wrong]));
    let qv = "superk qv -q --hpc -k 15 t.fa a.fa --errors e.bed";
    let errors = folder.out(&format!("{qv} > /dev/null; cat e.bed"));
    let place =
        Vec::from_iter(errors.split_whitespace().filter_map(|cell| cell.parse::<u32>().ok()));
    assert!(matches!(place[..], [765..790, 815..840]), "{errors}");
    for size in [3, 10, 50] {
        assert_eq!(folder.out(&format!("{qv} --chunk-size {size} > /dev/null; cat e.bed")), errors);
    }
}

#[test]
fn a_table_knows_that_it_is_compressed() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nAACCGTTAGGC\n").write("good", "ACGTA\n").write("bad", "AACGT\n");
    folder
        .out("superk count -q -k 5 a.fa -o plain.kff; superk count -q -k 5 --hpc a.fa -o hpc.kff");
    folder.out(
        "superk import -q --hpc good -o imported.kff; superk count -q -k 1 --hpc a.fa -o 1.kff",
    );
    assert!(folder.out("superk info -q imported.kff").contains("hpc\ttrue"));
    assert_eq!(folder.out("superk query -q hpc.kff AAACGGTA"), "AAACGGTA\t1\n");
    assert_eq!(folder.out("superk query -q hpc.kff --kmers good"), "ACGTA\t1\n");
    for command in ["count hpc.kff", "qv hpc.kff a.fa", "query hpc.kff ACGTA"] {
        folder.says(&format!("superk {command} --report r.json"), 0, &["homopolymer-compressed"]);
        assert_eq!(folder.json("r.json")["parameters"]["hpc"], true, "{command}");
    }
    for command in [
        "combine union plain.kff hpc.kff",
        "count plain.kff hpc.kff",
        "count hpc.kff <(cat a.fa) <(cat plain.kff)",
        "count <(cat a.fa) <(cat hpc.kff)",
        "count --hpc plain.kff",
        "histogram --hpc plain.kff",
        "survey --hpc plain.kff",
        "unitigs --hpc plain.kff",
        "compare plain.kff hpc.kff",
        "compare plain.kff <(cat hpc.kff)",
        "compare hpc.kff <(cat plain.kff)",
        "qv --hpc plain.kff a.fa",
        "filter --hpc plain.kff a.fa",
        "query --hpc plain.kff --reads a.fa",
        "query plain.kff --reads hpc.kff",
        "query hpc.kff --reads plain.kff",
        "query hpc.kff AACGT",
        "query hpc.kff --kmers bad",
        "query 1.kff --reads a.fa",
        "split --hpc a.fa",
        "stats hpc.kff",
    ] {
        folder.says(&format!("superk {command}"), 2, &["homopolymer-compressed"]);
    }
    folder.says("superk import --hpc bad", 1, &["AACGT is not homopolymer-compressed"]);
}

#[test]
fn the_frequent_kmers_are_those_above_a_quantile() {
    let folder = Folder::new();
    folder.write("a.fa", fasta(&awkward())).write("a.fq", fastq(&awkward(), ""));
    let all = folder.out("superk count -q -k 5 a.fa -o a.kff; superk count -q a.kff");
    let table = BTreeMap::from_iter(counts_of(&all));
    let mut sorted = Vec::from_iter(table.values().copied());
    sorted.sort();
    for share in [0.0, 0.5, 0.99, 1.0] {
        let limit =
            sorted[..(share * sorted.len() as f64) as usize].last().map_or(0, |&count| count);
        let above = table.iter().filter(|&(_, &count)| count > limit);
        let expected = String::from_iter(above.map(|(kmer, count)| format!("{kmer}\t{count}\n")));
        for input in ["a.fa", "a.fq", "a.kff", "<(cat a.kff)"] {
            let count =
                format!("superk count -q -k 5 {input} --above-quantile {share} --report r.json");
            assert_eq!(folder.out(&count), expected, "{count}");
            assert_eq!(folder.json("r.json")["parameters"]["min_count"], limit + 1, "{count}");
        }
    }
}

#[test]
fn flags_that_contradict_each_other_are_refused() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nACGTTG\n").out("superk count -q -k 3 a.fa -o t.kff");
    for (command, words) in [
        ("count a.fa --above-quantile 99", "from 0 to 1"),
        ("count a.fa --above-quantile 0.9 --min-count 2", "--min-count"),
        ("query t.kff ACG --format bedgraph", "--format"),
        ("query t.kff --kmers a.fa --window 5", "--window"),
        ("query t.kff ACG -o x.bedgraph", "BEDGRAPH"),
        ("query t.kff --reads a.fa --window 0", "--window"),
        ("query t.kff --reads a.fa --window 5 --format tsv", "bedGraph"),
        ("query t.kff --reads a.fa --format tsv -o x.bedgraph", "BEDGRAPH"),
    ] {
        folder.says(&format!("superk {command}"), 2, &[words]);
    }
}
