//! What decides the bin of a read or a pair.

use crate::table::{Hits, Search};

/// Chooses the bin of a fragment.
pub(crate) trait Rule: Sync {
    fn bins(&self) -> usize;

    /// `None` drops the fragment.
    fn bin(&self, hits: Hits) -> Option<usize>;

    /// What `bin` has to know of the hits.
    fn search(&self) -> Search {
        Search::default()
    }
}
