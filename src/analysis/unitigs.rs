//! Compacts the de Bruijn graph of a table of canonical k-mers, with k odd.
//!
//! A *strand* is a k-mer read in one direction. Two strands are linked if they overlap by k-1 bases.
//! A link lies inside a *unitig* if no other leaves the first strand or enters the second, and the
//! two are of different k-mers. Both devices take these steps:
//!
//! 1. Look up the four strands that may follow each, and mark those that end a unitig.
//! 2. Also stop before every 64th k-mer of the table. That cuts unitigs of any length into short
//!    *sublists*, which are walked in parallel.
//! 3. Rank the sublists by pointer jumping, so that each knows how far off its unitig's end is. If
//!    there are cycles, open each at its smallest k-mer and repeat from step 2.
//! 4. Sort the unitigs by their first k-mers, which no two share.
//! 5. Walk the sublists again to write their bases, and look up what follows each unitig.

mod budget;
mod compacted;
mod cpu;
mod format;
mod gpu;
mod graph;
mod neighbours;
mod rank;
#[cfg(test)]
mod reference;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::time::Instant;

use rayon::prelude::*;

pub use format::UnitigFormat;

use crate::count::CountOptions;
use crate::error::{Error, Result, Setting, Warning};
use crate::gpu::Device;
use crate::input::InputTotals;
use crate::output::{Output, Sink};
use crate::resources::{Resources, Runtime, Stage};
use crate::sample::{Loader, Sample};
use crate::table::{Floor, Histogram, Index, IndexPlace, IndexPlan, Table};
use budget::UnitigBudget;
use compacted::{Compacted, fault};

/// A k-mer of reads that occurs once is nearly always an error.
const DEFAULT_FLOOR: Floor = Floor { reads: Some(2), assembled: 1 };

/// The result of [`unitigs_into`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct UnitigSummary {
    /// The length of the k-mers.
    pub k: usize,
    /// What was read. A table that was given has nothing.
    pub input: InputTotals,
    /// The occurrences of all k-mers, kept or not.
    pub kmers: u64,
    /// The distinct k-mers in the graph.
    pub kmers_kept: u64,
    /// The number of unitigs.
    pub unitigs: u64,
    /// The bases of all unitigs.
    pub bases: u64,
    /// Unitigs of at least this length hold half of the bases.
    pub n50: u64,
}

/// Writes the compacted de Bruijn graph of a sample's canonical k-mers, for an odd k.
///
/// Unless the options give a lowest count, reads keep the k-mers that occur twice or more, and
/// assembled input keeps all. The graph is not cleaned.
///
/// ```
/// use superk::{CountOptions, Output, Resources, Sample, UnitigFormat};
///
/// let virus = Sample::new(["data/vdv1dwv5.fasta.gz"])?;
/// let mut output = Output::create("/dev/null")?;
/// let (options, resources) = (CountOptions::new(), Resources::new());
/// let graph = superk::unitigs_into(&virus, &options, UnitigFormat::Gfa, &mut output, &resources)?;
/// assert!(graph.n50 > 10_000);
/// # Ok::<(), superk::Error>(())
/// ```
///
/// # Errors
/// [`Error::Usage`] for an even k or forward k-mers, [`Error::DoesNotFit`] for a graph that is too
/// large, and otherwise as for [`count`](crate::count()).
pub fn unitigs_into(
    sample: &Sample,
    options: &CountOptions,
    format: UnitigFormat,
    output: &mut Output,
    resources: &Resources,
) -> Result<UnitigSummary> {
    options.k.map_or(Ok(()), check_k)?;
    if options.forward {
        return Err(Error::Usage(
            "unitigs are made of canonical k-mers, not of forward ones".into(),
        ));
    }
    let options = options.clone().canonical(true);
    resources.run_job(sample.files(), output, |output, runtime| {
        let mut loader = Loader::new(std::slice::from_ref(sample), &options, runtime)?;
        let mut loaded = loader.next(options.floor.unwrap_or(DEFAULT_FLOOR))?;
        runtime.monitor.note_sample(loaded.verdict());
        let kept = loaded.kept.clone();
        let spectrum = loaded.spectrum(runtime)?;
        thinning_warning(spectrum, *kept.start())
            .into_iter()
            .for_each(|it| runtime.monitor.warn(it));
        let kmers = spectrum.kmers();
        let device = match sample.table() {
            Some(_) => runtime.choose_device(0.0)?,
            None => loaded.device,
        };
        let graph = write(loaded.take_table(), kept, device, format, output, runtime)?;
        Ok(UnitigSummary { input: loaded.input, kmers, ..graph })
    })
}

