//! Times `split` and `count` within this process, so without a GPU's start-up.

use std::io::{self, BufReader};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::thread;

use rayon::ThreadPool;

use super::{median, seconds};
use crate::count::{self, Memory};
use crate::dna::{Order, Params};
use crate::error::{InFile, Result};
use crate::gpu::Device;
use crate::input::{Options, Reads, Source};
use crate::output::{Destination, Output};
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
        let (reads, discard) =
            (self.open()?, || Destination::new(Some("/dev/null".as_ref()))?.create());
        let digest = digest(|output| match command {
            Command::Split => self.split(&reads)?.write(split::Format::Fasta, output).map(drop),
            Command::Count => self.count(&reads, output).map(drop),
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
                let runs = (0..self.runs).map(|_| self.count(&self.open()?, &mut discard()?));
                let mut runs: Vec<_> = runs.collect::<Result<_>>()?;
                runs.sort_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum()));
                runs[self.runs / 2]
            }
        };
        Ok(Timing { bases: reads.totals().bases, stages, digest })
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

    fn count(&self, reads: &Reads, output: &mut Output) -> Result<[f64; 3]> {
        let Self { device, folder, .. } = *self;
        let memory =
            Memory::divide(self.memory, self.options.threads, matches!(device, Device::Gpu(_)));
        let job = count::Job {
            reads,
            read_ahead: count::ReadAhead::default(),
            k: K,
            forward: false,
            kept: 2..=u32::MAX,
            device,
            memory,
            folder,
        };
        let stages = job.run(Some((table::Format::Kff, output)))?.stages;
        Ok(std::array::from_fn(|stage| stages[stage].1))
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
