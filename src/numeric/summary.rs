//! The count, sum, extremes and spread of values, built block by block.

use crate::error::Result;
use crate::gpu::{Frame, Number, Totals};

#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueSummary {
    pub count: u64,
    pub min: Number,
    pub max: Number,
    sum: Number,
    /// What rounding has taken from a float sum.
    lost: f64,
    /// The mean is their sum. Apart, they keep its digits when it is far larger than the spread.
    origin: f64,
    offset: f64,
    /// The root of the summed squared deviations, which overflows much later than their sum.
    root: f64,
}

impl Default for ValueSummary {
    fn default() -> Self {
        let zero = Number::Integer(0);
        Self {
            count: 0,
            min: zero,
            max: zero,
            sum: zero,
            lost: 0.0,
            origin: 0.0,
            offset: 0.0,
            root: 0.0,
        }
    }
}

impl ValueSummary {
    /// Reduces twice: first for the mean and range, then for the moments in their frame.
    pub(super) fn of(
        count: usize,
        mut reduce: impl FnMut(Frame) -> Result<Totals>,
    ) -> Result<Self> {
        if count == 0 {
            return Ok(Self::default());
        }
        let Totals { sum, min, max, .. } = reduce(Frame::PLAIN)?;
        let origin = (sum.float() / count as f64).max(min.float()).min(max.float());
        let unit = (max.float() / 2.0 - min.float() / 2.0).max(1e-300);
        let Totals { shifted, squares, .. } = reduce(Frame { origin, scale: unit.recip() })?;
        let offset = shifted / count as f64;
        let root = (squares - shifted * offset).abs().sqrt() * unit;
        Ok(Self {
            count: count as u64,
            min,
            max,
            sum,
            lost: 0.0,
            origin,
            offset: offset * unit,
            root,
        })
    }

    pub(super) fn merge(self, other: Self) -> Self {
        if self.count == 0 || other.count == 0 {
            return if self.count == 0 { other } else { self };
        }
        let is_below = |a: Number, b: Number| match (a, b) {
            (Number::Integer(a), Number::Integer(b)) => a < b,
            _ => a.float() < b.float(),
        };
        let (sum, lost) = match (self.sum, other.sum) {
            (Number::Integer(a), Number::Integer(b)) => (Number::Integer(a + b), 0.0),
            (a, b) => {
                let (sum, lost) = exact_sum(a.float(), b.float());
                (Number::Float(sum), lost)
            }
        };
        let count = self.count + other.count;
        let (share, apart) = (
            other.count as f64 / count as f64,
            (other.origin - self.origin) + (other.offset - self.offset),
        );
        let (origin, offset) = exact_sum(self.origin, self.offset + apart * share);
        Self {
            count,
            min: if is_below(other.min, self.min) { other.min } else { self.min },
            max: if is_below(self.max, other.max) { other.max } else { self.max },
            sum,
            lost: self.lost + other.lost + lost,
            origin,
            offset,
            root: self.root.hypot(other.root).hypot(apart * (self.count as f64 * share).sqrt()),
        }
    }

    /// The sum, or what keeps it from being given.
    pub fn sum(&self) -> Result<Number, &'static str> {
        match self.sum {
            Number::Integer(sum) if i64::try_from(sum).is_ok() => Ok(self.sum),
            Number::Integer(_) => Err("overflow: the sum does not fit in 64 bits"),
            Number::Float(sum) if sum.is_finite() => Ok(Number::Float(sum + self.lost)),
            Number::Float(_) => Err("overflow: the sum is too large for a double"),
        }
    }

    pub fn mean(&self) -> f64 {
        let mean =
            self.sum().map_or(self.origin + self.offset, |sum| sum.float() / self.count as f64);
        mean.max(self.min.float()).min(self.max.float())
    }

    /// The root mean square distance from `centre`, or from the mean.
    pub fn spread(&self, centre: Option<f64>) -> f64 {
        let off_centre = centre.map_or(0.0, |centre| (self.origin - centre) + self.offset);
        (self.root / (self.count as f64).sqrt()).hypot(off_centre)
    }
}

/// A rounded sum, and what the rounding took.
pub(super) fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
    (a + b, large - (a + b) + small)
}
