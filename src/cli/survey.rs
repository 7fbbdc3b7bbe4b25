//! `superk survey`.

mod plot;

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::{self, Bounds, Common, Inputs, between, float_in};
use super::plot::write_page;
use crate::analysis::survey::{Reading, Survey, SurveyOptions, survey_of};
use crate::count::{CountOptions, Counting};
use crate::dna::MAX_K;
use crate::error::{Error, Result};
use crate::gpu::Device;
use crate::input::histogram::{Ending, HistogramFile};
use crate::input::{self, Source};
use crate::table::Histogram;

const DEFAULT_K: usize = 21;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// Take the spectrum from the text of `superk histogram`, KMC, Jellyfish, KAT, ntCard, meryl or
    /// `Histex -G`; give its -k, unless the file states it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["paths", "min_quality"])]
    from_histogram: Option<PathBuf>,
    /// Length of a k-mer [default: 21, or that of a KFF input; none for a histogram]
    #[arg(short, value_parser = between(1, MAX_K))]
    k: Option<usize>,
    /// The number of haplotypes, 1 or 2
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = between(1, 2))]
    ploidy: usize,
    /// Ignore the k-mers that occur more often than this, such as those of organelles
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_count: Option<u32>,
    /// A guess at one haplotype's k-mer coverage, which decides between two readings
    #[arg(long, value_name = "X", value_parser = float_in(f64::MIN_POSITIVE..=f64::MAX, "a number above 0"))]
    coverage: Option<f64>,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    /// Draw the spectrum and the model
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    common: Common,
}

/// A histogram, and how it was got.
struct Spectrum {
    histogram: Histogram,
    k: usize,
    ending: Ending,
    device: Device,
    totals: Vec<(&'static str, u64)>,
}

impl Arguments {
    pub fn lacks_input(&self) -> bool {
        self.inputs.paths.is_empty() && self.from_histogram.is_none()
    }

    pub fn run(self) -> Result<()> {
        let paths =
            self.from_histogram.as_ref().map_or(&self.inputs.paths[..], std::slice::from_ref);
        let mut context = Context::new(&self.common, Some(paths))?;
        let mut output = context.output(self.output.as_deref(), Content::results(self.json))?;
        let mut picture = context.optional_output(self.plot.as_deref(), Content::Plot)?;
        let Spectrum { histogram, k, ending, device, mut totals } = match self.from_histogram {
            Some(_) => self.read(&context)?,
            None => self.count(&mut context)?,
        };
        let mut options =
            SurveyOptions::new(k).ploidy(self.ploidy).max_count(self.max_count.unwrap_or(u32::MAX));
        options.ending = ending;
        if let Some(guess) = self.coverage {
            options = options.coverage(guess);
        }
        let survey = survey_of(&Source::names(&context.sources), &histogram, &options)?;
        survey.warnings.iter().for_each(|warning| context.warn(warning));
        output.write(
            results(&survey, flags::is_json(self.json, self.output.as_deref())).as_bytes(),
        )?;
        if let Some(output) = &mut picture {
            write_page(plot::HEIGHT, output, |page| plot::draw(page, &survey))?;
        }
        totals.push(("distinct_kmers", histogram.distinct(1..)));
        let parameters = json!({"k": k, "ploidy": self.ploidy, "max_count": self.max_count, "coverage": self.coverage});
        let summary = Summary { command: "survey", parameters, device, totals };
        context.finish([output].into_iter().chain(picture), summary)
    }

    fn read(&self, context: &Context) -> Result<Spectrum> {
        let [source] = &context.sources[..] else {
            return Err(Error::Usage("--from-histogram takes one histogram".into()));
        };
        let HistogramFile { rows, k, ending } = input::histogram::read(source, &context.options)?;
        let name = &source.name;
        let k = match (self.k, k) {
            (Some(given), Some(stated)) if given != stated => {
                return Err(Error::Usage(format!(
                    "{name} is a histogram of {stated}-mers, but -k is {given}; leave -k out"
                )));
            }
            (Some(k), _) | (_, Some(k)) => k,
            (None, None) => {
                return Err(Error::Usage(format!(
                    "{name} does not state the length of its k-mers, on which the heterozygosity \
                     and the error rate depend; give it with -k"
                )));
            }
        };
        if ending == Ending::WholeLastRow {
            context.inform(format_args!("{name} is read as the output of `Histex -G`"));
        }
        let mut histogram = Histogram::default();
        histogram.add_all(rows.into_iter().filter(|&(count, _)| count > 0));
        Ok(Spectrum {
            k,
            ending,
            device: context.cpu_only("survey --from-histogram"),
            totals: vec![("kmers", histogram.kmers())],
            histogram,
        })
    }

    fn count(&self, context: &mut Context) -> Result<Spectrum> {
        let folder = self.bounds.scratch.folder()?;
        let options = CountOptions {
            k: self.k,
            default_k: DEFAULT_K,
            // Apart, the strands would pass for a genome of twice the size.
            canonical: true,
            parsing: self.inputs.parsing.resolve(),
            ..CountOptions::new()
        };
        let runtime = self.bounds.on(context.runtime(&folder));
        let mut counting =
            Counting::open(context.sources.clone(), context.options.clone(), &options, runtime)?;
        let counted = counting.histogram()?;
        let totals = context.read_totals(&counting.reads, Some(counted.kmers));
        let k = counting.params.k;
        context.stages = counted.stages;
        let (histogram, device) = (counted.histogram, counted.device);
        Ok(Spectrum { histogram, k, ending: Ending::Unknown, device, totals })
    }
}

fn results(survey: &Survey, is_json: bool) -> String {
    let results = json!({
        "genome_size": survey.genome_size,
        "repeat_size": survey.repeat_size,
        "coverage": survey.coverage,
        "heterozygosity": survey.heterozygosity,
        "error_rate": survey.error_rate,
        "fit": survey.fit,
        "solid": survey.solid,
        "k": survey.k,
        "ploidy": survey.ploidy,
        "total_coverage": survey.total_coverage,
        "alternative": survey.alternative.map(figures),
        "warnings": survey.warnings,
    });
    if is_json { format!("{results:#}\n") } else { lines("", &results) }
}

fn figures(reading: Reading) -> Value {
    json!({
        "genome_size": reading.genome_size,
        "repeat_size": reading.repeat_size,
        "coverage": reading.coverage,
        "heterozygosity": reading.heterozygosity,
        "fit": reading.fit,
        "total_coverage": reading.total_coverage,
    })
}

/// A line for each value under its key, such as `alternative.fit`. Each item of a list has a line.
fn lines(key: &str, value: &Value) -> String {
    match value {
        Value::Object(entries) => {
            let dot = if key.is_empty() { "" } else { "." };
            entries
                .iter()
                .map(|(inner, value)| lines(&format!("{key}{dot}{inner}"), value))
                .collect()
        }
        Value::Array(items) => items.iter().map(|item| lines(key, item)).collect(),
        Value::Null => format!("{key}\tNA\n"),
        Value::String(text) => format!("{key}\t{text}\n"),
        Value::Number(_) | Value::Bool(_) => format!("{key}\t{value}\n"),
    }
}
