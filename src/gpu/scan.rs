//! Device-wide prefix sums.

use bytemuck::Pod;

use super::{Buffer, Gpu, Module, Span, Stream, module};
use crate::error::Result;

const THREADS: usize = 256;
/// The items that a block scans.
const TILE: usize = 32 * THREADS;

/// Integers wrap around. The last bits of a float sum may vary between runs.
pub trait Summand: Pod {
    const KERNEL: Module;
}

impl Summand for u32 {
    const KERNEL: Module = module!("scan_u32");
}

impl Summand for i64 {
    const KERNEL: Module = module!("scan_u64");
}

impl Summand for u64 {
    const KERNEL: Module = module!("scan_u64");
}

impl Summand for f64 {
    const KERNEL: Module = module!("scan_f64");
}

/// Whether an item's sum includes the item.
#[derive(Clone, Copy, Debug)]
pub enum Sums {
    Inclusive,
    Exclusive,
}

pub struct Scan {
    /// The total, then the look-back states.
    states: Buffer<u64>,
}

impl Scan {
    /// The words of a block's look-back state.
    pub(crate) const STATE: usize = 4;
    pub fn new(gpu: &'static Gpu) -> Self {
        Self { states: Buffer::empty(gpu) }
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
        let (to, own_states) = (to.span(0..from.len()), states.span(1..states.len()));
        let arguments =
            [from.at(), to.at(), from.len() as u64, sums as u64, own_states.at(), states.at()];
        // SAFETY: both spans hold the items, and each block has its states.
        unsafe { stream.launch(&T::KERNEL, T::KERNEL.name, blocks, THREADS, &arguments) }?;
        Ok(states.cast().span(0..1))
    }
}
