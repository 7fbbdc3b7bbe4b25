//! The GPU engine. Its runs stay on the card until a consumer downloads them.

use super::Run;
use crate::dna::{Batch, Params};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Module, Scan, Span, Stream, module};

/// For ranks of 32 and of 64 bits, with the threads of a block.
const KERNELS: [(Module, usize); 2] = [(module!("split_32"), 256), (module!("split_64"), 128)];

/// Splits what its buffers hold: one batch, or several back to back.
pub struct Engine {
    pub(crate) stream: Stream,
    pub(crate) packed: Buffer<u8>,
    pub(crate) breaks: Buffer<u64>,
    /// The words of 16 positions that hold batches, without the padding of the last.
    pub(crate) words: usize,
    /// The number of runs, then a look-back state for each block.
    states: Buffer<u64>,
    runs: Buffer<Run>,
    count: usize,
}

impl Engine {
    /// An engine with its own stream.
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self {
            stream: Stream::new(gpu)?,
            packed: Buffer::empty(gpu),
            breaks: Buffer::empty(gpu),
            words: 0,
            states: Buffer::empty(gpu),
            runs: Buffer::empty(gpu),
            count: 0,
        })
    }

    /// Makes this the batch that `split` works on.
    pub fn upload(&mut self, batch: &Batch) -> Result<()> {
        let batch = batch.view();
        self.clear(batch.positions())?;
        self.words = batch.end.div_ceil(16);
        self.stream.upload(batch.bases, self.packed.all())?;
        self.stream.upload(batch.breaks, self.breaks.all())
    }

    /// Forgets its batches, and makes room for this many positions.
    pub(crate) fn clear(&mut self, positions: usize) -> Result<()> {
        self.words = 0;
        self.breaks.fit(positions.div_ceil(64))?;
        self.packed.fit(self.room() / 4).map(drop)
    }

    /// The positions that it can hold.
    pub(crate) fn room(&self) -> usize {
        64 * self.breaks.len()
    }

    /// Returns the number of runs.
    pub fn split(&mut self, params: Params) -> Result<usize> {
        let (ref module, threads) = KERNELS[usize::from(params.m > 16)];
        let blocks = self.words.div_ceil(threads - params.window().div_ceil(16));
        // Random sequence has a run every (window + 1) / 2 k-mers. If there are more, try again.
        let mut expected = 16 * self.words * 2 / (params.window() + 1);
        loop {
            self.runs.fit(expected)?;
            let states = self.states.fit(1 + blocks * Scan::STATE)?;
            self.stream.zero(states)?;
            let batch = [self.packed.all().at(), self.breaks.all().at(), self.words as u64];
            let results = [
                states.span(1..states.len()).at(),
                self.runs.all().at(),
                self.runs.len() as u64,
                states.at(),
            ];
            let arguments = [&batch[..], &params.arguments(), &results].concat();
            // SAFETY: the batch's padding covers what threads read past `words`, there is a state
            // for each block, and no run is written past the capacity.
            unsafe { self.stream.launch(module, module.name, blocks, threads, &arguments) }?;
            self.count = self.stream.first(states)? as usize;
            if self.count <= self.runs.len() {
                return Ok(self.count);
            }
            expected = self.count;
        }
    }

    /// The stream, and the runs of the last `split`.
    pub(crate) fn runs(&mut self) -> (&mut Stream, Span<'_, Run>) {
        (&mut self.stream, self.runs.span(0..self.count))
    }

    /// Replaces `runs` with those of the last `split`.
    pub fn download(&mut self, runs: &mut Vec<Run>) -> Result<()> {
        self.stream.download(self.runs.span(0..self.count), runs)
    }
}
