//! A consumer's terms for reading on a card.

use crate::gpu::Gpu;

/// How a consumer wants its input read on a card.
#[derive(Clone, Copy)]
pub(crate) struct CardUse {
    pub gpu: &'static Gpu,
    /// The most bytes of the card that reading may take.
    pub room: usize,
    /// The threads of the consumer's pool. As many may read files.
    pub threads: usize,
    /// Batches stay on the card, with at most this many bytes of FASTQ each. With `None` they are
    /// downloaded.
    pub resident: Option<usize>,
    /// Whether batches that stay there have a list of their rows.
    pub lists_rows: bool,
}

impl CardUse {
    /// More room makes reading no faster.
    pub const MOST_ROOM: usize = 9 << 30;

    /// The terms for a consumer whose batches are downloaded.
    pub fn new(gpu: &'static Gpu, threads: usize) -> Self {
        Self { gpu, room: Self::MOST_ROOM, threads, resident: None, lists_rows: false }
    }
}
