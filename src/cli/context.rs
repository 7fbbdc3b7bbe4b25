//! What every computing command sets up and winds down: inputs, outputs, threads, the progress bar,
//! the summary and the report.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use rayon::ThreadPool;
use serde_json::{Map, Value, json};

use super::content::Content;
use super::flags::{Common, Inputs};
use super::{fallback, say, warn};
use crate::dna::Params;
use crate::error::{Error, Result};
use crate::gpu::{Choice, Device};
use crate::input::{Options, Reads, Source};
use crate::output::{Destination, Output};
use crate::pipeline::{self, available_threads, lock};
use crate::resources::{Observer, Runtime};
use crate::split::{Counts, Job};

pub(super) struct Context {
    pub pool: ThreadPool,
    pub sources: Vec<Source>,
    pub options: Options,
    /// The name and the seconds of each stage, for the report.
    pub stages: Vec<(&'static str, f64)>,
    started: Instant,
    choice: Choice,
    quiet: bool,
    bar: ProgressBar,
    /// The files that no output may replace.
    inputs: Vec<Metadata>,
    /// Those of the sources and of the other inputs, but not of the `@` lists.
    input_names: Vec<Arc<str>>,
    outputs: Vec<Destination>,
    report: Option<Output>,
    /// The bytes that a GPU has inflated, and those that it has parsed.
    read_on_gpu: Mutex<[u64; 2]>,
    /// Those of the reads that were blocks of KFF files.
    kff_blocks: Mutex<u64>,
    /// The warnings so far. Thousands of samples may all have the same.
    warnings: Mutex<HashSet<String>>,
}

/// What a run did, for its summary line and its report.
pub(super) struct Summary {
    pub command: &'static str,
    pub parameters: Value,
    pub device: Device,
    pub totals: Vec<(&'static str, u64)>,
}

impl Context {
    /// Looks up every input, so that a missing one is found before any work. `None` reads nothing.
    pub fn new(common: &Common, paths: Option<&[PathBuf]>) -> Result<Self> {
        let started = Instant::now();
        let (sources, lists) = paths.map(Source::resolve).transpose()?.unwrap_or_default();
        sources.iter().chain(&lists).for_each(fallback::note_input);
        let threads = common.threads.unwrap_or_else(available_threads);
        let bar = progress_bar(sources.iter().map(Source::size).sum(), common.quiet);
        let advanced = bar.clone();
        let mut options = Options {
            threads,
            progress: Arc::new(move |bytes| advanced.inc(bytes)),
            ..Options::default()
        };
        options.chunk_size = common.chunk_size.unwrap_or(options.chunk_size);
        let mut context = Self {
            pool: pipeline::pool(threads)?,
            inputs: sources.iter().chain(&lists).map(|source| source.metadata.clone()).collect(),
            input_names: sources.iter().map(|source| source.name.clone()).collect(),
            sources,
            options,
            stages: Vec::new(),
            started,
            choice: fallback::choice(common.device),
            quiet: common.quiet,
            bar,
            outputs: Vec::new(),
            report: None,
            kff_blocks: Mutex::default(),
            read_on_gpu: Mutex::default(),
            warnings: Mutex::default(),
        };
        context.report_to(common.report.as_deref())?;
        Ok(context)
    }

    pub fn report_to(&mut self, path: Option<&Path>) -> Result<()> {
        self.optional_output(path, Content::Json).map(|report| self.report = report)
    }

    /// A context and its sequence input.
    pub fn reading(common: &Common, inputs: &Inputs) -> Result<(Self, Reads)> {
        let mut context = Self::new(common, Some(&inputs.paths))?;
        context.options.parsing = inputs.parsing.resolve();
        let reads = Reads::open(context.sources.clone(), context.options.clone())?;
        Ok((context, reads))
    }

    /// Keeps every output off an input that is not among the sources, and reports it.
    pub fn protect(&mut self, input: &Source) -> Result<()> {
        fallback::note_input(input);
        self.inputs.push(input.metadata.clone());
        self.input_names.push(input.name.clone());
        self.outputs.iter().try_for_each(|output| output.spare(&input.metadata))
    }

