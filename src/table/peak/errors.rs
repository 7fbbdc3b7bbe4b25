//! Whether sequencing errors explain the k-mers below a valley.
//!
//! A true k-mer has 3k *variants* that differ from it in one base. At a k-mer coverage C and an
//! error rate e per base, each variant has a Poisson count with the mean C·e/3. Together they occur
//! x = k·e times as often as the true k-mers. K-mers with several errors add eˣ − 1 − x to that
//! share, and seldom recur.
//!
//! Singletons therefore say little, since noisy reads have any number of them. The evidence is in
//! the *recurrent* k-mers, those below the valley that occur more than once: a thin genome has more
//! of them than errors give. A spectrum does not state k, so each limit allows for all usual values.

use super::{CAP, Hump, Rows};

/// The share of the solid occurrences that may recur below the valley for causes outside the model:
/// systematic errors, PCR duplicates, a slight contaminant. Published spectra have up to 0.07.
const UNMODELLED: f64 = 0.1;
/// The variants of a k-mer at k = 10, and at k = 85.
const FEWEST_VARIANTS: f64 = 30.0;
const MOST_VARIANTS: f64 = 255.0;
/// The highest error rate of accurate reads, and of any reads that have a peak.
const ACCURATE_RATE: f64 = 0.01;
const NOISY_RATE: f64 = 0.1;
/// The most singletons for each solid occurrence. Reads with 13% of errors have this many at k = 21.
const MOST_SINGLETONS: f64 = 20.0;
/// The count that an error may reach by chance at any coverage.
const CHANCE_COUNT: u32 = 4;
/// Fewer singletons than this come from two or three wrong bases at most.
const FEWEST_ERRORS: f64 = 64.0;

/// A spectrum divided at a valley.
pub(super) struct Division<'a> {
    rows: Rows<'a>,
    recurrent: Rows<'a>,
    /// The number of solid k-mers.
    genome: f64,
    /// The mean count of the solid k-mers.
    coverage: f64,
    /// Whether most solid k-mers have a capped count, so that `coverage` is a guess.
    is_capped: bool,
}

impl<'a> Division<'a> {
    pub fn new(rows: Rows<'a>, valley: u32) -> Self {
        let (recurrent, solid) = (rows.within(2..valley), rows.within(valley..));
        let mut coverage = solid.mean();
        // Capped counts hide the coverage, so take that of accurate reads with these errors. Above
        // a mean of 8, the "errors" are more likely a genome, and the capped k-mers its plasmid's.
        let is_capped = solid.has_cap() && solid.median() == Some(CAP);
        if is_capped && recurrent.mean() <= 8.0 {
            coverage = coverage.max(3.0 * variant_mean(recurrent) / ACCURATE_RATE);
        }
        Self {
            rows: rows.within(..valley),
            recurrent,
            genome: solid.distinct(),
            coverage,
            is_capped,
        }
    }

    /// Whether all k-mers below the valley may be errors. `humps` are the large ones among them.
    pub fn errors_explain(&self, humps: &[Hump]) -> bool {
        // From an eighth to a third of the coverage is too high for errors, and too low for the
        // peak's own slope. Repeats and the members of a metagenome lie there.
        let coverage = self.coverage as u32;
        let between = self.rows.within((coverage / 8).max(CHANCE_COUNT) + 1..coverage / 3);
        let is_possible = self.share(self.rows.at(1)) <= MOST_SINGLETONS
            && self.share(between.occurrences()) <= UNMODELLED
            && self.variants_suffice(variant_mean(self.recurrent))
            && humps.iter().all(|hump| self.error_rate(hump.top.count.into()) <= NOISY_RATE);
        is_possible
            && match humps.first() {
                Some(hump) => self.is_error_peak(hump.valley.count),
                None => self.fits_accurate_reads() || self.fits_noisy_reads(),
            }
    }

    /// A number of occurrences, over that of the solid k-mers.
    fn share(&self, occurrences: f64) -> f64 {
        occurrences / (self.genome * self.coverage)
    }

    /// The error rate that gives variants this mean count.
    fn error_rate(&self, mean: f64) -> f64 {
        3.0 * mean / self.coverage
    }

