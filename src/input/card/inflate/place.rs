//! Stores the tokens of segments that are known to be real.

use bytemuck::{Pod, Zeroable};

use super::measure::THREADS;
use crate::error::Result;
use crate::gpu::{Grid, Span, Stream, constant, kernels};

kernels! {
    pub(super) const MODULES = ["inflate_place"];
    fn place_tokens(
        words: Span<u8>,
        bytes: u32,
        placements: Span<Placement>,
        count: u32,
        symbols: Span<u16>,
    );
}

pub(super) const WARP: usize = constant!("block.cuh", WARP = 32);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Placement {
    /// The segment's first bit, and its first symbol.
    pub start: u32,
    pub offset: u32,
}

/// Queues the work.
///
/// # Safety
/// Each segment was measured as valid in this very data, and has room for its size in `symbols`.
pub(super) unsafe fn place(
    stream: &Stream,
    data: Span<u8>,
    placements: Span<Placement>,
    symbols: Span<u16>,
) -> Result<()> {
    stream.zero(symbols)?;
    let count = placements.len();
    let grid = Grid::new(count.div_ceil(THREADS / WARP), THREADS);
    // SAFETY: decoding the same bits again gives the size that the caller vouches for.
    unsafe {
        place_tokens(stream, grid, data, data.len() as u32, placements, count as u32, symbols)
    }
}
