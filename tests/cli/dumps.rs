//! `import`, `info`, `query --kmers` and the counts of `combine`.

use serde_json::json;

use crate::support::Folder;

/// It has `t.kff` and `t.tsv`, the counts of some of the sample's reads with these options.
fn with_table(options: &str) -> Folder {
    let folder = Folder::new();
    folder.out(&format!(
        "gzip -dc $SAMPLE | sed -n 1,1200p > reads.fq
         superk count reads.fq {options} -o t.kff; superk count t.kff {options} -o t.tsv"
    ));
    folder
}

#[test]
fn import_writes_the_table_that_count_would() {
    for k in [1, 31, 70] {
        with_table(&format!("-k {k}")).out(&format!(
            r#"superk count reads.fq -k {k} --forward | tac > strands.tsv
            superk import strands.tsv -o a.kff --kind reads --chunk-size 999; cmp a.kff t.kff
            superk import --forward strands.tsv | tac | cmp - strands.tsv
            awk '{{ print ">" $2; print tolower($1) }}' strands.tsv | gzip | superk import | cmp - t.tsv
            awk '{{ while ($2--) print $1 }}' strands.tsv > bare.txt
            superk import bare.txt --memory 80M | cmp - t.tsv
            : > empty; sed -n '1~2s/\t/ /p' strands.tsv > odd; sed -n 2~2p strands.tsv > even
            superk import empty odd even --min-count 2 | cmp - <(awk '$2 > 1' t.tsv)"#
        ));
    }
}

#[test]
fn import_adds_up_repeats_and_names_what_it_cannot_read() {
    let folder = Folder::new();
    folder.write("a", "AAC 4294967290\nGTT 9\nCCC 0\nTTT 2\nAAA 3\n").write("b", "\nACGT 1\n");
    assert_eq!(folder.out("superk import a --report r.json"), "AAA\t5\nAAC\t4294967295\n");
    assert_eq!(
        [&folder.json("r.json")["entries"], &folder.json("r.json")["kmers_written"]],
        [5, 2]
    );
    folder.says("superk import a --device gpu", 0, &["saturate", "on the CPU"]);
    folder.says("superk import a b -o t.kff", 1, &["b: line 2", "4 bases", "k is 3"]);
    folder.says("superk import a -k 4", 2, &["3-mers", "k is set to 4"]);
    folder.says("superk import $SAMPLE", 1, &["`superk count`"]);
    folder.says("superk import /dev/null", 0, &["no records"]);
    for command in ["count a", "compare a b", "info a"] {
        folder.says(&format!("superk {command}"), 1, &["a: ", "`superk import`"]);
    }
    assert_eq!(folder.names(), ["a", "b", "r.json"]);
}

#[test]
fn info_sums_a_table_up() {
    let folder = Folder::new();
    folder.write("a.fa", ">r\nAAAAACGT\n");
    let text = folder.out("superk count a.fa -k 3 --format kff | superk info -");
    assert_eq!(
        text,
        "k\t3\nforward\tfalse\ndistinct_kmers\t3\nkmers\t6\nmax_count\t3\nkind\tassembled\nhpc\tfalse\n"
    );
    folder.out("superk count a.fa -k 9 --forward -o none.kff; superk info none.kff -o info.json");
    let empty = json!({"k": 9, "forward": true, "distinct_kmers": 0, "kmers": 0, "max_count": 0, "kind": "assembled", "hpc": false});
    assert_eq!(folder.json("info.json"), empty);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn query_takes_kmers_from_a_file() {
    let folder = with_table("-k 21");
    folder.out(
        "tac t.tsv | while read -r kmer count; do echo ${kmer,,} $count; done > expected
         echo NNNNNNNNNNNNNNNNNNNNN 0 >> expected; echo ACGTACGTACGTACGTACGTA 0 >> expected
         paste -d ' ' <(cut -f 1 t.tsv | rev | tr ACGT TGCA) <(cut -f 2 t.tsv) >> expected
         cut -d ' ' -f 1 expected > list",
    );
    // The search begins in place. It goes on in an index, unless that does not fit.
    for options in ["", "--chunk-size 9000", "--memory 1M"] {
        let found = folder.out(&format!("superk query t.kff --kmers list {options}"));
        assert!(found.replace('\t', " ") == folder.read("expected"), "{options}");
    }
    folder.says("(head -2 list; echo AC) | superk query t.kff --kmers -", 1, &["line 3", "is 21"]);
    folder.says("superk query t.kff --kmers reads.fq", 1, &["reads.fq", "--reads"]);
    folder.says("superk query t.kff --kmers /dev/null", 0, &["no k-mers"]);
    folder.says("superk query t.kff ACGT --kmers list", 2, &["--kmers"]);
    folder.says("superk query - --kmers - < t.kff", 2, &["only once"]);
    folder.says("superk query t.kff --kmers list -o list", 2, &["list"]);
}

#[test]
fn combine_picks_counts_and_filters_the_result() {
    let folder = Folder::new();
    folder.write("a", "AA 2\nAC 1\n").write("b", "AA 5\nAG 4\n").write("c", "AA 1\nAG 3\n");
    folder.out("for name in a b c; do superk import $name -o $name.kff; done");
    for (arguments, expected) in [
        ("union", "AA 8 AC 1 AG 7 "),
        ("union --counts min", "AA 1 AC 1 AG 3 "),
        ("union --counts max", "AA 5 AC 1 AG 4 "),
        ("union --counts first", "AA 2 AC 1 AG 4 "),
        ("union --min-count 6 --max-count 7", "AG 7 "),
        ("intersect", "AA 1 "),
        ("intersect --counts sum --min-count 8", "AA 8 "),
        ("subtract --counts max", "AC 1 "),
        ("subtract --min-count 2", ""),
    ] {
        let found = folder.out(&format!("superk combine {arguments} a.kff b.kff c.kff"));
        assert_eq!(found.replace(['\t', '\n'], " "), expected, "{arguments}");
    }
    folder.says(
        "superk combine union a.kff --min-count 3 --max-count 2",
        2,
        &["above the highest"],
    );
}
