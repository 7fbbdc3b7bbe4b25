//! The statistical kernels on one thread of the CPU.

use super::calculator::{Calculator, ValueBlock};
use super::normal::Normal;
use super::summary::{ValueSummary, exact_sum};
use crate::error::Result;
use crate::gpu::{Frame, Number, Totals};
use crate::simd::Level;

/// Floats are summed in groups of this many, which keeps the chains of rounding short.
const GROUP: usize = 512;

pub(super) struct CpuCalculator;

impl Calculator for CpuCalculator {
    fn load(&mut self, block: &mut ValueBlock) -> Result<()> {
        if let Some(draw) = block.draw {
            block.numbers.floats.resize(draw.count, 0.0);
            draw.fill(&mut block.numbers.floats);
        }
        Ok(())
    }

    fn summarize(&mut self, block: &ValueBlock) -> Result<ValueSummary> {
        let (integers, floats) = (&block.numbers.integers, &block.numbers.floats);
        let of_integers = ValueSummary::of(integers.len(), |frame| {
            let exact =
                |integer: Option<&i64>| Number::Integer(integer.copied().unwrap_or(0).into());
            Ok(Totals {
                sum: Number::Integer(integers.iter().map(|&integer| i128::from(integer)).sum()),
                min: exact(integers.iter().min()),
                max: exact(integers.iter().max()),
                ..reduce(integers, frame, |integer| integer as f64)
            })
        })?;
        Ok(of_integers.merge(ValueSummary::of(floats.len(), |frame| {
            Ok(reduce(floats, frame, |float| float))
        })?))
    }

    fn scan(&mut self, block: &mut ValueBlock) -> Result<()> {
        let mut sum = 0_i64;
        for integer in &mut block.numbers.integers {
            sum = sum.wrapping_add(*integer);
            *integer = sum;
        }
        scan(&mut block.numbers.floats);
        Ok(())
    }

    fn densities(&mut self, block: &mut ValueBlock, normal: Normal) -> Result<()> {
        densities(&mut block.numbers.floats, normal);
        Ok(())
    }
}

/// Replaces floats with their inclusive sums.
pub(crate) fn scan(floats: &mut [f64]) {
    let (mut before, mut lost) = (0.0, 0.0);
    for group in floats.chunks_mut(GROUP) {
        let (mut sum, earlier) = (0.0, before + lost);
        for float in group {
            sum += *float;
            *float = earlier + sum;
        }
        let (next, rounding) = exact_sum(before, sum);
        (before, lost) = (next, lost + rounding);
    }
}

/// Replaces floats with their densities.
pub(crate) fn densities(floats: &mut [f64], normal: Normal) {
    let log_peak = normal.log_peak();
    floats.iter_mut().for_each(|float| {
        *float = (log_peak - ((*float - normal.mu) / normal.sigma).powi(2) / 2.0).exp()
    });
}

/// The totals of values as floats.
pub(crate) fn reduce<T: Copy>(values: &[T], frame: Frame, float: impl Fn(T) -> f64) -> Totals {
    const LANES: usize = 16;
    Level::best().run(
        #[inline(always)]
        || {
            let (mut min, mut max) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
            let mut totals = [(0.0, 0.0); 3];
            for group in values.chunks(LANES * GROUP) {
                let [mut sum, mut shifted, mut squares] = [[0.0; LANES]; 3];
                let mut add = |lane: usize, value: f64| {
                    let deviation = (value - frame.origin) * frame.scale;
                    sum[lane] += value;
                    shifted[lane] += deviation;
                    squares[lane] += deviation * deviation;
                    min[lane] = if value < min[lane] { value } else { min[lane] };
                    max[lane] = if value > max[lane] { value } else { max[lane] };
                };
                let (rows, rest) = group.as_chunks::<LANES>();
                for row in rows {
                    for (lane, &value) in row.iter().enumerate() {
                        add(lane, float(value));
                    }
                }
                rest.iter().for_each(|&value| add(0, float(value)));
                for (total, lanes) in totals.iter_mut().zip([sum, shifted, squares]) {
                    let (next, rounding) = exact_sum(total.0, lanes.iter().sum());
                    *total = (next, total.1 + rounding);
                }
            }
            let [sum, shifted, squares] = totals.map(|(total, lost)| total + lost);
            Totals {
                sum: Number::Float(sum),
                min: Number::Float(min.into_iter().fold(f64::INFINITY, f64::min)),
                max: Number::Float(max.into_iter().fold(f64::NEG_INFINITY, f64::max)),
                shifted,
                squares,
            }
        },
    )
}
