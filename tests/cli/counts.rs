//! `partition`, `count`, `histogram`, `combine` and `query`.

use crate::support::Folder;

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn the_sample_counts_the_same_by_every_route() {
    let folder = Folder::new();
    let table = folder.out("superk count $SAMPLE --histogram h.txt --plot h.svg --report r.json");
    assert_eq!(table.lines().count(), 341_014);
    assert_eq!(folder.json("r.json")["kmers"], 828_417);
    assert!(folder.read("h.svg").contains("K-mer spectrum"));
    for script in [
        "superk $SAMPLE | superk count",
        "superk count $SAMPLE -o t.kff; superk count t.kff",
        "ulimit -n 200; superk partition $SAMPLE -o bins --bins 300; superk count bins/*.kff",
        "superk count $SAMPLE --format kff | gzip -1 | superk combine union - --format kff | superk count",
        "mkdir tmp; ulimit -n 200; superk count $SAMPLE --memory 1M --tmp-dir tmp; rmdir tmp",
    ] {
        assert!(folder.out(script) == table, "{script}");
    }
    assert_eq!(folder.out("superk histogram t.kff"), folder.read("h.txt"));
}

#[test]
fn tables_are_filtered_combined_and_queried() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nAAAAACG\n").write("b.fa", ">b\nTTTTC\n>c\nAC\n");
    folder.out("superk count a.fa -k 3 -o a.kff; superk count b.fa -k 3 -o b.kff");
    assert_eq!(folder.out("superk count a.kff --min-count 2 -o x.fa; cat x.fa"), ">3\nAAA\n");
    assert_eq!(folder.out("superk count a.kff --max-count 2"), "AAC\t1\nACG\t1\n");
    assert_eq!(folder.out("superk histogram a.kff b.kff"), "1 3\n5 1\n");
    assert_eq!(folder.out("superk histogram a.fa b.kff"), "1 3\n5 1\n");
    assert_eq!(folder.out("superk combine union a.kff b.kff"), "AAA\t5\nAAC\t1\nACG\t1\nGAA\t1\n");
    assert_eq!(folder.out("superk combine intersect a.kff b.kff"), "AAA\t2\n");
    assert_eq!(folder.out("superk combine subtract a.kff b.kff"), "AAC\t1\nACG\t1\n");
    assert_eq!(
        folder.out("superk query a.kff uuu CGT CCC ANA"),
        "uuu\t3\nCGT\t1\nCCC\t0\nANA\t0\n"
    );
    assert_eq!(folder.out("superk query a.kff --reads b.fa"), "b\t3,3,0\nc\t\n");
    for command in ["query a.kff AAA", "count a.kff", "histogram a.kff"] {
        folder.says(&format!("superk {command} --device gpu"), 0, &["always runs on the CPU"]);
    }
}

