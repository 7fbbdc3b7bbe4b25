//! The values of a statistic, with the device that computes it.

use rayon::ThreadPool;

use super::calculator::Calculator;
use super::values::Values;
use super::{cpu, gpu};
use crate::error::Result;
use crate::gpu::Device;

/// What is computed on, and where.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub values: Values<'a>,
    pub device: Device,
    pub pool: &'a ThreadPool,
}

impl Job<'_> {
    pub(super) fn engine(self) -> Result<Box<dyn Calculator>> {
        Ok(match self.device {
            Device::Cpu => Box::new(cpu::CpuCalculator),
            Device::Gpu(gpu) => Box::new(gpu::GpuCalculator::new(gpu)?),
        })
    }
}
