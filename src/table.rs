//! Sorted tables of counts, their merge and their formats.
//!
//! A [`Table`] is a list of sorted [`Block`]s that share no k-mer. Each lies where counting left it
//! (in memory, in a scratch file or on a card), or is a section of a KFF file. Whoever needs entries
//! in order takes windows from a [`Merge`], of one table or of many, and a [`Writer`] turns entries
//! into any format.

mod block;
mod card;
mod collect;
mod combine;
#[cfg(test)]
mod damage_tests;
mod entry;
mod file;
mod floor;
mod format;
mod histogram;
mod index;
mod iter;
mod judge;
mod merge;
mod peak;
#[cfg(any(test, fuzzing))]
pub(crate) mod probe;
mod query;
#[cfg(test)]
pub(crate) mod reference;
mod section;
mod set;
mod sort;
#[cfg(test)]
pub(crate) mod tests;
mod writer;

use std::fmt;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

pub(crate) use block::Block;
pub(crate) use card::modules_for_writing;
pub(crate) use collect::Collector;
pub(crate) use combine::Combination;
pub use combine::{CountRule, Operation};
pub(crate) use entry::{Entry, TaggedEntry, of_each_kmer};
pub(crate) use floor::Floor;
pub use format::Format;
pub(crate) use format::put_letters;
pub use histogram::Histogram;
pub(crate) use histogram::saturation_warning;
pub use index::Index;
pub(crate) use index::{
    CardIndex, Copies, Finder, Hits, IndexPlace, IndexPlan, MOST_COPIES, Search, Sweep, whole_kmers,
};
pub(crate) use index::{HostIndex, IndexArgument};
pub use iter::Entries;
pub(crate) use judge::{FastaRecords, judge};
pub(crate) use merge::{Merge, Rounds, Window};
pub use peak::Peak;
pub(crate) use set::TableSet;
pub(crate) use sort::sort;
pub(crate) use writer::{Rendered, Writer};

use crate::dna::with_words;
use crate::error::{Error, Result};
use crate::input::{Options, Source};
use crate::kind::Kind;
use crate::output::{Output, check_extension};
use crate::pipeline::lock;
use crate::resources::{Resources, Runtime, Stage};
use crate::spill::{SpillFile, SpillPolicy};

/// Distinct k-mers with their counts, sorted with A<C<G<T.
///
/// [`count`](crate::count()) makes one, and [`Table::open`] opens one that was saved. It never changes,
/// and clones share its memory.
///
/// ```
/// use superk::{CountOptions, Resources, Table};
///
/// let resources = Resources::new();
/// let table = superk::count_sequences(["GATTACA", "TTAC"], &CountOptions::new().k(4), &resources)?;
/// assert_eq!(table.get("TTAC")?, 2);
///
/// let folder = tempfile::tempdir()?;
/// table.save(folder.path().join("counts.kff"), &resources)?;
/// let opened = Table::open(folder.path().join("counts.kff"))?;
/// assert_eq!(opened.iter().next().transpose()?, Some(("AATC".into(), 1)));
/// assert!(opened.histogram(&resources)?.rows().eq([(1, 3), (2, 1)]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Table {
    /// What messages call it.
    pub(crate) name: Arc<str>,
    pub(crate) k: usize,
    pub(crate) forward: bool,
    /// What it was counted from, if that is known.
    pub(crate) kind: Option<Kind>,
    /// None is empty.
    pub(crate) blocks: Arc<[Arc<Block>]>,
    /// Where a merge of very many blocks keeps what it merges first.
    pub(crate) spill: Arc<SpillPolicy>,
    /// The most threads whose buffers fit in memory beside it.
    pub(crate) threads: usize,
    pub(crate) origin: Origin,
}

#[derive(Clone)]
pub(crate) enum Origin {
    /// With the histogram of the entries that were kept.
    Counted(Arc<Histogram>),
    /// A file's claims are checked as it is read. The flag is set once all of it has passed.
    File { is_checked: Arc<AtomicBool> },
}

