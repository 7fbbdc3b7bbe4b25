//! Surveys of genomes with any number of haplotypes, with and without their pairs.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

const K: usize = 21;
const SIZE: usize = 30_000;
const COVERAGE: u32 = 24;

/// Sequences, each with the k-mer coverage at which it is read.
struct Mixture {
    random: Rng,
    ancestor: Vec<u8>,
    parts: Vec<(Vec<u8>, u32)>,
}

impl Mixture {
    fn new() -> Self {
        let mut mixture =
            Self { random: Rng::with_seed(7), ancestor: Vec::new(), parts: Vec::new() };
        mixture.ancestor = mixture.unrelated(SIZE);
        mixture
    }

    /// Haplotypes that each have changed this share of their ancestor's bases.
    fn autopolyploid(ploidy: usize, rate: f64) -> Self {
        let mut mixture = Self::new();
        (0..ploidy).for_each(|_| mixture.add_changed(&mixture.ancestor.clone(), rate));
        mixture
    }

    fn unrelated(&mut self, bases: usize) -> Vec<u8> {
        (0..bases).map(|_| self.random.u8(..4)).collect()
    }

    fn changed(&mut self, bases: &[u8], rate: f64) -> Vec<u8> {
        let mut changed = bases.to_vec();
        for _ in 0..(rate * bases.len() as f64) as usize {
            changed[self.random.usize(..bases.len())] ^= self.random.u8(1..4);
        }
        changed
    }

    fn add_changed(&mut self, bases: &[u8], rate: f64) {
        let changed = self.changed(bases, rate);
        self.parts.push((changed, COVERAGE));
    }

    fn with_unrelated(mut self, bases: usize, coverage: u32) -> Self {
        let bases = self.unrelated(bases);
        self.parts.push((bases, coverage));
        self
    }

    /// The spectrum and the pairs of counts that are drawn from Poisson distributions.
    fn counted(mut self) -> (Histogram, Pairs) {
        const MIDDLE: u64 = 3 << (K - 1);
        let mut means = BTreeMap::<(u64, u64), u32>::new();
        for (bases, coverage) in &self.parts {
            for window in bases.windows(K) {
                let kmer = window.iter().fold(0, |kmer, &base| kmer << 2 | u64::from(base));
                *means.entry((kmer & !MIDDLE, kmer & MIDDLE)).or_default() += coverage;
            }
        }
        let (mut histogram, mut sites) = (Histogram::default(), BTreeMap::<_, Vec<_>>::new());
        histogram.add(1, 2 * means.len() as u64);
        for ((flanks, _), mean) in means {
            let mut time = 0.0;
            let arrivals = (0..).take_while(|_| {
                time -= (1.0 - self.random.f64()).ln();
                time < f64::from(mean)
            });
            let count = arrivals.count() as u32;
            histogram.add(count, 1);
            sites.entry(flanks).or_default().push(count);
        }
        let sites = sites.into_values().filter(|counts| counts.len() > 1).map(|mut counts| {
            counts.sort_unstable();
            std::array::from_fn(|_| counts.pop().unwrap_or(0))
        });
        (histogram, Pairs { sites: sites.collect(), rate: 1.0 })
    }

    fn survey(self) -> Survey {
        let (histogram, pairs) = self.counted();
        survey_of("", &histogram, Some(&pairs), &SurveyOptions::new(K), 2).unwrap()
    }
}

#[track_caller]
fn assert_found(survey: &Survey, ploidy: usize, size: usize, heterozygosity: f64) {
    let is_right = survey.ploidy == ploidy
        && (survey.genome_size as f64 / size as f64 - 1.0).abs() < 0.03
        && (survey.heterozygosity - heterozygosity).abs() < 0.12 * heterozygosity + 3e-4;
    assert!(is_right, "{}", survey.to_json(Warning::to_string));
    let forms: f64 = survey.forms.iter().map(|form| form.1).sum();
    assert!((forms - survey.heterozygosity).abs() < 1e-5);
}

