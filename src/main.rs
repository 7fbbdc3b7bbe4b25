use std::env;
use std::process::ExitCode;

use superk::command::{self, Allocator};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// The loader runs this before any thread starts, and before Rust's runtime first allocates.
#[cfg(target_os = "linux")]
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: unsafe extern "C" fn() = Allocator::fit_address_space;

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { command::run(&Vec::from_iter(env::args_os())) }.into()
}
