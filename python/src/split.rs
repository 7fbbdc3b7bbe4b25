//! The jobs that cut sequences into super-k-mers.

use std::path::PathBuf;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use superk::command::reserve;
use superk::{
    Bins, InputTotals, Params, Resources, SplitFormat, SplitOptions, SplitSummary, check_extension,
};

use crate::arguments::{self, Sequence, choice, positive, write_to};
use crate::call::{BRIEF_BASES, briefly, interruptibly};
use crate::error::{Error, raised};
use crate::keywords::{Keywords, ORDERS};
use crate::results::{Record, integers, push, record, strings, totals};
use crate::sample::Input;

const DEFAULT_M: i128 = 4;
const DEFAULT_BINS: i128 = 64;
const MOST_BINS: i128 = 1 << 20;
const FORMATS: [(&str, SplitFormat); 3] =
    [("fasta", SplitFormat::Fasta), ("kff", SplitFormat::Kff), ("bed", SplitFormat::Bed)];

/// The super-k-mers of a sequence, as a list of `(start, end, minimizer)`.
///
/// A super-k-mer is a longest run of consecutive k-mers with the same minimizer, and its bases are
/// `sequence[start:end]`. The minimizer is a k-mer's lowest m-mer in the `order` "lex", "hash" or
/// "signature", and is canonical unless `forward` is set. `m` is 4, or k if that is smaller.
#[pyfunction]
#[pyo3(signature = (sequence, k = 31, m = None, *, order = "lex", forward = false))]
pub fn superkmers<'py>(
    py: Python<'py>,
    sequence: Sequence,
    k: i128,
    m: Option<i128>,
    order: &str,
    forward: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let m = m.unwrap_or(DEFAULT_M.min(k));
    let order = choice("order", order, &ORDERS)?;
    let params = Params::new(positive("k", k)?, positive("m", m)?, order).map_err(raised)?;
    let is_brief = sequence.as_ref().len() <= BRIEF_BASES;
    let split = move || {
        let (mut starts, mut ends, mut minimizers) = (Vec::new(), Vec::new(), Vec::new());
        superk::superkmers_into(sequence.as_ref(), params.forward(forward), |found| {
            reserve(&mut minimizers, found.len() * params.m())?;
            found.iter().try_for_each(|superkmer| {
                minimizers.extend_from_slice(superkmer.minimizer().as_bytes());
                push(&mut starts, superkmer.range().start)?;
                push(&mut ends, superkmer.range().end)
            })
        })?;
        Ok((starts, ends, minimizers))
    };
    let (starts, ends, minimizers) = match is_brief {
        true => briefly(py, split)?,
        false => interruptibly(py, &Resources::new(), move |_| split())?,
    };
    let starts = starts.into_pyarray(py).call_method0("tolist")?;
    let ends = ends.into_pyarray(py).call_method0("tolist")?;
    let minimizers = strings(py, minimizers, params.m())?.call_method0("tolist")?;
    let builtins = py.import("builtins")?;
    builtins.call_method1("list", (builtins.call_method1("zip", (starts, ends, minimizers))?,))
}

/// Writes super-k-mers.
#[pyfunction]
#[pyo3(signature = (reads, k, m, output, format, names, **options))]
pub fn split<'py>(
    py: Python<'py>,
    reads: Input,
    k: Option<i128>,
    m: Option<i128>,
    output: PathBuf,
    format: Option<&str>,
    names: bool,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Record<'py>> {
    let mut keywords = Keywords::new("split", options);
    let options = keywords
        .splitting(k, m)?
        .keep_links(keywords.flag("keep_links")?)
        .drop_counts(keywords.flag("drop_counts")?);
    let format = match arguments::format(&output, format, &FORMATS)? {
        SplitFormat::Fasta if names => SplitFormat::NamedFasta,
        format => format,
    };
    let found = interruptibly(py, &keywords.resources()?, move |resources| {
        let reads = reads.sample()?;
        write_to(&output, |output| superk::split_into(&reads, &options, format, output, resources))
    })?;
    summary(py, found)
}

