//! `superk import`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::context::{Context, Summary};
use super::flags::{Bounds, Common, KeptCounts, TableOutput, between};
use crate::count::{CountOptions, Counting};
use crate::dna::MAX_K;
use crate::error::{Error, Result};
use crate::gpu::Choice;
use crate::input::Options;
use crate::resources::Runtime;

#[derive(Args)]
#[command(mut_arg("gpu_memory", |argument| argument.hide(true)))]
pub(super) struct Arguments {
    /// Lines of a k-mer and its count, bare k-mers, or FASTA with counts as headers, plain or
    /// compressed; `-` or nothing for standard input; @FILE for a list of paths
    #[arg(value_name = "DUMP")]
    pub dumps: Vec<PathBuf>,
    /// The length that the k-mers must have [default: that of the first]
    #[arg(short, value_parser = between(1, MAX_K))]
    k: Option<usize>,
    /// Keep the k-mers as they are spelled, and do not add up their two strands
    #[arg(long)]
    forward: bool,
    #[command(flatten)]
    table: TableOutput,
    #[command(flatten)]
    kept: KeptCounts,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (min_count, max_count) = self.kept.range()?.into_inner();
        let options = CountOptions {
            k: self.k,
            forward: self.forward,
            min_count,
            max_count,
            ..CountOptions::new()
        };
        let mut context = Context::new(&self.common, Some(&self.dumps))?;
        let folder = self.bounds.scratch.folder()?;
        let mut output = context.output(self.table.output.as_deref(), self.table.content())?;
        let device = context.cpu_only("import");
        let runtime = Runtime { device: Choice::Cpu, ..self.bounds.on(context.runtime(&folder)) };
        let input = Options { are_dumps: true, ..context.options.clone() };
        let mut counting = Counting::open(context.sources.clone(), input, &options, runtime)?;
        let k = counting.params.k;
        if let Some(own) = counting.reads.k().filter(|&own| own != k) {
            let name = &counting.reads.name;
            return Err(Error::Usage(format!("{name} holds {own}-mers, but -k is {k}")));
        }
        let counted = counting.write(self.table.format(), &mut output)?;

        let read = counting.reads.totals();
        read.warnings.iter().for_each(|warning| context.warn(warning));
        let totals = vec![
            ("entries", read.reads),
            ("kmers", counted.kmers),
            ("distinct_kmers", counted.histogram.distinct(..)),
            ("kmers_written", counted.table.len()),
        ];
        let parameters = json!({
            "k": k,
            "forward": self.forward,
            "min_count": min_count,
            "max_count": max_count,
            "memory": counting.memory,
        });
        context.finish([output], Summary { command: "import", parameters, device, totals })
    }
}
