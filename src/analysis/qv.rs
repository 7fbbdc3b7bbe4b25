//! The quality of assemblies, from the k-mers of theirs that a table of reads lacks.
//!
//! One pass over an assembly looks up each k-mer. Those that are found get a copy added beside the
//! index, which a sweep then tallies. Those that are missing form runs, which are the errors.

use std::ops::{AddAssign, Range};

use crate::count::{CountOptions, Counting};
use crate::dna::Batch;
use crate::error::Result;
use crate::gpu::Choice;
use crate::input::{Item, Options, Reads};
use crate::output::{Output, Text};
use crate::resources::Runtime;
use crate::table::{Copies, Finder, Histogram, Index, MOST_COPIES, Sweep, whole_kmers};

/// Occurrences of k-mers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub missing: u64,
    pub kmers: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.missing += other.missing;
        self.kmers += other.kmers;
    }
}

impl Tally {
    /// The share of wrong bases that would leave this share of k-mers missing. NaN without k-mers.
    pub fn error_rate(self, k: usize) -> f64 {
        let missing = self.missing as f64 / self.kmers as f64;
        0.0 - ((-missing).ln_1p() / k as f64).exp_m1()
    }

    /// The error rate on the Phred scale.
    pub fn qv(self, k: usize) -> f64 {
        0.0 - 10.0 * self.error_rate(k).log10()
    }
}

/// A number as a column has it.
pub(crate) fn spell(number: f64) -> String {
    if number.is_nan() { "NA".into() } else { number.to_string() }
}

/// Of one assembly, or of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Quality {
    pub tally: Tally,
    pub solid_found: u64,
}

/// For 0 to `MOST_COPIES` copies in the assemblies, how many k-mers have each count in the table.
pub(crate) type Spectrum = [Histogram; MOST_COPIES + 1];

/// The files that follow all assemblies.
#[derive(Default)]
pub(crate) struct Details {
    pub per_sequence: Option<Output>,
    pub errors: Option<Output>,
}

pub(crate) struct Assessment<'a> {
    index: &'a Index,
    solid: u64,
    copies: Copies<'a>,
    latest: Sweep,
    tally: Tally,
    /// The runs of missing k-mers with breaks between them, if the spectrum is wanted.
    missing_letters: Option<Vec<u8>>,
    runtime: Runtime<'a>,
}

/// What a batch has.
#[derive(Default)]
struct Findings {
    rows: Vec<Tally>,
    runs: Vec<MissingRun>,
}

struct MissingRun {
    row: usize,
    /// The positions of the bases under its k-mers.
    bases: Range<usize>,
}

impl<'a> Assessment<'a> {
    /// A solid k-mer has a count of `solid` or more.
    pub fn new(
        index: &'a Index,
        solid: u64,
        wants_spectrum: bool,
        runtime: Runtime<'a>,
    ) -> Result<Self> {
        Ok(Self {
            index,
            solid,
            copies: Copies::new(index)?,
            latest: Sweep::default(),
            tally: Tally::default(),
            missing_letters: wants_spectrum.then(Vec::new),
            runtime,
        })
    }

    pub fn add(&mut self, assembly: &Reads, details: &mut Details) -> Result<Quality> {
        let index = self.index;
        let mut writer = DetailWriter::new(details, index.k);
        let mut tally = Tally::default();
        assembly
            .batches(index.needs(self.runtime))
            .parallel_with(
                || Finder::new(index),
                |finder, Item { batch, work, .. }: &mut Item<Findings>| {
                    work.fill(batch, finder.counts(batch.view(), Some(&self.copies))?, index.k);
                    Ok(())
                },
            )
            .ordered(|Item { batch, work, .. }| {
                work.rows.iter().for_each(|&row| tally += row);
                if let Some(letters) = &mut self.missing_letters {
                    for run in &work.runs {
                        letters.extend_from_slice(&batch.letters()[run.bases.clone()]);
                        letters.push(b'N');
                    }
                }
                writer.write(batch, work)
            })
            .run(self.runtime.pool)?;
        self.tally += tally;
        let least = u32::try_from(self.solid);
        self.latest = self.copies.sweep(least.unwrap_or(u32::MAX), self.runtime)?;
        Ok(Quality { tally, solid_found: least.map_or(0, |_| self.latest.recent_solid) })
    }

