//! Files that belong together: mates, commas and the names of samples.

use serde_json::json;

use crate::simulation::{column, fasta, fastq, genome, mutated, reads};
use crate::support::Folder;

/// The paired reads, the table and the genome of a mother and of a father, and a child's reads.
fn family() -> Folder {
    let folder = Folder::new();
    let mut child = Vec::new();
    for (seed, name) in [(1, "mother"), (2, "father")] {
        let own = mutated(seed, &genome(0, 6000), 0.01);
        for mate in [1, 2] {
            let text = fastq(&reads(10 * seed + mate, &own, 20), &format!("/{mate}"));
            folder.write(&format!("{name}_R{mate}.fq"), text);
        }
        child.extend(reads(seed, &own, 2));
        folder.write(&format!("{name}.fa"), fasta(&[own]));
        folder.out(&format!("superk count {name}_R?.fq -k 21 -o {name}.kff"));
    }
    folder.write("child.fq", fastq(&child, ""));
    folder
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn mates_are_one_table_with_or_without_a_comma() {
    let folder = family();
    folder.write("list", "# the mother\nmother_R1.fq,mother_R2.fq\n");
    let expected = folder.out("superk qv mother.kff father.fa");
    for table in [
        "mother_R1.fq mother_R2.fq",
        "mother_R2.fq mother_R1.fq",
        "mother_R1.fq,mother_R2.fq",
        "@list",
    ] {
        assert_eq!(folder.out(&format!("superk qv {table} father.fa --report r.json")), expected);
        assert_eq!(
            folder.json("r.json")["parameters"]["samples"][0]["files"].as_array().unwrap().len(),
            2
        );
    }
    folder.says(
        "superk qv mother_R?.fq father.fa",
        0,
        &["mother_R1.fq,mother_R2.fq: reads", "at k=21"],
    );
    folder.says("superk qv mother_R?.fq", 2, &["no assembly"]);

    folder.out("superk trio mother.kff father.kff child.fq -o a; superk trio mother_R?.fq father_R?.fq child.fq -o b");
    assert!(folder.out("diff -r a b; zcat b/paternal.fq.gz").lines().count() > 4 * 50);
    folder.says("superk trio mother_R?.fq father_R?.fq -o c", 2, &["child's reads are missing"]);
    folder.says(
        "superk trio mother.kff mother.kff child.fq -o c",
        1,
        &["no solid k-mer", "one individual"],
    );
    assert!(!folder.path("c").exists());

    for command in ["compare", "matrix"] {
        let expected = folder.out(&format!("superk {command} mother.kff father.kff"));
        assert_eq!(
            folder.out(&format!("superk {command} mother_R?.fq father_R?.fq -k 21")),
            expected
        );
        assert_eq!(folder.out(&format!("superk {command} @list father.kff")), expected);
    }
    let apart = folder.out("superk compare mother_R?.fq father.fa --unpaired");
    assert_eq!(column(&apart, "a"), ["mother_R1", "mother_R1", "mother_R2"]);
}

#[test]
fn reads_among_the_assemblies_are_refused_with_the_right_command() {
    let folder = family();
    let advice = "superk qv mother_R1.fq,mother_R2.fq,child.fq father.fa";
    folder.says("superk qv mother_R?.fq child.fq father.fa", 2, &[advice]);
    folder.says("superk qv mother.kff father.fa <(cat child.fq)", 2, &["holds reads"]);
    folder.says("superk qv mother.kff father.kff", 2, &["father.kff holds k-mers"]);
    folder.says("superk qv mother.fa child.fq", 0, &["give the reads first"]);
}

#[test]
fn a_file_counts_once_in_a_sample_and_a_pipe_once_in_a_command() {
    let folder = Folder::new();
    folder
        .write("a.fa", ">a\nACGTTGCA\n")
        .write("b,c.fa", ">b\nAAAAC\n")
        .out("ln a.fa link.fa; mkfifo pipe");
    for arguments in [
        "count a.fa ./a.fa",
        "histogram a.fa,link.fa",
        "survey a.fa a.fa",
        "unitigs a.fa link.fa",
        "partition a.fa a.fa -o bins",
        "compare a.fa,a.fa b,c.fa",
        "qv a.fa,link.fa a.fa",
    ] {
        folder.says(&format!("superk {arguments} -k 5"), 2, &["a.fa is given twice"]);
    }
    for arguments in ["pipe pipe", "filter pipe pipe", "qv - /dev/stdin", "query pipe --reads pipe"]
    {
        folder.says(&format!("cat /dev/null | timeout 60 superk {arguments}"), 2, &["only once"]);
    }
    folder.says("superk count a.fa, link.fa", 2, &["no blank"]);
    assert_eq!(folder.out("superk count b,c.fa -k 5"), "AAAAC\t1\n");
    assert_eq!(folder.out("superk a.fa a.fa -k 8 --format bed").lines().count(), 2);
    let twice = "superk count a.fa -k 8 -o t.kff; superk combine union t.kff t.kff";
    assert_eq!(folder.out(twice), "ACGTTGCA\t2\n");
    let joined = "cp t.kff u.kff; superk query t.kff,u.kff ACGTTGCA; superk combine subtract t.kff,u.kff t.kff";
    assert_eq!(folder.out(joined), "ACGTTGCA\t2\n");
}

#[test]
fn names_tell_samples_apart_and_stay_in_their_cells() {
    let folder = family();
    folder.out("mkdir -p x/a x/b; cp mother.fa x/a/contigs.fa; cp father.fa x/b/contigs.fa");
    let rows = folder.out("superk compare x/?/contigs.fa");
    assert_eq!([column(&rows, "a"), column(&rows, "b")], [["a/contigs"], ["b/contigs"]]);

    folder.out("cp mother.fa hap_1.fa; cp father.fa $'hap\\t2\\n.fa'");
    let rows = folder.out("superk qv mother.kff hap_1.fa hap?2?.fa");
    assert_eq!(column(&rows, "assembly"), ["hap_1.fa", "hap\\t2\\n.fa", "all"]);
    folder.out("superk qv mother.kff hap?2?.fa -o rows.json");
    assert_eq!(folder.json("rows.json")[0]["assembly"], json!("hap\t2\n.fa"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_table_brings_its_k_from_a_pipe_in_any_place() {
    let folder = family();
    let shared =
        |samples: &str| column(&folder.out(&format!("superk compare {samples}")), "shared");
    let expected = shared("father.fa mother.kff");
    for samples in [
        "father.fa <(cat mother.kff)",
        "<(cat father.fa) <(gzip < mother.kff)",
        "father.fa - < mother.kff",
    ] {
        assert_eq!(shared(samples), expected, "{samples}");
    }
    // One writer fills named pipes in turn, so the second must not be waited for early.
    let in_turn = "mkfifo a b; (cat mother_R?.fq > a; cat father.fa > b) & timeout 60 superk compare a b -k 21";
    assert_eq!(column(&folder.out(in_turn), "shared"), expected);
}

#[test]
fn the_table_of_a_filter_takes_its_mate_along() {
    let folder = family();
    let joined = folder.out("superk filter mother_R1.fq,mother_R2.fq child.fq");
    assert!(!joined.is_empty());
    assert_eq!(folder.out("superk filter mother_R1.fq mother_R2.fq child.fq"), joined);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn two_files_of_one_parent_are_no_mother_and_father() {
    let folder = family();
    folder.out("cp mother_R1.fq m_L001.fq; cp mother_R2.fq m_L002.fq");
    let lanes = "superk trio m_L001.fq m_L002.fq father.kff child.fq -o bins --unpaired";
    folder.says(lanes, 2, &["lanes of one sample", "commas"]);
    folder.out("superk simulate --bases 6M | split -l 80000 -d - half");
    folder.says("superk trio half00 half01 child.fq -o bins", 1, &["one individual"]);
    assert!(!folder.path("bins").exists());
}

#[test]
fn reads_in_fasta_are_refused_among_the_assemblies() {
    let folder = family();
    for mate in [1, 2] {
        folder.write(&format!("r_{mate}.fa"), fasta(&reads(mate, &genome(0, 6000), 20)));
    }
    folder.says("superk qv r_1.fa r_2.fa mother.fa", 2, &["superk qv r_1.fa,r_2.fa mother.fa"]);
}

#[test]
fn mates_keep_their_mark_beside_an_assembly_of_their_name() {
    let rows = family().out("superk compare mother_R1.fq mother_R2.fq mother.fa");
    assert_eq!([column(&rows, "a"), column(&rows, "b")], [["mother_R1"], ["mother"]]);
}

#[test]
fn a_second_genome_among_the_reads_of_a_filter_is_refused_with_its_comma() {
    family().says("superk filter mother.fa father.fa child.fq", 1, &["mother.fa,father.fa"]);
}
