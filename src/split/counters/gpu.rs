//! A batch's counters, from its runs on the card: a reduction gives the total, a scan the k-mers of
//! each read, and a sort with two more scans the load on each minimizer.

use super::{Counter, Load, Measured, Wanted};
use crate::dna::{Batch, LEAD, Params};
use crate::error::Result;
use crate::gpu::{Buffer, Frame, Gpu, Module, Reduce, Scan, Sort, Sums, module};
use crate::split::{Counts, Run, gpu};

const KERNELS: Module = module!("counters");

pub(super) struct Engine {
    split: gpu::Engine,
    reduce: Reduce,
    scan: Scan,
    sort: Sort,
    kmers: Buffer<u32>,
    minimizers: Buffer<u64>,
    sums: Buffer<u32>,
    row_ends: Buffer<u32>,
    per_read: Buffer<Counts>,
    loads: Buffer<Load>,
    numbers: Vec<u32>,
}

impl Engine {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self {
            split: gpu::Engine::new(gpu)?,
            reduce: Reduce::new(gpu),
            scan: Scan::new(gpu),
            sort: Sort::new(gpu),
            kmers: Buffer::empty(gpu),
            minimizers: Buffer::empty(gpu),
            sums: Buffer::empty(gpu),
            row_ends: Buffer::empty(gpu),
            per_read: Buffer::empty(gpu),
            loads: Buffer::empty(gpu),
            numbers: Vec::new(),
        })
    }

    fn count_rows(&mut self, batch: &Batch, per_read: &mut Vec<Counts>) -> Result<()> {
        let (stream, runs) = self.split.runs();
        let (sums, rows) = (self.sums.fit(runs.len())?, batch.rows());
        self.scan.run(stream, self.kmers.span(0..runs.len()), sums, Sums::Inclusive)?;
        self.numbers.clear();
        self.numbers.extend((0..rows).map(|row| batch.row(row).end as u32));
        let (ends, counts) = (self.row_ends.fit(rows)?, self.per_read.fit(rows)?);
        stream.upload(&self.numbers, ends)?;
        let arguments =
            [runs.at(), runs.len() as u64, sums.at(), ends.at(), rows as u64, counts.at()];
        // SAFETY: there is a sum for each run, and an end and counts for each row.
        unsafe { stream.launch_each(&KERNELS, "count_rows", rows, &arguments) }?;
        stream.download(counts, per_read)
    }

    fn gather_loads(&mut self, params: Params, loads: &mut Vec<Load>) -> Result<()> {
        let (stream, runs) = self.split.runs();
        let count = runs.len();
        let (minimizers, kmers, sums) =
            (self.minimizers.span(0..count), self.kmers.span(0..count), self.sums.fit(count)?);
        self.sort.run(stream, minimizers, Some(kmers), 2 * params.m + 1)?;
        self.scan.run(stream, kmers, sums, Sums::Inclusive)?;
        let marks = kmers;
        // SAFETY: there is a minimizer and a mark for each run.
        unsafe {
            stream.launch_each(
                &KERNELS,
                "mark_last",
                count,
                &[minimizers.at(), count as u64, marks.at()],
            )
        }?;
        let distinct = self.scan.run(stream, marks, marks, Sums::Exclusive)?;
        let gathered = self.loads.fit(stream.first(distinct)? as usize)?;
        let arguments = [
            minimizers.at(),
            marks.at(),
            sums.at(),
            count as u64,
            gathered.len() as u64,
            gathered.at(),
        ];
        // SAFETY: as above, and there is a load for each mark that was set.
        unsafe { stream.launch_each(&KERNELS, "gather_loads", gathered.len(), &arguments) }?;
        stream.download(gathered, loads)
    }
}

impl Counter for Engine {
    fn count(
        &mut self,
        batch: &Batch,
        params: Params,
        wanted: Wanted,
        into: &mut Measured,
    ) -> Result<Option<(Run, Run)>> {
        self.split.upload(batch)?;
        let count = self.split.split(params)?;
        let (stream, runs) = self.split.runs();
        let (kmers, minimizers) = (self.kmers.fit(count)?, self.minimizers.fit(count)?);
        let arguments =
            [runs.at(), count as u64, params.k as u64, LEAD as u64, kmers.at(), minimizers.at()];
        // SAFETY: both lists have room for every run.
        unsafe { stream.launch_each(&KERNELS, "measure_runs", count, &arguments) }?;
        into.totals = Counts { kmers: 0, superkmers: count as u64 };
        let mut ends = None;
        if count > 0 {
            into.totals.kmers = self.reduce.run(stream, kmers, Frame::PLAIN)?.sum.float() as u64;
            if batch.is_resumed() || batch.is_open() {
                ends = Some((stream.first(runs)?, stream.first(runs.span(count - 1..count))?));
            }
        }
        if wanted.per_run {
            stream.download(kmers, &mut self.numbers)?;
            into.per_run.extend(self.numbers.iter().map(|&kmers| u64::from(kmers)));
        }
        if wanted.per_read {
            self.count_rows(batch, &mut into.per_read)?;
        }
        if wanted.loads {
            self.gather_loads(params, &mut into.loads)?;
        }
        Ok(ends)
    }
}
