//! `split`, `minimizers` and `stats`.

use serde_json::json;

use crate::support::Folder;

#[test]
fn the_sample_has_its_known_totals() {
    let folder = Folder::new();
    assert_eq!(folder.out("superk $SAMPLE -k 31 -m 4 --report r.json").lines().count(), 2 * 69_732);
    let report = folder.json("r.json");
    assert_eq!(
        [&report["reads"], &report["kmers"], &report["superkmers"]],
        [20_000, 828_417, 69_732]
    );
    assert_eq!(report["parameters"], json!({"k": 31, "m": 4, "order": "lex", "forward": false}));
    // These are the totals that KMC prints with -p5, -p7 and -p9.
    for (m, superkmers) in [(5, 70_305), (7, 76_703), (9, 82_316)] {
        folder.out(&format!("superk stats $SAMPLE --order signature -m {m} -o s.json"));
        assert_eq!(folder.json("s.json")["superkmers"], superkmers);
    }
}

#[test]
fn each_format_is_chosen_by_flag_or_extension() {
    let folder = Folder::new();
    folder.write("in.fa", ">one two\ngattacaNggc\n");
    let run = |options: &str| folder.out(&format!("superk in.fa -k 5 -m 3 {options}"));
    assert_eq!(run(""), ">1 AAT\nGATTAC\n>2 ACA\nTTACA\n");
    assert_eq!(run("--names"), ">one:0-6 AAT\nGATTAC\n>one:2-7 ACA\nTTACA\n");
    assert_eq!(run("-o x.bed.gz; gzip -dc x.bed.gz"), "one\t0\t6\tAAT\none\t2\t7\tACA\n");
    assert_eq!(run("--format fasta -o x.txt; cat x.txt"), run(""));
    assert_eq!(run("-o x.kff.zst; superk x.kff.zst -m 3"), run(""));
    assert_eq!(run("--for megahit"), folder.out("superk in.fa -k 6 -m 3"));
    assert_eq!(
        folder.out("superk minimizers in.fa -m 3 -w 3"),
        "one\t1\t4\tAAT\t0\t-\none\t4\t7\tACA\t0\t+\n"
    );
    folder.out("superk stats in.fa -k 5 -m 3 --per-read r --per-minimizer m --plot p.svg");
    assert_eq!(folder.read("r"), "name\tlength\tkmers\tsuperkmers\none\t11\t3\t2\n");
    assert_eq!(folder.read("m"), "minimizer\tsuperkmers\tkmers\nAAT\t1\t2\nACA\t1\t1\n");
    assert!(folder.read("p.svg").contains("Super-k-mer lengths"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn threads_change_nothing() {
    let folder = Folder::new();
    let on_one = folder.out("superk $SAMPLE -t 1");
    assert_eq!(on_one.lines().count(), 2 * 69_732);
    assert!(folder.out("superk $SAMPLE -t 5 --chunk-size 50000") == on_one);
}

#[test]
fn bad_usage_is_refused() {
    let folder = Folder::new();
    for (options, cause) in [
        ("-k 257", "257"),
        ("-k 5 -m 6", "larger than k"),
        ("--order signature -m 2", "3 to 12"),
        ("--device tpu", "auto"),
    ] {
        folder.says(&format!("superk $SAMPLE {options}"), 2, &[cause]);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn kff_input_is_refused_for_the_tools_that_need_a_longer_k() {
    let folder = Folder::new();
    folder.out("superk $SAMPLE -o runs.kff; superk runs.kff --for bcalm");
    for tool in ["velvet", "megahit", "spades"] {
        folder.says(&format!("superk runs.kff --for {tool}"), 2, &["k+1", "KFF"]);
        folder.says(&format!("gzip -1 < runs.kff | superk --for {tool}"), 2, &["k+1"]);
    }
}

#[test]
fn blanks_before_a_name_are_skipped() {
    let script = r"printf '> a b\nAAAA\n>\tc\nAAAA\n' | superk -k 4 --format bed | cut -f 1";
    assert_eq!(Folder::new().out(script), "a\nc\n");
}

#[test]
fn finding_nothing_is_a_warning_even_when_quiet() {
    let folder = Folder::new();
    folder.says("superk -q < /dev/null", 0, &["warning", "no records"]);
    for command in ["split", "minimizers", "count", "histogram"] {
        folder.says(
            &format!("printf '>a\\nACGT\\n' | superk {command} -q"),
            0,
            &["warning", "no k-mer"],
        );
    }
}