    /// Looks up further inputs that are read apart from the sources, such as a TABLE's.
    pub fn add_inputs(&mut self, paths: &[PathBuf]) -> Result<Vec<Source>> {
        let (added, lists) = Source::resolve(paths)?;
        lists.iter().for_each(fallback::note_input);
        self.inputs.extend(lists.into_iter().map(|list| list.metadata));
        for source in &added {
            if source.is_standard_input() && self.input_names.contains(&source.name) {
                return Err(Error::Usage("standard input can be read only once".into()));
            }
            self.protect(source)?;
            self.bar.inc_length(source.size().unwrap_or(0));
        }
        Ok(added)
    }

    /// No path is standard output.
    pub fn output(&mut self, path: Option<&Path>, content: Content) -> Result<Output> {
        let destination = Destination::new(path)?;
        self.inputs.iter().try_for_each(|input| destination.spare(input))?;
        self.outputs.iter().try_for_each(|other| destination.differ(other))?;
        content.check_name(path)?;
        let output = destination.create()?;
        fallback::note_output(&output);
        self.outputs.push(destination);
        Ok(output)
    }

    pub fn optional_output(
        &mut self,
        path: Option<&Path>,
        content: Content,
    ) -> Result<Option<Output>> {
        path.map(|path| self.output(Some(path), content)).transpose()
    }

    /// `saving` is the processor time, in nanoseconds on one thread, that a GPU takes over.
    pub fn wants_gpu(&self, saving: f64) -> bool {
        self.choice.wants_gpu(saving, self.options.threads)
    }

    /// Starts the GPU if it is wanted.
    pub fn device(&self, saving: f64) -> Result<Device> {
        match self.wants_gpu(saving) {
            true => start(self.choice, &self.bar),
            false => Ok(Device::Cpu),
        }
    }

    /// The device of a command that has no use for a GPU.
    pub fn cpu_only(&self, command: &str) -> Device {
        if matches!(self.choice, Choice::Gpu(_)) && !self.quiet {
            say(format_args!("{command} always runs on the CPU"));
        }
        Device::Cpu
    }

    /// Splitting on the device that does it sooner.
    pub fn job<'a>(&'a self, reads: &'a Reads, params: Params) -> Result<Job<'a>> {
        let device = self.reading_device(reads, crate::split::gpu_saving(params))?;
        Ok(Job { reads, params, device, pool: &self.pool })
    }

    /// The device for work on which a GPU saves so many nanoseconds a base, inflating aside. The
    /// input is fetched while it starts.
    pub fn reading_device(&self, reads: &Reads, saving: f64) -> Result<Device> {
        let saving = reads.estimate(&self.sources).gpu_saving(saving, self.options.threads);
        if !self.wants_gpu(saving) {
            return Ok(Device::Cpu);
        }
        let choice = self.choice;
        let bar = &self.bar;
        thread::scope(|scope| {
            let starting = scope.spawn(|| start(choice, bar));
            let fetched = reads.prefetch(usize::MAX, || starting.is_finished());
            let device = starting.join().expect("starting a GPU does not panic")?;
            fetched.map(|()| device)
        })
    }

    /// What the library may use, with this folder for scratch files and the default bounds on memory.
    pub fn runtime<'a>(&'a self, folder: &'a Path) -> Runtime<'a> {
        Runtime {
            pool: &self.pool,
            device: self.choice,
            memory: None,
            gpu_memory: None,
            folder,
            observer: self,
        }
    }

    pub fn warn(&self, message: impl std::fmt::Display) {
        if lock(&self.warnings).insert(message.to_string()) {
            self.bar.suspend(|| warn(message));
        }
    }

    /// Starts the progress bar anew, for a later stage that reads this many bytes.
    pub fn restart_progress(&self, bytes: u64) {
        self.bar.reset();
        self.bar.set_length(bytes);
    }

    /// Prints a line of the summary.
    pub fn inform(&self, message: impl std::fmt::Display) {
        if !self.quiet {
            self.bar.suspend(|| say(message));
        }
    }

    /// Gives the warnings about an input that has been read, and notes a GPU's part for the report.
    pub fn note_read(&self, reads: &Reads, kmers: Option<u64>) {
        let totals = reads.totals();
        let [inflated, parsed] = &mut *lock(&self.read_on_gpu);
        *inflated += totals.bytes_inflated_on_gpu;
        *parsed += totals.bytes_parsed_on_gpu;
        totals.warnings.iter().for_each(|warning| self.warn(warning));
        kmers.inspect(|&kmers| self.expect_kmers(reads, kmers));
    }

