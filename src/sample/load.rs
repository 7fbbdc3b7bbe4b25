//! Turns the samples of a job into tables that agree in k and in their strands.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Sample;
use crate::count::{CountOptions, Counting, open_input};
use crate::error::{Error, Result, Setting};
use crate::gpu::Device;
use crate::input::{InputTotals, Options, Reads, Source};
use crate::kind::{Kind, Verdict};
use crate::resources::Runtime;
use crate::spill::{SpillFile, SpillPolicy};
use crate::table::{self, Floor, Histogram, Table};

/// How far a sample has been opened before its turn.
enum Waiting {
    /// A sorted table, which is read in place.
    Table(Box<Table>),
    /// A pipe that had to be looked into.
    Begun(Box<Reads>),
    Closed,
}

/// The samples of a job, to be taken one at a time.
pub(crate) struct Loader<'a> {
    runtime: Runtime<'a>,
    /// The options of counting, with the k and the strands of all samples once a sample has settled
    /// them.
    options: CountOptions,
    has_strands: bool,
    waiting: VecDeque<(Sample, Waiting)>,
}

/// A sample's table, and what is known of it.
pub(crate) struct Loaded {
    /// A table from a file still has the counts that are not `kept`.
    pub table: Table,
    pub kept: RangeInclusive<u32>,
    /// The device that counted the table.
    pub device: Device,
    /// What was read to count it. A table that is read in place has nothing.
    pub input: InputTotals,
    /// The spectrum of all k-mers, kept or not, once it is known.
    spectrum: Option<Histogram>,
    files: Vec<String>,
    solid: Option<u32>,
}

impl<'a> Loader<'a> {
    /// Opens the tables among the samples, and counts nothing yet.
    pub fn new(samples: &[Sample], options: &CountOptions, runtime: Runtime<'a>) -> Result<Self> {
        options.check()?;
        samples.iter().try_for_each(|sample| Source::check_distinct(sample.files()))?;
        let copies = SpillFile::new(&SpillPolicy::new(0, runtime.folder));
        let open = |sample: &Sample| {
            let table = match (sample.table(), sample.files()) {
                (Some(table), _) => Some(table.clone()),
                // Counting a table again is what adds up its strands.
                (_, [file]) if !options.canonical => {
                    Table::open_if_sorted(file, &Options::default(), &copies)?
                }
                _ => None,
            };
            Ok((
                sample.clone(),
                table.map_or(Waiting::Closed, |table| Waiting::Table(table.into())),
            ))
        };
        let mut loader = Self {
            runtime,
            options: options.clone(),
            has_strands: false,
            waiting: samples.iter().map(open).collect::<Result<_>>()?,
        };
        if !loader.follow_tables()? && samples.len() > 1 {
            loader.follow_other_kmers()?;
        }
        Ok(loader)
    }

    /// Takes k and the strands from the sorted tables. Returns whether there are any.
    fn follow_tables(&mut self) -> Result<bool> {
        let tables = Vec::from_iter(self.waiting.iter().filter_map(|(_, waiting)| match waiting {
            Waiting::Table(table) => Some(Table::clone(table)),
            _ => None,
        }));
        Table::check_alike(&tables)?;
        let Some(&Table { ref name, k, forward, .. }) = tables.first() else { return Ok(false) };
        if let Some(other) = self.options.k.filter(|&other| other != k) {
            return Err(Error::Usage(format!("{name} holds {k}-mers, but k is set to {other}")));
        }
        if self.options.forward && !forward {
            return Err(Error::Usage(format!(
                "{name} holds canonical k-mers, whose strands cannot be told apart as forward ones"
            )));
        }
        if self.options.canonical && forward {
            return Err(Error::Usage(format!(
                "{name} holds forward k-mers, but canonical ones are needed"
            )));
        }
        self.settle(k, forward);
        Ok(true)
    }

    /// Takes k and the strands from KFF that has to be counted first, as from a pipe.
    ///
    /// Named pipes after the first are left alone, since one program may be writing them in turn.
    fn follow_other_kmers(&mut self) -> Result<()> {
        let mut has_met_named_pipe = false;
        for at in 0..self.waiting.len() {
            let (sample, waiting) = &mut self.waiting[at];
            let has_named_pipe = sample.files().iter().any(Source::is_named_pipe);
            if has_named_pipe && std::mem::replace(&mut has_met_named_pipe, true) {
                continue;
            }
            let files = sample.files().to_vec();
            let open = open_input(files, &self.options, self.runtime)?;
            let (k, is_forward) = (open.k(), open.has_forward_table());
            if !sample.files().iter().all(Source::can_be_read_again) {
                *waiting = Waiting::Begun(open.into());
            }
            if k.is_some() {
                self.options.k = self.options.k.or(k);
                self.options.forward |= is_forward;
                break;
            }
        }
        Ok(())
    }

    fn settle(&mut self, k: usize, forward: bool) {
        self.options.k = Some(k);
        self.options.forward = forward;
        self.has_strands = true;
    }

    /// The next sample, counted if need be, with the counts from `floor` on. There must be one.
    pub fn next(&mut self, floor: Floor) -> Result<Loaded> {
        let (sample, waiting) = self.waiting.pop_front().expect("a job knows its samples");
        match waiting {
            Waiting::Table(table) => {
                self.runtime.monitor.advance(sample.files().iter().filter_map(Source::size).sum());
                let mut loaded = Loaded::new(*table, &sample, 1..=self.options.max_count);
                loaded.raise_to(floor, self.runtime).map(|()| loaded)
            }
            Waiting::Begun(open) => self.count(*open, &sample, floor),
            Waiting::Closed => {
                let open = open_input(sample.files().to_vec(), &self.options, self.runtime)?;
                self.count(open, &sample, floor)
            }
        }
    }

