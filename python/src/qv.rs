//! `superk.qv` and `superk.qv_details`.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use superk::{AssemblyQuality, Occurrences, Qv, QvDetails, QvOptions, Sink};

use crate::call::interruptibly;
use crate::keywords::Keywords;
use crate::results::{Names, Record, array, integers, push, record};
use crate::sample::{Input, Inputs};

/// The quality and completeness of assemblies, judged by the k-mers of reads as Merqury does.
///
/// It returns a dict for each assembly, and one more for "all" if there are several, with the keys
/// "assembly", "missing", "kmers", "qv" (infinite if no k-mer is missing), "error_rate",
/// "solid_found", "solid" and "completeness". `assemblies` is a path, a list, or a dict from names
/// to paths.
///
/// `k` is 21 or that of a table. `solid` is the least count of a k-mer that a complete assembly has;
/// by default it is the bottom of the valley before the reads' coverage peak. It also takes
/// `unpaired`, and the options of counting, parsing and resources.
#[pyfunction]
#[pyo3(signature = (reads, assemblies, k = None, **options))]
pub fn qv<'py>(
    py: Python<'py>,
    reads: Input,
    assemblies: Inputs,
    k: Option<i128>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Vec<Record<'py>>> {
    let (found, ()) = assess(py, reads, assemblies, k, Keywords::new("qv", options), false, ())?;
    rows(py, &found)
}

/// As `qv`, with all that the command can write beside its rows. The dict has "k", "solid", and:
///
/// "assemblies": the rows of `qv`.
/// "per_sequence": the columns "name", "missing", "kmers", "qv" and "error_rate".
/// "errors": the columns "name", "start" and "end", of the bases under missing k-mers.
/// "spectrum": the columns "copies", "count" and "kmers": how many distinct k-mers have so many
/// copies in the assemblies (5 stands for more too) and that count in the reads.
#[pyfunction]
#[pyo3(signature = (reads, assemblies, k = None, **options))]
pub fn qv_details<'py>(
    py: Python<'py>,
    reads: Input,
    assemblies: Inputs,
    k: Option<i128>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Record<'py>> {
    let keywords = Keywords::new("qv_details", options);
    let (found, Details { names, sequences, errors }) =
        assess(py, reads, assemblies, k, keywords, true, Details::default())?;

    let names = names.into_array(py)?;
    let per_sequence = record!(py,
        "name": &names,
        "missing": integers(py, sequences.iter().map(|sequence| sequence.missing))?,
        "kmers": integers(py, sequences.iter().map(|sequence| sequence.kmers))?,
        "qv": array(py, sequences.iter().map(|sequence| sequence.qv(found.k)))?,
        "error_rate": array(py, sequences.iter().map(|sequence| sequence.error_rate(found.k)))?,
    );
    let errors = record!(py,
        "name": names.get_item(array(py, errors.iter().map(|(sequence, _)| *sequence))?)?,
        "start": integers(py, errors.iter().map(|(_, bases)| bases.start))?,
        "end": integers(py, errors.iter().map(|(_, bases)| bases.end))?,
    );
    let cells = || {
        let by_copies = found.spectrum.iter().flatten().zip(0..);
        by_copies.flat_map(|(histogram, copies)| histogram.rows().map(move |row| (copies, row)))
    };
    let spectrum = record!(py,
        "copies": integers(py, cells().map(|(copies, _)| copies))?,
        "count": integers(py, cells().map(|(_, (count, _))| count.into()))?,
        "kmers": integers(py, cells().map(|(_, (_, kmers))| kmers))?,
    );
    Ok(record!(py,
        "k": found.k,
        "solid": found.solid,
        "assemblies": rows(py, &found)?,
        "per_sequence": per_sequence,
        "errors": errors,
        "spectrum": spectrum,
    ))
}

fn assess<D: QvDetails + 'static>(
    py: Python,
    reads: Input,
    assemblies: Inputs,
    k: Option<i128>,
    mut keywords: Keywords,
    wants_spectrum: bool,
    mut details: D,
) -> PyResult<(Qv, D)> {
    let options = QvOptions::new().counting(keywords.counting(k)?).spectrum(wants_spectrum);
    let options = keywords.solid()?.into_iter().fold(options, QvOptions::solid);
    let unpaired = keywords.flag("unpaired")?;
    interruptibly(py, &keywords.resources()?, move |resources| {
        let names = assemblies.names().into_iter().flatten();
        let (reads, assemblies) = (reads.sample()?, assemblies.samples(unpaired)?);
        let mut found =
            superk::qv_with_details(&reads, &assemblies, &options, &mut details, resources)?;
        found.assemblies.iter_mut().zip(names).for_each(|(row, name)| row.name = name);
        Ok((found, details))
    })
}

fn rows<'py>(py: Python<'py>, found: &Qv) -> PyResult<Vec<Record<'py>>> {
    let row = |quality: &AssemblyQuality| {
        Ok(record!(py,
            "assembly": &quality.name,
            "missing": quality.occurrences.missing,
            "kmers": quality.occurrences.kmers,
            "qv": quality.occurrences.qv(found.k),
            "error_rate": quality.occurrences.error_rate(found.k),
            "solid_found": quality.solid_found,
            "solid": quality.solid_kmers,
            "completeness": quality.completeness(),
        ))
    };
    let total = Some(&found.total).filter(|_| found.assemblies.len() > 1);
    found.assemblies.iter().chain(total).map(row).collect()
}

#[derive(Default)]
struct Details {
    names: Names,
    sequences: Vec<Occurrences>,
    /// The number of a sequence, and bases of it.
    errors: Vec<(usize, Range<u64>)>,
}

impl Sink for Details {
    fn start_over(&mut self) -> bool {
        *self = Self::default();
        true
    }
}

impl QvDetails for Details {
    fn error(&mut self, _: &[u8], bases: Range<u64>) -> Result<(), superk::Error> {
        push(&mut self.errors, (self.sequences.len(), bases))
    }

    fn sequence(&mut self, name: &[u8], found: Occurrences, _: usize) -> Result<(), superk::Error> {
        self.names.push(name)?;
        push(&mut self.sequences, found)
    }
}
