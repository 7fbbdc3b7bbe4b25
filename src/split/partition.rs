//! Distributes super-k-mers over the files of a folder.

#[cfg(test)]
mod tests;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Mutex;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::SplitFormat;
use super::job::{Split, SplitJob};
use super::run::{Parts, Run, SplitCounts};
use super::seam::SeamWriter;
use crate::buckets::{buckets, distribute};
use crate::dna::{Batch, Params, mix};
use crate::error::{InFile, Result};
use crate::input::Item;
use crate::kind::Kind;
use crate::output::{Folder, Output, Text};
use crate::pipeline::lock;
use crate::system;

const MANIFEST_VERSION: u32 = 1;
/// The bytes that wait in all bins together, and in one.
const BUFFERED: (usize, usize) = (1 << 28, 1 << 20);
/// The most files that are open at once.
const OPEN: usize = 8;

/// The bins of a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bins {
    /// A number of bins, each with an even share of the minimizers.
    Even(usize),
    /// A bin for each minimizer that occurs.
    ByMinimizer,
}

impl Bins {
    /// Whether one minimizer alone is expected to take more than half a bin's share.
    pub(crate) fn are_unbalanced(self, params: Params) -> bool {
        let strands = if params.forward { 1.0 } else { 2.0 };
        let heaviest = strands * params.window() as f64 / params.no_signature() as f64;
        matches!(self, Self::Even(bins) if bins > 1 && heaviest * bins as f64 > 0.5)
    }

    fn count(self, params: Params) -> usize {
        match self {
            Self::Even(bins) => bins,
            Self::ByMinimizer => params.no_signature() as usize + 1,
        }
    }

    #[inline(always)]
    fn of(self, minimizer: u64) -> usize {
        match self {
            Self::Even(bins) => ((u128::from(mix(minimizer)) * bins as u128) >> 64) as usize,
            Self::ByMinimizer => minimizer as usize,
        }
    }
}

/// A folder that is being filled. Unless it is finished, it is left as it was found.
pub(crate) struct Partition {
    folder: Folder,
    params: Params,
    bins: Bins,
    format: SplitFormat,
    /// A file is only opened under one of these.
    turns: [Mutex<()>; OPEN],
}

#[derive(Clone, Default)]
struct Bin {
    counts: SplitCounts,
    waiting: Vec<u8>,
    /// The bytes before those, if the file has been begun.
    length: Option<u64>,
}

/// Bytes for a place in a bin's file.
struct Write {
    bin: usize,
    offset: u64,
    bytes: Vec<u8>,
}

/// A batch's whole runs, by bin.
#[derive(Default)]
struct Sorted {
    text: Text,
    /// For each bin that has any: its number, its counts, and where its text ends.
    shares: Vec<(usize, SplitCounts, usize)>,
    writes: Vec<Write>,
}

impl Partition {
    /// Refuses a folder that is not empty.
    pub fn create(folder: &Path, params: Params, bins: Bins, format: SplitFormat) -> Result<Self> {
        Ok(Self {
            folder: Folder::create(folder)?,
            params,
            bins,
            format,
            turns: Default::default(),
        })
    }

    /// Fills every bin. The manifest that is returned completes the folder.
    pub fn fill(&self, job: SplitJob) -> Result<(SplitCounts, Output)> {
        let (mut totals, mut bins) =
            (SplitCounts::default(), vec![Bin::default(); self.bins.count(self.params)]);
        let mut seam = SeamWriter::new(self.format, self.params);
        job.runs::<Sorted>(&mut totals)
            .parallel(|Item { batch, work: split, .. }| {
                self.sort(batch, split);
                Ok(())
            })
            .ordered(|Item { batch, work: split, .. }| {
                self.append(batch, split, &mut seam, &mut bins)
            })
            .parallel(|item| {
                item.work.work.writes.drain(..).try_for_each(|write| self.write(write))
            })
            .run(job.pool)?;

        let mut listed = Vec::from_iter(0..bins.len());
        if self.bins == Bins::ByMinimizer {
            listed.retain(|&bin| bins[bin].counts.superkmers > 0);
            listed.sort_by_key(|&bin| self.params.alphabetical(bin as u64));
        }
        let rests = listed.iter().map(|&number| {
            bins[number].waiting.extend(self.format.footer());
            self.take(number, &mut bins[number])
        });
        let rests: Vec<_> = rests.collect::<Result<_>>()?;
        job.pool.install(|| rests.into_par_iter().try_for_each(|write| self.write(write)))?;

        let kind = job.reads.totals().makeup.kind();
        let mut manifest = Output::create(self.folder.join("manifest.json"))?;
        manifest.write(format!("{:#}\n", self.manifest(&listed, &bins, kind)).as_bytes())?;
        Ok((totals, manifest))
    }

