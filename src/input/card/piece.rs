//! What the threads that drive the card send to the reader.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use super::batch::CardBatch;
use crate::error::{Error, Result};
use crate::gpu::PooledBuffer;

/// What the inputs come to, in their order.
pub(super) enum CardPiece {
    Batch(CardBatch),
    /// Content that the card did not parse.
    Text(Arc<PooledBuffer>, Range<usize>),
    /// Content that the card did not inflate.
    Decoded(Vec<u8>),
    /// The card inflated this many of the bytes that follow.
    Inflated(u64),
    /// What is wrong with the file here, or else an `Error` wrapped in an `io::Error`.
    Fault(io::Error),
    End,
}

/// Sends pieces to the reader.
#[derive(Clone)]
pub(super) struct PieceSender(pub SyncSender<Vec<CardPiece>>);

impl PieceSender {
    /// Fails once the reader has gone.
    pub fn send(&self, pieces: Vec<CardPiece>) -> Result<()> {
        self.0.send(pieces).map_err(|_| Error::Cancelled)
    }

    /// Sends a fault and returns an error, which ends the work.
    pub fn fail(&self, fault: io::Error) -> Result<()> {
        self.send(vec![CardPiece::Fault(fault)]).and(Err(Error::Cancelled))
    }
}
