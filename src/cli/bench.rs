//! `superk bench`.

use std::os::fd::AsRawFd;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::content::Content;
use super::context::{Context, Summary};
use super::flags::{self, Common, Scratch, between};
use super::plot::{self, Chart, Mark, Scale};
use crate::bench::commands::{Command, Run, Timing, Trial};
use crate::bench::kernels::{self, Kernel};
use crate::bench::simulate::{Set, Simulation};
use crate::error::{Error, InFile, Result};
use crate::gpu::{Choice, Device, Gpu};
use crate::input::Source;
use crate::output::{Codec, Output, ScratchIn, scratch_file};
use crate::system;

/// The answers are timed on the one that is compressed.
const SETS: [(Set, Codec, &str); 4] = [
    (Set::Short, Codec::None, "short reads"),
    (Set::Long, Codec::None, "long reads"),
    (Set::Genome, Codec::None, "genome"),
    (Set::Short, Codec::Gzip, "short, gzip"),
];

#[derive(Args)]
pub(super) struct Arguments {
    /// Sequence files to time the commands on [default: generated short reads, plain and gzip, long
    /// reads and a genome]
    #[arg(value_name = "INPUT")]
    paths: Vec<PathBuf>,
    /// The bases in each generated set; the benchmark set has 3G
    #[arg(long, value_name = "N", default_value = "30M", value_parser = flags::amount)]
    bases: u64,
    /// The most values for the statistical kernels
    #[arg(long, value_name = "N", default_value = "10M", value_parser = flags::amount)]
    values: u64,
    /// The runs of each command, of which the median is shown
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = between(1, 100))]
    runs: usize,
    /// Also write the results as JSON
    #[arg(short = 'o', long, alias = "output", value_name = "FILE")]
    json: Option<PathBuf>,
    /// Draw the results
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    scratch: Scratch,
    #[command(flatten)]
    common: Common,
}

/// The results so far. Each is printed as it comes.
struct Board<'a> {
    context: &'a Context,
    devices: Vec<Device>,
    commands: Vec<Value>,
    kernels: Vec<Value>,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        // The bar would count each of many passes over the files.
        let (paths, quiet) =
            (Some(&self.paths[..]).filter(|paths| !paths.is_empty()), self.common.quiet);
        self.common.quiet = true;
        let mut context = Context::new(&self.common, paths)?;
        if let Some(pipe) = context
            .sources
            .iter()
            .find(|source| source.size().is_none() || source.is_standard_input())
        {
            return Err(Error::Usage(format!(
                "{} cannot be read many times, as bench needs",
                pipe.name
            )));
        }
        if self.values > (system::memory()? / 64) as u64 {
            return Err(Error::Usage(format!("{} values do not fit in memory", self.values)));
        }
        let mut json = context.optional_output(self.json.as_deref(), Content::Json)?;
        let mut chart = context.optional_output(self.plot.as_deref(), Content::Plot)?;
        let gpu = match self.common.device {
            Choice::Cpu => None,
            Choice::Gpu(number) => Some(Gpu::open(number)?),
            Choice::Auto => Gpu::open(None)
                .inspect_err(|reason| {
                    _ = (!quiet).then(|| super::say(format_args!("no GPU: {reason}")))
                })
                .ok(),
        };
        let devices = Vec::from_iter([Device::Cpu].into_iter().chain(gpu.map(Device::Gpu)));
        let names = Vec::from_iter(devices.iter().map(Device::to_string));
        line(format!("{}; {} threads; k=31", names.join(", "), context.options.threads))?;
        let mut board =
            Board { context: &context, devices, commands: Vec::new(), kernels: Vec::new() };
        self.time_commands(&mut board)?;
        board.time_kernels(self.values as usize)?;
        if gpu.is_some() {
            line("\nThe devices agree on every result.".into())?;
        }

        chart.as_mut().map_or(Ok(()), |output| plot::write(&board.charts(), output))?;
        let Board { commands, kernels, .. } = board;
        let totals = vec![("timings", (commands.len() + kernels.len()) as u64)];
        let (version, threads) = (env!("CARGO_PKG_VERSION"), context.options.threads);
        let results = json!({"version": version, "devices": names, "threads": threads, "commands": commands, "kernels": kernels});
        json.as_mut().map_or(Ok(()), |output| output.write(format!("{results:#}\n").as_bytes()))?;
        let parameters = json!({"bases": self.bases, "values": self.values, "runs": self.runs});
        let device = gpu.map_or(Device::Cpu, Device::Gpu);
        context.finish(
            [json, chart].into_iter().flatten(),
            Summary { command: "bench", parameters, device, totals },
        )
    }

    fn time_commands(&self, board: &mut Board) -> Result<()> {
        let (context, folder) = (board.context, self.scratch.folder()?);
        line(
            "\ninput         command  device    read s  compute s   write s   total s   Mbases/s"
                .into(),
        )?;
        let trial = Trial {
            sources: &context.sources,
            options: &context.options,
            device: Device::Cpu,
            pool: &context.pool,
            memory: system::memory()? / 2,
            folder: &folder,
            runs: self.runs,
        };
        if !context.sources.is_empty() {
            return board.time_input(&Source::names(&context.sources), trial, true);
        }
        SETS.into_iter().try_for_each(|(set, codec, name)| {
            let file = scratch_file(&folder)?;
            let copy = file.try_clone().in_file(ScratchIn(&folder))?;
            let mut output = Output::to(copy, ScratchIn(&folder)).compressed(codec);
            Simulation { set, bases: self.bases, seed: 42 }.write(&context.pool, &mut output)?;
            Output::finish([output])?;
            let source = Source::new(format!("/dev/fd/{}", file.as_raw_fd()).as_ref())?;
            board.time_input(name, Trial { sources: &[source], ..trial }, codec == Codec::Gzip)
        })
    }
}

