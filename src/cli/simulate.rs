//! `superk simulate`.

use std::path::PathBuf;

use clap::Args;
use superk::{Destinations, Output, Resources, SimulatedSet, Simulation};

use super::content::Content;
use super::flags;
use super::terminal::Result;

#[derive(Args)]
pub(super) struct Arguments {
    #[arg(default_value = "short")]
    set: SimulatedSet,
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
        Content::Records.check_name(self.output.as_deref())?;
        let mut output = Destinations::new().create(self.output.as_deref())?;
        Simulation { set, bases, seed }.write(&mut output, &Resources::new())?;
        Output::finish([output])
    }
}