    /// The same for the reads of the summary. Returns the totals that every reading command has.
    pub fn read_totals(&self, reads: &Reads, kmers: Option<u64>) -> Vec<(&'static str, u64)> {
        self.note_read(reads, kmers);
        let totals = reads.totals();
        *lock(&self.kff_blocks) += totals.kff_blocks;
        [("reads", totals.reads), ("bases", totals.bases)]
            .into_iter()
            .chain(kmers.map(|kmers| ("kmers", kmers)))
            .collect()
    }

    /// Warns if there were records, and nothing was found in them.
    pub fn expect_kmers(&self, reads: &Reads, found: u64) {
        if found == 0 && reads.totals().reads > 0 {
            self.warn("found no k-mer: no record has k bases in a row");
        }
    }

    pub fn split_summary(&self, command: &'static str, job: Job, counts: Counts) -> Summary {
        let mut totals = self.read_totals(job.reads, Some(counts.kmers));
        totals.push(("superkmers", counts.superkmers));
        Summary {
            command,
            parameters: super::flags::describe(job.params),
            device: job.device,
            totals,
        }
    }

    /// A total as the summary gives it. The entries of a table are not called reads there.
    fn in_words(&self, key: &str, total: u64) -> String {
        let blocks = *lock(&self.kff_blocks);
        match key {
            "reads" if blocks > 0 && blocks == total => {
                format!("{} KFF blocks", HumanCount(blocks))
            }
            "reads" if blocks > 0 => {
                format!("{} reads, {} KFF blocks", HumanCount(total - blocks), HumanCount(blocks))
            }
            _ => format!("{} {}", HumanCount(total), label(key)),
        }
    }

    /// Writes the report, completes all outputs together and prints the summary.
    pub fn finish(
        mut self,
        outputs: impl IntoIterator<Item = Output>,
        summary: Summary,
    ) -> Result<()> {
        let Summary { command, parameters, device, totals } = summary;
        if let Some(output) = &mut self.report {
            let mut report = Map::new();
            let mut put = |key: &str, value: Value| report.insert(key.into(), value);
            put("version", json!(env!("CARGO_PKG_VERSION")));
            put("command", json!(command));
            put("inputs", self.input_names.iter().map(|name| &**name).collect());
            put("parameters", parameters);
            put("device", json!(device.id()));
            put("threads", json!(self.options.threads));
            totals.iter().for_each(|&(key, total)| _ = put(key, json!(total)));
            if let Device::Gpu(_) = device {
                let [inflated, parsed] = *lock(&self.read_on_gpu);
                put("bytes_inflated_on_gpu", json!(inflated));
                put("bytes_parsed_on_gpu", json!(parsed));
            }
            put("seconds", json!(self.started.elapsed().as_secs_f64()));
            if !self.stages.is_empty() {
                put("stages", self.stages.iter().copied().collect());
            }
            output.write(format!("{:#}\n", Value::from(report)).as_bytes())?;
        }
        Output::finish(outputs.into_iter().chain(self.report.take()))?;
        self.bar.finish_and_clear();
        if !self.quiet {
            let totals =
                Vec::from_iter(totals.iter().map(|&(key, total)| self.in_words(key, total)));
            say(format_args!(
                "{} in {:.2} s on {device}",
                totals.join(", "),
                self.started.elapsed().as_secs_f64()
            ));
        }
        Ok(())
    }
}

impl Observer for Context {
    fn warn(&self, message: &str) {
        Context::warn(self, message);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn start(choice: Choice, bar: &ProgressBar) -> Result<Device> {
    let device = choice.start(|warning| bar.suspend(|| warn(warning)))?;
    fallback::note_device(choice, device);
    Ok(device)
}

/// A total's key in words.
pub(super) fn label(key: &str) -> String {
    key.replace("n50", "bases as N50")
        .replace("superkmers", "super-k-mers")
        .replace("kmers", "k-mers")
        .replace('_', " ")
}

/// It draws only on a terminal. Without a total size there is no time left to show.
fn progress_bar(size: Option<u64>, quiet: bool) -> ProgressBar {
    let (bar, template) = match size {
        _ if quiet => return ProgressBar::hidden(),
        Some(size) => (
            ProgressBar::new(size),
            "{wide_bar} {bytes}/{total_bytes} at {bytes_per_sec}, {eta} left",
        ),
        None => (ProgressBar::new_spinner(), "{spinner} {bytes} at {bytes_per_sec}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
