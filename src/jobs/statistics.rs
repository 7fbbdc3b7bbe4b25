//! Statistics of numbers, of a measure of reads, or of random values.

use super::split::SplitOptions;
use crate::dna::Params;
use crate::error::{Error, Result, Setting};
use crate::gpu::{Number, Sums};
use crate::input::{InputTotals, Parsing, Source};
use crate::numeric::{self, Distribution, Measure, Normal, NumericJob, Random, ValueWriter};
use crate::output::{Output, Sink};
use crate::resources::{Resources, Runtime};
use crate::sample::Sample;

/// The nanoseconds that the CPU takes to draw a value and to reduce it, to place it on a grid, or to
/// sort it. With values that are read, the reading is what takes the time.
const REDUCING: f64 = 3.0;
const PLACING: f64 = 12.0;
const SORTING: f64 = 60.0;

/// Where the values of a statistic come from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Values {
    /// Files with one number a line, or 1-D `.npy` arrays.
    Numbers(Sample),
    /// A measure of sequences, which these options split if the measure needs that.
    Measured(Sample, Measure, SplitOptions),
    /// A Philox stream, made on the device that computes, and the same on each within 1e-12.
    Random {
        /// The distribution of the values.
        distribution: Distribution,
        /// The seed of the stream.
        seed: u64,
        /// The number of values.
        count: u64,
    },
}

/// How a value for each value is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum ValueFormat {
    /// One number a line
    #[default]
    Text,
    /// A NumPy array
    Npy,
}

/// The values that a statistic was taken of.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ValuesRead {
    /// The number of values.
    pub count: u64,
    /// For a measure of sequences: what was read, and the parameters of splitting it.
    pub sequences: Option<(InputTotals, Params)>,
}

/// The result of [`reduce`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reduction {
    /// The values that were reduced.
    pub values: ValuesRead,
    /// The sum of the values, which is exact for integers.
    pub sum: Number,
    /// The least value.
    pub min: Number,
    /// The greatest value.
    pub max: Number,
    /// The mean of the values.
    pub mean: f64,
    /// The standard deviation of the values, over n.
    pub sd: f64,
}

/// The result of [`loglik`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Likelihood {
    /// The values whose likelihood it is.
    pub values: ValuesRead,
    /// The mean, given or fitted.
    pub mu: f64,
    /// The standard deviation, given or fitted.
    pub sigma: f64,
    /// The logarithm of the likelihood.
    pub loglik: f64,
}

/// The result of [`ecdf`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ecdf {
    /// The values whose distribution it is.
    pub values: ValuesRead,
    /// For each number of points that was asked for: evenly spaced X from the least value to the
    /// greatest, each with the share of values up to it.
    pub curves: Vec<Vec<(f64, f64)>>,
    /// The shares that were asked for, each with the least value that so many values do not exceed.
    pub quantiles: Vec<(f64, f64)>,
}

/// Writes the prefix sums of values. Integers stay exact, unless they are summed `as_floats`.
///
/// # Errors
/// [`Error::Input`] for a value that is no finite number, no values, or an overflow.
pub fn scan_into(
    values: &Values,
    sums: Sums,
    as_floats: bool,
    format: ValueFormat,
    output: &mut Output,
    resources: &Resources,
) -> Result<ValuesRead> {
    // Writing the sums takes longer than making them, on either device.
    let scanned = values.run(0.0, output, resources, |job, output| {
        Ok((job.scan(sums, as_floats, ValueWriter::new(output, format == ValueFormat::Npy)?)?, ()))
    });
    Ok(scanned?.0)
}

/// The sum, the extremes, the mean and the standard deviation of values.
///
/// ```
/// use superk::{Measure, Number, Resources, Sample, SplitOptions, Values};
///
/// let reads = Sample::new(["data/SRR059298_20k.fq.gz"])?;
/// let lengths = Values::Measured(reads, Measure::ReadLength, SplitOptions::new());
/// assert_eq!(superk::reduce(&lengths, &Resources::new())?.max, Number::Integer(72));
/// # Ok::<(), superk::Error>(())
/// ```
///
/// # Errors
/// As for [`scan_into`].
pub fn reduce(values: &Values, resources: &Resources) -> Result<Reduction> {
    let (values, (found, sum)) = values.run(REDUCING, &mut (), resources, |job, ()| {
        let found = job.summarize(false, None)?;
        let sum = found.sum().map_err(|cause| Error::input(job.values.name(), cause))?;
        Ok((found.count, (found, sum)))
    })?;
    Ok(Reduction {
        values,
        sum,
        min: found.min,
        max: found.max,
        mean: found.mean(),
        sd: found.spread(None),
    })
}

