//! `superk.Table` and its iterator.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use superk::command::Allocator;
use superk::{Entries, Format, Histogram, Index, Resources};

use crate::arguments::{Sequence, choice, resources};
use crate::call::{BRIEF_BASES, briefly, interruptibly};
use crate::error::raised;

const FORMATS: [(&str, Format); 3] =
    [("kff", Format::Kff), ("tsv", Format::Tsv), ("fasta", Format::Fasta)];
/// The entries that an iterator takes at once.
const ENTRIES_AT_ONCE: usize = 1 << 14;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// Distinct k-mers with their counts. It never changes, and threads can share it.
///
/// `count` makes one, and `Table(path)` opens a KFF table that superk or KMC wrote, to be read in
/// place. `device`, `threads`, `memory` and `tmp_dir` are as for `count`.
///
/// `len(table)` is the number of distinct k-mers. `table[kmer]` is a count, on either strand unless
/// the table is forward, and 0 if the k-mer is absent. Iterating gives `(kmer, count)`, sorted.
#[pyclass(frozen, mapping, module = "superk")]
pub struct Table {
    table: superk::Table,
    resources: Resources,
    index: Arc<LazyIndex>,
    /// The last field, so that the others are dropped before it.
    _release: ReleaseOnDrop,
}

/// Makes `del table` give the table's memory back to the system.
struct ReleaseOnDrop;

impl Drop for ReleaseOnDrop {
    fn drop(&mut self) {
        Allocator::release_freed();
    }
}

#[derive(Default)]
struct LazyIndex {
    loaded: OnceLock<Index>,
    /// Held while it is loaded, so that threads do not each load their own.
    loading: Mutex<()>,
}

impl LazyIndex {
    fn load(&self, table: &superk::Table, resources: &Resources) -> Result<&Index, superk::Error> {
        let _loading = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = self.loaded.get() {
            return Ok(index);
        }
        let index = Index::new(table, resources)?;
        Ok(self.loaded.get_or_init(|| index))
    }
}

impl Table {
    pub fn new(table: superk::Table, resources: Resources) -> Self {
        Self { table, resources, index: Arc::default(), _release: ReleaseOnDrop }
    }

    pub fn spectrum(&self, py: Python) -> PyResult<Histogram> {
        let table = self.table.clone();
        interruptibly(py, &self.resources, move |resources| table.histogram(resources))
    }
}

#[pymethods]
impl Table {
    #[new]
    #[pyo3(signature = (path, *, device = None, threads = None, memory = None, tmp_dir = None))]
    fn open(
        py: Python,
        path: PathBuf,
        device: Option<String>,
        threads: Option<i128>,
        memory: Option<i128>,
        tmp_dir: Option<PathBuf>,
    ) -> PyResult<Self> {
        let resources = resources(device, threads, memory, tmp_dir)?;
        Ok(Self::new(interruptibly(py, &resources, |_| superk::Table::open(path))?, resources))
    }

    /// The length of its k-mers.
    #[getter]
    pub fn k(&self) -> usize {
        self.table.k()
    }

    /// Whether it holds k-mers as they were read, and not in their canonical spelling.
    #[getter]
    pub fn forward(&self) -> bool {
        self.table.is_forward()
    }

    /// The count of the k-mer at each position of a sequence, as a NumPy array of uint32.
    ///
    /// A k-mer that is absent, or has a letter that is no base, gives 0. A sequence shorter than k
    /// gives an empty array. The first call loads the table into memory, where it stays.
    fn lookup<'py>(&self, py: Python<'py>, sequence: Sequence) -> PyResult<Array<'py, u32>> {
        let counts = match self.index.loaded.get() {
            Some(index) if sequence.as_ref().len() <= BRIEF_BASES => {
                briefly(py, || index.counts(&sequence))
            }
            _ => {
                let table = self.table.clone();
                let index = self.index.clone();
                interruptibly(py, &self.resources, move |resources| {
                    index.load(&table, resources)?.counts_in_parallel(&sequence, resources)
                })
            }
        };
        Ok(counts?.into_pyarray(py))
    }

    /// Two NumPy arrays of int64: each count that occurs, rising, and how many k-mers have it.
    fn histogram<'py>(&self, py: Python<'py>) -> PyResult<(Array<'py, i64>, Array<'py, i64>)> {
        // Signed and wide, so that products and differences of the two do not wrap around.
        let widen = |(count, kmers): (u32, u64)| (i64::from(count), kmers as i64);
        let (counts, kmers): (Vec<_>, Vec<_>) = self.spectrum(py)?.rows().map(widen).unzip();
        Ok((counts.into_pyarray(py), kmers.into_pyarray(py)))
    }

    /// Write it to a file, which appears only when it is complete.
    ///
    /// `format` is "kff", "tsv" or "fasta". The default is the one that the extension names, or else
    /// "tsv". A further ".gz" or ".zst" compresses. Only KFF can be opened as a table again.
    #[pyo3(signature = (path, format = None))]
    fn save(&self, py: Python, path: PathBuf, format: Option<&str>) -> PyResult<()> {
        let format = format.map(|word| choice("format", word, &FORMATS)).transpose()?;
        let table = self.table.clone();
        interruptibly(py, &self.resources, move |resources| match format {
            Some(format) => table.save_as(path, format, resources),
            None => table.save(path, resources),
        })
    }

    fn __len__(&self) -> usize {
        self.table.len() as usize
    }

    fn __getitem__(&self, py: Python, kmer: Sequence) -> PyResult<u32> {
        briefly(py, || match self.index.loaded.get() {
            Some(index) => index.get(&kmer),
            None => self.table.get(&kmer),
        })
    }

    fn __contains__(&self, py: Python, kmer: Sequence) -> PyResult<bool> {
        Ok(self.__getitem__(py, kmer)? > 0)
    }

    fn __iter__(&self, py: Python) -> PyResult<TableIterator> {
        let table = self.table.clone();
        let entries = interruptibly(py, &self.resources, move |_| Ok(table.iter()))?;
        Ok(TableIterator { entries, taken: VecDeque::new() })
    }

    fn __repr__(&self) -> String {
        let strands = if self.forward() { "forward" } else { "canonical" };
        format!("<superk.Table of {} {strands} {}-mers>", self.table.len(), self.k())
    }
}

/// Each k-mer of a table with its count, in order.
#[pyclass(module = "superk")]
struct TableIterator {
    entries: Entries,
    taken: VecDeque<Result<(String, u32), superk::Error>>,
}

#[pymethods]
impl TableIterator {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<(String, u32)>> {
        if self.taken.is_empty() {
            // `list(table)` runs no bytecode, so nothing else would notice a signal.
            py.check_signals()?;
            py.detach(|| self.taken.extend(self.entries.by_ref().take(ENTRIES_AT_ONCE)));
        }
        self.taken.pop_front().transpose().map_err(raised)
    }
}
