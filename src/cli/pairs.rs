//! The reads of `filter` and `trio`, single or in pairs.

use std::path::{Path, PathBuf};
use std::slice;

use clap::Args;
use indicatif::HumanCount;
use serde_json::{Value, json};

use super::context::Context;
use crate::analysis::filter::{Dealt, Pairing, ReadSet};
use crate::error::Result;

#[derive(Args)]
#[group(id = "pairing", conflicts_with = "unpaired")]
pub(super) struct Pairs {
    /// The second reads of the pairs, in the same order; a pair is judged as one [default: pairs are
    /// noticed in adjacent files of mates, in interleaved reads and in BAM]
    #[arg(long, value_name = "FILE")]
    mates: Option<PathBuf>,
    /// Each read is followed by its mate, and one that is not is an error
    #[arg(long, conflicts_with = "mates")]
    interleaved: bool,
}

impl Pairs {
    /// Opens the context's sources and their mates. `folder` is for scratch files.
    pub fn open(&self, context: &mut Context, unpaired: bool, folder: &Path) -> Result<ReadSet> {
        let pairing = match &self.mates {
            Some(path) => Pairing::Mates(context.add_inputs(slice::from_ref(path))?),
            None if self.interleaved => Pairing::Interleaved,
            None if unpaired => Pairing::Unpaired,
            None => Pairing::Noticed,
        };
        ReadSet::open(context.sources.clone(), pairing, context.options.clone(), folder)
    }
}

/// Gives the warnings about reads that have been dealt, and tells how they paired up, in the summary
/// and among the report's parameters. Returns the totals of all files together.
pub(super) fn report(
    reads: &ReadSet,
    dealt: &Dealt,
    parameters: &mut Value,
    context: &Context,
) -> Vec<(&'static str, u64)> {
    let mut totals = context.read_totals(reads.first(), Some(dealt.kmers));
    let files = reads.opened().flat_map(|(first, second)| [Some(first), second]).flatten();
    for file in files.skip(1) {
        let added = context.read_totals(file, None);
        totals.iter_mut().zip(added).for_each(|((_, total), (_, more))| *total += more);
    }

    let mates = reads.opened().filter_map(|(first, second)| Some([&*first.name, &*second?.name]));
    let mates = Vec::from_iter(mates);
    for [first, second] in &mates {
        context.inform(format_args!("{first} and {second} are mates"));
    }
    let kinds = [
        ("mates", "in two files", dealt.pairs_in_two_files),
        ("interleaved", "interleaved", dealt.interleaved_pairs),
        ("flags", "flagged in BAM", dealt.flagged_pairs),
    ];
    let kinds = Vec::from_iter(kinds.into_iter().filter(|&(.., pairs)| pairs > 0));
    parameters["pairing"] = json!(match kinds[..] {
        [] => "none",
        [(key, ..)] => key,
        _ => "mixed",
    });
    parameters["mates"] = json!(mates);
    let (_, all_reads) = totals[0];
    let pairs = kinds.iter().map(|&(_, how, pairs)| format!("{} pairs {how}", HumanCount(pairs)));
    match Vec::from_iter(pairs).join(" and ") {
        none if none.is_empty() => context.inform("each read is judged alone"),
        pairs => context.inform(format_args!(
            "{pairs} are judged as pairs, and {} reads alone",
            HumanCount(all_reads - 2 * dealt.pairs())
        )),
    }
    totals
}
