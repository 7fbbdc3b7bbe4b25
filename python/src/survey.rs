//! `superk.survey`.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use superk::{Reading, Resources, SurveyOptions};

use crate::arguments::positive;
use crate::call::interruptibly;
use crate::error::{Error, warn};
use crate::table::Table;

/// Estimate a genome from the table of its reads, with the model of GenomeScope.
///
/// The dict has the keys of `superk survey`: "genome_size" and "repeat_size" in bases of one
/// haplotype, "coverage", "heterozygosity", "error_rate" (None where the table does not show it),
/// "fit", "solid", "k", "ploidy", "total_coverage", "alternative" (the figures of another reading that
/// fits about as well, or None) and "warnings". `ploidy` is 1 or 2, counts above `max_count` are
/// ignored, and `coverage` is a first guess. It raises `Error` if the spectrum supports no estimate,
/// and also issues each of its warnings.
#[pyfunction]
#[pyo3(signature = (table, *, ploidy = 2, max_count = None, coverage = None))]
pub fn survey<'py>(
    py: Python<'py>,
    table: &Table,
    ploidy: i128,
    max_count: Option<i128>,
    coverage: Option<f64>,
) -> PyResult<Bound<'py, PyDict>> {
    if table.forward() {
        return Err(Error::new_err("a survey needs canonical k-mers: count without `forward`"));
    }
    let mut options = SurveyOptions::new(table.k()).ploidy(positive("ploidy", ploidy)?);
    if let Some(max_count) = max_count {
        options = options.max_count(positive("max_count", max_count)?);
    }
    if let Some(guess) = coverage {
        options = options.coverage(guess);
    }
    let spectrum = table.spectrum(py)?;
    let found = interruptibly(py, &Resources::new(), move |_| superk::survey(&spectrum, &options))?;

    let results = PyDict::new(py);
    results.set_item("genome_size", found.genome_size)?;
    results.set_item("repeat_size", found.repeat_size)?;
    results.set_item("coverage", found.coverage)?;
    results.set_item("heterozygosity", found.heterozygosity)?;
    results.set_item("error_rate", found.error_rate)?;
    results.set_item("fit", found.fit)?;
    results.set_item("solid", found.solid)?;
    results.set_item("k", found.k)?;
    results.set_item("ploidy", found.ploidy)?;
    results.set_item("total_coverage", found.total_coverage)?;
    let alternative = found.alternative.map(|reading| figures(py, reading)).transpose()?;
    results.set_item("alternative", alternative)?;
    results.set_item("warnings", &found.warnings)?;
    warn(py, found.warnings)?;
    Ok(results)
}

fn figures(py: Python<'_>, reading: Reading) -> PyResult<Bound<'_, PyDict>> {
    let figures = PyDict::new(py);
    figures.set_item("genome_size", reading.genome_size)?;
    figures.set_item("repeat_size", reading.repeat_size)?;
    figures.set_item("coverage", reading.coverage)?;
    figures.set_item("heterozygosity", reading.heterozygosity)?;
    figures.set_item("fit", reading.fit)?;
    figures.set_item("total_coverage", reading.total_coverage)?;
    Ok(figures)
}
