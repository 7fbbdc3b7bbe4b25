//! The index in the host's memory. A look-up waits for memory twice, so many are under way at once.

use std::ops::Range;

use memmap2::MmapMut;
use rayon::prelude::*;

use super::load::{Target, load, load_within};
use super::plan::{IndexPlan, Room, bucket_bits, entry_size};
use crate::dna::{Kmer, Packed, Shape, load_bases, with_words};
use crate::error::{Error, Result};
use crate::resources::Runtime;
use crate::simd::prefetch;
use crate::table::{Entry, Histogram, Table};

/// The buckets of a group share the high bits of their first positions.
const GROUP: usize = 1 << 16;
/// The entries that are compared without a branch. As many follow the last, to be read harmlessly.
const COMPARED: usize = 4;
/// The look-ups between asking for memory and using it.
const DISTANCE: usize = 16;
/// The k-mers of a batch that are looked up together.
const RUN: usize = 1 << 10;

/// A k-mer of a batch that the index has.
#[derive(Clone, Copy)]
pub(super) struct FoundKmer {
    /// The k-mer's position in the batch, and in the index.
    pub start: usize,
    pub entry: usize,
    pub count: u32,
}

/// An index in the host's memory. The type does not show the words `W` of a k-mer, which every
/// caller takes from the index's k.
pub(crate) struct HostIndex {
    len: usize,
    entries: MmapMut,
    /// The low 32 bits of the first position of each bucket, and then of `len`.
    starts: MmapMut,
    /// The first position of each group of buckets.
    group_starts: Vec<usize>,
    /// The low bits of a k-mer's first word that play no part in its bucket.
    shift: u32,
}

/// Zeros in huge pages, which spare random reads most misses of the address cache.
pub(super) fn zeroed_memory(bytes: usize) -> Result<MmapMut> {
    let memory = MmapMut::map_anon(bytes.max(1)).map_err(|cause| {
        Error::OutOfMemory(format!("cannot take {} MiB of memory: {cause}", bytes >> 20))
    })?;
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    Ok(memory)
}

