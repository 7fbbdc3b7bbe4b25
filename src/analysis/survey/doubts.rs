//! The warnings about a fit.

use super::reading::{REACH, weight};
use super::{Fitted, UNCAP};

impl Fitted<'_> {
    /// `error_share` is that of the k-mer occurrences.
    pub(super) fn doubts(&self, fit: f64, error_share: f64) -> Vec<String> {
        let percent = |occurrences: f64| 100.0 * occurrences / self.total;
        let mut doubts = Vec::new();
        if fit < 0.85 {
            doubts.push(format!(
                "the fit is poor: the model explains {:.0}% of the spectrum; the sample may be \
                 mixed, unevenly sequenced or of another ploidy",
                100.0 * fit
            ));
        }
        if let Some(rival) = &self.rival {
            doubts.push(format!(
                "a second reading fits about as well: {:.0} bases with {:.1}% heterozygosity; \
                 --coverage {:.0} chooses it",
                self.genome_size(rival),
                100.0 * rival.heterozygosity(self.options.k),
                rival.coverage
            ));
        }
        // The first peak then lies within about two standard deviations of zero, and of the second.
        if self.model.coverage
            < 5.0 * (1.0 + self.model.dispersion) * self.options.ploidy as f64 / 2.0
        {
            doubts.push(
                "the coverage is so low or uneven that the peaks run into the errors; the \
                 estimates are rough"
                    .into(),
            );
        }
        if error_share > 0.5 {
            doubts.push(format!(
                "{:.0}% of the k-mers were taken for errors; if the reads are accurate, those are \
                 a genome at too low a coverage, and the estimates are of something else",
                100.0 * error_share
            ));
        }
        if let Some(high) = self.spectrum.peak(REACH * self.peak.count..=self.end)
            && percent(weight(&self.spectrum, high)) > 10.0
            && percent(self.spectrum.occurrences(0.8 * high.count..=1.25 * high.count)) > 7.0
        {
            doubts.push(format!(
                "a further peak near count {:.0} is counted as repeats; if it is an organelle or a \
                 contaminant, leave it out with --max-count {:.0}",
                high.count,
                (high.count / 3.0).max(0.7 * REACH * self.peak.count)
            ));
        }
        if let Some(cap) = self.spectrum.cap().filter(|cap| percent(cap.count * cap.kmers) > 1.0) {
            doubts.push(format!(
                "the counts seem capped at {}, which makes the genome and its repeats too small; {UNCAP}",
                cap.count
            ));
        }
        doubts
    }

    /// Why what lies below the valley does not give the error rate, which would be this.
    pub(super) fn why_errors_are_hidden(&self, error_rate: f64) -> Option<String> {
        if self.spectrum.lacks_start() {
            return Some(format!(
                "there is no error rate, as the spectrum lacks the counts below {}; KMC keeps them with -ci1",
                self.spectrum.first_known()
            ));
        }
        // In very deep reads, each of the three wrong bases at a position is seen this often.
        let repeated_errors = 2.0 * self.model.coverage * error_rate / 3.0;
        let low = self.spectrum.peak(1.0..=self.valley)?;
        let errors = self.spectrum.occurrences(1.0..=self.valley);
        let is_other =
            low.count > 2.0 + 2.0 * repeated_errors && weight(&self.spectrum, low) > 0.2 * errors;
        is_other.then(|| {
            format!(
                "there is no error rate, as a peak near count {:.0}, perhaps of a contaminant, \
                 lies among the errors; it is left out of the genome",
                low.count
            )
        })
    }
}
