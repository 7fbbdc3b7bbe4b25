//! Whether most k-mers of an index are simple, as those of a telomere's repeat are.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Index, IndexPlace};
use crate::dna::{is_simple, with_words};
use crate::error::Result;
use crate::resources::Runtime;
use crate::simd::Level;
use crate::table::Entry;

/// The entries that a thread takes at a time.
const PART: usize = 1 << 16;

impl Index {
    /// Whether over half of its k-mers are simple.
    pub(crate) fn is_mostly_simple(&self, runtime: Runtime) -> Result<bool> {
        match &self.place {
            IndexPlace::Card(card) => Ok(2 * card.count_simple()? > card.len()),
            IndexPlace::Host(host) => Ok(runtime.pool.install(
                || with_words!(self.k, W => are_mostly_simple(host.entries::<W>(), self.k)),
            )),
        }
    }
}

/// The entries are read only until half of all are known not to be simple.
fn are_mostly_simple<const W: usize>(entries: &[Entry<W>], k: usize) -> bool {
    let others = AtomicUsize::new(0);
    let reaches_half = |part: &[Entry<W>]| {
        let own = Level::best().run(
            #[inline(always)]
            || {
                let mut own = 0;
                for &Entry { kmer, .. } in part {
                    own += usize::from(!is_simple(kmer, k));
                }
                own
            },
        );
        2 * (others.fetch_add(own, Relaxed) + own) >= entries.len()
    };
    !entries.is_empty() && !entries.par_chunks(PART).any(reaches_half)
}
