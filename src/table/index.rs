//! Says where k-mers are in a table, for whole batches and on either device.
//!
//! An index holds all entries in one sorted array, so positions rise as the k-mers do. A k-mer's
//! first bits are its *bucket*, and a second array has the first position of each. There are one or
//! two entries for each bucket, so a look-up is two cache misses. Real k-mers crowd some buckets,
//! which are bisected.

mod budget;
mod card;
mod copies;
mod finder;
mod hits;
mod host;
mod load;
mod profile;
mod simple;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;

pub(crate) use card::{CardIndex, IndexArgument};
pub(crate) use copies::{Copies, MOST_COPIES, Sweep};
pub(crate) use finder::{Finder, whole_kmers};
pub(crate) use hits::{Hits, Search};
pub(crate) use host::HostIndex;

use super::{Entry, Histogram, Origin, Table};
use crate::dna::{Batch, with_words};
use crate::error::{Error, Result, Setting};
use crate::gpu::Device;
use crate::pipeline::ScratchStates;
use crate::resources::{Resources, Runtime};
use budget::{GPU_DRIVER, PROGRAM};

/// The k-mers of a long sequence that are looked up at once.
const PIECE: usize = 1 << 19;

/// A [`Table`] in memory, for many look-ups. [`Table::get`] serves a few without loading anything.
///
/// It takes up to 16 bytes a k-mer for k up to 32, and 24 up to 64. Threads can share it.
///
/// ```
/// use superk::{CountOptions, Index, Resources};
///
/// let resources = Resources::new();
/// let table = superk::count_sequences(["GATTACA", "TTAC"], &CountOptions::new().k(4), &resources)?;
/// let index = Index::new(&table, &resources)?;
/// assert_eq!(index.get("GTAA")?, 2);
/// assert_eq!(index.counts("ATTACCNA")?, [1, 2, 0, 0, 0]);
/// # Ok::<(), superk::Error>(())
/// ```
pub struct Index {
    pub(crate) name: Arc<str>,
    pub(crate) k: usize,
    pub(crate) forward: bool,
    /// Of its entries, none of which has a count of 0.
    pub(crate) histogram: Histogram,
    pub(crate) place: IndexPlace,
    /// The bytes of host memory that a run may take for its threads, beside the index.
    spare_on_host: usize,
}

pub(crate) enum IndexPlace {
    Host(HostIndex),
    Card(CardIndex),
}

/// What an index is to hold, and where.
#[derive(Clone)]
pub(crate) struct IndexPlan {
    /// Under `Choice::Auto`, the CPU takes over from a card that fails or has no room.
    pub device: Device,
    /// The counts of the entries that it keeps.
    pub kept: RangeInclusive<u32>,
    /// The bytes that its user will need for each entry, on the same device.
    pub extra_bytes: usize,
}

impl IndexPlan {
    pub fn on(device: Device) -> Self {
        Self { device, kept: 1..=u32::MAX, extra_bytes: 0 }
    }
}

impl Index {
    /// Loads a table, and checks it if it is a file. The index lies on a GPU only if the resources
    /// name one, since each call then has to wait for the card.
    ///
    /// # Errors
    /// [`Error::DoesNotFit`] if it would not fit the memory that the resources allow, [`Error::Device`]
    /// if the GPU fails, and any error of reading the table.
    pub fn new(table: &Table, resources: &Resources) -> Result<Self> {
        resources.run(|runtime| {
            let device = runtime.choose_device(0.0)?;
            Self::build(table.clone(), &IndexPlan::on(device), runtime)
        })
    }

    /// Entries that lie on the plan's card stay there.
    pub(crate) fn build(mut table: Table, plan: &IndexPlan, runtime: Runtime) -> Result<Self> {
        let build = |table: &mut Table, runtime: Runtime| match runtime.allowed(plan.device) {
            Device::Gpu(gpu) => CardIndex::build(table, gpu, plan, runtime)
                .map(|(index, histogram)| (IndexPlace::Card(index), histogram)),
            Device::Cpu => HostIndex::build(table, plan, runtime)
                .map(|(index, histogram)| (IndexPlace::Host(index), histogram)),
        };
        let is_on_card = matches!(plan.device, Device::Gpu(_));
        let (place, histogram) = runtime.with_fallback(&mut table, build, |_| Ok(is_on_card))?;
        let taken = match &place {
            IndexPlace::Host(index) => index_bytes(index.len(), table.k, plan),
            IndexPlace::Card(_) => GPU_DRIVER,
        };
        let spare_on_host = runtime.host_memory()?.saturating_sub(PROGRAM + taken);
        let Table { name, k, forward, .. } = table;
        Ok(Self { name, k, forward, histogram, place, spare_on_host })
    }

    /// The length of its k-mers.
    pub fn k(&self) -> usize {
        self.k
    }

    /// The number of distinct k-mers.
    pub fn len(&self) -> u64 {
        match &self.place {
            IndexPlace::Host(index) => index.len() as u64,
            IndexPlace::Card(index) => index.len() as u64,
        }
    }

    /// Whether it has no k-mer.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The count of a k-mer, on either strand unless the table is forward. It is 0 if the k-mer is
    /// absent or has a letter that is no base.
    ///
    /// # Errors
    /// [`Error::Usage`] if this is not a sequence of k letters, and [`Error::Device`] if the GPU fails.
    pub fn get(&self, kmer: impl AsRef<[u8]>) -> Result<u32> {
        match self.counts(&kmer) {
            Ok(counts) if counts.len() == 1 => Ok(counts[0]),
            Ok(_) | Err(Error::Input { .. }) => {
                let Self { name, k, .. } = self;
                let other = String::from_utf8_lossy(kmer.as_ref());
                Err(Error::Usage(format!("{name} holds {k}-mers, and {other:?} is not one")))
            }
            Err(error) => Err(error),
        }
    }

