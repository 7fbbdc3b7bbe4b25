//! Times `split` and `count` within this process, so without a GPU's start-up.

use std::io::{self, BufReader};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::thread;

use rayon::ThreadPool;

use super::{median, seconds};
use crate::count::{CountOptions, Counting};
use crate::dna::{Order, Params};
use crate::error::{InFile, Result};
use crate::gpu::{Choice, Device};
use crate::input::{Options, Reads, Source};
use crate::output::{Destination, Output};
use crate::resources::{Monitor, Runtime};
use crate::split::{self, Counts};
use crate::table;

const K: usize = 31;

#[derive(Clone, Copy)]
pub(crate) enum Command {
    /// `split -k 31 -m 4`
    Split,
    /// `count -k 31 --min-count 2 --format kff`
    Count,
}

impl Command {
    pub const ALL: [(Self, &str); 2] = [(Self::Split, "split"), (Self::Count, "count")];
}

pub(crate) struct Timing {
    pub bases: u64,
    /// The seconds of reading, of computing and of formatting.
    pub stages: [f64; 3],
    /// The CRC-32 and the length of the output.
    pub digest: (u32, u64),
}

pub(crate) struct Trial<'a> {
    /// Regular files, since they are read many times.
    pub sources: &'a [Source],
    pub options: &'a Options,
    pub device: Device,
    pub pool: &'a ThreadPool,
    /// Bytes for `count`.
    pub memory: usize,
    pub folder: &'a Path,
    pub runs: usize,
}

impl Trial<'_> {
    pub fn time(&self, command: Command) -> Result<Timing> {
        let discard = || Destination::new(Some("/dev/null".as_ref()))?.create();
        let mut bases = 0;
        let digest = digest(|output| {
            bases = match command {
                Command::Split => {
                    let reads = self.open()?;
                    self.split(&reads)?.write(split::Format::Fasta, output)?;
                    reads.totals().bases
                }
                Command::Count => self.count(output)?.0,
            };
            Ok(())
        })?;
        let stages = match command {
            // These stages overlap, so each is timed by what it adds to those before.
            Command::Split => {
                let time = |work: &dyn Fn(split::Job) -> Result<()>| {
                    median(self.runs, || seconds(|| work(self.split(&self.open()?)?)))
                };
                let read = time(&|job| job.batches::<()>(1).run(job.pool))?;
                let all = time(&|job| job.write(split::Format::Fasta, &mut discard()?).map(drop))?;
                let split =
                    time(&|job| job.runs::<()>(&mut Counts::default()).run(job.pool))?.min(all);
                [read.min(split), (split - read).max(0.0), all - split]
            }
            Command::Count => {
                let runs = (0..self.runs).map(|_| Ok(self.count(&mut discard()?)?.1));
                let mut runs: Vec<_> = runs.collect::<Result<_>>()?;
                runs.sort_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum()));
                runs[self.runs / 2]
            }
        };
        Ok(Timing { bases, stages, digest })
    }

    fn open(&self) -> Result<Reads> {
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

    /// Returns the bases, and the seconds of each stage.
    fn count(&self, output: &mut Output) -> Result<(u64, [f64; 3])> {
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
        let options = CountOptions::new().k(K).min_count(2).min_quality(self.options.min_quality);
        let mut counting =
            Counting::open(self.sources.to_vec(), self.options.clone(), &options, runtime)?;
        let stages = counting.write(table::Format::Kff, output)?.stages;
        Ok((counting.reads.totals().bases, std::array::from_fn(|stage| stages[stage].1)))
    }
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
