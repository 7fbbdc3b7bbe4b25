//! `superk unitigs`.

use crate::support::Folder;

#[test]
fn a_fork_is_written_in_both_formats() {
    let folder = Folder::new();
    folder.write("fork.fa", ">a\nAAACCTGA\n>b\nAAACCTCA\n>c\nTCAGGT\n");
    let unitigs = "superk unitigs fork.fa -k 5 --min-count 1";
    assert_eq!(
        folder.out(unitigs),
        ">0 LN:i:6 KC:i:4 km:f:2.0 L:+:1:+ L:+:2:+\nAAACCT\n\
         >1 LN:i:6 KC:i:2 km:f:1.0 L:-:0:-\nACCTCA\n\
         >2 LN:i:6 KC:i:4 km:f:2.0 L:-:0:-\nACCTGA\n"
    );
    assert_eq!(
        folder.out(&format!("{unitigs} -o graph.gfa.gz; gzip -dc graph.gfa.gz")),
        "H\tVN:Z:1.0\n\
         S\t0\tAAACCT\tLN:i:6\tKC:i:4\n\
         S\t1\tACCTCA\tLN:i:6\tKC:i:2\n\
         S\t2\tACCTGA\tLN:i:6\tKC:i:4\n\
         L\t0\t+\t1\t+\t4M\n\
         L\t0\t+\t2\t+\t4M\n"
    );
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn reads_and_their_tables_give_unitigs_with_just_their_kmers() {
    let folder = Folder::new();
    folder.says(
        "superk unitigs $SAMPLE -o reads.fa --report run.json",
        0,
        &["6,601 unitigs", "N50"],
    );
    let report = folder.json("run.json");
    assert_eq!(report["unitigs"], 6601);
    assert_eq!(report["kmers_kept"], 54_948);
    assert_eq!(report["unitig_bases"], 54_948 + 30 * 6601);
    folder.out(
        "superk count $SAMPLE --forward -o table.kff
         superk unitigs table.kff -t 1 | cmp - reads.fa
         superk count table.kff --canonical --min-count 2 | sed 's/\t.*/\t1/' > once.tsv
         superk count reads.fa | cmp - once.tsv",
    );
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_canonical_table_is_read_in_place_and_within_the_memory() {
    let folder = Folder::new();
    folder.out(
        "superk count $SAMPLE -o table.kff
         superk unitigs $SAMPLE -o reads.gfa
         superk unitigs table.kff --memory 53M --report run.json --format gfa | cmp - reads.gfa",
    );
    let report = folder.json("run.json");
    assert_eq!(report["kmers_kept"], 54_948);
    assert!(report["stages"]["compact"].is_number() && report["stages"]["count"].is_null());
}

#[test]
fn an_even_k_and_too_little_memory_are_refused() {
    let folder = Folder::new();
    folder.write("read.fa", ">a\nAAACCTGA\n").out("superk count read.fa -k 4 -o even.kff");
    for input in ["read.fa -k 4", "read.fa -k 1", "even.kff"] {
        folder.says(&format!("superk unitigs {input} -o out.fa"), 2, &["odd k of 3 or more"]);
    }
    let tight = "superk unitigs read.fa -k 5 --min-count 1 --memory 1M -o out.fa";
    folder.says(tight, 1, &["MiB of memory", "1 MiB are allowed", "--memory"]);
    assert_eq!(folder.names(), ["even.kff", "read.fa"]);
}
