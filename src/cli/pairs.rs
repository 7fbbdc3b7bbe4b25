//! The reads of `filter` and `trio`, single or in pairs.

use std::path::PathBuf;

use clap::Args;
use indicatif::HumanCount;
use serde_json::{Value, json};
use superk::{PairSummary, Pairing};

use super::context::Context;
use super::terminal::Result;

#[derive(Args)]
#[group(id = "pairing", conflicts_with = "unpaired")]
pub(super) struct PairFlags {
    /// The second reads of the pairs, in the same order; a pair is judged as one [default: pairs are
    /// noticed in files of mates, in interleaved reads and in BAM]
    #[arg(long, value_name = "FILE")]
    mates: Option<PathBuf>,
    /// Each read is followed by its mate, and one that is not is an error
    #[arg(long, conflicts_with = "mates")]
    interleaved: bool,
}

impl PairFlags {
    pub fn pairing(&self, unpaired: bool, context: &mut Context) -> Result<Pairing> {
        Ok(match &self.mates {
            Some(path) => Pairing::Mates(context.sample([path])?),
            None if self.interleaved => Pairing::Interleaved,
            None if unpaired => Pairing::Unpaired,
            None => Pairing::Noticed,
        })
    }
}

/// Tells how the reads paired up, in the summary and among the report's parameters.
pub(super) fn report(reads: &PairSummary, parameters: &mut Value, context: &Context) {
    for [first, second] in &reads.mates {
        context.inform(format_args!("{first} and {second} are mates"));
    }
    let kinds = [
        ("mates", "in two files", reads.pairs_in_two_files),
        ("interleaved", "interleaved", reads.interleaved_pairs),
        ("flags", "flagged in BAM", reads.flagged_pairs),
    ];
    let kinds = Vec::from_iter(kinds.into_iter().filter(|&(.., pairs)| pairs > 0));
    parameters["pairing"] = json!(match kinds[..] {
        [] => "none",
        [(key, ..)] => key,
        _ => "mixed",
    });
    parameters["mates"] = json!(reads.mates);
    let alone = reads.input.reads - 2 * kinds.iter().map(|&(.., pairs)| pairs).sum::<u64>();
    let pairs = kinds.iter().map(|&(_, how, pairs)| format!("{} pairs {how}", HumanCount(pairs)));
    match Vec::from_iter(pairs).join(" and ") {
        none if none.is_empty() => context.inform("each read is judged alone"),
        pairs => context.inform(format_args!(
            "{pairs} are judged as pairs, and {} reads alone",
            HumanCount(alone)
        )),
    }
}
