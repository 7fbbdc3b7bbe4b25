//! The counters of one batch, and what an engine does to fill them.

use bytemuck::{Pod, Zeroable};

use crate::dna::{Batch, Params};
use crate::error::Result;
use crate::split::{Run, SplitCounts};

/// What the runs with one minimizer hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Load {
    pub minimizer: u64,
    pub counts: SplitCounts,
}

/// The counters that a consumer needs, besides the totals.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wanted {
    pub per_run: bool,
    pub per_read: bool,
    pub loads: bool,
}

/// The counters of one batch.
#[derive(Default)]
pub(crate) struct BatchCounters {
    pub(super) totals: SplitCounts,
    pub(super) loads: Vec<Load>,
    /// The k-mers of each super-k-mer that ends in this batch.
    pub per_run: Vec<u64>,
    /// For each record that ends in this batch, from the first row on.
    pub per_read: Vec<SplitCounts>,
    /// Whether the first run began in an earlier batch, and whether the last goes on.
    pub(super) edges: (bool, bool),
}

/// An engine counts every run of the batch, and every k-mer that ends after the lead-in.
pub(super) trait Counter: Send {
    /// Returns the first and the last run, which it may leave out unless a record is cut.
    fn count(
        &mut self,
        batch: &Batch,
        params: Params,
        wanted: Wanted,
        into: &mut BatchCounters,
    ) -> Result<Option<(Run, Run)>>;
}
