//! Which peak is the genome's, and how many copies it stands for.

use std::ops::RangeInclusive;

use super::SurveyOptions;
use super::model::Model;
use super::spectrum::{Point, Spectrum};

/// A genome's own peaks lie within this many times the count of its highest.
pub(super) const REACH: f64 = 5.0;
/// Reads with a greater share of wrong bases support no estimate.
pub(super) const MOST_ERROR_RATE: f64 = 0.06;
/// Haplotypes that differ in more bases than this are two genomes.
const MOST_HETEROZYGOSITY: f64 = 0.1;
/// Up to 6% and the noise of its estimate, heterozygosity is likelier than duplicates.
const LIKELY_HETEROZYGOSITY: f64 = 0.062;
/// Nearly any inbred genome has enough duplicates to pass for haplotypes that share fewer k-mers.
const LEAST_SHARED: f64 = 0.04;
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
        && (weight(spectrum, next) > 2.0 * weight(spectrum, peak)
            || holds_errors_of(spectrum, peak, next, options.k))
    {
        peak = next;
    }
    Some(peak)
}

/// Whether a low peak is that of a high one's k-mers with one wrong base. The ratio of their counts
/// then gives the error rate, and that gives both the low peak's weight and what lies below it.
fn holds_errors_of(spectrum: &Spectrum, low: Point, high: Point, k: usize) -> bool {
    let mean = |peak| weight(spectrum, peak) / spectrum.distinct(span(spectrum, peak));
    let odds = 3.0 * mean(low) / mean(high);
    let one_wrong = k as f64 * odds;
    let any_wrong = (1.0 + odds).powi(k as i32) - 1.0;
    let over = |occurrences: f64, expected: f64| occurrences / weight(spectrum, high) / expected;
    let below = spectrum.occurrences(1.0..=span(spectrum, low).start() - 1.0);
    odds < MOST_ERROR_RATE
        && (0.75..1.25).contains(&over(weight(spectrum, low), one_wrong))
        && (0.3..1.5).contains(&over(below, any_wrong - one_wrong))
}

/// The counts of a peak, and of any at half or twice its count.
fn span(spectrum: &Spectrum, peak: Point) -> RangeInclusive<f64> {
    spectrum.valley(peak).max(peak.count / 2.5).ceil()..=2.5 * peak.count
}

/// The k-mer occurrences in a peak's [`span`].
pub(super) fn weight(spectrum: &Spectrum, peak: Point) -> f64 {
    spectrum.occurrences(span(spectrum, peak))
}

/// The model that explains the points best, and another that does so about as well.
pub(super) fn choose(
    spectrum: &Spectrum,
    points: &[Point],
    peak: Point,
    options: &SurveyOptions,
) -> Option<(Model, Option<Model>)> {
    let counts = points.first()?.count..=points.last()?.count;
    let start = |coverage| start(spectrum, &counts, coverage, options);
    let shared = start(peak.count / 2.0).fit(points);
    if options.ploidy == 1 {
        return shared.map(|(model, _)| (model, None));
    }
    // The peak is that of the k-mers which the haplotypes share, or of those in which they differ.
    let differing = fit_sparingly(start(peak.count), points);
    let mut fits = Vec::from_iter(shared.into_iter().chain(differing));
    let heterozygosity = |model: &Model| model.heterozygosity(options.k);
    fits.sort_by(|a, b| heterozygosity(&a.0).total_cmp(&heterozygosity(&b.0)));
    let [(lower, lower_misfit), (higher, higher_misfit)] = fits[..] else {
        return fits.first().map(|&(only, _)| (only, None));
    };
    // One peak alone is also fitted by haplotypes that share nothing.
    if heterozygosity(&higher) > MOST_HETEROZYGOSITY {
        return Some((lower, None));
    }
    let lead = lower_misfit - higher_misfit;
    let noise = 0.02 + 0.2 * lower_misfit.min(higher_misfit);
    let is_one_reading = (lower.coverage / higher.coverage).ln().abs() < 0.2;
    let is_close = !is_one_reading && (-noise..=DECISIVE).contains(&lead);
    let takes_higher = if let Some(guess) = options.coverage {
        let distance = |model: &Model| (model.coverage / guess).ln().abs();
        let is_possible = |misfit: f64| misfit < 2.0 * lower_misfit.min(higher_misfit) + 0.1;
        let is_nearer = distance(&higher) < distance(&lower);
        !is_possible(lower_misfit) || is_nearer && is_possible(higher_misfit)
    } else if is_close {
        is_heterozygosity_likelier(&higher, options.k) || lower.duplicated > MOST_DUPLICATED
    } else {
        lead > 0.0
    };
    let (chosen, other) = if takes_higher { (higher, lower) } else { (lower, higher) };
    Some((chosen, is_close.then_some(other)))
}

/// The fit without duplicates, unless they improve it. Where haplotypes share few k-mers, duplicates
/// can stand in for the shared ones, and the heterozygosity would come out too high.
fn fit_sparingly(start: Model, points: &[Point]) -> Option<(Model, f64)> {
    let without = Model { duplicated: 0.0, ..start }.fit(points);
    match (start.fit(points), without) {
        (Some(with), Some(without)) if without.1 < 1.05 * with.1 + 2e-4 => Some(without),
        (with, without) => with.or(without),
    }
}

/// Whether a very heterozygous genome is likelier than the inbred one that has the same two peaks.
fn is_heterozygosity_likelier(model: &Model, k: usize) -> bool {
    // A small third peak speaks for heterozygosity. A large one is that of repeats in three copies.
    let [_, second, third, _] = model.peak_sizes();
    model.heterozygosity(k) <= LIKELY_HETEROZYGOSITY
        && 1.0 - model.differing >= LEAST_SHARED
        && third < 0.375 * second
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