impl HostIndex {
    pub(super) fn build(
        table: &Table,
        plan: &IndexPlan,
        runtime: Runtime,
    ) -> Result<(Self, Histogram)> {
        let room = Room::on_host(table, runtime)?;
        let most = room.admit(table, plan, runtime)?;
        let size = entry_size(table.k);
        let mut entries = zeroed_memory((most + COMPARED) * size)?;
        let target = Target::Host(&mut entries[..most * size]);
        let spare = room.bytes - room.needed(most, table.k, plan);
        let histogram = load_within(
            spare,
            runtime,
            |runtime| with_words!(table.k, W => load::<W>(table, &plan.kept, target, runtime)),
        )?;
        let len = histogram.distinct(..) as usize;

        let bits = bucket_bits(len, table.k);
        let shift = 64 - bits;
        let mut starts = zeroed_memory(((1 << bits) + 1) * size_of::<u32>())?;
        let groups = bytemuck::cast_slice_mut(&mut starts[..]).par_chunks_mut(GROUP).enumerate();
        let start_groups = groups.map(|(group, starts)| {
            with_words!(table.k, W => {
                let entries = &bytemuck::cast_slice::<u8, Entry<W>>(&entries)[..len];
                start_buckets(entries, shift, group * GROUP, starts)
            })
        });
        let group_starts = runtime.pool.install(|| start_groups.collect());
        Ok((Self { len, entries, starts, group_starts, shift }, histogram))
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The entries, in the order of their k-mers.
    pub fn entries<const W: usize>(&self) -> &[Entry<W>] {
        &bytemuck::cast_slice(&self.entries)[..self.len]
    }

    /// Visits the number of each of these k-mers that the table has on just this strand, with its
    /// position. It is fast only for hundreds at a time.
    #[inline(always)]
    pub fn find_each<const W: usize>(
        &self,
        kmers: &[Kmer<W>],
        mut visit: impl FnMut(usize, usize),
    ) {
        let entries: &[Entry<W>] = bytemuck::cast_slice(&self.entries);
        let starts: &[u32] = bytemuck::cast_slice(&self.starts);
        let bucket_of = |kmer: &Kmer<W>| (kmer[0] >> self.shift) as usize;
        // The first position and the size of the buckets that are on their way.
        let mut arriving = [(0, 0); DISTANCE];
        for step in 0..kmers.len() + 2 * DISTANCE {
            if let Some(number) = step.checked_sub(2 * DISTANCE) {
                let (first, size) = arriving[step % DISTANCE];
                if let Some(position) = search(entries, first, size, kmers[number]) {
                    visit(number, position);
                }
            }
            if let Some(kmer) = kmers.get(step.wrapping_sub(DISTANCE)) {
                let bucket = bucket_of(kmer);
                let base = self.group_starts[bucket / GROUP];
                let first = base + starts[bucket].wrapping_sub(base as u32) as usize;
                let size = starts[bucket + 1].wrapping_sub(starts[bucket]) as usize;
                arriving[step % DISTANCE] = (first, size);
                prefetch(entries.as_ptr().wrapping_add(first));
                prefetch(entries.as_ptr().wrapping_add(first + COMPARED).wrapping_byte_sub(1));
            }
            if let Some(kmer) = kmers.get(step) {
                prefetch(starts.as_ptr().wrapping_add(bucket_of(kmer)));
            }
        }
    }

    /// Looks up the k-mer at each of these positions of a batch, none of which is broken. `note` is
    /// told those that were found, in order and many at a time.
    #[inline(always)]
    pub(super) fn find_kmers<const W: usize>(
        &self,
        shape: Shape<W>,
        batch: Packed,
        ranges: &[Range<usize>],
        note: &mut dyn FnMut(&[FoundKmer]),
    ) {
        let entries = self.entries::<W>();
        let mut kmers = Vec::with_capacity(RUN + 32);
        let mut places = Vec::with_capacity(RUN + 32);
        let mut found = Vec::with_capacity(RUN + 32);
        let mut look_up = |kmers: &mut Vec<Kmer<W>>, places: &mut Vec<usize>| {
            self.find_each(kmers, |number, entry| {
                found.push(FoundKmer { start: places[number], entry, count: entries[entry].count });
            });
            note(&found);
            found.clear();
            kmers.clear();
            places.clear();
        };
        for range in ranges {
            for start in range.clone().step_by(32) {
                let count = (range.end - start).min(32);
                let mut bases = [[0; W]; 2];
                load_bases(batch.bases, start, count + shape.k - 1, bases.as_flattened_mut());
                let len = kmers.len();
                kmers.resize(len + 32, [0; W]);
                shape.list(bases, count, &mut kmers[len..]);
                kmers.truncate(len + count);
                places.extend(start..start + count);
                if kmers.len() >= RUN {
                    look_up(&mut kmers, &mut places);
                }
            }
        }
        look_up(&mut kmers, &mut places);
    }
}

/// Fills `starts` for the buckets from `first` on, and returns the position of that one.
fn start_buckets<const W: usize>(
    entries: &[Entry<W>],
    shift: u32,
    first: usize,
    starts: &mut [u32],
) -> usize {
    let bucket_of = |&Entry { kmer, .. }: &Entry<W>| (kmer[0] >> shift) as usize;
    let begin = entries.partition_point(|entry| bucket_of(entry) < first);
    let end = entries.partition_point(|entry| bucket_of(entry) < first + starts.len());
    entries[begin..end].iter().for_each(|entry| starts[bucket_of(entry) - first] += 1);
    let mut position = begin as u32;
    for start in starts {
        position = position.wrapping_add(std::mem::replace(start, position));
    }
    begin
}

/// The position of a k-mer among the `size` entries from `first` on.
#[inline(always)]
fn search<const W: usize>(
    entries: &[Entry<W>],
    mut first: usize,
    mut size: usize,
    sought: Kmer<W>,
) -> Option<usize> {
    while size > COMPARED {
        let half = size / 2;
        let Entry { kmer: pivot, .. } = entries[first + half];
        first += if pivot <= sought { half } else { 0 };
        size -= half;
    }
    let mut matches = 0_u32;
    for (offset, &Entry { kmer, .. }) in entries[first..first + COMPARED].iter().enumerate() {
        matches |= u32::from(kmer == sought) << offset;
    }
    let offset = matches.trailing_zeros() as usize;
    (offset < size).then_some(first + offset)
}
