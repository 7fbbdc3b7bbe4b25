use std::ops::RangeInclusive;

use fastrand::Rng;

use super::simulation::{Simulator, as_kmc, histogram_of, kept, spectrum};
use super::*;

#[track_caller]
fn assert_peak(histogram: &Histogram, valley: RangeInclusive<u32>, count: RangeInclusive<u32>) {
    let peak = histogram.peak();
    let is_right = |peak: Peak| valley.contains(&peak.valley) && count.contains(&peak.count);
    assert!(peak.is_some_and(is_right), "{peak:?} in {histogram:?}");
}

/// A spectrum without noise: each part is a number of k-mers, and their Poisson mean.
fn model(parts: &[(f64, f64)]) -> Histogram {
    histogram_of(parts.iter().flat_map(|&(kmers, mean)| {
        (1..2 * mean as u32 + 40).scan(-mean, move |log_chance, count| {
            *log_chance += (mean / f64::from(count)).ln();
            Some((count, (kmers * log_chance.exp()) as u64))
        })
    }))
}

/// The parts of a genome at a k-mer coverage, and of its errors at k = 21 and a rate of 0.5%.
fn sequenced(kmers: f64, coverage: f64) -> [(f64, f64); 2] {
    [(kmers, coverage), (63.0 * kmers, coverage * 0.005 / 3.0)]
}

/// The count in a range that the fewest k-mers have.
fn bottom(histogram: &Histogram, counts: RangeInclusive<u32>) -> u32 {
    counts.min_by_key(|&count| histogram.distinct(count..=count)).unwrap()
}

#[test]
fn the_valley_is_the_lowest_row_before_the_peak() {
    for coverage in [5, 8, 12, 30, 60] {
        let histogram = model(&sequenced(1e9, f64::from(coverage) + 0.5));
        let valley = bottom(&histogram, 1..=coverage);
        assert_peak(&histogram, valley..=valley, coverage - 1..=coverage + 1);
        assert_eq!(histogram.solid(), u64::from(valley));
    }
}

#[test]
fn the_valley_lies_before_the_peak_of_one_haplotype() {
    // A shoulder, a small peak, a peak that dwarfs the second, and a hexaploid's.
    for (own, coverage, ploidy) in [(0.2, 9, 2), (0.01, 40, 2), (9.0, 20, 2), (0.1, 20, 6)] {
        let parts = [(1e8 * own, coverage), (1e8, coverage * ploidy)];
        let parts = parts.map(|(kmers, coverage)| sequenced(kmers, coverage.into()));
        let histogram = model(parts.as_flattened());
        let (valley, tallest) =
            (bottom(&histogram, 1..=coverage), if own > 1.0 { 1 } else { ploidy });
        assert_peak(&histogram, valley..=valley, coverage * tallest - 4..=coverage * tallest + 4);
    }
}

