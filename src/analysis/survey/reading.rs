//! Which peak is the genome's, and how many copies it stands for.

use std::ops::RangeInclusive;

use super::SurveyOptions;
use super::model::Model;
use super::spectrum::{Point, Spectrum};

/// A genome's own peaks lie within this many times the count of its highest.
pub(super) const REACH: f64 = 5.0;
/// Haplotypes that differ in more bases than this are two genomes.
const MOST_HETEROZYGOSITY: f64 = 0.08;
/// Where more of the k-mers seem duplicated, their peak is rather that of both haplotypes.
const MOST_DUPLICATED: f64 = 0.6;
/// A reading whose misfit is greater by this much is no rival.
const DECISIVE: f64 = 0.15;

/// The genome's highest peak, below the count `end`.
pub(super) fn main_peak(spectrum: &Spectrum, end: f64, options: &SurveyOptions) -> Option<Point> {
    if let Some(guess) = options.coverage
        && let Some(peak) = spectrum.peak(guess / 3.0..=end.min(2.6 * guess))
        && spectrum
            .peak(guess / 3.0..=end.min(REACH * guess))
            .is_some_and(|wider| wider.count == peak.count)
    {
        return Some(peak);
    }
    // Errors in very deep reads have a peak of their own, and so has a contaminant. Being narrow, it
    // may be the higher one, but it holds far less of the reads.
    let mut peak = spectrum.peak(1.0..=end)?;
    while let Some(next) = spectrum.peak(2.5 * peak.count..=end)
        && weight(spectrum, next) > 2.0 * weight(spectrum, peak)
    {
        peak = next;
    }
    Some(peak)
}

/// The k-mer occurrences in a peak, and in any at half or twice its count.
pub(super) fn weight(spectrum: &Spectrum, peak: Point) -> f64 {
    spectrum.occurrences(spectrum.valley(peak).max(peak.count / 2.5)..=2.5 * peak.count)
}

/// The model that explains the points best, and another that does so about as well.
pub(super) fn choose(
    spectrum: &Spectrum,
    points: &[Point],
    peak: Point,
    options: &SurveyOptions,
) -> Option<(Model, Option<Model>)> {
    let counts = points.first()?.count..=points.last()?.count;
    let fit = |coverage| start(spectrum, &counts, coverage, options).fit(points);
    let shared = fit(peak.count / 2.0);
    if options.ploidy == 1 {
        return shared.map(|(model, _)| (model, None));
    }
    // The peak is that of the k-mers which the haplotypes share, or of those in which they differ.
    let mut fits = Vec::from_iter(shared.into_iter().chain(fit(peak.count)));
    let heterozygosity = |model: &Model| model.heterozygosity(options.k);
    fits.sort_by(|a, b| heterozygosity(&a.0).total_cmp(&heterozygosity(&b.0)));
    let [(lower, lower_misfit), (higher, higher_misfit)] = fits[..] else {
        return fits.first().map(|&(only, _)| (only, None));
    };
    // One peak alone is also fitted by haplotypes that share nothing.
    if heterozygosity(&higher) > MOST_HETEROZYGOSITY {
        return Some((lower, None));
    }
    if let Some(guess) = options.coverage {
        let distance = |model: &Model| (model.coverage / guess).ln().abs();
        let is_possible = |misfit: f64| misfit < 2.0 * lower_misfit.min(higher_misfit) + 0.1;
        let is_nearer = distance(&higher) < distance(&lower);
        let takes_higher = !is_possible(lower_misfit) || is_nearer && is_possible(higher_misfit);
        return Some((if takes_higher { higher } else { lower }, None));
    }
    let lead = lower_misfit - higher_misfit;
    let noise = 0.005 + 0.2 * lower_misfit.min(higher_misfit);
    if (lower.coverage / higher.coverage).ln().abs() < 0.2 || lead < -noise || lead > DECISIVE {
        return Some((if lead > 0.0 { higher } else { lower }, None));
    }
    // Two peaks alone are a heterozygous genome or a partly duplicated one. A small third peak
    // speaks for the first. A large one only seems to: it is that of repeats in three copies.
    let [_, second, third, _] = higher.peak_sizes();
    let takes_higher = lead > noise && third < second / 4.0 || lower.duplicated > MOST_DUPLICATED;
    Some(if takes_higher { (higher, Some(lower)) } else { (lower, Some(higher)) })
}

/// A model whose first two peaks have about the k-mers that the spectrum has there.
fn start(
    spectrum: &Spectrum,
    counts: &RangeInclusive<f64>,
    coverage: f64,
    options: &SurveyOptions,
) -> Model {
    let single = spectrum.distinct(counts.start().max(0.5 * coverage)..=1.5 * coverage);
    let double = spectrum.distinct(1.5 * coverage..=2.5 * coverage);
    let scale = (single / 2.0 + double).max(1.0);
    Model {
        differing: if options.ploidy == 1 { 0.0 } else { (single / 2.0 / scale).clamp(0.02, 0.95) },
        // Only the third and fourth peaks show duplicates.
        duplicated: if counts.contains(&(3.0 * coverage)) { 0.05 } else { 0.0 },
        coverage,
        dispersion: 0.3 + coverage / 200.0,
        scale,
    }
}
