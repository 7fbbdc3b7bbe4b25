//! Measuring how long work takes.

use std::time::Instant;

use crate::error::Result;

/// The seconds that `work` takes.
pub fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let started = Instant::now();
    std::hint::black_box(work()?);
    Ok(started.elapsed().as_secs_f64())
}

/// The median of several measurements, after one that warms up.
pub fn median(runs: usize, mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut all: Vec<f64> = (0..=runs).map(|_| measure()).collect::<Result<_>>()?;
    all[1..].sort_by(f64::total_cmp);
    Ok(all[1 + runs / 2])
}
