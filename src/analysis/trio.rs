//! Tells which parent a read comes from.
//!
//! A parent's *markers* are its solid k-mers that the other lacks. One merge of the parents' tables
//! gives a small table of both kinds, in which a k-mer's count says whose it is.

mod rule;

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::dna::with_words;
use crate::error::Result;
use crate::resources::Runtime;
use crate::spill::{SpillFile, SpillPolicy, SpillableChain};
use crate::table::{Block, Entry, Histogram, Merge, Origin, Table, TaggedEntry};

/// In the order of the bins.
pub(crate) const BINS: [&str; 3] = ["maternal", "paternal", "unknown"];

/// Each array has the mother first.
pub(crate) struct Markers {
    /// The least count of a solid k-mer.
    pub solid: [u64; 2],
    pub kmers: [u64; 2],
}

impl Markers {
    /// Also returns their table, in which the mother's have a count of 1 and the father's of 2. A
    /// parent has only the k-mers whose counts are `kept`.
    pub fn find(
        parents: &[Table; 2],
        kept: RangeInclusive<u32>,
        solid: Option<u64>,
        runtime: Runtime,
    ) -> Result<(Self, Table)> {
        let solid_of = |parent: &Table| -> Result<u64> {
            let mut histogram = Histogram::default();
            let all = parent.histogram_in(runtime)?;
            histogram.add_all(all.rows().filter(|(count, _)| kept.contains(count)));
            Ok(histogram.solid())
        };
        let solid = match solid {
            Some(solid) => [solid; 2],
            None => [solid_of(&parents[0])?, solid_of(&parents[1])?],
        };
        let spill = SpillPolicy::new(runtime.host_memory()? / 8, runtime.folder);
        let spill_file = SpillFile::new(&spill);
        let (block, histogram) = with_words!(parents[0].k, W => merge::<W>(parents, &kept, solid, &spill_file, runtime))?;
        let kmers = [1, 2].map(|count| histogram.distinct(count..=count));
        let table = Table {
            name: "the markers".into(),
            blocks: Some(Arc::new(block)).into_iter().filter(|block| block.len() > 0).collect(),
            spill,
            origin: Origin::Counted(Arc::new(histogram)),
            ..parents[0].clone()
        };
        Ok((Self { solid, kmers }, table))
    }
}

fn merge<const W: usize>(
    parents: &[Table; 2],
    kept: &RangeInclusive<u32>,
    solid: [u64; 2],
    spill_file: &SpillFile,
    runtime: Runtime,
) -> Result<(Block, Histogram)> {
    let mut chain = SpillableChain::default();
    let mut histogram = Histogram::default();
    Merge::<W, TaggedEntry<W>>::new(parents, runtime)?
        .windows::<Vec<Entry<W>>>(runtime)
        .parallel(|window| {
            window.work.clear();
            window.entries.retain(|&TaggedEntry { count, .. }| kept.contains(&count));
            for equal in window.entries.chunk_by(|left, right| { left.kmer } == { right.kmer }) {
                if let [TaggedEntry { kmer, count, table }] = *equal
                    && u64::from(count) >= solid[table as usize]
                {
                    window.work.push(Entry { kmer, count: table + 1 });
                }
            }
            Ok(())
        })
        .ordered(|window| {
            window.work.iter().for_each(|entry| histogram.add(entry.count, 1));
            if window.work.is_empty() { Ok(()) } else { chain.push(&mut window.work, spill_file) }
        })
        .run(runtime.pool)?;
    Ok((Block::on_host::<W>(chain), histogram))
}