/// An even k-mer can be its own reverse complement, and then has no two strands.
fn check_k(k: usize) -> Result<()> {
    if k >= 3 && k % 2 == 1 {
        return Ok(());
    }
    Err(Error::Usage(format!("unitigs need an odd k of 3 or more, and k is {k}")))
}

/// A warning if `min_count` leaves little of the input whose histogram this is. Reads with many
/// errors lose most of their distinct k-mers too, but keep most occurrences.
fn thinning_warning(histogram: &Histogram, min_count: u32) -> Option<Warning> {
    let mut kept = Histogram::default();
    kept.add_all(histogram.rows().filter(|&(count, _)| count >= min_count));
    let distinct = histogram.distinct(..);
    let left = kept.distinct(..);
    (10 * left < distinct && kept.kmers() < histogram.kmers() / 2).then(|| {
        let message = format!(
            "a lowest count of {min_count} keeps only {left} of {distinct} distinct k-mers"
        );
        Warning::new(message, &[Setting::MinCount])
    })
}

/// Writes the unitigs of the k-mers of a table whose counts are `kept`.
fn write(
    table: Table,
    kept: RangeInclusive<u32>,
    device: Device,
    format: UnitigFormat,
    output: &mut Output,
    runtime: Runtime,
) -> Result<UnitigSummary> {
    check_k(table.k)?;
    assert!(!table.forward, "the graph is that of canonical k-mers");
    budget::check_kmers(&table)?;
    let attempt = |(spare, output): &mut (Option<Table>, &mut Output), runtime: Runtime| {
        let started = Instant::now();
        let device = runtime.allowed(device);
        let table = if runtime.may_fall_back(device) { spare.clone() } else { spare.take() };
        let table = table.expect("a second attempt has the spare");
        let extra_bytes = budget::least_bytes_per_kmer(table.k, device);
        let plan = IndexPlan { device, kept: kept.clone(), extra_bytes };
        let index = Index::build(table, &plan, runtime)?;
        spare.take_if(|_| matches!(index.place, IndexPlace::Host(_)));
        write_graph(&index, started, format, output, runtime)
    };
    let start_over = |(spare, output): &mut (Option<Table>, &mut Output)| {
        Ok(spare.is_some() && output.start_over())
    };
    runtime.with_fallback(&mut (Some(table), output), attempt, start_over)
}

/// The index was begun at `started`.
fn write_graph(
    index: &Index,
    started: Instant,
    format: UnitigFormat,
    output: &mut Output,
    runtime: Runtime,
) -> Result<UnitigSummary> {
    let indexed = Instant::now();
    let mut compacted = compact(index, format, runtime)?;
    let mut sizes = compacted.sizes()?;
    let kmers: u64 = sizes.iter().map(|&size| u64::from(size)).sum();
    if kmers != index.len() {
        return Err(fault());
    }
    let overlap = index.k as u64 - 1;
    let unitigs = sizes.len() as u64;
    let bases = kmers + overlap * unitigs;
    runtime.pool.install(|| sizes.par_sort_unstable_by_key(|&size| Reverse(size)));
    let n50 = n50(sizes.iter().map(|&size| u64::from(size) + overlap), bases);
    let finished = Instant::now();

    runtime.monitor.begin(Stage::Writing);
    if format == UnitigFormat::Gfa {
        output.write(format::GFA_HEADER)?;
    }
    compacted.write(output, runtime)?;
    runtime.monitor.note_stages(&[
        ("index", (indexed - started).as_secs_f64()),
        ("compact", (finished - indexed).as_secs_f64()),
        ("write", finished.elapsed().as_secs_f64()),
    ]);
    let input = InputTotals::default();
    Ok(UnitigSummary { k: index.k, input, kmers, kmers_kept: kmers, unitigs, bases, n50 })
}

fn compact<'a>(
    index: &'a Index,
    format: UnitigFormat,
    runtime: Runtime,
) -> Result<Box<dyn Compacted + 'a>> {
    let budget = UnitigBudget::new(index, runtime)?;
    Ok(match &index.place {
        IndexPlace::Host(host) => Box::new(cpu::compact(host, index.k, format, &budget, runtime)?),
        IndexPlace::Card(card) => Box::new(gpu::compact(card, index.k, format, &budget, runtime)?),
    })
}

/// The lengths fall, and add up to `bases`.
fn n50(mut lengths: impl Iterator<Item = u64>, bases: u64) -> u64 {
    let mut covered = 0;
    let reaches_half = |length: &u64| {
        covered += length;
        2 * covered >= bases
    };
    lengths.find(reaches_half).unwrap_or(0)
}
