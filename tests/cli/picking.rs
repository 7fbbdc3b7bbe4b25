//! How `filter` and `trio` pair reads up, and what they set aside.

use std::fs::File;
use std::io::Write;
use std::thread;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::answers::{dna, fastq};
use crate::bam::{header, record};
use crate::support::Folder;

/// A folder with `host.fa`, and the letters of a read of it and of another.
pub fn folder_with_a_host() -> (Folder, [String; 2]) {
    let folder = Folder::new();
    let reads = [1, 2].map(|seed| dna(seed, 50));
    folder.write("host.fa", format!(">h\n{}\n", reads[0]));
    (folder, reads)
}

/// Uncompressed BAM of unmapped reads of quality 40: name, flags and letters.
fn bam(records: &[(&str, u16, &str)]) -> Vec<u8> {
    let records =
        records.iter().flat_map(|&(name, flags, letters)| record(name, flags, letters, b""));
    header("", &[]).into_iter().chain(records).collect()
}

#[test]
fn simple_kmers_are_no_match_unless_they_are_sought() {
    let folder = Folder::new();
    let tail = "CA".repeat(30);
    let read = fastq("r", &format!("{}N{tail}", dna(2, 50)));
    folder.write("host.fa", format!(">h\n{}{tail}\n", dna(1, 200))).write("r.fq", &read);
    folder.write("repeat.fa", format!(">h\n{tail}\n"));
    for (arguments, expected) in
        [("host.fa", ""), ("host.fa --keep-simple", &read), ("repeat.fa", &read)]
    {
        assert_eq!(
            folder.out(&format!("superk filter {arguments} <r.fq --report r.json")),
            expected
        );
        assert_eq!(folder.json("r.json")["parameters"]["keep_simple"], !expected.is_empty());
    }
    folder.says("superk filter repeat.fa r.fq", 0, &["over half of the table's are simple"]);
    folder.says("superk filter repeat.fa r.fq -k 61 --invert", 1, &["repeat.fa", "no 61-mer"]);
}

#[test]
fn a_table_beyond_the_memory_gives_the_same_from_files_and_pipes() {
    let folder = Folder::new();
    let genome = dna(1, 4000);
    let letters = |read: usize| {
        genome[90 * read..][..read + 10].to_owned() + &dna(read as u64 + 2, 50 - read)
    };
    for mate in [1, 2] {
        let records = (0..40).map(|read| fastq(&format!("r{read}/{mate}"), &letters(read)));
        folder.write(&format!("r_{mate}.fq"), String::from_iter(records));
    }
    folder.write("host.fa", format!(">h\n{genome}\n"));
    folder.write("r.bam", bam(&[("a", 4, &genome[..50]), ("b", 4, &dna(99, 50))]));
    folder.out("superk count host.fa -o t.kff; gzip -k r_1.fq");
    for job in [
        "filter t.kff r_1.fq r_2.fq --min-hits 12",
        "filter host.fa r_1.fq --unpaired <(cat r_2.fq) r_1.fq.gz --min-share 0.2",
        "filter t.kff <(cat r_1.fq.gz) --mates <(cat r_2.fq) --invert",
        "filter t.kff <(cat r.bam)",
        "filter t.kff < r_1.fq",
        "query t.kff --reads <(cat r_1.fq)",
    ] {
        let whole = folder.out(&format!("superk {job}"));
        assert!(!whole.is_empty(), "{job}");
        assert_eq!(folder.out(&format!("superk {job} --device cpu --memory 8K")), whole, "{job}");
    }
    folder
        .write("large.fa", format!(">h\n{}\n", dna(1, 12_000)))
        .out("superk count large.fa -o large.kff");
    let many = "superk filter large.kff r_1.fq --device cpu --memory 8K";
    folder.says(many, 0, &["large.kff is looked up in", "--memory"]);
}