    /// Whether the genome's variants, at this mean count, recur often enough to fill the rows.
    fn variants_suffice(&self, mean: f64) -> bool {
        // The share of occurrences that recur is 1 − e^−mean, which this is a little below.
        let recurring = mean / (1.0 + mean);
        let most = MOST_VARIANTS * self.genome * mean * recurring;
        self.share(self.recurrent.occurrences() - most) <= UNMODELLED
    }

    fn fits_accurate_reads(&self) -> bool {
        self.variants_suffice(self.coverage * ACCURATE_RATE / 3.0)
    }

    /// Noisy reads have many errors, of which few recur. A genome covered once or more has over a
    /// third of its occurrences in recurrent k-mers.
    fn fits_noisy_reads(&self) -> bool {
        let recurrent = self.recurrent.occurrences();
        if self.rows.first_known() == 2 {
            // Poisson's law gives the dropped singletons among the variants, from the next two
            // rows. Those with several errors are not foreseen, so the limit is a half.
            let (twice, thrice) = (self.rows.at(2), self.rows.at(3));
            return 3.0 * thrice * recurrent <= 2.0 * twice * twice;
        }
        self.rows.at(1) >= 2.0 * recurrent
    }

    /// Whether the hump from this count on is the variants', and not a genome's under an organelle.
    ///
    /// Such a genome may have as many k-mers as the variants would, and their count. But the
    /// organelle's own errors then recur below the hump, where otherwise few k-mers do.
    fn is_error_peak(&self, start: u32) -> bool {
        let (below, hump) = (self.rows.within(..start), self.rows.within(start..));
        let variants = self.share(hump.occurrences());
        let recurrent = self.share(below.within(2..).occurrences());
        let all_below = self.share(below.occurrences());

        // Up to k·e = 1, accurate reads need not show k-mers with several errors: those may have
        // been dropped as singletons.
        let is_accurate = self.error_rate(hump.mean()) <= 3.0 * ACCURATE_RATE && variants <= 1.0;
        let has_several_errors = all_below >= 0.75 * with_several_errors(variants);
        let is_even = is_accurate && recurrent <= variants / 12.0
            || has_several_errors && recurrent <= all_below / 3.0;
        // Amplicons of unequal depth have errors of all counts, but few in all.
        let is_uneven = !self.is_capped
            && self.error_rate(self.recurrent.mean()) <= ACCURATE_RATE
            && recurrent + variants <= 1.0 / 3.0;
        (FEWEST_VARIANTS..=MOST_VARIANTS).contains(&(self.recurrent.distinct() / self.genome))
            && (is_even || is_uneven)
    }
}

/// Whether a hump is the variants of a very deep organelle, and the next one the genome's peak.
pub(super) fn are_organelle_errors(hump: Hump, next: Hump, rows: Rows) -> bool {
    let variants = rows.within(hump.valley.count..next.valley.count);
    let least_depth = (variants.mean() / ACCURATE_RATE) as u32;
    let organelle = rows.within(least_depth..);
    let genome = rows.within(next.valley.count..least_depth);
    // The peak after one haplotype's is that of two, at twice the count.
    f64::from(next.top.count) > 2.5 * variants.mean()
        && (FEWEST_VARIANTS..=MOST_VARIANTS).contains(&(variants.distinct() / organelle.distinct()))
        && variants.occurrences() < genome.occurrences().min(organelle.occurrences())
}

/// Whether the reads have no errors. The few k-mers below the valley are then the ends of their
/// genome, where coverage runs out, and the valley's place among them is chance.
pub(super) fn lacks_errors(rows: Rows, valley: u32) -> bool {
    let are_few = rows.within(..valley).distinct() < rows.distinct() / 10.0;
    rows.first_known() == 1 && rows.at(1) < FEWEST_ERRORS && are_few
}

/// About the mean of the Poisson distribution that has these rows from 2 on. The mean of the rows
/// is 2 plus a third of it while it is small, and equals it when it is large.
fn variant_mean(recurrent: Rows) -> f64 {
    let mean = recurrent.mean();
    (3.0 * (mean - 2.0)).clamp(0.0, mean)
}

/// The share of k-mers with several errors, from that of the variants: the start of eˣ − 1 − x.
fn with_several_errors(variants: f64) -> f64 {
    variants * variants / 2.0 * (1.0 + variants / 3.0)
}
