//! The reads to be binned, as files that pair up in one way or another.

use std::path::Path;

use super::relay::Relays;
use crate::error::{Error, Result, Setting};
use crate::input::{Container, Options, Reads, Source};
use crate::sample::{Sample, mates};

/// How reads make pairs. A pair is judged as one.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Pairing {
    /// Pairs are noticed in files of mates, in interleaved reads and in BAM.
    #[default]
    Noticed,
    /// No pairs: each read is judged alone.
    Unpaired,
    /// Pairs in one file, where each read is followed by its mate.
    Interleaved,
    /// The second reads are in these files, in the same order.
    Mates(Sample),
}

impl Pairing {
    /// The files of mates that it names.
    pub(crate) fn files(&self) -> &[Source] {
        if let Self::Mates(mates) = self { mates.files() } else { &[] }
    }
}

/// How the records of a lane make fragments. `M` holds the second reads of pairs in two files.
pub(super) enum PairLayout<M = Box<Reads>> {
    Single,
    /// Adjacent records are a pair if their names or flags say so.
    Noticed,
    Interleaved,
    Mates {
        mates: M,
        is_declared: bool,
    },
}

/// Consecutive files with one layout.
pub(super) struct Lane {
    pub reads: Reads,
    pub layout: PairLayout,
}

/// A lane that is not open yet.
type LaneFiles = (Vec<Source>, PairLayout<Vec<Source>>);

impl Lane {
    fn open((sources, layout): LaneFiles, options: &Options) -> Result<Self> {
        let reads = Reads::open(sources, options.clone())?;
        let layout = match layout {
            PairLayout::Single => PairLayout::Single,
            PairLayout::Noticed => PairLayout::Noticed,
            PairLayout::Interleaved => PairLayout::Interleaved,
            PairLayout::Mates { mates, is_declared } => PairLayout::Mates {
                mates: Box::new(Reads::open(mates, options.clone())?),
                is_declared,
            },
        };
        Ok(Self { reads, layout })
    }

    fn mates(&self) -> Option<&Reads> {
        if let PairLayout::Mates { mates, .. } = &self.layout { Some(mates) } else { None }
    }

    /// The error for a file of mates that is out of step.
    pub fn fault_of_mates(&self, cause: String) -> Error {
        let PairLayout::Mates { mates, is_declared } = &self.layout else {
            unreachable!("only then is there a second file")
        };
        match is_declared {
            true => Error::input(&mates.name, cause),
            false => {
                let cause = cause + "; the two files begin as mates, and so are read as pairs";
                Error::refusal(&mates.name, cause, &[Setting::Unpaired])
            }
        }
    }
}

/// The reads of `filter` or `trio`, to be read once.
pub(crate) struct ReadSet {
    /// The first lane is open from the start, and each of the others once its turn has come.
    opened: Vec<Lane>,
    waiting: std::vec::IntoIter<LaneFiles>,
    options: Options,
    relays: Relays,
}

impl ReadSet {
    /// Opens the reads of at least one source. `folder` is for scratch files.
    pub fn open(
        mut sources: Vec<Source>,
        pairing: &Pairing,
        options: Options,
        folder: &Path,
    ) -> Result<Self> {
        let mut relays = Relays::default();
        let lanes = match pairing {
            Pairing::Noticed => notice_lanes(sources),
            Pairing::Unpaired => vec![(sources, PairLayout::Single)],
            Pairing::Interleaved => vec![(sources, PairLayout::Interleaved)],
            Pairing::Mates(mates) => {
                let mut mates = mates.sequences()?;
                relays = Relays::start([&mut sources, &mut mates], folder)?;
                vec![(sources, PairLayout::Mates { mates, is_declared: true })]
            }
        };
        let mut waiting = lanes.into_iter();
        let first = Lane::open(waiting.next().expect("there is a source"), &options);
        Ok(Self { opened: vec![relays.check(first)?], waiting, options, relays })
    }

    #[cfg(test)]
    pub(super) fn of_lane(lane: Lane) -> Self {
        Self {
            opened: vec![lane],
            waiting: Default::default(),
            options: Options::default(),
            relays: Relays::default(),
        }
    }

    /// The first file of the reads, with any that are read along with it.
    pub fn first(&self) -> &Reads {
        &self.opened[0].reads
    }

    /// The formats in which the first reads of pairs, and the second, may be written. Blank input
    /// suits both. Call it before reading.
    pub fn formats(&self) -> [&'static [&'static str]; 2] {
        let sides = [self.first(), self.opened[0].mates().unwrap_or(self.first())];
        sides.map(|reads| match reads.container().map(Container::holds_reads) {
            Some(true) => &["fastq"][..],
            Some(false) => &["fasta"],
            None => &["fastq", "fasta"],
        })
    }

    /// For each lane, whether it has its mates in a second file.
    fn are_in_two_files(&self) -> impl Iterator<Item = bool> {
        let waiting = self.waiting.as_slice().iter();
        let waiting = waiting.map(|(_, layout)| matches!(layout, PairLayout::Mates { .. }));
        self.opened.iter().map(|lane| lane.mates().is_some()).chain(waiting)
    }

    /// The outputs of a bin that mirror the input: one, or two for mates in two files, or three if
    /// there are other files too. `ReadBinner::run` says what each gets.
    pub fn outputs_a_bin(&self) -> usize {
        let has = |kind: bool| usize::from(self.are_in_two_files().any(|own| own == kind));
        2 * has(true) + has(false)
    }

    pub(super) fn may_have_pairs(&self) -> bool {
        !matches!(self.opened[0].layout, PairLayout::Single)
    }

    /// The inputs that have been opened, each with its file of mates if it has one.
    pub fn opened(&self) -> impl Iterator<Item = (&Reads, Option<&Reads>)> {
        self.opened.iter().map(|lane| (&lane.reads, lane.mates()))
    }

    pub(super) fn each_lane(&mut self, mut read: impl FnMut(&Lane) -> Result<()>) -> Result<()> {
        self.relays.check(read(&self.opened[0]))?;
        for files in &mut self.waiting {
            let lane = Lane::open(files, &self.options)?;
            read(&lane)?;
            self.opened.push(lane);
        }
        Ok(())
    }
}

/// Two files of mates are a lane, and so are the other files between them, which a card then reads
/// together.
fn notice_lanes(sources: Vec<Source>) -> Vec<LaneFiles> {
    let mut lanes = Vec::<LaneFiles>::new();
    for mut group in mates::group(sources) {
        let mates = group.split_off(1);
        match lanes.last_mut() {
            _ if !mates.is_empty() => {
                lanes.push((group, PairLayout::Mates { mates, is_declared: false }))
            }
            Some((files, PairLayout::Noticed)) => files.extend(group),
            _ => lanes.push((group, PairLayout::Noticed)),
        }
    }
    lanes
}
