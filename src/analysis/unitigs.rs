//! Compacts the de Bruijn graph of a table of canonical k-mers, with k odd.
//!
//! K-mers meet at *junctions*, the k-1 bases in which they overlap. A junction lies inside a *unitig*
//! if just one k-mer enters it and one leaves it. As in BCALM (Chikhi et al. 2014), the junctions
//! are put in *bins* by their minimizers, and joined in the order of those. So a graph of any size
//! is compacted in *parts*, each a range of bins that fits the memory, and often there is just one.
//!
//! 1. Take the *items* of a part: the k-mers whose earlier junction lies in it, and the *subpaths*
//!    that wait for it.
//! 2. Link the items that meet alone at one of its junctions, by a hash join.
//! 3. Find the paths of linked items by list ranking, and write their bases. A path that ends at a
//!    junction of a later part is a subpath, and waits in that bin. Any other is a unitig.
//! 4. In the end, sort the unitigs by their bases, and link their ends.
//!
//! Either device takes the first three steps. The host keeps the paths, and takes the last.

mod budget;
mod chains;
mod compact;
mod cpu;
mod cycle;
mod deal;
mod format;
mod gpu;
mod graph;
mod junction;
mod kmers;
mod part;
mod paths;
mod prune;
#[cfg(test)]
mod reference;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

pub(super) use chains::Chains;
pub use format::UnitigFormat;
pub(super) use gpu::LONGEST_K as LONGEST_GPU_K;
pub(super) use graph::{Label, Unitig, UnitigGraph};

use crate::count::CountOptions;
use crate::dna::with_words;
use crate::error::{Error, Result, Setting, Warning};
use crate::gpu::{Choice, Device};
use crate::input::InputTotals;
use crate::input::database::Header;
use crate::output::Output;
use crate::resources::footprint::GPU_DRIVER;
use crate::resources::{Resources, Runtime, Stage};
use crate::sample::{Loader, Sample};
use crate::spill::{SpillFile, SpillPolicy, check_room};
use crate::table::{Block, Floor, Histogram, Table};
use budget::Budget;
use compact::{GraphKmers, compact};

