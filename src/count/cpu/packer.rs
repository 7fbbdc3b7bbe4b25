//! A pass over the volumes, which packs the runs of a share of the minimizers into records.

use std::sync::Arc;

use super::sections::{FilledBin, Sections};
use crate::count::bins::RecordBuffer;
use crate::count::record::{Record, RecordMasks, Tag};
use crate::count::task::{ColumnVolume, Task};
use crate::count::volume::{self, Content};
use crate::dna::{HASH_32, Params};
use crate::error::Result;
use crate::pipeline::{Pipeline, ScratchStates};
use crate::simd::Level;
use crate::spill::SpillPolicy;
use crate::split::Run;
use crate::split::cpu::{Share, split_share};
use crate::table::Entry;

/// The entries of a table whose minimizers are found at a time.
const RANKED: usize = 64;

/// A thread's buffers for turning volumes into records.
struct RecordPacker<'a, const W: usize> {
    task: &'a Task<'a, W>,
    sections: &'a Sections<W>,
    runs: Vec<Run>,
    masks: RecordMasks<W>,
    outgoing: RecordBuffer<W>,
}

impl<const W: usize> RecordPacker<'_, W> {
    fn add(&mut self, words: &[u64], content: Content, column: usize, share: Share) -> Result<()> {
        let (level, params) = (Level::best(), self.task.params);
        match content {
            Content::Bases { positions } => {
                volume::for_each_stretch(words, positions, params.k, |stretch| {
                    split_share(level, stretch, params, share, &mut self.runs);
                    level.run(
                        #[inline(always)]
                        || self.pack_runs(stretch.bases, column),
                    )
                })
            }
            Content::Entries { count } => level.run(
                #[inline(always)]
                || self.pack_entries(volume::entries(words, count), column, share),
            ),
        }
    }

    #[inline(always)]
    fn pack_runs(&mut self, packed: &[u8], column: usize) -> Result<()> {
        let k = self.task.params.k;
        cut_runs(&mut self.runs, k, Record::<W>::longest(k));
        let masks = &self.masks;
        self.outgoing.push_all(
            &self.runs,
            #[inline(always)]
            |run| {
                let tag = Tag::of_minimizer(run.minimizer, column);
                masks.record(packed, run.start as usize, run.kmers(k) as usize, tag)
            },
            &self.sections.collectors,
        )
    }

    #[inline(always)]
    fn pack_entries(&mut self, entries: &[Entry<W>], column: usize, share: Share) -> Result<()> {
        for entries in entries.chunks(RANKED) {
            let ranks = lowest_ranks(entries, self.task.params);
            for (&Entry { kmer, count }, rank) in entries.iter().zip(ranks) {
                if share.has(rank) {
                    let minimizer = rank.wrapping_mul(HASH_32.inverse as u32) ^ HASH_32.xor as u32;
                    let tag = Tag::of_minimizer(minimizer.into(), column);
                    self.outgoing
                        .push(Record::weighted(kmer, count, tag), &self.sections.collectors)?;
                }
            }
        }
        Ok(())
    }
}

/// Cuts runs into parts of at most `longest` k-mers. The further parts go to the end of the list.
#[inline(always)]
fn cut_runs(runs: &mut Vec<Run>, k: usize, longest: usize) {
    let most_bases = (longest + k - 1) as u32;
    let mut at = 0;
    while let Some(ahead) = runs[at..].iter().position(|run| run.end - run.start > most_bases) {
        at += ahead;
        let run = runs[at];
        runs[at].end = run.start + most_bases;
        runs.push(Run { start: run.start + longest as u32, ..run });
    }
}

/// The rank of the minimizer of each of up to `RANKED` k-mers, which are rolled in vector lanes.
#[inline(always)]
fn lowest_ranks<const W: usize>(entries: &[Entry<W>], params: Params) -> [u32; RANKED] {
    let unused = 32 - 2 * params.m;
    let absent = if params.forward { u32::MAX } else { 0 };
    let [mut coming, mut own, mut reverse] = [[0_u32; RANKED]; 3];
    let mut lowest = [u32::MAX; RANKED];
    for at in 0..params.k {
        if at % 16 == 0 {
            for (coming, &Entry { kmer, .. }) in coming.iter_mut().zip(entries) {
                *coming = (kmer[at / 32] >> (32 - 2 * (at % 32))) as u32;
            }
        }
        let too_short = if at + 1 < params.m { u32::MAX } else { 0 };
        for lane in 0..RANKED {
            let base = coming[lane] >> 30;
            coming[lane] <<= 2;
            own[lane] = own[lane] << 2 | base;
            reverse[lane] = reverse[lane] >> 2 | !base << 30;
            let value = (own[lane] << unused).min(reverse[lane] | absent) >> unused;
            let rank = (value ^ HASH_32.xor as u32).wrapping_mul(HASH_32.multiplier as u32);
            lowest[lane] = lowest[lane].min(rank | too_short);
        }
    }
    lowest
}

/// The records of a share, in bins. `advance` is told which part of the volumes has been begun.
pub(super) fn pack<const W: usize>(
    task: &Task<W>,
    volumes: &[ColumnVolume],
    share: Share,
    spill: &Arc<SpillPolicy>,
    advance: impl Fn(f64) + Sync,
) -> Result<Vec<FilledBin<W>>> {
    // A thread's buffer and the slabs that it becomes take half of its memory.
    let sections = Sections::new(spill, task.memory.working / task.memory.threads / 4);
    let packers = ScratchStates::new(|| {
        let (runs, outgoing) = (Vec::new(), sections.buffer());
        let masks = RecordMasks::new(task.params.k);
        Ok((RecordPacker { task, sections: &sections, runs, masks, outgoing }, Vec::new()))
    });
    Pipeline::of(volumes.iter().enumerate())
        .parallel(|item| {
            let (number, ColumnVolume { volume, column }) = item.expect("the source gave a volume");
            task.runtime.monitor.check()?;
            advance(number as f64 / volumes.len() as f64);
            packers.lend(|(packer, buffer)| {
                packer.add(volume.read(buffer)?, volume.label.content, *column, share)
            })
        })
        .on_at_most(task.memory.threads)
        .run(task.runtime.pool)?;
    packers.each(task.runtime.pool, |(packer, _)| packer.outgoing.flush(&sections.collectors))?;
    drop(packers);
    Ok(sections.close())
}
