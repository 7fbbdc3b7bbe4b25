//! A thread's look-ups of whole batches, on the device where the index lies.

use std::ops::Range;

use super::host::FoundKmer;
use super::kernel::look_up;
use super::{CardIndex, Copies, HostIndex, Index, IndexPlace};
use crate::dna::{PADDING, Packed, Shape, with_words};
use crate::error::Result;
use crate::gpu::{Buffer, Grid, Span, Stream};
use crate::simd::Level;

/// The positions that a card's buffers have room for at least. Growing one waits for the whole card.
const LEAST_POSITIONS: usize = 1 << 20;

/// The ranges of a batch's positions at which a k-mer without a break starts.
pub(crate) fn whole_kmers(batch: Packed, k: usize) -> impl Iterator<Item = Range<usize>> {
    // The first position from this one on whose bit, after `flip`, is set.
    let next = move |from: usize, flip: u64| {
        let mut word = from / 64;
        let mut bits = (batch.breaks[word] ^ flip) & u64::MAX << (from % 64);
        while bits == 0 {
            word += 1;
            bits = batch.breaks.get(word)? ^ flip;
        }
        Some(64 * word + bits.trailing_zeros() as usize)
    };
    let mut end = 0;
    let unbroken = std::iter::from_fn(move || {
        let start = next(end, u64::MAX)?;
        end = next(start, 0)?;
        Some(start..end)
    });
    unbroken.filter(move |bases| bases.len() >= k).map(move |bases| bases.start..bases.end + 1 - k)
}

pub(crate) struct Finder<'a> {
    index: &'a Index,
    engine: FinderDevice<'a>,
    counts: Vec<u32>,
}

enum FinderDevice<'a> {
    Host(&'a HostIndex),
    Card(CardFinder<'a>),
}

impl<'a> Finder<'a> {
    pub fn new(index: &'a Index) -> Result<Self> {
        let engine = match &index.place {
            IndexPlace::Host(host) => FinderDevice::Host(host),
            IndexPlace::Card(card) => FinderDevice::Card(CardFinder::new(card)?),
        };
        Ok(Self { index, engine, counts: Vec::new() })
    }

    /// The count of the k-mer at each position before the batch's end, 0 if it is absent or broken.
    /// Each k-mer that is found adds to its `copies`, which are of this index.
    pub fn counts(&mut self, batch: Packed, copies: Option<&Copies>) -> Result<&[u32]> {
        self.counts.clear();
        match &mut self.engine {
            FinderDevice::Host(host) => {
                let ranges = Vec::from_iter(whole_kmers(batch, self.index.k));
                self.counts.resize(batch.end, 0);
                find_on_host(self.index, host, batch, &ranges, &mut |found| {
                    found.iter().for_each(|found| self.counts[found.start] = found.count);
                    copies.iter().for_each(|copies| copies.add(found));
                });
            }
            FinderDevice::Card(card) => card.upload_and_count(batch, copies, &mut self.counts)?,
        }
        Ok(&self.counts)
    }

    pub(super) fn k(&self) -> usize {
        self.index.k
    }

    /// Readies a batch for `each_found`. A card looks up all of its k-mers here.
    pub(super) fn prepare(&mut self, batch: Packed) -> Result<()> {
        match self.engine {
            FinderDevice::Host(_) => Ok(()),
            FinderDevice::Card(_) => self.counts(batch, None).map(drop),
        }
    }

    /// Visits the position and the count of each k-mer in these ranges that the index has, in
    /// order. `visit` is compiled for the best vector level.
    #[inline(always)]
    pub(super) fn each_found(
        &self,
        batch: Packed,
        ranges: &[Range<usize>],
        mut visit: impl FnMut(usize, u32),
    ) {
        match self.engine {
            FinderDevice::Host(host) => {
                find_on_host(self.index, host, batch, ranges, &mut |found| {
                    Level::best().run(
                        #[inline(always)]
                        || {
                            for found in found {
                                visit(found.start, found.count);
                            }
                        },
                    );
                })
            }
            FinderDevice::Card(_) => {
                let starts = ranges.iter().cloned().flatten();
                starts
                    .filter(|&start| self.counts[start] > 0)
                    .for_each(|start| visit(start, self.counts[start]));
            }
        }
    }
}

fn find_on_host(
    index: &Index,
    host: &HostIndex,
    batch: Packed,
    ranges: &[Range<usize>],
    note: &mut dyn FnMut(&[FoundKmer]),
) {
    with_words!(index.k, W => {
        let shape = Shape::<W>::new(index.k, index.forward);
        Level::best().run(
            #[inline(always)]
            || host.find_kmers(shape, batch, ranges, note),
        );
    });
}

struct CardFinder<'a> {
    index: &'a CardIndex,
    stream: Stream,
    /// The breaks and then the bases of a batch from the host.
    uploaded: Buffer<u8>,
    counts: Buffer<u32>,
}

impl<'a> CardFinder<'a> {
    fn new(index: &'a CardIndex) -> Result<Self> {
        Ok(Self {
            index,
            stream: Stream::new(index.gpu)?,
            uploaded: Buffer::empty(index.gpu),
            counts: Buffer::empty(index.gpu),
        })
    }

    fn upload_and_count(
        &mut self,
        batch: Packed,
        copies: Option<&Copies>,
        found: &mut Vec<u32>,
    ) -> Result<()> {
        let room = batch.positions().max(LEAST_POSITIONS);
        let uploaded = self.uploaded.fit_generously(room / 8 + room / 4)?;
        let break_bytes = size_of_val(batch.breaks);
        let breaks = uploaded.span(0..break_bytes).cast();
        let packed = uploaded.span(break_bytes..uploaded.len());
        self.stream.upload(batch.breaks, breaks)?;
        self.stream.upload(batch.bases, packed)?;
        let counts = self.counts.fit_generously(room)?.span(0..batch.end);
        self.index.look_up(&self.stream, packed, breaks, counts, copies)?;
        self.stream.download(counts, found)
    }
}

impl CardIndex {
    /// Queues the look-up of a batch's k-mers. There is a count for each position before its end.
    pub(crate) fn look_up(
        &self,
        stream: &Stream,
        packed: Span<u8>,
        breaks: Span<u64>,
        counts: Span<u32>,
        copies: Option<&Copies>,
    ) -> Result<()> {
        let end = counts.len();
        assert!(end + PADDING <= (4 * packed.len()).min(64 * breaks.len()));
        let copies = copies.map(Copies::on_card);
        // SAFETY: the padding covers a k-mer at any position, and there are copies for each entry.
        unsafe {
            look_up(
                stream,
                Grid::each(end),
                self.argument(),
                packed,
                breaks,
                end as u32,
                counts,
                copies,
            )
        }
    }
}
