use statrs::distribution::{Discrete, Poisson};

use super::*;
use crate::input::histogram::Ending;

const K: usize = 21;
const SIZE: f64 = 5e6;

/// A sequencing run, whose expected spectrum is worked out without the model's code.
#[derive(Clone, Copy, Debug)]
struct SequencingRun {
    size: f64,
    coverage: f64,
    heterozygosity: f64,
    error_rate: f64,
    /// A number of copies, and the share of the genome that has so many.
    repeats: &'static [(f64, f64)],
}

const USUAL: SequencingRun = SequencingRun {
    size: SIZE,
    coverage: 25.0,
    heterozygosity: 0.01,
    error_rate: 0.005,
    repeats: &[],
};

impl SequencingRun {
    fn add_to(self, mut histogram: Histogram) -> Histogram {
        let mut add = |kmers: f64, mean: f64| {
            let poisson = Poisson::new(mean).unwrap();
            let reach = 8.0 * mean.sqrt() + 8.0;
            for count in (mean - reach).max(1.0) as u32..(mean + reach) as u32 {
                histogram.add(count, (kmers * poisson.pmf(count.into())).round() as u64);
            }
        };
        let same = (1.0 - self.heterozygosity).powi(K as i32);
        let unique = self.size * (1.0 - self.repeats.iter().map(|repeat| repeat.1).sum::<f64>());
        add(2.0 * (1.0 - same) * unique, self.coverage);
        add(same * unique, 2.0 * self.coverage);
        for &(copies, share) in self.repeats {
            add(share * self.size / copies, 2.0 * copies * self.coverage);
        }
        // Each k-mer has 3k neighbours with one wrong base. K-mers with more seldom occur twice.
        let odds = self.error_rate / (1.0 - self.error_rate);
        add(3.0 * K as f64 * self.size, (2.0 * self.coverage * odds / 3.0).max(1e-12));
        let further = (1.0 + odds).powi(K as i32) - 1.0 - K as f64 * odds;
        histogram.add(1, (2.0 * self.coverage * self.size * further) as u64);
        histogram
    }

    fn histogram(self) -> Histogram {
        self.add_to(Histogram::default())
    }

    fn assert_found(self, survey: &Survey) {
        let is_near = |found: f64, truth: f64, share: f64| (found - truth).abs() <= share * truth;
        let repeats = self.size * self.repeats.iter().map(|repeat| repeat.1).sum::<f64>();
        assert!(
            is_near(survey.genome_size as f64, self.size, 0.02)
                && (survey.repeat_size as f64 - repeats).abs() < 0.04 * self.size
                && is_near(survey.coverage, self.coverage, 0.02)
                && is_near(survey.heterozygosity + 1e-3, self.heterozygosity + 1e-3, 0.1),
            "{self:?} gave {:?}",
            Survey { curves: Vec::new(), ..survey.clone() }
        );
    }
}

fn diploid(histogram: &Histogram) -> Survey {
    survey(histogram, &SurveyOptions::new(K)).unwrap()
}

fn refusal(histogram: &Histogram, options: SurveyOptions) -> String {
    survey(histogram, &options).unwrap_err().to_string()
}

fn assert_warns(survey: &Survey, words: &str) {
    assert!(survey.warnings.iter().any(|warning| warning.contains(words)), "{:?}", survey.warnings);
}

