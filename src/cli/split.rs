//! `superk split`, the default command.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::content::Content;
use super::context::Context;
use super::flags::{self, Common, Inputs, Minimizers};
use crate::dna::{MAX_K, Params};
use crate::error::{Error, Result};
use crate::input::Reads;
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
        self.minimizers.params(k + usize::from(links), Minimizers::DEFAULT_M)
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
        let (mut context, reads) = Context::reading(&self.common, &self.inputs)?;
        let params = self.splitting.params(&reads)?;
        let mut output = context.output(self.output.as_deref(), Content::SuperKmers)?;
        let device = context.reading_device(&reads, format.gpu_saving(params))?;
        let job = Job { reads: &reads, params, device, pool: &context.pool };
        let counts = job.write(format, &mut output)?;
        let summary = context.split_summary("split", job, counts);
        context.finish([output], summary)
    }
}
