//! Inflating alone, checksums included: on all cores, and on a GPU that holds the file already.
//!
//!     cargo bench --bench gunzip -- reads.fq.gz...

use std::error::Error;
use std::io;
use std::path::Path;
use std::time::Instant;

use superk::command::Allocator;
use superk::internal::{Gpu, decompressed, median, time_inflating};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::open(None).inspect_err(|error| println!("{error}"));
    for path in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        let threads = std::thread::available_parallelism()?.get();
        let started = Instant::now();
        let bytes = io::copy(&mut decompressed(Path::new(&path), threads)?, &mut io::sink())?;
        let show = |seconds: f64, device: &str| {
            println!(
                "{path}: {seconds:.3} s, {:.1} GB/s on {device}",
                bytes as f64 / seconds / 1e9
            );
        };
        show(started.elapsed().as_secs_f64(), &format!("{threads} threads"));
        if let Ok(gpu) = gpu {
            let measure = || {
                let (inflated, seconds) = time_inflating(gpu, Path::new(&path))?;
                assert_eq!(inflated, bytes);
                Ok(seconds)
            };
            show(median(5, measure)?, gpu.name());
        }
    }
    Ok(())
}
