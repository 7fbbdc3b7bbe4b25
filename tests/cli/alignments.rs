//! SAM and CRAM as input, and the reference of CRAM.

use crate::support::Folder;

/// The fixtures, with their reference under another name than their headers give.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.out("cp $FIXTURES/alignments/* .; mv reference.fa genome.fa");
    folder
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn every_job_reads_them_as_bam() {
    let folder = folder();
    for job in [
        "superk -k 9 --names INPUT",
        "superk count -k 9 INPUT",
        "superk count -k 9 --min-quality 10 INPUT",
        "superk filter -k 21 genome.fa INPUT",
        "superk filter -k 21 --min-count 1 INPUT genome.fa",
        "superk query -k 9 genome.fa --reads INPUT",
    ] {
        let expected = folder.out(&job.replace("INPUT", "reads.bam"));
        assert!(expected.lines().count() > 2, "{job}");
        for input in [
            "reads.sam",
            "<(grep -v '^@' reads.sam | gzip)",
            "embedded.cram",
            "<(cat plain.cram)",
            "sliced.cram --reference genome.fa -t 3",
            "mixed.cram --reference <(gzip -c genome.fa)",
        ] {
            assert_eq!(folder.out(&job.replace("INPUT", input)), expected, "{job} {input}");
        }
    }
}

#[test]
fn bam_output_has_their_records() {
    let folder = folder();
    folder.write("other.fa", ">a\nGATTACAGGCTTAACCGTATGCCATGAGTCAATCGGA\n");
    let keep_all = "superk filter --invert other.fa";
    let expected = folder.out(&format!("{keep_all} reads.bam"));
    assert!(expected.contains("@changed\tMM:Z:C+m,0;\tML:B:C,200\n"));
    for input in ["reads.sam", "plain.cram", "sliced.cram --reference genome.fa"] {
        let script = format!("{keep_all} {input} -o kept.bam; {keep_all} kept.bam");
        assert_eq!(folder.out(&script), expected, "{input}");
    }
    folder.says(&format!("grep -v '^@' reads.sam | {keep_all} -o kept.bam"), 2, &["header"]);
}

#[test]
fn the_header_names_a_reference_and_nothing_is_written_beside_it() {
    let folder = folder();
    let expected = folder.out("superk count reads.bam");
    for save in ["cat", "gzip", r"sed 's/$/\r/'", r"(printf '\xef\xbb\xbf\n'; cat)"] {
        folder.out(&format!("{save} < genome.fa > reference.fa"));
        let names = folder.names();
        assert_eq!(folder.out("superk count sliced.cram"), expected, "{save}");
        assert_eq!(folder.names(), names);
    }
}

#[test]
fn a_missing_or_different_reference_is_refused() {
    let folder = folder();
    folder.out("sed '/^>two/,$d' genome.fa > part.fa; sed '2s/A/C/' genome.fa > other.fa");
    for cram in ["sliced.cram", "mixed.cram"] {
        folder.says(&format!("superk {cram}"), 1, &[cram, "reference.fa", "--reference"]);
        for (fasta, cause) in [
            ("part.fa", "no sequence two"),
            ("other.fa", "MD5"),
            ("reads.sam", "not FASTA"),
            ("absent.fa", "No such file"),
        ] {
            folder.says(&format!("superk count {cram} --reference {fasta}"), 1, &[fasta, cause]);
        }
    }
    folder.says("superk mixed.cram --reference genome.fa -o genome.fa", 2, &["genome.fa"]);
}

#[test]
fn cram_without_its_end_or_of_another_version_is_refused() {
    let folder = folder();
    folder.out("head -c -38 plain.cram > cut.cram");
    folder.says("superk count cut.cram --allow-truncated", 1, &["cut.cram", "end-of-file"]);
    folder.says("cat plain.cram plain.cram | superk count", 1, &["second CRAM"]);
    folder.says(r"(printf 'CRAM\2\1'; tail -c +7 plain.cram) | superk", 1, &["2.1", "samtools"]);
}

#[test]
fn screen_does_not_pass_over_a_reference_that_was_meant_to_be_looked_for() {
    let folder = folder();
    let flags = "--reference genome.fa $SAMPLE";
    folder.says(&format!("superk screen reads.bam {flags}"), 2, &["genome.fa", "no input is CRAM"]);
    assert_eq!(folder.out(&format!("superk screen mixed.cram {flags}")).lines().count(), 2);
}
