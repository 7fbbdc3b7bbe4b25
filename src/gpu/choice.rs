//! The device that a caller asks for, and the trial of a card that nobody asked for.

use std::str::FromStr;

use super::buffer::Buffer;
use super::context::Gpu;
use super::driver::Driver;
use super::scan::{Scan, Sums};
use super::stream::Stream;
use crate::error::{Error, Result};

/// The least memory, in bytes. With less, a card is slower than the CPU or fails.
pub(crate) const LEAST_MEMORY: usize = 512 << 20;

/// Where to compute. It parses from `auto`, `cpu`, `gpu` or `gpu:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Choice {
    /// The device that is expected to finish sooner. A GPU that fails gives way to the CPU.
    #[default]
    Auto,
    /// The processor.
    Cpu,
    /// The card of this number, or the one with the most free memory.
    Gpu(Option<usize>),
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" | "" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu(None)),
            _ => match text.strip_prefix("gpu:").map(str::parse) {
                Some(Ok(number)) => Ok(Self::Gpu(Some(number))),
                _ => Err("expected auto, cpu, gpu or gpu:N"),
            },
        }
    }
}

impl Gpu {
    /// Whether the machine lacks a driver or a card, as opposed to having one that fails.
    pub(crate) fn is_absent() -> bool {
        Driver::has_no_card()
    }

    /// Fails unless the card has room, and shows that it runs kernels.
    pub(crate) fn try_out(&'static self) -> Result<()> {
        let free = self.free_memory()?;
        if free < LEAST_MEMORY {
            return Err(Error::OutOfMemory(format!(
                "{} has only {} MiB free",
                self.name(),
                free >> 20
            )));
        }
        try_a_kernel(self)
    }
}

/// Most commands need this scan, so the time to load it is seldom lost.
fn try_a_kernel(gpu: &'static Gpu) -> Result<()> {
    let mut stream = Stream::with_slots(gpu, 1)?;
    let items = Buffer::<u32>::new(gpu, 2)?;
    stream.upload(&[1, 2], items.all())?;
    let mut scan = Scan::new(gpu);
    let total = scan.run(&stream, items.all(), items.all(), Sums::Inclusive)?;
    match stream.first(total)? {
        3 => Ok(()),
        sum => Err(Error::Device(format!("{} adds 1 and 2 up to {sum}", gpu.name()))),
    }
}
