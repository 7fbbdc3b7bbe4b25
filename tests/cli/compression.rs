//! `.gz` output, on either device.

use crate::support::Folder;

/// Each command, with its outputs.
const COMMANDS: [(&str, &[&str]); 8] = [
    ("filter table.fa reads.fq --invert -o a.fq.gz --rest b.fq.gz", &["a.fq.gz", "b.fq.gz"]),
    ("filter table.fa windows.fq --invert -o a.fq.gz", &["a.fq.gz"]),
    ("filter table.fa table.fa -o a.fa.gz", &["a.fa.gz"]),
    (
        "filter table.fa r_1.fq r_2.fq --invert -o a.fq.gz --mates-output b.fq.gz",
        &["a.fq.gz", "b.fq.gz"],
    ),
    ("split r_1.fq -o a.fa.gz", &["a.fa.gz"]),
    ("count table.fa -o a.tsv.gz", &["a.tsv.gz"]),
    ("count r_1.fq -o a.kff.gz", &["a.kff.gz"]),
    ("unitigs r_1.fq --min-count 1 -o a.fa.gz", &["a.fa.gz"]),
];

/// Real reads; the same with CRLF, blanks after headers and no last line end; and as mates.
fn folder_of_reads() -> Folder {
    let folder = Folder::new();
    folder.out(
        r#"gzip -dc $SAMPLE > all.fq; head -n 2400 all.fq > reads.fq
        awk 'NR % 4 == 2 && NR < 400 { print ">" NR; print }' reads.fq > table.fa
        sed -e '1~8s/$/ \t/' -e 's/$/\r/' reads.fq | head -c -2 > windows.fq
        for mate in 1 2; do
            awk -v mate=$mate '{ print NR % 4 == 1 ? "@r" NR "/" mate : NR % 4 == 3 ? "+" : $0 }' \
                reads.fq > r_$mate.fq
        done"#,
    );
    folder
}

/// Checks a command's outputs against its plain ones on the CPU, and returns the bytes of those.
fn check(folder: &Folder, command: &str, outputs: &[&str], device: &str) -> u64 {
    folder.out(&format!("superk {} --device cpu", command.replace(".gz", "")));
    folder.out(&format!("superk {command} --device {device} --report r.json"));
    let number = |command: String| folder.out(&command).trim().parse::<u64>().unwrap();
    let check_output = |output: &&str| {
        let plain = output.trim_end_matches(".gz");
        folder.out(&format!("gzip -dc {output} | cmp - {plain}"));
        for member in [format!("head -c 14 {output}"), format!("tail -c 28 {output} | head -c 14")]
        {
            assert_eq!(folder.out(&format!("{member} | tail -c 2")), "BC", "{command}");
        }
        let size = number(format!("wc -c < {output}"));
        assert!(size <= number(format!("gzip -1 < {plain} | wc -c")) * 11 / 10, "{command}");
        number(format!("wc -c < {plain}"))
    };
    outputs.iter().map(check_output).sum()
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn gz_is_bgzf_and_about_as_small_as_gzip_makes_it() {
    let folder = folder_of_reads();
    for (command, outputs) in COMMANDS {
        check(&folder, command, outputs, "cpu");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn reads_that_are_kept_far_apart_are_compressed_together() {
    let command = "filter table.fa all.fq --min-share 1 --chunk-size 4096 -o a.fq.gz";
    check(&folder_of_reads(), command, &["a.fq.gz"], "cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_deflates_its_jobs_output() {
    let folder = folder_of_reads();
    for (command, outputs) in COMMANDS {
        let bytes = check(&folder, command, outputs, "gpu");
        let deflated = folder.json("r.json")["bytes_deflated_on_gpu"].as_u64().unwrap();
        assert!((bytes * 9 / 10..=bytes).contains(&deflated), "{command}: {deflated} of {bytes}");
    }
}
