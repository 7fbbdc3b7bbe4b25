//! Chooses the device of a count, divides its memory, and moves it to the CPU if a card fails.

use std::ops::RangeInclusive;
use std::thread;
use std::time::Instant;

use super::{CountOptions, Counted, GPU_K, Job, Memory, ReadAhead};
use crate::dna::Params;
use crate::error::{Error, Result};
use crate::gpu::{Choice, Device, LEAST_MEMORY};
use crate::input::{Options, Reads, Source, Strands};
use crate::output::Output;
use crate::resources::{Runtime, Stage};
use crate::table::{Format, saturation_warning};

/// The nanoseconds a base of processor time that counting on a GPU saves.
const GPU_SAVING: f64 = 12.0;

/// The fewest bytes of host memory that counting keeps to. Under `auto`, the CPU counts if they are
/// too few for a card's driver.
pub(crate) fn least_memory(device: Choice) -> usize {
    Memory::least(matches!(device, Choice::Gpu(_)))
}

/// Sequences from memory have no sources.
fn can_read_again(sources: &[Source]) -> bool {
    !sources.is_empty() && sources.iter().all(Source::can_be_read_again)
}

/// Input that is ready to be counted, once.
pub(crate) struct Counting<'a> {
    pub reads: Reads,
    pub params: Params,
    /// The bytes of host memory to keep within.
    pub memory: usize,
    kept: RangeInclusive<u32>,
    sources: Vec<Source>,
    input: Options,
    read_ahead: ReadAhead,
    runtime: Runtime<'a>,
}

impl<'a> Counting<'a> {
    /// Of `input`, the size of chunks and the progress are used.
    pub fn open(
        sources: Vec<Source>,
        input: Options,
        options: &CountOptions,
        runtime: Runtime<'a>,
    ) -> Result<Self> {
        options.check()?;
        if runtime.gpu_memory.is_some_and(|bytes| bytes < LEAST_MEMORY) {
            let least = LEAST_MEMORY >> 20;
            return Err(Error::Usage(format!("--gpu-memory must be at least {least} MiB")));
        }
        let memory = runtime.host_memory()?;
        let decoders = Memory::decoders(memory, runtime.threads());
        let counts = options.input_counts();
        let input = Options { parsing: options.parsing, threads: decoders, counts, ..input };
        let reads = Reads::open(sources.clone(), input.clone())?;
        let k = options.k_given(reads.k());
        let strands = options.strands(&reads);
        reads.vet_tables(strands, true)?;
        let params = super::params(k, strands == Strands::Forward)?;
        if k > GPU_K && matches!(runtime.device, Choice::Gpu(_)) {
            return Err(Error::Usage(format!(
                "a GPU counts up to k={GPU_K}; use --device cpu for k={k}"
            )));
        }
        let read_ahead = ReadAhead::new(Memory::read_ahead(memory), runtime);
        Ok(Self {
            reads,
            params,
            memory,
            kept: options.kept(),
            sources,
            input,
            read_ahead,
            runtime,
        })
    }

    /// Adds sequences from memory, if there are no sources. `progress` is told of their bytes.
    pub fn add_sequences(
        &mut self,
        sequences: impl IntoIterator<Item = impl AsRef<[u8]>>,
        progress: impl Fn(u64),
    ) -> Result<()> {
        self.read_ahead.add_sequences(sequences, self.params.k, |bytes| {
            progress(bytes);
            self.runtime.observer.check()
        })
    }

    /// Counts into a table.
    pub fn table(&mut self) -> Result<Counted> {
        let device = self.start_device()?;
        let counted = self.run_on(device).or_else(|error| self.recover(device, error))?;
        if let Some(warning) = saturation_warning(counted.histogram.saturated()) {
            self.runtime.observer.warn(&warning);
        }
        Ok(counted)
    }

    /// Counts without keeping any k-mer, so the table is empty.
    pub fn histogram(&mut self) -> Result<Counted> {
        self.kept = RangeInclusive::new(1, 0);
        self.table()
    }

