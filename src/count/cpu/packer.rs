//! Splits the input into super-k-mers, and packs those into records.

use super::sections::{FilledBin, Sections};
use crate::count::bins::RecordBuffer;
use crate::count::record::Record;
use crate::count::task::Task;
use crate::dna::{load_bases, mix};
use crate::error::Result;
use crate::pipeline::ScratchStates;
use crate::simd::Level;
use crate::split::{self, Run};

/// A thread's buffers for turning batches into records.
struct RecordPacker<const W: usize> {
    runs: Vec<Run>,
    outgoing: RecordBuffer<W>,
    /// The k-mers that have been packed, with their weights.
    kmers: u64,
}

impl<const W: usize> RecordPacker<W> {
    #[inline(always)]
    fn pack(
        &mut self,
        packed: &[u8],
        weights: Option<&[u32]>,
        k: usize,
        sections: &Sections<W>,
    ) -> Result<()> {
        let longest = Record::<W>::longest(k);
        for run in &self.runs {
            let mut start = run.start as usize;
            let end = run.end as usize + 1 - k;
            let hash = mix(run.minimizer);
            if let Some(weights) = weights {
                for start in (start..end).filter(|&start| weights[start] > 0) {
                    let mut kmer = [0; W];
                    load_bases(packed, start, k, &mut kmer);
                    let record = Record::weighted(kmer, weights[start], hash);
                    self.outgoing.push(record, &sections.collectors)?;
                    self.kmers += u64::from(weights[start]);
                }
                continue;
            }
            self.kmers += run.kmers(k);
            while start < end {
                let kmers = longest.min(end - start);
                let record = Record::run(packed, start, k, kmers, hash);
                self.outgoing.push(record, &sections.collectors)?;
                start += kmers;
            }
        }
        Ok(())
    }
}

/// All input as records in bins, and the number of its k-mers.
pub(super) fn read<const W: usize>(task: &Task<W>) -> Result<(Vec<FilledBin<W>>, u64)> {
    let level = Level::best();
    let share = task.memory.working / task.memory.threads;
    // A thread's buffer and the slabs that it becomes take half of its share.
    let sections = Sections::new(task.spill, share / 4);
    let packers = ScratchStates::new(|| {
        Ok(RecordPacker { runs: Vec::new(), outgoing: sections.buffer(), kmers: 0 })
    });
    task.read(task.memory.threads, None, |batch, weights| {
        packers.lend(|packer| {
            split::cpu::split(level, batch, task.params, &mut packer.runs);
            level.run(
                #[inline(always)]
                || packer.pack(batch.bases, weights, task.params.k, &sections),
            )
        })
    })?;
    let kmers = packers.each(task.pool, |packer| {
        packer.outgoing.flush(&sections.collectors).map(|()| packer.kmers)
    })?;
    drop(packers);
    Ok((sections.close(), kmers.iter().sum()))
}
