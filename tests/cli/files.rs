//! How every command reads and writes.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use crate::support::Folder;

#[test]
fn pipes_lists_and_files_are_read_in_order() {
    let folder = Folder::new();
    folder
        .write("a", ">a\nACGTT\n")
        .write("b b", "@b\nGGGTA\n+\nII#II\n")
        .write("list", "a\r\n\r\nb b\r\n");
    let script =
        "mkfifo pipe; gzip < a > pipe & superk @list pipe - -k 5 --format bed < 'b b' | cut -f 1";
    assert_eq!(folder.out(script), "a\nb\na\nb\n");
    assert_eq!(folder.out("superk count 'b b' -k 2 --min-quality 3"), "CC\t1\nTA\t1\n");
}

#[test]
fn bad_input_names_the_file_and_the_cause() {
    let folder = Folder::new();
    folder
        .write("short.fq", "@a\nACGT\n+\nIIII\n@b\nACGT\n+\nIII\n")
        .write("digits.fa", ">a\nAC\nA5\n");
    folder.out("head -c 700000 $SAMPLE > cut.gz; mkdir folder");
    for command in ["split", "count", "stats", "partition -o bins"] {
        for (file, cause) in [
            ("short.fq", "line"),
            ("digits.fa", "line 3"),
            ("cut.gz", "truncated"),
            ("folder", "directory"),
            ("none", "No such file"),
        ] {
            folder.says(&format!("superk {command} {file}"), 1, &[file, cause]);
        }
    }
    assert_eq!(folder.names(), ["cut.gz", "digits.fa", "folder", "short.fq"]);
}

#[test]
fn a_failed_run_keeps_the_older_file_and_leaves_nothing() {
    let folder = Folder::new();
    folder.write("old.fa", "older").write("bad.fa", ">a\nA?\n");
    folder.says("superk $SAMPLE bad.fa -o old.fa --report r.json", 1, &["bad.fa"]);
    folder.says("ulimit -f 100; superk $SAMPLE -o old.fa", 1, &["old.fa", "too large"]);
    folder.says("superk $SAMPLE > /dev/full", 1, &["standard output", "No space"]);
    folder.says("superk bad.fa -o ./bad.fa", 2, &["both an input and an output"]);
    assert_eq!(folder.read("old.fa"), "older");
    assert_eq!(folder.names(), ["bad.fa", "old.fa"]);
}

#[test]
fn a_signal_leaves_nothing() {
    for (command, signal) in [
        ("split -o out.fa", libc::SIGTERM),
        ("split -o out.fa", libc::SIGUSR1),
        ("partition -o bins", libc::SIGTERM),
        ("count -o out.kff --memory 1M --tmp-dir . --device cpu", libc::SIGTERM),
    ] {
        let folder = Folder::new();
        let mut child = folder
            .command(&format!("exec superk {command}"))
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut input = child.stdin.take().unwrap();
        input.write_all(&b">a\nGATTACAGGCATCGATCAGCATTTAGCGGCATCAGC\n".repeat(100_000)).unwrap();
        while folder.names().is_empty() {
            std::thread::sleep(Duration::from_millis(5));
        }
        folder.out(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(folder.names(), [""; 0], "{command}");
    }
}

#[test]
fn running_out_of_memory_is_an_error_and_leaves_nothing() {
    let folder = Folder::new();
    let script = "ulimit -v 400000; seq 3 | superk ecdf --points 100000000 -t 1 -o x --device cpu";
    folder.says(script, 1, &["out of memory"]);
    assert_eq!(folder.names(), [""; 0]);
}

#[test]
fn a_report_may_share_its_place_with_other_results() {
    let folder = Folder::new();
    folder.out("superk $SAMPLE -o /dev/null --report /dev/stderr 2> log");
    assert!(folder.read("log").starts_with('{') && folder.read("log").contains("}\nsuperk: "));
    folder.out("superk partition $SAMPLE -o bins --report bins/r.json");
    assert_eq!(folder.json("bins/r.json")["kmers"], 828_417);
    folder.says("echo '?' | superk partition -o failed --report failed/r.json", 1, &["not FASTA"]);
    assert_eq!(folder.names(), ["bins", "log"]);
}

#[test]
fn likely_slips_are_named() {
    let folder = Folder::new();
    folder.says("superk -q count $SAMPLE", 2, &["comes first", "superk count"]);
    folder.says("superk $SAMPLE -o out.fa.xz", 0, &["warning", ".xz"]);
    folder.says(r"printf '@HD\tVN:1.6\n@SQ\tSN:a\n' | superk", 1, &["SAM"]);
}

#[test]
fn doubtful_input_is_read_with_a_warning() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nACGTTGCAAGG\n").write("old.fq", "@a\nACGT\n+\nhhhB\n");
    folder.out("superk count a.fa -k 3 -o t.kff; superk count a.fa -k 3 --forward -o f.kff");
    folder.out("superk a.fa -k 3 -o runs.kff; superk count $SAMPLE -o dump.fa");
    for (command, warning) in [
        ("count old.fq -k 2 --min-quality 20", "old.fq: the qualities look like Phred+64"),
        ("count dump.fa", "dump.fa: this looks like a dump of counts"),
        ("split t.kff", "t.kff: this command drops the table's counts"),
        ("partition t.kff -o bins", "t.kff: this command drops the table's counts"),
        ("count f.kff", "f.kff: the table's two strands are added together"),
    ] {
        folder.says(&format!("superk {command} -q"), 0, &[warning]);
    }
    for command in
        ["count old.fq -k 2", "count f.kff --forward", "count t.kff runs.kff", "runs.kff"]
    {
        assert_eq!(folder.out(&format!("superk {command} -q 2>&1 > /dev/null")), "");
    }
}

#[test]
fn a_reader_that_goes_away_ends_the_run_silently() {
    let script =
        "superk $SAMPLE 2> errors | head -n 1 > /dev/null || echo ${PIPESTATUS[0]}; cat errors";
    assert_eq!(Folder::new().out(script), "141\n");
}
