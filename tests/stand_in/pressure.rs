//! Another program takes the card's memory after the reads have been packed.

use crate::{folder_with_reads, on_stand_in};

/// Counting, sorting and formatting make more than this many of a run's last allocations.
const LAST_ALLOCATIONS: usize = 20;

#[test]
fn count_goes_on_when_any_of_its_last_allocations_fails() {
    let folder = folder_with_reads();
    let count = "superk count reads.fq.gz -k 21 -t 1";
    folder.out(&format!("{count} --device cpu -o expected.kff"));
    let run = |settings: &str| {
        let script = format!("export {settings}; {count} --device gpu -o out.kff");
        folder.out(&on_stand_in(&script));
        folder.out("cmp expected.kff out.kff && rm out.kff");
    };
    run("STAND_IN_LOG=calls");
    let allocations = folder.read("calls").matches("cuMemAlloc_v2").count();
    for allocation in (1..=allocations).rev().take(LAST_ALLOCATIONS) {
        run(&format!("STAND_IN_LOG=calls STAND_IN_FAIL=cuMemAlloc_v2:2:{allocation}"));
        assert!(folder.read("calls").contains("cuMemAlloc_v2 2"), "allocation {allocation}");
    }
}