    /// Counts, and writes the table.
    pub fn write(&mut self, format: Format, output: &mut Output) -> Result<Counted> {
        let mut counted = self.table()?;
        let mut started = Instant::now();
        let mut writer = counted.table.writer(format, output, self.runtime.folder);
        if let Err(error) = counted.table.write_entries(&mut writer, self.runtime) {
            if writer.has_begun() {
                return Err(error);
            }
            let device = counted.device;
            drop(counted);
            counted = self.recover(device, error)?;
            started = Instant::now();
            counted.table.write_entries(&mut writer, self.runtime)?;
        }
        writer.finish()?;
        counted.stages.push(("write", started.elapsed().as_secs_f64()));
        Ok(counted)
    }

    /// While a GPU starts, the input is read ahead.
    fn start_device(&mut self) -> Result<Device> {
        let runtime = self.runtime;
        let suits_gpu = self.params.k <= GPU_K && self.memory >= Memory::least(true);
        let saving = if suits_gpu { self.gpu_saving() } else { 0.0 };
        if !runtime.device.wants_gpu(saving, runtime.threads()) {
            return Ok(Device::Cpu);
        }
        let threads = self.divide_memory(true).threads;
        let device = thread::scope(|scope| {
            let starting =
                scope.spawn(|| runtime.device.start(|warning| runtime.observer.warn(&warning)));
            let has_started = || starting.is_finished() || runtime.observer.check().is_err();
            let outcome =
                self.read_ahead.fill(&self.reads, self.params, runtime.pool, threads, has_started);
            let device = starting.join().expect("starting a GPU does not panic")?;
            outcome.map(|()| device)
        })?;
        if self.may_fall_back(device) && !can_read_again(&self.sources) {
            self.read_ahead.keep_all();
        }
        Ok(device)
    }

    /// The nanoseconds of processor time that a GPU would take over.
    fn gpu_saving(&self) -> f64 {
        let on_sources =
            self.reads.estimate(&self.sources).gpu_saving(GPU_SAVING, self.runtime.threads());
        on_sources + GPU_SAVING * self.read_ahead.letters() as f64
    }

    fn divide_memory(&self, on_gpu: bool) -> Memory {
        let total = self.memory.saturating_sub(self.read_ahead.most_bytes());
        Memory {
            card: self.runtime.gpu_memory.unwrap_or(usize::MAX),
            ..Memory::divide(total, self.input.threads, self.runtime.threads(), on_gpu)
        }
    }

    fn run_on(&self, device: Device) -> Result<Counted> {
        let on_gpu = matches!(device, Device::Gpu(_));
        if self.memory < Memory::least(on_gpu) {
            let least = Memory::least(on_gpu) >> 20;
            let warning =
                format!("counting on {device} may take {least} MiB, which is more than --memory");
            self.runtime.observer.warn(&warning);
        }
        self.runtime.observer.begin(Stage::Reading);
        let job = Job {
            reads: &self.reads,
            read_ahead: &self.read_ahead,
            params: self.params,
            kept: self.kept.clone(),
            device,
            memory: self.divide_memory(on_gpu),
            runtime: self.runtime,
        };
        job.run()
    }

    fn may_fall_back(&self, device: Device) -> bool {
        self.runtime.device == Choice::Auto && matches!(device, Device::Gpu(_))
    }

    /// Counts again on the CPU, if the error is that of a card that was not asked for.
    fn recover(&mut self, device: Device, error: Error) -> Result<Counted> {
        let is_of_card =
            matches!(error, Error::Device(_) | Error::OutOfMemory(_) | Error::Internal(_));
        if !is_of_card || !self.may_fall_back(device) {
            return Err(error);
        }
        let lost = || {
            Error::Device(format!("{error}; a pipe cannot be read again, so run with --device cpu"))
        };
        let opened = self.sources.len() - self.reads.unopened();
        if can_read_again(&self.sources[..opened]) {
            self.reads = self.reads.reopen(self.sources.clone())?;
            self.read_ahead = ReadAhead::new(0, self.runtime);
        } else if !self.read_ahead.is_complete() {
            return Err(lost());
        }
        self.runtime.observer.warn(&format!("using the CPU, since {device} failed: {error}"));
        let counted = self.run_on(Device::Cpu)?;
        if !self.sources.is_empty() && self.read_ahead.letters() != self.reads.totals().bases {
            // The card took some of the input by a way that leaves no copy.
            return Err(lost());
        }
        Ok(counted)
    }
}
