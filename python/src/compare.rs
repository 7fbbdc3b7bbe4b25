//! `superk.compare` and `superk.matrix`.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PySlice};
use superk::{Matrix, MatrixFormat, MatrixOptions, Overlap};

use crate::arguments::{format, number, write_to};
use crate::call::interruptibly;
use crate::error::{Error, raised};
use crate::keywords::Keywords;
use crate::results::{Names, Record, array, integers, record, strings};
use crate::sample::Inputs;

const MATRIX_FORMATS: [(&str, MatrixFormat); 2] =
    [("tsv", MatrixFormat::Tsv), ("json", MatrixFormat::Json)];

/// How many k-mers each pair of samples shares, exactly, as columns with a row for each pair.
///
/// The columns are "a", "b", "shared", "distinct_a", "distinct_b", "jaccard", "a_in_b" and "b_in_a".
/// `samples` is a list, in which adjacent files of mates are one sample unless `unpaired` is set, or
/// a dict from names to samples. A `Table` in a list is named after its place, as "table_1".
///
/// Without `min_count`, reads with a coverage peak keep their solid k-mers. `k` is 31 or that of a
/// table. It takes the options of counting, parsing and resources.
#[pyfunction]
#[pyo3(signature = (samples, k = None, *, unpaired = false, **options))]
pub fn compare<'py>(
    py: Python<'py>,
    samples: Inputs,
    k: Option<i128>,
    unpaired: bool,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Record<'py>> {
    let mut keywords = Keywords::new("compare", options);
    let options = keywords.counting(k)?;
    let found = interruptibly(py, &keywords.resources()?, move |resources| {
        superk::compare(&samples.samples(unpaired)?, &options, resources)
    })?;

    let mut names = Names::default();
    found.names.iter().try_for_each(|name| names.push(name.as_bytes())).map_err(raised)?;
    let names = names.into_array(py)?;
    let count = found.names.len();
    let pairs = || (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
    let overlaps = || pairs().map(|(a, b)| found.overlap(a, b));
    Ok(record!(py,
        "a": names.get_item(array(py, pairs().map(|(a, _)| a))?)?,
        "b": names.get_item(array(py, pairs().map(|(_, b)| b))?)?,
        "shared": integers(py, overlaps().map(|overlap| overlap.shared))?,
        "distinct_a": integers(py, overlaps().map(|overlap| overlap.distinct_a))?,
        "distinct_b": integers(py, overlaps().map(|overlap| overlap.distinct_b))?,
        "jaccard": array(py, overlaps().map(Overlap::jaccard))?,
        "a_in_b": array(py, overlaps().map(Overlap::a_in_b))?,
        "b_in_a": array(py, overlaps().map(Overlap::b_in_a))?,
    ))
}

/// The count of every k-mer in every sample, as the column "kmer" and one of uint32 for each sample.
///
/// A k-mer has a row if at least `min_samples` have it. With `output`, a matrix of any size goes to
/// that file, as TSV or as .json, and the totals are returned. All k-mers count by default; the
/// other arguments are as for `compare`.
#[pyfunction]
#[pyo3(signature = (samples, k = None, *, min_samples = 1, output = None, unpaired = false, **options))]
pub fn matrix<'py>(
    py: Python<'py>,
    samples: Inputs,
    k: Option<i128>,
    min_samples: i128,
    output: Option<PathBuf>,
    unpaired: bool,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Record<'py>> {
    let mut keywords = Keywords::new("matrix", options);
    let options = MatrixOptions::new()
        .counting(keywords.counting(k)?)
        .min_samples(number("min_samples", min_samples)?);
    let resources = keywords.resources()?;
    let Some(path) = output else {
        let matrix =
            move |resources: &_| superk::matrix(&samples.samples(unpaired)?, &options, resources);
        return columns(py, interruptibly(py, &resources, matrix)?);
    };
    let format = format(&path, None, &MATRIX_FORMATS)?;
    let shape = interruptibly(py, &resources, move |resources| {
        let samples = samples.samples(unpaired)?;
        write_to(&path, |output| superk::matrix_into(&samples, &options, format, output, resources))
    })?;
    Ok(record!(py, "k": shape.k, "samples": shape.names.len(), "kmers_written": shape.rows))
}

/// The samples' columns are views of one array.
fn columns(py: Python<'_>, Matrix { shape, kmers, counts, .. }: Matrix) -> PyResult<Record<'_>> {
    let columns = record!(py, "kmer": strings(py, kmers, shape.k)?);
    let counts = counts.into_pyarray(py).reshape([shape.rows as usize, shape.names.len()])?;
    for (column, name) in shape.names.iter().enumerate() {
        if columns.contains(name)? {
            return Err(Error::new_err(format!("a sample has the name of the column {name:?}")));
        }
        columns.set_item(name, counts.get_item((PySlice::full(py), column))?)?;
    }
    Ok(columns)
}
