//! The CPU or a card.

use std::fmt;

use super::choice::Choice;
use super::context::Gpu;

/// Where a command computes.
#[derive(Clone, Copy)]
pub(crate) enum Device {
    Cpu,
    Gpu(&'static Gpu),
}

impl Device {
    /// The choice that names just this device.
    pub fn choice(self) -> Choice {
        match self {
            Self::Cpu => Choice::Cpu,
            Self::Gpu(gpu) => Choice::Gpu(Some(gpu.card.number)),
        }
    }

    /// The device's name as a `Choice` parses it: `cpu` or `gpu:N`.
    pub fn id(self) -> String {
        match self {
            Self::Cpu => "cpu".into(),
            Self::Gpu(gpu) => format!("gpu:{}", gpu.card.number),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => write!(formatter, "cpu ({})", crate::simd::Level::best()),
            Self::Gpu(gpu) => write!(formatter, "{} ({})", self.id(), gpu.card.name),
        }
    }
}
