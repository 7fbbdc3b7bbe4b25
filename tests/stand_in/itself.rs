//! Tests that the stand-in computes as a card does, and catches what it is there to catch.

use crate::on_stand_in;
use crate::support::Folder;

const ABORTED: i32 = 134;

fn launching(kernel: &str) -> String {
    on_stand_in(&format!("ulimit -c 0; $STAND_IN/self_test {kernel} || exit"))
}

#[test]
fn sound_kernels_give_what_cuda_defines() {
    for kernel in ["built_ins", "collectives", "shared_memory_is_the_blocks_own"] {
        assert_eq!(Folder::new().out(&launching(kernel)), "", "{kernel}");
    }
}

#[test]
fn kernels_that_rely_on_luck_give_wrong_results() {
    for kernel in ["trusts_card_memory", "trusts_shared_memory", "lacks_a_syncwarp"] {
        assert!(Folder::new().out(&launching(kernel)).contains("wrong"), "{kernel}");
    }
}

#[test]
fn faulty_kernels_abort_with_their_name() {
    for (kernel, fault) in [
        ("overruns_card_memory", "heap-buffer-overflow"),
        ("overruns_shared_memory", "global-buffer-overflow"),
        ("misaligns_a_vector", "misaligned address"),
        ("shifts_too_far", "shift exponent 32"),
        ("splits_a_barrier", "different barriers"),
        ("deadlocks", "deadlock:"),
    ] {
        Folder::new().says(&launching(kernel), ABORTED, &[kernel, fault]);
    }
}