    /// Every sample, with the counts that the options keep, or else those from `default` on.
    /// `take` is given each in turn, and must not keep the table unless memory allows.
    ///
    /// Among reads, assembled samples are not thinned: their k-mers occur once, and are no errors.
    pub fn load_all(
        &mut self,
        default: Floor,
        mut take: impl FnMut(&mut Loaded) -> Result<()>,
    ) -> Result<Vec<Loaded>> {
        let floor = self.options.floor.unwrap_or(default);
        let sparing = Floor { assembled: 1, ..floor };
        let mut all = Vec::new();
        while !self.waiting.is_empty() {
            let mut loaded = self.next(sparing)?;
            take(&mut loaded)?;
            all.push(loaded);
        }
        if all.iter().all(|loaded| loaded.table.kind == Some(Kind::Assembled)) {
            all.iter_mut().try_for_each(|loaded| loaded.raise_to(floor, self.runtime))?;
        }
        Ok(all)
    }

    fn count(&mut self, open: Reads, sample: &Sample, floor: Floor) -> Result<Loaded> {
        let options = CountOptions { floor: Some(floor), ..self.options.clone() };
        let mut counting = Counting::new(open, &options, self.runtime)?;
        if self.has_strands && counting.params.forward != self.options.forward {
            let cause = format!("{} holds forward k-mers, unlike the other tables", sample.label());
            return Err(Error::NeedsChoice { cause, settings: &[Setting::Forward] });
        }
        self.settle(counting.params.k, counting.params.forward);
        let counted = counting.table()?;
        let table = Table { name: sample.label(), ..counted.table };
        Ok(Loaded {
            device: counted.device,
            input: counting.reads.totals().input(),
            spectrum: Some(counted.histogram),
            ..Loaded::new(table, sample, counted.min_count..=options.max_count)
        })
    }
}

impl Loaded {
    fn new(table: Table, sample: &Sample, kept: RangeInclusive<u32>) -> Self {
        let input = InputTotals::default();
        Self {
            table,
            kept,
            device: Device::Cpu,
            input,
            spectrum: None,
            files: sample.paths(),
            solid: None,
        }
    }

    /// Keeps the counts from `floor` on. A file is read for that only if its kind does not settle it.
    fn raise_to(&mut self, floor: Floor, runtime: Runtime) -> Result<()> {
        let least = match floor.settled(self.table.kind) {
            Some(least) => least,
            None => {
                let name = self.table.name.clone();
                match self.kind(runtime)? {
                    Kind::Assembled => floor.assembled,
                    kind => floor.of(kind, self.spectrum(runtime)?, &name, runtime.monitor),
                }
            }
        };
        self.kept = least..=*self.kept.end();
        Ok(())
    }

    /// Whether some of the table's counts are not kept.
    pub fn is_thinned(&self) -> bool {
        *self.kept.start() > 1 || *self.kept.end() < u32::MAX
    }

    /// The spectrum of all k-mers, kept or not.
    pub fn spectrum(&mut self, runtime: Runtime) -> Result<&Histogram> {
        match &mut self.spectrum {
            Some(spectrum) => Ok(spectrum),
            none => Ok(none.insert(self.table.histogram_in(runtime)?)),
        }
    }

    /// Spares it reading a file for the spectrum, which the caller has from all its entries.
    pub fn offer_spectrum(&mut self, spectrum: &Histogram) {
        self.spectrum.get_or_insert_with(|| spectrum.clone());
    }

    fn kind(&mut self, runtime: Runtime) -> Result<Kind> {
        let kind = match self.table.kind {
            Some(kind) => kind,
            None => table::judge(self.spectrum(runtime)?, None),
        };
        Ok(*self.table.kind.insert(kind))
    }

    /// The lowest count of a solid k-mer: the one that is `given`, or else 1 for assembled input and
    /// the bottom of the valley for reads. Reads without a coverage peak have none.
    pub fn solid(&mut self, given: Option<u32>, runtime: Runtime) -> Result<u32> {
        let solid = match given {
            Some(solid) => solid,
            None if self.kind(runtime)? == Kind::Assembled => 1,
            None => match self.spectrum(runtime)?.peak() {
                Some(peak) => peak.valley,
                None => return Err(without_peak(&self.table.name)),
            },
        };
        Ok(*self.solid.insert(solid))
    }

    /// Hands over the entries, so that their memory goes when the taker is done with them.
    pub fn take_table(&mut self) -> Table {
        let emptied = Table { blocks: Arc::default(), ..self.table.clone() };
        std::mem::replace(&mut self.table, emptied)
    }

    pub fn verdict(&self) -> Verdict {
        Verdict {
            files: self.files.clone(),
            kind: self.table.kind,
            min_count: *self.kept.start(),
            solid: self.solid,
        }
    }
}

fn without_peak(name: &str) -> Error {
    let cause = "the reads' k-mers have no coverage peak, so errors cannot be told from the genome: \
                 the coverage is too low or too uneven. Give more reads, or choose the lowest count \
                 of a solid k-mer";
    Error::refusal(name, cause, &[Setting::Solid])
}
