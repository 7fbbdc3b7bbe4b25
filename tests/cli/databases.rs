//! The databases of KMC and Jellyfish. The fixtures `counts.*` hold the 9-mers of `reads.fa`, and
//! `capped.*` those of 400 A before CGTACGGA.

use crate::support::Folder;

const NAMES: [&str; 4] = ["counts", "counts.kmc_pre", "counts.kmc_suf", "counts.jf"];

fn folder() -> Folder {
    let folder = Folder::new();
    folder
        .out("cp $FIXTURES/{counts.*,capped.*,reads.fa} .; superk import counts.tsv -o counts.kff");
    folder
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_database_gives_what_its_kff_table_does() {
    let folder = folder();
    for command in [
        "count DB",
        "count DB --min-count 2 --format fasta",
        "count DB reads.fa",
        "count reads.fa DB",
        "histogram DB",
        "info DB | grep -v kind",
        "query DB AAAAAAAAA TTTTTTTTT CCCCCCCCC",
        "query DB --reads reads.fa",
        "combine union DB counts.kff",
        "filter DB reads.fa",
        "matrix DB",
        "unitigs DB --min-count 1",
        "split DB --drop-counts -m 3 | grep -v '>' | sort",
    ] {
        let run = |name| folder.out(&format!("superk {}", command.replace("DB", name)));
        let expected = run("counts.kff");
        assert!(
            !expected.is_empty() && NAMES.iter().all(|name| run(name) == expected),
            "{command}"
        );
    }
}

#[test]
fn a_jellyfish_database_may_be_piped_or_compressed() {
    let folder = folder();
    folder.out("gzip -k counts.jf");
    for script in [
        "cat counts.jf | superk count",
        "superk count counts.jf.gz",
        "superk combine union counts.jf.gz",
    ] {
        assert_eq!(folder.out(script), folder.read("counts.tsv"), "{script}");
    }
    assert_eq!(folder.out("cat counts.jf | superk info -"), folder.out("superk info counts.jf"));
}

#[test]
fn a_database_is_one_sample_under_any_of_its_names() {
    let folder = folder();
    folder.says("superk count counts counts.kmc_pre", 2, &["given twice"]);
    folder.write("sheet.csv", "a,counts\nb,counts.jf\n");
    assert!(
        folder
            .out("superk matrix --samples sheet.csv")
            .starts_with("kmer\ta\tb\nAAAAAAAAA\t5\t5\n")
    );
}

#[test]
fn a_cap_is_told_and_a_bound_behind_it_is_refused() {
    let folder = folder();
    for command in [
        "count capped",
        "count capped counts",
        "info capped",
        "query capped AAAAAAAAA",
        "matrix capped",
    ] {
        folder.says(
            &format!("superk {command}"),
            0,
            &["warning: the counts of capped are capped at 255"],
        );
    }
    assert!(folder.out("superk info capped").ends_with("count_cap\t255\n"));
    assert!(!folder.out("superk info counts 2>&1").contains("cap"));
    folder.says("superk count capped --min-count 300", 1, &["capped at 255", "--min-count"]);
    folder.says(
        "superk filter capped reads.fa --max-count 300",
        1,
        &["capped at 255", "--max-count"],
    );
}

#[test]
fn a_cut_database_is_refused_by_its_file() {
    for (file, name) in
        [("counts.kmc_suf", "counts"), ("counts.kmc_pre", "counts"), ("counts.jf", "counts.jf")]
    {
        let folder = folder();
        folder.out(&format!("truncate -s -5 {file}"));
        for command in ["count", "info", "combine union", "count reads.fa"] {
            folder.says(&format!("superk {command} {name}"), 1, &[file, "truncated"]);
        }
    }
}

#[test]
fn a_database_needs_no_import() {
    let folder = folder();
    for command in ["import counts", "import counts.jf", "count < counts.kmc_suf"] {
        folder.says(&format!("superk {command}"), 1, &["needs no conversion"]);
    }
}
