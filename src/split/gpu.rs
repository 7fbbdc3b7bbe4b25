//! The GPU engine. Its runs stay on the card until a consumer downloads them.

use super::Run;
use crate::dna::{Batch, Order, Params};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Module, Scan, Span, Stream, constant, kernels};
use crate::input::CardBatch;

kernels! {
    pub(crate) const MODULES = ["split_32", "split_64"];
    fn split(
        packed: Span<u8>,
        breaks: Span<u64>,
        words: u32,
        k: u32,
        m: u32,
        order: u32,
        forward: bool,
        states: Span<u64>,
        runs: Span<Run>,
        capacity: u32,
        total: Span<u32>,
    ) = ["split_32", "split_64"][variant(m as usize)];
}

/// The threads of a block, for each variant of the kernel.
const THREADS: [usize; 2] =
    [constant!("split_32.cu", BLOCK_THREADS = 256), constant!("split_64.cu", BLOCK_THREADS = 128)];

/// 0 for ranks of 32 bits, and 1 for ranks of 64.
fn variant(m: usize) -> usize {
    usize::from(m > 16)
}

/// The nanoseconds a base of processor time that splitting on a GPU saves.
pub(crate) fn gpu_saving(params: Params) -> f64 {
    match (params.m, params.order) {
        // The vector units take no longer than a batch's trip to the card and back.
        (..=4, Order::Lex) => 0.0,
        (..=8, Order::Lex) => 0.25,
        (..=16, _) => 0.7,
        _ => 3.0,
    }
}

/// The result of a split, and the stream that it is queued on.
pub(crate) struct CardRuns<'a> {
    pub stream: &'a mut Stream,
    pub runs: Span<'a, Run>,
    /// The bases that the runs point into.
    pub packed: Span<'a, u8>,
}

/// Splits what its buffers hold: one batch, or several back to back.
pub struct GpuSplit {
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

impl GpuSplit {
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

    /// The kernels that `split` needs.
    pub(crate) fn module(params: Params) -> &'static Module {
        &MODULES[variant(params.m)]
    }

    /// Makes this the batch that `split` works on.
    pub fn upload(&mut self, batch: &Batch) -> Result<()> {
        let batch = batch.view();
        self.clear(batch.positions())?;
        self.words = batch.end.div_ceil(16);
        self.stream.upload(batch.bases, self.packed.all())?;
        self.stream.upload(batch.breaks, self.breaks.all())
    }

    /// Makes a batch on the card the one that `split` works on. The copy is done once `split` has
    /// returned.
    pub(crate) fn copy(&mut self, batch: &CardBatch) -> Result<()> {
        self.clear(batch.positions())?;
        self.words = batch.end.div_ceil(16);
        self.stream.copy(batch.packed_bases(), self.packed.all())?;
        self.stream.copy(batch.breaks(), self.breaks.all())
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
        let threads = THREADS[variant(params.m)];
        let blocks = self.words.div_ceil(threads - params.window().div_ceil(16));
        // Random sequence has a run every (window + 1) / 2 k-mers. If there are more, try again.
        let mut expected = 16 * self.words * 2 / (params.window() + 1);
        loop {
            self.runs.fit(expected)?;
            let states = self.states.fit(1 + blocks * Scan::STATE)?;
            self.stream.zero(states)?;
            let total = states.cast::<u32>();
            // SAFETY: the batch's padding covers what threads read past `words`, there is a state
            // for each block, and no run is written past the capacity.
            unsafe {
                split(
                    &self.stream,
                    Grid::new(blocks, threads),
                    self.packed.all(),
                    self.breaks.all(),
                    self.words as u32,
                    params.k as u32,
                    params.m as u32,
                    params.order as u32,
                    params.forward,
                    states.span(1..states.len()),
                    self.runs.all(),
                    self.runs.len() as u32,
                    total,
                )
            }?;
            self.count = self.stream.first(total)? as usize;
            if self.count <= self.runs.len() {
                return Ok(self.count);
            }
            expected = self.count;
        }
    }

    /// The runs of the last `split`.
    pub(crate) fn runs(&mut self) -> CardRuns<'_> {
        CardRuns {
            stream: &mut self.stream,
            runs: self.runs.span(0..self.count),
            packed: self.packed.all(),
        }
    }

    /// Replaces `runs` with those of the last `split`.
    pub fn download(&mut self, runs: &mut Vec<Run>) -> Result<()> {
        self.stream.download(self.runs.span(0..self.count), runs)
    }
}
