//! `superk count` and `superk histogram`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::{Bounds, Common, Inputs, KeptCounts, Kmers, TableOutput};
use super::plot::{self, Chart, Mark, Scale};
use crate::count::{self, CountOptions};
use crate::error::Result;
use crate::output::{Output, format_of};
use crate::table::Histogram;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub counting: Counting,
    #[command(flatten)]
    table: TableOutput,
    #[command(flatten)]
    kept: KeptCounts,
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
    /// Add up the two strands of a forward table, which otherwise stays forward
    #[arg(long, conflicts_with = "forward")]
    canonical: bool,
    /// Draw the histogram
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    bounds: Bounds,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (min_count, max_count) = self.kept.range()?.into_inner();
        let options = CountOptions { min_count, max_count, ..self.counting.options() };
        self.counting.run(&self.common, &options, Some(&self.table), self.histogram.map(Some))
    }
}

impl HistogramArguments {
    pub fn run(self) -> Result<()> {
        self.counting.run(&self.common, &self.counting.options(), None, Some(self.output))
    }
}

impl Counting {
    fn options(&self) -> CountOptions {
        CountOptions {
            k: self.kmers.k,
            forward: self.kmers.forward,
            canonical: self.canonical,
            parsing: self.inputs.parsing.resolve(),
            ..CountOptions::new()
        }
    }

    /// A histogram with no path goes to standard output.
    fn run(
        &self,
        common: &Common,
        options: &CountOptions,
        table: Option<&TableOutput>,
        histogram: Option<Option<PathBuf>>,
    ) -> Result<()> {
        let mut context = Context::new(common, Some(&self.inputs.paths))?;
        let folder = self.bounds.scratch.folder()?;
        let mut entries = table
            .map(|table| context.output(table.output.as_deref(), table.content()))
            .transpose()?;
        let is_tsv = histogram.iter().flatten().any(|path| format_of(path) == "tsv");
        let separator = if is_tsv { '\t' } else { ' ' };
        let mut rows =
            histogram.map(|path| context.output(path.as_deref(), Content::Rows)).transpose()?;
        let mut chart = context.optional_output(self.plot.as_deref(), Content::Plot)?;

        let runtime = self.bounds.on(context.runtime(&folder));
        let mut counting = count::Counting::open(
            context.sources.clone(),
            context.options.clone(),
            options,
            runtime,
        )?;
        let counted = match table.zip(entries.as_mut()) {
            Some((table, output)) => counting.write(table.format(), output)?,
            None => counting.histogram()?,
        };
        if let Some(output) = &mut rows {
            for (count, kmers) in counted.histogram.rows() {
                output.write(format!("{count}{separator}{kmers}\n").as_bytes())?;
            }
        }
        if let Some(output) = &mut chart {
            draw(&counted.histogram, counting.params.k, output)?;
        }

        let mut totals = context.read_totals(&counting.reads, Some(counted.kmers));
        totals.push(("distinct_kmers", counted.histogram.distinct(..)));
        totals.extend(table.map(|_| ("kmers_written", counted.table.len())));
        let spilled = counted.table.spill.spilled();
        totals.extend((spilled > 0).then_some(("bytes_spilled", spilled)));
        let parameters = json!({
            "k": counting.params.k,
            "forward": counting.params.forward,
            "min_count": options.min_count,
            "max_count": options.max_count,
            "memory": counting.memory,
        });
        let command = if table.is_some() { "count" } else { "histogram" };
        let summary = Summary { command, parameters, device: counted.device, totals };
        context.stages = counted.stages;
        context.finish([entries, rows, chart].into_iter().flatten(), summary)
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
