//! How every command reads and writes.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use serde_json::json;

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

/// Starts a run, and returns once it has read many reads and waits for more.
fn stalled(folder: &Folder, command: &str) -> Child {
    let mut command = folder.command(&format!("exec superk {command} -t 2 --device cpu"));
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // This is more than the pipe and the batches under way hold, so the outputs have been begun.
    let reads = b">a\nGATTACAGGCATCGATCAGCATTTAGCGGCATCAGC\n".repeat(200_000);
    child.stdin.as_mut().unwrap().write_all(&reads).unwrap();
    child
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_signal_leaves_nothing() {
    for (command, signal) in [
        ("split -o out.fa", libc::SIGTERM),
        ("split -o out.fa", libc::SIGUSR1),
        ("split -o out.fa --report r.json", libc::SIGKILL),
        ("partition -o a/b/bins", libc::SIGTERM),
        ("count -o out.kff --memory 1M --tmp-dir .", libc::SIGKILL),
    ] {
        let folder = Folder::new();
        let mut child = stalled(&folder, command);
        // Waiting would close the input, and let the run finish.
        let _input = child.stdin.take();
        folder.out(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(folder.names(), [""; 0], "{command}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn only_the_leftovers_of_a_killed_partition_give_way_to_the_next() {
    let folder = Folder::new();
    let again = "superk partition $SAMPLE -o bins --bins 2";
    let mut child = stalled(&folder, "partition -o bins --bins 1 --format fasta");
    folder.says(again, 2, &["another run"]);
    child.kill().unwrap();
    child.wait().unwrap();
    folder.write("bins/notes", "mine").says(again, 2, &["not empty"]);
    assert_eq!(folder.out("ls bins; rm bins/notes"), "bin-0.fa\nnotes\n");
    folder.out(again);
    folder.says(again, 2, &["not empty"]);
    assert_eq!(folder.out("ls -A bins"), "bin-0.kff\nbin-1.kff\nmanifest.json\n");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_failed_partition_removes_only_the_folders_that_it_made() {
    let folder = Folder::new();
    folder.write("bad.fa", ">a\nA?\n").out("mkdir a");
    for path in ["a/b/c/d", "a/b/../c/", "a"] {
        folder.says(&format!("superk partition $SAMPLE bad.fa -o {path}"), 1, &["bad.fa"]);
        assert_eq!(folder.out("find a"), "a\n");
    }
}

#[test]
fn a_new_file_follows_the_umask_and_a_replaced_one_keeps_its_mode() {
    let script = "umask 027; touch old; chmod 604 old; superk $SAMPLE -o old --report new";
    assert_eq!(Folder::new().out(&format!("{script}; stat -c %a new old")), "640\n604\n");
}

#[test]
fn threads_start_under_any_roomy_limit_on_address_space() {
    Folder::new().out(
        "for limit in $(seq 1000000 50000 1500000); do
             (ulimit -v $limit; superk histogram $FIXTURES/reads.fa -t 24 --device cpu)
         done",
    );
}

#[test]
fn an_endless_list_is_refused() {
    Folder::new().says("superk @/dev/zero", 1, &["/dev/zero", "line 1", "64 KiB"]);
}

#[test]
fn a_report_names_the_inputs() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nACGT\n").write("list", "a.fa\n./a.fa\n");
    folder.out("superk @list - -k 3 --report r.json < a.fa");
    assert_eq!(folder.json("r.json")["inputs"], json!(["a.fa", "./a.fa", "standard input"]));
}

#[test]
fn running_out_of_memory_is_an_error_and_leaves_nothing() {
    let folder = Folder::new();
    let script = "ulimit -v 400000; seq 3 | superk ecdf --points 100000000 -t 1 -o x --device cpu";
    folder.says(script, 1, &["out of memory"]);
    assert_eq!(folder.names(), [""; 0]);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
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
    for (word, command) in [("histo", "histogram"), ("cuont", "count"), ("Stat", "stats")] {
        let hint = format!("`superk {command}`");
        folder.says(&format!("superk {word} $SAMPLE --plot p.svg"), 2, &[&hint]);
    }
    for missing in ["reads", "count.fa"] {
        folder.says(&format!("superk {missing}"), 1, &["No such file"]);
    }
    folder.out("cp $SAMPLE counts; superk counts; superk help");
}

#[test]
fn a_reader_that_goes_away_ends_the_run_silently() {
    let script =
        "superk $SAMPLE 2> errors | head -n 1 > /dev/null || echo ${PIPESTATUS[0]}; cat errors";
    assert_eq!(Folder::new().out(script), "141\n");
}
