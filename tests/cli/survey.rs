//! `survey`.

use crate::support::Folder;

/// Reads of a haploid genome of 40,000 bases at a depth of 40, with one wrong base in 200.
fn reads() -> String {
    let mut random = fastrand::Rng::with_seed(3);
    let genome = Vec::from_iter((0..40_000).map(|_| random.usize(..4)));
    let mut text = String::new();
    for _ in 0..16_000 {
        text += ">r\n";
        for &base in &genome[random.usize(..genome.len() - 100)..][..100] {
            let change = if random.usize(..200) == 0 { random.usize(1..4) } else { 0 };
            text.push(b"ACGT"[base ^ change].into());
        }
        text += "\n";
    }
    text
}

#[test]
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

    let text = folder.out("superk survey r.fa");
    let keys = Vec::from_iter(text.lines().map(|line| line.split_once('\t').unwrap().0));
    assert_eq!(
        keys.join(" "),
        "genome_size repeat_size coverage heterozygosity error_rate fit solid"
    );
    folder.out("superk count r.fa -k 21 -o t.kff --histogram h.txt");
    for script in [
        "superk survey t.kff",
        "superk survey --from-histogram h.txt",
        r"(echo count,kmers; echo 0,0; sed 's/ /,/; s/$/\r/' h.txt) | gzip | superk survey --from-histogram -",
        r"(tr ' ' '\t' < h.txt; printf '9999\t0\n10000\t0\n') | superk survey --from-histogram -",
    ] {
        assert_eq!(folder.out(script), text, "{script}");
    }
    folder.out("superk count r.fa -k 25 -o 25.kff; superk survey 25.kff --report report.json");
    assert_eq!(folder.json("report.json")["parameters"]["k"], 25);

    folder.says("tail -n +2 h.txt | superk survey --from-histogram - -o s.tsv", 0, &["-ci1"]);
    assert!(folder.read("s.tsv").contains("error_rate\tNA\n"));
}

#[test]
fn what_supports_no_estimate_is_refused() {
    let folder = Folder::new();
    folder.write("r.fa", &reads()[..50_000]).write("twice", "1 9\n2 3\n1 9\n").write("empty", "");
    for (arguments, status, cause) in [
        ("r.fa --plot p.svg", 1, "r.fa: the spectrum has no peak: the coverage is too low"),
        ("--from-histogram r.fa", 1, "r.fa: line 1: expected two whole numbers"),
        ("--from-histogram twice", 1, "twice: line 3: the counts do not rise"),
        ("--from-histogram empty", 1, "no rows"),
        ("--from-histogram /dev/zero", 1, "64 KiB"),
        ("--from-histogram twice r.fa", 2, "cannot be used with"),
        ("r.fa --ploidy 4", 2, "--ploidy"),
        ("r.fa --coverage 0", 2, "--coverage"),
    ] {
        folder.says(&format!("superk survey {arguments}"), status, &[cause]);
    }
    assert_eq!(folder.names(), ["empty", "r.fa", "twice"]);
}