#[test]
fn what_cannot_be_counted_right_is_refused() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nAAAAACG\n");
    folder.out("superk count a.fa -k 3 -o 3.kff; superk count a.fa -k 4 -o 4.kff");
    folder.out("superk count a.fa -k 3 --forward -o forward.kff");
    for (arguments, status, cause) in [
        ("count 3.kff -k 4", 2, "3-mers"),
        ("count 3.kff 4.kff", 2, "4.kff"),
        ("count 3.kff --forward", 2, "canonical"),
        ("count a.fa --min-count 3 --max-count 2", 2, "above the highest"),
        ("count a.fa -k 129 --device gpu", 2, "k=128"),
        ("count a.fa --gpu-memory 100M", 2, "at least"),
        ("count a.fa --tmp-dir none", 1, "none"),
        ("combine union 3.kff 4.kff", 2, "4-mers"),
        ("combine union 3.kff forward.kff", 2, "forward"),
        ("query 3.kff AAAA", 2, "3-mers"),
        ("count 3.kff -o 3.kff", 2, "both an input and an output"),
        ("partition a.fa -o .", 2, "not empty"),
        ("partition a.fa -o bins --by-minimizer", 2, "an m of 8 or less"),
    ] {
        folder.says(&format!("superk {arguments}"), status, &[cause]);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn the_bound_on_memory_is_kept() {
    let folder = Folder::new();
    folder.out("superk simulate --bases 30M -o reads.fq");
    let count = "superk count reads.fq -k 70 -t 4 -q --device cpu --format kff";
    assert!(folder.peak_memory(count) > 160 << 20);
    for mebibytes in [80, 160] {
        let peak = folder.peak_memory(&format!("{count} --memory {mebibytes}M"));
        assert!(peak <= mebibytes << 20, "{peak} bytes under --memory {mebibytes}M");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn more_tables_combine_than_files_may_be_open() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nAAAAACG\n");
    folder.out("superk count a.fa -k 3 -o a.kff; superk count a.fa -k 3 -o a.kff.gz");
    folder.write("list", "a.kff\n".repeat(1900) + &"a.kff.gz\n".repeat(100));
    let sums = folder.out("ulimit -n 64; superk combine union @list");
    assert_eq!(sums, "AAA\t6000\nAAC\t2000\nACG\t2000\n");
}

#[test]
fn every_command_notices_a_changed_count() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nAAAAACG\n");
    folder.out("superk count a.fa -k 3 -o t.kff");
    let mut table = std::fs::read(folder.path("t.kff")).unwrap();
    let first_entry = table.windows(6).position(|bytes| bytes == [0, 0, 0, 0, 3, 1]).unwrap();
    table[first_entry + 4] = 4;
    folder.write("t.kff", table);
    for arguments in [
        "count t.kff",
        "split t.kff --drop-counts",
        "combine union t.kff",
        "query t.kff ACG",
        "query t.kff --reads a.fa",
    ] {
        folder.says(&format!("superk {arguments}"), 1, &["t.kff", "checksum"]);
    }
}

#[test]
fn count_converts_the_tables_that_cannot_be_read_in_place() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nAAAC\n>b\nTTG\n");
    folder.out("superk count a.fa -k 3 --forward -o t.kff");
    let own = std::fs::read(folder.path("t.kff")).unwrap();
    // Another tool's file has only the four plain variables and the entries.
    let place = |name: &[u8]| own.windows(name.len()).position(|bytes| bytes == name).unwrap();
    let variables = &own[place(b"k\0")..place(b"superk_table")];
    let entries = &own[place(b"head_crc32") + 19..][..9 + 3 * 5];
    let table =
        [&own[..8], b"\0\0\0\0v", &4_u64.to_be_bytes(), variables, entries, b"KFF"].concat();
    // The header's bytes 5 and 7 are the encoding and the flag for canonical k-mers.
    for (name, at, byte, counts) in [
        ("flagged.kff", 7, 1, "AAA\t1\nAAC\t1\nCAA\t1\n"),
        ("encoded.kff", 5, 0b00_01_11_10, "AAA\t1\nAAC\t1\nACC\t1\n"),
    ] {
        let mut foreign = table.clone();
        foreign[at] = byte;
        folder.write(name, foreign).out(&format!("superk count {name} --canonical -o own.kff"));
        assert_eq!(folder.out("superk combine union own.kff"), counts);
    }
    for arguments in ["query flagged.kff CAA", "combine union flagged.kff"] {
        let words = ["flagged.kff", "smaller of their strands", "superk count"];
        folder.says(&format!("superk {arguments}"), 1, &words);
    }
    // A table whose head shows that it is not sorted is counted on the spot.
    assert_eq!(folder.out("superk combine union encoded.kff"), "AAA\t1\nAAC\t1\nGGT\t1\n");
    assert_eq!(folder.out("superk query encoded.kff GGT CAA"), "GGT\t1\nCAA\t0\n");
}

#[test]
fn the_summary_tells_a_tables_entries_from_reads() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nAAAAACG\n");
    folder.says("superk count a.fa -k 3 -o t.kff", 0, &["superk: 1 read, 7 bases"]);
    folder.says("superk count t.kff", 0, &["superk: 3 KFF blocks, 9 bases"]);
    folder.says("superk count t.kff a.fa", 0, &["superk: 1 read, 3 KFF blocks, 16 bases"]);
}

#[test]
fn a_full_scratch_disk_is_a_clear_error() {
    let folder = Folder::new();
    folder.says(
        "ulimit -f 100; superk histogram $SAMPLE --memory 1M --tmp-dir .",
        1,
        &["scratch file in .", "too large"],
    );
    assert_eq!(folder.names(), [""; 0]);
}

#[test]
fn partition_warns_when_m_cannot_balance_the_bins() {
    let folder = Folder::new();
    folder.says("superk partition $SAMPLE -o few -m 4 -q", 0, &["warning", "m=4"]);
    assert_eq!(folder.out("superk partition $SAMPLE -o many -q 2>&1"), "");
}
