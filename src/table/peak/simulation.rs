//! Seeded genomes and reads, and their spectra.

use std::ops::RangeBounds;

use fastrand::Rng;

use crate::table::Histogram;

/// Bases as the numbers 0 to 3.
pub type Sequence = Vec<u8>;

pub struct Simulator(Rng);

impl Simulator {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    pub fn genome(&mut self, length: usize) -> Sequence {
        (0..length).map(|_| self.0.u8(..4)).collect()
    }

    pub fn mutated(&mut self, bases: &[u8], rate: f64) -> Sequence {
        let change = |&base: &u8| if self.0.f64() < rate { base ^ self.0.u8(1..4) } else { base };
        bases.iter().map(change).collect()
    }

    /// Reads of one length from random places.
    pub fn reads(&mut self, genome: &[u8], depth: f64, length: usize, rate: f64) -> Vec<Sequence> {
        let read = |_| {
            let start = self.0.usize(..=genome.len() - length);
            self.mutated(&genome[start..start + length], rate)
        };
        (0..(depth * genome.len() as f64) as usize / length).map(read).collect()
    }

    /// Reads of 100 bases from a new genome of this size.
    pub fn short_reads(&mut self, size: usize, depth: f64, rate: f64) -> Vec<Sequence> {
        let genome = self.genome(size);
        self.reads(&genome, depth, 100, rate)
    }
}

/// The spectrum of the forward k-mers, for k up to 64.
pub fn spectrum(sequences: &[Sequence], k: usize) -> Histogram {
    let mut kmers = Vec::new();
    for sequence in sequences {
        let rolling = sequence.iter().scan(0, |kmer: &mut u128, &base| {
            *kmer = *kmer << 2 | u128::from(base);
            Some(*kmer << (128 - 2 * k))
        });
        kmers.extend(rolling.skip(k - 1));
    }
    kmers.sort_unstable();
    histogram_of(kmers.chunk_by(u128::eq).map(|copies| (copies.len() as u32, 1)))
}

pub fn histogram_of(rows: impl IntoIterator<Item = (u32, u64)>) -> Histogram {
    let mut histogram = Histogram::default();
    histogram.add_all(rows.into_iter());
    histogram
}

/// What remains of a spectrum when only these counts are kept.
pub fn kept(histogram: &Histogram, counts: impl RangeBounds<u32>) -> Histogram {
    histogram_of(histogram.rows().filter(|(count, _)| counts.contains(count)))
}

/// A spectrum as KMC's defaults leave it: without singletons, and with no count above 255.
pub fn as_kmc(histogram: &Histogram) -> Histogram {
    histogram_of(kept(histogram, 2..).rows().map(|(count, kmers)| (count.min(255), kmers)))
}
