//! The windows that a merge hands out, and their sorting.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::table::entry::Keyed;
use crate::table::sort;

/// Entries in the order of their k-mers. Equal k-mers are in one window, in no particular order.
pub(crate) struct Window<T, U> {
    pub entries: Vec<T>,
    /// The entries in all earlier windows of a [`Merge::windows`](super::Merge::windows).
    pub first: u64,
    spare: Vec<T>,
    /// What later stages add.
    pub work: U,
}

impl<T, U: Default> Default for Window<T, U> {
    fn default() -> Self {
        Self { entries: Vec::new(), first: 0, spare: Vec::new(), work: U::default() }
    }
}

/// The part of a merge that any thread can do.
#[derive(Clone)]
pub(super) struct Sorter {
    pub is_sorted: bool,
    /// The names of all tables, if any is a file whose sections might share a k-mer. With them,
    /// equal k-mers are sorted by table.
    pub names: Option<Vec<Arc<str>>>,
}

impl Sorter {
    pub fn sort<const W: usize, T: Keyed<W>, U>(&self, window: &mut Window<T, U>) -> Result<()> {
        if self.is_sorted {
            return Ok(());
        }
        window.spare.resize(window.entries.len(), T::zeroed());
        sort(&mut window.entries, &mut window.spare);
        std::mem::swap(&mut window.entries, &mut window.spare);
        let Some(names) = &self.names else { return Ok(()) };
        for equal in window.entries.chunk_by_mut(|left, right| left.kmer() == right.kmer()) {
            equal.sort_unstable_by_key(T::table);
            if let Some(pair) = equal.windows(2).find(|pair| pair[0].table() == pair[1].table()) {
                let cause = "corrupt table: it is marked as unique, but a k-mer is in it twice";
                return Err(Error::input(&names[pair[0].table() as usize], cause));
            }
        }
        Ok(())
    }
}
