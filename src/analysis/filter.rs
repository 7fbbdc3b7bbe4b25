//! Deals reads into bins by the k-mers of theirs that an index has.
//!
//! 1. *Judge* each batch on any thread: the hits of each record, and its text as it will be written.
//! 2. In order, join the records that span batches, and take as many as make whole *fragments*: a
//!    read, or a pair. Mates in a second file come from a pipeline of their own.
//! 3. On any thread, choose each fragment's bin, and compress its text.
//!
//! FASTQ that a card has parsed is judged there, and only the records that get a bin come back.

mod card;
mod queue;
mod records;
mod saving;
#[cfg(test)]
mod tests;
mod worker;

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use crate::error::{Error, Result};
use crate::gpu::Device;
use crate::input::{Card, CardUse, Item, Needs, Reads};
use crate::output::{Codec, Output, Piece};
use crate::pipeline::{self, Pipeline, ScratchStates};
use crate::resources::Runtime;
use crate::table::{Hits, Index};
use queue::{Queue, Slice};
use records::{Records, are_mates};
use worker::Worker;

/// The most bytes of FASTQ in a batch that stays on a card.
const CARD_BATCH: usize = 8 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Pairing<'a> {
    Single,
    Interleaved,
    Mates(&'a Reads),
}

/// What `filter` keeps.
#[derive(Clone, Copy)]
pub(crate) struct Threshold {
    pub min_hits: u64,
    pub min_share: f64,
    pub invert: bool,
}

/// Chooses the bin of a fragment.
pub(crate) trait Rule: Sync {
    fn bins(&self) -> usize;

    /// `None` drops it.
    fn bin(&self, hits: Hits) -> Option<usize>;

    /// Whether the bin depends only on whether any k-mer is found.
    fn needs_only_one_hit(&self) -> bool {
        false
    }
}

impl Rule for Threshold {
    fn bins(&self) -> usize {
        1
    }

    fn bin(&self, Hits { kmers, found, .. }: Hits) -> Option<usize> {
        let has_share = kmers == 0 || found as f64 / kmers as f64 >= self.min_share;
        ((found >= self.min_hits && has_share) != self.invert).then_some(0)
    }

    fn needs_only_one_hit(&self) -> bool {
        self.min_hits <= 1 && self.min_share == 0.0
    }
}

#[derive(Default)]
pub(crate) struct Dealt {
    /// Those in each bin.
    pub reads: Vec<u64>,
    /// Those of all reads.
    pub kmers: u64,
}

pub(crate) struct Dealer<'a> {
    pub index: &'a Index,
    pub rule: &'a dyn Rule,
    pub reads: &'a Reads,
    pub pairing: Pairing<'a>,
    pub runtime: Runtime<'a>,
}

/// A batch on its way.
#[derive(Default)]
struct Work {
    records: Option<Records>,
    /// Whole fragments: the records of the reads, and those of the file of mates.
    sides: [Vec<Slice>; 2],
    /// The fragments before these.
    before: u64,
    /// Why no mates follow these. A pair among them that is out of step is the earlier error.
    failure: Option<Error>,
    /// One for each output.
    pieces: Vec<Piece>,
    dealt: Dealt,
}

type Workers<'a> = ScratchStates<'a, Worker<'a>>;

impl<'a> Dealer<'a> {
    /// Each bin has one output, or two if mates are written apart.
    pub fn run(&self, outputs: &mut [Output]) -> Result<Dealt> {
        match self.index.device() {
            Device::Cpu => self.run_pipelines(outputs),
            Device::Gpu(gpu) => {
                gpu.while_loading(&[&card::MODULES[0]], || self.run_pipelines(outputs))
            }
        }
    }

