//! What every computing command sets up and winds down: its inputs and outputs, the progress bar,
//! the summary and the report.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use indicatif::{HumanCount, ProgressBar, ProgressFinish};
use serde_json::{Value, json};
use superk::{
    Account, Destinations, DeviceChoice, Event, InputTotals, Monitor, Operands, Output, Resources,
    Sample, Sheet, Verdict, Warning,
};

use super::content::Content;
use super::flags::{Bounds, Common};
use super::progress::Meter;
use super::terminal::{Result, say, with_flags};

/// With more samples than this, the summary leaves their verdicts to the report.
const MOST_VERDICTS: usize = 12;

pub(super) struct Context {
    pub resources: Resources,
    monitor: Monitor,
    started: Instant,
    choice: DeviceChoice,
    quiet: bool,
    bar: ProgressBar,
    destinations: Destinations,
    inputs: Vec<String>,
    report: Option<Output>,
    /// As they were printed.
    warnings: Arc<Mutex<Vec<String>>>,
}

/// What a run did, for its summary line and its report.
pub(super) struct Summary {
    pub command: &'static str,
    /// A JSON object.
    pub parameters: Value,
    /// What was read, if the summary begins with that.
    pub input: Option<InputTotals>,
    pub totals: Vec<(&'static str, u64)>,
}

impl Context {
    pub fn new(common: &Common, bounds: &Bounds) -> Result<Self> {
        let started = Instant::now();
        let bar = if common.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let bar = bar.with_finish(ProgressFinish::AndClear);
        let warnings = Arc::default();
        let monitor = Monitor::with_listener(listener(bar.clone(), Arc::clone(&warnings)));
        let mut context = Self {
            resources: bounds.apply(common.resources())?.monitor(&monitor),
            monitor,
            started,
            choice: common.device,
            quiet: common.quiet,
            bar,
            destinations: Destinations::new(),
            inputs: Vec::new(),
            report: None,
            warnings,
        };
        if let Some(reference) = common.cram_reference.as_ref().and_then(|it| it.metadata().ok()) {
            context.destinations.protect(&reference)?;
        }
        context.report_to(common.report.as_deref())?;
        Ok(context)
    }

    pub fn report_to(&mut self, path: Option<&Path>) -> Result<()> {
        self.optional_output(path, Content::Json).map(|report| self.report = report)
    }

    /// Looks up inputs, so that a missing one is found before any work, and no output replaces one.
    pub fn operands<'a>(
        &mut self,
        arguments: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Operands> {
        let operands = Operands::new(arguments)?;
        operands.metadata().try_for_each(|input| self.destinations.protect(input))?;
        self.inputs.extend(operands.paths().map(String::from));
        Ok(operands)
    }

    /// Looks up inputs as `operands` does, to be read as one.
    pub fn sample<'a>(
        &mut self,
        arguments: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Sample> {
        Ok(self.operands(arguments)?.into_sample().expect("no argument is standard input"))
    }

    /// Reads a sample sheet, and looks up its files as `operands` does.
    pub fn sheet(&mut self, path: &Path) -> Result<Vec<Sample>> {
        let sheet = Sheet::read(path)?;
        sheet.metadata().try_for_each(|input| self.destinations.protect(input))?;
        sheet.warnings.into_iter().for_each(|warning| self.warn(warning));
        self.inputs.extend(sheet.samples.iter().flat_map(Sample::paths));
        Ok(sheet.samples)
    }

    /// No path is standard output.
    pub fn output(&mut self, path: Option<&Path>, content: Content) -> Result<Output> {
        content.check_name(path)?;
        self.destinations.create(path)
    }

    pub fn optional_output(
        &mut self,
        path: Option<&Path>,
        content: Content,
    ) -> Result<Option<Output>> {
        path.map(|path| self.output(Some(path), content)).transpose()
    }

    /// Says that work has no use for a GPU, if one was asked for and none was used.
    pub fn note_cpu_only(&self, work: &str) {
        if matches!(self.choice, DeviceChoice::Gpu(_)) && self.account().device == "cpu" {
            self.inform(format_args!("{work} always runs on the CPU"));
        }
    }

    pub fn account(&self) -> Account {
        self.monitor.account()
    }

    pub fn warn(&self, warning: impl Into<Warning>) {
        self.monitor.warn(warning);
    }

    /// Prints a line of the summary.
    pub fn inform(&self, message: impl std::fmt::Display) {
        if !self.quiet {
            self.bar.suspend(|| say(message));
        }
    }

