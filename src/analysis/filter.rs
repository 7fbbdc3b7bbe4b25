//! Deals reads into bins by the k-mers of theirs that an index has.
//!
//! 1. *Judge* each batch on any thread: the hits of each record, and its text as it will be written.
//! 2. In order, join the records that span batches, and take as many as make whole *fragments*: a
//!    read, or a pair. Two files of mates are each judged by a pipeline of their own.
//! 3. On any thread, choose each fragment's bin, and compress its text.
//!
//! FASTQ that a card has parsed is judged there, and only the records that get a bin come back.

mod card;
mod fragments;
mod job;
mod names;
mod orphans;
mod pairer;
mod queue;
mod read_set;
mod records;
mod relay;
mod saving;
#[cfg(test)]
mod tests;
mod threshold;
mod worker;

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, Scope};

pub use job::{FilterOptions, FilterSummary, filter};
pub use read_set::Pairing;
pub(crate) use read_set::ReadSet;
#[cfg(test)]
use threshold::Threshold;

use crate::error::{Error, Result, Setting};
use crate::gpu::Device;
use crate::input::{Card, CardUse, InputTotals, Item, Needs, Reads};
use crate::output::{Codec, Output, Piece};
use crate::pipeline::{self, Pipeline, ScratchStates};
use crate::resources::Runtime;
use crate::table::{Hits, Index, Search};
use fragments::{Fragment, Fragments};
use orphans::{Orphan, Orphans};
use pairer::{MatePairer, Pairer};
use read_set::{Lane, Layout};
use records::{Records, Row};
use worker::Worker;

/// The most bytes of FASTQ in a batch that stays on a card.
const CARD_BATCH: usize = 8 << 20;
/// Buffers that have held a record of more bytes than this are not kept for the next batch.
const LONG_RECORD: usize = 1 << 20;

/// Chooses the bin of a fragment.
pub(crate) trait Rule: Sync {
    fn bins(&self) -> usize;

    /// `None` drops the fragment.
    fn bin(&self, hits: Hits) -> Option<usize>;

    /// What `bin` has to know of the hits.
    fn search(&self) -> Search {
        Search::default()
    }
}

/// What a run has found.
#[derive(Clone, Default)]
pub(crate) struct Dealt {
    /// The reads in each bin.
    pub reads: Vec<u64>,
    /// The k-mers of all reads.
    pub kmers: u64,
    /// The pairs among all reads, kept or not, by how they came.
    pub pairs_in_two_files: u64,
    pub interleaved_pairs: u64,
    pub flagged_pairs: u64,
}

impl Dealt {
    fn new(bins: usize) -> Self {
        Self { reads: vec![0; bins], ..Self::default() }
    }

    fn add(&mut self, other: &Self) {
        self.reads.iter_mut().zip(&other.reads).for_each(|(total, own)| *total += own);
        self.kmers += other.kmers;
        self.pairs_in_two_files += other.pairs_in_two_files;
        self.interleaved_pairs += other.interleaved_pairs;
        self.flagged_pairs += other.flagged_pairs;
    }
}

/// The reads that a job has judged, and how they paired up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PairSummary {
    /// What was read of all files.
    pub input: InputTotals,
    /// The occurrences of k-mers in all reads.
    pub kmers: u64,
    /// The files that were read as mates.
    pub mates: Vec<[String; 2]>,
    /// The pairs whose reads lie in two files.
    pub pairs_in_two_files: u64,
    /// The pairs whose reads follow each other in FASTQ or FASTA.
    pub interleaved_pairs: u64,
    /// The pairs that BAM flags as such.
    pub flagged_pairs: u64,
}

impl PairSummary {
    /// Also gives the warnings about the reads.
    pub(crate) fn new(reads: &ReadSet, dealt: &Dealt, runtime: Runtime) -> Self {
        let mut input = InputTotals::default();
        for file in reads.opened().flat_map(|(first, second)| [Some(first), second]).flatten() {
            runtime.monitor.note_read(&file.totals());
            input += file.totals().input();
        }
        runtime.monitor.expect_kmers(&reads.first().totals(), dealt.kmers);
        let names = |(first, second): (&Reads, Option<&Reads>)| {
            Some([first, second?].map(|file| file.name.to_string()))
        };
        let &Dealt { kmers, pairs_in_two_files, interleaved_pairs, flagged_pairs, .. } = dealt;
        let mates = reads.opened().filter_map(names).collect();
        Self { input, kmers, mates, pairs_in_two_files, interleaved_pairs, flagged_pairs }
    }
}

