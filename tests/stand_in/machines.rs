//! Drivers and cards as users have them: newer, older, hidden by a stub, broken or full.

use crate::support::Folder;
use crate::{folder_with_reads, on_stand_in};

/// A command that lists the driver calls that the stand-in has.
const CALLS: &str = "nm -D --defined-only -j $STAND_IN/libcuda.so.1 | grep ^cu";

/// The device that counts the reads, and what superk said. The counts must be right.
///
/// `auto` expects a pipe to be long, and so wants a GPU for it.
fn counts_on(settings: &str, device: &str) -> (String, String) {
    let folder = folder_with_reads();
    let expected = folder.out("superk count reads.fq.gz --device cpu");
    let count = format!("superk count -t 2 --device {device} --report report.json 2> said");
    let found = folder.out(&on_stand_in(&format!("{settings}; zcat reads.fq.gz | {count}")));
    assert!(found == expected, "{settings}");
    let device = folder.json("report.json")["device"].as_str().unwrap().to_owned();
    (device, folder.read("said"))
}

fn is_refused(settings: &str, device: &str, words: &[&str]) {
    let folder = folder_with_reads();
    let script = format!("{settings}; superk count reads.fq.gz --device {device} -o out.tsv");
    folder.says(&on_stand_in(&script), 1, words);
    assert_eq!(folder.names(), ["reads.fq.gz"]);
}

#[test]
fn auto_takes_a_working_card() {
    let (device, said) = counts_on("true", "auto");
    assert_eq!(device, "gpu:0");
    assert!(said.contains("stand-in") && !said.contains("warning"), "{said}");
}

#[test]
fn codes_newer_than_cuda_12_0_are_ordinary_errors() {
    // No release of CUDA has given the last code a meaning.
    for code in ["226", "919", "987"] {
        for call in ["cuInit", "cuDevicePrimaryCtxRetain", "cuLibraryLoadData", "cuLaunchKernel"] {
            is_refused(&format!("export STAND_IN_FAIL={call}:{code}"), "gpu", &[code]);
        }
        assert_eq!(counts_on(&format!("export STAND_IN_FAIL=cuInit:{code}"), "auto").0, "cpu");
    }
}

/// Puts a library of this name first on the search path. Like the toolkit's stub, it calls itself
/// `libcuda.so.1`, and each of its calls answers `CUDA_ERROR_STUB_LIBRARY`.
fn stub_named(name: &str) -> String {
    format!(
        "for call in $({CALLS}); do
            echo \"int $call(void) {{ return 34; }}\"
        done | LD_PRELOAD= gcc -shared -fPIC -Wl,-soname,libcuda.so.1 -x c - -o {name}
        export LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH"
    )
}

#[test]
fn the_toolkits_stub_does_not_hide_the_driver() {
    assert_eq!(counts_on(&stub_named("libcuda.so"), "gpu").0, "gpu:0");
}

#[test]
fn a_stub_that_cannot_be_passed_over_is_named() {
    let script = format!("{}; TMPDIR=missing superk devices", stub_named("libcuda.so"));
    let listed = Folder::new().out(&on_stand_in(&script));
    assert!(listed.contains("stubs folder out of LD_LIBRARY_PATH"), "{listed}");
}

#[test]
fn a_stub_in_place_of_the_driver_is_a_machine_without_a_card() {
    let (device, said) = counts_on(&stub_named("libcuda.so.1"), "auto");
    assert_eq!(device, "cpu");
    assert!(!said.contains("warning"), "{said}");
}

/// cudarc would panic at the first use of a missing call. The stand-in has every call that superk
/// makes, so this test also finds one that is not looked up beforehand.
#[test]
fn a_driver_that_lacks_any_call_is_named() {
    let folder = folder_with_reads();
    let calls = folder.out(&on_stand_in(CALLS));
    assert!(calls.contains("cuLaunchKernel"), "{calls}");
    for call in calls.lines() {
        let script = format!(
            r"LC_ALL=C sed 's/\x00{call}\x00/\x00no{}\x00/g' $STAND_IN/libcuda.so.1 > libcuda.so.1
            LD_LIBRARY_PATH=$PWD superk count reads.fq.gz --device gpu",
            &call[2..]
        );
        folder.says(&on_stand_in(&script), 1, &[&format!("lacks {call},"), "driver 525"]);
    }
}

#[test]
fn an_old_driver_or_card_is_named() {
    for (settings, words) in [
        ("export STAND_IN_VERSION=11080", ["11.8", "driver 525"]),
        ("export STAND_IN_CAPABILITY=70", ["7.0", "7.5"]),
    ] {
        is_refused(settings, "gpu", &words);
        assert_eq!(counts_on(settings, "auto").0, "cpu");
    }
}

#[test]
fn an_old_card_gives_way_to_a_newer_one() {
    assert_eq!(counts_on("export STAND_IN_CARDS=2 STAND_IN_CAPABILITY=61,80", "gpu").0, "gpu:1");
}

#[test]
fn auto_takes_the_cpu_when_kernels_cannot_load() {
    let settings = "export STAND_IN_FAIL=cuLibraryLoadData:221";
    let (device, said) = counts_on(settings, "auto");
    assert_eq!(device, "cpu");
    assert!(said.contains("warning") && said.contains("221"), "{said}");
    is_refused(settings, "gpu", &["cannot load", "221"]);
}

#[test]
fn the_card_with_the_most_free_memory_is_taken() {
    for (free, expected) in [("0,900,0", "gpu:1"), ("9,700,900", "gpu:2"), ("900,700,9", "gpu:0")] {
        let settings = format!("export STAND_IN_CARDS=3 STAND_IN_FREE={free}");
        assert_eq!(counts_on(&settings, "auto").0, expected, "{free}");
        assert_eq!(counts_on(&settings, "gpu").0, expected, "{free}");
    }
}

#[test]
fn a_card_that_is_asked_for_is_taken_or_refused() {
    let settings = "export STAND_IN_CARDS=3 STAND_IN_FREE=0,700,900";
    assert_eq!(counts_on(settings, "gpu:1").0, "gpu:1");
    is_refused(settings, "gpu:0", &["out of memory"]);
    is_refused(settings, "gpu:3", &["gpu:2"]);
}

#[test]
fn auto_takes_the_cpu_when_every_card_is_full() {
    assert_eq!(counts_on("export STAND_IN_CARDS=2 STAND_IN_FREE=0,9", "auto").0, "cpu");
}