impl Table {
    /// Opens a KFF table that superk or KMC wrote, to be read in place. A compressed file or a pipe
    /// is first copied to the system's temporary folder.
    ///
    /// # Errors
    /// [`Error::Io`] or [`Error::Input`] if the file cannot be read or is not a sorted table. Damage
    /// to its entries is found when they are read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let copies = SpillFile::new(&SpillPolicy::new(0, &std::env::temp_dir()));
        Self::open_source(&Source::new(path.as_ref())?, &Options::default(), &copies)
    }

    /// Opens a table, and adds it to `copies` if it is compressed or piped.
    pub(crate) fn open_source(
        source: &Source,
        options: &Options,
        copies: &SpillFile,
    ) -> Result<Self> {
        file::open(source, options, copies)?.map_err(|other| other.into_error(&source.name))
    }

    /// Opens a sorted table, and gives `None` for anything else that has to be counted first. A
    /// pipe cannot be looked into twice, so it gives `None` and is left untouched.
    pub(crate) fn open_if_sorted(
        source: &Source,
        options: &Options,
        copies: &SpillFile,
    ) -> Result<Option<Self>> {
        if !source.can_be_read_again() {
            return Ok(None);
        }
        Ok(file::open(source, options, copies)?.ok())
    }

    /// The length of its k-mers.
    pub fn k(&self) -> usize {
        self.k
    }

    /// Whether it holds k-mers as they were read, and not in their canonical spelling.
    pub fn is_forward(&self) -> bool {
        self.forward
    }

    /// What it was counted from, if that is known. Tables of other tools and of format versions 1
    /// and 2 do not record it.
    pub fn kind(&self) -> Option<Kind> {
        self.kind
    }

    /// The number of distinct k-mers. It includes any that another tool stored with a count of 0,
    /// which nothing else shows.
    pub fn len(&self) -> u64 {
        self.blocks.iter().map(|block| block.len() as u64).sum()
    }

    /// Whether it has no k-mer.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// How many of its k-mers have each count. One that was just counted knows that already.
    ///
    /// # Errors
    /// [`Error::Io`] or [`Error::Input`] if its file cannot be read or is damaged.
    pub fn histogram(&self, resources: &Resources) -> Result<Histogram> {
        resources.run(|runtime| self.histogram_in(runtime))
    }

    pub(crate) fn histogram_in(&self, runtime: Runtime) -> Result<Histogram> {
        if let Origin::Counted(histogram) = &self.origin {
            return Ok(Histogram::clone(histogram));
        }
        if let [only] = &self.blocks[..]
            && let Some(section) = only.section()
        {
            return with_words!(self.k, W => section.histogram::<W>(runtime));
        }
        let total = Mutex::new(Histogram::default());
        with_words!(self.k, W => self.merge::<W>(runtime)?
            .windows::<()>(runtime)
            .parallel(|window| {
                let mut own = Histogram::default();
                window.entries.iter().for_each(|entry| own.add(entry.count, 1));
                lock(&total).add_all(own.rows());
                Ok(())
            })
            .run(runtime.pool))?;
        Ok(std::mem::take(&mut lock(&total)))
    }

    /// Writes it in the format that the path's extension names, or else as TSV. A further `.gz`,
    /// `.bgz`, `.bz2`, `.xz` or `.zst` compresses. The file appears only when it is complete.
    ///
    /// # Errors
    /// [`Error::Usage`] if the extension names another format or compression, such as `.csv`,
    /// [`Error::Io`] if the file cannot be written, and any error of reading the table.
    pub fn save(&self, path: impl AsRef<Path>, resources: &Resources) -> Result<()> {
        let format = Format::of(path.as_ref()).unwrap_or_default();
        self.save_as(path, format, resources)
    }

    /// The same in this format. The extension must not name another.
    ///
    /// # Errors
    /// As for [`save`](Self::save).
    pub fn save_as(
        &self,
        path: impl AsRef<Path>,
        format: Format,
        resources: &Resources,
    ) -> Result<()> {
        check_extension(path.as_ref(), &[format.extension()])?;
        let mut output = Output::create(path)?;
        resources.run(|runtime| self.write(format, &mut output, runtime))?;
        Output::finish([output])
    }

    /// Returns the number of entries written.
    pub(crate) fn write(
        &self,
        format: Format,
        output: &mut Output,
        runtime: Runtime,
    ) -> Result<u64> {
        let mut writer = self.writer(format, output, runtime.folder);
        self.write_entries(&mut writer, runtime)?;
        writer.finish()
    }

    /// One that fails unless it is given as many entries as the counts call for.
    fn writer<'a>(&self, format: Format, output: &'a mut Output, folder: &'a Path) -> Writer<'a> {
        let promised = match &self.origin {
            Origin::Counted(histogram) => Some(histogram.distinct(..)),
            Origin::File { .. } => None,
        };
        Writer::new(format, self, promised, output, folder)
    }

    fn write_entries(&self, writer: &mut Writer, runtime: Runtime) -> Result<()> {
        runtime.monitor.begin(Stage::Writing);
        if with_words!(self.k, W => self.write_from_card::<W>(writer, runtime))? {
            return Ok(());
        }
        let renderer = writer.renderer();
        let tables = std::slice::from_ref(self);
        with_words!(self.k, W => Merge::<W, Entry<W>>::checked_ahead(tables, runtime)?
            .windows::<Rendered>(runtime)
            .parallel(|window| renderer.render(&window.entries, window.first, &mut window.work))
            .ordered(|window| writer.write(&window.work))
            .run(runtime.pool))
    }

    /// Its entries in order. `W` is the number of words that `with_words!` gives for its k.
    pub(crate) fn merge<const W: usize>(&self, runtime: Runtime) -> Result<Merge<W, Entry<W>>> {
        Merge::new(std::slice::from_ref(self), runtime)
    }

    /// Refuses tables that differ in k or in their strands.
    pub(crate) fn check_alike(tables: &[Self]) -> Result<()> {
        let describe = |table: &Self| {
            let strands = if table.forward { "forward" } else { "canonical" };
            format!("{} holds {strands} {}-mers", table.name, table.k)
        };
        let Some(first) = tables.first() else { return Ok(()) };
        match tables.iter().find(|table| table.k != first.k || table.forward != first.forward) {
            Some(other) => {
                Err(Error::Usage(format!("{}, but {}", describe(first), describe(other))))
            }
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Table")
            .field("name", &self.name)
            .field("k", &self.k)
            .field("forward", &self.forward)
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