pub(crate) struct Dealer<'a> {
    pub index: &'a Index,
    pub rule: &'a dyn Rule,
    pub runtime: Runtime<'a>,
}

/// A batch on its way.
#[derive(Default)]
struct Work {
    records: Option<Records>,
    fragments: Fragments,
    /// One for each output.
    pieces: Vec<Piece>,
    orphans: Vec<Orphan>,
    dealt: Dealt,
    /// Whether a piece has held a very long record.
    is_large: bool,
}

/// The last stage, which all lanes share.
struct Writer<'a> {
    outputs: &'a mut [Output],
    /// Whether the reads so far are FASTQ. All others must be alike, as they share the outputs.
    has_qualities: Option<bool>,
    orphans: Orphans,
    dealt: Dealt,
}

impl Writer<'_> {
    fn write(&mut self, work: &mut Work) -> Result<()> {
        work.orphans.drain(..).try_for_each(|orphan| self.orphans.add(orphan))?;
        self.dealt.add(&work.dealt);
        for (output, piece) in self.outputs.iter_mut().zip(&work.pieces) {
            output.write_piece(piece)?;
        }
        if work.is_large {
            work.pieces.clear();
        }
        Ok(())
    }
}

type Workers<'a> = ScratchStates<'a, Worker<'a>>;

impl<'a> Dealer<'a> {
    /// Each bin has one output for all its reads; or two, for the first and the second reads of
    /// pairs; or those and a third, for reads without a mate. With two, such a read is refused.
    pub fn run(&self, reads: &mut ReadSet, outputs: &mut [Output]) -> Result<Dealt> {
        let (index, search) = (self.index, self.rule.search());
        let wants_names = reads.may_have_pairs();
        let workers = Workers::new(move || Ok(Worker::new(index, search, wants_names)));
        let dealt = Dealt::new(self.rule.bins());
        let mut writer =
            Writer { outputs, has_qualities: None, orphans: Orphans::default(), dealt };
        let mut run = || reads.each_lane(|lane| self.run_lane(lane, &workers, &mut writer));
        match index.device() {
            Device::Cpu => run(),
            Device::Gpu(gpu) => gpu.while_loading(&[&card::MODULES[0]], run),
        }?;
        Ok(writer.dealt)
    }

    fn run_lane(&self, lane: &Lane, workers: &Workers<'a>, writer: &mut Writer) -> Result<()> {
        let codecs = Vec::from_iter(writer.outputs.iter().map(Output::codec));
        let render =
            |work: &mut Work| workers.lend(|worker| self.render(lane, worker, work, &codecs));
        let Layout::Mates { mates, .. } = &lane.layout else {
            let mut pairer = Pairer::new(lane, writer.has_qualities);
            let paired =
                judged(&lane.reads, self.needs(1), workers).ordered(|Item { work, .. }| {
                    let records = work.records.take().expect("they have been judged");
                    pairer.add(records).map(|fragments| work.fragments = fragments)
                });
            self.deal(paired, &render, writer)?;
            writer.has_qualities = pairer.has_qualities();
            let mut last = Work { fragments: pairer.finish()?, ..Work::default() };
            return render(&mut last).and_then(|()| writer.write(&mut last));
        };
        let needs = self.needs(2);
        let threads = needs.most_threads.unwrap_or(self.runtime.threads());
        let shares_outputs = codecs.len() == self.rule.bins();
        thread::scope(|scope| {
            let [firsts, seconds] = [&lane.reads, mates]
                .map(|reads| judge_apart(scope, reads, needs, workers, threads));
            let mut pairer =
                MatePairer::new(lane, [firsts?, seconds?], writer.has_qualities, shares_outputs);
            let paired = Pipeline::new(|Item { work, .. }: &mut Item<Work>| {
                Ok(pairer.next()?.map(|fragments| work.fragments = fragments).is_some())
            });
            self.deal(paired.on_at_most(threads), &render, writer)?;
            writer.has_qualities = pairer.has_qualities();
            Ok(())
        })
    }

    /// The needs of each of so many files that are read side by side.
    fn needs(&self, files: usize) -> Needs {
        let mut needs = Needs { verbatim: true, ..self.index.needs_among(files, self.runtime) };
        if let Card::Ready(card) = needs.card {
            needs.card =
                Card::Ready(CardUse { resident: Some(CARD_BATCH), lists_rows: true, ..card });
        }
        needs
    }