fn line(text: String) -> Result<()> {
    super::print((text + "\n").as_bytes())
}

fn disagreement(what: String) -> Error {
    Error::Internal(format!("the devices disagree on {what}"))
}

impl Board<'_> {
    fn time_input(&mut self, input: &str, trial: Trial, with_answers: bool) -> Result<()> {
        for (command, name) in Command::BASIC {
            self.time_command(input, trial, command, name)?;
        }
        for (command, name) in Command::ANSWERS.into_iter().filter(|_| with_answers) {
            match self.time_command(input, trial, command, name) {
                Err(refusal @ (Error::Usage(_) | Error::Input { .. } | Error::OutOfMemory(_))) => {
                    line(format!("{input:<13} {name:<8} not timed: {refusal}"))?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// On each device.
    fn time_command(
        &mut self,
        input: &str,
        trial: Trial,
        command: Command,
        name: &str,
    ) -> Result<()> {
        let mut first = None;
        for &device in &self.devices {
            let Timing { run, digest } = Trial { device, ..trial }.time(command)?;
            let Run { bases, stages: [read, compute, write] } = run;
            let device = device.id();
            let total = read + compute + write;
            let rate = bases as f64 / total / 1e6;
            line(format!(
                "{input:<13} {name:<8} {device:<6} {read:>9.3} {compute:>10.3} {write:>9.3} {total:>9.3} {rate:>10.0}"
            ))?;
            self.commands.push(json!({
                "input": input, "command": name, "device": device, "bases": bases,
                "read": read, "compute": compute, "write": write, "seconds": total,
            }));
            if *first.get_or_insert(digest) != digest {
                return Err(disagreement(format!("{name} of {input}")));
            }
        }
        Ok(())
    }

    fn time_kernels(&mut self, most: usize) -> Result<()> {
        line("\nkernel       values  device   copy ms  compute ms".into())?;
        let values = kernels::values(most);
        let counts = std::iter::successors(Some(most.min(10_000)), |&count| {
            (count < most).then(|| most.min(10 * count))
        });
        for ((kernel, name), count) in Kernel::ALL
            .into_iter()
            .flat_map(|kernel| counts.clone().map(move |count| (kernel, count)))
        {
            let mut first = None;
            for &device in &self.devices {
                let timing = match device {
                    Device::Cpu => {
                        self.context.pool.install(|| kernels::on_cpu(kernel, &values[..count]))?
                    }
                    Device::Gpu(gpu) => kernels::on_gpu(kernel, &values[..count], gpu)?,
                };
                let (device, copy, compute) = (device.id(), timing.copy, timing.compute);
                line(format!(
                    "{name:<8} {count:>10}  {device:<6} {:>9.3} {:>11.3}",
                    1e3 * copy,
                    1e3 * compute
                ))?;
                self.kernels.push(json!({"kernel": name, "values": count, "device": device, "copy": copy, "compute": compute}));
                if first.as_ref().is_some_and(|first| !timing.agrees(first, kernel, count)) {
                    return Err(disagreement(format!("{name} of {count} values")));
                }
                first = Some(timing);
            }
        }
        Ok(())
    }

    fn charts(&self) -> Vec<Chart> {
        let number = |row: &Value, key: &str| row[key].as_f64().unwrap_or(0.0);
        let mut charts = Vec::from(Command::BASIC.map(|(_, command)| {
            let rows = self.commands.iter().filter(|row| row["command"] == command);
            let on = |device: Device| rows.clone().filter(move |row| row["device"] == device.id());
            let inputs = on(Device::Cpu).map(|row| row["input"].as_str().unwrap_or("").into());
            let rates = |device: &Device| {
                let rates =
                    on(*device).map(|row| number(row, "bases") / number(row, "seconds") / 1e6);
                (device.to_string(), (0..).map(f64::from).zip(rates).collect())
            };
            Chart {
                title: format!("superk {command} at k=31, without start-up"),
                x: ("Input".into(), Scale::Names(inputs.collect())),
                y: ("Mbases a second".into(), Scale::Linear),
                mark: Mark::Bars,
                series: self.devices.iter().map(rates).collect(),
            }
        }));
        charts.extend(Kernel::ALL.map(|(_, kernel)| {
            let mut series = Vec::new();
            for device in &self.devices {
                let rows = self
                    .kernels
                    .iter()
                    .filter(|row| row["kernel"] == kernel && row["device"] == device.id());
                let points = |key: &str| {
                    rows.clone()
                        .map(|row| (number(row, "values"), 1e3 * number(row, key)))
                        .collect()
                };
                series.push((format!("computing on {device}"), points("compute")));
                series.extend(
                    matches!(device, Device::Gpu(_))
                        .then(|| ("copying there and back".into(), points("copy"))),
                );
            }
            Chart {
                title: format!("The {kernel} kernel on doubles"),
                x: ("Values".into(), Scale::Logarithmic),
                y: ("Milliseconds".into(), Scale::Logarithmic),
                mark: Mark::Line,
                series,
            }
        }));
        charts
    }
}
