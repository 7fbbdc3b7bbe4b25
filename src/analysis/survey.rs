//! What a spectrum says about its genome: the size, the repeats, the heterozygosity and the errors.
//!
//! 1. Find the genome's highest peak, and the valley before it.
//! 2. Fit the model from the valley on, once for each number of copies that the peak may stand for.
//! 3. Take what the model leaves over at low counts as errors, and all the rest as the genome.
//! 4. Refuse, or warn, where the spectrum does not bear that out.

mod doubts;
mod model;
mod reading;
mod spectrum;
#[cfg(test)]
mod tests;

use crate::dna::MAX_K;
use crate::error::{Error, Result};
use crate::table::Histogram;
use model::{Model, per_base};
use reading::REACH;
use spectrum::{Point, Spectrum};

const TOO_LOW: &str = "the coverage is too low for an estimate";
const UNCAP: &str = "raise --max-count, or count again without a cap (KMC's -cs and -cx, \
                     Jellyfish's --high)";

/// What is known of a spectrum beforehand.
///
/// ```
/// let options = superk::SurveyOptions::new(21).ploidy(1);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct SurveyOptions {
    k: usize,
    ploidy: usize,
    max_count: u32,
    coverage: Option<f64>,
}

impl SurveyOptions {
    /// The canonical k-mers of this length, in reads of a diploid genome.
    pub fn new(k: usize) -> Self {
        Self { k, ploidy: 2, max_count: u32::MAX, coverage: None }
    }

    /// The number of haplotypes, 1 or 2.
    pub fn ploidy(self, ploidy: usize) -> Self {
        Self { ploidy, ..self }
    }

    /// Ignores the k-mers that occur more often than this, such as those of organelles.
    pub fn max_count(self, max_count: u32) -> Self {
        Self { max_count, ..self }
    }

    /// A guess at one haplotype's k-mer coverage, which decides between peaks and their readings.
    pub fn coverage(self, coverage: f64) -> Self {
        Self { coverage: Some(coverage), ..self }
    }

    fn check(&self) -> Result<()> {
        let cause = if !(1..=MAX_K).contains(&self.k) {
            format!("k must be from 1 to {MAX_K}")
        } else if !(1..=2).contains(&self.ploidy) {
            "the ploidy must be 1 or 2".into()
        } else if self.coverage.is_some_and(|guess| !guess.is_finite() || guess <= 0.0) {
            "the coverage must be above 0".into()
        } else {
            return Ok(());
        };
        Err(Error::Usage(cause))
    }
}

/// The estimates of [`survey`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
    /// The bases of one haplotype.
    pub genome_size: u64,
    /// Those of them that lie in repeats.
    pub repeat_size: u64,
    /// The k-mer coverage of one haplotype.
    pub coverage: f64,
    /// The share of bases in which the haplotypes differ.
    pub heterozygosity: f64,
    /// The share of wrong bases in the reads, if the spectrum shows it. A warning says why not.
    pub error_rate: Option<f64>,
    /// The share of the distinct k-mers past the errors that the model explains.
    pub fit: f64,
    /// See [`Histogram::solid`].
    pub solid: u64,
    /// Reasons to doubt the estimates, to be shown with them.
    pub warnings: Vec<String>,
    pub(crate) curves: Vec<Heights>,
    /// The number of copies and the count of each peak that is large enough to see.
    pub(crate) peaks: Vec<(usize, f64)>,
}

/// The distinct k-mers at one count.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heights {
    pub count: f64,
    pub observed: f64,
    pub model: f64,
    pub errors: f64,
}

/// Estimates a genome from the spectrum of its reads, with the model of GenomeScope.
///
/// It fails with [`Error::Input`] if the spectrum supports no estimate, as at a low coverage.
///
/// ```no_run
/// use superk::{CountOptions, Resources, SurveyOptions};
///
/// let histogram = superk::histogram(["reads.fq.gz"], &CountOptions::new().k(21), &Resources::new())?;
/// let survey = superk::survey(&histogram, &SurveyOptions::new(21))?;
/// println!("{} bases", survey.genome_size);
/// # Ok::<(), superk::Error>(())
/// ```
pub fn survey(histogram: &Histogram, options: &SurveyOptions) -> Result<Survey> {
    survey_of("the histogram", histogram, options)
}

/// `name` is what an error calls the histogram.
pub(crate) fn survey_of(
    name: &str,
    histogram: &Histogram,
    options: &SurveyOptions,
) -> Result<Survey> {
    options.check()?;
    let fitted = Fitted::new(histogram, options).map_err(|cause| Error::input(name, cause))?;
    fitted.estimates(histogram.solid()).map_err(|cause| Error::input(name, cause))
}

struct Fitted<'a> {
    options: &'a SurveyOptions,
    spectrum: Spectrum,
    /// The sum of all counts.
    total: f64,
    /// The last count of which the spectrum has the true number of k-mers.
    end: f64,
    peak: Point,
    valley: f64,
    /// What the model was fitted to.
    points: Vec<Point>,
    model: Model,
    rival: Option<Model>,
}

