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
use std::time::Instant;

use rayon::prelude::*;

pub(crate) use format::Format;

use crate::error::{Error, Result};
use crate::gpu::{Choice, Device};
use crate::output::Output;
use crate::resources::{Runtime, Stage};
use crate::table::{Histogram, Index, IndexPlace, IndexPlan, Table};
use budget::Budget;
use compacted::{Compacted, fault};

/// What was written.
pub(crate) struct Written {
    pub unitigs: u64,
    pub bases: u64,
    /// Unitigs of at least this length hold half of the bases.
    pub n50: u64,
    pub device: Device,
    /// The name and the seconds of each stage.
    pub stages: Vec<(&'static str, f64)>,
}

/// An even k-mer can be its own reverse complement, and then has no two strands.
pub(crate) fn check_k(k: usize) -> Result<()> {
    if k >= 3 && k % 2 == 1 {
        return Ok(());
    }
    Err(Error::Usage(format!("unitigs need an odd k of 3 or more, and k is {k}")))
}

/// A warning if `min_count` leaves little of the input whose histogram this is. Reads with many
/// errors lose most of their distinct k-mers too, but keep most occurrences.
pub(crate) fn thinning_warning(histogram: &Histogram, min_count: u32) -> Option<String> {
    let mut kept = Histogram::default();
    kept.add_all(histogram.rows().filter(|&(count, _)| count >= min_count));
    let distinct = histogram.distinct(..);
    let left = kept.distinct(..);
    (10 * left < distinct && kept.kmers() < histogram.kmers() / 2).then(|| {
        format!(
            "--min-count {min_count} keeps only {left} of {distinct} distinct k-mers; \
             for a genome or an assembly, use --min-count 1"
        )
    })
}

/// Writes the unitigs of a table. Under `Choice::Auto`, the CPU takes over from a card that fails
/// or has no room.
pub(crate) fn write(
    table: Table,
    device: Device,
    format: Format,
    output: &mut Output,
    runtime: Runtime,
) -> Result<Written> {
    check_k(table.k)?;
    assert!(!table.forward, "the graph is that of canonical k-mers");
    budget::check_kmers(&table)?;
    let started = Instant::now();
    let may_fall_back = runtime.device == Choice::Auto && matches!(device, Device::Gpu(_));
    let spare = may_fall_back.then(|| table.clone());
    let mut index = build_index(table, device, runtime)?;
    let spare = spare.filter(|_| matches!(index.place, IndexPlace::Card(_)));
    let indexed = Instant::now();

    let mut outcome = compact(&index, format, runtime);
    if let (Err(error), Some(table)) = (&outcome, spare)
        && !matches!(error, Error::Cancelled)
    {
        runtime.observer.warn(&format!("using the CPU, not {device}: {error}"));
        drop(outcome);
        index = build_index(table, Device::Cpu, runtime)?;
        outcome = compact(&index, format, runtime);
    }
    let mut compacted = outcome?;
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

    runtime.observer.begin(Stage::Writing);
    if format == Format::Gfa {
        output.write(format::GFA_HEADER)?;
    }
    compacted.write(output, runtime)?;
    let stages = vec![
        ("index", (indexed - started).as_secs_f64()),
        ("compact", (finished - indexed).as_secs_f64()),
        ("write", finished.elapsed().as_secs_f64()),
    ];
    Ok(Written { unitigs, bases, n50, device: index.device(), stages })
}

fn build_index(table: Table, device: Device, runtime: Runtime) -> Result<Index> {
    let extra_bytes = budget::least_bytes_per_kmer(table.k, device);
    Index::build(table, &IndexPlan { extra_bytes, ..IndexPlan::on(device) }, runtime)
}

fn compact<'a>(
    index: &'a Index,
    format: Format,
    runtime: Runtime,
) -> Result<Box<dyn Compacted + 'a>> {
    let budget = Budget::new(index, runtime)?;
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
