//! Many tables that are kept to be merged, within one bound on memory and one scratch file.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Block, Entry, Origin, Table};
use crate::dna::with_words;
use crate::error::Result;
use crate::resources::Runtime;
use crate::spill::{SpillFile, SpillPolicy};

/// Past this many blocks in all, a file of several sections is copied into one block.
const MOST_BLOCKS: usize = 1 << 12;

/// Tables of one k and the same strands, numbered from 0 as they are added.
pub(crate) struct TableSet {
    pub k: usize,
    pub forward: bool,
    /// For each table, the counts of the entries that are used.
    pub(super) kept: Vec<RangeInclusive<u32>>,
    pub(super) names: Vec<Arc<str>>,
    /// The blocks of all tables, each with its table's number, in rising order of that.
    pub(super) blocks: Vec<(u32, Arc<Block>)>,
    /// The most bytes of copies that stay in memory.
    pub(super) memory: usize,
    copies: SpillFile,
}

impl TableSet {
    pub fn new(memory: usize, runtime: Runtime) -> Self {
        let copies = SpillFile::new(&SpillPolicy::new(memory, runtime.folder));
        Self {
            k: 0,
            forward: false,
            kept: Vec::new(),
            names: Vec::new(),
            blocks: Vec::new(),
            memory,
            copies,
        }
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
    pub fn add(
        &mut self,
        mut table: Table,
        kept: &RangeInclusive<u32>,
        runtime: Runtime,
    ) -> Result<()> {
        let number = self.names.len() as u32;
        self.k = table.k;
        self.forward = table.forward;
        self.names.push(table.name.clone());
        self.kept.push(kept.clone());
        let has_room =
            table.blocks.len() == 1 || self.blocks.len() + table.blocks.len() <= MOST_BLOCKS;
        if !(matches!(table.origin, Origin::File { .. }) && has_room) {
            table = table.thinned(kept, &self.copies, runtime)?;
        }
        self.blocks.extend(table.blocks.iter().map(|block| (number, block.clone())));
        Ok(())
    }

    /// Narrows the counts that are used of the table with this number.
    pub fn keep(&mut self, table: usize, kept: RangeInclusive<u32>) {
        self.kept[table] = kept;
    }
}
