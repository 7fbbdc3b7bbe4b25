//! One sorted table as the input of `count`, `histogram` and `survey`.

use crate::support::Folder;

/// A folder with a table `t.kff` of three windows, its compressed copy, and an empty FASTA file.
/// Naming that file too has the table counted again.
fn with_table() -> Folder {
    let folder = Folder::new();
    folder.write("none.fa", "");
    folder.out("superk count $SAMPLE --max-count 3 -k 12 -o t.kff; gzip -1k t.kff");
    folder
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_sorted_table_gives_what_counting_it_gives() {
    let folder = with_table();
    for (flags, format) in
        [("", "kff"), ("--min-count 2 --max-count 2", "tsv"), ("--min-count auto", "fasta")]
    {
        folder.out(&format!(
            "superk count t.kff none.fa {flags} -o counted.{format} --histogram h.txt --report counted.json
             superk count t.kff {flags} -t 3 --format {format} --report file.json | cmp - counted.{format}
             cat t.kff | superk count {flags} --memory 1M --format {format} | cmp - counted.{format}
             superk count t.kff.gz {flags} -o stream.{format} --histogram s.txt --report stream.json
             cmp stream.{format} counted.{format}; cmp s.txt h.txt"
        ));
        let counted = folder.json("counted.json");
        for report in ["file.json", "stream.json"].map(|name| folder.json(name)) {
            for key in ["reads", "bases", "kmers", "distinct_kmers", "kmers_written"] {
                assert!(counted[key].is_u64() && report[key] == counted[key], "{key}: {report}");
            }
            assert!(!report.to_string().contains("\"count\":"), "{report}");
        }
    }
    folder.out("superk histogram t.kff | cmp - h.txt; superk histogram <t.kff.gz | cmp - h.txt");
}

#[test]
fn a_file_is_converted_without_scratch_at_any_memory() {
    with_table().out(
        "ulimit -f 0
         superk count t.kff --min-count 2 --memory 1M --format kff | superk histogram --memory 1M",
    );
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn nothing_is_shown_of_a_table_that_is_damaged_or_cut_near_its_end() {
    let folder = with_table();
    let table = std::fs::read(folder.path("t.kff")).unwrap();
    let sums = table.windows(7).position(|bytes| bytes == b"crc32_0").unwrap();
    let mut damaged = table.clone();
    // This is a count among the last entries, which have 7 bytes each and end with a section's 'v'.
    damaged[table[..sums].iter().rposition(|&byte| byte == b'v').unwrap() - 9] ^= 1;
    for (bytes, cause) in [(&damaged[..], "checksum"), (&table[..sums - 100], "truncated")] {
        folder.write("bad.kff", bytes);
        for input in ["superk count bad.kff", "cat bad.kff | superk count"] {
            folder.says(&format!("{input} >shown"), 1, &[cause]);
            folder.says(&format!("{input} -o out.tsv"), 1, &[cause]);
            assert!(folder.read("shown").is_empty() && !folder.path("out.tsv").exists());
        }
    }
}
