//! Turns the entries that are kept into a table: one sorted block on the card if they all fit, and
//! otherwise blocks on the host too.

use super::growing_list::GrowingList;
use super::plan::{ListRoom, SORT_SCRATCH};
use crate::count::task::Task;
use crate::error::{Error, Result};
use crate::gpu::{Buffer, Copiers, Gpu, Grid, Sort, Span, Stream, kernels};
use crate::spill::{SpillFile, SpillableChain};
use crate::table::{Block, Entry};

kernels! {
    pub(super) const MODULES = ["table"];
    fn take_word(
        entries: Span<u32>,
        count: u32,
        size: u32,
        word: u32,
        unused: u32,
        order: Span<u32>,
        keys: Span<u64>,
    );
    fn arrange(entries: Span<u32>, count: u32, size: u32, order: Span<u32>, sorted: Span<u32>);
}

/// The most entries in one sort, whose places have 32 bits.
const MOST_SORTED: usize = u32::MAX as usize;
/// A card that cannot sort this many entries is full.
const LEAST_SORTED: usize = 1 << 14;
/// The most bytes that a copier brings to the host at once.
const DOWNLOAD: usize = 16 << 20;

/// Takes the kept entries, in any order.
pub(super) struct TableBuilder<'a, const W: usize> {
    unsorted: GrowingList<Entry<W>>,
    host: HostBlocks<'a, W>,
}

impl<'a, const W: usize> TableBuilder<'a, W> {
    pub fn new(task: &'a Task<'a, W>, gpu: &'static Gpu, room: ListRoom) -> Self {
        let host = HostBlocks {
            task,
            copiers: Copiers::new(gpu, task.memory.threads),
            spill_file: SpillFile::new(task.spill),
            most_sorted: (room.transit / SORT_SCRATCH).max(LEAST_SORTED),
            blocks: Vec::new(),
        };
        Self { unsorted: GrowingList::new(room), host }
    }

    /// Copies entries. Any that find no room on the card are sorted, and go to the host.
    pub fn add(&mut self, stream: &Stream, entries: Span<Entry<W>>) -> Result<()> {
        let refused = self.unsorted.append(stream, entries)?;
        if refused.len() == 0 {
            return Ok(());
        }
        // Emptying the list gives fewer and larger blocks than sending all later entries past it.
        self.move_to_host(stream)?;
        let refused = self.unsorted.append(stream, refused)?;
        self.host.add(stream, refused)
    }

    fn move_to_host(&mut self, stream: &Stream) -> Result<()> {
        self.unsorted.spans().into_iter().try_for_each(|list| self.host.add(stream, list))?;
        self.unsorted.clear();
        Ok(())
    }

    /// Sorts the entries into the table's blocks, within `room` bytes of the card in all.
    pub fn finish(mut self, stream: Stream, room: usize) -> Result<Vec<Block>> {
        let count = self.unsorted.len();
        let fits = count <= MOST_SORTED && count * (size_of::<Entry<W>>() + SORT_SCRATCH) <= room;
        let joined = if count > 0 && fits { Buffer::try_new(stream.gpu, count)? } else { None };
        let Some(joined) = joined else {
            self.move_to_host(&stream)?;
            return Ok(self.host.blocks);
        };
        let mut filled = 0;
        for list in self.unsorted.spans() {
            stream.copy(list, joined.span(filled..count))?;
            filled += list.len();
        }
        stream.finish()?;
        self.unsorted.clear();
        match sort(&stream, joined.all(), self.host.task.shape.k) {
            Ok(sorted) => self.host.blocks.push(Block::on_card::<W>(sorted, stream)),
            Err(Error::OutOfMemory(_)) => self.host.add(&stream, joined.all())?,
            Err(error) => return Err(error),
        }
        Ok(self.host.blocks)
    }
}

/// Blocks that the card has sorted and the host keeps.
struct HostBlocks<'a, const W: usize> {
    task: &'a Task<'a, W>,
    copiers: Copiers,
    spill_file: SpillFile,
    /// The most entries in a block, halved whenever the card lacks the memory to sort them.
    most_sorted: usize,
    blocks: Vec<Block>,
}

impl<const W: usize> HostBlocks<'_, W> {
    /// Sorts entries into blocks, after which their memory may be used again.
    fn add(&mut self, stream: &Stream, mut entries: Span<Entry<W>>) -> Result<()> {
        while entries.len() > 0 {
            self.task.monitor.check()?;
            let count = entries.len().min(self.most_sorted);
            match sort(stream, entries.span(0..count), self.task.shape.k) {
                Ok(sorted) => {
                    self.download(sorted.all().cast())?;
                    entries = entries.span(count..entries.len());
                }
                Err(Error::OutOfMemory(_)) if count > LEAST_SORTED => self.most_sorted = count / 2,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn download(&mut self, sorted: Span<Entry<W>>) -> Result<()> {
        let threads = self.task.memory.threads;
        let bytes = (self.task.memory.working / 2 / threads).min(DOWNLOAD);
        let parts = Vec::from_iter(sorted.chunks((bytes / size_of::<Entry<W>>()).max(1)));
        let mut chain = SpillableChain::default();
        for at_once in parts.chunks(threads) {
            let lists = self.copiers.run(at_once, |stream, &part| {
                let mut entries = Vec::with_capacity(part.len());
                stream.download(part, &mut entries).map(|()| entries)
            })?;
            for mut entries in lists {
                chain.push(&mut entries, &self.spill_file)?;
            }
        }
        self.blocks.push(Block::on_host::<W>(chain));
        Ok(())
    }
}

/// An LSD radix sort of the entries' places, by each word of their k-mers from the last to the first.
/// Returns the 32-bit words of the sorted entries, which any stream may read.
fn sort<const W: usize>(stream: &Stream, entries: Span<Entry<W>>, k: usize) -> Result<Buffer<u32>> {
    let words = entries.cast::<u32>();
    let count = entries.len() as u32;
    let size = (size_of::<Entry<W>>() / size_of::<u32>()) as u32;
    let order = Buffer::<u32>::new(stream.gpu, entries.len())?;
    let keys = Buffer::<u64>::new(stream.gpu, entries.len())?;
    let mut sort = Sort::new(stream.gpu);
    let mut sort_by_word = |word: usize| {
        let bits = (2 * k - 64 * word).min(64);
        let unused = 64 - bits as u32;
        let grid = Grid::each(entries.len());
        // SAFETY: there is a key and a place for each entry, and the first launch sets the places.
        unsafe {
            take_word(
                stream,
                grid,
                words,
                count,
                size,
                word as u32,
                unused,
                order.all(),
                keys.all(),
            )
        }?;
        sort.run(stream, keys.all(), Some(order.all()), bits)
    };
    let queued = (0..W).rev().try_for_each(&mut sort_by_word);
    stream.finish()?;
    queued?;
    drop((sort, keys));
    let sorted = Buffer::new(stream.gpu, words.len())?;
    let grid = Grid::each(words.len());
    // SAFETY: the order is a permutation of the entries, and `sorted` has room for them.
    unsafe { arrange(stream, grid, words, count, size, order.all(), sorted.all()) }?;
    stream.finish().map(|()| sorted)
}
