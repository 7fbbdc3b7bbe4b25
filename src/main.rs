//! The `superk` binary. It compiles the command as a module of its own, so the command can use only
//! the library's public API.

mod cli;

use std::env;
use std::process::ExitCode;

use superk::command::Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// The loader runs this before any thread starts, and before Rust's runtime first allocates.
#[cfg(target_os = "linux")]
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: unsafe extern "C" fn() = Allocator::fit_address_space;

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { cli::run(&Vec::from_iter(env::args_os())) }.into()
}