#[test]
fn small_genomes_have_a_peak_unless_their_reads_are_thin() {
    for seed in 0..10 {
        let mut simulation = Simulator::new(seed);
        let size = [1500, 5000][seed as usize % 2];
        let mut at = |depth| spectrum(&simulation.short_reads(size, depth, 0.005), 21);
        for depth in [0.5, 1.0, 2.0, 3.0] {
            let histogram = at(depth);
            assert_eq!((histogram.peak(), histogram.solid()), (None, 1), "{histogram:?}");
        }
        assert_peak(&at(10.0), 2..=4, 4..=11);
        assert_peak(&at(40.0), 3..=15, 20..=40);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn the_valley_of_deep_reads_lies_above_the_errors_own_peak() {
    let mut simulation = Simulator::new(1);
    let reads = simulation.short_reads(800, 2000.0, 0.01);
    for k in [15, 31, 63] {
        let histogram = spectrum(&reads, k);
        assert_peak(&histogram, 8..=30, 350..=1800);
        assert_peak(&kept(&histogram, 2..), 8..=30, 350..=1800);
        assert_peak(&kept(&histogram, 5..), 8..=30, 350..=1800);
        assert_peak(&as_kmc(&histogram), 8..=30, 255..=255);
    }
    let histogram = spectrum(&simulation.short_reads(300, 10_000.0, 0.005), 21);
    assert_peak(&histogram, 25..=60, 5000..=12_000);
}

#[test]
fn amplicons_of_unequal_depth_are_all_solid() {
    let parts = [700.0, 2500.0, 9000.0, 10_000.0].map(|coverage| sequenced(25_000.0, coverage));
    assert_peak(&model(parts.as_flattened()), 25..=50, 600..=11_000);
}

#[test]
fn an_organelle_over_a_thin_genome_is_no_peak() {
    for coverage in [0.1, 0.6, 1.2, 2.5] {
        let histogram = model([sequenced(5e8, coverage), sequenced(1.5e5, 300.0)].as_flattened());
        for histogram in [kept(&histogram, 2..), as_kmc(&histogram), histogram] {
            assert_eq!(histogram.peak(), None, "{coverage}");
        }
    }
    // The organelle has more of these reads than the genome has.
    let mut simulation = Simulator::new(2);
    let reads = [(100_000, 2.0), (1500, 200.0)];
    let reads = reads.map(|(size, depth)| simulation.short_reads(size, depth, 0.005)).concat();
    assert_eq!(spectrum(&reads, 31).peak(), None);
}

#[test]
fn one_member_of_a_metagenome_is_no_peak() {
    let members = [40.0, 5.0, 3.0, 2.0, 1.5, 1.0, 1.0, 0.5, 0.5, 0.2];
    let parts = members.map(|coverage| sequenced(3e6, coverage));
    assert_eq!(model(parts.as_flattened()).peak(), None);
}

#[test]
fn an_organelle_over_a_well_covered_genome_changes_nothing() {
    // The second organelle's errors have a peak of their own. The third genome has as many k-mers
    // as its organelle's errors would.
    for (genome, organelle, coverage) in
        [(1e8, 1e5, 2000.0), (1e7, 8e4, 2500.0), (1e5, 1.5e3, 2000.0)]
    {
        let parts = [sequenced(genome, 25.0), sequenced(organelle, coverage)];
        assert_peak(&model(parts.as_flattened()), 5..=13, 23..=26);
    }
    let capped = as_kmc(&model([sequenced(1e5, 25.0), sequenced(1.5e3, 2000.0)].as_flattened()));
    assert_peak(&capped, 5..=13, 23..=26);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn noisy_long_reads_have_a_peak() {
    let mut simulation = Simulator::new(3);
    let genome = simulation.genome(20_000);
    for (depth, rate, k) in [(30.0, 0.04, 21), (60.0, 0.05, 31), (50.0, 0.1, 15)] {
        let histogram = spectrum(&simulation.reads(&genome, depth, 1000, rate), k);
        assert!(histogram.distinct(1..=1) > histogram.kmers() / 2);
        assert_peak(&histogram, 3..=7, 8..=16);
        assert_peak(&kept(&histogram, 2..), 3..=7, 8..=16);
    }
}

#[test]
fn reads_without_errors_lose_nothing() {
    let mut simulation = Simulator::new(4);
    assert_peak(&spectrum(&simulation.short_reads(5000, 50.0, 0.0), 21), 1..=1, 32..=48);
    assert_peak(&model(&[(1e6, 40.0)]), 1..=1, 38..=41);
    assert_peak(&histogram_of([(30, 5000)]), 1..=1, 30..=30);
}

#[test]
fn dropped_counts_make_neither_a_valley_nor_a_peak() {
    let histogram = model(&sequenced(1e9, 30.5));
    let valley = bottom(&histogram, 1..=30);
    assert_peak(&kept(&histogram, 2..), valley..=valley, 30..=30);
    assert_peak(&kept(&histogram, 12..), 12..=12, 30..=30);
    assert_peak(&kept(&histogram, ..=40), valley..=valley, 30..=30);
    assert_eq!(kept(&histogram, ..=valley).peak(), None);

    let repeats = (1..5000).map(|count| (count, 1_000_000_000 / u64::from(count * count)));
    let thin = histogram_of(model(&sequenced(1e9, 1.5)).rows().chain(repeats));
    assert_eq!((kept(&thin, 5..).peak(), as_kmc(&thin).peak()), (None, None));
}

#[test]
fn any_spectrum_gives_a_valley_below_its_peak() {
    assert_eq!(Histogram::default().peak(), None);
    let mut rng = Rng::with_seed(5);
    let mut peaks = 0;
    for _ in 0..2000 {
        let rows = (0..rng.usize(1..20)).map(|_| {
            let count = rng.u32(..) >> rng.u32(..32);
            ([count, count, u32::MAX - count][rng.usize(..3)], rng.u64(..) >> rng.u32(8..64))
        });
        let histogram = histogram_of(rows);
        if let Some(Peak { valley, count }) = histogram.peak() {
            assert!(1 <= valley && valley < count, "{histogram:?}");
            peaks += 1;
        }
    }
    assert!(peaks > 0);
}
