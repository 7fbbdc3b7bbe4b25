//! What speaks against a fit: the refusals and the warnings.

use super::causes::{self, TOO_LOW};
use super::limit::UNCAP;
use super::model::per_base;
use super::reading::{MOST_ERROR_RATE, REACH, weight};
use super::{Fitted, Reading};
use crate::error::{Setting, Warning};

/// A model that explains less of its own peaks has not found one genome.
const LEAST_FIT: f64 = 0.8;
/// The spectrum of a smaller genome is ragged by chance, as neighbouring k-mers share their reads.
const LEAST_SMOOTH_GENOME: f64 = 1e6;
/// Below this [`Fitted::separation`], readings of very different sizes fit alike.
const LEAST_SEPARATION: f64 = 2.0;

impl Fitted<'_> {
    /// Refuses a fit that would give wrong figures.
    pub(super) fn check(&self) -> Result<(), Warning> {
        self.check_errors()?;
        self.check_peaks_are_seen()?;
        self.check_fit()?;
        if self.separation() < LEAST_SEPARATION {
            let (way_on, settings): (_, &[_]) = match self.options.ploidy {
                1 => ("", &[]),
                _ => (
                    "; a haploid or inbred genome needs half as much at a ploidy of 1",
                    &[Setting::Ploidy],
                ),
            };
            let cause = format!(
                "the genome's first peak runs into the errors: {TOO_LOW}, or too uneven{way_on}"
            );
            return Err(Warning::new(cause, settings));
        }
        Ok(())
    }

    /// Refuses a model that misses the spectrum. A guess at the coverage vouches for its peak,
    /// whatever else the sample holds.
    fn check_fit(&self) -> Result<(), Warning> {
        let own = self.points.partition_point(|point| point.count <= 2.5 * self.model.coverage);
        let misses_own_peaks = self.model.scale > LEAST_SMOOTH_GENOME
            && self.model.explained(&self.points[..own]) < LEAST_FIT;
        if self.model.explained(&self.points) < 0.4 {
            Err(causes::unlike().into())
        } else if misses_own_peaks && self.options.coverage.is_none() {
            Err(self.unless_insisted(causes::unlike() + ";"))
        } else {
            Ok(())
        }
    }

    /// A refusal that a guess at the coverage overrules.
    fn unless_insisted(&self, cause: String) -> Warning {
        let way_on = format!(
            "a coverage of {:.0} as a guess takes this peak all the same",
            self.first_peak()
        );
        Warning::new(format!("{cause} {way_on}"), &[Setting::Coverage])
    }

    /// The count of the k-mers that one haplotype has once.
    fn first_peak(&self) -> f64 {
        2.0 * self.model.coverage / self.options.ploidy as f64
    }

    /// Refuses where errors are most of the k-mers, unless they are errors and leave enough.
    fn check_errors(&self) -> Result<(), Warning> {
        let (k, share) = (self.options.k, self.error_share(&self.model));
        let is_too_many = share > 0.8 || per_base(share, k) > MOST_ERROR_RATE;
        let surplus = self.surplus_of_singles();
        let in_peak = format!(
            "only {:.1}% of the k-mers are in a peak, near count {:.0}, which may be that of an \
             organelle, a repeat or one member of a mixture",
            100.0 * (1.0 - share),
            self.peak.count
        );
        if is_too_many && surplus.abs() < 0.2 {
            Err(causes::too_noisy(share, k))
        } else if is_too_many {
            Err(format!("{in_peak}; for the rest, {TOO_LOW}").into())
        } else if share > 0.5 && surplus.abs() > 0.12 && self.options.coverage.is_none() {
            Err(self.unless_insisted(format!(
                "{in_peak}; for the rest, {TOO_LOW}. If the rest are errors,"
            )))
        } else {
            Ok(())
        }
    }

    /// Refuses a model whose peaks lie where the spectrum has no rows.
    fn check_peaks_are_seen(&self) -> Result<(), Warning> {
        let first = self.spectrum.first_known();
        let last = self.spectrum.last_count().min(self.end);
        let total_coverage = 2.0 * self.model.coverage;
        let first_peak = self.first_peak();
        if self.spectrum.lacks_start() && first_peak < first {
            Err(format!(
                "the spectrum lacks the counts below {first}, where the genome's first peak lies, \
                 near {first_peak:.0}; count again and keep them (KMC's -ci1)"
            )
            .into())
        } else if total_coverage > last {
            let cause = format!(
                "the spectrum ends at count {last}, before the genome's peak near \
                 {total_coverage:.0}; raise the highest count, or {UNCAP}"
            );
            Err(Warning::new(cause, &[Setting::MaxCount]))
        } else {
            Ok(())
        }
    }

    /// The share of the errors' occurrences that are alone, less the share that random errors
    /// would give. Far from 0, what is taken for errors is thinly covered sequence.
    fn surplus_of_singles(&self) -> f64 {
        let (k, errors) = (self.options.k, self.errors(&self.model).occurrences);
        let error_rate = per_base(errors / self.total, k);
        let expected = causes::single_share_of_errors(error_rate, 2.0 * self.model.coverage, k);
        (self.spectrum.distinct(1.0..=1.0) - self.model.height(1.0)) / errors - expected
    }

    /// How many standard deviations the first peak lies above zero, and below the second.
    fn separation(&self) -> f64 {
        (self.first_peak() / (1.0 + self.model.dispersion)).sqrt()
    }

    /// The warnings about a fit that has passed [`Self::check`].
    pub(super) fn doubts(&self, fit: f64, alternative: Option<&Reading>) -> Vec<Warning> {
        let mut doubts = Vec::new();
        if let Some(other) = alternative.filter(|_| self.options.coverage.is_none()) {
            let message = format!(
                "a second reading fits about as well: {} bases with {:.1}% heterozygosity; \
                 a coverage of {:.0} as a guess chooses it",
                other.genome_size,
                100.0 * other.heterozygosity,
                other.coverage
            );
            doubts.push(Warning::new(message, &[Setting::Coverage]));
        }
        if fit < 0.85 {
            doubts.push(
                format!(
                    "the fit is poor: the model explains {:.0}% of the spectrum; the sample may be \
                 mixed, unevenly sequenced or of another ploidy",
                    100.0 * fit
                )
                .into(),
            );
        }
        if self.separation() < 2.25 {
            doubts.push(
                "the coverage is so low or uneven that the peaks overlap; the estimates are rough"
                    .into(),
            );
        }
        let error_share = self.error_share(&self.model);
        if error_share > 0.5 {
            doubts.push(format!(
                "{:.0}% of the k-mers were taken for errors; if the reads are accurate, those are \
                 a genome at too low a coverage, and the estimates are of something else",
                100.0 * error_share
            ).into());
        }
        doubts
            .extend(self.further_peak().map(|message| Warning::new(message, &[Setting::MaxCount])));
        doubts
    }

    /// The warning about a large peak far above the genome's.
    fn further_peak(&self) -> Option<String> {
        let high = self.spectrum.peak(REACH * self.peak.count..=self.end)?;
        let in_peak = weight(&self.spectrum, high);
        let near_top = self.spectrum.occurrences(0.8 * high.count..=1.25 * high.count);
        (in_peak > 0.1 * self.total && near_top > 0.07 * self.total).then(|| {
            format!(
                "a further peak near count {:.0} adds about {:.0} bases to the size, as repeats; if \
                 it is an organelle or a contaminant, leave it out with a highest count of {:.0}",
                high.count,
                in_peak / (2.0 * self.model.coverage),
                (high.count / 3.0).max(0.7 * REACH * self.peak.count)
            )
        })
    }

    /// Why what lies below the valley does not give the error rate.
    pub(super) fn why_errors_are_hidden(&self) -> Option<String> {
        if self.spectrum.lacks_start() {
            return Some(format!(
                "there is no error rate, as the spectrum lacks the counts below {}; KMC keeps them with -ci1",
                self.spectrum.first_known()
            ));
        }
        let share = self.error_share(&self.model);
        // In very deep reads, each of the three wrong bases at a position is seen this often.
        let repeated_errors = 2.0 * self.model.coverage * per_base(share, self.options.k) / 3.0;
        let errors = self.spectrum.occurrences(1.0..=self.valley);
        if let Some(low) = self.spectrum.peak(1.0..=self.valley)
            && low.count > 2.0 + 2.0 * repeated_errors
            && weight(&self.spectrum, low) > 0.2 * errors
        {
            return Some(format!(
                "there is no error rate, as a peak near count {:.0}, perhaps of a contaminant, \
                 lies among the errors; it is left out of the genome",
                low.count
            ));
        }
        (share > 0.25 && self.surplus_of_singles() < -0.45).then(|| {
            format!(
                "there is no error rate, as {:.0}% of the k-mers are rare, yet too frequent for \
                 errors, perhaps those of a contaminant; they are left out of the genome",
                100.0 * share
            )
        })
    }
}
