//! Statistics of a stream of values: prefix sums, moments, the normal likelihood and the ECDF.

pub(crate) mod cpu;
pub(crate) mod ecdf;
pub(crate) mod gpu;
mod normal;
mod random;
mod scan;
mod summary;
#[cfg(test)]
mod tests;
mod values;
mod writer;

use rayon::ThreadPool;

pub use normal::Normal;
pub use random::{Distribution, Draw, Random};
pub(crate) use summary::Summary;
pub use values::Measure;
pub(crate) use values::Values;
pub(crate) use writer::Writer;

use crate::error::Result;
use crate::gpu::Device;
use crate::input::numbers::Numbers;

/// A stretch of the values.
#[derive(Default)]
struct Block {
    numbers: Numbers,
    /// Random floats that the engine has yet to generate.
    draw: Option<Draw>,
}

/// One thread's means of computing. `load` comes first for each block.
trait Calculator: Send {
    fn load(&mut self, block: &mut Block) -> Result<()>;
    fn summarize(&mut self, block: &Block) -> Result<Summary>;
    /// Replaces the integers with their wrapping inclusive sums, and likewise the floats.
    fn scan(&mut self, block: &mut Block) -> Result<()>;
    /// Replaces the floats with their densities.
    fn densities(&mut self, block: &mut Block, normal: Normal) -> Result<()>;
}

/// What is computed on, and where.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub values: Values<'a>,
    pub device: Device,
    pub pool: &'a ThreadPool,
}

impl Job<'_> {
    fn engine(self) -> Result<Box<dyn Calculator>> {
        Ok(match self.device {
            Device::Cpu => Box::new(cpu::CpuCalculator),
            Device::Gpu(gpu) => Box::new(gpu::GpuCalculator::new(gpu)?),
        })
    }
}