fn commonest(survey: &Survey) -> (&str, String) {
    let form = survey.forms.iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
    (form, survey.smudges.as_ref().unwrap().kinds[0].name())
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn the_ploidy_is_found_from_the_pairs_and_from_a_clear_spectrum() {
    for ploidy in 2..=MAX_PLOIDY {
        let (histogram, pairs) = Mixture::autopolyploid(ploidy, 0.004).counted();
        let options = SurveyOptions::new(K);
        let found = survey_of("", &histogram, Some(&pairs), &options, 2).unwrap();
        let form = "a".repeat(ploidy - 1) + "b";
        assert_eq!(commonest(&found), (&form[..], form.to_uppercase()));
        assert!(found.warnings.is_empty(), "{:?}", found.warnings);
        for found in [found, survey(&histogram, &options).unwrap()] {
            assert_found(&found, ploidy, SIZE, 0.004 * ploidy as f64);
        }
    }
}

#[test]
fn a_given_ploidy_is_kept_and_the_pairs_may_doubt_it() {
    let (histogram, pairs) = Mixture::autopolyploid(3, 0.004).counted();
    let given =
        |ploidy| survey_of("", &histogram, Some(&pairs), &SurveyOptions::new(K).ploidy(ploidy), 1);
    assert_found(&given(3).unwrap(), 3, SIZE, 0.012);
    let wrong = given(2).unwrap();
    assert!(wrong.ploidy == 2 && !wrong.warnings.is_empty());
    assert!(matches!((given(0), given(7)), (Err(Error::Usage(_)), Err(Error::Usage(_)))));
}

#[test]
fn single_copies_that_too_low_a_ploidy_leaves_out_are_pointed_out() {
    let (histogram, pairs) = Mixture::autopolyploid(5, 0.002).counted();
    let found = survey_of("", &histogram, Some(&pairs), &SurveyOptions::new(K).ploidy(2), 1);
    let warnings = found.unwrap().warnings.concat();
    assert!(warnings.contains("one haplotype in about 5"), "{warnings}");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn an_allotetraploid_is_found_whether_its_genomes_are_close_or_far_apart() {
    for divergence in [0.02, 0.06] {
        let mut mixture = Mixture::autopolyploid(2, 0.002);
        let other = mixture.changed(&mixture.ancestor.clone(), divergence);
        (0..2).for_each(|_| mixture.add_changed(&other, 0.002));
        let found = mixture.survey();
        assert_found(&found, 4, SIZE, divergence + 0.008);
        assert_eq!(commonest(&found), ("aabb", "AABB".into()));
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn the_pairs_tell_heterozygosity_from_duplicates() {
    let heterozygous = Mixture::autopolyploid(2, 0.02).survey();
    assert_found(&heterozygous, 2, SIZE, 0.04);
    assert!(heterozygous.alternative.is_some() && heterozygous.warnings.is_empty());

    for duplicated in [SIZE / 4, SIZE / 2] {
        let mut inbred = Mixture::autopolyploid(2, 0.0);
        inbred.parts.push((inbred.ancestor[..duplicated].to_vec(), 2 * COVERAGE));
        let found = inbred.survey();
        assert_found(&found, 2, SIZE + duplicated, 0.0);
        assert!(found.smudges.unwrap().kinds.is_empty());
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_thin_contaminant_changes_neither_the_size_nor_the_ploidy() {
    for (ploidy, coverage) in [(2, 3), (2, 6), (2, 11), (4, 5)] {
        let mixture = Mixture::autopolyploid(ploidy, 0.004).with_unrelated(SIZE / 2, coverage);
        assert_found(&mixture.survey(), ploidy, SIZE, 0.004 * ploidy as f64);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
fn a_contaminant_as_large_as_the_genome_is_left_out_or_warned_of() {
    let mixture = Mixture::autopolyploid(2, 0.004).with_unrelated(SIZE * 3 / 4, 10);
    let (histogram, pairs) = mixture.counted();
    let options = SurveyOptions::new(K);
    assert_found(&survey_of("", &histogram, Some(&pairs), &options, 1).unwrap(), 2, SIZE, 0.008);
    let warnings = survey(&histogram, &options).unwrap().warnings;
    assert!(warnings.iter().any(|warning| warning.contains("contaminant")), "{warnings:?}");
}

#[test]
fn an_organelle_is_told_apart() {
    assert_eq!(Mixture::autopolyploid(2, 0.004).survey().further_peak_size, 0);
    let found = Mixture::autopolyploid(2, 0.004).with_unrelated(1020, 20 * COVERAGE).survey();
    assert_found(&found, 2, SIZE + 10_000, 0.008);
    assert!(found.further_peak_size.abs_diff(10_000) < 200, "{}", found.further_peak_size);
}

#[test]
fn errors_beside_true_kmers_are_no_alleles() {
    let (histogram, mut pairs) = Mixture::autopolyploid(2, 0.0005).counted();
    for error in 3..20 {
        let sites = (3000.0 * 0.7_f64.powi(error as i32)) as usize;
        pairs.sites.extend(std::iter::repeat_n([2 * COVERAGE - error, error, 0], sites));
    }
    let found = survey_of("", &histogram, Some(&pairs), &SurveyOptions::new(K), 1).unwrap();
    assert_found(&found, 2, SIZE, 0.001);
}
