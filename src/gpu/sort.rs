//! A device-wide stable radix sort.

use std::mem::swap;

use super::{Buffer, Gpu, Grid, Span, Stream, constant, kernels};
use crate::error::Result;

kernels! {
    const MODULES = ["sort", "sort_keys", "sort_pairs"];
    fn count_digits(keys: Span<u64>, count: u64, passes: u32, counts: Span<u64>);
    fn start_digits(counts: Span<u64>);
    fn order_doubles(items: Span<f64>, count: u64, undo: bool);
    fn sort_pass(
        keys: Span<u64>,
        values: Option<Span<u32>>,
        count: u32,
        keys_out: Span<u64>,
        values_out: Span<u32>,
        pass: u32,
        starts: Span<u64>,
        next_starts: Span<u64>,
        states: Span<u32>,
    ) = ["sort_keys", "sort_pairs"][values.is_some().into()];
}

/// Also the threads of a block.
const DIGITS: usize = constant!("sort.cuh", DIGITS);
const TILE: usize = constant!("sort.cuh", ITEMS) * DIGITS;
/// The keys that one launch moves, so that a count fits a look-back state.
const PORTION: usize = 1 << (constant!("sort.cuh", COUNT_BITS) - 1);

/// It keeps a spare copy of the keys and values.
pub struct Sort {
    keys: Buffer<u64>,
    values: Buffer<u32>,
    /// Where each digit starts, for each pass and then for one portion.
    starts: Buffer<u64>,
    states: Buffer<u32>,
}

impl Sort {
    pub fn new(gpu: &'static Gpu) -> Self {
        let (keys, values) = (Buffer::empty(gpu), Buffer::empty(gpu));
        Self { keys, values, starts: Buffer::empty(gpu), states: Buffer::empty(gpu) }
    }

    /// Queues a sort in place of keys below 2^`bits`. Each value moves with its key.
    pub fn run(
        &mut self,
        stream: &Stream,
        keys: Span<u64>,
        values: Option<Span<u32>>,
        bits: usize,
    ) -> Result<()> {
        assert!(bits <= 64);
        let (count, passes) = (keys.len(), bits.div_ceil(8));
        let starts = self.starts.fit((passes + 1) * DIGITS)?;
        stream.zero(starts)?;
        let grid = Grid::new(stream.gpu.blocks_for(count), DIGITS);
        // SAFETY: the span holds the keys, and there is a count for each digit of each pass.
        unsafe {
            count_digits(stream, grid, keys, count as u64, passes as u32, starts)?;
            start_digits(stream, Grid::new(passes, DIGITS), starts)?;
        }

        let moved = values.map_or(0, |_| count);
        let mut to = (self.keys.fit(count)?, self.values.fit(moved)?);
        let mut from = (keys, values.unwrap_or(to.1).span(0..moved));
        let row = |row: usize| starts.span(row * DIGITS..(row + 1) * DIGITS);
        for pass in 0..passes {
            let (mut own, mut next) = (row(pass), row(passes));
            for first in (0..count).step_by(PORTION) {
                let portion = from.0.span(first..count.min(first + PORTION));
                let values = values.map(|_| from.1.span(first..count));
                let blocks = portion.len().div_ceil(TILE);
                let states = self.states.fit(blocks * DIGITS)?;
                stream.zero(states)?;
                // SAFETY: the starts come from counting these keys, so every target is below `count`.
                unsafe {
                    sort_pass(
                        stream,
                        Grid::new(blocks, DIGITS),
                        portion,
                        values,
                        portion.len() as u32,
                        to.0,
                        to.1,
                        pass as u32,
                        own,
                        next,
                        states,
                    )
                }?;
                swap(&mut own, &mut next);
            }
            swap(&mut from, &mut to);
        }
        if passes % 2 == 1 {
            stream.copy(from.0, to.0)?;
            stream.copy(from.1, to.1)?;
        }
        Ok(())
    }

    /// Queues a sort in place, in the order of `f64::total_cmp`.
    pub fn doubles(&mut self, stream: &Stream, doubles: Span<f64>) -> Result<()> {
        // SAFETY: the span holds the items.
        let order = |undo: bool| unsafe {
            order_doubles(stream, Grid::each(doubles.len()), doubles, doubles.len() as u64, undo)
        };
        order(false)?;
        self.run(stream, doubles.cast(), None, 64)?;
        order(true)
    }
}
