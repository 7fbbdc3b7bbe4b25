//! How many k-mers each pair of samples shares, from one pass over their tables.

mod tally;

use std::sync::Mutex;

use crate::dna::with_words;
use crate::error::{Error, Result};
use crate::pipeline::{ScratchStates, lock};
use crate::resources::Runtime;
use crate::table::{Rounds, TableSet, of_each_kmer};
use tally::{Rows, Tally};

/// The k-mers of two samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Overlap {
    pub shared: u64,
    pub distinct_a: u64,
    pub distinct_b: u64,
}

/// A share of no k-mers is NaN.
impl Overlap {
    pub fn jaccard(self) -> f64 {
        self.shared as f64 / (self.distinct_a + self.distinct_b - self.shared) as f64
    }

    pub fn a_in_b(self) -> f64 {
        self.shared as f64 / self.distinct_a as f64
    }

    pub fn b_in_a(self) -> f64 {
        self.shared as f64 / self.distinct_b as f64
    }
}

pub(crate) struct Comparison {
    /// The distinct k-mers of all samples together.
    pub distinct: u64,
    /// For each sample, the k-mers that it shares with itself and with each later one.
    rows: Vec<Vec<u64>>,
}

impl Comparison {
    /// Refuses so many samples that their pairs alone would take half of the memory.
    pub fn check_room(samples: usize, runtime: Runtime) -> Result<()> {
        let needed = 2 * Self::bytes(samples);
        let memory = runtime.host_memory()?;
        if needed <= memory {
            return Ok(());
        }
        Err(Error::Usage(format!(
            "comparing {samples} samples needs {} MiB of memory, but --memory allows {} MiB",
            needed.div_ceil(1 << 20),
            memory >> 20
        )))
    }

    fn bytes(samples: usize) -> usize {
        samples * (samples + 1) / 2 * size_of::<u64>()
    }

    /// `progress` is told of the set's bytes as they are read.
    pub fn of(set: &TableSet, progress: &dyn Fn(u64), runtime: Runtime) -> Result<Self> {
        with_words!(set.k, W => Self::with::<W>(set, progress, runtime))
    }

    fn with<const W: usize>(
        set: &TableSet,
        progress: &dyn Fn(u64),
        runtime: Runtime,
    ) -> Result<Self> {
        let samples = set.len();
        let rows: &Rows = &Vec::from_iter((0..samples).map(|a| Mutex::new(vec![0; samples - a])));
        let tallies = ScratchStates::new(|| Ok(Tally::new(rows)));
        let mut rounds = Rounds::<W>::new(set, Self::bytes(samples), runtime)?;
        let tally_window = |entries: &_| {
            tallies.lend(|tally| {
                for equal in of_each_kmer(entries) {
                    tally.add(equal.iter().map(|entry| entry.table));
                }
                Ok(())
            })
        };
        while rounds.next(progress, tally_window)?.is_some() {}
        let distinct = tallies.each(&rounds.pool, |tally| Ok(tally.finish()))?.iter().sum();
        let rows = rows.iter().map(|row| std::mem::take(&mut *lock(row))).collect();
        Ok(Self { distinct, rows })
    }

    /// That of two samples, in any order, or of one with itself.
    pub fn overlap(&self, a: usize, b: usize) -> Overlap {
        Overlap {
            shared: self.rows[a.min(b)][a.abs_diff(b)],
            distinct_a: self.rows[a][0],
            distinct_b: self.rows[b][0],
        }
    }
}
