//! What counting on either device is given, and what it gives back.

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use rayon::ThreadPool;

use super::memory::Memory;
use super::read_ahead::{self, ReadAhead};
use crate::dna::{Packed, Params, Shape};
use crate::error::Result;
use crate::input::{CardBatch, CardState, CardUse, Reads};
use crate::resources::{Monitor, Stage};
use crate::spill::SpillPolicy;
use crate::table::{Block, Histogram};

/// A job's setting, as an engine needs it.
pub(super) struct Task<'a, const W: usize> {
    pub reads: &'a Reads,
    pub read_ahead: &'a ReadAhead,
    pub params: Params,
    pub shape: Shape<W>,
    pub kept: RangeInclusive<u32>,
    pub memory: Memory,
    pub spill: &'a Arc<SpillPolicy>,
    pub pool: &'a ThreadPool,
    pub monitor: &'a Monitor,
}

/// What an engine has found.
pub(super) struct Found {
    pub kmers: u64,
    pub histogram: Histogram,
    /// No k-mer is in two of them.
    pub blocks: Vec<Block>,
    /// When the input had been read.
    pub read: Instant,
}

/// How a card reads the input, and what becomes of the batches that stay there.
#[derive(Clone, Copy)]
pub(super) struct OnCard<'a> {
    pub card: CardUse,
    pub visit: &'a (dyn Fn(&CardBatch) -> Result<()> + Sync),
}

impl<const W: usize> Task<'_, W> {
    /// Visits every batch with its weights, on at most this many threads and in any order.
    ///
    /// When a visit fails, the batches that are under way still reach the read-ahead. So another
    /// device can start over from that, and go on with the rest of a pipe, unless a card read it.
    pub fn read(
        &self,
        threads: usize,
        on_card: Option<OnCard>,
        visit: impl Fn(Packed, Option<&[u32]>) -> Result<()> + Sync,
    ) -> Result<()> {
        let visit = |batch: Packed, weights: Option<&[u32]>| {
            self.monitor.check()?;
            visit(batch, weights)
        };
        // A card takes longer to set up for more threads than they would save.
        let replaying = if on_card.is_some() { threads.min(4) } else { threads };
        self.read_ahead.replay(self.pool, replaying, visit)?;
        // The host parses plain text as fast as a pipe gives it, and can keep what it has parsed.
        let on_card = on_card.filter(|_| !self.read_ahead.keeps_all() || self.reads.is_at_gzip());
        on_card.inspect(|_| self.read_ahead.miss_batches());
        let card = on_card.map_or(CardState::Absent, |on_card| CardState::Ready(on_card.card));
        let failure = OnceLock::new();
        self.reads
            .batches::<()>(read_ahead::needs(self.params, card))
            .until(|| failure.get().is_some())
            .parallel(|item| {
                if let Some((on_card, batch)) = on_card.zip(item.take_on_card()) {
                    self.monitor.check()?;
                    return (on_card.visit)(&batch);
                }
                self.read_ahead.pass(&item.batch, item.weights())?;
                if failure.get().is_none()
                    && let Err(error) = visit(item.batch.view(), item.weights())
                {
                    failure.get_or_init(|| error);
                }
                Ok(())
            })
            .on_at_most(threads)
            .run(self.pool)?;
        failure.into_inner().map_or(Ok(()), Err)?;
        self.monitor.begin(Stage::Counting);
        Ok(())
    }
}
