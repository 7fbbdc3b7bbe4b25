//! Input that would be misread and outputs that would be misnamed: each is done right or refused.

use crate::support::Folder;

/// It has the sequence `a.fa`, and its 3-mers as the tables `t.kff` and, forward, `f.kff`.
fn with_tables() -> Folder {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nAAATTT\n");
    folder.out("superk count a.fa -k 3 -o t.kff; superk count a.fa -k 3 --forward -o f.kff");
    folder
}

#[test]
fn masking_what_looks_like_phred_64_needs_the_offset() {
    let folder = Folder::new();
    folder.write("old.fq", "@a\nACGT\n+\nhhTS\n").write("new.fq", "@a\nACGT\n+\nII#I\n");
    for command in ["count", "split", "stats", "filter new.fq"] {
        let script = format!("superk {command} old.fq -k 2 --min-quality 20");
        folder.says(&script, 1, &["old.fq", "--phred 64", "--phred 33"]);
    }
    let count = |options| folder.out(&format!("superk count old.fq -k 2 --forward {options}"));
    assert_eq!(count("--min-quality 20 --phred 64"), "AC\t1\nCG\t1\n");
    assert_eq!(count("--min-quality 20 --phred 33"), "AC\t1\nCG\t1\nGT\t1\n");
    assert_eq!(count(""), "AC\t1\nCG\t1\nGT\t1\n");
    folder.says("superk count new.fq --min-quality 20 --phred 64", 1, &["new.fq", "Phred+33"]);
    folder.says("superk count old.fq --phred 40", 2, &["33", "64"]);
}

