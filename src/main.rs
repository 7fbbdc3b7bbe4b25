use std::env;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: superk::internal::Allocator = superk::internal::Allocator;

/// The loader runs this before any thread starts, and before Rust's runtime first allocates.
#[cfg(target_os = "linux")]
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: unsafe extern "C" fn() = superk::internal::Allocator::fit_address_space;

fn main() -> ExitCode {
    // The driver starts a quarter sooner with one hardware queue than with its default eight.
    const QUEUES: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
    if env::var_os(QUEUES).is_none() {
        // SAFETY: no other thread exists yet.
        unsafe { env::set_var(QUEUES, "1") };
    }
    superk::internal::main()
}
