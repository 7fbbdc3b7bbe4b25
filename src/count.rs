//! Reads to sorted tables of exact k-mer counts.
//!
//! Counting reads its input once, on either device:
//!
//! 1. Split at a minimizer length that suits k, and pack the runs into records of a fixed size.
//! 2. Bring together the records of each small group of minimizers, and count each group in a hash
//!    table that fits a cache. All copies of a k-mer share a minimizer, so these counts are final.
//! 3. *Defer* what a table cannot settle, such as the parts of a very heavy group: its k-mers become
//!    weighted records, grouped by their own hash, and go through step 2 again.
//! 4. Sort the k-mers that are kept into the blocks of a table.
//!
//! [`Counting`] chooses the device and divides the memory, and a [`job::CountJob`] runs the steps.

mod api;
mod bins;
mod counting;
mod cpu;
mod gpu;
mod job;
mod memory;
mod options;
mod read_ahead;
mod record;
mod task;
#[cfg(test)]
mod tests;

pub use api::{count, count_sequences, histogram};
pub(crate) use counting::{Counting, least_memory, open_input};
pub(crate) use job::Counted;
pub use options::CountOptions;
