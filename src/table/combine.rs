//! Set operations on tables of counts.

use std::ops::RangeInclusive;

use super::{Entry, Format, Merge, Rendered, Table, TaggedEntry, Window, Writer, of_each_kmer};
use crate::dna::with_words;
use crate::error::Result;
use crate::output::Output;
use crate::resources::Runtime;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum Operation {
    /// Every k-mer, by default with the sum of its counts
    Union,
    /// The k-mers of all tables, by default with the smallest of their counts
    Intersect,
    /// The k-mers of the first table that no other has
    Subtract,
}

impl Operation {
    pub fn default_counts(self) -> CountRule {
        if self == Self::Intersect { CountRule::Min } else { CountRule::Sum }
    }

    fn keeps<const W: usize>(self, entries: &[TaggedEntry<W>], tables: usize) -> bool {
        match self {
            Self::Union => true,
            Self::Intersect => entries.len() == tables,
            Self::Subtract => matches!(entries, [only] if only.table == 0),
        }
    }
}

/// Which count a k-mer gets from the tables that have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum CountRule {
    /// The sum of its counts
    Sum,
    /// The smallest
    Min,
    /// The largest
    Max,
    /// That in the first table that has it
    First,
}

impl CountRule {
    fn count<const W: usize>(self, entries: &[TaggedEntry<W>]) -> Option<u32> {
        let counts = entries.iter().map(|entry| entry.count);
        match self {
            Self::Sum => counts.reduce(u32::saturating_add),
            Self::Min => counts.min(),
            Self::Max => counts.max(),
            Self::First => entries.iter().min_by_key(|entry| entry.table).map(|entry| entry.count),
        }
    }
}

pub(crate) struct Combination {
    pub operation: Operation,
    pub counts: CountRule,
    /// The resulting counts of the k-mers that are written.
    pub kept: RangeInclusive<u32>,
}

impl Combination {
    /// The count that a k-mer's entries give, if it is kept.
    fn count<const W: usize>(&self, entries: &[TaggedEntry<W>], tables: usize) -> Option<u32> {
        if !self.operation.keeps(entries, tables) {
            return None;
        }
        self.counts.count(entries).filter(|count| self.kept.contains(count))
    }
}

pub(crate) struct Combined {
    pub written: u64,
    /// The k-mers that were written with the highest possible count.
    pub saturated: u64,
}

#[derive(Default)]
struct Kept<const W: usize> {
    entries: Vec<Entry<W>>,
    /// The entries that were kept of all earlier windows.
    first: u64,
    saturated: u64,
    rendered: Rendered,
}

/// Writes the result of an operation on at least one table. The result has a kind only if all
/// tables have that one.
pub(crate) fn combine(
    combination: &Combination,
    tables: &[Table],
    format: Format,
    output: &mut Output,
    runtime: Runtime,
) -> Result<Combined> {
    let kind = tables[0].kind.filter(|&kind| tables.iter().all(|table| table.kind == Some(kind)));
    let like = Table { kind, ..tables[0].clone() };
    let writer = Writer::new(format, &like, None, output, runtime.folder);
    with_words!(tables[0].k, W => combine_with::<W>(combination, tables, writer, runtime))
}

fn combine_with<const W: usize>(
    combination: &Combination,
    tables: &[Table],
    mut writer: Writer,
    runtime: Runtime,
) -> Result<Combined> {
    let renderer = writer.renderer();
    let mut saturated = 0;
    let mut placed = 0;
    Merge::<W, TaggedEntry<W>>::checked_ahead(tables, runtime)?
        .windows::<Kept<W>>(runtime)
        .parallel(|Window { entries, work: kept, .. }| {
            kept.entries.clear();
            kept.saturated = 0;
            for equal in of_each_kmer(entries) {
                if let Some(count) = combination.count(equal, tables.len()) {
                    kept.entries.push(Entry { kmer: equal[0].kmer, count });
                    kept.saturated += u64::from(count == u32::MAX);
                }
            }
            Ok(())
        })
        .ordered(|Window { work: kept, .. }| {
            kept.first = placed;
            placed += kept.entries.len() as u64;
            Ok(())
        })
        .parallel(|Window { work: kept, .. }| {
            renderer.render(&kept.entries, kept.first, &mut kept.rendered)
        })
        .ordered(|window| {
            saturated += window.work.saturated;
            writer.write(&window.work.rendered)
        })
        .run(runtime.pool)?;
    Ok(Combined { written: writer.finish()?, saturated })
}
