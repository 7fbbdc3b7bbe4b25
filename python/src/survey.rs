//! `superk.survey`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use superk::{Reading, Sample, SurveyInput, SurveyOptions};

use crate::arguments::positive;
use crate::call::interruptibly;
use crate::error::{warn, with_keywords};
use crate::keywords::{Keywords, of_length};
use crate::results::{Record, record};
use crate::sample::Input;

/// Estimate a genome from its reads or their table, with the model of GenomeScope.
///
/// The dict has the keys of `superk survey`: "genome_size" and "repeat_size" in bases of one
/// haplotype, "coverage", "heterozygosity", "error_rate" (None where the table does not show it),
/// "fit", "solid", "k", "ploidy", "total_coverage", "alternative" (the figures of another reading that
/// fits about as well, or None) and "warnings". It raises `Error` if the spectrum supports no
/// estimate, and also issues each of its warnings.
///
/// `k` is 21 or that of a table. `from_histogram` is the path of a histogram to take instead, which
/// needs `k` unless it states that. `ploidy` is 1 or 2, counts above `max_count` are ignored, and
/// `coverage` is a first guess. It takes the options of parsing and resources.
#[pyfunction]
#[pyo3(signature = (
    table = None, k = None, *, from_histogram = None, ploidy = 2, max_count = None,
    coverage = None, **options
))]
pub fn survey<'py>(
    py: Python<'py>,
    table: Option<Input>,
    k: Option<i128>,
    from_histogram: Option<PathBuf>,
    ploidy: i128,
    max_count: Option<i128>,
    coverage: Option<f64>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Record<'py>> {
    let mut keywords = Keywords::new("survey", options);
    let counting = of_length(k)?.parsing(keywords.parsing()?);
    let k = k.map(|k| positive("k", k)).transpose()?;
    let ploidy = positive("ploidy", ploidy)?;
    let max_count = positive("max_count", max_count.unwrap_or(u32::MAX.into()))?;
    let found = interruptibly(py, &keywords.resources()?, move |resources| {
        let refuse = |cause| Err(superk::Error::Usage(cause));
        let spectrum = match (table, from_histogram) {
            (Some(table), None) => SurveyInput::count(&table.sample()?, &counting, resources)?,
            (None, Some(path)) => SurveyInput::read(&Sample::new([path])?, k, resources)?,
            _ => return refuse("give either reads or a table, or from_histogram".into()),
        };
        if let Some(k) = k.filter(|&k| k != spectrum.k) {
            return refuse(format!("the table holds {}-mers, but k is set to {k}", spectrum.k));
        }
        let options = spectrum.options().ploidy(ploidy).max_count(max_count);
        spectrum.survey(&coverage.into_iter().fold(options, SurveyOptions::coverage))
    })?;

    found.doubts.iter().try_for_each(|doubt| warn(py, doubt))?;
    let warnings = found.doubts.iter().map(|doubt| with_keywords(doubt, doubt.settings));
    Ok(record!(py,
        "genome_size": found.genome_size,
        "repeat_size": found.repeat_size,
        "coverage": found.coverage,
        "heterozygosity": found.heterozygosity,
        "error_rate": found.error_rate,
        "fit": found.fit,
        "solid": found.solid,
        "k": found.k,
        "ploidy": found.ploidy,
        "total_coverage": found.total_coverage,
        "alternative": found.alternative.map(|reading| figures(py, reading)).transpose()?,
        "warnings": Vec::from_iter(warnings),
    ))
}

fn figures(py: Python<'_>, reading: Reading) -> PyResult<Record<'_>> {
    Ok(record!(py,
        "genome_size": reading.genome_size,
        "repeat_size": reading.repeat_size,
        "coverage": reading.coverage,
        "heterozygosity": reading.heterozygosity,
        "fit": reading.fit,
        "total_coverage": reading.total_coverage,
    ))
}
