//! How often each k-mer of an index has been found, kept beside the index.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use memmap2::MmapMut;
use rayon::prelude::*;

use super::card::entry_u32s;
use super::host::{FoundKmer, zeroed_memory};
use super::{CardIndex, Index, IndexPlace};
use crate::dna::with_words;
use crate::error::Result;
use crate::gpu::{Buffer, Grid, Span, Stream, constant, kernels};
use crate::resources::Runtime;
use crate::simd::prefetch;
use crate::table::Histogram;

kernels! {
    const MODULES = ["sweep"];
    fn sweep(
        entries: Span<u32>,
        count: u32,
        size: u32,
        copies: Span<u8>,
        levels: Span<u32>,
        level_count: u32,
        solid: u32,
        tallies: Span<u64>,
    );
}

/// More copies count as this many.
pub(crate) const MOST_COPIES: usize = constant!("copies.cuh", MOST_COPIES = 5);
/// The bit that says that a k-mer was found since the last sweep. The lower bits are its copies.
const RECENT: u8 = constant!("copies.cuh", RECENT = 128) as u8;

/// A byte for each entry.
pub(crate) struct Copies<'a> {
    index: &'a Index,
    bytes: CopyBytes,
}

enum CopyBytes {
    Host(memmap2::MmapRaw),
    /// Kernels update whole words.
    Card(Buffer<u32>),
}

#[derive(Default)]
pub(crate) struct Sweep {
    /// The solid k-mers that were found since the sweep before.
    pub recent_solid: u64,
    /// The counts of the k-mers that were found once in all, twice, and so on.
    pub by_copies: [Histogram; MOST_COPIES],
}

impl<'a> Copies<'a> {
    /// What `IndexPlan::extra_bytes` has to allow.
    pub const BYTES: usize = 1;

    pub fn new(index: &'a Index) -> Result<Self> {
        let bytes = match &index.place {
            IndexPlace::Host(host) => CopyBytes::Host(MmapMut::into(zeroed_memory(host.len())?)),
            IndexPlace::Card(card) => {
                let words = Buffer::new(card.gpu, card.len().div_ceil(4))?;
                let stream = Stream::with_slots(card.gpu, 1)?;
                stream.zero(words.all())?;
                stream.finish()?;
                CopyBytes::Card(words)
            }
        };
        Ok(Self { index, bytes })
    }

    fn on_host(&self) -> &[AtomicU8] {
        let CopyBytes::Host(memory) = &self.bytes else { panic!("the index is on a card") };
        // SAFETY: the mapping is private, lives as long as `self`, and is reached in no other way.
        unsafe { std::slice::from_raw_parts(memory.as_mut_ptr().cast(), memory.len()) }
    }

    pub(super) fn on_card(&self) -> Span<'_, u8> {
        let CopyBytes::Card(words) = &self.bytes else { panic!("the index is on the host") };
        words.all().cast()
    }

    /// Adds a copy to each of these entries of an index on the host.
    pub(super) fn add(&self, found: &[FoundKmer]) {
        let bytes = self.on_host();
        found.iter().for_each(|found| prefetch(&bytes[found.entry]));
        for found in found {
            _ = bytes[found.entry].try_update(Relaxed, Relaxed, |before| {
                let after = ((before & !RECENT) + 1).min(MOST_COPIES as u8) | RECENT;
                (after != before).then_some(after)
            });
        }
    }

    /// Tallies what has been found. A solid k-mer has a count of `solid` or more.
    pub fn sweep(&mut self, solid: u32, runtime: Runtime) -> Result<Sweep> {
        /// The entries that a thread takes at a time.
        const PART: usize = 1 << 20;
        let host = match &self.index.place {
            IndexPlace::Host(host) => host,
            IndexPlace::Card(card) => return self.sweep_card(card, solid),
        };
        let parts = self.on_host()[..host.len()].par_chunks(PART).enumerate();
        let sweeps = parts.map(|(part, bytes)| {
            with_words!(self.index.k, W => {
                let entries = &host.entries::<W>()[part * PART..];
                Sweep::of(bytes, |position| entries[position].count, solid)
            })
        });
        Ok(runtime.pool.install(|| sweeps.reduce(Sweep::default, Sweep::join)))
    }

    fn sweep_card(&self, card: &CardIndex, solid: u32) -> Result<Sweep> {
        let counts = Vec::from_iter(self.index.histogram.rows().map(|(count, _)| count));
        let levels = Buffer::new(card.gpu, counts.len())?;
        let tallies = Buffer::<u64>::new(card.gpu, counts.len() * MOST_COPIES + 1)?;
        let mut stream = Stream::with_slots(card.gpu, 1 << 16)?;
        stream.upload(&counts, levels.all())?;
        stream.zero(tallies.all())?;
        // SAFETY: there is a byte for each entry, and each entry's count is among the levels.
        unsafe {
            sweep(
                &stream,
                Grid::new(card.gpu.blocks_for(card.len()), 256),
                card.entries(),
                card.len() as u32,
                entry_u32s(self.index.k),
                self.on_card(),
                levels.all(),
                counts.len() as u32,
                solid,
                tallies.all(),
            )
        }?;
        let mut found = Vec::new();
        stream.download(tallies.all(), &mut found)?;
        let mut sweep = Sweep { recent_solid: found[found.len() - 1], ..Sweep::default() };
        for (&count, level) in counts.iter().zip(found.chunks(MOST_COPIES)) {
            for (histogram, &kmers) in sweep.by_copies.iter_mut().zip(level) {
                histogram.add(count, kmers);
            }
        }
        Ok(sweep)
    }
}

impl Sweep {
    fn of(bytes: &[AtomicU8], count_at: impl Fn(usize) -> u32, solid: u32) -> Self {
        let mut sweep = Self::default();
        for (position, byte) in bytes.iter().enumerate() {
            let before = byte.load(Relaxed);
            if before > 0 {
                let copies = before & !RECENT;
                let count = count_at(position);
                byte.store(copies, Relaxed);
                sweep.recent_solid += u64::from(before >= RECENT && count >= solid);
                sweep.by_copies[usize::from(copies) - 1].add(count, 1);
            }
        }
        sweep
    }

    fn join(mut self, other: Self) -> Self {
        self.recent_solid += other.recent_solid;
        for (own, other) in self.by_copies.iter_mut().zip(other.by_copies) {
            own.add_all(other.rows());
        }
        self
    }
}
