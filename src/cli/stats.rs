//! `superk stats`.

use std::path::PathBuf;

use clap::Args;
use indicatif::HumanCount;
use serde_json::Value;

use super::content::Content;
use super::context::{Context, label};
use super::flags::{Common, Inputs};
use super::plot::{self, Chart, Mark, Scale};
use super::split::Splitting;
use crate::dna::Params;
use crate::error::Result;
use crate::output::{Output, Text, format_of};
use crate::split::counters::Counters;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    splitting: Splitting,
    /// Write the totals here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the totals as a JSON object
    #[arg(long)]
    json: bool,
    /// Write each record's length, k-mers and super-k-mers
    #[arg(long, value_name = "FILE")]
    per_read: Option<PathBuf>,
    /// Write each minimizer's super-k-mers and k-mers
    #[arg(long, value_name = "FILE")]
    per_minimizer: Option<PathBuf>,
    /// Draw the super-k-mer lengths and the load on the minimizers
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (mut context, reads) = Context::reading(&self.common, &self.inputs)?;
        let params = self.splitting.params(&reads)?;
        let mut output = context.output(self.output.as_deref(), Content::results(self.json))?;
        let mut per_read = context.optional_output(self.per_read.as_deref(), Content::Rows)?;
        let mut per_minimizer =
            context.optional_output(self.per_minimizer.as_deref(), Content::Rows)?;
        let mut plot = context.optional_output(self.plot.as_deref(), Content::Plot)?;
        let job = context.job(&reads, params)?;
        let counters = job.counters(plot.is_some(), per_read.as_mut())?;
        let mut summary = context.split_summary("stats", job, counters.totals);
        summary.totals.push(("distinct_minimizers", counters.loads.len() as u64));
        let path = self.output.as_deref();
        let totals = if super::flags::is_json(self.json, path) {
            format!("{:#}\n", Value::from_iter(summary.totals.iter().copied()))
        } else if path.is_some_and(|path| format_of(path) == "tsv") {
            summary.totals.iter().map(|(key, total)| format!("{key}\t{total}\n")).collect()
        } else {
            in_words(&summary.totals, &counters)
        };
        output.write(totals.as_bytes())?;
        if let Some(output) = &mut per_minimizer {
            write_loads(&counters, params, output)?;
        }
        if let Some(output) = &mut plot {
            plot::write(&charts(&counters, params), output)?;
        }
        context.finish([Some(output), per_read, per_minimizer, plot].into_iter().flatten(), summary)
    }
}

fn in_words(totals: &[(&str, u64)], counters: &Counters) -> String {
    let mut rows = Vec::from_iter(
        totals.iter().map(|&(key, total)| (label(key), HumanCount(total).to_string())),
    );
    if let Some(heaviest) = counters.loads.iter().map(|load| load.counts.kmers).max() {
        let kmers = counters.totals.kmers as f64;
        rows.push((
            "k-mers a super-k-mer".into(),
            format!("{:.2}", kmers / counters.totals.superkmers as f64),
        ));
        rows.push((
            "heaviest minimizer's share".into(),
            format!("{:.2}%", 100.0 * heaviest as f64 / kmers),
        ));
    }
    rows.iter().map(|(name, value)| format!("{name:<27}{value:>16}\n")).collect()
}

fn write_loads(counters: &Counters, params: Params, output: &mut Output) -> Result<()> {
    output.write(b"minimizer\tsuperkmers\tkmers\n")?;
    let mut text = Text::default();
    counters.loads.iter().try_for_each(|load| {
        text.clear();
        text.row(
            params.spell(load.minimizer).as_bytes(),
            &[load.counts.superkmers, load.counts.kmers],
        );
        output.write(text.bytes())
    })
}

fn charts(counters: &Counters, params: Params) -> [Chart; 2] {
    let setting = format!("k={}, m={}, {} order", params.k, params.m, params.order.name());
    // A few runs through repeats may be thousands of times longer than the rest.
    let (mut shorter, mut lengths) = (0, Vec::new());
    for (&length, &count) in &counters.lengths {
        if shorter as f64 <= 0.999 * counters.totals.superkmers as f64 {
            lengths.push((length as f64, count as f64));
        }
        shorter += count;
    }
    let axis = if lengths.len() < counters.lengths.len() {
        "Length in bases (the longest 0.1% left out)"
    } else {
        "Length in bases"
    };
    let mut loads = Vec::from_iter(counters.loads.iter().map(|load| load.counts.kmers));
    loads.sort_unstable();
    let ranked = loads.iter().rev().zip(1_u64..).map(|(&kmers, rank)| (rank as f64, kmers as f64));
    [
        Chart {
            title: format!("Super-k-mer lengths ({setting})"),
            x: (axis.into(), Scale::Whole),
            y: ("Super-k-mers".into(), Scale::Whole),
            mark: Mark::Bars,
            series: vec![(String::new(), lengths)],
        },
        Chart {
            title: format!("Load on the minimizers ({setting})"),
            x: ("Rank of the minimizer, heaviest first".into(), Scale::Logarithmic),
            y: ("K-mers".into(), Scale::Logarithmic),
            mark: Mark::Line,
            series: vec![(String::new(), plot::thin(ranked))],
        },
    ]
}