    /// That of the assemblies so far, taken together.
    pub fn total(&self) -> Quality {
        let solid_found = self.latest.by_copies.iter().map(|found| self.solid_among(found)).sum();
        Quality { tally: self.tally, solid_found }
    }

    pub fn solid_kmers(&self) -> u64 {
        self.solid_among(&self.index.histogram)
    }

    fn solid_among(&self, histogram: &Histogram) -> u64 {
        u32::try_from(self.solid).map_or(0, |least| histogram.distinct(least..))
    }

    /// `None` unless it was asked for.
    pub fn spectrum(self) -> Result<Option<Spectrum>> {
        let Some(letters) = self.missing_letters else { return Ok(None) };
        let mut spectrum = Spectrum::default();
        spectrum[1..].clone_from_slice(&self.latest.by_copies);
        let mut found = Histogram::default();
        self.latest.by_copies.iter().for_each(|own| found.add_all(own.rows()));
        let mut found = found.rows().peekable();
        for (count, kmers) in self.index.histogram.rows() {
            let used = found.next_if(|&(own, _)| own == count).map_or(0, |(_, kmers)| kmers);
            spectrum[0].add(count, kmers - used);
        }

        // The missing k-mers are few, and the index may have left no room on the card.
        let runtime = Runtime { device: Choice::Cpu, ..self.runtime };
        let options = CountOptions::new().k(self.index.k).forward(self.index.forward);
        let mut counting = Counting::open(Vec::new(), Options::default(), &options, runtime)?;
        counting.add_sequences([letters], drop)?;
        for (copies, kmers) in counting.histogram()?.histogram.rows() {
            spectrum[MOST_COPIES.min(copies as usize)].add(0, kmers);
        }
        Ok(Some(spectrum))
    }
}

impl Findings {
    fn fill(&mut self, batch: &Batch, counts: &[u32], k: usize) {
        self.rows.clear();
        self.rows.resize(batch.rows(), Tally::default());
        self.runs.clear();
        let mut row = 0;
        for starts in whole_kmers(batch.view(), k) {
            row = batch.row_of(starts.start, row);
            self.rows[row].kmers += starts.len() as u64;
            let mut start = starts.start;
            for alike in counts[starts].chunk_by(|left, right| (*left == 0) == (*right == 0)) {
                if alike[0] == 0 {
                    self.rows[row].missing += alike.len() as u64;
                    self.runs.push(MissingRun { row, bases: start..start + alike.len() + k - 1 });
                }
                start += alike.len();
            }
        }
    }
}

/// Follows the sequence that is under way, which may span batches.
struct DetailWriter<'a> {
    details: &'a mut Details,
    k: usize,
    tally: Tally,
    /// The last error's coordinates, while a later one may still touch it.
    error: Option<Range<u64>>,
    line: Text,
}

impl Details {
    pub fn write_headers(&mut self) -> Result<()> {
        let header = b"name\tmissing\tkmers\tqv\terror_rate\n";
        self.per_sequence.as_mut().map_or(Ok(()), |output| output.write(header))
    }
}

impl<'a> DetailWriter<'a> {
    fn new(details: &'a mut Details, k: usize) -> Self {
        Self { details, k, tally: Tally::default(), error: None, line: Text::default() }
    }

    fn write(&mut self, batch: &Batch, findings: &Findings) -> Result<()> {
        let mut runs = findings.runs.iter().peekable();
        for (row, &tally) in findings.rows.iter().enumerate() {
            let name = batch.name(row);
            self.tally += tally;
            while let Some(MissingRun { bases, .. }) = runs.next_if(|run| run.row == row) {
                let start = batch.coordinate(row, bases.start);
                let end = batch.coordinate(row, bases.end);
                if self.error.as_ref().is_some_and(|error| error.end < start) {
                    self.end_error(name)?;
                }
                self.error.get_or_insert(start..end).end = end;
            }
            if row + 1 < batch.rows() || !batch.is_open() {
                self.end_error(name)?;
                self.end_sequence(name)?;
            }
        }
        Ok(())
    }

    fn end_error(&mut self, name: &[u8]) -> Result<()> {
        let (Some(error), Some(output)) = (self.error.take(), &mut self.details.errors) else {
            return Ok(());
        };
        self.line.clear();
        self.line.row(name, &[error.start, error.end]);
        output.write(self.line.bytes())
    }