    /// Keeps the folder of bins. Call it once the manifest is complete.
    pub fn keep(self) {
        self.folder.keep();
    }

    fn sort(&self, batch: &Batch, Split { runs, serial, work: sorted, .. }: &mut Split<Sorted>) {
        let whole = Parts::of(batch, runs, self.params.k).whole;
        let numbered = Vec::from_iter((*serial..).zip(whole.iter().copied()));
        let (mut by_bin, mut ends) = (numbered.clone(), vec![0; self.bins.count(self.params)]);
        distribute(&numbered, &mut by_bin, &mut ends, |(_, run)| self.bins.of(run.minimizer));
        sorted.text.clear();
        sorted.shares.clear();
        for (bin, share) in buckets(&ends).enumerate().filter(|(_, share)| !share.is_empty()) {
            let share = &by_bin[share];
            self.format.render(batch, self.params, share.iter().copied(), &mut sorted.text);
            let kmers = share.iter().map(|(_, run)| run.kmers(self.params.k)).sum();
            sorted.shares.push((
                bin,
                SplitCounts { kmers, superkmers: share.len() as u64 },
                sorted.text.len(),
            ));
        }
    }

    /// Adds a batch to the bins, and leaves what has to be written in its `writes`.
    fn append(
        &self,
        batch: &Batch,
        split: &mut Split<Sorted>,
        seam: &mut SeamWriter,
        bins: &mut [Bin],
    ) -> Result<()> {
        let (k, Sorted { text, shares, writes }) = (self.params.k, &mut split.work);
        let (parts, full) =
            (Parts::of(batch, &split.runs, k), (BUFFERED.0 / bins.len()).min(BUFFERED.1));
        let mut add = |number: usize, counts: SplitCounts, bytes: &[u8]| {
            let bin = &mut bins[number];
            bin.counts += counts;
            bin.waiting.extend_from_slice(bytes);
            if bin.waiting.len() >= full {
                writes.push(self.take(number, bin)?);
            }
            Ok(())
        };
        let bin_of = |run: Run| self.bins.of(run.minimizer);
        if let Some(run) = parts.continued {
            add(bin_of(run), SplitCounts { kmers: run.kmers(k) - 1, superkmers: 0 }, b"")?;
            seam.resume(batch, &parts, &mut |bytes| {
                add(bin_of(run), SplitCounts::default(), bytes)
            })?;
        }
        let mut start = 0;
        for &(bin, counts, end) in shares.iter() {
            add(bin, counts, &text.bytes()[std::mem::replace(&mut start, end)..end])?;
        }
        let Some(run) = parts.opened else { return Ok(()) };
        add(bin_of(run), SplitCounts { kmers: run.kmers(k), superkmers: 1 }, b"")?;
        seam.open(batch, &parts, split.serial, &mut |bytes| {
            add(bin_of(run), SplitCounts::default(), bytes)
        })
    }

    /// Gives what waits in a bin its place in the file, which is made if it is not there yet.
    fn take(&self, number: usize, bin: &mut Bin) -> Result<Write> {
        let mut bytes = std::mem::take(&mut bin.waiting);
        if bin.length.is_none() {
            self.folder.add(&self.name(number))?;
            bytes.splice(..0, self.format.header(self.params));
        }
        let offset = bin.length.unwrap_or(0);
        bin.length = Some(offset + bytes.len() as u64);
        Ok(Write { bin: number, offset, bytes })
    }

    fn write(&self, Write { bin, offset, bytes }: Write) -> Result<()> {
        let (path, _turn) = (self.folder.join(&self.name(bin)), lock(&self.turns[bin % OPEN]));
        let file = File::options().write(true).open(&path);
        file.and_then(|file| file.write_all_at(&bytes, offset).and(system::close(file)))
            .in_file(path.display())
    }

    fn name(&self, bin: usize) -> String {
        let extension = if self.format == SplitFormat::Kff { "kff" } else { "fa" };
        match self.bins {
            Bins::Even(bins) => {
                format!("bin-{bin:0width$}.{extension}", width = (bins - 1).to_string().len())
            }
            Bins::ByMinimizer => format!("{}.{extension}", self.params.decode(bin as u64)),
        }
    }

    fn manifest(&self, listed: &[usize], bins: &[Bin], kind: Option<Kind>) -> Value {
        let Params { k, m, order, forward } = self.params;
        let bins = Vec::from_iter(listed.iter().map(|&bin| {
            let SplitCounts { kmers, superkmers } = bins[bin].counts;
            json!({"file": self.name(bin), "superkmers": superkmers, "kmers": kmers})
        }));
        json!({"version": MANIFEST_VERSION, "k": k, "m": m, "order": order.name(), "forward": forward, "kind": kind.map(Kind::name), "bins": bins})
    }
}
