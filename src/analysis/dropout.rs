//! The share of a genome's k-mers that its reads lack by chance.
//!
//! Errors hide the rare k-mers of the genome, and no spectrum shows those with a count of 0. So the
//! spectrum above its valley is fitted with negative binomial peaks at the multiples of a haplotype's
//! coverage, and their tails tell the share of the genome that falls below the lowest count in use.
//!
//! The fit is by least squares on occurrences. The peaks' weights are linear, and their spacing and
//! width come from a grid that is refined around its best point.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use statrs::function::beta::beta_reg;
use statrs::function::gamma::ln_gamma;

use crate::table::Histogram;

/// The fit covers the counts up to this multiple of the tallest peak's.
const REACH: u32 = 3;
/// The most points that are fitted. A deeper spectrum has several counts in each.
const POINTS: u32 = 64;
/// A peak with less than this share of the occurrences is noise, and no haplotype's.
const LEAST_SHARE: f64 = 0.01;
/// At a count of the genome's, assemblies lack less than this share of the k-mers, even if they are
/// one haplotype of six.
const FOREIGN_SHARE: f64 = 0.9;
/// The range of a peak's variance over its mean, less 1.
const DISPERSIONS: RangeInclusive<f64> = 0.001..=8.0;

/// The occurrences of the k-mers with a count of `least` or more.
fn occurrences_from(spectrum: &Histogram, least: u32) -> f64 {
    let rows = spectrum.rows().filter(|&(count, _)| count >= least);
    rows.map(|(count, kmers)| f64::from(count) * kmers as f64).sum()
}

/// The first count that is fitted, and that of the tallest peak. They lie above the errors, and above
/// a thin contaminant: the counts at which the assemblies have hardly any of the k-mers.
fn genome_counts(spectrum: &Histogram, unassembled: &Histogram) -> Option<(u32, u32)> {
    let peak = spectrum.peak()?;
    let (rarest, _) = spectrum.rows().next()?;
    let first = rarest.max(peak.valley.saturating_add(1));
    let unassembled = BTreeMap::from_iter(unassembled.rows());
    let is_foreign = |&(count, kmers): &(u32, u64)| {
        unassembled.get(&count).is_some_and(|&own| own as f64 > FOREIGN_SHARE * kmers as f64)
    };
    let mut rows =
        spectrum.rows().filter(|&(count, _)| count >= first).skip_while(is_foreign).peekable();
    // Assemblies that lack most of the reads' sequence cannot tell what is foreign.
    let has_most =
        |&own: &u32| 2.0 * occurrences_from(spectrum, own) > occurrences_from(spectrum, first);
    Some(match rows.peek().map(|&(count, _)| count).filter(has_most) {
        Some(own) if own > peak.count.max(first) => (own, rows.max_by_key(|&(_, kmers)| kmers)?.0),
        own => (own.unwrap_or(first), peak.count),
    })
}

/// The share of the genome's k-mers that have no count among those `kept` of a whole `spectrum`.
/// `unassembled` is the spectrum of the k-mers that no assembly has, and may be empty.
pub(super) fn lacking_share(
    spectrum: &Histogram,
    unassembled: &Histogram,
    kept: &RangeInclusive<u32>,
) -> Option<f64> {
    let (rarest, _) = spectrum.rows().next()?;
    let (first, tallest) = genome_counts(spectrum, unassembled)?;
    let points = Points::new(spectrum, first..=tallest.max(first).saturating_mul(REACH));
    let from = |least| occurrences_from(spectrum, least);

    // The tallest peak may be that of up to four haplotypes, if anything lies so far below it.
    let has_low_peak = from(first) - from(first.max(tallest / 5 * 2)) > LEAST_SHARE * from(first);
    let fits = (2..=if has_low_peak { 4 } else { 2 }).map(|parts| points.fit(tallest, parts));
    let fit =
        fits.reduce(|best, finer| if 2.0 * finer.misfit < best.misfit { finer } else { best })?;

    let too_rare = fit.occurrences_below(rarest.max(*kept.start()));
    let too_frequent = kept.end().checked_add(1).map_or(0.0, from);
    let all = fit.occurrences_below(first - 1) + from(first);
    (!fit.peaks.is_empty()).then(|| ((too_rare + too_frequent) / all).min(1.0))
}

