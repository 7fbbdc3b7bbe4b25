//! `superk simulate`.

use std::path::PathBuf;

use clap::Args;

use super::content::Content;
use super::flags;
use crate::bench::simulate::{Set, Simulation};
use crate::error::Result;
use crate::output::{Destination, Output};
use crate::pipeline::{available_threads, pool};

#[derive(Args)]
pub(super) struct Arguments {
    #[arg(default_value = "short")]
    set: Set,
    /// The bases in all, such as 30M; the benchmark set has 3G
    #[arg(long, value_name = "N", default_value = "30M", value_parser = flags::amount)]
    bases: u64,
    /// The seed of the genome and of the reads
    #[arg(long, default_value_t = 42)]
    seed: u64,
    /// Write here, not to standard output; .gz or .zst compresses
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let Self { set, bases, seed, .. } = self;
        let is_fasta = matches!(set, Set::Genome | Set::Assembly);
        let content = if is_fasta { Content::Fasta } else { Content::Fastq };
        content.check_name(self.output.as_deref())?;
        let mut output = Destination::new(self.output.as_deref())?.create()?;
        Simulation { set, bases, seed }.write(&pool(available_threads())?, &mut output)?;
        Output::finish([output])
    }
}