#[test]
fn files_of_mates_are_noticed_among_others() {
    let (folder, [known, other]) = folder_with_a_host();
    let read = |lane: &str, pair: usize, mate: usize| {
        fastq(&format!("{lane}{pair}/{mate}"), if pair == mate { &known } else { &other })
    };
    for (lane, mate) in [("a", 1), ("a", 2), ("b", 1), ("b", 2)] {
        let reads = (0..3).map(|pair| read(lane, pair, mate));
        folder.write(&format!("{lane}_R{mate}.fq"), String::from_iter(reads));
    }
    let single = fastq("s", &other);
    folder.write("single.fq", single.clone() + &fastq("t", &known));
    let filter = "superk filter host.fa a_R1.fq a_R2.fq single.fq b_R1.fq b_R2.fq --invert";
    let [a1, a2, b1, b2] =
        [("a", 1), ("a", 2), ("b", 1), ("b", 2)].map(|(lane, mate)| read(lane, 0, mate));
    assert_eq!(
        folder.out(&format!("{filter} --report r.json")),
        format!("{a1}{a2}{single}{b1}{b2}")
    );
    let report = folder.json("r.json");
    assert_eq!([&report["reads"], &report["reads_kept"]], [14, 5]);
    assert_eq!(report["parameters"]["pairing"], "mates");
    assert_eq!(report["parameters"]["mates"][1][1], "b_R2.fq");
    folder.says(
        filter,
        0,
        &["a_R1.fq and a_R2.fq are mates", "6 pairs in two files", "2 reads alone"],
    );
    assert_eq!(folder.out(&format!("{filter} --unpaired")).lines().count(), 4 * 9);

    let globs = "superk filter host.fa ?_R1.fq ?_R2.fq --invert";
    assert_eq!(folder.out(globs), format!("{a1}{a2}{b1}{b2}"));
    folder.says("superk filter host.fa <(cat a_R1.fq) <(cat a_R2.fq)", 2, &["mate of", "--mates"]);
    folder.out("cp single.fq other.fq");
    folder.says(
        "superk filter host.fa single.fq other.fq",
        0,
        &["warning", "equal names", "--mates"],
    );

    let apart = format!("{filter} -o 1.fq --mates-output 2.fq");
    folder.says(&apart, 2, &["single.fq", "--singles-output"]);
    assert!(!folder.path("1.fq").exists());
    folder.out(&format!("{apart} --singles-output 0.fq"));
    assert_eq!(
        ["1.fq", "2.fq", "0.fq"].map(|name| folder.read(name)),
        [a1 + &b1, a2 + &b2, single]
    );

    folder.write("father.fa", format!(">f\n{}\n", dna(3, 50)));
    let trio = "superk trio host.fa father.fa --solid 1 a_R1.fq a_R2.fq";
    let second = folder.out(&format!("{trio} -o two; ls two | wc -l; zcat two/maternal_2.fq.gz"));
    assert_eq!(second, format!("6\n{}{}", read("a", 1, 2), read("a", 2, 2)));
    let alone = folder.out(&format!("{trio} single.fq -o three; zcat three/maternal.fq.gz"));
    assert_eq!(alone, fastq("t", &known));

    folder.write("b_R2.fq", read("b", 0, 2));
    folder.says(filter, 1, &["b_R2.fq", "ends after 1 records", "--unpaired"]);
}

#[test]
fn interleaved_reads_are_noticed_in_a_pipe() {
    let (folder, [known, other]) = folder_with_a_host();
    let reads =
        [("a/2", &other), ("b/1", &other), ("b/2", &known), ("c/1", &other), ("c/2", &other)];
    let [a, b, _, c1, c2] = reads.map(|(name, letters)| fastq(name, letters));
    folder.write("r.fq", String::from_iter(reads.map(|(name, letters)| fastq(name, letters))));
    let filter = "gzip <r.fq | superk filter host.fa --invert --report r.json";
    assert_eq!(folder.out(filter), format!("{a}{c1}{c2}"));
    assert_eq!(folder.json("r.json")["parameters"]["pairing"], "interleaved");
    assert_eq!(folder.out(&format!("{filter} --unpaired")), format!("{a}{b}{c1}{c2}"));
    assert_eq!(folder.json("r.json")["parameters"]["pairing"], "none");
    folder.says("superk filter host.fa r.fq --unpaired --interleaved", 2, &["--unpaired"]);
}

