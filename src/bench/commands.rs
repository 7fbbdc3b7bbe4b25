//! Times the commands within this process, so without a GPU's start-up.

use std::io::{self, BufReader};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::thread;

use rayon::ThreadPool;

use super::{answers, median, seconds};
use crate::count::{CountOptions, Counting};
use crate::dna::{Order, Params};
use crate::error::{InFile, Result};
use crate::gpu::{Choice, Device};
use crate::input::{Options, Reads, Source};
use crate::output::{Destination, Output};
use crate::resources::{Monitor, Runtime};
use crate::split::{self, Counts};
use crate::table;

pub(super) const K: usize = 31;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Command {
    /// `split -k 31 -m 4`
    Split,
    /// `count -k 31 --min-count 2 --format kff`
    Count,
    Survey,
    Qv,
    Filter,
    Unitigs,
}

impl Command {
    /// Those that suit any input.
    pub const BASIC: [(Self, &str); 2] = [(Self::Split, "split"), (Self::Count, "count")];
    /// Those that may refuse an input, for its coverage or for the memory that its table takes.
    pub const ANSWERS: [(Self, &str); 4] = [
        (Self::Survey, "survey"),
        (Self::Qv, "qv"),
        (Self::Filter, "filter"),
        (Self::Unitigs, "unitigs"),
    ];
}

pub(crate) struct Run {
    pub bases: u64,
    /// The seconds of reading, of computing and of making the output.
    pub stages: [f64; 3],
}

pub(crate) struct Timing {
    /// The median one.
    pub run: Run,
    /// The CRC-32 and the length of the output.
    pub digest: (u32, u64),
}

#[derive(Clone, Copy)]
pub(crate) struct Trial<'a> {
    /// Regular files, since they are read many times.
    pub sources: &'a [Source],
    pub options: &'a Options,
    pub device: Device,
    pub pool: &'a ThreadPool,
    /// Bytes for counting, and for tables.
    pub memory: usize,
    pub folder: &'a Path,
    pub runs: usize,
}

impl Trial<'_> {
    pub fn time(&self, command: Command) -> Result<Timing> {
        let runtime = Runtime {
            pool: self.pool,
            device: match self.device {
                Device::Cpu => Choice::Cpu,
                Device::Gpu(gpu) => Choice::Gpu(Some(gpu.card.number)),
            },
            memory: Some(self.memory),
            gpu_memory: None,
            folder: self.folder,
            observer: &Monitor::new(),
        };
        let run_once = match command {
            Command::Split => return self.time_split(),
            Command::Count => count,
            Command::Survey => answers::survey_genome,
            Command::Qv => answers::assess,
            Command::Filter => answers::filter,
            Command::Unitigs => answers::compact,
        };
        let digest = digest(|output| run_once(self, runtime, output).map(drop))?;
        let runs = (0..self.runs).map(|_| run_once(self, runtime, &mut discard()?));
        let mut runs: Vec<Run> = runs.collect::<Result<_>>()?;
        runs.sort_by(|a, b| a.stages.iter().sum::<f64>().total_cmp(&b.stages.iter().sum()));
        Ok(Timing { run: runs.swap_remove(self.runs / 2), digest })
    }

    /// The stages overlap, so each is timed by what it adds to those before.
    fn time_split(&self) -> Result<Timing> {
        let reads = self.open()?;
        let digest =
            digest(|output| self.split(&reads)?.write(split::Format::Fasta, output).map(drop))?;
        let time = |work: &dyn Fn(split::Job) -> Result<()>| {
            median(self.runs, || seconds(|| work(self.split(&self.open()?)?)))
        };
        let read = time(&|job| job.batches::<()>(1).run(job.pool))?;
        let all = time(&|job| job.write(split::Format::Fasta, &mut discard()?).map(drop))?;
        let split = time(&|job| job.runs::<()>(&mut Counts::default()).run(job.pool))?.min(all);
        let stages = [read.min(split), (split - read).max(0.0), all - split];
        Ok(Timing { run: Run { bases: reads.totals().bases, stages }, digest })
    }

    pub(super) fn open(&self) -> Result<Reads> {
        Reads::open(self.sources.to_vec(), self.options.clone())
    }

    fn split<'a>(&'a self, reads: &'a Reads) -> Result<split::Job<'a>> {
        Ok(split::Job {
            reads,
            params: Params::new(K, 4, Order::Lex)?,
            device: self.device,
            pool: self.pool,
        })
    }

    pub(super) fn counting<'a>(&self, runtime: Runtime<'a>) -> Result<Counting<'a>> {
        let options =
            CountOptions { parsing: self.options.parsing, ..CountOptions::new().k(K).min_count(2) };
        Counting::open(self.sources.to_vec(), self.options.clone(), &options, runtime)
    }
}

fn count(trial: &Trial, runtime: Runtime, output: &mut Output) -> Result<Run> {
    let mut counting = trial.counting(runtime)?;
    let stages = counting.write(table::Format::Kff, output)?.stages;
    let stages = std::array::from_fn(|stage| stages[stage].1);
    Ok(Run { bases: counting.reads.totals().bases, stages })
}

fn discard() -> Result<Output> {
    Destination::new(Some("/dev/null".as_ref()))?.create()
}

/// The CRC-32 and the length of what `write` puts in an output.
fn digest(write: impl FnOnce(&mut Output) -> Result<()>) -> Result<(u32, u64)> {
    const NAME: &str = "the pipe to the checksum";
    let (reader, writer) = io::pipe().in_file(NAME)?;
    let summing = thread::spawn(move || {
        let mut summed = flate2::CrcReader::new(BufReader::with_capacity(1 << 20, reader));
        io::copy(&mut summed, &mut io::sink()).map(|length| (summed.crc().sum(), length))
    });
    let mut output = Output::to(OwnedFd::from(writer).into(), NAME);
    write(&mut output)?;
    Output::finish([output])?;
    summing.join().expect("summing does not panic").in_file(NAME)
}
