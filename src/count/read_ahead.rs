//! Batches that are kept to be counted later, at three bits a base: those that the host reads while
//! a GPU starts, sequences from memory, and those of a pipe, which cannot be read again should the
//! card fail.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::ThreadPool;

use crate::dna::{Batch, Packed, Params, is_sequence_byte};
use crate::error::{Error, Result};
use crate::input::{CardState, Needs, Reads};
use crate::pipeline::{Pipeline, ScratchStates, lock};
use crate::resources::Runtime;
use crate::spill::{SpillFile, SpillPolicy, SpillableList};

/// The words in a bundle, unless a batch needs more.
const BUNDLE: usize = 1 << 20;
/// The letters in a batch of sequences from memory.
const BATCH: usize = 1 << 18;

/// Where a batch lies among the words of its bundle.
struct BatchLayout {
    breaks: Range<usize>,
    bases: Range<usize>,
    /// The number of weights, which follow the bases, two in a word.
    weights: usize,
    end: usize,
}

/// Many batches in one list of words.
#[derive(Default)]
struct Bundle<L> {
    words: L,
    layouts: Vec<BatchLayout>,
}

/// Keeps batches, within a limit of memory, so that counting can replay them.
pub(super) struct ReadAhead {
    /// The most bytes in memory. Sequences past that go to a scratch file.
    room: usize,
    bundle_words: usize,
    spill_file: SpillFile,
    open: ScratchStates<'static, Bundle<Vec<u64>>>,
    full: Mutex<Vec<Bundle<SpillableList<u64>>>>,
    bytes: AtomicUsize,
    /// The letters of all batches that were kept or have passed.
    letters: AtomicU64,
    keeps_all: bool,
    /// Whether every batch so far is here.
    is_complete: AtomicBool,
}

/// What counting needs of batches, so that every k-mer lies in one.
pub(super) fn needs(params: Params, card: CardState) -> Needs {
    let k = params.k;
    Needs { overlap: k - 1, k: Some(k), weights: true, card, ..Needs::default() }
}

impl ReadAhead {
    pub fn new(room: usize, runtime: Runtime) -> Self {
        // The bundles that are being filled take the last eighth.
        let open = room / 8;
        Self {
            room,
            bundle_words: BUNDLE.min(open / size_of::<u64>() / runtime.threads()),
            spill_file: SpillFile::new(&SpillPolicy::new(room - open, runtime.folder)),
            open: ScratchStates::new(|| Ok(Bundle::default())),
            full: Mutex::default(),
            bytes: 0.into(),
            letters: 0.into(),
            keeps_all: false,
            is_complete: true.into(),
        }
    }

    /// Reads on at most this many threads, until `is_ready` or until there is no more room.
    pub fn fill(
        &self,
        reads: &Reads,
        params: Params,
        pool: &ThreadPool,
        threads: usize,
        is_ready: impl Fn() -> bool + Sync,
    ) -> Result<()> {
        reads
            .batches::<()>(needs(params, CardState::Starting))
            .until(|| is_ready() || self.is_full())
            .parallel(|item| self.keep(&item.batch, item.weights()))
            .on_at_most(threads)
            .run(pool)?;
        reads.prefetch(self.room.saturating_sub(self.bytes.load(Relaxed)), is_ready)
    }

    /// Packs sequences into batches, and keeps those. `packed` is told of the letters of each batch,
    /// and may end the work.
    pub fn add_sequences(
        &self,
        sequences: impl IntoIterator<Item = impl AsRef<[u8]>>,
        k: usize,
        packed: impl Fn(u64) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Batch::default();
        let flush = |batch: &mut Batch| {
            batch.seal(false);
            self.keep(batch, None)?;
            packed(batch.length() as u64)?;
            batch.clear();
            Ok(())
        };
        batch.clear();
        for (index, sequence) in sequences.into_iter().enumerate() {
            let sequence = sequence.as_ref();
            if let Some(at) = sequence.iter().position(|&byte| !is_sequence_byte(byte)) {
                let cause =
                    format!("'{}' at position {at} is not allowed", sequence[at].escape_ascii());
                return Err(Error::input(format_args!("sequence {}", index + 1), cause));
            }
            // Pieces overlap by k−1 letters, so each k-mer is in one.
            for start in (0..sequence.len().saturating_sub(k - 1)).step_by(BATCH) {
                batch.begin_row(b"");
                batch.push(&sequence[start..sequence.len().min(start + BATCH + k - 1)]);
                if batch.filled() >= BATCH {
                    flush(&mut batch)?;
                }
            }
        }
        if batch.rows() > 0 { flush(&mut batch) } else { Ok(()) }
    }

    /// Keeps the batches that pass from now on, while there is room.
    pub fn keep_all(&mut self) {
        self.keeps_all = true;
    }

    /// Notes a batch that is counted at once, and keeps it after `keep_all`.
    pub fn pass(&self, batch: &Batch, weights: Option<&[u32]>) -> Result<()> {
        if self.keeps_all && !self.is_full() {
            return self.keep(batch, weights);
        }
        self.letters.fetch_add(batch.length() as u64, Relaxed);
        self.miss_batches();
        Ok(())
    }

