//! Device-wide sum, extremes and moments, the same on every run.

use bytemuck::Pod;

use super::{Buffer, Gpu, Module, Span, Stream, module};
use crate::error::Result;

const KERNELS: Module = module!("reduce");
const THREADS: usize = 256;
/// The words of a block's totals.
const WORDS: usize = 6;

/// Integers stay exact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }
}

/// The moments are taken of `(x - origin) * scale`.
#[derive(Clone, Copy)]
pub struct Frame {
    pub origin: f64,
    pub scale: f64,
}

impl Frame {
    pub const PLAIN: Self = Self { origin: 0.0, scale: 1.0 };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Totals {
    pub sum: Number,
    pub min: Number,
    pub max: Number,
    /// The first and second moments in the frame, not divided by the count.
    pub shifted: f64,
    pub squares: f64,
}

pub trait Reducible: Pod {
    const KERNEL: &str;
    const IS_FLOAT: bool;
}

macro_rules! reducible {
    ($($item:ty: $is_float:literal),*) => {$(
        impl Reducible for $item {
            const KERNEL: &str = concat!("reduce_", stringify!($item));
            const IS_FLOAT: bool = $is_float;
        }
    )*};
}
reducible!(u32: false, i64: false, f32: true, f64: true);

pub struct Reduce {
    /// The result, then each block's totals.
    totals: Buffer<[u64; WORDS]>,
}

impl Reduce {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self { totals: Buffer::empty(gpu) }
    }

    /// Floats are summed as doubles. There must be a value, and at most 2^32 integers.
    pub fn run<T: Reducible>(
        &mut self,
        stream: &mut Stream,
        values: Span<T>,
        frame: Frame,
    ) -> Result<Totals> {
        assert!(values.len() > 0 && (T::IS_FLOAT || values.len() <= 1 << 32));
        let blocks = values.len().div_ceil(16 * THREADS).min(4 * stream.gpu.card.processors);
        let totals = self.totals.fit(1 + blocks)?;
        let of_blocks = totals.span(1..1 + blocks).at();
        let arguments = [
            values.at(),
            values.len() as u64,
            frame.origin.to_bits(),
            frame.scale.to_bits(),
            of_blocks,
        ];
        let merge = if T::IS_FLOAT { "merge_floats" } else { "merge_integers" };
        // SAFETY: the span holds the values, and each block has room for its totals.
        unsafe {
            stream.launch(&KERNELS, T::KERNEL, blocks, THREADS, &arguments)?;
            stream.launch(&KERNELS, merge, 1, THREADS, &[of_blocks, blocks as u64, totals.at()])?;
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
