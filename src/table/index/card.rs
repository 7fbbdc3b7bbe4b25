//! The index on a card. `kernels/index.cuh` searches it.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::kernel::{self, IndexArgument};
use super::load::{Target, load, load_within};
use super::plan::{IndexPlan, Room, bucket_bits, entry_size, index_bytes};
use crate::dna::with_words;
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Span, Stream, kernels};
use crate::resources::Runtime;
use crate::resources::footprint::{GPU_DRIVER, PROGRAM};
use crate::table::{Block, Histogram, Origin, Table};

kernels! {
    const MODULES = ["index"];
    fn start_buckets(entries: Span<u32>, count: u32, size: u32, shift: u32, starts: Span<u32>);
    fn merge_block(
        blocks: Span<SortedBlock>,
        block_count: u32,
        own: u32,
        size: u32,
        merged: Span<u32>,
    );
    fn count_simple(entries: Span<u32>, count: u32, size: u32, k: u32, total: Span<u32>);
}

/// Positions have 32 bits, and the highest stands for an absent k-mer.
const MOST_ENTRIES: usize = u32::MAX as usize - 1;
/// The card's memory for reading and for batches, beside an index.
const OTHER_MEMORY: usize = 256 << 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SortedBlock {
    entries: u64,
    count: u64,
}

enum IndexEntries {
    /// The one block of a table that was counted here.
    Shared(Arc<Block>),
    /// The start of this buffer.
    Loaded(Buffer<u32>),
}

/// An index on a card, which any stream may read.
pub(crate) struct CardIndex {
    pub gpu: &'static Gpu,
    k: usize,
    forward: bool,
    len: usize,
    entries: IndexEntries,
    starts: Buffer<u32>,
    /// The bytes of the card that a run may take beside it.
    pub spare: usize,
}

impl CardIndex {
    /// Blocks of the table that lie on this card are replaced by one.
    pub(super) fn build(
        table: &mut Table,
        gpu: &'static Gpu,
        plan: &IndexPlan,
        runtime: Runtime,
    ) -> Result<(Self, Histogram)> {
        gpu.while_loading(&[&MODULES[0], kernel::module(table.k)], || {
            let (entries, histogram) = bring_entries(table, gpu, plan, runtime)?;
            let len = histogram.distinct(..) as usize;
            let starts = Buffer::new(gpu, (1 << bucket_bits(len, table.k)) + 1)?;
            let taken = index_bytes(len, table.k, plan);
            let spare = runtime.gpu_memory.unwrap_or(usize::MAX).saturating_sub(taken);
            let index =
                Self { gpu, k: table.k, forward: table.forward, len, entries, starts, spare };
            index.fill_starts()?;
            Ok((index, histogram))
        })
    }

    fn fill_starts(&self) -> Result<()> {
        let stream = Stream::with_slots(self.gpu, 1)?;
        let IndexArgument { size: count, shift, .. } = self.argument();
        let starts = self.starts.all();
        let grid = Grid::each(starts.len());
        // SAFETY: the span holds the entries, and there is a start for each bucket and one more.
        unsafe {
            start_buckets(&stream, grid, self.entries(), count, entry_u32s(self.k), shift, starts)
        }?;
        stream.finish()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The number of its k-mers that are simple.
    pub(super) fn count_simple(&self) -> Result<usize> {
        let mut stream = Stream::with_slots(self.gpu, 1 << 10)?;
        let total = Buffer::<u32>::new(self.gpu, 1)?;
        stream.zero(total.all())?;
        let grid = Grid::new(self.gpu.blocks_for(self.len), 256);
        let IndexArgument { size: count, k, .. } = self.argument();
        // SAFETY: the span holds so many entries of this size.
        unsafe {
            count_simple(&stream, grid, self.entries(), count, entry_u32s(self.k), k, total.all())
        }?;
        let mut found = Vec::new();
        stream.download(total.all(), &mut found)?;
        Ok(found[0] as usize)
    }

    /// The 32-bit words of all entries, in the order of their k-mers.
    pub fn entries(&self) -> Span<'_, u32> {
        match &self.entries {
            IndexEntries::Shared(block) => {
                u32s_on(self.gpu, block, self.k).expect("it was found on this card")
            }
            IndexEntries::Loaded(buffer) => buffer.span(0..self.len * entry_u32s(self.k) as usize),
        }
    }

