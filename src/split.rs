//! Reads to super-k-mers.
//!
//! An engine turns a batch into runs. Where a record spans two batches, the later one repeats the
//! last k-mer of the earlier one, so a run that crosses the cut shows in both and can be joined.

mod api;
pub(crate) mod counters;
pub(crate) mod cpu;
mod fasta_on_card;
mod format;
pub(crate) mod gpu;
mod job;
pub(crate) mod partition;
mod picks;
#[cfg(test)]
pub(crate) mod reference;
mod run;
mod seam;
mod stencil;
#[cfg(test)]
mod tests;
mod write;

pub use api::{SuperKmer, SuperKmers, superkmers, superkmers_into};
pub use format::SplitFormat;
pub(crate) use gpu::gpu_saving;
pub(crate) use job::SplitJob;
pub(crate) use run::{Run, SplitCounts};
