//! The reads of `filter` and `trio`, single or in pairs.

use std::path::PathBuf;
use std::{slice, thread};

use clap::Args;

use super::context::Context;
use crate::analysis::filter::Pairing;
use crate::error::Result;
use crate::input::Reads;

#[derive(Args)]
#[group(id = "pairing")]
pub(super) struct Pairs {
    /// The second reads of the pairs, in the same order; a pair is judged as one
    #[arg(long, value_name = "FILE")]
    mates: Option<PathBuf>,
    /// Each read is followed by its mate; a pair is judged as one
    #[arg(long, conflicts_with = "mates")]
    interleaved: bool,
}

pub(super) struct OpenReads {
    pub reads: Reads,
    pub mates: Option<Reads>,
    interleaved: bool,
}

impl Pairs {
    /// Opens the context's sources and their mates. That is done side by side, since one program may
    /// be waiting to write to both.
    pub fn open(&self, context: &mut Context) -> Result<OpenReads> {
        let mates = self.mates.as_ref().map(|path| context.add_inputs(slice::from_ref(path)));
        let opening = mates.transpose()?.map(|mates| {
            let options = context.options.clone();
            thread::spawn(|| Reads::open(mates, options))
        });
        let reads = Reads::open(context.sources.clone(), context.options.clone())?;
        let mates = opening.map(|opening| opening.join().expect("opening does not panic"));
        Ok(OpenReads { reads, mates: mates.transpose()?, interleaved: self.interleaved })
    }
}

impl OpenReads {
    pub fn pairing(&self) -> Pairing<'_> {
        match &self.mates {
            Some(mates) => Pairing::Mates(mates),
            None if self.interleaved => Pairing::Interleaved,
            None => Pairing::Single,
        }
    }

    /// Gives the warnings, and returns the totals of reads and mates together.
    pub fn totals(&self, context: &Context, kmers: u64) -> Vec<(&'static str, u64)> {
        let mut totals = context.read_totals(&self.reads, Some(kmers));
        if let Some(mates) = &self.mates {
            let added = context.read_totals(mates, None);
            totals.iter_mut().zip(added).for_each(|((_, total), (_, more))| *total += more);
        }
        totals
    }
}