    /// Runs stages that leave each item with its fragments, and writes those.
    fn deal<'b>(
        &'b self,
        paired: Pipeline<'b, Item<Work>>,
        render: &'b (impl Fn(&mut Work) -> Result<()> + Sync),
        writer: &'b mut Writer,
    ) -> Result<()> {
        paired
            .parallel(|item| render(&mut item.work))
            .ordered(|Item { work, .. }| {
                self.runtime.monitor.check()?;
                writer.write(work)
            })
            .run(self.runtime.pool)
    }

    /// Fills the pieces, and lets go of the records.
    fn render(
        &self,
        lane: &Lane,
        worker: &mut Worker,
        work: &mut Work,
        codecs: &[Codec],
    ) -> Result<()> {
        let fragments = std::mem::take(&mut work.fragments);
        let rows = fragments.rows();
        let outputs_a_bin = codecs.len() / self.rule.bins();
        let mut dealt = Dealt::new(self.rule.bins());
        // The rows to write, each with its output.
        let mut kept = Vec::new();
        fragments.each(lane, &rows, |fragment| {
            let (hits, members) = match fragment {
                Fragment::Single(read) => {
                    if outputs_a_bin == 2 {
                        return Err(no_output_for(rows[read]));
                    }
                    if let Layout::Noticed = lane.layout {
                        work.orphans.extend(Orphan::of(rows[read]));
                    }
                    (rows[read].record.hits, &[(read, 2)][..])
                }
                Fragment::Pair(first, second) => {
                    *match lane.layout {
                        Layout::Mates { .. } => &mut dealt.pairs_in_two_files,
                        _ if rows[first].record.flag.is_some() => &mut dealt.flagged_pairs,
                        _ => &mut dealt.interleaved_pairs,
                    } += 1;
                    let mut hits = rows[first].record.hits;
                    hits += rows[second].record.hits;
                    (hits, &[(first, 0), (second, 1)][..])
                }
            };
            dealt.kmers += hits.kmers;
            if let Some(bin) = self.rule.bin(hits) {
                for &(row, output) in members {
                    kept.push((row, bin * outputs_a_bin + output.min(outputs_a_bin - 1)));
                    dealt.reads[bin] += 1;
                }
            }
            Ok(())
        })?;
        work.dealt = dealt;
        work.pieces.resize_with(codecs.len(), Piece::default);
        work.pieces.iter_mut().for_each(|piece| piece.text.clear());
        worker.copy(&rows, &kept, &mut work.pieces)?;
        work.is_large = kept.iter().any(|&(row, _)| rows[row].record.text.len() > LONG_RECORD);
        drop(fragments);
        work.pieces.iter_mut().zip(codecs).try_for_each(|(piece, &codec)| piece.compress(codec))
    }
}

/// A read without a mate would put two files of mates out of step.
fn no_output_for(read: Row) -> Error {
    let file = &read.records.file;
    let cause = format!(
        "{} has no mate beside it, so it cannot go to either file of mates; give such reads a \
         file of their own",
        read.quoted_name()
    );
    match Orphan::of(read) {
        Some(_) => {
            let cause = format!("{cause}, or sort the file with `samtools collate`");
            Error::refusal(file, cause, &[Setting::SinglesOutput])
        }
        None => Error::NeedsChoice {
            cause: format!("{file}: {cause}, or name the file of mates"),
            settings: &[Setting::SinglesOutput, Setting::Mates],
        },
    }
}

/// The stages that leave each item with its records.
fn judged<'a>(reads: &'a Reads, needs: Needs, workers: &'a Workers) -> Pipeline<'a, Item<Work>> {
    reads.batches(needs).parallel(move |item: &mut Item<Work>| {
        workers.lend(|worker| {
            let records = worker.judge(item)?;
            if records.rows.iter().any(|record| record.text.len() > LONG_RECORD) {
                *item = Item::default();
            }
            item.work.records = Some(records);
            Ok(())
        })
    })
}

/// Judges reads on threads of their own, until the records are no longer received.
fn judge_apart<'scope>(
    scope: &'scope Scope<'scope, '_>,
    reads: &'scope Reads,
    needs: Needs,
    workers: &'scope Workers,
    threads: usize,
) -> Result<Receiver<Result<Records>>> {
    let pool = pipeline::pool(threads)?;
    let (sender, receiver) = sync_channel(1);
    let judge = move || {
        let send = |item: &mut Item<Work>| {
            let records = item.work.records.take().expect("they have been judged");
            sender.send(Ok(records)).map_err(|_| Error::Cancelled)
        };
        if let Err(error) = judged(reads, needs, workers).ordered(send).run(&pool) {
            _ = sender.send(Err(error));
        }
    };
    thread::Builder::new()
        .spawn_scoped(scope, judge)
        .map_err(|cause| Error::Threads { threads: 1, cause: cause.to_string() })?;
    Ok(receiver)
}
