//! Batches that are read while a GPU starts: a Gbase or more on 16 cores. Only their packed bases
//! are kept, at three bits each.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::dna::Packed;
use crate::error::Result;
use crate::input::{Item, Needs, Reads};
use crate::pipeline::{ScratchStates, lock};

/// The words in a block, unless a batch needs more.
const BLOCK: usize = 1 << 20;

/// Many batches in one allocation.
#[derive(Default)]
struct Block {
    /// For each batch, its breaks and then its bases.
    words: Vec<u64>,
    /// Each batch's words, end and weights.
    batches: Vec<(Range<usize>, usize, Option<Vec<u32>>)>,
}

#[derive(Default)]
pub(crate) struct ReadAhead(Vec<Block>);

/// What counting needs of batches, so that every k-mer lies in one.
pub(super) fn needs(k: usize, forward: bool) -> Needs {
    Needs { overlap: k - 1, k: Some(k), weights: true, strands: forward, ..Needs::default() }
}

impl ReadAhead {
    /// Reads until `is_ready`, or until it has taken about `room` bytes.
    pub fn read(
        reads: &Reads,
        (k, forward): (usize, bool),
        room: usize,
        pool: &ThreadPool,
        is_ready: impl Fn() -> bool + Sync,
    ) -> Result<Self> {
        let (taken, full) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let blocks = ScratchStates::new(|| Ok(Block::default()));
        let size = BLOCK.min(room / 16 / pool.current_num_threads());
        let keep = |block: &mut Block, item: &Item<()>| {
            let Packed { bases, breaks, end } = item.batch.view();
            if block.words.len() + 3 * breaks.len() > block.words.capacity() {
                let words = Vec::with_capacity(size.max(3 * breaks.len()));
                lock(&full).push(std::mem::replace(block, Block { words, batches: Vec::new() }));
            }
            let (start, weights) = (block.words.len(), item.weights());
            block.words.extend(breaks);
            block.words.extend(bases.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)));
            block.batches.push((start..block.words.len(), end, weights.map(Vec::from)));
            taken.fetch_add(24 * breaks.len() + weights.map_or(0, size_of_val), Relaxed);
            Ok(())
        };
        reads
            .batches(needs(k, forward))
            .until(|| is_ready() || taken.load(Relaxed) >= room)
            .parallel(|item| blocks.lend(|block| keep(block, item)))
            .run(pool)?;
        let mut blocks = blocks.each(pool, |block| Ok(std::mem::take(block)))?;
        blocks.append(&mut lock(&full));
        Ok(Self(blocks))
    }

    /// Visits each batch with its weights, on the threads of the pool that this is called in.
    pub(super) fn drain(
        self,
        visit: impl Fn(Packed, Option<&[u32]>) -> Result<()> + Sync,
    ) -> Result<()> {
        self.0.into_par_iter().with_max_len(1).try_for_each(|block| {
            block.batches.iter().try_for_each(|(words, end, weights)| {
                let (breaks, bases) = block.words[words.clone()].split_at(words.len() / 3);
                visit(
                    Packed { bases: bytemuck::cast_slice(bases), breaks, end: *end },
                    weights.as_deref(),
                )
            })
        })
    }
}