/// The occurrences at evenly spaced counts.
struct Points {
    counts: Vec<f64>,
    heights: Vec<f64>,
}

struct Fit {
    /// The mean count and the occurrences of each peak.
    peaks: Vec<(f64, f64)>,
    dispersion: f64,
    /// The sum of the squared residuals.
    misfit: f64,
}

impl Points {
    fn new(spectrum: &Histogram, counts: RangeInclusive<u32>) -> Self {
        let (first, span) = (*counts.start(), counts.end() - counts.start() + 1);
        let step = span.div_ceil(POINTS);
        let mut heights = vec![0.0; (span / step) as usize];
        for (count, kmers) in spectrum.rows().filter(|&(count, _)| count >= first) {
            if let Some(height) = heights.get_mut(((count - first) / step) as usize) {
                *height += f64::from(count) * kmers as f64 / f64::from(step);
            }
        }
        let middle = |point| f64::from(first + point * step) + f64::from(step - 1) / 2.0;
        Self { counts: (0..span / step).map(middle).collect(), heights }
    }

    /// The best fit in which the peak near the count `tallest` is that of so many haplotypes.
    fn fit(&self, tallest: u32, haplotypes: u32) -> Fit {
        const ROUNDS: usize = 5;
        // The logarithms of the tallest peak's mean, and of the peaks' variance over their mean.
        let mut centre = [(f64::from(tallest) + 0.5).ln(), 0.5];
        // The mean stays near that count, or a neighbouring peak would take its place.
        let mut steps = [(0.6 / f64::from(tallest)).max(0.025), 0.5];
        let at = |[mean, variance]: [f64; 2]| {
            let dispersion = variance.exp_m1().clamp(*DISPERSIONS.start(), *DISPERSIONS.end());
            let means = (1..=REACH * haplotypes)
                .map(|copies| mean.exp() * f64::from(copies) / f64::from(haplotypes));
            self.weigh(means.filter(|&mean| mean >= self.counts[0]).collect(), dispersion)
        };
        let mut best = at(centre);
        for _ in 0..ROUNDS {
            let around = centre;
            for [across, up] in (-2..=2).flat_map(|across| (-1..=1).map(move |up| [across, up])) {
                let point = [
                    around[0] + f64::from(across) * steps[0],
                    (around[1] + f64::from(up) * steps[1]).max(0.0),
                ];
                let fit = at(point);
                if fit.misfit < best.misfit {
                    (best, centre) = (fit, point);
                }
            }
            steps = steps.map(|step| step / 2.0);
        }
        let least = LEAST_SHARE * best.peaks.iter().map(|(_, weight)| weight).sum::<f64>();
        best.peaks.retain(|&(_, weight)| weight > least);
        best
    }

    /// The weights of peaks at these means, by non-negative least squares in coordinate descent.
    fn weigh(&self, means: Vec<f64>, dispersion: f64) -> Fit {
        const SWEEPS: usize = 100;
        let dot = |left: &[f64], right: &[f64]| -> f64 {
            left.iter().zip(right).map(|(left, right)| left * right).sum()
        };
        let shapes = Vec::from_iter(means.iter().map(|&mean| self.shape(mean, dispersion)));
        let products = |own: &Vec<f64>| Vec::from_iter(shapes.iter().map(|other| dot(own, other)));
        let (gram, targets) =
            (Vec::from_iter(shapes.iter().map(products)), products(&self.heights));
        let mut weights = vec![0.0; means.len()];
        for _ in 0..SWEEPS {
            for (peak, row) in gram.iter().enumerate().filter(|(peak, row)| row[*peak] > 0.0) {
                let change = (targets[peak] - dot(row, &weights)) / row[peak];
                weights[peak] = (weights[peak] + change).max(0.0);
            }
        }
        let residual = |(point, height): (usize, &f64)| {
            let fitted = shapes.iter().zip(&weights).map(|(shape, weight)| weight * shape[point]);
            (height - fitted.sum::<f64>()).powi(2)
        };
        let misfit = self.heights.iter().enumerate().map(residual).sum();
        Fit { peaks: means.into_iter().zip(weights).collect(), dispersion, misfit }
    }

