//! The quality of assemblies, from the k-mers of theirs that a table of reads lacks, and their
//! completeness, from its solid k-mers that they have. Both are Merqury's (Rhie et al. 2020).

mod assessment;
mod missing;
mod result;
#[cfg(test)]
mod tests;

use std::slice;

pub use result::{AssemblyQuality, Occurrences, Qv, QvDetails};

use crate::count::CountOptions;
use crate::error::{Error, Result, Setting, Warning};
use crate::input::{Container, InputCounts, Options, Reads, Source};
use crate::kind::Kind;
use crate::resources::{Resources, Runtime};
use crate::sample::{Loader, Sample};
use crate::table::{Copies, Floor, Index, IndexPlan};
use assessment::Assessment;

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
    let later = (1..assemblies.len()).map(|number| opener.open(number, input.clone()));
    let mut rows = Vec::new();
    for (assembly, sample) in [Ok(first)].into_iter().chain(later).zip(assemblies) {
        let assembly = assembly?;
        let row = assessment.add(&assembly, sample.paths().join(","), details)?;
        runtime.monitor.note_read(&assembly.totals());
        runtime.monitor.expect_kmers(&assembly.totals(), row.occurrences.kmers);
        rows.push(row);
    }
    let total = assessment.total();
    if total.solid_kmers == 0 {
        let name = &index.name;
        let message =
            format!("no k-mer of {name} has a count of {solid} or more, so completeness is NA");
        runtime.monitor.warn(Warning::new(message, &[Setting::Solid]));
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

/// Opens the assemblies, and refuses a mixture of reads and FASTA. Reads beside an assembly were
/// nearly always meant as further reads to judge it by.
struct Opener<'a> {
    reads: &'a Sample,
    assemblies: &'a [Sample],
    /// A pipe's is unknown until it is opened.
    containers: Vec<Option<Container>>,
}

impl<'a> Opener<'a> {
    fn new(reads: &'a Sample, assemblies: &'a [Sample]) -> Result<Self> {
        let container = |sample: &Sample| Container::of(sample.files().first()?);
        let opener =
            Self { reads, assemblies, containers: assemblies.iter().map(container).collect() };
        opener.check().map(|()| opener)
    }

    fn open(&mut self, number: usize, input: Options) -> Result<Reads> {
        let files = self.assemblies[number].sequences()?;
        Source::check_distinct(&files)?;
        let opened = Reads::open(files, Options { counts: InputCounts::Needed, ..input })?;
        if opened.k().is_some() {
            let cause =
                format!("{} holds k-mers, but an assembly has to be sequences", opened.name);
            return Err(Error::Usage(cause));
        }
        self.containers[number] = opened.container();
        self.check().map(|()| opened)
    }

    fn has_reads(&self) -> bool {
        self.containers.iter().flatten().any(|container| container.holds_reads())
    }

    fn check(&self) -> Result<()> {
        if !self.has_reads() || !self.containers.contains(&Some(Container::Fasta)) {
            return Ok(());
        }
        let paths = |of_reads: bool| {
            let samples = self.assemblies.iter().zip(&self.containers);
            let chosen =
                samples.filter(|(_, own)| own.is_some_and(Container::holds_reads) == of_reads);
            Vec::from_iter(chosen.map(|(sample, _)| sample.paths().join(",")))
        };
        Err(Error::Usage(format!(
            "{} holds reads, but stands among the assemblies. A comma joins files of reads: \
             superk qv {},{} {}",
            paths(true)[0],
            self.reads.paths().join(","),
            paths(true).join(","),
            paths(false).join(" "),
        )))
    }
}