    /// The count of the k-mer at each position of a sequence, as [`get`](Self::get) gives it. A
    /// sequence shorter than k has none.
    ///
    /// # Errors
    /// [`Error::Input`] if it holds a byte that is no letter, `.`, `-` or `*`, and [`Error::Device`]
    /// if the GPU fails.
    pub fn counts(&self, sequence: impl AsRef<[u8]>) -> Result<Vec<u32>> {
        let sequence = sequence.as_ref();
        let mut finder = Finder::new(self)?;
        let mut counts = vec![0; (sequence.len() + 1).saturating_sub(self.k)];
        if counts.is_empty() {
            self.count_piece(&mut finder, sequence, 0, &mut [])?;
        }
        for (piece, counts) in counts.chunks_mut(PIECE).enumerate() {
            self.count_piece(&mut finder, sequence, piece, counts)?;
        }
        Ok(counts)
    }

    /// The same on all the threads of the resources, which pays from about a million bases.
    ///
    /// # Errors
    /// As for [`counts`](Self::counts), and [`Error::Cancelled`].
    pub fn counts_in_parallel(
        &self,
        sequence: impl AsRef<[u8]>,
        resources: &Resources,
    ) -> Result<Vec<u32>> {
        let sequence = sequence.as_ref();
        if sequence.len() <= PIECE {
            return self.counts(sequence);
        }
        let mut counts = vec![0; sequence.len() + 1 - self.k];
        let finders = ScratchStates::new(|| Finder::new(self));
        resources.run(|runtime| {
            let pieces = counts.par_chunks_mut(PIECE).enumerate();
            runtime.pool.install(|| {
                pieces.try_for_each(|(piece, counts)| {
                    runtime.monitor.check()?;
                    finders.lend(|finder| self.count_piece(finder, sequence, piece, counts))
                })
            })
        })?;
        Ok(counts)
    }

    /// Fills in the counts of the k-mers that start in one piece of a sequence.
    fn count_piece(
        &self,
        finder: &mut Finder,
        sequence: &[u8],
        piece: usize,
        counts: &mut [u32],
    ) -> Result<()> {
        let start = piece * PIECE;
        let letters = &sequence[start..sequence.len().min(start + PIECE + self.k - 1)];
        let batch = Batch::of([letters]).ok_or_else(|| {
            Error::input("the sequence", "it holds a byte that is no letter, `.`, `-` or `*`")
        })?;
        let first = batch.row(0).start;
        counts.copy_from_slice(&finder.counts(batch.view(), None)?[first..first + counts.len()]);
        Ok(())
    }

    pub(crate) fn device(&self) -> Device {
        match &self.place {
            IndexPlace::Host(_) => Device::Cpu,
            IndexPlace::Card(index) => Device::Gpu(index.gpu),
        }
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Index")
            .field("name", &self.name)
            .field("k", &self.k)
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}

fn entry_size(k: usize) -> usize {
    with_words!(k, W => size_of::<Entry<W>>())
}

/// How many of a k-mer's first bits are its bucket.
fn bucket_bits(entries: usize, k: usize) -> u32 {
    entries.max(2).ilog2().min(2 * k as u32)
}

/// With what its user adds for each entry.
fn index_bytes(entries: usize, k: usize, plan: &IndexPlan) -> usize {
    let starts = size_of::<u32>() << bucket_bits(entries, k);
    entries * (entry_size(k) + plan.extra_bytes) + starts
}

/// The memory that an index may take on one device.
struct Room {
    bytes: usize,
    /// What it needs there whatever it holds.
    fixed: usize,
    /// The name of the card, if the room is on one.
    card: Option<String>,
}

impl Room {
    fn on_host(table: &Table, runtime: Runtime) -> Result<Self> {
        // A table that was just counted may lie in memory until its index is complete.
        let held = match table.origin {
            Origin::Counted(_) => table.len() as usize * entry_size(table.k),
            Origin::File { .. } => 0,
        };
        Ok(Self { bytes: runtime.host_memory()?, fixed: PROGRAM + held, card: None })
    }

    fn needed(&self, entries: usize, k: usize, plan: &IndexPlan) -> usize {
        self.fixed + index_bytes(entries, k, plan)
    }

    /// Returns no fewer entries than the index will have, or refuses it. A file is read for this
    /// only if thinning may make it fit.
    fn admit(&self, table: &Table, plan: &IndexPlan, runtime: Runtime) -> Result<usize> {
        let mut entries = table.len() as usize;
        let thins = *plan.kept.start() > 1 || *plan.kept.end() < u32::MAX;
        if thins && self.needed(entries, table.k, plan) > self.bytes {
            entries = table.histogram_in(runtime)?.distinct(plan.kept.clone()) as usize;
        }
        let needed = self.needed(entries, table.k, plan);
        if needed <= self.bytes {
            return Ok(entries);
        }
        let limit = match &self.card {
            Some(card) => format!("{card} may give {} MiB", self.bytes >> 20),
            None => format!("{} MiB are allowed", self.bytes >> 20),
        };
        let needed = needed.div_ceil(1 << 20);
        let name = &table.name;
        Err(self.refusal(format!(
            "looking up the {entries} k-mers of {name} needs {needed} MiB of memory, but {limit}"
        )))
    }

    fn refusal(&self, cause: String) -> Error {
        let on_gpu = self.card.is_some();
        let settings: &[_] = match on_gpu {
            true => &[Setting::Device, Setting::MinCount],
            false => &[Setting::Memory, Setting::MinCount],
        };
        Error::DoesNotFit { cause, on_gpu, settings }
    }
}
