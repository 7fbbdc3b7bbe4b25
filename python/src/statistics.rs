//! The statistics of files of numbers, of a measure of reads, or of random values.

use std::path::PathBuf;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use superk::{Distribution, Measure, Number, Resources, Sums, ValueFormat, Values};

use crate::arguments::write_to;
use crate::call::interruptibly;
use crate::error::Error;
use crate::keywords::Keywords;
use crate::results::{Record, array, record};
use crate::sample::Input;

const DEFAULT_SEED: u64 = 42;
const MOST_POINTS: i128 = 100_000_000;
const MEASURES: [(&str, Measure); 4] = [
    ("read-length", Measure::ReadLength),
    ("gc", Measure::Gc),
    ("superkmers-per-read", Measure::SuperkmersPerRead),
    ("superkmer-length", Measure::SuperkmerLength),
];
const DISTRIBUTIONS: [(&str, Distribution); 3] = [
    ("uniform", Distribution::Uniform),
    ("normal", Distribution::Normal),
    ("lognormal", Distribution::Lognormal),
];

/// Computes on the values that the files and the keywords give.
fn compute<T: Send + 'static>(
    py: Python,
    files: Option<Input>,
    mut keywords: Keywords,
    job: impl FnOnce(&Values, &Resources) -> Result<T, superk::Error> + Send + 'static,
) -> PyResult<T> {
    let measure = keywords.choice("of", &MEASURES)?;
    let (k, m) = (keywords.take("k")?, keywords.take("m")?);
    let splitting = keywords.splitting(k, m)?;
    let random = (keywords.choice("random", &DISTRIBUTIONS)?, keywords.positive("n")?);
    let seed = keywords.number("seed")?.unwrap_or(DEFAULT_SEED);
    interruptibly(py, &keywords.resources()?, move |resources| {
        let values = match (files, measure, random) {
            (Some(files), None, (None, None)) => Values::Numbers(files.sample()?),
            (Some(files), Some(measure), (None, None)) => {
                Values::Measured(files.sample()?, measure, splitting)
            }
            (None, None, (Some(distribution), Some(count))) => {
                Values::Random { distribution, seed, count }
            }
            _ => return Err(superk::Error::Usage("give either values, or random and n".into())),
        };
        job(&values, resources)
    })
}

/// Writes prefix sums as a `.npy` file.
#[pyfunction]
#[pyo3(signature = (files, exclusive, as_floats, output, **options))]
pub fn scan(
    py: Python,
    files: Option<Input>,
    exclusive: bool,
    as_floats: bool,
    output: PathBuf,
    options: Option<&Bound<PyDict>>,
) -> PyResult<()> {
    let sums = if exclusive { Sums::Exclusive } else { Sums::Inclusive };
    compute(py, files, Keywords::new("scan", options), move |values, resources| {
        write_to(&output, |output| {
            superk::scan_into(values, sums, as_floats, ValueFormat::Npy, output, resources)
                .map(drop)
        })
    })
}

/// The sum, the extremes and the moments.
#[pyfunction]
#[pyo3(signature = (files, **options))]
pub fn reduce<'py>(
    py: Python<'py>,
    files: Option<Input>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Record<'py>> {
    let found = compute(py, files, Keywords::new("reduce", options), superk::reduce)?;
    let number = |number| match number {
        Number::Integer(integer) => integer.into_bound_py_any(py),
        Number::Float(float) => float.into_bound_py_any(py),
    };
    Ok(record!(py,
        "count": found.values.count,
        "sum": number(found.sum)?,
        "min": number(found.min)?,
        "max": number(found.max)?,
        "mean": found.mean,
        "sd": found.sd,
    ))
}

/// The normal log-likelihood. `densities` is the path of a `.npy` file for those.
#[pyfunction]
#[pyo3(signature = (files, mu, sigma, densities, **options))]
pub fn loglik<'py>(
    py: Python<'py>,
    files: Option<Input>,
    mu: Option<f64>,
    sigma: Option<f64>,
    densities: Option<PathBuf>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Record<'py>> {
    let found = compute(py, files, Keywords::new("loglik", options), move |values, resources| {
        let Some(path) = densities else {
            return superk::loglik(values, mu, sigma, None, resources);
        };
        write_to(&path, |output| {
            superk::loglik(values, mu, sigma, Some((ValueFormat::Npy, output)), resources)
        })
    })?;
    let n = found.values.count;
    Ok(record!(py, "n": n, "mu": found.mu, "sigma": found.sigma, "loglik": found.loglik))
}

/// The distribution function at evenly spaced points, or at the quantiles if there are any.
#[pyfunction]
#[pyo3(signature = (files, points, quantiles, **options))]
pub fn ecdf<'py>(
    py: Python<'py>,
    files: Option<Input>,
    points: i128,
    quantiles: Vec<f64>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Record<'py>> {
    if !(2..=MOST_POINTS).contains(&points) {
        return Err(Error::new_err(format!(
            "points must be from 2 to {MOST_POINTS}, not {points}"
        )));
    }
    let points = quantiles.is_empty().then_some(points as usize);
    let found = compute(py, files, Keywords::new("ecdf", options), move |values, resources| {
        superk::ecdf(values, points.as_slice(), &quantiles, resources)
    })?;
    let rows = || {
        let quantiles = found.quantiles.iter().map(|&(share, value)| (value, share));
        found.curves.iter().flatten().copied().chain(quantiles)
    };
    Ok(record!(py,
        "value": array(py, rows().map(|(value, _)| value))?,
        "share": array(py, rows().map(|(_, share)| share))?,
    ))
}