    fn end_sequence(&mut self, name: &[u8]) -> Result<()> {
        let tally = std::mem::take(&mut self.tally);
        let Some(output) = &mut self.details.per_sequence else { return Ok(()) };
        let Tally { missing, kmers } = tally;
        let qv = spell(tally.qv(self.k));
        let error_rate = spell(tally.error_rate(self.k));
        output.write(name)?;
        output.write(format!("\t{missing}\t{kmers}\t{qv}\t{error_rate}\n").as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::Device;
    use crate::resources::Resources;
    use crate::split::reference::fold;
    use crate::table::IndexPlan;
    use crate::table::reference::{Counts, counts, spelling};
    use crate::testing::{self, on_both_devices};

    on_both_devices!(errors_and_the_spectrum_match_the_reference_wherever_sequences_are_cut);

    fn plain_errors(table: &Counts, assembly: &[Vec<u8>], k: usize) -> String {
        let mut bed = String::new();
        for (row, text) in assembly.iter().map(|sequence| fold(sequence)).enumerate() {
            let mut is_wrong = vec![false; text.len()];
            for end in k..=text.len() {
                let kmer = &text[end - k..end];
                if !kmer.contains('N') && !table.contains_key(&spelling(kmer, false)) {
                    is_wrong[end - k..end].fill(true);
                }
            }
            let mut start = 0;
            for alike in is_wrong.chunk_by(bool::eq) {
                if alike[0] {
                    bed += &format!("r{row}\t{start}\t{}\n", start + alike.len());
                }
                start += alike.len();
            }
        }
        bed
    }

    fn errors_and_the_spectrum_match_the_reference_wherever_sequences_are_cut(device: Device) {
        let resources = Resources::new().threads(3).device(Choice::Cpu);
        let reads = [testing::awkward(1), testing::awkward(1).split_off(74)].concat();
        let mut assembly = [testing::awkward(1), testing::awkward(2).split_off(76)].concat();
        assembly[76].iter_mut().step_by(37).for_each(|letter| *letter = b'A');
        for (k, chunk_size) in [(7, 200), (18, 1 << 20), (37, 300)] {
            let table = counts(&reads, k, false);
            let own = counts(&assembly, k, false);
            let mut expected = Spectrum::default();
            for kmer in table.keys().chain(own.keys().filter(|kmer| !table.contains_key(*kmer))) {
                let copies = own.get(kmer).map_or(0, |&copies| copies.min(5));
                expected[copies as usize].add(table.get(kmer).map_or(0, |&count| count as u32), 1);
            }
            let missing = own.iter().filter(|(kmer, _)| !table.contains_key(*kmer));
            let quality = Quality {
                tally: Tally {
                    missing: missing.map(|(_, copies)| copies).sum(),
                    kmers: own.values().sum(),
                },
                solid_found: expected[1..].iter().map(|found| found.distinct(2..)).sum(),
            };

            let counted = crate::count_sequences(&reads, &CountOptions::new().k(k), &resources);
            let fasta = testing::reads(&testing::fasta(&assembly), testing::chunks_of(chunk_size));
            let bed = testing::file(b"");
            let errors = Output::to(bed.reopen().unwrap(), "errors");
            let mut details = Details { errors: Some(errors), per_sequence: None };
            let assess = |runtime: Runtime| {
                let index = Index::build(counted?, &IndexPlan::on(device), runtime)?;
                let mut assessment = Assessment::new(&index, 2, true, runtime)?;
                assert_eq!(assessment.add(&fasta?, &mut details)?, quality, "k={k}");
                assert_eq!(assessment.total(), quality, "k={k}");
                assessment.spectrum()
            };
            assert_eq!(resources.run(assess).unwrap(), Some(expected), "k={k}");
            Output::finish(details.errors).unwrap();
            let found = std::fs::read_to_string(bed.path()).unwrap();
            assert_eq!(found, plain_errors(&table, &assembly, k), "k={k}");
        }
    }

    #[test]
    fn the_quality_is_defined_at_both_ends() {
        let qv = |missing, kmers| spell(Tally { missing, kmers }.qv(1));
        assert_eq!([qv(0, 5), qv(5, 5), qv(0, 0)], ["inf", "0", "NA"]);
        assert_eq!(spell(Tally { missing: 0, kmers: 5 }.error_rate(21)), "0");
        assert!((Tally { missing: 2098, kmers: 1_000_000 }.qv(21) - 40.0).abs() < 1e-3);
    }
}
