//! `superk count` and `superk histogram`.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::thread;

use clap::Args;
use indicatif::{BinaryBytes, HumanCount};
use serde_json::json;

use super::context::{Context, Summary};
use super::flags::{self, Common, Inputs, Kmers, Scratch, TableOutput};
use super::plot::{self, Chart, Mark, Scale};
use crate::count::{GPU_K, GPU_SAVING, Job, Memory, ReadAhead};
use crate::error::{Error, Result};
use crate::gpu::{Choice, Device, LEAST_MEMORY};
use crate::input::{Options, Reads};
use crate::output::Output;
use crate::pipeline::pool;
use crate::system;
use crate::table::{Format, Histogram};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub counting: Counting,
    #[command(flatten)]
    table: TableOutput,
    /// Write only the k-mers that occur at least this often
    #[arg(long, value_name = "N", default_value_t = 1)]
    min_count: u64,
    /// Write only the k-mers that occur at most this often
    #[arg(long, value_name = "N")]
    max_count: Option<u64>,
    /// Also write the histogram of all counts
    #[arg(long, value_name = "FILE")]
    histogram: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub(super) struct HistogramArguments {
    #[command(flatten)]
    pub counting: Counting,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub(super) struct Counting {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    kmers: Kmers,
    /// Draw the histogram
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// The most host memory to use, such as 500M or 8G [default: half of what is allowed]
    #[arg(long, value_name = "SIZE", value_parser = flags::size)]
    memory: Option<usize>,
    /// The most GPU memory to use [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = flags::size)]
    gpu_memory: Option<usize>,
    #[command(flatten)]
    scratch: Scratch,
}

/// What is asked beside the histogram.
struct Wanted<'a> {
    format: Format,
    kept: RangeInclusive<u32>,
    table: &'a TableOutput,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (lowest, highest) = (self.min_count, self.max_count.unwrap_or(u64::MAX));
        if lowest > highest || lowest > u32::MAX.into() {
            return Err(Error::Usage(format!(
                "--min-count must not be above --max-count or {}",
                u32::MAX
            )));
        }
        let kept = lowest as u32..=highest.try_into().unwrap_or(u32::MAX);
        let wanted = Wanted { format: self.table.format(), kept, table: &self.table };
        self.counting.run(&self.common, Some(wanted), self.histogram.map(Some))
    }
}

impl HistogramArguments {
    pub fn run(self) -> Result<()> {
        self.counting.run(&self.common, None, Some(self.output))
    }
}

impl Counting {
    /// A histogram with no path goes to standard output.
    fn run(
        self,
        common: &Common,
        wanted: Option<Wanted>,
        histogram: Option<Option<PathBuf>>,
    ) -> Result<()> {
        if self.gpu_memory.is_some_and(|bytes| bytes < LEAST_MEMORY) {
            let least = BinaryBytes(LEAST_MEMORY as u64);
            return Err(Error::Usage(format!("--gpu-memory must be at least {least}")));
        }
        let total = self.memory.map_or_else(|| system::memory().map(|allowed| allowed / 2), Ok)?;
        let mut context = Context::new(common, Some(&self.inputs.paths))?;
        let (threads, folder) = (context.options.threads, self.scratch.folder()?);
        let (min_quality, decoders) = (self.inputs.min_quality, Memory::decoders(total, threads));
        let options = Options { min_quality, threads: decoders, ..context.options.clone() };
        let reads = Reads::open(context.sources.clone(), options)?;
        let (k, forward) = (self.kmers.k(reads.k()), self.kmers.forward);
        let mut table = wanted
            .as_ref()
            .map(|wanted| context.output(wanted.table.output.as_deref()))
            .transpose()?;
        let mut rows = histogram.map(|path| context.output(path.as_deref())).transpose()?;
        let mut chart = context.optional_output(self.plot.as_deref())?;

        if k > GPU_K && matches!(common.device, Choice::Gpu(_)) {
            return Err(Error::Usage(format!(
                "a GPU counts up to k={GPU_K}; use --device cpu for k={k}"
            )));
        }
        let suits_gpu = k <= GPU_K && total >= Memory::least(true);
        let saving = if suits_gpu { context.expected_bases() * GPU_SAVING } else { 0.0 };
        let (device, read_ahead) = if context.wants_gpu(saving) {
            let readers = pool(Memory::divide(total, threads, true).threads)?;
            thread::scope(|scope| {
                let starting = scope.spawn(|| context.device(saving));
                let read_ahead =
                    ReadAhead::read(&reads, (k, forward), total / 16, &readers, || {
                        starting.is_finished()
                    });
                Ok((starting.join().expect("starting a GPU does not panic")?, read_ahead?))
            })?
        } else {
            (context.device(saving)?, ReadAhead::default())
        };
        let on_gpu = matches!(device, Device::Gpu(_));
        if total < Memory::least(on_gpu) {
            let least = BinaryBytes(Memory::least(on_gpu) as u64);
            context.warn(format_args!(
                "counting on {device} may take {least}, which is more than --memory"
            ));
        }
        let memory = Memory {
            card: self.gpu_memory.unwrap_or(usize::MAX),
            ..Memory::divide(total, threads, on_gpu)
        };
        let kept = wanted.as_ref().map_or(1..=u32::MAX, |wanted| wanted.kept.clone());
        let parameters = json!({"k": k, "forward": forward, "min_count": kept.start(), "max_count": kept.end(), "memory": total});
        let job =
            Job { reads: &reads, read_ahead, k, forward, kept, device, memory, folder: &folder };
        let found = job.run(wanted.map(|wanted| wanted.format).zip(table.as_mut()))?;

        if let Some(output) = &mut rows {
            let mut rows = found.histogram.rows();
            rows.try_for_each(|(count, kmers)| {
                output.write(format!("{count} {kmers}\n").as_bytes())
            })?;
        }
        chart.as_mut().map_or(Ok(()), |output| draw(&found.histogram, k, output))?;
        let mut totals = context.read_totals(&reads, Some(found.kmers));
        warn_of_saturation(&context, found.histogram.saturated());
        totals.push(("distinct_kmers", found.histogram.distinct(1..=u32::MAX)));
        totals.extend(table.is_some().then_some(("kmers_written", found.written)));
        totals.extend((found.spilled > 0).then_some(("bytes_spilled", found.spilled)));
        context.stages = found.stages;
        let command = if table.is_some() { "count" } else { "histogram" };
        context.finish(
            [table, rows, chart].into_iter().flatten(),
            Summary { command, parameters, device, totals },
        )
    }
}

pub(super) fn warn_of_saturation(context: &Context, kmers: u64) {
    if kmers > 0 {
        let (kmers, highest) = (HumanCount(kmers), HumanCount(u32::MAX.into()));
        context.warn(format_args!(
            "counts saturate at {highest}, which {kmers} of the k-mers reached"
        ));
    }
}

fn draw(histogram: &Histogram, k: usize, output: &mut Output) -> Result<()> {
    let points = histogram.rows().map(|(count, kmers)| (count.into(), kmers as f64));
    let chart = Chart {
        title: format!("K-mer spectrum (k={k})"),
        x: ("Count".into(), Scale::Logarithmic),
        y: ("Distinct k-mers".into(), Scale::Logarithmic),
        mark: Mark::Line,
        series: vec![(String::new(), plot::thin(points))],
    };
    plot::write(&[chart], output)
}
