//! The coverage peak in a spectrum of reads, and the valley that parts it from the errors.
//!
//! 1. Smooth the spectrum, and list its humps: the places to which it clearly rises.
//! 2. From the last hump to the first, ask whether sequencing errors explain all that lies below
//!    the hump's valley. The first hump for which they do is the genome's first peak.
//! 3. If there is none, the reads have no peak: they are thin, or uneven as a metagenome's are.
//!
//! Floats are only added, multiplied and divided here, so every machine gives the same answer.

mod errors;
mod humps;
mod rows;
#[cfg(test)]
pub(super) mod simulation;
#[cfg(test)]
mod tests;

pub(super) use rows::{CAP, Rows};

use super::Histogram;
use errors::{Division, are_organelle_errors, lacks_errors};
use humps::{Hump, humps};

/// The least median count of the solid k-mers. Below it, the Poisson distribution of a genome's
/// counts has its top at 2 or less, where errors lie too.
const LEAST_COVERAGE: u32 = 4;
/// A hump at this fraction of the coverage or above may be one haplotype's, however small it is.
const MOST_HAPLOTYPES: u32 = 8;
/// A hump that has less than this share of the solid occurrences, and is no haplotype's, is chance
/// or a trace of something else.
const TRACE: f64 = 0.02;

/// The coverage peak of a spectrum of reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peak {
    /// The bottom of the valley before the first coverage peak: the least count of a solid k-mer.
    pub valley: u32,
    /// The count that most solid k-mers have, after smoothing. In a diploid that is the coverage of
    /// one haplotype or of both, whichever peak is taller. It is 255 if KMC's cap hides the peak.
    pub count: u32,
}

impl Histogram {
    /// The coverage peak of a spectrum of reads, and the valley before it.
    ///
    /// The valley lies above the errors, even where deep reads give those a peak of their own.
    /// Reads have no peak if they cover their genome only a few times, or if errors cannot explain
    /// what lies below the valley, as with an organelle over a thin genome or in a metagenome.
    pub fn peak(&self) -> Option<Peak> {
        let rows = Vec::from_iter(self.rows());
        let rows = Rows::new(&rows);
        let humps = humps(rows);
        (0..humps.len()).rev().find_map(|first| peak_from(first, &humps, rows))
    }

    /// The least count of a solid k-mer in reads, one that is unlikely to be an error: the valley
    /// before the [peak](Self::peak). Without a peak it is 1, which drops nothing.
    pub fn solid(&self) -> u64 {
        self.peak().map_or(1, |peak| peak.valley.into())
    }
}

/// The peak, if the genome's k-mers begin with the hump at `first`.
fn peak_from(first: usize, humps: &[Hump], rows: Rows) -> Option<Peak> {
    let (earlier, later) = humps.split_at(first);
    let solid = rows.within(later[0].valley.count..);
    let coverage = solid.median()?;
    let is_haplotype = |hump: &Hump| hump.top.count >= coverage / MOST_HAPLOTYPES;
    if coverage < LEAST_COVERAGE || earlier.iter().any(is_haplotype) {
        return None;
    }

    let trace = TRACE * solid.occurrences();
    let is_large = |&index: &usize| {
        let counts = humps[index].valley.count..humps[index + 1].valley.count;
        rows.within(counts).occurrences() >= trace
    };
    let large = Vec::from_iter((0..first).filter(is_large));
    let past_large = large.last().map_or(0, |index| index + 1);
    // Of equally low valleys, `min_by` takes the first, which drops the fewest k-mers.
    let valleys = humps[past_large..=first].iter().map(|hump| hump.valley);
    let valley = valleys.min_by(|a, b| a.height.total_cmp(&b.height))?.count;

    let error_peaks = Vec::from_iter(large.iter().map(|&index| humps[index]));
    if !Division::new(rows, valley).errors_explain(&error_peaks) {
        return None;
    }

    let (valley, later) = match later {
        [hump, next, ..] if are_organelle_errors(*hump, *next, rows) => {
            (next.valley.count, &later[1..])
        }
        _ if lacks_errors(rows, valley) => (1, later),
        _ => (valley, later),
    };
    // The cap gathers all higher counts in one row, whose height says nothing.
    let tops = later.iter().map(|hump| hump.top).filter(|top| top.count != CAP || !rows.has_cap());
    let count = tops.max_by(|a, b| a.height.total_cmp(&b.height)).map_or(CAP, |top| top.count);
    Some(Peak { valley, count })
}
