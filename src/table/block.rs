//! Entries whose k-mers strictly rise, wherever they lie.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::Entry;
use super::section::{SectionReader, TableSection};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Span, Stream};
use crate::kff::Checksum;
use crate::pipeline::lock;
use crate::resources::Monitor;
use crate::spill::SpillableChain;

/// Entries whose k-mers strictly rise. The type does not show the words `W` of a k-mer, which every
/// caller takes from the table's k.
pub(crate) struct Block {
    len: usize,
    place: BlockPlace,
}

enum BlockPlace {
    /// Entries in memory or in a scratch file.
    Host(SpillableChain),
    Card(CardEntries),
    File(TableSection),
}

struct CardEntries {
    gpu: &'static Gpu,
    words: Buffer<u32>,
    /// The stream for copies to the host.
    stream: Mutex<Stream>,
}

impl Block {
    pub fn on_host<const W: usize>(entries: SpillableChain) -> Self {
        Self { len: entries.len::<Entry<W>>(), place: BlockPlace::Host(entries) }
    }

    /// `words` holds entries and nothing else, and no queued work may still write them.
    pub fn on_card<const W: usize>(words: Buffer<u32>, stream: Stream) -> Self {
        let len = words.all().cast::<Entry<W>>().len();
        let entries = CardEntries { gpu: stream.gpu, words, stream: Mutex::new(stream) };
        Self { len, place: BlockPlace::Card(entries) }
    }

    pub(super) fn in_file(section: TableSection) -> Self {
        Self { len: section.len, place: BlockPlace::File(section) }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The card and the entries, if they lie on one. Any stream may read them.
    pub fn card_entries<const W: usize>(&self) -> Option<(&'static Gpu, Span<'_, Entry<W>>)> {
        match &self.place {
            BlockPlace::Card(card) => Some((card.gpu, card.entries())),
            _ => None,
        }
    }

    pub(super) fn section(&self) -> Option<&TableSection> {
        match &self.place {
            BlockPlace::File(section) => Some(section),
            _ => None,
        }
    }

    /// Checks a file that has one checksum for all its entries. Reading it would show its damage
    /// only at the end, which is too late for whoever hands entries on as they come.
    pub(super) fn check_if_unpaged(&self, monitor: &Monitor) -> Result<()> {
        match self.section() {
            Some(section) if section.is_unpaged() && section.crc32.is_some() => {
                section.check_sum(section.sum(|| monitor.check())?)
            }
            _ => Ok(()),
        }
    }

    /// Appends some of the entries. Those of a file are checked only against the checksums of their
    /// pages, if it has pages, and may have a count of 0.
    pub fn read<const W: usize>(
        &self,
        range: Range<usize>,
        entries: &mut Vec<Entry<W>>,
    ) -> Result<()> {
        match &self.place {
            BlockPlace::Host(chain) => chain.read(range, entries),
            BlockPlace::Card(card) => {
                lock(&card.stream).append(card.entries().span(range), entries)
            }
            BlockPlace::File(section) => section.read(range, entries),
        }
    }

    /// Appends some entries as `read` does, with the checks of `SectionReader::read_apart` for a
    /// file.
    pub(super) fn read_apart<const W: usize>(
        &self,
        range: Range<usize>,
        entries: &mut Vec<Entry<W>>,
    ) -> Result<Checksum> {
        match self.section() {
            Some(section) => SectionReader::read_apart(section, range, entries),
            None => self.read(range, entries).map(|()| Checksum::default()),
        }
    }
}

impl CardEntries {
    fn entries<const W: usize>(&self) -> Span<'_, Entry<W>> {
        self.words.all().cast()
    }
}

/// Reads a block from front to back. It checks all that a file claims of its entries, and passes
/// over those with a count of 0.
pub(crate) struct BlockReader<const W: usize> {
    block: Arc<Block>,
    taken: usize,
    section: SectionReader<W>,
}

impl<const W: usize> BlockReader<W> {
    pub fn new(block: &Arc<Block>) -> Self {
        Self { block: block.clone(), taken: 0, section: SectionReader::default() }
    }

    pub fn block(&self) -> &Block {
        &self.block
    }

    /// Appends the next `count` entries, or all that are left.
    pub fn read(&mut self, count: usize, entries: &mut Vec<Entry<W>>) -> Result<()> {
        let goal = entries.len() + count;
        while entries.len() < goal && self.taken < self.block.len {
            let range = self.taken..self.block.len.min(self.taken + goal - entries.len());
            self.taken = range.end;
            match &self.block.place {
                BlockPlace::File(section) => self.section.read(section, range, entries)?,
                _ => self.block.read(range, entries)?,
            }
        }
        Ok(())
    }
}
