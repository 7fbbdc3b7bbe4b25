//! `survey`.

use serde_json::Value;

use crate::support::Folder;

/// Reads with one wrong base in 200. Each haplotype of 40,000 bases has changed one in 250, and is
/// read at this depth.
fn reads_of(haplotypes: usize, depth: usize) -> String {
    let mut random = fastrand::Rng::with_seed(3);
    let ancestor = Vec::from_iter((0..40_000).map(|_| random.usize(..4)));
    let changed = |bases: &[usize], one_in: usize, random: &mut fastrand::Rng| {
        let change =
            |&base: &usize| base ^ if random.usize(..one_in) == 0 { random.usize(1..4) } else { 0 };
        Vec::from_iter(bases.iter().map(change))
    };
    let mut text = String::new();
    for _ in 0..haplotypes {
        let haplotype = changed(&ancestor, 250, &mut random);
        for _ in 0..400 * depth {
            let read = changed(
                &haplotype[random.usize(..haplotype.len() - 100)..][..100],
                200,
                &mut random,
            );
            text += ">r\n";
            text.extend(read.into_iter().map(|base| char::from(b"ACGT"[base])));
            text += "\n";
        }
    }
    text
}

fn reads() -> String {
    reads_of(1, 40)
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn reads_tables_and_histograms_give_the_same_estimates() {
    let folder = Folder::new();
    folder.write("r.fa", reads());
    folder.out("superk survey r.fa --ploidy 1 -o s.json --plot p.svg --report report.json");
    let survey = folder.json("s.json");
    for (key, truth, share) in
        [("genome_size", 4e4, 0.03), ("coverage", 28.9, 0.03), ("error_rate", 0.005, 0.1)]
    {
        assert!((survey[key].as_f64().unwrap() / truth - 1.0).abs() < share, "{survey}");
    }
    assert!(
        ["Genome of ", "single copy", "Errors"]
            .iter()
            .all(|text| folder.read("p.svg").contains(text))
    );
    assert_eq!(folder.json("report.json")["parameters"]["k"], 21);

    let text = folder.out("superk survey r.fa --no-smudges");
    let keys = Vec::from_iter(text.lines().map(|line| line.split_once('\t').unwrap().0));
    assert_eq!(
        keys.join(" "),
        "genome_size repeat_size coverage heterozygosity error_rate fit solid k hpc ploidy \
         total_coverage alternative further_peak_size forms.ab smudge_pairs smudges"
    );
    folder.out("superk count r.fa -k 21 -o t.kff --histogram h.txt");
    for script in [
        "superk survey t.kff --no-smudges",
        "superk survey --from-histogram h.txt -k 21",
        r"(echo count,kmers; echo 0,0; sed 's/ /,/; s/$/\r/' h.txt) | gzip | superk survey --from-histogram - -k 21",
        r"(tr ' ' '\t' < h.txt; printf '9999\t0\n10000\t0\n') | superk survey --from-histogram - -k 21",
        r"(echo '# Kmer value:21'; cat h.txt) | superk survey --from-histogram -",
        r"(printf 'F1\t1280000\nF0\t150000\n'; cat h.txt) | superk survey --from-histogram - -k 21",
    ] {
        assert_eq!(folder.out(script), text, "{script}");
    }
    folder.out("superk count r.fa -k 25 -o 25.kff; superk survey 25.kff --report report.json");
    assert_eq!(folder.json("report.json")["parameters"]["k"], 25);

    folder.says("tail -n +2 h.txt | superk survey --from-histogram - -k 21 -o s.tsv", 0, &["-ci1"]);
    assert!(folder.read("s.tsv").contains("error_rate\tNA\n"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_triploid_is_found_alike_from_reads_a_pipe_and_a_table() {
    let folder = Folder::new();
    folder.write("r.fa", reads_of(3, 22));
    let script =
        "superk survey r.fa -o s.json --plot p.svg --smudge-plot s.svg --report report.json";
    folder.says(script, 0, &["a ploidy of 3"]);
    let survey = folder.json("s.json");
    for (value, truth, share) in [
        (&survey["genome_size"], 4e4, 0.03),
        (&survey["forms"]["aab"], 0.012, 0.2),
        (&survey["smudges"]["AAB"], 0.9, 0.12),
    ] {
        assert!((value.as_f64().unwrap() / truth - 1.0).abs() < share, "{survey}");
    }
    assert_eq!(folder.json("report.json")["parameters"]["ploidy"], 3);
    assert!(folder.read("p.svg").contains("triploid") && folder.read("s.svg").contains("\nAAB\n"));

    folder.out("superk count r.fa -k 21 -o t.kff");
    for script in [
        "superk survey t.kff --json",
        "cat t.kff | superk survey - --json",
        "cat r.fa | superk survey - --json -t 1 --memory 100M",
    ] {
        assert_eq!(folder.out(script), folder.read("s.json"), "{script}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn both_devices_find_the_same_pairs() {
    let folder = Folder::new();
    folder.write("r.fa", reads_of(2, 15));
    let [cpu, gpu] =
        ["cpu", "gpu"].map(|device| folder.out(&format!("superk survey r.fa --device {device}")));
    assert!(cpu.contains("smudges.AB\t"), "{cpu}");
    assert_eq!(cpu, gpu);
}

#[test]
fn too_few_pairs_have_no_shares() {
    let folder = Folder::new();
    folder.write("r.fa", reads());
    assert!(folder.out("superk survey r.fa --smudge-plot s.svg").contains("\nsmudges\tNA\n"));
    assert!(folder.read("s.svg").contains("Too few pairs"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_survey_of_compressed_kmers_says_so_in_its_result_and_its_plot() {
    let folder = Folder::new();
    folder.write("r.fa", reads());
    folder.out("superk count r.fa -k 21 --hpc -o t.kff --histogram h.txt");
    for input in ["r.fa --hpc", "t.kff", "--from-histogram h.txt -k 21 --hpc"] {
        let script = format!("superk survey {input} -o s.json --plot p.svg");
        folder.says(&script, 0, &["those of the compressed sequence"]);
        assert_eq!(folder.json("s.json")["hpc"], true, "{input}");
        assert!(folder.read("p.svg").contains("Compressed genome of "), "{input}");
    }
    assert!(folder.out("superk survey r.fa").contains("\nhpc\tfalse\n"));
}

/// The histogram of two Poisson peaks, at counts 25 and 50, as of 4% of heterozygosity.
fn two_peaks() -> String {
    let (mut first, mut second) = (1.15e6 * (-25_f64).exp(), 0.425e6 * (-50_f64).exp());
    let rows = (1..120).map(|count| {
        first *= 25.0 / f64::from(count);
        second *= 50.0 / f64::from(count);
        format!("{count}\t{:.0}\n", first + second)
    });
    rows.filter(|row| !row.ends_with("\t0\n")).collect()
}

#[test]
fn both_outputs_hold_the_other_reading_and_the_doubt() {
    let folder = Folder::new();
    folder.write("h.txt", format!("1\t5000000\n{}", two_peaks()));
    folder.says("superk survey --from-histogram h.txt -k 21 -o s.json", 0, &["a second reading"]);
    let survey = folder.json("s.json");
    let is_near = |value: &Value, truth: f64| (value.as_f64().unwrap() / truth - 1.0).abs() < 0.01;
    assert!(is_near(&survey["genome_size"], 1e6) && is_near(&survey["total_coverage"], 50.0));
    assert!(is_near(&survey["alternative"]["genome_size"], 2e6), "{survey}");
    assert_eq!((&survey["k"], &survey["ploidy"]), (&21.into(), &2.into()));

    folder.says("superk survey --from-histogram h.txt -k 21 -o s.tsv", 0, &["a second reading"]);
    let text = folder.read("s.tsv");
    let size = &survey["alternative"]["genome_size"];
    assert!(text.contains(&format!("\nalternative.genome_size\t{size}\n")), "{text}");
    assert!(text.ends_with(&format!("\nwarnings\t{}\n", survey["warnings"][0].as_str().unwrap())));
}

#[test]
fn the_last_row_of_histex_keeps_the_size_whole() {
    let folder = Folder::new();
    let histex = format!("1\t5000000\n{}1000\t10000\n", two_peaks());
    folder.write("capped", histex.replace('\t', " ")).write("histex", histex);
    folder.says("superk survey --from-histogram histex -k 21 -o s.json", 0, &["Histex -G"]);
    let size = folder.json("s.json")["genome_size"].as_f64().unwrap();
    assert!((size / 1.2e6 - 1.0).abs() < 0.01, "{size}");
    folder.says("superk survey --from-histogram capped -k 21", 1, &["capped at 1000"]);
}

#[test]
fn what_supports_no_estimate_is_refused() {
    let folder = Folder::new();
    folder.write("r.fa", &reads()[..50_000]).write("twice", "1 9\n2 3\n1 9\n").write("empty", "");
    folder.write("fastk.hist", [21, 1, 32_767, 0, 0].map(u32::to_le_bytes).concat());
    folder.write("kat", "# Kmer value:27\n1 9\n").write("plain", "1 9\n");
    for (arguments, status, cause) in [
        ("r.fa --plot p.svg", 1, "r.fa: the spectrum has no peak: the coverage is too low"),
        ("--from-histogram r.fa", 1, "r.fa: line 1: expected two whole numbers"),
        ("--from-histogram twice", 1, "twice: line 3: the counts do not rise"),
        ("--from-histogram empty", 1, "no rows"),
        ("--from-histogram /dev/zero", 1, "64 KiB"),
        ("--from-histogram fastk.hist", 1, "Histex -G"),
        ("--from-histogram plain", 2, "(see -k)"),
        ("--from-histogram kat -k 21", 2, "of 27-mers"),
        ("--from-histogram twice r.fa", 2, "cannot be used with"),
        ("r.fa --ploidy 7", 2, "--ploidy"),
        ("--from-histogram plain --smudge-plot p.svg", 2, "cannot be used with"),
        ("r.fa --no-smudges --smudge-plot p.svg", 2, "cannot be used with"),
        ("r.fa --coverage 0", 2, "--coverage"),
    ] {
        folder.says(&format!("superk survey {arguments}"), status, &[cause]);
    }
    assert_eq!(folder.names(), ["empty", "fastk.hist", "kat", "plain", "r.fa", "twice"]);
}
