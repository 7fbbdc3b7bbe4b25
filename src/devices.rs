//! The devices that a machine has.

use crate::error::Result;
use crate::gpu::CardInfo;
use crate::pipeline::available_threads;
use crate::simd::Level;

/// The processor and the cards, as [`devices`] finds them.
#[derive(Debug)]
#[non_exhaustive]
pub struct Devices {
    /// The processor's vector level, such as `AVX2`.
    pub vector_level: String,
    /// The cores that this process may use.
    pub threads: usize,
    /// Every card, or the reason that there is none.
    pub gpus: Result<Vec<GpuDescription>>,
}

/// A card as the driver lists it.
#[derive(Debug)]
#[non_exhaustive]
pub struct GpuDescription {
    /// The N of `gpu:N`.
    pub number: usize,
    /// The card's model.
    pub name: String,
    /// The bytes of its memory.
    pub memory: usize,
    /// The card's compute capability.
    pub capability: (i32, i32),
    /// The reason, if the kernels cannot run on it.
    pub usable: Result<()>,
}

/// Lists the devices, without starting any.
pub fn devices() -> Devices {
    let describe = |card: CardInfo| GpuDescription {
        usable: card.check(),
        number: card.number,
        name: card.name,
        memory: card.memory,
        capability: card.capability,
    };
    Devices {
        vector_level: Level::best().to_string(),
        threads: available_threads(),
        gpus: CardInfo::all().map(|cards| cards.into_iter().map(describe).collect()),
    }
}
