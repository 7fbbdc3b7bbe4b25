//! `superk minimizers`.

use std::path::PathBuf;

use clap::Args;

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::{self, Common, Inputs, Minimizers, between};
use super::split::on_strands_of;
use crate::dna::MAX_K;
use crate::error::Result;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    minimizers: Minimizers,
    /// The m-mers in a window, instead of -k: k is then m+W-1
    #[arg(short, conflicts_with = "k", value_parser = between(1, MAX_K))]
    w: Option<usize>,
    /// Write here, not to standard output; .gz or .zst compresses
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (mut context, reads) = Context::reading(&self.common, &self.inputs)?;
        let m = self.minimizers.m.unwrap_or(Minimizers::DEFAULT_M);
        let k = self
            .w
            .map_or(self.minimizers.kmers.k(reads.k()), |window| m.saturating_add(window - 1));
        let params = on_strands_of(&reads, self.minimizers.params(k, Minimizers::DEFAULT_M)?);
        let mut output = context.output(self.output.as_deref(), Content::Bed)?;
        let job = context.job(&reads, params)?;
        let (picks, device) = (job.write_minimizers(&mut output)?, job.device);
        let mut totals = context.read_totals(&reads, None);
        context.expect_kmers(&reads, picks);
        totals.push(("minimizers", picks));
        context.finish(
            [output],
            Summary { command: "minimizers", parameters: flags::describe(params), device, totals },
        )
    }
}
