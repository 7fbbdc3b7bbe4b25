//! The CPU or a card.

use std::fmt;

use super::Gpu;

/// Where a command computes.
#[derive(Clone, Copy)]
pub(crate) enum Device {
    Cpu,
    Gpu(&'static Gpu),
}

impl Device {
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
