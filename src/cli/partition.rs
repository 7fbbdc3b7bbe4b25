//! `superk partition`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::flags::{Common, Inputs, Minimizers, between};
use super::split::{DropCounts, on_strands_of};
use crate::error::{Error, Result};
use crate::split::Format;
use crate::split::partition::{Bins, Partition};

const DEFAULT_M: usize = 11;
/// The largest m with a file for each minimizer.
const FILES_M: usize = 8;

#[derive(Args)]
#[command(mut_arg("order", |order| order.default_value("hash")))]
#[command(mut_arg("m", |m| m.help("Length of a minimizer, up to 31 [default: 11, or k if that is smaller]")))]
pub(super) struct Arguments {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    minimizers: Minimizers,
    /// The folder for the bins and their manifest; it must be new or empty
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The number of bins
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = between(1, 1 << 20))]
    bins: usize,
    /// Write a file for each minimizer that occurs instead; it needs -m 8 or less
    #[arg(long, conflicts_with = "bins")]
    by_minimizer: bool,
    /// The format of a bin
    #[arg(long, default_value = "kff")]
    format: FormatName,
    #[command(flatten)]
    counts: DropCounts,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Kff,
    Fasta,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        // The report may go into the folder, so it is made after it and removed before it.
        let (report, partition);
        report = self.common.report.take();
        let (mut context, reads) = self.counts.reading(&self.common, &self.inputs)?;
        let params = self.minimizers.params(self.minimizers.kmers.k(reads.k()), DEFAULT_M)?;
        let params = on_strands_of(&reads, params);
        if self.by_minimizer && params.m > FILES_M {
            return Err(Error::Usage(format!(
                "--by-minimizer needs -m {FILES_M} or less, not {}",
                params.m
            )));
        }
        let bins = if self.by_minimizer { Bins::ByMinimizer } else { Bins::Even(self.bins) };
        let format = match self.format {
            FormatName::Kff => Format::Kff,
            FormatName::Fasta => Format::Fasta,
        };
        partition = Partition::create(&self.output, params, bins, format)?;
        context.report_to(report.as_deref())?;
        if bins.are_unbalanced(params) {
            context.warn(format_args!(
                "m={} has too few minimizers to balance {} bins; use a larger -m",
                params.m, self.bins
            ));
        }
        let job = context.job(&reads, params)?;
        let (counts, manifest) = partition.fill(job)?;
        let summary = context.split_summary("partition", job, counts);
        context.finish([manifest], summary).map(|()| partition.keep())
    }
}
