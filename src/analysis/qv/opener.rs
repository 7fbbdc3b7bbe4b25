//! Opens the assemblies, and refuses a mixture of them and reads. Reads beside an assembly were nearly
//! always meant as further reads to judge it by.

use super::AssemblyQuality;
use crate::error::{Error, Result};
use crate::input::{Container, InputCounts, Options, Reads, Source};
use crate::sample::Sample;
use crate::table::FastaRecords;

/// Short records with so many occurrences for each solid k-mer are no contigs.
const LEAST_DEPTH_OF_READS: u64 = 3;

pub(super) struct Opener<'a> {
    reads: &'a Sample,
    assemblies: &'a [Sample],
    /// Whether each of the assemblies holds reads. That of a pipe is unknown until it is opened.
    hold_reads: Vec<Option<bool>>,
}

impl<'a> Opener<'a> {
    pub fn new(reads: &'a Sample, assemblies: &'a [Sample]) -> Result<Self> {
        let hold_reads =
            assemblies.iter().map(|sample| holds_reads(container_of(sample))).collect();
        let opener = Self { reads, assemblies, hold_reads };
        opener.check().map(|()| opener)
    }

    pub fn open(&mut self, number: usize, input: Options) -> Result<Reads> {
        let files = self.assemblies[number].sequences()?;
        Source::check_distinct(&files)?;
        let opened = Reads::open(files, Options { counts: InputCounts::Needed, ..input })?;
        if opened.k().is_some() {
            let cause =
                format!("{} holds k-mers, but an assembly has to be sequences", opened.name);
            return Err(Error::Usage(cause));
        }
        self.hold_reads[number] = holds_reads(opened.container());
        self.check().map(|()| opened)
    }

    /// Judges an assembly that has been read, by its records and by how many times they cover the
    /// genome. Only where the reads are FASTA may it be more of them.
    pub fn review(&mut self, number: usize, assembly: &Reads, row: &AssemblyQuality) -> Result<()> {
        let fasta = assembly.totals().makeup.fasta();
        let records = fasta.map(|(records, bases)| FastaRecords { records, bases });
        let is_deep = row.occurrences.kmers / LEAST_DEPTH_OF_READS > row.solid_kmers;
        let are_reads = |records: FastaRecords| {
            records.are_like_untrimmed_reads() || records.are_short() && is_deep
        };
        if records.is_some_and(are_reads) && container_of(self.reads) == Some(Container::Fasta) {
            self.hold_reads[number] = Some(true);
        }
        self.check()
    }

    pub fn has_reads(&self) -> bool {
        self.hold_reads.contains(&Some(true))
    }

    fn check(&self) -> Result<()> {
        if !self.has_reads() || !self.hold_reads.contains(&Some(false)) {
            return Ok(());
        }
        let paths = |of_reads: bool| {
            let samples = self.assemblies.iter().zip(&self.hold_reads);
            let chosen = samples.filter(|(_, own)| own.unwrap_or(false) == of_reads);
            Vec::from_iter(chosen.map(|(sample, _)| sample.paths().join(",")))
        };
        let (first, reads, assemblies) = (self.reads.paths().join(","), paths(true), paths(false));
        let mut cause = format!(
            "{} holds reads, but stands among the assemblies. A comma joins files of reads: \
             superk qv {first},{} {}",
            reads[0],
            reads.join(","),
            assemblies.join(" "),
        );
        if container_of(self.reads) == Some(Container::Fasta) {
            cause += &format!(". If {first} is an assembly, give it after the reads");
        }
        Err(Error::Usage(cause))
    }
}

fn container_of(sample: &Sample) -> Option<Container> {
    Container::of(sample.files().first()?)
}

fn holds_reads(container: Option<Container>) -> Option<bool> {
    container.filter(|&container| container != Container::Kmers).map(Container::holds_reads)
}
