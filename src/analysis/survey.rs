//! What a spectrum says about its genome: the size, the repeats, the heterozygosity and the errors.
//!
//! 1. Find the genome's highest peak, and the valley before it.
//! 2. Fit the model from the valley on, once for each number of copies that the peak may stand for.
//! 3. Take what the model leaves over at low counts as errors, and all the rest as the genome.
//! 4. Refuse, or warn, where the spectrum does not bear that out.

mod causes;
mod doubts;
mod limit;
mod model;
mod options;
mod reading;
mod spectrum;
#[cfg(test)]
mod tests;

pub use options::SurveyOptions;

use crate::error::{Error, Result, Setting, Warning};
use crate::table::Histogram;
use limit::{Limit, UNCAP};
use model::{Model, per_base};
use reading::REACH;
use spectrum::{Point, Spectrum};

/// The estimates of [`survey`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
    /// The bases of one haplotype.
    pub genome_size: u64,
    /// The bases of one haplotype that lie in repeats.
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
    /// The length of the k-mers.
    pub k: usize,
    /// The number of haplotypes.
    pub ploidy: usize,
    /// The k-mer coverage of all haplotypes together.
    pub total_coverage: f64,
    /// The other reading of the spectrum, if one fits about as well.
    pub alternative: Option<Reading>,
    /// Reasons to doubt the estimates, to be shown with them.
    pub warnings: Vec<String>,
    /// The reasons of `warnings`, each with the settings that may settle it.
    pub doubts: Vec<Warning>,
    /// The spectrum and the model at the counts of the peaks, for a plot.
    pub curves: Vec<Heights>,
    /// The number of copies and the count of each peak that is large enough to see.
    pub peaks: Vec<(usize, f64)>,
}

/// The figures of one way to read a spectrum.
///
/// Two peaks, one at twice the count of the other, are a very heterozygous genome or an inbred one
/// of twice the size with some duplicates.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reading {
    /// The bases of one haplotype.
    pub genome_size: u64,
    /// The bases of one haplotype that lie in repeats.
    pub repeat_size: u64,
    /// The k-mer coverage of one haplotype.
    pub coverage: f64,
    /// The share of bases in which the haplotypes differ.
    pub heterozygosity: f64,
    /// The share of the distinct k-mers past the errors that the model explains.
    pub fit: f64,
    /// The k-mer coverage of all haplotypes together.
    pub total_coverage: f64,
}

/// The distinct k-mers at one count.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Heights {
    /// The count.
    pub count: f64,
    /// The k-mers in the spectrum.
    pub observed: f64,
    /// The k-mers that the model gives.
    pub model: f64,
    /// The k-mers that are taken for errors.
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
    let survey =
        Fitted::new(histogram, options).and_then(|fitted| fitted.estimates(histogram.solid()));
    survey.map_err(|doubt| Error::refusal(name, doubt.message, doubt.settings))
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
    alternative: Option<Model>,
    limit: Option<Limit>,
}

impl<'a> Fitted<'a> {
    fn new(histogram: &Histogram, options: &'a SurveyOptions) -> Result<Self, Warning> {
        let whole = Spectrum::new(histogram.rows().filter(|&(count, _)| count > 0).collect());
        if causes::has_too_many_doubles(&whole) {
            return Err(causes::like_an_assembly().into());
        }
        let end = match (whole.cap(), whole.cut_end()) {
            (Some(cap), _) => cap.count - 1.0,
            (None, Some(last)) => last.count,
            (None, None) => f64::INFINITY,
        };
        let end = end.min(options.max_count.into());
        // A cap's row stands for higher counts too, which `max_count` leaves out.
        let most = if whole.last_count() < options.max_count.into() { f64::INFINITY } else { end };
        let spectrum = whole.up_to(most);
        let cut = || {
            let (way_on, settings): (_, &[_]) = match end == f64::from(options.max_count) {
                true => ("raise the highest count", &[Setting::MaxCount]),
                false => (UNCAP, &[]),
            };
            let cause = format!(
                "the spectrum is cut at count {end}, before the genome's peaks end; {way_on}"
            );
            Warning::new(cause, settings)
        };
        let Some(peak) = reading::main_peak(&spectrum, end, options) else {
            let is_mostly_beyond = histogram.kmers() as f64 > 2.0 * spectrum.occurrences(0.0..=end);
            return Err(match is_mostly_beyond && end > 2.0 {
                true => cut(),
                false => causes::no_peak(&spectrum, options.k),
            });
        };
        if causes::is_of_repeats_alone(&spectrum, peak) {
            return Err(causes::no_peak(&spectrum, options.k));
        }
        let hides_a_peak = |cap: Point| {
            cap.count < 2.5 * peak.count && cap.count * cap.kmers > 0.1 * histogram.kmers() as f64
        };
        if whole.cap().is_some_and(hides_a_peak) || spectrum.distinct(end..=end) > 0.2 * peak.kmers
        {
            return Err(cut());
        }
        let limit = Limit::of(&whole, peak, options.ending, options.max_count);
        let unlisted = limit.map_or(0.0, |limit| limit.unlisted());
        let total = spectrum.occurrences(0.0..=f64::INFINITY) + unlisted;
        let valley = spectrum.valley(peak);
        let points = spectrum.points(valley..=end.min(REACH * peak.count));
        let (model, alternative) =
            reading::choose(&spectrum, &points, peak, options).ok_or_else(causes::unlike)?;
        Ok(Self { options, spectrum, total, end, peak, valley, points, model, alternative, limit })
    }