/// Writes the positions of minimizers.
#[pyfunction]
#[pyo3(signature = (reads, k, m, w, output, **options))]
pub fn minimizers<'py>(
    py: Python<'py>,
    reads: Input,
    k: Option<i128>,
    m: Option<i128>,
    w: Option<i128>,
    output: PathBuf,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Record<'py>> {
    if k.is_some() && w.is_some() {
        return Err(Error::new_err("k and w exclude each other"));
    }
    let mut keywords = Keywords::new("minimizers", options);
    let window = w.map(|w| positive("w", w)).transpose()?;
    let options = window.into_iter().fold(keywords.splitting(k, m)?, SplitOptions::window);
    let found = interruptibly(py, &keywords.resources()?, move |resources| {
        let reads = reads.sample()?;
        check_extension(&output, &["bed", "tsv"])?;
        write_to(&output, |output| superk::minimizers_into(&reads, &options, output, resources))
    })?;
    Ok(record!(..split_totals(py, found.params, found.input)?, "minimizers": found.minimizers))
}

/// Counts super-k-mers. `per_read` is the path of a file for the rows of the reads.
#[pyfunction]
#[pyo3(signature = (reads, k, m, per_read, per_minimizer, **options))]
pub fn stats<'py>(
    py: Python<'py>,
    reads: Input,
    k: Option<i128>,
    m: Option<i128>,
    per_read: Option<PathBuf>,
    per_minimizer: bool,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Record<'py>> {
    let mut keywords = Keywords::new("stats", options);
    let options = keywords.splitting(k, m)?;
    let stats = interruptibly(py, &keywords.resources()?, move |resources| {
        let reads = reads.sample()?;
        let stats =
            |output: Option<&mut _>| superk::stats(&reads, &options, false, output, resources);
        match per_read {
            Some(path) => write_to(&path, |output| stats(Some(output))),
            None => stats(None),
        }
    })?;
    let totals = record!(..summary(py, stats.summary)?, "distinct_minimizers": stats.loads().len());
    if !per_minimizer {
        return Ok(totals);
    }
    let (m, mut letters) = (stats.summary.params.m(), Vec::new());
    reserve(&mut letters, stats.loads().len() * m).map_err(raised)?;
    stats.loads().for_each(|load| letters.extend_from_slice(load.minimizer.as_bytes()));
    let loads = record!(py,
        "minimizer": strings(py, letters, m)?,
        "superkmers": integers(py, stats.loads().map(|load| load.superkmers))?,
        "kmers": integers(py, stats.kmers_by_minimizer())?,
    );
    Ok(record!(..totals, "per_minimizer": loads))
}

/// Distribute super-k-mers over files that share no k-mer, and return the totals.
///
/// `output` is their folder, which must be new or empty, and also gets a manifest.json. There are 64
/// `bins`, or with `by_minimizer` a file for each minimizer. `format` is "kff" or "fasta". By default
/// `m` is 11 and `order` is "hash"; the other arguments are as for `split`.
#[pyfunction]
#[pyo3(signature = (
    reads, output, k = None, m = None, *, bins = None, by_minimizer = false, format = "kff",
    drop_counts = false, **options
))]
pub fn partition<'py>(
    py: Python<'py>,
    reads: Input,
    output: PathBuf,
    k: Option<i128>,
    m: Option<i128>,
    bins: Option<i128>,
    by_minimizer: bool,
    format: &str,
    drop_counts: bool,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Record<'py>> {
    let mut keywords = Keywords::new("partition", options);
    let options = keywords.splitting(k, m)?.drop_counts(drop_counts);
    let format = choice("format", format, &FORMATS[..2])?;
    let bins = match (bins, by_minimizer) {
        (None, true) => Bins::ByMinimizer,
        (Some(_), true) => return Err(Error::new_err("bins and by_minimizer exclude each other")),
        (Some(bins), false) if bins > MOST_BINS => {
            return Err(Error::new_err(format!("bins must be {MOST_BINS} or less, not {bins}")));
        }
        (bins, false) => Bins::Even(positive("bins", bins.unwrap_or(DEFAULT_BINS))?),
    };
    let found = interruptibly(py, &keywords.resources()?, move |resources| {
        superk::partition(&reads.sample()?, &options, bins, format, &output, resources)
    })?;
    summary(py, found)
}

fn split_totals(py: Python<'_>, params: Params, input: InputTotals) -> PyResult<Record<'_>> {
    Ok(record!(..totals(py, params.k(), input)?, "m": params.m()))
}

fn summary(py: Python<'_>, found: SplitSummary) -> PyResult<Record<'_>> {
    let totals = split_totals(py, found.params, found.input)?;
    Ok(record!(..totals, "kmers": found.kmers, "superkmers": found.superkmers))
}
