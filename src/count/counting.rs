//! The count of one sample, from its input to its table: its kind, and the counts that are kept.

use super::memory::Memory;
use super::{Column, CountOptions, Counter, Counts};
use crate::error::Result;
use crate::gpu::{Choice, Device};
use crate::input::{Options, Reads, Source, Strands};
use crate::kind::Kind;
use crate::output::{Output, Sink};
use crate::resources::Runtime;
use crate::spill::SpillFile;
use crate::table::{self, FastaRecords, Floor, Format, Histogram, Table};

/// The sample's number among the inputs of its counter.
const SAMPLE: usize = 0;

/// The fewest bytes of host memory that counting keeps to. Under `auto`, the CPU counts if they are
/// too few for a card's driver.
pub(crate) fn least_memory(device: Choice) -> usize {
    Memory::least(matches!(device, Choice::Gpu(_)))
}

/// Opens inputs to be counted, and reads no more than their start.
pub(crate) fn open_input(
    sources: Vec<Source>,
    options: &CountOptions,
    runtime: Runtime,
) -> Result<Reads> {
    Source::check_distinct(&sources)?;
    let input = Options {
        threads: Memory::decoders(runtime.host_memory()?, runtime.threads()),
        counts: options.input_counts(),
        are_dumps: options.are_dumps,
        ..runtime.input(options.parsing)
    };
    Reads::open(sources, input)
}

/// The result of counting one sample.
pub(crate) struct Counted {
    pub table: Table,
    /// The histogram of all k-mers, whether kept or not.
    pub histogram: Histogram,
    /// The k-mers that were read, with their weights.
    pub kmers: u64,
    pub device: Device,
    /// The lowest count that the table keeps.
    pub min_count: u32,
}

/// Which k-mers become the table.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    /// Those that the options keep.
    Kept,
    Nothing,
    /// Those from a count on, at the rate of sampling for the number of k-mers read.
    Sample {
        sampling: &'a dyn Fn(u64) -> u32,
        lowest: u32,
    },
}

/// Input that is ready to be counted, once.
pub(crate) struct Counting<'a> {
    pub reads: Reads,
    pub k: usize,
    forward: bool,
    floor: Floor,
    max_count: u32,
    needs_order: bool,
    /// The input's kind, if the caller has stated it.
    kind: Option<Kind>,
    counter: Counter<'a>,
    /// Whether the counter has all of the input.
    is_read: bool,
    runtime: Runtime<'a>,
}

impl<'a> Counting<'a> {
    pub fn open(
        sources: Vec<Source>,
        options: &CountOptions,
        runtime: Runtime<'a>,
    ) -> Result<Self> {
        options.check()?;
        Self::new(open_input(sources, options, runtime)?, options, runtime)
    }

    /// `reads` come from `open_input`.
    pub fn new(reads: Reads, options: &CountOptions, runtime: Runtime<'a>) -> Result<Self> {
        let k = options.k_given(reads.k());
        let strands = options.strands(&reads);
        reads.vet_tables(strands, true)?;
        let forward = strands == Strands::Forward;
        Ok(Self {
            counter: Counter::new(k, forward, &reads.sources, runtime)?,
            reads,
            k,
            forward,
            floor: options.floor.unwrap_or(Floor::NONE),
            max_count: options.max_count,
            needs_order: options.needs_order,
            kind: options.kind,
            is_read: false,
            runtime,
        })
    }

