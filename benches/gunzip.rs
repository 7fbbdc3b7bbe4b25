//! The ceiling for gzipped input: the parallel decoder alone, on all cores.
//!
//!     cargo bench --bench gunzip -- reads.fq.gz

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::time::Instant;

#[global_allocator]
static ALLOCATOR: superk::internal::Allocator = superk::internal::Allocator;

fn main() -> Result<(), Box<dyn Error>> {
    let Some(path) = std::env::args().skip(1).find(|argument| argument != "--bench") else {
        println!("gunzip needs the path of a gzip file");
        return Ok(());
    };
    let (threads, started) = (std::thread::available_parallelism()?.get(), Instant::now());
    let decoder = rapidgzip_core::Decoder::builder().decoder_threads(threads).build()?;
    let (mut reader, mut buffer, mut bytes) =
        (decoder.reader(File::open(path)?)?, vec![0; 1 << 20], 0);
    while let count @ 1.. = reader.read(&mut buffer)? {
        bytes += count;
    }
    println!("{bytes} bytes in {:.2} s on {threads} threads", started.elapsed().as_secs_f64());
    Ok(())
}
