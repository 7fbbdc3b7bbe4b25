//! A device-wide stable radix sort.

use std::mem::swap;

use super::{Buffer, Gpu, Module, Span, Stream, module};
use crate::error::Result;

const KERNELS: Module = module!("sort");
/// The passes without values and with.
const PASSES: [Module; 2] = [module!("sort_keys"), module!("sort_pairs")];
/// Also the threads of a block.
const DIGITS: usize = 256;
const TILE: usize = 16 * DIGITS;
/// The keys that one launch moves, so that a count fits a look-back state.
const PORTION: usize = 1 << 29;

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
        let arguments = [keys.at(), count as u64, passes as u64, starts.at()];
        // SAFETY: the span holds the keys, and there is a count for each digit of each pass.
        unsafe {
            stream.launch(
                &KERNELS,
                "count_digits",
                stream.gpu.blocks_for(count),
                DIGITS,
                &arguments,
            )
        }?;
        // SAFETY: as above.
        unsafe { stream.launch(&KERNELS, "start_digits", passes, DIGITS, &[starts.at()]) }?;

        let (module, moved) = if values.is_some() { (&PASSES[1], count) } else { (&PASSES[0], 0) };
        let mut to = (self.keys.fit(count)?, self.values.fit(moved)?);
        let mut from = (keys, values.unwrap_or(to.1).span(0..moved));
        let row = |row: usize| starts.span(row * DIGITS..(row + 1) * DIGITS).at();
        for pass in 0..passes {
            let (mut own, mut next) = (row(pass), row(passes));
            for first in (0..count).step_by(PORTION) {
                let portion = from.0.span(first..count.min(first + PORTION));
                let (values, blocks) =
                    (from.1.span(first.min(moved)..moved), portion.len().div_ceil(TILE));
                let states = self.states.fit(blocks * DIGITS)?;
                stream.zero(states)?;
                let data = [portion.at(), values.at(), portion.len() as u64, to.0.at(), to.1.at()];
                let places = [pass as u64, own, next, states.at()];
                // SAFETY: the starts come from counting these keys, so every target is below `count`.
                unsafe {
                    stream.launch(
                        module,
                        module.name,
                        blocks,
                        DIGITS,
                        &[&data[..], &places].concat(),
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
            stream.launch_each(
                &KERNELS,
                "order_doubles",
                doubles.len(),
                &[doubles.at(), doubles.len() as u64, undo.into()],
            )
        };
        order(false)?;
        self.run(stream, doubles.cast(), None, 64)?;
        order(true)
    }
}
