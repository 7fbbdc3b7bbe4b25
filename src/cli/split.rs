//! `superk split`, the default command.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::content::Content;
use super::context::Context;
use super::flags::{self, Common, Inputs, Minimizers};
use crate::dna::{MAX_K, Params};
use crate::error::{Error, Result};
use crate::input::{InputCounts, Reads, Strands};
use crate::split::{Format, Job};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    splitting: Splitting,
    /// Write here, not to standard output; the extension picks the format, and .gz or .zst compresses
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The output format [default: by the extension, else fasta]
    #[arg(long)]
    format: Option<FormatName>,
    /// Head each FASTA record with NAME:START-END instead of a serial number
    #[arg(long)]
    names: bool,
    #[command(flatten)]
    counts: DropCounts,
    #[command(flatten)]
    common: Common,
}

/// The options of `split` that decide the super-k-mers.
#[derive(Args)]
pub(super) struct Splitting {
    #[command(flatten)]
    minimizers: Minimizers,
    /// Take -k as this tool's k; velvet, megahit and spades need a split at k+1
    #[arg(long = "for", value_name = "TOOL")]
    tool: Option<Tool>,
}

/// The flag of the commands that write super-k-mers, which hold no counts.
#[derive(Args)]
pub(super) struct DropCounts {
    /// Take each k-mer of a table once, and lose its count
    #[arg(long)]
    drop_counts: bool,
}

impl DropCounts {
    /// A context and its sequence input. A table whose counts would be lost is refused.
    pub fn reading(&self, common: &Common, inputs: &Inputs) -> Result<(Context, Reads)> {
        let mut context = Context::new(common, Some(&inputs.paths))?;
        context.options.parsing = inputs.parsing.resolve();
        context.options.counts =
            if self.drop_counts { InputCounts::Waived } else { InputCounts::Needed };
        let reads = Reads::open(context.sources.clone(), context.options.clone())?;
        reads.vet_tables(Strands::Any, false)?;
        Ok((context, reads))
    }
}

/// The parameters for these reads. A forward table among them stays forward.
pub(super) fn on_strands_of(reads: &Reads, params: Params) -> Params {
    params.forward(params.forward || reads.has_forward_table())
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum FormatName {
    #[default]
    Fasta,
    Bed,
    Kff,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tool {
    Bcalm,
    Minia,
    Kmc,
    Jellyfish,
    Velvet,
    Megahit,
    Spades,
}

impl Splitting {
    pub fn params(&self, reads: &Reads) -> Result<Params> {
        // These tools link k-mers by (k+1)-mers.
        let links = matches!(self.tool, Some(Tool::Velvet | Tool::Megahit | Tool::Spades));
        if links && reads.k().is_some() {
            return Err(Error::Usage(
                "this tool needs a split at k+1, which KFF input cannot give; split the reads"
                    .into(),
            ));
        }
        let k = self.minimizers.kmers.k(reads.k());
        if links && k == MAX_K {
            return Err(Error::Usage(format!(
                "this tool needs a split at k+1, so k must be below {MAX_K}"
            )));
        }
        let params = self.minimizers.params(k + usize::from(links), Minimizers::DEFAULT_M)?;
        Ok(on_strands_of(reads, params))
    }
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let format = match flags::format(self.format, self.output.as_deref()) {
            FormatName::Fasta if self.names => Format::NamedFasta,
            FormatName::Fasta => Format::Fasta,
            FormatName::Bed => Format::Bed,
            FormatName::Kff => Format::Kff,
        };
        let (mut context, reads) = self.counts.reading(&self.common, &self.inputs)?;
        let params = self.splitting.params(&reads)?;
        let content = Content::SuperKmers.in_format(self.format);
        let mut output = context.output(self.output.as_deref(), content)?;
        let device = context.reading_device(&reads, format.gpu_saving(params))?;
        let job = Job { reads: &reads, params, device, pool: &context.pool };
        let counts = job.write(format, &mut output)?;
        let summary = context.split_summary("split", job, counts);
        context.finish([output], summary)
    }
}
