//! A command's TABLE arguments: KFF tables, or sequences that are counted on the spot.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::{Arg, Args};
use serde_json::{Value, json};

use super::context::Context;
use super::fallback;
use super::flags::{self, Scratch, between};
use super::parsing::ParsingFlags;
use crate::count::{CountOptions, Counting};
use crate::dna::MAX_K;
use crate::error::{Error, Result};
use crate::gpu::Device;
use crate::input::{Options, Reads, Source};
use crate::resources::Runtime;
use crate::spill::{SpillFile, SpillPolicy};
use crate::table::{Index, IndexPlan, Table};

/// The bounds on memory.
#[derive(Args)]
pub(super) struct Memory {
    /// The most host memory to use, such as 500M or 8G [default: half of what is allowed]
    #[arg(long, value_name = "SIZE", value_parser = flags::size)]
    memory: Option<usize>,
    /// The most GPU memory to use [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = flags::size)]
    gpu_memory: Option<usize>,
}

impl Memory {
    pub fn runtime<'a>(&self, context: &'a Context, folder: &'a Path) -> Runtime<'a> {
        Runtime { memory: self.memory, gpu_memory: self.gpu_memory, ..context.runtime(folder) }
    }
}

/// Gives the argument `k` the help of a command with this default.
pub(super) fn with_default_k(k: usize) -> impl FnOnce(Arg) -> Arg {
    move |argument| {
        argument
            .help(format!("Length of a k-mer, up to 256 [default: that of a KFF table, else {k}]"))
    }
}

/// The options of `count`.
#[derive(Args)]
#[command(next_help_heading = "Tables")]
pub(super) struct TableOptions {
    #[arg(short, value_parser = between(1, MAX_K))]
    k: Option<usize>,
    /// Count words as they are read, not in their canonical spelling
    #[arg(long)]
    forward: bool,
    /// Use only the k-mers of a table that occur at least this often
    #[arg(long, value_name = "N", default_value_t = 1)]
    min_count: u32,
    /// Use only the k-mers of a table that occur at most this often
    #[arg(long, value_name = "N")]
    max_count: Option<u64>,
    /// Take no files or reads for mates
    #[arg(long)]
    pub unpaired: bool,
    #[command(flatten)]
    pub parsing: ParsingFlags,
    #[command(flatten)]
    memory: Memory,
    #[command(flatten)]
    scratch: Scratch,
}

/// The files of one TABLE, which `Context::add_inputs` gives.
pub(super) type TableFiles = Vec<Source>;

enum Waiting {
    Opened(Box<Table>, Source),
    Uncounted(TableFiles),
}

/// The TABLEs of a run, to be taken one at a time. They agree in k and in their strands.
pub(super) struct Tables<'a> {
    pub runtime: Runtime<'a>,
    /// The card on which one has been counted, if any.
    pub device: Device,
    /// Its k is `None` until a table or `-k` has settled it.
    options: CountOptions,
    /// Whether a table has settled the strands.
    has_strands: bool,
    waiting: std::vec::IntoIter<Waiting>,
    context: &'a Context,
}

impl TableOptions {
    pub fn folder(&self) -> Result<PathBuf> {
        self.scratch.folder()
    }

    pub fn runtime<'a>(&self, context: &'a Context, folder: &'a Path) -> Runtime<'a> {
        self.memory.runtime(context, folder)
    }

    /// Opens the KFF tables, and counts nothing yet.
    pub fn open<'a>(
        &self,
        arguments: Vec<TableFiles>,
        default_k: usize,
        context: &'a Context,
        folder: &'a Path,
    ) -> Result<Tables<'a>> {
        let mut options = CountOptions {
            k: self.k,
            default_k,
            forward: self.forward,
            min_count: self.min_count,
            max_count: self.max_count.and_then(|count| count.try_into().ok()).unwrap_or(u32::MAX),
            parsing: self.parsing.resolve(),
            ..CountOptions::new()
        };
        options.check()?;
        let mut waiting = Vec::new();
        let mut opened = Vec::new();
        let copies = SpillFile::new(&SpillPolicy::new(0, folder));
        for mut files in arguments {
            waiting.push(match open_table(&files, &copies)? {
                Some(table) => {
                    opened.push(table.clone());
                    Waiting::Opened(Box::new(table), files.remove(0))
                }
                None => Waiting::Uncounted(files),
            });
        }
        Table::check_alike(&opened)?;
        if let Some(Table { name, k, forward, .. }) = opened.first() {
            if let Some(other) = self.k.filter(|other| other != k) {
                return Err(Error::Usage(format!("{name} holds {k}-mers, but -k is {other}")));
            }
            if self.forward && !forward {
                return Err(Error::Usage(format!(
                    "{name} holds canonical k-mers, so --forward cannot tell their strands apart"
                )));
            }
            options = options.k(*k).forward(*forward);
        }
        Ok(Tables {
            runtime: self.runtime(context, folder),
            device: Device::Cpu,
            options,
            has_strands: !opened.is_empty(),
            waiting: waiting.into_iter(),
            context,
        })
    }
}

/// `None` for what has to be counted: sequences, a KFF file that is no sorted table, several files,
/// or a pipe, which cannot be looked into twice.
fn open_table(files: &[Source], copies: &SpillFile) -> Result<Option<Table>> {
    let [file] = files else { return Ok(None) };
    Table::open_if_sorted(file, &Options::default(), copies)
}

impl Tables<'_> {
    /// The counts that are used. A KFF table from `next` still has the others.
    pub fn kept(&self) -> RangeInclusive<u32> {
        self.options.kept()
    }

    /// The next table, counted if need be. There must be one.
    pub fn next(&mut self) -> Result<Table> {
        let input = self.context.options.clone();
        let files = match self.waiting.next().expect("a command knows its tables") {
            Waiting::Opened(table, file) => {
                (input.progress)(file.size().unwrap_or(0));
                return Ok(*table);
            }
            Waiting::Uncounted(files) => files,
        };
        let mut counting = Counting::open(files, input, &self.options, self.runtime)?;
        let forward = counting.params.forward;
        if self.has_strands && forward != self.options.forward {
            return Err(Error::Usage(format!(
                "{} holds forward k-mers, unlike the other tables; see --forward",
                counting.reads.name
            )));
        }
        self.options.forward = forward;
        self.has_strands = true;
        let counted = counting.table()?;
        self.context.note_read(&counting.reads, Some(counted.kmers));
        self.options.k = Some(counted.table.k);
        if let Device::Gpu(_) = counted.device {
            self.device = counted.device;
            fallback::note_device(self.runtime.device, counted.device);
        }
        Ok(Table { name: counting.reads.name.clone(), ..counted.table })
    }

    /// The device on which to look up the k-mers of `reads`, which are the context's sources, if a
    /// GPU saves so many nanoseconds a base.
    pub fn device_for(&self, reads: &Reads, saving: f64) -> Result<Device> {
        match self.device {
            Device::Cpu => self.context.reading_device(reads, saving),
            card => Ok(card),
        }
    }

    /// The index of one of the tables, whose user needs `extra_bytes` for each k-mer.
    pub fn index(&self, table: Table, device: Device, extra_bytes: usize) -> Result<Index> {
        Index::build(table, &IndexPlan { device, kept: self.kept(), extra_bytes }, self.runtime)
    }

    /// The parameters as a report gives them, once a table has been taken.
    pub fn parameters(&self) -> Value {
        let CountOptions { k, forward, min_count, max_count, .. } = self.options;
        json!({"k": k, "forward": forward, "min_count": min_count, "max_count": max_count})
    }
}