/// The log-likelihood of values under a normal distribution. A parameter that is not given is fitted.
/// If both are given, `densities` gets the density at each value.
///
/// # Errors
/// [`Error::Usage`] for a parameter that makes no sense, [`Error::Input`] if the likelihood has no
/// maximum, and otherwise as for [`scan_into`].
pub fn loglik(
    values: &Values,
    mu: Option<f64>,
    sigma: Option<f64>,
    densities: Option<(ValueFormat, &mut Output)>,
    resources: &Resources,
) -> Result<Likelihood> {
    let given = mu.zip(sigma).map(|(mu, sigma)| Normal { mu, sigma });
    if mu.is_some_and(|mu| !mu.is_finite()) || sigma.is_some_and(|it| !it.is_finite() || it <= 0.0)
    {
        return Err(Error::Usage(
            "the mean must be finite, and the standard deviation above 0".into(),
        ));
    } else if densities.is_some() && given.is_none() {
        return Err(Error::Usage("densities need both the mean and the standard deviation".into()));
    }
    let (format, mut output) = densities.unzip();
    let is_npy = format == Some(ValueFormat::Npy);
    let (values, (Normal { mu, sigma }, loglik)) =
        values.run(REDUCING, &mut output, resources, |job, output| {
            let writer =
                output.as_deref_mut().map(|output| ValueWriter::new(output, is_npy)).transpose()?;
            let found = job.summarize(true, given.zip(writer))?;
            let (normal, loglik) = Normal::fit(&found, mu, sigma);
            if normal.sigma == 0.0 {
                let cause = "all values are equal, so the likelihood has no maximum";
                return Err(Error::refusal(job.values.name(), cause, &[Setting::Sigma]));
            } else if !loglik.is_finite() {
                let cause = "overflow: the log-likelihood is too far below 0 for a double";
                return Err(Error::input(job.values.name(), cause));
            }
            Ok((found.count, (normal, loglik)))
        })?;
    Ok(Likelihood { values, mu, sigma, loglik })
}

/// The empirical distribution function of values, as a curve for each number of `points`, and their
/// quantiles at these `shares`. All values are held at once, 8 bytes each.
///
/// # Errors
/// [`Error::Usage`] for fewer than two points or a share outside 0 to 1, [`Error::DoesNotFit`] for too
/// many values, and otherwise as for [`scan_into`].
pub fn ecdf(
    values: &Values,
    points: &[usize],
    shares: &[f64],
    resources: &Resources,
) -> Result<Ecdf> {
    if points.iter().any(|&points| points < 2) || !shares.iter().all(|it| (0.0..=1.0).contains(it))
    {
        return Err(Error::Usage(
            "a curve needs two points or more, and a share lies from 0 to 1".into(),
        ));
    }
    let saving = if shares.is_empty() { PLACING } else { SORTING };
    let (values, (curves, quantiles)) = values.run(saving, &mut (), resources, |job, ()| {
        let mut held = job.sample()?;
        job.pool.install(|| {
            let curves = points.iter().map(|&points| held.curve(points)).collect::<Result<_>>()?;
            let quantiles = if shares.is_empty() { Vec::new() } else { held.quantiles(shares)? };
            Ok((held.count() as u64, (curves, quantiles)))
        })
    })?;
    Ok(Ecdf { values, curves, quantiles })
}

impl Values {
    fn files(&self) -> &[Source] {
        match self {
            Self::Numbers(sample) | Self::Measured(sample, ..) => sample.files(),
            Self::Random { .. } => &[],
        }
    }

    /// `compute` returns the number of values with its result. A GPU saves `saving` nanoseconds of
    /// processor time on a random value.
    fn run<S: Sink, T>(
        &self,
        saving: f64,
        sink: &mut S,
        resources: &Resources,
        compute: impl Fn(NumericJob, &mut S) -> Result<(u64, T)>,
    ) -> Result<(ValuesRead, T)> {
        resources.run_job(self.files(), sink, |sink, runtime: Runtime| {
            let mut compute =
                |values, device| compute(NumericJob { values, device, pool: runtime.pool }, sink);
            let (files, input, reads);
            let ((count, result), sequences) = match self {
                Self::Numbers(sample) => {
                    (files, input) = (sample.sequences()?, runtime.input(Parsing::default()));
                    (
                        compute(
                            numeric::ValueSource::Files(&files, &input),
                            runtime.choose_device(0.0)?,
                        )?,
                        None,
                    )
                }
                Self::Measured(sample, measure, options) => {
                    reads = options.open(sample, runtime)?;
                    let params = options.params(&reads)?;
                    let device = runtime.device_for(&reads, 0.0)?;
                    let computed =
                        compute(numeric::ValueSource::Reads(&reads, *measure, params), device)?;
                    runtime.monitor.note_read(&reads.totals());
                    (computed, Some((reads.totals().input(), params)))
                }
                &Self::Random { distribution, seed, count } => {
                    let device = runtime.choose_device(saving * count as f64)?;
                    (
                        compute(
                            numeric::ValueSource::Random(Random { distribution, seed }, count),
                            device,
                        )?,
                        None,
                    )
                }
            };
            Ok((ValuesRead { count, sequences }, result))
        })
    }
}