impl<'a> Fitted<'a> {
    fn new(histogram: &Histogram, options: &'a SurveyOptions) -> Result<Self, String> {
        let rows = histogram.rows().filter(|(count, _)| (1..=options.max_count).contains(count));
        let spectrum = Spectrum::new(rows.collect());
        let total = spectrum.occurrences(0.0..=f64::INFINITY);
        let end = match (spectrum.cap(), spectrum.cut_end()) {
            (Some(cap), _) => cap.count - 1.0,
            (None, Some(last)) => last.count,
            (None, None) => options.max_count.into(),
        };
        let cut = || {
            format!("the spectrum is cut at count {end}, before the genome's peaks end; {UNCAP}")
        };
        let is_mostly_beyond = histogram.kmers() as f64 > 2.0 * spectrum.occurrences(0.0..=end);
        let Some(peak) = reading::main_peak(&spectrum, end, options) else {
            return Err(match is_mostly_beyond && end > 2.0 {
                true => cut(),
                false => format!("the spectrum has no peak: {TOO_LOW}, or too uneven"),
            });
        };
        let is_mostly_capped =
            spectrum.cap().is_some_and(|cap| cap.count * cap.kmers > total / 2.0);
        if is_mostly_capped || spectrum.distinct(end..=end) > 0.2 * peak.kmers {
            return Err(cut());
        }
        let valley = spectrum.valley(peak);
        let points = spectrum.points(valley..=end.min(REACH * peak.count));
        let (model, rival) =
            reading::choose(&spectrum, &points, peak, options).ok_or_else(unlike)?;
        Ok(Self { options, spectrum, total, end, peak, valley, points, model, rival })
    }

    fn estimates(&self, solid: u64) -> Result<Survey, String> {
        let fit = self.fit();
        let errors = self.errors(&self.model);
        let error_share = errors.occurrences / self.total;
        let error_rate = per_base(error_share, self.options.k);
        if error_share > 0.8 || error_rate > 0.06 {
            return Err(format!(
                "only {:.1}% of the k-mers are in a peak, near count {:.0}, which may be that of an \
                 organelle or a repeat: {TOO_LOW}",
                100.0 * (1.0 - error_share),
                self.peak.count
            ));
        } else if fit < 0.4 {
            return Err(unlike());
        }
        let hidden_errors = self.why_errors_are_hidden(error_rate);
        let genome_size = self.genome_size(&self.model);
        let unique = self.model.scale * (1.0 - self.model.duplicated);
        let peaks = self.peaks();
        Ok(Survey {
            genome_size: genome_size.round() as u64,
            repeat_size: (genome_size - unique).max(0.0).round() as u64,
            coverage: rounded(self.model.coverage * 2.0 / self.options.ploidy as f64),
            heterozygosity: rounded(self.model.heterozygosity(self.options.k)),
            error_rate: hidden_errors.is_none().then_some(rounded(error_rate)),
            fit: rounded(fit),
            solid,
            warnings: self.doubts(fit, error_share).into_iter().chain(hidden_errors).collect(),
            curves: self.curves(errors.last_count, peaks.last().map_or(0.0, |peak| peak.1)),
            peaks,
        })
    }

    fn fit(&self) -> f64 {
        let miss = |point: &Point| (point.kmers - self.model.height(point.count)).abs();
        let missed: f64 = self.points.iter().map(miss).sum();
        1.0 - missed / self.points.iter().map(|point| point.kmers).sum::<f64>()
    }

    /// What lies above the model, up to where the two meet or to the first peak.
    fn errors(&self, model: &Model) -> Errors {
        let mut errors = Errors { occurrences: 0.0, last_count: 0.0 };
        for &(count, kmers) in &self.spectrum.rows {
            let count = f64::from(count);
            let excess = kmers as f64 - model.height(count);
            if count > model.coverage.max(self.valley) || count > self.valley && excess < 1.0 {
                break;
            }
            errors.occurrences += count * excess.max(0.0);
            errors.last_count = count;
        }
        errors
    }

    fn genome_size(&self, model: &Model) -> f64 {
        (self.total - self.errors(model).occurrences) / (2.0 * model.coverage)
    }

    fn peaks(&self) -> Vec<(usize, f64)> {
        let sizes = self.model.peak_sizes();
        let least = 0.04 * sizes.iter().sum::<f64>();
        let seen = (1..=sizes.len()).filter(|&copies| sizes[copies - 1] >= least);
        seen.map(|copies| (copies * self.options.ploidy / 2, copies as f64 * self.model.coverage))
            .collect()
    }

    fn curves(&self, last_error: f64, last_peak: f64) -> Vec<Heights> {
        let last_peak = last_peak.max(self.peak.count);
        let deviation = (last_peak * (1.0 + self.model.dispersion)).sqrt();
        let last = (last_peak + 4.0 * deviation).max(1.5 * last_peak).min(self.end);
        let heights = |Point { count, kmers }| {
            let model = self.model.height(count);
            let is_low = count <= last_error.max(self.valley);
            let errors = if is_low { (kmers - model).max(0.0) } else { 0.0 };
            Heights { count, observed: kmers, model, errors }
        };
        self.spectrum.points(self.spectrum.first_known()..=last).into_iter().map(heights).collect()
    }
}

struct Errors {
    occurrences: f64,
    last_count: f64,
}

/// Further digits would be the solver's noise.
fn rounded(estimate: f64) -> f64 {
    (estimate * 1e6).round() / 1e6
}

fn unlike() -> String {
    "the spectrum is not like that of one genome of this ploidy; `superk histogram --plot` draws it"
        .into()
}
