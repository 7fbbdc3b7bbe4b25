//! Turns a command's arguments into samples.

use std::collections::VecDeque;
use std::fs::Metadata;
use std::path::Path;

use super::{Sample, mates};
use crate::error::Result;
use crate::input::Source;

/// Inputs as the `superk` command takes them, to be divided into samples.
///
/// An argument is a path, `-` for standard input, or `@FILE` for a list of paths. `a,b` joins files,
/// unless a file has that very name. Two adjacent files that are the mates of one run belong together
/// without a comma.
///
/// ```
/// use superk::Operands;
///
/// let mut operands = Operands::new(["data/SRR059298_20k.fq.gz", "data/vdv1dwv5.fasta.gz"])?;
/// let reads = operands.take_sample().expect("there is an argument");
/// let assemblies = operands.into_samples();
/// assert_eq!([reads.name(), assemblies[0].name()], ["SRR059298_20k", "vdv1dwv5"]);
/// # Ok::<(), superk::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Operands {
    /// For each argument, its groups of joined files. A list has a group for each line.
    arguments: VecDeque<Vec<Vec<Source>>>,
    lists: Vec<Source>,
    finds_mates: bool,
}

impl Operands {
    /// Looks up every file, without opening any but the lists. No argument is standard input.
    ///
    /// # Errors
    /// [`Io`](crate::Error::Io) or [`Input`](crate::Error::Input) for a path that is no file or a
    /// list that cannot be read.
    pub fn new(arguments: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut operands =
            Self { arguments: VecDeque::new(), lists: Vec::new(), finds_mates: true };
        for argument in arguments {
            operands.arguments.push_back(Source::resolve(argument.as_ref(), &mut operands.lists)?);
        }
        if operands.arguments.is_empty() {
            return Self::new(["-"]);
        }
        Ok(operands)
    }

    /// Whether to take no files for mates.
    #[must_use]
    pub fn unpaired(self, unpaired: bool) -> Self {
        Self { finds_mates: !unpaired, ..self }
    }

    /// The paths of all files that are left, but for the lists.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files().map(|file| &*file.name)
    }

    /// The metadata of those files and of the lists, which no output may replace.
    pub fn metadata(&self) -> impl Iterator<Item = &Metadata> {
        self.files().chain(&self.lists).map(|file| &file.metadata)
    }

    /// Takes the first argument as one sample, with the argument after it if that is its mate.
    pub fn take_sample(&mut self) -> Option<Sample> {
        let mut files = self.arguments.pop_front()?.concat();
        let next = self.arguments.front().map(|groups| groups.concat());
        if next.is_some_and(|next| self.are_mates(&files, &next)) {
            files.extend(self.arguments.pop_front()?.concat());
        }
        Some(Sample::of(files))
    }

    /// A sample for each argument, and for each line of a list. Adjacent mates make one.
    pub fn into_samples(self) -> Vec<Sample> {
        let mut groups = self.arguments.iter().flatten().peekable();
        let mut samples = Vec::new();
        while let Some(files) = groups.next() {
            let mate = groups.next_if(|next| self.are_mates(files, next));
            samples.push(Sample::of(
                files.iter().chain(mate.into_iter().flatten()).cloned().collect(),
            ));
        }
        samples
    }

    /// All files that are left as one sample, if there are any.
    pub fn into_sample(self) -> Option<Sample> {
        let files = Vec::from_iter(self.files().cloned());
        (!files.is_empty()).then(|| Sample::of(files))
    }

    fn files(&self) -> impl Iterator<Item = &Source> {
        self.arguments.iter().flatten().flatten()
    }

    fn are_mates(&self, files: &[Source], next: &[Source]) -> bool {
        self.finds_mates
            && matches!((files, next), ([one], [other]) if mates::are_mates(one, other))
    }
}
