//! `superk devices`.

use crate::error::Result;
use crate::gpu::CardInfo;
use crate::pipeline::available_threads;
use crate::simd::Level;

pub(super) fn run() -> Result<()> {
    let mut text = format!("cpu\t{}, {} threads\n", Level::best(), available_threads());
    match CardInfo::all() {
        Ok(cards) => text.extend(cards.iter().map(describe)),
        Err(reason) => text += &format!("gpu\tnone: {reason}\n"),
    }
    super::print(text.as_bytes())
}

fn describe(card: &CardInfo) -> String {
    let (major, minor) = card.capability;
    match card.check() {
        Ok(()) => format!(
            "gpu:{}\t{}, {} MiB, compute capability {major}.{minor}\n",
            card.number,
            card.name,
            card.memory >> 20
        ),
        Err(reason) => format!("gpu:{}\tunusable: {reason}\n", card.number),
    }
}
