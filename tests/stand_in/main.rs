//! The real binary on the stand-in driver, which plays the machines and faults that no card can.
//! Each test runs it many times, so only optimized builds have them.

#![cfg(all(feature = "cli", not(debug_assertions), target_os = "linux", target_arch = "x86_64"))]

mod failures;
mod itself;
mod machines;
mod pressure;
#[allow(dead_code, reason = "the tests in `cli` use the rest")]
#[path = "../cli/support.rs"]
mod support;

use std::sync::LazyLock;

use support::Folder;

/// The start of a script whose commands use the stand-in. `$STAND_IN` is the folder that holds it.
static STAND_IN: LazyLock<String> = LazyLock::new(|| {
    let variables = "STAND_IN LD_LIBRARY_PATH LD_PRELOAD ASAN_OPTIONS UBSAN_OPTIONS";
    let run = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stand_in/run.sh");
    let exports = Folder::new().out(&format!("'{run}' bash -c 'declare -p {variables}'"));
    exports + "unset CUDA_VISIBLE_DEVICES\n"
});

fn on_stand_in(script: &str) -> String {
    format!("{}{script}", *STAND_IN)
}

/// A folder with a few reads in `reads.fq.gz`.
fn folder_with_reads() -> Folder {
    let folder = Folder::new();
    folder.out("zcat $SAMPLE | sed -n 1,200p | gzip > reads.fq.gz");
    folder
}
