//! `superk unitigs`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::content::Content;
use super::context::{Context, Summary};
use super::fallback;
use super::flags::{self, Common, Inputs, Scratch, between};
use super::tables::Memory;
use crate::analysis::unitigs::{self, Format};
use crate::count::{CountOptions, Counted, Counting};
use crate::dna::MAX_K;
use crate::error::Result;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Length of a k-mer: odd, from 3 to 255, and up to 63 on a GPU [default: 31, or that of a KFF
    /// input]
    #[arg(short, value_parser = between(1, MAX_K))]
    k: Option<usize>,
    /// Use only the k-mers that occur at least this often; 1 for a genome
    #[arg(long, value_name = "N", default_value_t = 2)]
    min_count: u32,
    /// Write here, not to standard output; the extension picks the format, and .gz or .zst compresses
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The output format [default: by the extension, else fasta]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    memory: Memory,
    #[command(flatten)]
    scratch: Scratch,
    #[command(flatten)]
    common: Common,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        self.k.map_or(Ok(()), unitigs::check_k)?;
        let format = flags::format(self.format, self.output.as_deref());
        let mut context = Context::new(&self.common, Some(&self.inputs.paths))?;
        let folder = self.scratch.folder()?;
        let mut output =
            context.output(self.output.as_deref(), Content::Unitigs.in_format(self.format))?;

        let runtime = self.memory.runtime(&context, &folder);
        let options = CountOptions {
            k: self.k,
            canonical: true,
            min_count: self.min_count,
            parsing: self.inputs.parsing.resolve(),
            ..CountOptions::new()
        };
        let mut counting =
            Counting::open(context.sources.clone(), context.options.clone(), &options, runtime)?;
        unitigs::check_k(counting.params.k)?;
        let Counted { table, histogram, kmers, device, stages } = counting.table()?;
        fallback::note_device(runtime.device, device);
        let mut totals = context.read_totals(&counting.reads, Some(kmers));
        if let Some(warning) = unitigs::thinning_warning(&histogram, self.min_count) {
            context.warn(warning);
        }
        totals.push(("kmers_kept", table.len()));
        let parameters = json!({
            "k": table.k,
            "min_count": self.min_count,
            "format": flags::name(format),
            "memory": counting.memory,
        });
        drop(counting);

        let written = unitigs::write(table, device, format, &mut output, runtime)?;
        totals.push(("unitigs", written.unitigs));
        totals.push(("unitig_bases", written.bases));
        totals.push(("n50", written.n50));
        context.stages = [stages, written.stages].concat();
        let summary = Summary { command: "unitigs", parameters, device: written.device, totals };
        context.finish([output], summary)
    }
}
