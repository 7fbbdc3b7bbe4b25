//! Which device a run takes.

use std::str::FromStr;

use super::driver::Driver;
use super::{Buffer, Device, Gpu, Scan, Stream, Sums};
use crate::error::{Error, Result};
use crate::pipeline::available_threads;

/// With fewer bytes than this, a card is slower than the CPU or fails.
pub(crate) const LEAST_MEMORY: usize = 512 << 20;

/// Where to compute. It parses from what `--device` takes: `auto`, `cpu`, `gpu` or `gpu:N`.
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

impl Choice {
    /// `saving` is the processor time, in nanoseconds on one thread, that a GPU would take over.
    pub(crate) fn wants_gpu(self, saving: f64, threads: usize) -> bool {
        match self {
            Self::Auto => repays_its_start(saving, threads),
            Self::Cpu => false,
            Self::Gpu(_) => true,
        }
    }

    /// Starts the device of a run that wants a GPU. One that was asked for has to work. `Auto`
    /// takes the CPU instead, and warns unless the machine simply has no card.
    pub(crate) fn start(self, warn: impl FnOnce(String)) -> Result<Device> {
        match self {
            Self::Cpu => Ok(Device::Cpu),
            Self::Gpu(number) => Gpu::open(number).map(Device::Gpu),
            Self::Auto => Ok(usable_gpu().map(Device::Gpu).unwrap_or_else(|reason| {
                if !Driver::has_no_card() {
                    warn(format!("using the CPU, since the GPU is unusable: {reason}"));
                }
                Device::Cpu
            })),
        }
    }
}

/// The threshold of `Auto`.
fn repays_its_start(saving: f64, threads: usize) -> bool {
    /// The seconds that the driver takes to start and to stop.
    const START_UP: f64 = 0.3;
    let seconds_saved = saving * 1e-9 / threads.min(available_threads()) as f64;
    seconds_saved > START_UP
}

/// A card that has room, and has shown that it runs kernels.
fn usable_gpu() -> Result<&'static Gpu> {
    let gpu = Gpu::open(None)?;
    let free = gpu.free_memory()?;
    if free < LEAST_MEMORY {
        return Err(Error::OutOfMemory(format!("{} has only {} MiB free", gpu.name(), free >> 20)));
    }
    try_a_kernel(gpu)?;
    Ok(gpu)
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
