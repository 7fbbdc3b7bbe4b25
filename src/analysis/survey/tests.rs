use statrs::distribution::{Discrete, Poisson};

use super::*;

const K: usize = 21;
const SIZE: f64 = 5e6;

/// A sequencing run, whose expected spectrum is worked out without the model's code.
#[derive(Clone, Copy, Debug)]
struct Run {
    size: f64,
    coverage: f64,
    heterozygosity: f64,
    error_rate: f64,
    /// A number of copies, and the share of the genome that has so many.
    repeats: &'static [(f64, f64)],
}

const USUAL: Run =
    Run { size: SIZE, coverage: 25.0, heterozygosity: 0.01, error_rate: 0.005, repeats: &[] };

impl Run {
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
        // Each k-mer has 3k neighbours with one wrong base.
        let neighbours = 3.0 * K as f64;
        let wrong = 2.0 * self.coverage * ((1.0 - self.error_rate).powi(-(K as i32)) - 1.0);
        add(neighbours * self.size, (wrong / neighbours).max(1e-12));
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
fn plain_genomes_are_found_at_any_depth_without_a_warning() {
    for coverage in [7.0, 25.0, 300.0, 3000.0] {
        for heterozygosity in [0.0, 0.001, 0.01, 0.02] {
            for error_rate in [0.0, 0.005] {
                let run = Run { coverage, heterozygosity, error_rate, ..USUAL };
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
    let run = Run { heterozygosity: 0.0, repeats: &[(2.0, 0.1), (7.0, 0.05)], ..USUAL };
    let survey = survey(&run.histogram(), &SurveyOptions::new(K).ploidy(1)).unwrap();
    Run { coverage: 50.0, ..run }.assert_found(&survey);
    assert_eq!(survey.heterozygosity, 0.0);
}

#[test]
fn repeats_are_not_taken_for_heterozygosity() {
    let repeats = &[(2.0, 0.2), (3.0, 0.12), (4.0, 0.08), (20.0, 0.1), (500.0, 0.1)];
    let run = Run { heterozygosity: 0.0, repeats, ..USUAL };
    run.assert_found(&diploid(&run.histogram()));
}

#[test]
fn a_third_peak_or_a_guess_decides_between_two_readings() {
    let run = Run { heterozygosity: 0.04, ..USUAL };
    let doubtful = diploid(&run.histogram());
    assert!(doubtful.heterozygosity < 1e-3);
    assert_warns(&doubtful, "4.0% heterozygosity; --coverage 25 ");
    let guided = survey(&run.histogram(), &SurveyOptions::new(K).coverage(22.0)).unwrap();
    run.assert_found(&guided);
    assert!(guided.warnings.is_empty());

    // A duplicated k-mer that one haplotype lacks once is there three times.
    let decided = diploid(&Run { repeats: &[(1.5, 0.06)], ..run }.histogram());
    assert!((decided.heterozygosity - 0.04).abs() < 0.002);
    assert_warns(&decided, "0.0% heterozygosity");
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
fn a_second_organism_is_pointed_out() {
    let with = |size, coverage| {
        Run { size, coverage, heterozygosity: 0.0, ..USUAL }.add_to(USUAL.histogram())
    };
    let rare = diploid(&with(SIZE, 3.0));
    USUAL.assert_found(&rare);
    assert_eq!(rare.error_rate, None);
    assert_warns(&rare, "contaminant");

    assert_warns(&diploid(&with(SIZE / 3.0, 40.0)), "the fit is poor");

    let organelle = with(1e5, 800.0);
    assert_warns(&diploid(&organelle), "--max-count");
    USUAL.assert_found(&survey(&organelle, &SurveyOptions::new(K).max_count(500)).unwrap());
}

#[test]
fn a_low_coverage_gives_a_warning_or_no_estimate() {
    assert_warns(&diploid(&Run { coverage: 3.5, ..USUAL }.histogram()), "rough");
    let shallow = Run { coverage: 1.0, ..USUAL }.histogram();
    let organelle = Run { size: 3e4, coverage: 20.0, ..USUAL }.add_to(shallow.clone());
    for histogram in [shallow, organelle, Histogram::default()] {
        assert!(refusal(&histogram, SurveyOptions::new(K)).contains("coverage is too low"));
    }
}

#[test]
fn what_other_counters_leave_out_is_not_estimated() {
    let without_singles = diploid(&bounded(&USUAL.histogram(), 2, 255));
    USUAL.assert_found(&without_singles);
    assert_eq!(without_singles.error_rate, None);

    let repetitive = Run { repeats: &[(400.0, 0.3)], ..USUAL }.histogram();
    assert_warns(&diploid(&bounded(&repetitive, 1, 10_001)), "capped at 10001");
    for coverage in [125.0, 200.0, 400.0] {
        let capped = bounded(&Run { coverage, ..USUAL }.histogram(), 2, 255);
        assert!(refusal(&capped, SurveyOptions::new(K)).contains("cut at count 254"), "{coverage}");
    }
    assert!(refusal(&USUAL.histogram(), SurveyOptions::new(K).max_count(50)).contains("cut at"));
}

#[test]
fn any_histogram_gives_a_refusal_or_numbers_in_range() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..100 {
        let mut histogram = Histogram::default();
        let highest = u32::MAX >> random.u32(..32);
        for _ in 0..random.usize(..40) {
            histogram.add(random.u32(..=highest), random.u64(..) >> random.u32(8..64));
        }
        let options = SurveyOptions::new(random.usize(1..=256)).ploidy(random.usize(1..=2));
        let Ok(survey) = survey(&histogram, &options) else { continue };
        let shares = [survey.heterozygosity, survey.error_rate.unwrap_or(0.0), survey.fit];
        assert!(shares.iter().all(|share| (0.0..=1.0).contains(share)), "{histogram:?}");
        assert!(survey.coverage > 0.0 && survey.repeat_size <= survey.genome_size, "{histogram:?}");
    }
}