/// What a counter keeps that drops the counts below `least`, and caps them at `most`.
fn bounded(histogram: &Histogram, least: u32, most: u32) -> Histogram {
    let mut bounded = Histogram::default();
    let kept = histogram.rows().filter(|row| row.0 >= least);
    bounded.add_all(kept.map(|(count, kmers)| (count.min(most), kmers)));
    bounded
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn plain_genomes_are_found_at_any_depth_without_a_warning() {
    for coverage in [7.0, 25.0, 300.0, 3000.0] {
        for heterozygosity in [0.0, 0.001, 0.01, 0.02] {
            for error_rate in [0.0, 0.005] {
                let run = SequencingRun { coverage, heterozygosity, error_rate, ..USUAL };
                let survey = diploid(&run.histogram());
                run.assert_found(&survey);
                assert!(survey.warnings.is_empty(), "{run:?}: {:?}", survey.warnings);
                assert!((survey.error_rate.unwrap() - error_rate).abs() < 3e-4, "{run:?}");
                assert!(survey.fit > 0.95, "{run:?}");
            }
        }
    }
}

#[test]
fn a_haploid_genome_has_the_whole_coverage() {
    let run = SequencingRun { heterozygosity: 0.0, repeats: &[(2.0, 0.1), (7.0, 0.05)], ..USUAL };
    let survey = survey(&run.histogram(), &SurveyOptions::new(K).ploidy(1)).unwrap();
    SequencingRun { coverage: 50.0, ..run }.assert_found(&survey);
    assert_eq!(survey.heterozygosity, 0.0);
}

#[test]
fn repeats_are_not_taken_for_heterozygosity() {
    let repeats = &[(2.0, 0.2), (3.0, 0.12), (4.0, 0.08), (20.0, 0.1), (500.0, 0.1)];
    let run = SequencingRun { heterozygosity: 0.0, repeats, ..USUAL };
    run.assert_found(&diploid(&run.histogram()));
}

#[test]
fn of_two_readings_the_heterozygous_one_is_given_up_to_6_percent() {
    for coverage in [10.0, 30.0, 1000.0] {
        for heterozygosity in [0.03, 0.04, 0.05, 0.06] {
            let run = SequencingRun { coverage, heterozygosity, ..USUAL };
            let survey = diploid(&run.histogram());
            run.assert_found(&survey);
            let other = survey.alternative.unwrap();
            assert!((other.genome_size as f64 / SIZE - 2.0).abs() < 0.04, "{run:?}");
            assert!(other.heterozygosity < 1e-3, "{run:?}");
            assert_warns(&survey, "a second reading");
        }
    }
    // A duplicated k-mer that one haplotype lacks once is there three times.
    let run = SequencingRun { heterozygosity: 0.04, repeats: &[(1.5, 0.06)], ..USUAL };
    assert!((diploid(&run.histogram()).heterozygosity - 0.04).abs() < 0.002);
}

#[test]
fn an_inbred_genome_with_a_few_duplicates_stays_whole() {
    for repeats in [&[(2.0, 0.02)], &[(2.0, 0.1)], &[(2.0, 0.18)], &[(2.0, 0.24)]] {
        let run = SequencingRun { heterozygosity: 0.0, repeats, ..USUAL };
        let survey = diploid(&run.histogram());
        run.assert_found(&survey);
        assert_eq!(survey.alternative.is_some(), repeats[0].1 > 0.15, "{run:?}");
    }
    // These duplicates would pass for 4% of heterozygosity in long k-mers.
    let run = SequencingRun { heterozygosity: 0.0, repeats: &[(2.0, 0.02)], ..USUAL };
    run.assert_found(&survey(&run.histogram(), &SurveyOptions::new(101)).unwrap());
}

#[test]
fn a_guess_chooses_the_other_reading() {
    let histogram = SequencingRun { heterozygosity: 0.04, ..USUAL }.histogram();
    let other = diploid(&histogram).alternative.unwrap();
    let guided = survey(&histogram, &SurveyOptions::new(K).coverage(other.coverage)).unwrap();
    assert_eq!(guided.genome_size, other.genome_size);
    assert!((guided.alternative.unwrap().heterozygosity - 0.04).abs() < 0.002);
    assert!(guided.warnings.is_empty());
}

#[test]
fn the_errors_of_very_deep_reads_are_no_genome() {
    for error_rate in [0.005, 0.01, 0.025, 0.03] {
        let run = SequencingRun { coverage: 1000.0, heterozygosity: 0.0, error_rate, ..USUAL };
        let survey = diploid(&run.histogram());
        run.assert_found(&survey);
        assert!((survey.error_rate.unwrap() / error_rate - 1.0).abs() < 0.05, "{run:?}");
    }
}

#[test]
fn a_wrong_guess_does_not_spoil_a_clear_spectrum() {
    for guess in [2.0, 12.0, 50.0, 1000.0] {
        USUAL.assert_found(
            &survey(&USUAL.histogram(), &SurveyOptions::new(K).coverage(guess)).unwrap(),
        );
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_second_organism_is_pointed_out() {
    let with = |size, coverage| {
        SequencingRun { size, coverage, heterozygosity: 0.0, ..USUAL }.add_to(USUAL.histogram())
    };
    let rare = diploid(&with(SIZE, 3.0));
    USUAL.assert_found(&rare);
    assert_eq!(rare.error_rate, None);
    assert_warns(&rare, "contaminant");

    assert_warns(&diploid(&with(SIZE / 3.0, 40.0)), "the fit is poor");

    let organelle = with(1e5, 800.0);
    assert_warns(&diploid(&organelle), "a highest count of");
    USUAL.assert_found(&survey(&organelle, &SurveyOptions::new(K).max_count(500)).unwrap());
}

#[test]
fn a_low_coverage_gives_a_warning_or_no_estimate() {
    assert_warns(&diploid(&SequencingRun { coverage: 4.5, ..USUAL }.histogram()), "rough");
    let inbred = SequencingRun { coverage: 3.0, heterozygosity: 0.0, ..USUAL };
    assert!(refusal(&inbred.histogram(), SurveyOptions::new(K)).contains("at a ploidy of 1"));
    let haploid = survey(&inbred.histogram(), &SurveyOptions::new(K).ploidy(1)).unwrap();
    SequencingRun { coverage: 6.0, ..inbred }.assert_found(&haploid);

    let shallow = SequencingRun { coverage: 1.0, ..USUAL }.histogram();
    let organelle = SequencingRun { size: 3e4, coverage: 20.0, ..USUAL }.add_to(shallow.clone());
    for histogram in [shallow, organelle, Histogram::default()] {
        assert!(refusal(&histogram, SurveyOptions::new(K)).contains("coverage is too low"));
    }
}

#[test]
fn what_other_counters_leave_out_is_not_estimated() {
    let without_singles = diploid(&bounded(&USUAL.histogram(), 2, 255));
    USUAL.assert_found(&without_singles);
    assert_eq!(without_singles.error_rate, None);

    let low = SequencingRun { coverage: 8.0, heterozygosity: 0.02, ..USUAL };
    low.assert_found(&diploid(&bounded(&low.histogram(), 6, 255)));
    let without_first_peak = bounded(&USUAL.histogram(), 35, 255);
    assert!(refusal(&without_first_peak, SurveyOptions::new(K)).contains("counts below 35"));

    for coverage in [125.0, 200.0, 400.0] {
        let capped = bounded(&SequencingRun { coverage, ..USUAL }.histogram(), 2, 255);
        assert!(refusal(&capped, SurveyOptions::new(K)).contains("cut at count 254"), "{coverage}");
    }
    assert!(refusal(&USUAL.histogram(), SurveyOptions::new(K).max_count(50)).contains("cut at"));
}

/// The rows up to the count `most`.
fn cut(histogram: &Histogram, most: u32) -> Histogram {
    let mut cut = Histogram::default();
    cut.add_all(histogram.rows().take_while(|row| row.0 <= most));
    cut
}

#[test]
fn a_cap_that_hides_many_repeats_is_refused_unless_it_is_asked_for() {
    let few = SequencingRun { repeats: &[(400.0, 0.02)], ..USUAL }.histogram();
    assert_warns(&diploid(&bounded(&few, 1, 10_001)), "capped at 10001");

    let many = SequencingRun { repeats: &[(400.0, 0.3)], ..USUAL }.histogram();
    for cap in [1000, 10_001] {
        let capped = bounded(&many, 1, cap);
        assert!(
            refusal(&capped, SurveyOptions::new(K)).contains(&format!("a highest count of {cap}"))
        );
        let chosen = survey(&capped, &SurveyOptions::new(K).max_count(cap)).unwrap();
        SequencingRun { size: 0.7 * SIZE, ..USUAL }.assert_found(&chosen);
    }
}

#[test]
fn a_cut_is_refused_unless_the_file_keeps_the_sum() {
    let mut whole = USUAL.histogram();
    whole.add_all((200..3000).map(|count| (count, 30)));
    whole.add(9000, 1);
    let size = diploid(&whole).genome_size as f64;
    let first = cut(&whole, 1000);
    assert!(refusal(&first, SurveyOptions::new(K)).contains("cut at 1000"));

    let mut histex = cut(&whole, 999);
    histex.add(1000, (whole.kmers() - histex.kmers()) / 1000);
    for (histogram, ending) in
        [(first, Ending::Total(whole.kmers())), (histex, Ending::WholeLastRow)]
    {
        let options = SurveyOptions { ending, ..SurveyOptions::new(K) };
        let found = survey(&histogram, &options).unwrap();
        assert!((found.genome_size as f64 / size - 1.0).abs() < 1e-3, "{ending:?}");
        assert!(refusal(&histogram, options.max_count(2000)).contains("only the sum"));
    }
}

#[test]
fn a_peak_outside_the_histogram_gives_no_estimate() {
    for heterozygosity in [0.01, 0.04] {
        for last in [20, 30, 36, 40, 45] {
            let histogram = cut(&SequencingRun { heterozygosity, ..USUAL }.histogram(), last);
            let cause = refusal(&histogram, SurveyOptions::new(K));
            assert!(cause.contains("cut at") || cause.contains("ends at"), "{last}: {cause}");
        }
    }
}

#[test]
fn a_refusal_names_noise_or_an_assembly() {
    for (depth, error_rate) in [(30.0, 0.08), (30.0, 0.1), (30.0, 0.12), (100.0, 0.1)] {
        let coverage = depth / 2.0 * (1.0_f64 - error_rate).powi(K as i32);
        let run = SequencingRun { coverage, error_rate, heterozygosity: 0.0, ..USUAL };
        let cause = refusal(&run.histogram(), SurveyOptions::new(K));
        assert!(cause.contains("too noisy") && !cause.contains("too low"), "{run:?}: {cause}");
    }
    for rows in [
        &[(1, 5_000_000)][..],
        &[(1, 45_000), (2, 15_000)],
        &[(1, 4_400_000), (2, 20_000), (3, 6000), (4, 900), (5, 1500), (7, 5000), (11, 1200)],
        &[(1, 900_000), (2, 4_000_000), (3, 9000), (4, 40_000)],
    ] {
        let mut assembly = Histogram::default();
        assembly.add_all(rows.iter().copied());
        assert!(refusal(&assembly, SurveyOptions::new(K)).contains("assembly"), "{rows:?}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn any_histogram_gives_a_refusal_or_numbers_in_range() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..100 {
        let mut histogram = Histogram::default();
        let highest = u32::MAX >> random.u32(..32);
        for _ in 0..random.usize(..40) {
            histogram.add(random.u32(..=highest), random.u64(..) >> random.u32(8..64));
        }
        let options =
            SurveyOptions::new(random.usize(1..=256)).ploidy(random.usize(1..=MAX_PLOIDY));
        let Ok(survey) = survey(&histogram, &options) else { continue };
        let shares = [survey.heterozygosity, survey.error_rate.unwrap_or(0.0), survey.fit];
        assert!(shares.iter().all(|share| (0.0..=1.0).contains(share)), "{histogram:?}");
        assert!(survey.coverage > 0.0 && survey.repeat_size <= survey.genome_size, "{histogram:?}");
    }
}
