//! How the room on the card is divided.

use super::usage::CardUse;
use crate::input::fastx::FastxFormat;

/// The sizes of slabs and of their parts, in bytes.
#[derive(Clone, Copy)]
pub(super) struct CardSizes {
    /// The most text in a slab that is inflated, and in one that is read as it is.
    pub text: usize,
    pub plain: usize,
    pub compressed: usize,
    /// A warp decodes a segment alone, so one that takes or gives more is faster on the host.
    pub segment: usize,
    pub segment_text: usize,
    /// The most FASTQ in a batch, unless one cell has more.
    pub batch: usize,
    /// What one irregular line leaves to the host.
    pub cell: usize,
}

impl CardSizes {
    /// `chunk` is the size of a batch that is downloaded.
    pub fn new(card: CardUse, chunk: usize) -> Self {
        // Three slabs of text are in use, each with its batches. The symbols take twice the text of
        // one, its lines at most one and a half times, and the gzip data with its lists as much.
        let text = (card.room.min(CardUse::MOST_ROOM) / 10).max(1 << 10);
        // The inflater counts the bits of a slab in 31 bits.
        let compressed = (text / 3).min(250 << 20);
        // The pipeline holds two batches a thread, which must not keep more than one slab in use.
        let share = text / (2 * card.threads);
        let batch = card
            .resident
            .map_or(chunk, |most| most.min(64 * chunk).min(32 << 20))
            .min(share)
            .max(1);
        Self {
            text,
            plain: text.min(128 << 20),
            compressed,
            segment: compressed.min(2 << 20),
            segment_text: text.min(32 << 20),
            batch,
            cell: FastxFormat::Fasta.chunk_size(batch.min(chunk)).min(1 << 17),
        }
    }
}
