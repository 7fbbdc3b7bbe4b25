//! No KFF file may cause a panic, and one that opens as a table must hold what its blocks do.
//!
//! The files in `tests/fixtures` are a good start for its corpus.

#![no_main]

use libfuzzer_sys::fuzz_target;

fuzz_target!(|bytes: &[u8]| {
    superk::internal::check_kff(bytes);
});