    /// Takes sequences from memory as the input, if there are no sources.
    pub fn add_sequences(
        &mut self,
        sequences: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<()> {
        self.is_read = true;
        self.counter.add_sequences(sequences).map(drop)
    }

    /// Counts into a table.
    pub fn table(&mut self) -> Result<Counted> {
        self.count_for(Wanted::Kept, &mut (), |_, (), _| Ok(()))
    }

    /// Counts without keeping any k-mer, so the table is empty.
    pub fn histogram(&mut self) -> Result<Counted> {
        self.count_for(Wanted::Nothing, &mut (), |_, (), _| Ok(()))
    }

    /// Counts, and keeps the k-mers with counts from `lowest` on that pass
    /// [`is_sampled`](super::is_sampled). `sampling` gives its rate for the number of k-mers read.
    pub fn sampled(&mut self, sampling: impl Fn(u64) -> u32, lowest: u32) -> Result<Counted> {
        self.count_for(Wanted::Sample { sampling: &sampling, lowest }, &mut (), |_, (), _| Ok(()))
    }

    /// Counts, and writes the table.
    pub fn write(&mut self, format: Format, output: &mut Output) -> Result<Counted> {
        self.count_for(Wanted::Kept, output, |counted, output, runtime| {
            runtime
                .monitor
                .timed("write", || counted.table.write(format, output, runtime))
                .map(drop)
        })
    }

    /// Counts, and lets `deliver` feed a sink. The CPU does both again if a card fails in either.
    fn count_for<S: Sink>(
        &mut self,
        wanted: Wanted,
        sink: &mut S,
        deliver: impl Fn(&Counted, &mut S, Runtime) -> Result<()>,
    ) -> Result<Counted> {
        self.runtime.with_fallback(
            &mut (&mut *self, sink),
            |(counting, sink), runtime| {
                let counted = counting.count(wanted, runtime)?;
                deliver(&counted, sink, runtime).map(|()| counted)
            },
            |(counting, sink)| Ok(sink.start_over() && counting.start_over()?),
        )
    }

    fn count(&mut self, wanted: Wanted, runtime: Runtime<'a>) -> Result<Counted> {
        if !self.is_read {
            self.counter = Counter::new(self.k, self.forward, &self.reads.sources, runtime)?;
            self.counter.read(&self.reads)?;
            self.is_read = true;
        }
        let makeup = self.reads.totals().makeup;
        let known = self.kind.or(makeup.kind());
        let kind_of = |spectrum: &Histogram| {
            known.unwrap_or_else(|| table::judge(spectrum, FastaRecords::of(&makeup)))
        };
        let (mut counts, min_count) = match (wanted, self.floor.settled(known)) {
            (Wanted::Kept, Some(lowest)) => (self.finish(self.keeping(lowest))?, lowest),
            (Wanted::Kept, None) => self.count_with_open_floor(known, kind_of)?,
            (Wanted::Nothing, _) => (self.finish(Column::of(SAMPLE))?, 1),
            (Wanted::Sample { sampling, lowest }, _) => {
                let sampling = sampling(self.counter.weight(SAMPLE));
                let column = Column { kept: lowest..=u32::MAX, sampling, ..Column::of(SAMPLE) };
                (self.finish(column)?, lowest)
            }
        };
        let histogram = counts.spectra.remove(0);
        let table =
            Table { kind: Some(kind_of(&histogram)), hpc: self.reads.is_hpc(), ..counts.table };
        Ok(Counted { table, histogram, kmers: counts.kmers[0], device: counts.device, min_count })
    }

    /// Counts when the lowest count to keep depends on the spectrum, and returns that count too.
    ///
    /// A first count finds the spectrum. It also keeps all that may be wanted, unless that might be
    /// too much for the memory, or is on a card and unlikely to stand.
    fn count_with_open_floor(
        &mut self,
        known: Option<Kind>,
        kind_of: impl Fn(&Histogram) -> Kind,
    ) -> Result<(Counts, u32)> {
        let on_cpu = matches!(self.counter.device()?, Device::Cpu);
        let has_table = self.counter.any_table_fits() && (on_cpu || known != Some(Kind::Reads));
        let candidate = self.floor.lowest(known);
        let mut first = self.counter.count(&[self.keeping(candidate)], has_table)?;
        let spectrum = &first.spectra[0];
        let lowest =
            self.floor.of(kind_of(spectrum), spectrum, &self.reads.name, self.runtime.monitor);
        let stands = spectrum.distinct(candidate..lowest) == 0;
        if !(has_table && (stands || on_cpu)) {
            drop(first);
            return Ok((self.finish(self.keeping(lowest))?, lowest));
        }
        self.counter.free_inputs();
        if !stands {
            let copies = SpillFile::new(&first.table.spill);
            first.table = first.table.thinned(&(lowest..=self.max_count), &copies, self.runtime)?;
        }
        Ok((first, lowest))
    }

    fn keeping(&self, lowest: u32) -> Column {
        Column { kept: lowest..=self.max_count, ..Column::of(SAMPLE) }
    }

    fn finish(&mut self, column: Column) -> Result<Counts> {
        self.counter.sorts = self.needs_order;
        self.counter.count_with_fallback(&[column], true, true)
    }

    /// Makes ready to count on the CPU. A pipe allows that only if all of it is on the host.
    fn start_over(&mut self) -> Result<bool> {
        if self.is_read && self.counter.move_to_cpu() {
            return Ok(true);
        }
        let sources = &self.reads.sources;
        let opened = &sources[..sources.len() - self.reads.unopened()];
        if opened.is_empty() || !opened.iter().all(Source::can_be_read_again) {
            return Ok(false);
        }
        self.reads = self.reads.reopen()?;
        self.is_read = false;
        Ok(true)
    }
}
