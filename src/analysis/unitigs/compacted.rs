//! What compaction gives on either device.

use crate::error::{Error, Result};
use crate::output::Output;
use crate::resources::Runtime;

/// Unitigs that are ready to be written.
pub(super) trait Compacted {
    /// The number of k-mers in each unitig.
    fn sizes(&mut self) -> Result<Vec<u32>>;

    /// Writes the unitigs, without GFA's header.
    fn write(&self, output: &mut Output, runtime: Runtime) -> Result<()>;
}

/// The error for a result that fails its own check.
pub(super) fn fault() -> Error {
    Error::Internal(
        "the unitigs do not hold each k-mer once: the hardware or superk is at fault".into(),
    )
}
