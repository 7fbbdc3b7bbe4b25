//! `--device`, and how `auto` chooses.

use std::str::FromStr;

use crate::error::Result;
use crate::gpu::{Device, Gpu};

/// The seconds that the driver takes to start and to stop.
const START_UP: f64 = 0.3;

/// With fewer bytes than this, a card is slower than the CPU or fails.
pub(super) const LEAST_MEMORY: usize = 512 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Choice {
    Auto,
    Cpu,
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
    /// `saving` is the seconds that a GPU is expected to save once it has started.
    pub fn wants_gpu(self, saving: f64) -> bool {
        matches!(self, Self::Gpu(_)) || (self == Self::Auto && saving > START_UP)
    }

    /// Only a GPU that was asked for has to work.
    pub fn start_gpu(self) -> Result<Device> {
        match self {
            Self::Gpu(number) => Gpu::open(number).map(Device::Gpu),
            _ => {
                let has_room =
                    |gpu: &&Gpu| gpu.free_memory().is_ok_and(|free| free >= LEAST_MEMORY);
                Ok(Gpu::open(None).ok().filter(has_room).map_or(Device::Cpu, Device::Gpu))
            }
        }
    }
}
