//! The shape of a kernel's launch.

use super::constant::constant;

/// The blocks of a launch, and the threads of each. With no blocks, nothing is launched.
#[derive(Clone, Copy)]
pub struct Grid {
    pub blocks: usize,
    pub threads: usize,
}

impl Grid {
    pub fn new(blocks: usize, threads: usize) -> Self {
        Self { blocks, threads }
    }

    /// A thread for each item, and some more to fill the last block.
    pub fn each(items: usize) -> Self {
        const THREADS: usize = constant!("block.cuh", EACH_THREADS = 256);
        Self::new(items.div_ceil(THREADS), THREADS)
    }
}
