//! Many tables that are kept to be merged, within one bound on memory and one scratch file.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Block, Entry, Origin, Table};
use crate::dna::with_words;
use crate::error::Result;
use crate::resources::Runtime;
use crate::spill::{SpillFile, SpillPolicy, SpillableChain};

/// Past this many blocks in all, a file of several sections is copied into one block.
const MOST_BLOCKS: usize = 1 << 12;

/// Tables of one k and the same strands, numbered from 0 as they are added.
pub(crate) struct TableSet {
    pub k: usize,
    /// The counts of the entries that are used.
    pub(super) kept: RangeInclusive<u32>,
    pub(super) names: Vec<Arc<str>>,
    /// Each with its table's number, in rising order of that.
    pub(super) blocks: Vec<(u32, Arc<Block>)>,
    /// The most bytes of copies that stay in memory.
    pub(super) memory: usize,
    copies: SpillFile,
}

impl TableSet {
    pub fn new(kept: RangeInclusive<u32>, memory: usize, runtime: Runtime) -> Self {
        let copies = SpillFile::new(&SpillPolicy::new(memory, runtime.folder));
        Self { k: 0, kept, names: Vec::new(), blocks: Vec::new(), memory, copies }
    }

    /// The number of tables.
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// The bytes of all entries, as a merge reports its progress.
    pub fn bytes(&self) -> u64 {
        let entries: u64 = self.blocks.iter().map(|(_, block)| block.len() as u64).sum();
        entries * with_words!(self.k, W => size_of::<Entry<W>>()) as u64
    }

    /// A file is left where it is. A table that was counted is copied, which frees its memory, its
    /// scratch files and its card for the next one.
    pub fn add(&mut self, table: Table, runtime: Runtime) -> Result<()> {
        let number = self.names.len() as u32;
        self.k = table.k;
        self.names.push(table.name.clone());
        let has_room =
            table.blocks.len() == 1 || self.blocks.len() + table.blocks.len() <= MOST_BLOCKS;
        if matches!(table.origin, Origin::File { .. }) && has_room {
            self.blocks.extend(table.blocks.iter().map(|block| (number, block.clone())));
        } else {
            let copy = with_words!(table.k, W => self.copy::<W>(&table, runtime))?;
            self.blocks.push((number, Arc::new(copy)));
        }
        Ok(())
    }

    fn copy<const W: usize>(&self, table: &Table, runtime: Runtime) -> Result<Block> {
        let mut entries = SpillableChain::default();
        table
            .merge::<W>(runtime)?
            .windows::<Vec<Entry<W>>>(runtime)
            .parallel(|window| {
                // A window has spare room, which would count against the memory.
                window.work = window.entries.clone();
                Ok(())
            })
            .ordered(|window| entries.push(&mut window.work, &self.copies))
            .run(runtime.pool)?;
        Ok(Block::on_host::<W>(entries))
    }
}