    /// The share of a peak's occurrences that lies at each count.
    fn shape(&self, mean: f64, dispersion: f64) -> Vec<f64> {
        let size = mean / dispersion;
        let common = -ln_gamma(size) - size * dispersion.ln_1p() - mean.ln();
        let ln_odds = dispersion.ln() - dispersion.ln_1p();
        let share = |&count: &f64| {
            (ln_gamma(count + size) - ln_gamma(count) + count * ln_odds + common).exp()
        };
        self.counts.iter().map(share).collect()
    }
}

impl Fit {
    /// The k-mers with a count below `end`, each weighted by the mean count of its peak. That is in
    /// proportion to its copies in the genome.
    fn occurrences_below(&self, end: u32) -> f64 {
        let tail = |&(mean, weight): &(f64, f64)| {
            weight * beta_reg(mean / self.dispersion, end.into(), 1.0 / (1.0 + self.dispersion))
        };
        self.peaks.iter().map(tail).sum()
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Discrete, DiscreteCDF, NegativeBinomial, Poisson};

    use super::*;

    #[test]
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    fn the_lacking_share_is_that_of_the_peaks_behind_a_spectrum() {
        // A haplotype's coverage, the dispersion, and the shares of k-mers in 1, 2, ... haplotypes.
        let genomes: [(f64, f64, &[f64]); 7] = [
            (6.8, 0.001, &[1.0]),
            (12.0, 0.5, &[0.95, 0.05]),
            (6.0, 0.001, &[0.3, 0.7]),
            (8.0, 0.2, &[0.7, 0.3]),
            (12.0, 0.1, &[0.06, 0.9, 0.0, 0.04]),
            (10.0, 0.05, &[0.2, 0.1, 0.7]),
            (9.0, 0.05, &[0.15, 0.05, 0.1, 0.7]),
        ];
        for (coverage, dispersion, shares) in genomes {
            let peaks = Vec::from_iter((1..).zip(shares).map(|(copies, &share)| {
                let size = f64::from(copies) * coverage / dispersion;
                (copies, share, NegativeBinomial::new(size, 1.0 / (1.0 + dispersion)).unwrap())
            }));
            for lowest in [1, 2, 4] {
                let (mut whole, mut thinned) = (Histogram::default(), Histogram::default());
                for count in 1..200 {
                    let genome = peaks.iter().map(|(_, share, peak)| share * peak.pmf(count));
                    let kmers = 1e8 * (genome.sum::<f64>() + 0.02_f64.powi(count as i32 - 1));
                    whole.add(count as u32, kmers as u64);
                    thinned.add(count as u32, if count < lowest { 0 } else { kmers as u64 });
                }
                let copies = |of: &dyn Fn(&NegativeBinomial) -> f64| -> f64 {
                    peaks
                        .iter()
                        .map(|(copies, share, it)| f64::from(*copies) * share * of(it))
                        .sum()
                };
                let expected = copies(&|peak| peak.cdf(lowest - 1)) / copies(&|_| 1.0);
                for (spectrum, kept) in [(&whole, lowest as u32), (&thinned, 1)] {
                    let found =
                        lacking_share(spectrum, &Histogram::default(), &(kept..=u32::MAX)).unwrap();
                    let error = 10.0 * (found / expected).log10();
                    assert!(error.abs() < 1.0, "{coverage} {shares:?} {lowest} {kept}: {error}");
                }
            }
        }
    }

    #[test]
    fn a_thin_contaminant_that_the_assemblies_lack_does_not_count() {
        let peak = |mean: f64, count: u32| 1e6 * Poisson::new(mean).unwrap().pmf(count.into());
        let (mut all, mut foreign) = (Histogram::default(), Histogram::default());
        for count in 1..100 {
            let others = peak(6.0, count) / 2.0 + 3e6 * 0.01_f64.powi(count as i32 - 1);
            foreign.add(count, others as u64);
            all.add(count, (others + peak(18.0, count) / 4.0 + peak(36.0, count)) as u64);
        }
        let share = lacking_share(&all, &foreign, &(1..=u32::MAX)).unwrap();
        assert!((1e-10..1e-7).contains(&share), "{share}");
    }

    #[test]
    fn reads_without_a_peak_have_no_ceiling() {
        let mut thin = Histogram::default();
        thin.add_all([(1, 9000), (2, 4000), (3, 900), (4, 100)].into_iter());
        assert_eq!(lacking_share(&thin, &thin, &(1..=u32::MAX)), None);
    }
}
