//! The flags that several commands share.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::content::Content;
use super::parsing::ParsingFlags;
use crate::count::CountOptions;
use crate::dna::{MAX_K, Order, Params};
use crate::error::{Error, Result};
use crate::gpu::Choice;
use crate::output::{format_of, scratch_file};
use crate::resources::Runtime;
use crate::table;

const DEFAULT_K: usize = 31;

/// Parses a number within these bounds.
pub(super) fn between(lowest: usize, highest: usize) -> RangedU64ValueParser<usize> {
    (lowest as u64..=highest as u64).into()
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub(super) struct Common {
    /// Where to compute: auto, cpu, gpu or gpu:N
    #[arg(long, env = "SUPERK_DEVICE", default_value = "auto")]
    pub device: Choice,
    /// Threads [default: the cores this process may use]
    #[arg(short, long, value_name = "N", value_parser = between(1, 4096))]
    pub threads: Option<usize>,
    /// Print no progress or summary; warnings still print
    #[arg(short, long)]
    pub quiet: bool,
    /// Write the parameters, device, totals and seconds as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Bytes of FASTQ in a batch. No result depends on it, which tests use this to show.
    #[arg(long, hide = true, value_parser = between(1, 1 << 28))]
    pub chunk_size: Option<usize>,
}

#[derive(Args)]
pub(super) struct Inputs {
    /// FASTA, FASTQ, BAM or KFF, plain or compressed; `-` or nothing for standard input; @FILE for
    /// a list of paths
    #[arg(value_name = "INPUT")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub parsing: ParsingFlags,
}

#[derive(Args)]
pub(super) struct Kmers {
    /// Length of a k-mer, up to 256 [default: 31, or that of a KFF input]
    #[arg(short, value_parser = between(1, MAX_K))]
    pub k: Option<usize>,
    /// Take words as they are read, not in their canonical spelling
    #[arg(long)]
    pub forward: bool,
}

impl Kmers {
    /// `brought` is the k of a KFF input.
    pub fn k(&self, brought: Option<usize>) -> usize {
        self.k.or(brought).unwrap_or(DEFAULT_K)
    }
}

#[derive(Args)]
pub(super) struct Minimizers {
    #[command(flatten)]
    pub kmers: Kmers,
    /// Length of a minimizer, up to 31 [default: 4, or k if that is smaller]
    #[arg(short)]
    pub m: Option<usize>,
    /// How m-mers are ranked; `signature` is KMC's rule and needs m from 3 to 12
    #[arg(long, default_value = "lex", value_parser = order())]
    pub order: Order,
}

impl Minimizers {
    pub const DEFAULT_M: usize = 4;

    pub fn params(&self, k: usize, default_m: usize) -> Result<Params> {
        Ok(Params::new(k, self.m.unwrap_or(default_m.min(k)), self.order)?
            .forward(self.kmers.forward))
    }
}

fn order() -> impl TypedValueParser<Value = Order> {
    PossibleValuesParser::new(Order::ALL.map(Order::name))
        .map(|name| Order::ALL.into_iter().find(|order| order.name() == name).unwrap_or_default())
}

/// The parameters as a report gives them.
pub(super) fn describe(params: Params) -> Value {
    json!({"k": params.k, "m": params.m, "order": params.order.name(), "forward": params.forward})
}

/// A flag's value as it is typed, for a report.
pub(super) fn name(value: impl ValueEnum) -> Value {
    json!(value.to_possible_value().as_ref().map(|value| value.get_name()))
}

/// The format that `--format` names, or else the output's extension, or else the default.
pub(super) fn format<F: ValueEnum + Default>(named: Option<F>, path: Option<&Path>) -> F {
    let by_extension = || F::from_str(&format_of(path?), true).ok();
    named.or_else(by_extension).unwrap_or_default()
}

/// Whether `--json` or the output's extension asks for JSON.
pub(super) fn is_json(flag: bool, path: Option<&Path>) -> bool {
    flag || path.is_some_and(|path| format_of(path) == "json")
}

/// Parses a float within these bounds, which `expected` puts in words.
pub(super) fn float_in(
    bounds: RangeInclusive<f64>,
    expected: &'static str,
) -> impl TypedValueParser<Value = f64> {
    move |text: &str| {
        text.parse()
            .ok()
            .filter(|float| bounds.contains(float))
            .ok_or(format!("expected {expected}"))
    }
}

/// Parses bytes. K, M, G and T stand for powers of 1024.
pub(super) fn size(text: &str) -> Result<usize, String> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text);
    bytes
        .ok()
        .filter(|&bytes| bytes >= 1 << 10)
        .map(|bytes| bytes as usize)
        .ok_or("expected a size such as 500M or 8G".into())
}

/// Where a table of counts goes.
#[derive(Args)]
pub(super) struct TableOutput {
    /// Write here, not to standard output; the extension picks the format, and .gz or .zst compresses
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The output format [default: by the extension, else tsv]
    #[arg(long)]
    format: Option<table::Format>,
}

impl TableOutput {
    pub fn format(&self) -> table::Format {
        format(self.format, self.output.as_deref())
    }

    pub fn content(&self) -> Content {
        Content::Table.in_format(self.format)
    }
}

/// The counts of the k-mers that are written.
#[derive(Args)]
pub(super) struct KeptCounts {
    /// Write only the k-mers that occur at least this often
    #[arg(long, value_name = "N", default_value_t = 1)]
    min_count: u64,
    /// Write only the k-mers that occur at most this often
    #[arg(long, value_name = "N")]
    max_count: Option<u64>,
}

impl KeptCounts {
    pub fn range(&self) -> Result<RangeInclusive<u32>> {
        let too_high = |_| Error::Usage(format!("--min-count must not be above {}", u32::MAX));
        let options = CountOptions::new()
            .min_count(self.min_count.try_into().map_err(too_high)?)
            .max_count(self.max_count.and_then(|count| count.try_into().ok()).unwrap_or(u32::MAX));
        options.check().map(|()| options.kept())
    }
}

#[derive(Args)]
pub(super) struct Scratch {
    /// The folder for scratch files [default: $TMPDIR, else /tmp]
    #[arg(long, value_name = "DIR")]
    tmp_dir: Option<PathBuf>,
}

impl Scratch {
    /// A folder that was named is tried at once, not hours into a run.
    pub fn folder(&self) -> Result<PathBuf> {
        self.tmp_dir
            .clone()
            .map_or(Ok(std::env::temp_dir()), |folder| scratch_file(&folder).map(|_| folder))
    }
}

/// The memory that counting may take, and where the rest goes.
#[derive(Args)]
pub(super) struct Bounds {
    /// The most host memory to use, such as 500M or 8G [default: half of what is allowed]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
    /// The most GPU memory to use [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    gpu_memory: Option<usize>,
    #[command(flatten)]
    pub scratch: Scratch,
}

impl Bounds {
    pub fn on<'a>(&self, runtime: Runtime<'a>) -> Runtime<'a> {
        Runtime { memory: self.memory, gpu_memory: self.gpu_memory, ..runtime }
    }
}

/// Parses a number of things. K, M and G stand for powers of 1000.
pub(super) fn amount(text: &str) -> Result<u64, String> {
    parse_size::parse_size(text)
        .ok()
        .filter(|&amount| amount > 0)
        .ok_or("expected a number such as 5000 or 30M".into())
}
