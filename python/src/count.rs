//! `superk.count` and `superk.count_sequences`.

#![expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]

use std::path::PathBuf;

use pyo3::prelude::*;
use superk::CountOptions;

use crate::arguments::{Sequence, number, one_or_many, positive, resources};
use crate::call::interruptibly;
use crate::error::Error;
use crate::table::Table;

/// Count the k-mers of a file or of several, exactly, into a `Table`.
///
/// A file may be FASTA, FASTQ, BAM or KFF, compressed or not. `k` is 31 unless a KFF input brings
/// its own. With `forward`, k-mers are taken as read, and not in their canonical spelling; a
/// forward table stays so. Only those with a count from `min_count` to `max_count` are kept.
///
/// Bases below the Phred quality `min_quality` break a read. `phred` is the offset of FASTQ's
/// qualities, 33 or 64; without it, what looks like Phred+64 is then an error. `allow_truncated`
/// reads BGZF text that lacks its end block, although reads may be missing.
///
/// `device` is "auto", "cpu", "gpu" or "gpu:N"; the default is $SUPERK_DEVICE, or else "auto".
/// What does not fit `memory` bytes goes to scratch files in `tmp_dir`. The table's methods keep to
/// the same device, `threads` and memory.
#[pyfunction]
#[pyo3(signature = (
    paths, k = None, *, min_count = 1, max_count = None, forward = false, min_quality = 0,
    phred = None, allow_truncated = false,
    device = None, threads = None, memory = None, tmp_dir = None
))]
pub fn count(
    paths: &Bound<PyAny>,
    k: Option<i128>,
    min_count: i128,
    max_count: Option<i128>,
    forward: bool,
    min_quality: i128,
    phred: Option<i128>,
    allow_truncated: bool,
    device: Option<String>,
    threads: Option<i128>,
    memory: Option<i128>,
    tmp_dir: Option<PathBuf>,
) -> PyResult<Table> {
    let py = paths.py();
    let options = options(k, min_count, max_count, forward)?;
    let mut options =
        options.min_quality(number("min_quality", min_quality)?).allow_truncated(allow_truncated);
    if let Some(phred) = phred {
        options = options.phred(number("phred", phred)?);
    }
    let resources = resources(device, threads, memory, tmp_dir)?;
    let paths: Vec<PathBuf> = one_or_many(paths)?;
    if paths.is_empty() {
        return Err(Error::new_err("the list of files to count is empty"));
    }
    let count = move |resources: &_| superk::count(paths, &options, resources);
    Ok(Table::new(interruptibly(py, &resources, count)?, resources))
}

/// Count the k-mers of a sequence or of several, given as `str` or `bytes`, into a `Table`.
///
/// No k-mer spans two sequences. The options are those of `count`.
#[pyfunction]
#[pyo3(signature = (
    sequences, k = 31, *, min_count = 1, max_count = None, forward = false,
    device = None, threads = None, memory = None, tmp_dir = None
))]
pub fn count_sequences(
    sequences: &Bound<PyAny>,
    k: i128,
    min_count: i128,
    max_count: Option<i128>,
    forward: bool,
    device: Option<String>,
    threads: Option<i128>,
    memory: Option<i128>,
    tmp_dir: Option<PathBuf>,
) -> PyResult<Table> {
    let py = sequences.py();
    let options = options(Some(k), min_count, max_count, forward)?;
    let resources = resources(device, threads, memory, tmp_dir)?;
    let sequences: Vec<Sequence> = one_or_many(sequences)?;
    let count = move |resources: &_| superk::count_sequences(&sequences, &options, resources);
    Ok(Table::new(interruptibly(py, &resources, count)?, resources))
}

fn options(
    k: Option<i128>,
    min_count: i128,
    max_count: Option<i128>,
    forward: bool,
) -> PyResult<CountOptions> {
    let mut options =
        CountOptions::new().forward(forward).min_count(number("min_count", min_count)?);
    if let Some(k) = k {
        options = options.k(positive("k", k)?);
    }
    if let Some(max_count) = max_count {
        options = options.max_count(positive("max_count", max_count)?);
    }
    Ok(options)
}