#[test]
fn the_qualities_of_bam_have_no_offset() {
    let mut bam = b"BAM\x01\0\0\0\0\0\0\0\0".to_vec();
    // The size, no reference and place, a name of 2 bytes, unmapped, 4 bases, and no mate.
    bam.extend([40, -1, -1, 2, 4 << 16, 4, -1, -1, 0].map(i32::to_le_bytes).concat());
    bam.extend(b"r\0\x12\x48\x28\x28\x14\x13");
    let script = "gzip < a.bam | superk count -k 2 --forward --min-quality 20 --phred 64";
    assert_eq!(Folder::new().write("a.bam", bam).out(script), "AC\t1\nCG\t1\n");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_dump_is_refused_where_its_counts_would_be_lost() {
    let folder = Folder::new();
    folder.out("superk count $SAMPLE -o all.fa; head -n 9000 all.fa > dump.fa");
    for command in ["count", "histogram", "survey", "unitigs", "split", "partition -o bins"] {
        folder.says(&format!("superk {command} dump.fa"), 1, &["dump.fa", "`superk import`"]);
    }
    folder.says("gzip < dump.fa | superk count", 1, &["`superk import`"]);
    folder.says("superk stats dump.fa", 0, &["warning", "dump of counts"]);
    assert_eq!(folder.out("superk split dump.fa --drop-counts -q 2>&1").lines().count(), 9000);
    let numbered = r#"awk '/>/ { $0 = ">" ++n } 1' dump.fa | superk histogram -q 2>&1"#;
    assert_eq!(folder.out(numbered), "1 4500\n");
}

#[test]
fn a_forward_table_stays_forward_wherever_it_stands() {
    let folder = with_tables();
    folder.out("gzip -k f.kff");
    let doubled = "AAA\t2\nAAT\t2\nATT\t2\nTTT\t2\n";
    for inputs in [
        "f.kff a.fa",
        "a.fa f.kff",
        "a.fa f.kff.gz",
        "a.fa - < f.kff",
        "a.fa <(cat f.kff)",
        "<(cat a.fa) f.kff",
        "<(cat f.kff) <(cat a.fa)",
    ] {
        let script = format!("superk count -q --report r.json {inputs} 2>&1");
        assert_eq!(folder.out(&script), doubled, "{inputs}");
        assert_eq!(folder.json("r.json")["parameters"]["forward"], true);
    }
    assert_eq!(folder.out("superk histogram f.kff"), "1 4\n");
    folder.out("superk stats f.kff --report r.json");
    assert_eq!(folder.json("r.json")["parameters"]["forward"], true);
    folder.says("superk count -k 3 <(cat a.fa) <(cat f.kff)", 2, &["forward", "name it first"]);
}

#[test]
fn the_strands_of_a_forward_table_are_added_up_only_on_purpose() {
    let folder = with_tables();
    for inputs in ["f.kff t.kff", "t.kff f.kff", "<(cat f.kff) <(cat t.kff)"] {
        folder.says(
            &format!("superk count {inputs}"),
            2,
            &["canonical", "forward", "adds up its strands"],
        );
    }
    assert_eq!(folder.out("superk count f.kff t.kff --canonical"), "AAA\t4\nAAT\t4\n");
    let graph = |table| folder.out(&format!("superk unitigs {table} --min-count 1 -q 2>&1"));
    assert_eq!(graph("f.kff"), graph("t.kff"));
    let compared = |table| folder.out(&format!("superk compare a.fa {table} | cut -f 3-"));
    assert_eq!(compared("<(cat f.kff)"), compared("f.kff"));
}

#[test]
fn splitting_a_table_needs_leave_to_drop_its_counts() {
    let folder = with_tables();
    for inputs in ["t.kff", "a.fa t.kff", "a.fa <(gzip < t.kff)"] {
        folder.says(&format!("superk split {inputs} > out"), 2, &["--drop-counts"]);
        folder.says(&format!("superk partition {inputs} -o bins"), 2, &["--drop-counts"]);
        assert!(folder.read("out").is_empty() && !folder.path("bins").exists());
    }
    assert_eq!(folder.out("superk t.kff --drop-counts -q 2>&1"), ">1 AAA\nAAA\n>2 AAT\nAAT\n");
    folder.out("superk partition t.kff --drop-counts -o bins; superk a.fa -k 3 -o runs.kff");
    assert_eq!(folder.out("superk count bins/*.kff"), "AAA\t1\nAAT\t1\n");
    assert_eq!(folder.out("superk runs.kff -q 2>&1 > /dev/null"), "");
    folder.says("superk minimizers t.kff", 0, &["warning", "whatever its count"]);
}

#[test]
fn a_name_that_promises_another_format_is_refused_before_any_work() {
    let folder = with_tables();
    folder.write("bad.fa", ">a\nA?\n");
    for command in [
        "histogram bad.fa --plot p.PDF",
        "histogram bad.fa -o h.kff",
        "histogram bad.fa --report r.tsv",
        "count bad.fa --format fasta -o t.csv.gz",
        "count bad.fa --format kff -o t.tsv",
        "import bad.fa --format fasta -o i.kff",
        "combine union t.kff --format tsv -o u.kff",
        "split bad.fa -o s.fq.gz",
        "split bad.fa -o s.bam",
        "split bad.fa -o s.fa.zip",
        "split bad.fa -o s.tar.gz",
        "split bad.fa -o s.fa.gz.xz",
        "split bad.fa --format fasta -o s.bed",
        "unitigs bad.fa --format gfa -o u.fa",
        "filter t.kff bad.fa -o kept.fq",
        "stats bad.fa --json -o s.tsv",
        "survey bad.fa --json -o s.tsv",
        "qv t.kff bad.fa --json -o q.tsv",
        "compare t.kff bad.fa --json -o c.tsv",
        "info t.kff --json -o i.tsv",
        "reduce bad.fa --json -o r.tsv",
        "loglik bad.fa --json -o l.tsv",
        "scan bad.fa -o s.json",
        "scan bad.fa --format text -o s.npy",
        "simulate -o reads.fa",
    ] {
        folder.says(&format!("superk {command}"), 2, &[command.rsplit(' ').next().unwrap()]);
    }
    assert_eq!(folder.names(), ["a.fa", "bad.fa", "f.kff", "t.kff"]);
    for command in [
        "count a.fa -k 3 -o t.fna.gz --histogram h.histo --plot p.svg --report r.json",
        "split a.fa -k 3 --format kff -o s.txt",
        "split a.fa -k 3 --format bed -o s.tsv",
        "stats a.fa -k 3 --json -o /dev/null",
        "scan a.fa --of gc --format npy -o s.NPY",
    ] {
        assert_eq!(folder.out(&format!("superk {command} -q 2>&1")), "", "{command}");
    }
    folder.out("superk filter t.kff /dev/null -o none.fa");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn an_output_is_what_its_name_promises() {
    let folder = with_tables();
    folder.out("superk simulate genome --bases 9000 | superk count -o all.kff");
    folder.out("superk count all.kff -o all.tsv");
    for (extension, magic) in
        [("bz2", &b"BZh"[..]), ("XZ", b"\xfd7zXZ"), ("bgz", b"\x1f\x8b\x08\x04")]
    {
        folder.out(&format!(
            "superk count all.kff -o t.tsv.{extension}; superk import t.tsv.{extension} | cmp - all.tsv
             superk count t.kff -o t.kff.{extension}; superk count t.kff.{extension} | cmp - <(superk count t.kff)
             superk count /dev/null -o none.{extension}; superk count none.{extension}"
        ));
        for name in ["t.tsv", "t.kff", "none"] {
            let bytes = std::fs::read(folder.path(&format!("{name}.{extension}"))).unwrap();
            assert!(bytes.starts_with(magic), "{name}.{extension}");
        }
    }
    folder.out("superk histogram t.kff -o h.tsv; superk stats a.fa -k 3 -o s.tsv");
    assert_eq!(folder.read("h.tsv"), "2\t2\n");
    assert!(folder.read("s.tsv").starts_with("reads\t1\nbases\t6\n"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn bgzf_that_may_be_cut_is_read_only_on_request() {
    let folder = Folder::new();
    folder.out("superk $SAMPLE -o runs.fa.bgz; head -c -28 runs.fa.bgz > cut.gz");
    folder.says("superk count cut.gz", 1, &["cut.gz", "end block", "--allow-truncated"]);
    folder.says("cat cut.gz | superk histogram --allow-truncated > h", 0, &["may be missing"]);
    assert_eq!(folder.read("h"), folder.out("superk histogram $SAMPLE"));
}

#[test]
fn a_record_without_a_name_gets_its_number_except_from_filter() {
    let folder = with_tables();
    folder.write("n.fa", ">\nAAC\n>b\nAAC\n").write("n.fq", "@ \nAAC\n+\nIII\n");
    for command in [
        "split -k 3 --format bed",
        "minimizers -k 3",
        "stats -k 3 -o /dev/null --per-read -",
        "query t.kff --reads",
        "qv t.kff -o /dev/null --errors -",
        "qv t.kff -o /dev/null --per-sequence -",
    ] {
        let names = folder.out(&format!("superk {command} n.fa | tail -n 2 | cut -f 1"));
        assert_eq!(names, "unnamed_1\nb\n", "{command}");
    }
    assert!(folder.out("superk n.fa n.fq -k 3 --names").ends_with(">unnamed_3:0-3 AAC\nAAC\n"));
    assert_eq!(folder.out("superk filter n.fa n.fa -k 3"), folder.read("n.fa"));
}

#[test]
fn a_plot_is_xml_whatever_the_names() {
    let folder = with_tables();
    folder.write("x\u{ffff}<&.fa", ">a\nAAAT\n");
    folder.out("superk compare a.fa x*.fa -k 3 --plot p.svg");
    assert!(folder.read("p.svg").contains("x\u{fffd}&lt;&amp;"));
}

#[test]
fn a_list_takes_comments_and_cells_but_drops_no_file() {
    let folder = Folder::new();
    folder.write("a", ">a\nACG\n").write("#1", ">one\nACG\n").write("b,", ">b\nACG\n");
    folder.write("list", "# run 2\n\"a\",\n,\n  #a\n#1\nb,\n");
    assert_eq!(folder.out("superk @list -k 3 --format bed | cut -f 1"), "a\none\nb\n");
    folder.write("list", "# none\n").says("superk @list", 1, &["no files"]);
    folder.write("list", "# old\ra\r").says("superk @list", 1, &["line 1", "CR"]);
}

#[test]
fn the_databases_of_other_counters_are_named() {
    let folder = Folder::new();
    folder.out("mkdir m.meryl; touch m.meryl/merylIndex f.ktab");
    for (path, way) in [("m.meryl", "meryl print"), ("f.ktab", "Tabex"), ("f", "Tabex")] {
        for command in ["info", "count", "import"] {
            folder.says(&format!("superk {command} {path}"), 1, &[path, way]);
        }
    }
}