    pub fn keeps_all(&self) -> bool {
        self.keeps_all
    }

    /// Notes that some batches of the input have not been kept.
    pub fn miss_batches(&self) {
        self.is_complete.store(false, Relaxed);
    }

    pub fn is_complete(&self) -> bool {
        self.is_complete.load(Relaxed)
    }

    pub fn letters(&self) -> u64 {
        self.letters.load(Relaxed)
    }

    /// The memory that the batches may have taken by the end of the input.
    pub fn most_bytes(&self) -> usize {
        // Bundles are at least half full.
        if self.keeps_all { self.room } else { self.room.min(2 * self.bytes.load(Relaxed)) }
    }

    /// Whether only the room for the batches that are under way is left.
    fn is_full(&self) -> bool {
        self.bytes.load(Relaxed) >= self.room / 4 * 3
    }

    fn keep(&self, batch: &Batch, weights: Option<&[u32]>) -> Result<()> {
        let Packed { bases, breaks, end } = batch.view();
        let weights = weights.unwrap_or_default();
        let size = breaks.len() + bases.len() / 8 + weights.len().div_ceil(2);
        self.bytes.fetch_add(size * size_of::<u64>(), Relaxed);
        self.letters.fetch_add(batch.length() as u64, Relaxed);
        self.open.lend(|bundle| {
            if bundle.words.len() + size > bundle.words.capacity() {
                self.close(bundle)?;
                bundle.words = Vec::with_capacity(self.bundle_words.max(size));
            }
            let words = &mut bundle.words;
            let start = words.len();
            words.extend(breaks);
            let middle = words.len();
            words.extend(bases.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)));
            let layout = BatchLayout {
                breaks: start..middle,
                bases: middle..words.len(),
                weights: weights.len(),
                end,
            };
            words.resize(start + size, 0);
            bytemuck::cast_slice_mut(&mut words[layout.bases.end..])[..weights.len()]
                .copy_from_slice(weights);
            bundle.layouts.push(layout);
            Ok(())
        })
    }

    fn close(&self, bundle: &mut Bundle<Vec<u64>>) -> Result<()> {
        let Bundle { mut words, layouts } = std::mem::take(bundle);
        if !layouts.is_empty() {
            let words = self.spill_file.put(&mut words)?;
            lock(&self.full).push(Bundle { words, layouts });
        }
        Ok(())
    }

    /// Visits each batch that was kept, with its weights, on at most this many threads.
    pub fn replay(
        &self,
        pool: &ThreadPool,
        threads: usize,
        visit: impl Fn(Packed, Option<&[u32]>) -> Result<()> + Sync,
    ) -> Result<()> {
        self.open.each(pool, |bundle| self.close(bundle))?;
        let full = lock(&self.full);
        let bundles = &full[..];
        let mut indices = 0..bundles.len();
        Pipeline::new(|index: &mut usize| Ok(indices.next().map(|next| *index = next).is_some()))
            .parallel(|&mut index| {
                let Bundle { words, layouts } = &bundles[index];
                let mut buffer = Vec::new();
                let words = words.read(0..words.len(), &mut buffer)?;
                layouts.iter().try_for_each(|layout| {
                    let bases = bytemuck::cast_slice(&words[layout.bases.clone()]);
                    let batch =
                        Packed { bases, breaks: &words[layout.breaks.clone()], end: layout.end };
                    let weights =
                        &bytemuck::cast_slice(&words[layout.bases.end..])[..layout.weights];
                    visit(batch, Some(weights).filter(|weights| !weights.is_empty()))
                })
            })
            .on_at_most(threads)
            .run(pool)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::Resources;
    use crate::testing;

    #[test]
    fn reading_ahead_stops_within_its_room() {
        const ROOM: usize = 1 << 19;
        let genome = testing::dna(&mut fastrand::Rng::with_seed(1), 3_000_000, b"ACGT");
        // A card could read plain text, which therefore waits for it.
        let packed = zstd::encode_all(&testing::fasta(&[genome])[..], 1).unwrap();
        let reads = testing::reads(&packed, testing::chunks_of(10_000)).unwrap();
        let read = |runtime: Runtime| {
            let read_ahead = ReadAhead::new(ROOM, runtime);
            read_ahead.fill(
                &reads,
                crate::count::job::params(31, false)?,
                runtime.pool,
                3,
                || false,
            )?;
            let open = read_ahead.open.each(runtime.pool, |bundle| Ok(bundle.words.capacity()))?;
            let held = |bundle: &Bundle<SpillableList<u64>>| match &bundle.words {
                SpillableList::Held { items, .. } => items.capacity(),
                SpillableList::Spilled { .. } => 0,
            };
            let words: usize = lock(&read_ahead.full).iter().map(held).chain(open).sum();
            assert!((ROOM / 2..=read_ahead.most_bytes()).contains(&(8 * words)), "{words}");
            assert!(read_ahead.most_bytes() <= ROOM && read_ahead.letters() < 1_500_000);
            Ok(())
        };
        Resources::new().threads(3).run(read).unwrap();
    }
}
