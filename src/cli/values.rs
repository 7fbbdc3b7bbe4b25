//! What the statistical commands share: the source of their values, and `KEY<TAB>VALUE` results.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::{Map, Value, json};

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::{self, Common, Inputs};
use super::split::Splitting;
use crate::error::Result;
use crate::gpu::{Device, Number};
use crate::input::Reads;
use crate::numeric::{Distribution, Job, Measure, Random, Values};
use crate::output::{Output, Text};

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.help("Text with one number a line, or a 1-D .npy; with --of, sequences. `-` or nothing for standard input; @FILE for a list of paths")))]
pub(super) struct Source {
    #[command(flatten)]
    inputs: Inputs,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Read sequences, and take this of each
    #[arg(long, value_name = "MEASURE")]
    of: Option<Measure>,
    #[command(flatten)]
    splitting: Splitting,
    /// Generate the values, on the device that computes
    #[arg(long, value_name = "DISTRIBUTION", requires = "n", conflicts_with_all = ["of", "paths"])]
    random: Option<Distribution>,
    /// How many random values
    #[arg(short, requires = "random", value_parser = clap::value_parser!(u64).range(1..))]
    n: Option<u64>,
    /// The seed of the random values
    #[arg(long, default_value_t = 42)]
    seed: u64,
}

/// A source that is open.
pub(super) struct Opened<'a> {
    source: &'a Source,
    reads: Option<Reads>,
    /// Where the job ran.
    device: Device,
    pub context: Context,
    pub output: Output,
}

impl Source {
    pub fn lacks_input(&self) -> bool {
        self.inputs.paths.is_empty() && self.random.is_none()
    }

    pub fn open(&self, common: &Common, content: Content) -> Result<Opened<'_>> {
        let (mut context, reads) = match self.of {
            Some(_) => Context::reading(common, &self.inputs)
                .map(|(context, reads)| (context, Some(reads)))?,
            None => {
                (Context::new(common, self.random.is_none().then_some(&self.inputs.paths))?, None)
            }
        };
        let output = context.output(self.output.as_deref(), content)?;
        Ok(Opened { source: self, reads, device: Device::Cpu, context, output })
    }

    /// What the values are, for an axis.
    pub fn label(&self) -> &'static str {
        match self.of {
            None => "Value",
            Some(Measure::ReadLength) => "Read length in bases",
            Some(Measure::Gc) => "GC content of a read",
            Some(Measure::SuperkmersPerRead) => "Super-k-mers in a read",
            Some(Measure::SuperkmerLength) => "Super-k-mer length in bases",
        }
    }
}

impl Opened<'_> {
    /// The job, and the main output. `saving` is the nanoseconds of processor time that a GPU saves
    /// on a random value. With values that are read, the reading is what takes the time.
    pub fn job(&mut self, saving: f64) -> Result<(Job<'_>, &mut Output)> {
        let (source, context) = (self.source, &self.context);
        let values = match (source.random.zip(source.n), source.of.zip(self.reads.as_ref())) {
            (Some((distribution, count)), _) => {
                self.device = context.device(saving * count as f64)?;
                Values::Random(Random { distribution, seed: source.seed }, count)
            }
            (_, Some((measure, reads))) => {
                let params = source.splitting.params(reads)?;
                self.device = context.reading_device(reads, 0.0)?;
                Values::Reads(reads, measure, params)
            }
            _ => {
                self.device = context.device(0.0)?;
                Values::Files(&context.sources, &context.options)
            }
        };
        Ok((Job { values, device: self.device, pool: &context.pool }, &mut self.output))
    }

    /// `parameters` is an object of the command's own.
    pub fn finish(
        self,
        command: &'static str,
        parameters: Value,
        values: u64,
        other: Option<Output>,
    ) -> Result<()> {
        let mut summary =
            Summary { command, parameters, device: self.device, totals: vec![("values", values)] };
        if let Some((measure, reads)) = self.source.of.zip(self.reads.as_ref()) {
            summary.parameters["of"] = flags::name(measure);
            summary.parameters["split"] = flags::describe(self.source.splitting.params(reads)?);
            summary.totals.splice(..0, self.context.read_totals(reads, None));
        } else if let Some(distribution) = self.source.random {
            summary.parameters["random"] = flags::name(distribution);
            summary.parameters["seed"] = json!(self.source.seed);
        }
        self.context.finish([self.output].into_iter().chain(other), summary)
    }

    /// Writes results as `KEY<TAB>VALUE` lines or as a JSON object.
    pub fn write_results(&mut self, results: &[(&str, Number)], json: bool) -> Result<()> {
        if flags::is_json(json, self.source.output.as_deref()) {
            let value = |number| match number {
                Number::Integer(integer) => json!(integer as i64),
                Number::Float(float) => json!(float),
            };
            let object =
                Map::from_iter(results.iter().map(|&(key, number)| (key.into(), value(number))));
            return self.output.write(format!("{:#}\n", Value::from(object)).as_bytes());
        }
        let mut text = Text::default();
        for &(key, number) in results {
            match number {
                Number::Integer(integer) => text.push(format!("{key}\t{integer}\n").as_bytes()),
                Number::Float(float) => {
                    text.push(format!("{key}\t").as_bytes());
                    text.floats(&[float]);
                }
            }
        }
        self.output.write(text.bytes())
    }
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(super) enum FormatName {
    #[default]
    Text,
    Npy,
}