/// A k-mer of reads that occurs once is nearly always an error.
const DEFAULT_FLOOR: Floor = Floor { reads: Some(2), ..Floor::NONE };
/// The nanoseconds of one thread that a GPU saves for each k-mer of a table.
const GPU_SAVING: f64 = 100.0;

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
/// [`Error::Usage`] for an even k or forward k-mers, [`Error::DoesNotFit`] if the unitigs do not fit
/// the host's memory, and otherwise as for [`count`](crate::count()).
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
    resources.run_job(sample.files(), output, |output, runtime| {
        let is_in_place = is_canonical_file(sample, runtime)?;
        let options =
            CountOptions { needs_order: false, ..options.clone().canonical(!is_in_place) };
        let mut loader = Loader::new(std::slice::from_ref(sample), &options, runtime)?;
        let mut loaded = loader.next(options.floor.unwrap_or(DEFAULT_FLOOR))?;
        runtime.monitor.note_sample(loaded.verdict());
        let kept = loaded.kept.clone();
        let spectrum = loaded.spectrum(runtime)?;
        thinning_warning(spectrum, *kept.start())
            .into_iter()
            .for_each(|it| runtime.monitor.warn(it));
        let (occurrences, len) = (spectrum.kmers(), spectrum.distinct(kept.clone()) as usize);
        let kmers = GraphKmers { table: loaded.take_table(), kept, len };
        let counted_on = (!is_in_place && sample.table().is_none()).then_some(loaded.device);
        let device = choose_device(&kmers, counted_on, runtime)?;
        let graph = write(kmers, part::MOST_BYTES, device, format, output, runtime)?;
        Ok(UnitigSummary { input: loaded.input, kmers: occurrences, ..graph })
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

/// Whether a sample is a database, or a file of superk's, with canonical k-mers. That is read
/// as a table, and any other KFF is counted again, which adds up its strands.
fn is_canonical_file(sample: &Sample, runtime: Runtime) -> Result<bool> {
    let [file] = sample.files() else { return Ok(false) };
    if let Some(database) = Header::of(file)? {
        return Ok(!database.forward);
    }
    let table = Table::open_if_plain(file, runtime.folder)?;
    Ok(table.is_some_and(|table| !table.forward && !table.is_foreign()))
}

/// The device that counted the k-mers, if they were counted and it takes their k.
fn choose_device(
    kmers: &GraphKmers,
    counted_on: Option<Device>,
    runtime: Runtime,
) -> Result<Device> {
    let k = kmers.table.k;
    check_k(k)?;
    if k <= LONGEST_GPU_K {
        let has_room_for_driver = runtime.host_memory()? >= 2 * GPU_DRIVER;
        let saving = if has_room_for_driver { GPU_SAVING * kmers.len as f64 } else { 0.0 };
        return counted_on.map_or_else(|| runtime.choose_device(saving), Ok);
    }
    if matches!(runtime.device, Choice::Gpu(_)) {
        let cause = format!("a GPU compacts up to k={LONGEST_GPU_K}, and only the CPU at k={k}");
        return Err(Error::NeedsChoice { cause, settings: &[Setting::Device] });
    }
    Ok(Device::Cpu)
}

/// Writes the unitigs of some k-mers. A part of several bins has no more than `part_bytes`.
fn write(
    kmers: GraphKmers,
    part_bytes: usize,
    device: Device,
    format: UnitigFormat,
    output: &mut Output,
    runtime: Runtime,
) -> Result<UnitigSummary> {
    let budget = Budget::new(runtime)?;
    let fewer = budget.smaller_pool(runtime)?;
    let runtime = Runtime { pool: fewer.as_ref().unwrap_or(runtime.pool), ..runtime };
    let (k, len) = (kmers.table.k, kmers.len as u64);
    let graph = with_words!(k, W => build::<W>(kmers, part_bytes, device, budget, runtime))?;

    let started = Instant::now();
    runtime.monitor.begin(Stage::Writing);
    graph.write(format, output, runtime)?;
    let unitigs = graph.unitigs.len() as u64;
    let bases = len + (k as u64 - 1) * unitigs;
    let n50 = runtime.pool.install(|| graph.n50());
    runtime.monitor.note_stages(&[("write", started.elapsed().as_secs_f64())]);
    let input = InputTotals::default();
    Ok(UnitigSummary { k, input, kmers: len, kmers_kept: len, unitigs, bases, n50 })
}

/// The graph of all k-mers of a table that `device` has counted. Its blocks need not be sorted.
pub(super) fn graph_of(table: Table, device: Device, runtime: Runtime) -> Result<UnitigGraph> {
    let budget = Budget::new(runtime)?;
    let fewer = budget.smaller_pool(runtime)?;
    let runtime = Runtime { pool: fewer.as_ref().unwrap_or(runtime.pool), ..runtime };
    let kmers = GraphKmers { len: table.len() as usize, kept: 1..=u32::MAX, table };
    with_words!(kmers.table.k, W => build::<W>(kmers, part::MOST_BYTES, device, budget, runtime))
}

fn build<const W: usize>(
    kmers: GraphKmers,
    part_bytes: usize,
    device: Device,
    budget: Budget,
    runtime: Runtime,
) -> Result<UnitigGraph> {
    assert!(!kmers.table.forward, "the graph is that of canonical k-mers");
    runtime.monitor.begin(Stage::Compacting);
    let (k, len) = (kmers.table.k, kmers.len as u64);
    let kmers = leave_room::<W>(kmers, budget, runtime)?;
    let attempt = |(): &mut (), runtime: Runtime| {
        compact::<W>(&kmers, part_bytes, runtime.allowed(device), budget, runtime)
    };
    let finished = runtime.with_fallback(&mut (), attempt, |()| Ok(true))?;
    drop(kmers);
    let compacted = Instant::now();

    runtime.monitor.check()?;
    let graph = runtime.pool.install(|| {
        let paths = finished.par_iter().flat_map_iter(|list| &list.paths);
        if paths.map(|path| path.kmers).sum::<u64>() != len {
            return Err(part::fault());
        }
        UnitigGraph::new::<W>(finished, k)
    })?;
    runtime.monitor.note_stages(&[("link", compacted.elapsed().as_secs_f64())]);
    Ok(graph)
}

/// Refuses k-mers whose bases alone would not fit the host. Moves a table that takes most of its
/// memory to a scratch file, so that there is room for the parts.
fn leave_room<const W: usize>(
    mut kmers: GraphKmers,
    budget: Budget,
    runtime: Runtime,
) -> Result<GraphKmers> {
    let left = budget.left(kmers.len / 4)?;
    let held = kmers.bytes_in_memory();
    if held <= left / 3 * 2 {
        return Ok(kmers);
    }
    check_room(runtime.folder, held as u64, "compacting")?;
    let scratch = SpillFile::new(&SpillPolicy::new(0, runtime.folder));
    let spill = |block: &Arc<Block>| {
        runtime.monitor.check()?;
        match block.bytes_in_memory() {
            0 => Ok(block.clone()),
            _ => block.copied_to::<W>(&scratch).map(Arc::new),
        }
    };
    let spilled = || kmers.table.blocks.par_iter().map(spill).collect::<Result<Vec<_>>>();
    kmers.table.blocks = runtime.pool.install(spilled)?.into();
    Ok(kmers)
}
