//! Reading on the card. The host only moves bytes:
//!
//! ```text
//! files → upload → slabs → inflate → slabs of text → parse → pieces → reader
//! ```
//!
//! Uploading has threads of its own, and so have inflating and parsing together. A slab is
//! therefore read while the one before is inflated, and the batches of the one before that are used.
//! Consecutive files of one kind share slabs.

mod batch;
mod candidate;
mod files;
mod hand_over;
mod inflate;
mod parse;
#[cfg(any(test, fuzzing))]
pub(super) mod probe;
mod reader;
mod sizes;
mod slab;
#[cfg(test)]
mod tests;
#[cfg(feature = "cli")]
pub(crate) mod timing;
mod upload;

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

pub(crate) use batch::{CardBatch, Row as CardRow};
pub(super) use candidate::Candidate;
pub(super) use files::CardFiles;
pub(super) use hand_over::hand_over;

use crate::error::{Error, Result};
use crate::gpu::{Gpu, PooledBuffer};
use sizes::Sizes;

/// How a consumer wants its input read on a card.
#[derive(Clone, Copy)]
pub(crate) struct CardUse {
    pub gpu: &'static Gpu,
    /// The most bytes of the card that reading may take.
    pub room: usize,
    /// Those of the consumer's pool. As many may read files.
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

    /// For batches that are downloaded.
    pub fn new(gpu: &'static Gpu, threads: usize) -> Self {
        Self { gpu, room: Self::MOST_ROOM, threads, resident: None, lists_rows: false }
    }
}

/// What the inputs come to, in their order.
enum Piece {
    Batch(CardBatch),
    /// Content that the card did not parse.
    Text(Arc<PooledBuffer>, Range<usize>),
    /// Content that it did not inflate.
    Decoded(Vec<u8>),
    /// The card inflated this many of the bytes that follow.
    Inflated(u64),
    /// What is wrong with the file here, or else an `Error` in disguise.
    Fault(io::Error),
    End,
}

/// The way to the reader.
#[derive(Clone)]
struct Pieces(SyncSender<Vec<Piece>>);

impl Pieces {
    /// Fails once the reader has gone.
    fn send(&self, pieces: Vec<Piece>) -> Result<()> {
        self.0.send(pieces).map_err(|_| Error::Cancelled)
    }

    /// Always fails, which ends the work.
    fn fail(&self, fault: io::Error) -> Result<()> {
        self.send(vec![Piece::Fault(fault)]).and(Err(Error::Cancelled))
    }
}