    pub fn argument(&self) -> IndexArgument {
        IndexArgument {
            entries: self.entries().at(),
            starts: self.starts.all().at(),
            size: self.len as u32,
            shift: 64 - bucket_bits(self.len, self.k),
            k: self.k as u32,
            forward: self.forward.into(),
        }
    }
}

/// The size of an entry, in units of 32 bits.
pub(super) fn entry_u32s(k: usize) -> u32 {
    (entry_size(k) / size_of::<u32>()) as u32
}

/// A block's entries, if they lie on this card.
fn u32s_on<'a>(gpu: &Gpu, block: &'a Block, k: usize) -> Option<Span<'a, u32>> {
    let (own, words) =
        with_words!(k, W => block.card_entries::<W>().map(|(own, entries)| (own, entries.cast())))?;
    std::ptr::eq(own, gpu).then_some(words)
}

fn bring_entries(
    table: &mut Table,
    gpu: &'static Gpu,
    plan: &IndexPlan,
    runtime: Runtime,
) -> Result<(IndexEntries, Histogram)> {
    let is_here = |block: &Arc<Block>| u32s_on(gpu, block, table.k).is_some();
    let in_place = match &table.origin {
        Origin::Counted(histogram)
            if !table.is_empty()
                && table.blocks.iter().all(is_here)
                && histogram.distinct(plan.kept.clone()) == table.len() =>
        {
            Some(Histogram::clone(histogram))
        }
        _ => None,
    };
    let held = if in_place.is_some() { table.len() as usize * entry_size(table.k) } else { 0 };
    let room = Room {
        bytes: (gpu.free_memory()? + held).min(runtime.gpu_memory.unwrap_or(usize::MAX)),
        fixed: OTHER_MEMORY,
        card: Some(gpu.name().into()),
    };
    let most = room.admit(table, plan, runtime)?;
    if most > MOST_ENTRIES {
        return Err(room.refusal(format!(
            "{} has {most} k-mers, but a GPU looks up no more than {MOST_ENTRIES}",
            table.name
        )));
    }
    if let Some(histogram) = in_place {
        if table.blocks.len() > 1 {
            table.blocks = [Arc::new(merge_blocks(table, gpu)?)].into();
        }
        return Ok((IndexEntries::Shared(table.blocks[0].clone()), histogram));
    }
    let buffer = Buffer::<u32>::new(gpu, most * entry_u32s(table.k) as usize)?;
    let target = Target::Card(gpu, buffer.all().cast());
    let spare = runtime.host_memory()?.saturating_sub(PROGRAM + GPU_DRIVER);
    let histogram = load_within(
        spare,
        runtime,
        |runtime| with_words!(table.k, W => load::<W>(table, &plan.kept, target, runtime)),
    )?;
    Ok((IndexEntries::Loaded(buffer), histogram))
}

/// Merges the blocks of a table, all of which lie on this card.
fn merge_blocks(table: &Table, gpu: &'static Gpu) -> Result<Block> {
    let describe = |block: &Arc<Block>| SortedBlock {
        entries: u32s_on(gpu, block, table.k).expect("it was found on this card").at(),
        count: block.len() as u64,
    };
    let blocks = Vec::from_iter(table.blocks.iter().map(describe));
    let size = entry_u32s(table.k);
    let merged = Buffer::<u32>::new(gpu, table.len() as usize * size as usize)?;
    let listed = Buffer::new(gpu, blocks.len())?;
    let mut stream = Stream::new(gpu)?;
    stream.upload(&blocks, listed.all())?;
    for (own, block) in (0..).zip(&blocks) {
        let grid = Grid::each(block.count as usize);
        // SAFETY: no block is empty, and an entry's place is the number of those before it in all.
        unsafe {
            merge_block(&stream, grid, listed.all(), blocks.len() as u32, own, size, merged.all())
        }?;
    }
    stream.finish()?;
    Ok(with_words!(table.k, W => Block::on_card::<W>(merged, stream)))
}
