//! Set operations on tables of counts.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::ThreadPool;

use super::Entry;
use super::merge::{Merge, Sorted};
use super::{Format, Table};
use crate::dna::{Shape, with_words};
use crate::error::{Error, Result};
use crate::output::Output;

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

pub(crate) struct Combination<'a> {
    pub operation: Operation,
    /// At least one.
    pub tables: &'a [Table],
    /// For scratch files.
    pub folder: &'a Path,
    pub pool: &'a ThreadPool,
}

/// A table that is subtracted. Its counts read as 0, which tells its k-mers from those of the first.
struct Subtracted<T>(T);

impl<const W: usize, T: Sorted<W>> Sorted<W> for Subtracted<T> {
    fn read(&mut self, count: usize, entries: &mut Vec<Entry<W>>) -> Result<()> {
        let before = entries.len();
        self.0
            .read(count, entries)
            .map(|()| entries[before..].iter_mut().for_each(|entry| entry.count = 0))
    }
}

impl Combination<'_> {
    /// Returns the number of k-mers written, and of those with the highest possible count.
    pub fn write(self, format: Format, output: &mut Output) -> Result<(u64, u64)> {
        let first = &self.tables[0];
        let kind = |table: &Table| {
            format!(
                "{} holds {} {}-mers",
                table.name,
                if table.forward { "forward" } else { "canonical" },
                table.k
            )
        };
        match self.tables.iter().find(|table| (table.k, table.forward) != (first.k, first.forward))
        {
            Some(other) => Err(Error::Usage(format!("{}, but {}", kind(first), kind(other)))),
            None => with_words!(first.k, W => self.write_with::<W>(format, output)),
        }
    }

    fn write_with<const W: usize>(
        &self,
        format: Format,
        output: &mut Output,
    ) -> Result<(u64, u64)> {
        let Self { operation, tables, folder, pool } = *self;
        let mut sections: Vec<Box<dyn Sorted<W>>> = Vec::new();
        for (index, table) in tables.iter().enumerate() {
            for reader in table.readers() {
                let is_subtracted = operation == Operation::Subtract && index > 0;
                sections.push(if is_subtracted {
                    Box::new(Subtracted(reader))
                } else {
                    Box::new(reader)
                });
            }
        }
        let saturated = AtomicU64::new(0);
        let reduce = |entries: &mut Vec<Entry<W>>| {
            self.reduce(entries);
            saturated.fetch_add(
                entries.iter().filter(|entry| entry.count == u32::MAX).count() as u64,
                Relaxed,
            );
        };
        let shape = Shape::new(tables[0].k, tables[0].forward);
        let written =
            Merge { shape, format, known: None, folder, pool }.write(sections, reduce, output)?;
        Ok((written, saturated.into_inner()))
    }

    /// Replaces each k-mer's entries, which are side by side, with the one that results, or none.
    fn reduce<const W: usize>(&self, entries: &mut Vec<Entry<W>>) {
        let (mut at, mut kept) = (0, 0);
        while let Some(&Entry { kmer, .. }) = entries.get(at) {
            let equal = entries[at..].iter().take_while(|entry| { entry.kmer } == kmer).count();
            let counts = entries[at..at + equal].iter().map(|entry| entry.count);
            let count = match self.operation {
                Operation::Union => counts.fold(0, u32::saturating_add),
                Operation::Intersect if equal < self.tables.len() => 0,
                Operation::Intersect | Operation::Subtract => counts.fold(u32::MAX, u32::min),
            };
            entries[kept] = Entry { kmer, count };
            (at, kept) = (at + equal, kept + usize::from(count > 0));
        }
        entries.truncate(kept);
    }
}