    fn run_pipelines(&self, outputs: &mut [Output]) -> Result<Dealt> {
        let only_one_hit = self.rule.needs_only_one_hit();
        let wants_names = !matches!(self.pairing, Pairing::Single);
        let index = self.index;
        let workers = Workers::new(move || Ok(Worker::new(index, only_one_hit, wants_names)));
        let Pairing::Mates(mates) = self.pairing else {
            return self.deal(&workers, None, outputs);
        };
        let pool = pipeline::pool(self.runtime.threads().div_ceil(2))?;
        let (sender, receiver) = sync_channel(2);
        let needs = self.needs();
        let send_mates = |sender: SyncSender<Result<Records>>| {
            let send = |item: &mut Item<Work>| {
                let records = item.work.records.take().expect("they have been judged");
                sender.send(Ok(records)).map_err(|_| Error::Cancelled)
            };
            if let Err(error) = judged(mates, needs, &workers).ordered(send).run(&pool) {
                _ = sender.send(Err(error));
            }
        };
        thread::scope(|scope| {
            thread::Builder::new()
                .spawn_scoped(scope, || send_mates(sender))
                .map_err(|cause| Error::Threads { threads: 1, cause: cause.to_string() })?;
            self.deal(&workers, Some(receiver), outputs)
        })
    }

    fn needs(&self) -> Needs {
        let mut needs = Needs { verbatim: true, ..self.index.needs(self.runtime) };
        if let Card::Ready(card) = needs.card {
            needs.card =
                Card::Ready(CardUse { resident: Some(CARD_BATCH), lists_rows: true, ..card });
        }
        needs
    }

    fn deal(
        &self,
        workers: &Workers<'a>,
        mates: Option<Receiver<Result<Records>>>,
        outputs: &mut [Output],
    ) -> Result<Dealt> {
        let codecs = Vec::from_iter(outputs.iter().map(Output::codec));
        let mut pairer = Pairer {
            dealer: self,
            shares_outputs: outputs.len() == self.rule.bins(),
            queues: Default::default(),
            mates,
            fragments: 0,
        };
        let mut dealt = Dealt { reads: vec![0; self.rule.bins()], kmers: 0 };
        judged(self.reads, self.needs(), workers)
            .ordered(|item| pairer.pair(&mut item.work))
            .parallel(|item| workers.lend(|worker| self.render(worker, &mut item.work, &codecs)))
            .ordered(|Item { work, .. }| {
                dealt
                    .reads
                    .iter_mut()
                    .zip(&work.dealt.reads)
                    .for_each(|(total, own)| *total += own);
                dealt.kmers += work.dealt.kmers;
                outputs
                    .iter_mut()
                    .zip(&work.pieces)
                    .try_for_each(|(to, piece)| to.write_piece(piece))
            })
            .run(self.runtime.pool)?;
        pairer.finish().map(|()| dealt)
    }

    /// For each read of a fragment: its side, and its place among the fragment's records there.
    fn members(&self) -> &'static [(usize, usize)] {
        match self.pairing {
            Pairing::Single => &[(0, 0)],
            Pairing::Interleaved => &[(0, 0), (0, 1)],
            Pairing::Mates(_) => &[(0, 0), (1, 0)],
        }
    }

    /// The records of a fragment on one side.
    fn stride(&self) -> usize {
        if matches!(self.pairing, Pairing::Interleaved) { 2 } else { 1 }
    }

    /// Fills the pieces, and lets go of the records.
    fn render(&self, worker: &mut Worker, work: &mut Work, codecs: &[Codec]) -> Result<()> {
        let sides = std::mem::take(&mut work.sides);
        let bins = self.choose_bins(worker, &sides, work.before)?;
        work.failure.take().map_or(Ok(()), Err)?;
        let stride = self.stride();
        let texts = worker.select(&sides, |record| bins[record / stride].is_some())?;
        work.pieces.resize_with(codecs.len(), Piece::default);
        work.pieces.iter_mut().for_each(|piece| piece.text.clear());
        let records = sides.iter().flatten().flat_map(Slice::rows);
        work.dealt = Dealt {
            reads: vec![0; self.rule.bins()],
            kmers: records.map(|record| record.hits.kmers).sum(),
        };
        let outputs_a_bin = codecs.len() / self.rule.bins();
        for (kept, &bin) in bins.iter().flatten().enumerate() {
            for (member, &(side, place)) in self.members().iter().enumerate() {
                let piece = &mut work.pieces[bin * outputs_a_bin + member % outputs_a_bin];
                piece.text.push(texts[side].record(kept * stride + place));
                work.dealt.reads[bin] += 1;
            }
        }
        work.pieces.iter_mut().zip(codecs).try_for_each(|(piece, &codec)| piece.compress(codec))
    }

    /// One for each fragment. Fails at the first pair whose names differ.
    fn choose_bins(
        &self,
        worker: &mut Worker,
        sides: &[Vec<Slice>; 2],
        before: u64,
    ) -> Result<Vec<Option<usize>>> {
        let [mut firsts, mut seconds] =
            sides.each_ref().map(|slices| slices.iter().flat_map(Slice::rows));
        let mut bins = Vec::new();
        while let Some(first) = firsts.next() {
            let mut hits = first.hits;
            let mate = if self.stride() == 2 { firsts.next() } else { seconds.next() };
            if let Some(mate) = mate {
                if !are_mates(first.name, mate.name) {
                    let texts =
                        worker.select(sides, |record| record / self.stride() == bins.len())?;
                    let names = self.members().iter().map(|&(side, place)| texts[side].name(place));
                    return Err(self.out_of_step(before + bins.len() as u64 + 1, names.collect()));
                }
                hits += mate.hits;
            }
            bins.push(self.rule.bin(hits));
        }
        Ok(bins)
    }

    fn out_of_step(&self, pair: u64, names: Vec<String>) -> Error {
        let [first, second] = &names[..] else { unreachable!("a pair has two reads") };
        let reads = &self.reads.name;
        match self.pairing {
            Pairing::Mates(mates) => Error::input(
                &mates.name,
                format!("record {pair}: {second} is not the mate of {first} in {reads}"),
            ),
            _ => Error::input(
                reads,
                format!("record {}: {second} is not the mate of {first} before it", 2 * pair),
            ),
        }
    }
}

