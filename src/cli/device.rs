//! `--device`, and how `auto` chooses.

use std::str::FromStr;

use crate::error::Result;
use crate::gpu::{Device, Gpu};

/// The seconds that the driver takes to start and to stop.
const START_UP: f64 = 0.3;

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
    pub fn device(self, saving: f64) -> Result<Device> {
        match self {
            Self::Gpu(number) => Gpu::open(number).map(Device::Gpu),
            Self::Auto if saving > START_UP => Ok(Gpu::open(None).map_or(Device::Cpu, Device::Gpu)),
            Self::Auto | Self::Cpu => Ok(Device::Cpu),
        }
    }
}
