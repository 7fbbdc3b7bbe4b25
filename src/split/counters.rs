//! Counters of super-k-mers: in all, for each read and for each minimizer.

mod batch;
mod cpu;
mod gpu;

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::AddAssign;
use std::sync::Mutex;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use batch::Counter;
pub(crate) use batch::{BatchCounters, Load, Wanted};

use super::{SplitCounts, SplitJob};
use crate::dna::mix;
use crate::error::Result;
use crate::gpu::Device;
use crate::input::Item;
use crate::output::{Output, Piece};
use crate::pipeline::{Pipeline, lock};

/// Sums an amount over the pieces of something that spans batches.
#[derive(Default)]
pub(crate) struct Carry<T>(T);

impl<T: AddAssign + Default> Carry<T> {
    pub fn join(&mut self, amounts: &mut Vec<T>, (resumed, open): (bool, bool)) {
        if let Some(first) = amounts.first_mut().filter(|_| resumed) {
            *first += take(&mut self.0);
        }
        if open {
            self.0 = amounts.pop().unwrap_or_default();
        }
    }
}

/// The result of `stats`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Counters {
    pub totals: SplitCounts,
    /// The load on each minimizer, in the alphabetical order of the minimizers.
    pub loads: Vec<Load>,
    /// How many super-k-mers have each length in bases.
    pub lengths: BTreeMap<u64, u64>,
}

impl<'a> SplitJob<'a> {
    /// The stages that fill each item's counters.
    pub fn measures<T: Default + Send>(
        self,
        wanted: Wanted,
    ) -> Pipeline<'a, Item<(BatchCounters, T)>> {
        let (mut run, mut read) = (Carry::default(), Carry::default());
        // A batch's counters take dozens of launches, whatever its size.
        let times = if let Device::Gpu(_) = self.device { 16 } else { 1 };
        self.batches::<(BatchCounters, T)>(times)
            .parallel_with(
                move || -> Result<Box<dyn Counter>> {
                    Ok(match self.device {
                        Device::Cpu => Box::<cpu::CpuCounter>::default(),
                        Device::Gpu(gpu) => Box::new(gpu::GpuCounter::new(gpu)?),
                    })
                },
                move |engine, Item { batch, work: (measured, _), .. }| {
                    measured.loads.clear();
                    measured.per_run.clear();
                    measured.per_read.clear();
                    let ends = engine.count(batch, self.params, wanted, measured)?;
                    let continued =
                        ends.map(|ends| ends.0).filter(|run| run.is_continued(self.params.k));
                    measured.edges =
                        (continued.is_some(), ends.is_some_and(|ends| ends.1.stays_open(batch)));
                    if let Some(run) = continued {
                        let load =
                            measured.loads.iter_mut().find(|load| load.minimizer == run.minimizer);
                        let counted = [
                            Some(&mut measured.totals),
                            measured.per_read.first_mut(),
                            load.map(|load| &mut load.counts),
                        ];
                        counted.into_iter().flatten().for_each(|counts| counts.superkmers -= 1);
                    }
                    Ok(())
                },
            )
            .ordered(move |Item { batch, work: (measured, _), .. }| {
                run.join(&mut measured.per_run, measured.edges);
                read.join(&mut measured.per_read, (batch.is_resumed(), batch.is_open()));
                Ok(())
            })
    }

    /// Counts everything. Lengths cost time, and are only gathered when asked for.
    pub fn counters(self, lengths: bool, mut per_read: Option<&mut Output>) -> Result<Counters> {
        const SHARDS: u64 = 1024;
        let wanted = Wanted { per_run: lengths, per_read: per_read.is_some(), loads: true };
        let shards = Vec::from_iter(
            (0..SHARDS).map(|_| Mutex::new(FxHashMap::<u64, SplitCounts>::default())),
        );
        let (mut counters, codec) =
            (Counters::default(), per_read.as_ref().map(|output| output.codec()));
        if let Some(output) = &mut per_read {
            output.write(b"name\tlength\tkmers\tsuperkmers\n")?;
        }
        self.measures::<Piece>(wanted)
            .parallel(|Item { batch, work: (measured, piece), .. }| {
                for load in &measured.loads {
                    let shard = &shards[(mix(load.minimizer) % SHARDS) as usize];
                    *lock(shard).entry(load.minimizer).or_default() += load.counts;
                }
                measured.per_run.sort_unstable();
                piece.text.clear();
                for (row, counts) in measured.per_read.iter().enumerate() {
                    let length = batch.coordinate(row, batch.row(row).end);
                    piece.text.row(batch.name(row), &[length, counts.kmers, counts.superkmers]);
                }
                codec.map_or(Ok(()), |codec| piece.compress(codec))
            })
            .ordered(|Item { work: (measured, piece), .. }| {
                counters.totals += measured.totals;
                for same in measured.per_run.chunk_by(|a, b| a == b) {
                    *counters.lengths.entry(same[0] + self.params.k as u64 - 1).or_default() +=
                        same.len() as u64;
                }
                per_read.as_mut().map_or(Ok(()), |output| output.write_piece(piece))
            })
            .run(self.pool)?;
        let loads = shards.iter().flat_map(|shard| take(&mut *lock(shard)));
        counters.loads = loads.map(|(minimizer, counts)| Load { minimizer, counts }).collect();
        self.pool.install(|| {
            counters.loads.par_sort_unstable_by_key(|load| self.params.alphabetical(load.minimizer))
        });
        Ok(counters)
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;
    use crate::dna::{Order, Params};
    use crate::split::reference;
    use crate::{pipeline, testing};

    fn counters_match_the_reference(device: Device) {
        let (sequences, pool) = (testing::awkward(1), pipeline::pool(3).unwrap());
        for (k, m, order) in [(31, 4, Order::Lex), (9, 5, Order::Signature), (40, 21, Order::Hash)]
        {
            let params = Params::new(k, m, order).unwrap();
            let (mut expected, mut loads) =
                (Counters::default(), BTreeMap::<String, SplitCounts>::new());
            let mut rows = "name\tlength\tkmers\tsuperkmers\n".to_string();
            for (row, sequence) in sequences.iter().enumerate() {
                let mut read = SplitCounts::default();
                for (at, minimizer) in reference::superkmers(sequence, params) {
                    let counts = SplitCounts { kmers: (at.len() + 1 - k) as u64, superkmers: 1 };
                    *loads.entry(minimizer).or_default() += counts;
                    *expected.lengths.entry(at.len() as u64).or_default() += 1;
                    read += counts;
                }
                expected.totals += read;
                writeln!(rows, "r{row}\t{}\t{}\t{}", sequence.len(), read.kmers, read.superkmers)
                    .unwrap();
            }
            for size in [97, 1 << 20] {
                let reads =
                    &testing::reads(&testing::fasta(&sequences), testing::chunks_of(size)).unwrap();
                let (job, mut found) =
                    (SplitJob { reads, params, device, pool: &pool }, Counters::default());
                let text =
                    testing::written(|output| found = job.counters(true, Some(output)).unwrap());
                assert!(text == rows.as_bytes(), "{params:?}, chunks of {size}");
                assert_eq!((found.totals, &found.lengths), (expected.totals, &expected.lengths));
                assert!(
                    found
                        .loads
                        .iter()
                        .map(|load| (params.decode(load.minimizer), load.counts))
                        .eq(loads.clone())
                );
            }
        }
    }

    testing::on_both_devices!(counters_match_the_reference);
}