/// The stages that leave each item with its records.
fn judged<'a>(reads: &'a Reads, needs: Needs, workers: &'a Workers) -> Pipeline<'a, Item<Work>> {
    reads.batches(needs).parallel(move |item: &mut Item<Work>| {
        workers.lend(|worker| worker.judge(item).map(|records| item.work.records = Some(records)))
    })
}

/// The ordered stage.
struct Pairer<'a> {
    dealer: &'a Dealer<'a>,
    /// Whether mates follow their partners.
    shares_outputs: bool,
    queues: [Queue; 2],
    mates: Option<Receiver<Result<Records>>>,
    fragments: u64,
}

impl Pairer<'_> {
    fn pair(&mut self, work: &mut Work) -> Result<()> {
        self.dealer.runtime.observer.check()?;
        self.queues[0].push(work.records.take().expect("they have been judged"))?;
        let stride = self.dealer.stride();
        let mut fragments = self.queues[0].len() / stride;
        if let Pairing::Mates(mates) = self.dealer.pairing {
            if self.shares_outputs {
                self.queues[1].has_qualities = self.queues[0].has_qualities;
            }
            work.failure = self.expect_mates(fragments, mates).err();
            fragments = fragments.min(self.queues[1].len());
            work.sides[1] = self.queues[1].take(fragments);
        }
        work.sides[0] = self.queues[0].take(fragments * stride);
        work.before = self.fragments;
        self.fragments += fragments as u64;
        Ok(())
    }

    fn expect_mates(&mut self, count: usize, mates: &Reads) -> Result<()> {
        if self.wait_for_mates(count)? {
            return Ok(());
        }
        let records = self.fragments + self.queues[1].len() as u64;
        let reads = &self.dealer.reads.name;
        let cause = format!("it ends after {records} records, but {reads} has more");
        Err(Error::input(&mates.name, cause))
    }

    /// Returns false if the file of mates ends before this many wait.
    fn wait_for_mates(&mut self, count: usize) -> Result<bool> {
        while self.queues[1].len() < count {
            match self.mates.as_ref().and_then(|mates| mates.recv().ok()) {
                Some(records) => self.queues[1].push(records?)?,
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Fails if a read is left without its mate.
    fn finish(mut self) -> Result<()> {
        let reads = &self.dealer.reads.name;
        let pairs = self.fragments;
        let pairing = self.dealer.pairing;
        match pairing {
            Pairing::Interleaved if self.queues[0].len() > 0 => {
                Err(Error::input(reads, format!("record {}, the last, has no mate", 2 * pairs + 1)))
            }
            Pairing::Mates(mates) if self.wait_for_mates(1)? => Err(Error::input(
                &mates.name,
                format!("it has more records than the {pairs} of {reads}"),
            )),
            _ => Ok(()),
        }
    }
}
