//! Set operations on tables of counts.

use super::{Entry, Format, Merge, Rendered, Table, TaggedEntry, Window, Writer};
use crate::dna::with_words;
use crate::error::Result;
use crate::output::Output;
use crate::resources::Runtime;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum Operation {
    /// Every k-mer, with the sum of its counts
    Union,
    /// The k-mers of all tables, with the smallest of their counts
    Intersect,
    /// The k-mers of the first table that no other has
    Subtract,
}

impl Operation {
    /// The count that a k-mer's entries give, if it is kept.
    fn count<const W: usize>(self, entries: &[TaggedEntry<W>], tables: usize) -> Option<u32> {
        let counts = entries.iter().map(|entry| entry.count);
        match (self, entries) {
            (Self::Union, _) => counts.reduce(u32::saturating_add),
            (Self::Intersect, _) if entries.len() == tables => counts.min(),
            (Self::Subtract, [only]) if only.table == 0 => Some(only.count),
            _ => None,
        }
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
    saturated: u64,
    rendered: Rendered,
}

/// Writes the result of an operation on at least one table.
pub(crate) fn combine(
    operation: Operation,
    tables: &[Table],
    format: Format,
    output: &mut Output,
    runtime: Runtime,
) -> Result<Combined> {
    let writer = Writer::new(format, &tables[0], None, output, runtime.folder);
    with_words!(tables[0].k, W => combine_with::<W>(operation, tables, writer, runtime))
}

fn combine_with<const W: usize>(
    operation: Operation,
    tables: &[Table],
    mut writer: Writer,
    runtime: Runtime,
) -> Result<Combined> {
    let renderer = writer.renderer();
    let mut saturated = 0;
    Merge::<W, TaggedEntry<W>>::new(tables, runtime)?
        .windows::<Kept<W>>(runtime)
        .parallel(|Window { entries, work: kept, .. }| {
            kept.entries.clear();
            kept.saturated = 0;
            for equal in entries.chunk_by(|left, right| { left.kmer } == { right.kmer }) {
                if let Some(count) = operation.count(equal, tables.len()) {
                    kept.entries.push(Entry { kmer: equal[0].kmer, count });
                    kept.saturated += u64::from(count == u32::MAX);
                }
            }
            renderer.render(&kept.entries, &mut kept.rendered)
        })
        .ordered(|window| {
            saturated += window.work.saturated;
            writer.write(&window.work.rendered)
        })
        .run(runtime.pool)?;
    Ok(Combined { written: writer.finish()?, saturated })
}
