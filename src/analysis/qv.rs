//! The quality of assemblies, from the k-mers of theirs that a table of reads lacks, and their
//! completeness, from its solid k-mers that they have. Both are Merqury's (Rhie et al. 2020).

mod assessment;
mod missing;
mod opener;
mod result;
#[cfg(test)]
mod tests;

use std::slice;

pub use result::{AssemblyQuality, Occurrences, Qv, QvDetails};

use crate::count::CountOptions;
use crate::error::{Error, Result, Setting, Warning};
use crate::kind::Kind;
use crate::resources::{Resources, Runtime};
use crate::sample::{Loader, Sample};
use crate::table::{Copies, Floor, Histogram, Index, IndexPlan};
use assessment::Assessment;
use opener::Opener;

const DEFAULT_K: usize = 21;

/// How [`qv`] takes the reads, and what it computes beside the quality.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct QvOptions {
    counting: CountOptions,
    solid: Option<u32>,
    wants_spectrum: bool,
}

impl QvOptions {
    /// 21-mers, or those of a table, with the solid count taken from their spectrum.
    pub fn new() -> Self {
        Self::default()
    }

    /// How the reads are counted, and which of their k-mers are used.
    pub fn counting(self, counting: CountOptions) -> Self {
        Self { counting, ..self }
    }

    /// The lowest count of a k-mer that a complete assembly has.
    pub fn solid(self, solid: u32) -> Self {
        Self { solid: Some(solid), ..self }
    }

    /// Whether to compute [`Qv::spectrum`] too.
    pub fn spectrum(self, wants_spectrum: bool) -> Self {
        Self { wants_spectrum, ..self }
    }
}

/// The quality and completeness of each assembly, judged by the k-mers of `reads`.
///
/// ```
/// use superk::{QvOptions, Resources, Sample};
///
/// let reads = Sample::new(["data/SRR059298_20k.fq.gz"])?;
/// let virus = Sample::new(["data/vdv1dwv5.fasta.gz"])?;
/// let found = superk::qv(&reads, &[virus], &QvOptions::new().solid(5), &Resources::new())?;
/// assert!(found.total.occurrences.qv(found.k) > 20.0);
/// # Ok::<(), superk::Error>(())
/// ```
///
/// # Errors
/// [`Error::Input`] if no solid count is given and the reads have no coverage peak, [`Error::Usage`]
/// if reads and FASTA are mixed among the assemblies, [`Error::DoesNotFit`] if the reads' table is
/// too large to look up, and otherwise as for [`count`](crate::count()).
pub fn qv(
    reads: &Sample,
    assemblies: &[Sample],
    options: &QvOptions,
    resources: &Resources,
) -> Result<Qv> {
    qv_with_details(reads, assemblies, options, &mut (), resources)
}

/// Assesses assemblies as [`qv`] does, and tells `details` of each error and each sequence, in the
/// order of the assemblies.
///
/// # Errors
/// As for [`qv`], and any error of `details`.
pub fn qv_with_details(
    reads: &Sample,
    assemblies: &[Sample],
    options: &QvOptions,
    details: &mut dyn QvDetails,
    resources: &Resources,
) -> Result<Qv> {
    if assemblies.is_empty() {
        let reads = reads.label();
        return Err(Error::Usage(format!("there is no assembly beside the reads {reads}")));
    }
    let inputs = assemblies.iter().chain([reads]).flat_map(Sample::files);
    resources.run_job(inputs, details, |details, runtime| {
        assess(reads, assemblies, options, details, runtime)
    })
}

fn assess(
    reads: &Sample,
    assemblies: &[Sample],
    options: &QvOptions,
    details: &mut dyn QvDetails,
    runtime: Runtime,
) -> Result<Qv> {
    let input = runtime.input(options.counting.parsing);
    let mut opener = Opener::new(reads, assemblies)?;
    let first = opener.open(0, input.clone())?;

    let counting = options.counting.clone().default_k(DEFAULT_K);
    let mut loader = Loader::new(slice::from_ref(reads), &counting, runtime)?;
    let mut loaded = loader.next(counting.floor.unwrap_or(Floor::NONE))?;
    if loaded.is_thinned() {
        // The index will not show the whole spectrum.
        loaded.solid(options.solid, runtime)?;
    }
    let device = runtime.device_for(&first, Index::GPU_SAVING)?;
    let plan = IndexPlan { device, kept: loaded.kept.clone(), extra_bytes: Copies::BYTES };
    let index = Index::build(loaded.take_table(), &plan, runtime)?;
    loaded.offer_spectrum(&index.histogram);
    let solid = loaded.solid(options.solid, runtime)?;
    runtime.monitor.note_sample(loaded.verdict());

    let mut assessment = Assessment::new(&index, solid, options.wants_spectrum, runtime)?;
    let mut first = Some(first);
    let mut rows = Vec::new();
    for (number, sample) in assemblies.iter().enumerate() {
        let assembly = first.take().map_or_else(|| opener.open(number, input.clone()), Ok)?;
        let row = assessment.add(&assembly, sample.paths().join(","), details)?;
        runtime.monitor.note_read(&assembly.totals());
        runtime.monitor.expect_kmers(&assembly.totals(), row.occurrences.kmers);
        if loaded.table.kind == Some(Kind::Reads) {
            opener.review(number, &assembly, &row)?;
        }
        rows.push(row);
    }
    let total = assessment.total();
    if total.solid_kmers == 0 {
        let name = &index.name;
        let message =
            format!("no k-mer of {name} has a count of {solid} or more, so completeness is NA");
        runtime.monitor.warn(Warning::new(message, &[Setting::Solid]));
    }
    if loaded.table.kind == Some(Kind::Reads)
        && let Some(doubt) = doubt_coverage(&index.histogram, total.occurrences)
    {
        runtime.monitor.warn(doubt);
    }
    if loaded.table.kind == Some(Kind::Assembled) && opener.has_reads() {
        runtime
            .monitor
            .warn("reads are judged by an assembly; to judge the assembly, give the reads first");
    }
    let spectrum = assessment.into_spectrum();
    let (k, forward, histogram) = (index.k, index.forward, index.histogram.clone());
    // The missing k-mers are counted in the memory that the index gives back.
    drop(index);
    let spectrum = spectrum.map(|spectrum| spectrum.complete(runtime)).transpose()?;
    Ok(Qv { k, forward, input: loaded.input, solid, assemblies: rows, total, histogram, spectrum })
}

/// A warning if chance alone leaves much of what is missing uncovered by the reads.
fn doubt_coverage(reads: &Histogram, found: Occurrences) -> Option<String> {
    let coverage = reads.peak()?.count;
    let uncovered = found.kmers as f64 * (-f64::from(coverage)).exp();
    (found.missing > 0 && uncovered > found.missing as f64 / 4.0).then(|| {
        format!(
            "the QV is only a lower bound: at a k-mer coverage of {coverage}, the reads lack many \
             right k-mers by chance"
        )
    })
}
