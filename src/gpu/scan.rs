//! Device-wide prefix sums.

use bytemuck::Pod;

use super::buffer::{Buffer, Span};
use super::constant::constant;
use super::context::Gpu;
use super::grid::Grid;
use super::kernel::kernels;
use super::module::Module;
use super::stream::Stream;
use crate::error::Result;

kernels! {
    const MODULES = ["scan_u32", "scan_u64", "scan_f64"];
    fn scan<T: Summand>(
        from: Span<T>,
        to: Span<T>,
        count: u64,
        exclusive: bool,
        states: Span<u64>,
        total: Span<T>,
    ) = ["scan_u32", "scan_u64", "scan_f64"][T::KERNEL];
}

const THREADS: usize = constant!("scan.cuh", THREADS = 256);
/// The items that a block scans.
const TILE: usize = constant!("scan.cuh", ITEMS = 32) * THREADS;

/// A type of item that the card can scan.
///
/// Integers wrap around. The last bits of a float sum may vary between runs.
pub trait Summand: Pod {
    /// The type's index among the kernels of `scan`.
    const KERNEL: usize;
}

impl Summand for u32 {
    const KERNEL: usize = 0;
}

impl Summand for i64 {
    const KERNEL: usize = 1;
}

impl Summand for u64 {
    const KERNEL: usize = 1;
}

impl Summand for f64 {
    const KERNEL: usize = 2;
}

/// Whether an item's sum includes the item.
#[derive(Clone, Copy, Debug)]
pub enum Sums {
    /// Sums in which each ends with its own item.
    Inclusive,
    /// Sums in which each ends before its item, so the first is 0.
    Exclusive,
}

/// A single-pass prefix sum with decoupled look-back, and its scratch memory.
pub struct Scan {
    /// The total, then the look-back states.
    states: Buffer<u64>,
}

impl Scan {
    /// The words of a block's look-back state.
    pub(crate) const STATE: usize = constant!("look_back.cuh", STRIDE = 4);

    /// The modules for sums of 32 and of 64 bits.
    pub(crate) const INTEGER_MODULES: [&Module; 2] = [&MODULES[0], &MODULES[1]];

    pub fn new(gpu: &'static Gpu) -> Self {
        Self { states: Buffer::empty(gpu) }
    }

    /// A scan that takes no more memory for up to this many items.
    pub(crate) fn with_room(gpu: &'static Gpu, items: usize) -> Result<Self> {
        Ok(Self { states: Buffer::new(gpu, 1 + items.div_ceil(TILE) * Self::STATE)? })
    }

    /// Queues a scan into `to`, which may be `from`. Returns where the total will be.
    pub fn run<T: Summand>(
        &mut self,
        stream: &Stream,
        from: Span<T>,
        to: Span<T>,
        sums: Sums,
    ) -> Result<Span<'_, T>> {
        let blocks = from.len().div_ceil(TILE);
        let states = self.states.fit(1 + blocks * Self::STATE)?;
        stream.zero(states)?;
        let total = states.cast().span(0..1);
        let states = states.span(1..states.len());
        let to = to.span(0..from.len());
        let exclusive = matches!(sums, Sums::Exclusive);
        let grid = Grid::new(blocks, THREADS);
        // SAFETY: both spans hold the items, and each block has its states.
        unsafe { scan(stream, grid, from, to, from.len() as u64, exclusive, states, total) }?;
        Ok(total)
    }
}