#[test]
fn bam_pairs_up_by_its_flags() {
    let (folder, [known, other]) = folder_with_a_host();
    let third = dna(3, 50);
    let records = [
        ("alone", 77, &other[..]),
        ("a", 141, &third),
        ("a", 77 | 256, &known),
        ("a", 77, &other),
        ("b", 77, &other),
        ("b", 141, &known),
        ("c", 4, &known),
        ("c", 4, &other),
    ];
    folder.write("r.bam", bam(&records));
    let expected = [("alone", &other), ("a", &other), ("a", &third), ("c", &other)];
    let expected = String::from_iter(expected.map(|(name, letters)| fastq(name, letters)));
    for size in [1, 100_000] {
        assert_eq!(
            folder.out(&format!("superk filter host.fa r.bam --invert --chunk-size {size}")),
            expected
        );
    }
    folder.says(
        "superk filter host.fa r.bam -o 1.fq --mates-output 2.fq",
        1,
        &["--singles-output"],
    );

    folder.write("apart.bam", bam(&[&records[..], &[("alone", 141, &other)]].concat()));
    folder.says(
        "superk filter host.fa apart.bam",
        1,
        &["apart.bam", "\"alone\"", "samtools collate"],
    );
    folder.out("superk filter host.fa apart.bam --unpaired");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn one_program_may_write_both_pipes_of_mates() {
    const PAIRS: usize = 30_000;
    let (folder, _) = folder_with_a_host();
    folder.out("mkfifo 1.fq 2.fq");
    let [short, long] = [dna(4, 8), dna(5, 150)];
    // The last case writes one whole file before the other.
    for (letters, is_gzip, threads, run) in [
        ([&long, &short], false, 1, 100),
        ([&short, &long], false, 4, 100),
        ([&long, &short], true, 4, 100),
        ([&long, &long], false, 2, PAIRS),
    ] {
        let write = || {
            let mut pipes = ["2.fq", "1.fq"].map(|name| -> Box<dyn Write> {
                let pipe = File::create(folder.path(name)).unwrap();
                match is_gzip {
                    true => Box::new(GzEncoder::new(pipe, Compression::none())),
                    false => Box::new(pipe),
                }
            });
            for first in (0..PAIRS).step_by(run) {
                for (pipe, letters) in pipes.iter_mut().zip(letters) {
                    let reads =
                        (first..first + run).map(|pair| fastq(&format!("r{pair}"), letters));
                    pipe.write_all(String::from_iter(reads).as_bytes()).unwrap();
                }
            }
        };
        thread::scope(|scope| {
            scope.spawn(write);
            let filter = format!(
                "timeout 120 superk filter host.fa 1.fq --mates 2.fq --invert -t {threads}"
            );
            assert_eq!(folder.out(&format!("{filter} | wc -l")), format!("{}\n", 8 * PAIRS));
        });
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn looking_up_keeps_to_its_memory_on_any_number_of_threads() {
    let (folder, _) = folder_with_a_host();
    folder.out("superk count host.fa -o host.kff; superk simulate short --bases 20M -o r.fq.gz");
    let long = dna(6, 4_000_000);
    folder.write("long.fa", format!(">r\n{long}\n").repeat(12));
    folder.write("long.fq", String::from_iter((0..12).map(|read| fastq(&read.to_string(), &long))));
    folder.write("long.bam", bam(&[("r", 4, &long[..]); 12]));
    for command in [
        "filter --invert host.kff r.fq.gz",
        "filter --invert host.kff r.fq.gz --mates r.fq.gz",
        "query host.kff --reads r.fq.gz",
        "filter --invert host.kff long.fa",
        "filter --invert host.kff long.fq",
        "filter --invert host.kff long.bam",
    ] {
        let peak =
            folder.peak_memory(&format!("superk {command} --device cpu --memory 120M -t 32"));
        assert!(peak < 120 << 20, "{command}: {} MiB", peak >> 20);
    }
}