    /// Writes the report, completes all outputs together and prints the summary.
    pub fn finish(
        mut self,
        outputs: impl IntoIterator<Item = Output>,
        mut summary: Summary,
    ) -> Result<()> {
        let account = self.account();
        if account.hpc {
            summary.parameters["hpc"] = json!(true);
        }
        if let Some(mut report) = self.report.take() {
            report.write(format!("{:#}\n", self.report(&summary, &account)).as_bytes())?;
            self.report = Some(report);
        }
        Output::finish(outputs.into_iter().chain(self.report.take()))?;
        self.bar.finish_and_clear();
        match &account.samples[..] {
            few if few.len() <= MOST_VERDICTS => {
                few.iter().for_each(|verdict| self.inform(verdict))
            }
            many => self.inform(tally(many)),
        }
        if summary.parameters["forward"] == true {
            self.inform("k-mers are forward: their two strands are kept apart");
        }
        if account.hpc {
            self.inform("k-mers are homopolymer-compressed: each run of one base is a single base");
        }
        let read = summary.input.map(read_in_words);
        let totals = summary
            .totals
            .iter()
            .map(|&(key, total)| format!("{} {}", HumanCount(total), label(key)));
        let totals = Vec::from_iter(read.into_iter().chain(totals)).join(", ");
        let at_k =
            summary.parameters["k"].as_u64().map(|k| format!(" at k={k}")).unwrap_or_default();
        let seconds = self.started.elapsed().as_secs_f64();
        self.inform(format_args!("{totals}{at_k} in {seconds:.2} s on {}", account.device_name));
        Ok(())
    }

    fn report(&self, summary: &Summary, account: &Account) -> Value {
        let mut report = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "command": summary.command,
            "inputs": self.inputs,
            "parameters": summary.parameters,
            "device": account.device,
            "threads": self.resources.thread_count(),
        });
        if !account.samples.is_empty() {
            report["parameters"]["samples"] = account.samples.iter().map(describe).collect();
        }
        let read =
            summary.input.iter().flat_map(|input| [("reads", input.reads), ("bases", input.bases)]);
        for (key, total) in read.chain(summary.totals.iter().copied()) {
            report[key] = json!(total);
        }
        if account.device != "cpu" {
            report["bytes_inflated_on_gpu"] = json!(account.bytes_inflated_on_gpu);
            report["bytes_parsed_on_gpu"] = json!(account.bytes_parsed_on_gpu);
            report["bytes_deflated_on_gpu"] = json!(account.bytes_deflated_on_gpu);
        }
        report["seconds"] = json!(self.started.elapsed().as_secs_f64());
        if !account.stages.is_empty() {
            report["stages"] = account.stages.iter().copied().collect();
        }
        report["warnings"] = json!(*self.warnings.lock().expect("printing does not panic"));
        report
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Moves the bar, and prints each warning as it comes.
fn listener(bar: ProgressBar, warnings: Arc<Mutex<Vec<String>>>) -> impl Fn(Event) + Send + Sync {
    let meter = Meter::new(bar.clone());
    move |event| match event {
        Event::Progress(progress) if !bar.is_hidden() => meter.show(progress),
        Event::Warning(warning) => {
            let message = with_flags(warning, warning.settings);
            bar.suspend(|| say(format_args!("warning: {message}")));
            warnings.lock().expect("printing does not panic").push(message);
        }
        _ => {}
    }
}

fn describe(verdict: &Verdict) -> Value {
    let Verdict { files, kind, min_count, solid, .. } = verdict;
    json!({"files": files, "kind": kind.map(superk::Kind::name), "min_count": min_count, "solid": solid})
}

/// The verdicts on many samples, in one line.
fn tally(verdicts: &[Verdict]) -> String {
    let joined = verdicts.iter().filter(|verdict| verdict.files.len() > 1).count();
    let thinned = verdicts.iter().filter(|verdict| verdict.min_count > 1).count();
    format!(
        "of {} samples, {joined} have several files, and {thinned} lose their rarest k-mers; \
         --report lists each",
        verdicts.len()
    )
}

/// The entries of a table are not called reads.
fn read_in_words(InputTotals { reads, bases, kff_blocks, .. }: InputTotals) -> String {
    let in_words = |count, noun| match count {
        1 => format!("1 {noun}"),
        _ => format!("{} {noun}s", HumanCount(count)),
    };
    let records = match (reads - kff_blocks, kff_blocks) {
        (reads, 0) => in_words(reads, "read"),
        (0, blocks) => in_words(blocks, "KFF block"),
        (reads, blocks) => {
            format!("{}, {}", in_words(reads, "read"), in_words(blocks, "KFF block"))
        }
    };
    format!("{records}, {} bases", HumanCount(bases))
}

/// A total's key in words.
pub(super) fn label(key: &str) -> String {
    key.replace("n50", "bases as N50")
        .replace("superkmers", "super-k-mers")
        .replace("kmers", "k-mers")
        .replace('_', " ")
}
