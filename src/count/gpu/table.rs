//! Sorts entries on the card, and brings them to the host.

use crate::error::Result;
use crate::gpu::{Buffer, Grid, Sort, Span, Stream, kernels};
use crate::spill::{SpillFile, SpillableChain};
use crate::table::{Block, Entry};

kernels! {
    const MODULES = ["table"];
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

/// The most memory that an entry takes, while it is sorted.
pub(super) fn bytes_an_entry<const W: usize>() -> usize {
    size_of::<Entry<W>>() + (size_of::<Entry<W>>() + 4).max(2 * (8 + 4))
}

/// One stable sort of the entries' places for each word, from the last to the first. Returns
/// the words of the sorted entries.
pub(super) fn sort<const W: usize>(
    stream: &Stream,
    entries: Span<Entry<W>>,
    k: usize,
) -> Result<Buffer<u32>> {
    let (gpu, count, size) = (stream.gpu, entries.len(), 2 * W + 1);
    let (order, keys) = (Buffer::<u32>::new(gpu, count)?, Buffer::<u64>::new(gpu, count)?);
    let mut sort = Sort::new(gpu);
    for word in (0..W).rev() {
        let bits = (2 * k - 64 * word).min(64);
        // SAFETY: there is a key and a place for each entry, and the first launch sets the places.
        unsafe {
            take_word(
                stream,
                Grid::each(count),
                entries.cast(),
                count as u32,
                size as u32,
                word as u32,
                64 - bits as u32,
                order.all(),
                keys.all(),
            )
        }?;
        sort.run(stream, keys.all(), Some(order.all()), bits)?;
    }
    drop((sort, keys));
    let sorted = Buffer::new(gpu, count * size)?;
    // SAFETY: the order is a permutation of the entries, and `sorted` has room for them.
    unsafe {
        arrange(
            stream,
            Grid::each(count * size),
            entries.cast(),
            count as u32,
            size as u32,
            order.all(),
            sorted.all(),
        )
    }?;
    stream.finish().map(|()| sorted)
}

/// Moves sorted entries to the host, in parts that pass through at most `bytes` of the host.
pub(super) fn move_to_host<const W: usize>(
    stream: &mut Stream,
    sorted: Span<Entry<W>>,
    spill_file: &SpillFile,
    bytes: usize,
) -> Result<Block> {
    let mut chain = SpillableChain::default();
    for part in sorted.chunks((bytes / 2 / size_of::<Entry<W>>()).max(1)) {
        let mut entries = Vec::with_capacity(part.len());
        stream.download(part, &mut entries)?;
        chain.push(&mut entries, spill_file)?;
    }
    Ok(Block::on_host::<W>(chain))
}
