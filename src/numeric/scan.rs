//! Prefix sums of a stream. Each block is scanned alone, and then moved by the sum before it.

use super::blocks::Carrier;
use super::job::NumericJob;
use super::summary::exact_sum;
use super::writer::ValueWriter;
use crate::error::{Error, Result};
use crate::gpu::Sums;
use crate::input::numbers::Numbers;
use crate::output::Piece;

/// What comes before a block's integers, and before its floats.
#[derive(Clone, Copy, Default)]
struct Before {
    count: u64,
    integers: i64,
    floats: f64,
}

impl NumericJob<'_> {
    /// Returns the number of values. With `floats`, integers are summed as floats too.
    pub fn scan(self, sums: Sums, floats: bool, mut writer: ValueWriter) -> Result<u64> {
        let (layout, mut total, mut lost) = (writer.layout, Before::default(), 0.0);
        self.blocks(floats)
            .parallel_with(
                || self.engine(),
                |engine, item: &mut Carrier<(Before, Piece)>| {
                    engine.load(&mut item.work.1.block)?;
                    engine.scan(&mut item.work.1.block)
                },
            )
            .ordered(|item| {
                let (numbers, before) = (&item.work.1.block.numbers, &mut item.work.1.work.0);
                *before = total;
                total.count += (numbers.integers.len() + numbers.floats.len()) as u64;
                total.integers =
                    total.integers.wrapping_add(numbers.integers.last().copied().unwrap_or(0));
                before.floats = total.integers as f64 + total.floats + lost;
                let (sum, rounding) =
                    exact_sum(total.floats, numbers.floats.last().copied().unwrap_or(0.0));
                (total.floats, lost) = (sum, lost + rounding);
                Ok(())
            })
            .parallel(|item| {
                let (numbers, (before, piece)) =
                    (&mut item.work.1.block.numbers, &mut item.work.1.work);
                complete(numbers, *before, sums)?;
                layout.render(numbers, piece)
            })
            .ordered(|item| writer.write(&item.work.1.block.numbers, &item.work.1.work.1))
            .run(self.pool)?;
        self.values.require_some(total.count)?;
        writer.finish()?;
        Ok(total.count)
    }
}

/// Turns a block's own inclusive sums into those of the stream, and finds the first overflow.
fn complete(numbers: &mut Numbers, before: Before, sums: Sums) -> Result<()> {
    let overflow = |index: usize, limit: &str| {
        Error::input(
            &numbers.file,
            format!(
                "overflow: the sum up to value {} does not fit in {limit}",
                before.count + index as u64 + 1
            ),
        )
    };
    let is_exclusive = matches!(sums, Sums::Exclusive);
    let (mut own, mut sum) = (0, before.integers);
    for (index, item) in numbers.integers.iter_mut().enumerate() {
        let next =
            sum.checked_add(item.wrapping_sub(own)).ok_or_else(|| overflow(index, "64 bits"))?;
        (own, *item, sum) = (*item, if is_exclusive { sum } else { next }, next);
    }
    let mut sum = before.floats;
    for (index, item) in numbers.floats.iter_mut().enumerate() {
        let next = before.floats + *item;
        if !next.is_finite() {
            return Err(overflow(numbers.integers.len() + index, "a double"));
        }
        (*item, sum) = (if is_exclusive { sum } else { next }, next);
    }
    Ok(())
}
