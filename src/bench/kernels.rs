//! Times the statistical kernels on normal doubles that are already in memory.

use rayon::prelude::*;

use super::clock::{median, seconds};
use crate::error::Result;
use crate::gpu::{Buffer, Frame, Gpu, Reduce, Scan, Stream, Sums};
use crate::numeric::ecdf::{HeldValues, ValuesOnCard};
use crate::numeric::{Distribution, Draw, Normal, Random, cpu, gpu};

const RUNS: usize = 3;
/// The values that a thread takes at a time.
const SHARE: usize = 1 << 14;
const NORMAL: Normal = Normal { mu: 0.3, sigma: 1.5 };

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kernel {
    Scan,
    Reduce,
    Density,
    Ecdf,
    Sort,
}

impl Kernel {
    pub const ALL: [(Self, &str); 5] = [
        (Self::Scan, "scan"),
        (Self::Reduce, "reduce"),
        (Self::Density, "density"),
        (Self::Ecdf, "ecdf"),
        (Self::Sort, "sort"),
    ];
}

pub(crate) struct Timing {
    /// The seconds of moving the values to the device, and the results back.
    pub copy: f64,
    pub compute: f64,
    results: Vec<f64>,
}

impl Timing {
    /// Whether the results are equal, within the error that sums of these many values may have.
    pub fn agrees(&self, other: &Self, kernel: Kernel, count: usize) -> bool {
        let is_sum = matches!(kernel, Kernel::Scan | Kernel::Reduce);
        let is_close = |(a, b): (&f64, &f64)| {
            (a - b).abs() <= 1e-12 * if is_sum { count as f64 } else { a.abs() }
        };
        self.results.len() == other.results.len()
            && self.results.iter().zip(&other.results).all(is_close)
    }
}

pub(crate) fn values(count: usize) -> Vec<f64> {
    let (random, mut values) =
        (Random { distribution: Distribution::Normal, seed: 42 }, vec![0.0; count]);
    Draw { random, first: 0, count }.fill(&mut values);
    values
}

/// The results of the kernels that work on a whole sample.
fn of_sample(kernel: Kernel, sample: &mut HeldValues) -> Result<Vec<f64>> {
    let rows = if kernel == Kernel::Ecdf {
        sample.curve(1000)
    } else {
        sample.quantiles(&[0.01, 0.5, 0.99])
    };
    Ok(rows?.into_iter().map(|row| row.1).collect())
}

/// Call it within a thread pool.
pub(crate) fn on_cpu(kernel: Kernel, values: &[f64]) -> Result<Timing> {
    let sum = |share: &[f64]| cpu::reduce(share, Frame::PLAIN, |value| value).sum.float();
    let mut results = Vec::new();
    let compute = median(RUNS, || {
        results = values.to_vec();
        seconds(|| {
            match kernel {
                Kernel::Scan => {
                    let mut sums: Vec<_> = results.par_chunks(SHARE).map(sum).collect();
                    sums.insert(0, 0.0);
                    cpu::scan(&mut sums);
                    results.par_chunks_mut(SHARE).zip(sums).for_each(|(share, before)| {
                        share[0] += before;
                        cpu::scan(share);
                    });
                }
                Kernel::Reduce => {
                    results[0] = results.par_chunks(SHARE).map(sum).sum();
                    results.truncate(1);
                }
                Kernel::Density => {
                    results.par_chunks_mut(SHARE).for_each(|share| cpu::densities(share, NORMAL))
                }
                Kernel::Ecdf | Kernel::Sort => {
                    let mut sample = HeldValues::Host(std::mem::take(&mut results));
                    results = of_sample(kernel, &mut sample)?;
                    return Ok(Some(sample));
                }
            }
            Ok(None)
        })
    })?;
    Ok(Timing { copy: 0.0, compute, results })
}

pub(crate) fn on_gpu(kernel: Kernel, values: &[f64], gpu: &'static Gpu) -> Result<Timing> {
    let (mut stream, mut scan, mut reduce) = (Stream::new(gpu)?, Scan::new(gpu), Reduce::new(gpu));
    let (from, to) = (Buffer::new(gpu, values.len())?, Buffer::new(gpu, values.len())?);
    let (from, to, mut results) = (from.all(), to.all(), Vec::new());
    let mut copy =
        median(RUNS, || seconds(|| stream.upload(values, from).and_then(|()| stream.finish())))?;
    let mut sample = HeldValues::Card(Box::new(ValuesOnCard::new(gpu, values.len())?));
    let compute = median(RUNS, || {
        if let HeldValues::Card(card) = &sample {
            stream.copy(from, card.values.all()).and_then(|()| stream.finish())?;
        }
        seconds(|| {
            match kernel {
                Kernel::Scan => _ = scan.run(&stream, from, to, Sums::Inclusive)?,
                Kernel::Reduce => {
                    results = vec![reduce.run(&mut stream, from, Frame::PLAIN)?.sum.float()]
                }
                Kernel::Density => gpu::densities(&stream, from, to, NORMAL)?,
                Kernel::Ecdf | Kernel::Sort => results = of_sample(kernel, &mut sample)?,
            }
            stream.finish()
        })
    })?;
    if results.is_empty() {
        copy += median(RUNS, || seconds(|| stream.download(to, &mut results)))?;
    }
    Ok(Timing { copy, compute, results })
}
