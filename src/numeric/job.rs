//! The values of a statistic, with the device that computes it.

use rayon::ThreadPool;

use super::calculator::Calculator;
use super::values::ValueSource;
use super::{cpu, gpu};
use crate::error::Result;
use crate::gpu::Device;

/// What is computed on, and where.
#[derive(Clone, Copy)]
pub(crate) struct NumericJob<'a> {
    pub values: ValueSource<'a>,
    pub device: Device,
    pub pool: &'a ThreadPool,
}

impl NumericJob<'_> {
    pub(super) fn engine(self) -> Result<Box<dyn Calculator>> {
        Ok(match self.device {
            Device::Cpu => Box::new(cpu::CpuCalculator),
            Device::Gpu(gpu) => Box::new(gpu::GpuCalculator::new(gpu)?),
        })
    }
}
