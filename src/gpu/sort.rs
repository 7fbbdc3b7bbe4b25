//! A device-wide stable radix sort.

use std::mem::swap;

use super::buffer::{Buffer, Span};
use super::constant::constant;
use super::context::Gpu;
use super::grid::Grid;
use super::kernel::kernels;
use super::module::Module;
use super::stream::Stream;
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
        tickets: Span<u32>,
    ) = ["sort_keys", "sort_pairs"][values.is_some().into()];
}

/// The radix, which is also the number of threads in a block.
const DIGITS: usize = constant!("sort.cuh", DIGITS = 256);
/// The keys that a block sorts.
const TILE: usize = constant!("sort.cuh", ITEMS = 16) * DIGITS;
/// The keys that one launch moves, so that a count fits a look-back state.
const PORTION: usize = 1 << (constant!("sort.cuh", COUNT_BITS = 30) - 1);

/// Keys, and the values that move with them.
#[derive(Clone, Copy)]
struct KeyValuePairs<'a> {
    keys: Span<'a, u64>,
    values: Span<'a, u32>,
}

/// A least-significant-digit radix sort, with scratch memory for a copy of the keys and values.
pub struct Sort {
    keys: Buffer<u64>,
    values: Buffer<u32>,
    /// Where each digit starts, for each pass and then for one portion.
    starts: Buffer<u64>,
    /// A state for each tile and digit, then the tickets that have been taken.
    states: Buffer<u32>,
}

impl Sort {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self {
            keys: Buffer::empty(gpu),
            values: Buffer::empty(gpu),
            starts: Buffer::empty(gpu),
            states: Buffer::empty(gpu),
        }
    }

    /// The modules of a sort with values.
    pub(crate) fn modules_for_pairs() -> [&'static Module; 2] {
        ["sort", "sort_pairs"].map(|name| Module::with_kernel(MODULES, name))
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
        let count = keys.len();
        let passes = bits.div_ceil(8);
        let starts = self.starts.fit((passes + 1) * DIGITS)?;
        stream.zero(starts)?;
        let grid = Grid::new(stream.gpu.blocks_for(count), DIGITS);
        // SAFETY: the span holds the keys, and there is a count for each digit of each pass.
        unsafe {
            count_digits(stream, grid, keys, count as u64, passes as u32, starts)?;
            start_digits(stream, Grid::new(passes, DIGITS), starts)?;
        }

        let moved = values.map_or(0, |_| count);
        let mut to = KeyValuePairs { keys: self.keys.fit(count)?, values: self.values.fit(moved)? };
        let mut from = KeyValuePairs { keys, values: values.unwrap_or(to.values).span(0..moved) };
        let row = |row: usize| starts.span(row * DIGITS..(row + 1) * DIGITS);
        for pass in 0..passes {
            let mut own = row(pass);
            let mut next = row(passes);
            for first in (0..count).step_by(PORTION) {
                let portion = from.keys.span(first..count.min(first + PORTION));
                let values = values.map(|_| from.values.span(first..count));
                let blocks = portion.len().div_ceil(TILE);
                let states = self.states.fit(blocks * DIGITS + 1)?;
                stream.zero(states)?;
                let tickets = states.span(blocks * DIGITS..states.len());
                // SAFETY: the starts come from counting these keys, so every target is below `count`.
                unsafe {
                    sort_pass(
                        stream,
                        Grid::new(blocks, DIGITS),
                        portion,
                        values,
                        portion.len() as u32,
                        to.keys,
                        to.values,
                        pass as u32,
                        own,
                        next,
                        states,
                        tickets,
                    )
                }?;
                swap(&mut own, &mut next);
            }
            swap(&mut from, &mut to);
        }
        if passes % 2 == 1 {
            stream.copy(from.keys, to.keys)?;
            stream.copy(from.values, to.values)?;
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
