//! The split engines on packed input at k=31: each CPU level on one thread, and the GPU kernel with
//! its data resident. To have simd-minimizers beside them:
//!
//!     RUSTFLAGS="-C target-cpu=x86-64-v3" cargo bench --bench engines --features simd-minimizers

use superk::internal::{Batch, Gpu, GpuSplit, Level, median, seconds, split_on_cpu};
use superk::{Error, Order, Params};

const K: usize = 31;
const READ: usize = 150;
const SETTINGS: [(usize, Order); 3] = [(4, Order::Lex), (11, Order::Lex), (11, Order::Hash)];
/// As many bases as a chunk of FASTQ has.
const BATCH: usize = 3000 * READ;

fn random_bases(count: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut bases = vec![0; count];
    rng.fill(&mut bases);
    bases.iter_mut().for_each(|base| *base = b"ACGT"[usize::from(*base % 4)]);
    bases
}

fn batch_of(bases: &[u8]) -> Batch {
    Batch::of(bases.chunks(READ)).expect("these are bases")
}

/// Seconds for canonical super-k-mers, each batch taken as one sequence.
#[cfg(feature = "simd-minimizers")]
fn peer(bases: &[u8], m: usize) -> Result<Option<f64>, Error> {
    use simd_minimizers::packed_seq::{PackedSeqVec, SeqVec};
    let batches = Vec::from_iter(bases.chunks(BATCH).map(PackedSeqVec::from_ascii));
    let (mut positions, mut starts) = (Vec::new(), Vec::new());
    let mut split = |batch: &PackedSeqVec| {
        positions.clear();
        starts.clear();
        simd_minimizers::canonical_minimizers(m, K - m + 1)
            .super_kmers(&mut starts)
            .run(batch.as_slice(), &mut positions);
    };
    median(7, || seconds(|| Ok(batches.iter().map(&mut split).count()))).map(Some)
}

#[cfg(not(feature = "simd-minimizers"))]
fn peer(_: &[u8], _: usize) -> Result<Option<f64>, Error> {
    Ok(None)
}

fn on_cpu() -> Result<(), Error> {
    let bases = random_bases(40 * BATCH);
    let (batches, mut runs) = (Vec::from_iter(bases.chunks(BATCH).map(batch_of)), Vec::new());
    let nanoseconds = |seconds: f64| 1e9 * seconds / bases.len() as f64;
    for (m, order) in SETTINGS {
        let (params, peer) = (Params::new(K, m, order)?, peer(&bases, m)?);
        peer.inspect(|&peer| {
            println!("m={m} {order:?}\tsimd-minimizers\t{:.3} ns a base", nanoseconds(peer))
        });
        for level in Level::available() {
            let mut split = |batch: &Batch| split_on_cpu(level, batch.view(), params, &mut runs);
            let own = median(7, || seconds(|| Ok(batches.iter().map(&mut split).count())))?;
            let ratio = peer.map(|peer| format!("\t{:.2}x", peer / own)).unwrap_or_default();
            println!("m={m} {order:?}\t{level}\t{:.3} ns a base{ratio}", nanoseconds(own));
        }
    }
    Ok(())
}

fn on_gpu(gpu: &'static Gpu) -> Result<(), Error> {
    let (bases, mut engine) = (random_bases(6_000_000 * READ), GpuSplit::new(gpu)?);
    engine.upload(&batch_of(&bases))?;
    for (m, order) in SETTINGS {
        let params = Params::new(K, m, order)?;
        let time = median(15, || seconds(|| engine.split(params)))?;
        println!(
            "m={m} {order:?}\t{}\t{:.0} Gbases/s",
            gpu.name(),
            bases.len() as f64 / time / 1e9
        );
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    on_cpu()?;
    match Gpu::open(None) {
        Ok(gpu) => on_gpu(gpu)?,
        Err(reason) => println!("no GPU: {reason}"),
    }
    Ok(())
}
