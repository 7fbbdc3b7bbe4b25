//! Super-k-mers of sequencing reads, on a GPU or on the processor's vector units.
//!
//! The *minimizer* of a k-mer is the lowest of its m-mers in some [`Order`]. A *super-k-mer* is a
//! longest run of consecutive k-mers with the same minimizer, so each k-mer lies in exactly one.
//!
//! 1. Choose k, m and the order with [`Params`].
//! 2. Split a sequence with [`superkmers`], or stream a file with [`SuperKmers`].
//!
//! ```
//! use superk::{Order, Params};
//!
//! let params = Params::new(5, 3, Order::Lex)?;
//! for superkmer in superk::superkmers(b"GATTACAGGC", params)? {
//!     println!("{:?} {}", superkmer.range(), superkmer.minimizer());
//! }
//! # Ok::<(), superk::Error>(())
//! ```

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
// Much serves only the command. The default build finds what is really unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
mod bench;
mod buckets;
#[cfg(feature = "cli")]
mod cli;
mod count;
mod dna;
mod error;
#[allow(missing_docs, reason = "only `internal` exports it")]
mod gpu;
mod input;
mod kff;
#[allow(missing_docs, reason = "only `internal` exports it")]
mod numeric;
mod output;
mod pipeline;
mod simd;
mod spill;
mod split;
mod system;
mod table;
#[cfg(test)]
mod testing;

pub use dna::{Order, Params};
pub use error::Error;
pub use split::{SuperKmer, SuperKmers, superkmers};

/// What this package's binary and benchmarks need. It is not part of the API.
#[doc(hidden)]
pub mod internal {
    #[cfg(feature = "cli")]
    pub use crate::bench::{median, seconds};
    #[cfg(feature = "cli")]
    pub use crate::cli::{Allocator, main};
    pub use crate::dna::Batch;
    pub use crate::gpu::{Buffer, Frame, Gpu, Reduce, Scan, Sort, Stream, Sums};
    #[cfg(fuzzing)]
    pub use crate::input::probe::read_in_chunks;
    #[cfg(feature = "cli")]
    pub use crate::input::time_inflating;
    #[cfg(fuzzing)]
    pub use crate::input::{inflate_on_card, inflate_on_host};
    pub use crate::numeric::ecdf::{Card, Sample};
    pub use crate::numeric::gpu::{densities, draw};
    pub use crate::numeric::{Distribution, Draw, Normal, Random};
    pub use crate::simd::Level;
    pub use crate::split::cpu::split as split_on_cpu;
    pub use crate::split::gpu::Engine as GpuSplit;
}
