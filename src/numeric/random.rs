//! Random values by Philox 4x32-10: any pair of a stream follows from the seed and its number alone.
//!
//! The transforms use only the four operations and square roots, which every device rounds alike.
//! So the CPU and `kernels/random.cuh` give the same bits, which library functions would not.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

use crate::simd::Level;

/// The distribution of random values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Distribution {
    /// Even from 0 to 1
    Uniform,
    /// With a mean of 0 and a standard deviation of 1
    Normal,
    /// The exponential of that
    Lognormal,
}

#[derive(Clone, Copy)]
pub struct Random {
    pub distribution: Distribution,
    pub seed: u64,
}

/// A stretch of a stream, from an even place.
#[derive(Clone, Copy)]
pub struct Draw {
    pub random: Random,
    pub first: u64,
    pub count: usize,
}

impl Draw {
    /// Fills `values`, which has room for `count`.
    pub fn fill(self, values: &mut [f64]) {
        const PAIRS: usize = 64;
        let Random { distribution, seed } = self.random;
        Level::best().run(
            #[inline(always)]
            || {
                for (index, values) in values[..self.count].chunks_mut(2 * PAIRS).enumerate() {
                    let first = self.first / 2 + (index * PAIRS) as u64;
                    let (mut xs, mut ys) = ([0.0; PAIRS], [0.0; PAIRS]);
                    for (at, (x, y)) in xs.iter_mut().zip(&mut ys).enumerate() {
                        let pair = first + at as u64;
                        let [a, b, c, d] = philox([pair as u32, (pair >> 32) as u32, 0, 0], seed);
                        (*x, *y) = (unit(a, b), unit(c, d));
                    }
                    if distribution != Distribution::Uniform {
                        for (x, y) in xs.iter_mut().zip(&mut ys) {
                            (*x, *y) = normal_pair(*x, *y);
                        }
                    }
                    for (at, value) in values.iter_mut().enumerate() {
                        *value = if at % 2 == 0 { xs[at / 2] } else { ys[at / 2] };
                    }
                    if distribution == Distribution::Lognormal {
                        for value in values {
                            *value = exp(*value);
                        }
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn philox(mut counter: [u32; 4], key: u64) -> [u32; 4] {
    let (mut low, mut high) = (key as u32, (key >> 32) as u32);
    for _ in 0..10 {
        let [a, b, c, d] = counter;
        let (first, second) = (u64::from(a) * 0xD251_1F53, u64::from(c) * 0xCD9E_8D57);
        counter = [
            (second >> 32) as u32 ^ b ^ low,
            second as u32,
            (first >> 32) as u32 ^ d ^ high,
            first as u32,
        ];
        (low, high) = (low.wrapping_add(0x9E37_79B9), high.wrapping_add(0xBB67_AE85));
    }
    counter
}

/// Between 0 and 1, both excluded.
#[inline(always)]
fn unit(high: u32, low: u32) -> f64 {
    (((u64::from(high) << 32 | u64::from(low)) >> 12) as i64 as f64 + 0.5) * f64::EPSILON
}

/// `1 + x * factor(1) * (1 + x * factor(2) * (...))`
#[inline(always)]
fn series(terms: i32, x: f64, factor: impl Fn(f64) -> f64) -> f64 {
    let mut sum = 1.0;
    for term in (1..terms + 1).rev() {
        sum = 1.0 + x * factor(term.into()) * sum;
    }
    sum
}

#[inline(always)]
fn log(x: f64) -> f64 {
    let exponent = (x.to_bits() as i64 - FRAC_1_SQRT_2.to_bits() as i64) >> 52;
    let near_one = f64::from_bits((x.to_bits() as i64 - (exponent << 52)) as u64);
    let s = (near_one - 1.0) / (near_one + 1.0);
    f64::from(exponent as i32) * LN_2
        + 2.0 * s * series(10, s * s, |n| (2.0 * n - 1.0) / (2.0 * n + 1.0))
}

/// The exponential of an x up to 9 in size, which no normal value passes.
#[inline(always)]
fn exp(x: f64) -> f64 {
    (0..5).fold(series(13, x / 32.0, |n| 1.0 / n), |power, _| power * power)
}

/// Box and Muller's method, from a quarter of the angle.
#[inline(always)]
fn normal_pair(first: f64, second: f64) -> (f64, f64) {
    let (radius, angle) = ((-2.0 * log(first)).sqrt(), (second - 0.5) * FRAC_PI_2);
    let x = series(8, angle * angle, |n| -1.0 / (2.0 * n * (2.0 * n - 1.0)));
    let y = angle * series(8, angle * angle, |n| -1.0 / (2.0 * n * (2.0 * n + 1.0)));
    let (x, y) = (x * x - y * y, 2.0 * x * y);
    (radius * (x * x - y * y), radius * (2.0 * x * y))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn philox_gives_the_published_answers() {
        assert_eq!(philox([0; 4], 0), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        assert_eq!(
            philox([u32::MAX; 4], u64::MAX),
            [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
        );
    }

    #[test]
    fn the_series_match_the_library_functions() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let (first, second) = (unit(rng.u32(..) >> rng.u32(..32), rng.u32(..)), rng.f64());
            let (radius, angle) =
                ((-2.0 * first.ln()).sqrt(), (second - 0.5) * std::f64::consts::TAU);
            let (x, y) = normal_pair(first, second);
            assert!((x - radius * angle.cos()).hypot(y - radius * angle.sin()) < 1e-14 * radius);
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-13);
        }
    }
}
