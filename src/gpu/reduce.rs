//! Device-wide sum, extremes and moments, the same on every run.

use bytemuck::Pod;

use super::buffer::{Buffer, Span};
use super::constant::constant;
use super::context::Gpu;
use super::grid::Grid;
use super::kernel::kernels;
use super::stream::Stream;
use crate::error::Result;

kernels! {
    const MODULES = ["reduce"];
    fn reduce<T: Reducible>(
        values: Span<T>,
        count: u64,
        origin: f64,
        scale: f64,
        of_blocks: Span<[u64; WORDS]>,
    ) = ["reduce_u32", "reduce_i64", "reduce_f32", "reduce_f64"][T::KERNEL];
    fn merge<T: Reducible>(of_blocks: Span<[u64; WORDS]>, blocks: u32, result: Span<[u64; WORDS]>)
        = ["merge_integers", "merge_floats"][T::IS_FLOAT.into()];
}

const THREADS: usize = constant!("reduce.cu", THREADS = 256);
/// The words of a block's totals.
const WORDS: usize = 6;

/// A sum or an extreme, which is exact if the values are integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An integer.
    Integer(i128),
    /// A float.
    Float(f64),
}

impl Number {
    /// The nearest double.
    pub fn float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }
}

/// The shift and scale that keep moments precise: they are taken of `(x - origin) * scale`.
#[derive(Clone, Copy)]
pub struct Frame {
    pub origin: f64,
    pub scale: f64,
}

impl Frame {
    pub const PLAIN: Self = Self { origin: 0.0, scale: 1.0 };
}

/// The result of a reduction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Totals {
    pub sum: Number,
    pub min: Number,
    pub max: Number,
    /// The sum of the values in the frame: the first moment, not divided by the count.
    pub shifted: f64,
    /// The sum of the squares of the values in the frame.
    pub squares: f64,
}

/// A type of value that the card can reduce.
pub trait Reducible: Pod {
    /// The type's index among the kernels of `reduce`.
    const KERNEL: usize;
    const IS_FLOAT: bool;
}

macro_rules! reducible {
    ($($item:ty: $kernel:literal $is_float:literal),*) => {$(
        impl Reducible for $item {
            const KERNEL: usize = $kernel;
            const IS_FLOAT: bool = $is_float;
        }
    )*};
}
reducible!(u32: 0 false, i64: 1 false, f32: 2 true, f64: 3 true);

/// A device-wide reduction, with its scratch memory.
pub struct Reduce {
    /// The result, then each block's totals.
    totals: Buffer<[u64; WORDS]>,
}

impl Reduce {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self { totals: Buffer::empty(gpu) }
    }

    /// Reduces `values`, summing floats as doubles. There must be a value, and at most 2^32 integers.
    pub fn run<T: Reducible>(
        &mut self,
        stream: &mut Stream,
        values: Span<T>,
        frame: Frame,
    ) -> Result<Totals> {
        assert!(values.len() > 0 && (T::IS_FLOAT || values.len() <= 1 << 32));
        let blocks = values.len().div_ceil(16 * THREADS).min(4 * stream.gpu.card.processors);
        let totals = self.totals.fit(1 + blocks)?;
        let of_blocks = totals.span(1..1 + blocks);
        let grid = Grid::new(blocks, THREADS);
        // SAFETY: the span holds the values, and each block has room for its totals.
        unsafe {
            reduce(
                stream,
                grid,
                values,
                values.len() as u64,
                frame.origin,
                frame.scale,
                of_blocks,
            )?;
            merge::<T>(stream, Grid::new(1, THREADS), of_blocks, blocks as u32, totals)?;
        }
        let [low, high, min, max, shifted, squares] = stream.first(totals)?;
        let number = |bits: u64| match T::IS_FLOAT {
            true => Number::Float(f64::from_bits(bits)),
            false => Number::Integer((bits as i64).into()),
        };
        Ok(Totals {
            sum: match number(high) {
                Number::Integer(high) => Number::Integer((high << 32) + i128::from(low)),
                Number::Float(_) => number(low),
            },
            min: number(min),
            max: number(max),
            shifted: f64::from_bits(shifted),
            squares: f64::from_bits(squares),
        })
    }
}