    fn estimates(&self, solid: u64) -> Result<Survey, Warning> {
        let errors = self.errors(&self.model);
        let lost_repeats = match self.limit {
            Some(limit) => limit.judge(self.total - errors.occurrences, self.options.max_count)?,
            None => None,
        };
        self.check()?;
        let Reading { genome_size, repeat_size, coverage, heterozygosity, fit, total_coverage } =
            self.reading(&self.model);
        let alternative = self.alternative.map(|model| self.reading(&model));
        let hidden_errors = self.why_errors_are_hidden();
        let error_rate = per_base(self.error_share(&self.model), self.options.k);
        let error_rate = hidden_errors.is_none().then_some(rounded(error_rate));
        let mut doubts = self.doubts(fit, alternative.as_ref());
        doubts.extend(lost_repeats.into_iter().chain(hidden_errors).map(Warning::from));
        let peaks = self.peaks();
        Ok(Survey {
            genome_size,
            repeat_size,
            coverage,
            heterozygosity,
            error_rate,
            fit,
            solid,
            k: self.options.k,
            ploidy: self.options.ploidy,
            total_coverage,
            alternative,
            warnings: doubts.iter().map(Warning::to_string).collect(),
            doubts,
            curves: self.curves(errors.last_count, peaks.last().map_or(0.0, |peak| peak.1)),
            peaks,
        })
    }

    fn reading(&self, model: &Model) -> Reading {
        let total_coverage = 2.0 * model.coverage;
        let occurrences = self.total - self.errors(model).occurrences + self.dropped(model);
        let genome_size = occurrences / total_coverage;
        let unique = model.scale * (1.0 - model.duplicated);
        Reading {
            genome_size: genome_size.round() as u64,
            repeat_size: (genome_size - unique).max(0.0).round() as u64,
            coverage: rounded(total_coverage / self.options.ploidy as f64),
            heterozygosity: rounded(model.heterozygosity(self.options.k)),
            fit: rounded(model.explained(&self.points)),
            total_coverage: rounded(total_coverage),
        }
    }

    /// The genome's occurrences at the low counts that the counter left out.
    fn dropped(&self, model: &Model) -> f64 {
        let first = self.spectrum.first_known();
        let step = (first / 500.0).ceil();
        let counts = (1..first as u32).step_by(step as usize).map(f64::from);
        counts.map(|count| step * count * model.height(count)).sum()
    }

    /// The share of the occurrences that hold a wrong base.
    fn error_share(&self, model: &Model) -> f64 {
        self.errors(model).occurrences / self.total
    }

    /// What lies above the model, up to where the two meet or to the first peak.
    fn errors(&self, model: &Model) -> ErrorKmers {
        let mut errors = ErrorKmers { occurrences: 0.0, last_count: 0.0 };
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

struct ErrorKmers {
    occurrences: f64,
    last_count: f64,
}

/// Further digits would be the solver's noise.
fn rounded(estimate: f64) -> f64 {
    (estimate * 1e6).round() / 1e6
}
