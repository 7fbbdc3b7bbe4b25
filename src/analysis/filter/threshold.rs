//! The rule by which `filter` keeps a read.

use super::Rule;
use crate::error::{Error, Result, Setting};
use crate::resources::Runtime;
use crate::table::{Hits, Index, Search};

/// What `filter` keeps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threshold {
    pub min_hits: u64,
    pub min_share: f64,
    pub invert: bool,
    /// Whether simple k-mers count like all others.
    pub keep_simple: bool,
}

impl Threshold {
    /// The rule to apply with this index. Simple k-mers count if most of the index's are simple,
    /// since they are then what is sought. An index without a k-mer is refused.
    pub fn suited_to(self, index: &Index, runtime: Runtime) -> Result<Self> {
        if index.is_empty() {
            let cause = format!(
                "it gives no {}-mer to look for; shorter sequences need a lower k",
                index.k
            );
            let settings = &[Setting::K, Setting::MinCount, Setting::MaxCount];
            return Err(Error::refusal(&index.name, cause, settings));
        }
        Ok(Self { keep_simple: self.keep_simple || index.is_mostly_simple(runtime)?, ..self })
    }

    fn matches(&self, hits: Hits) -> bool {
        let others = hits.kmers - hits.simple;
        if others == 0 {
            return hits.kmers >= self.min_hits && hits.found == hits.kmers;
        }
        let found = hits.found - hits.simple_found;
        found >= self.min_hits && found as f64 / others as f64 >= self.min_share
    }
}

impl Rule for Threshold {
    fn bins(&self) -> usize {
        1
    }

    fn bin(&self, hits: Hits) -> Option<usize> {
        (self.matches(hits) != self.invert).then_some(0)
    }

    fn search(&self) -> Search {
        Search {
            tells_simple: !self.keep_simple,
            ends_at_a_hit: self.min_hits == 1 && self.min_share == 0.0,
        }
    }
}
