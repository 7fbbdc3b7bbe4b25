//! Puts batches back to back in a split engine, to be split as one. Waiting for the card after each
//! would cost more than the kernels.

use crate::dna::Packed;
use crate::error::Result;
use crate::gpu::SLOT;
use crate::split::gpu::GpuSplit;

/// Fills a split engine with batches from the host.
#[derive(Default)]
pub(super) struct BatchGatherer {
    /// The positions that hold batches.
    filled: usize,
    /// The bases and breaks of the last batches, which are copied together. The driver takes as long
    /// to queue a small copy as a large one, and serves one thread at a time.
    bases: Vec<u8>,
    breaks: Vec<u64>,
}

impl BatchGatherer {
    /// Begins anew after a `flush`, with room for at least this many positions.
    pub fn clear(&mut self, engine: &mut GpuSplit, positions: usize) -> Result<()> {
        self.filled = 0;
        engine.clear(positions)
    }

    pub fn has_room(&self, engine: &GpuSplit, batch: Packed) -> bool {
        self.filled + batch.positions() <= engine.room()
    }

    /// Adds a batch, and returns its first position.
    pub fn append(&mut self, engine: &mut GpuSplit, batch: Packed) -> Result<usize> {
        if self.bases.len() + batch.bases.len() > SLOT {
            self.flush(engine)?;
        }
        let start = self.filled;
        engine.words = (start + batch.end).div_ceil(16);
        self.filled = start + batch.positions();
        self.bases.extend_from_slice(batch.bases);
        self.breaks.extend_from_slice(batch.breaks);
        Ok(start)
    }

    /// Makes the engine ready to split.
    pub fn flush(&mut self, engine: &mut GpuSplit) -> Result<()> {
        let end = self.filled;
        let start = end - 4 * self.bases.len();
        engine.stream.upload(&self.bases, engine.packed.span(start / 4..end / 4))?;
        engine.stream.upload(&self.breaks, engine.breaks.span(start / 64..end / 64))?;
        self.bases.clear();
        self.breaks.clear();
        Ok(())
    }
}
