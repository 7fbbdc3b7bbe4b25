//! Compaction on the CPU: sorts the ranked unitigs, and writes their bases and links.

use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::budget::UnitigBudget;
use super::compacted::Compacted;
use super::format::{Label, NO_LINK, UnitigFormat, UnitigHeader};
use super::graph::{ENDS_UNITIG, Graph, Strand, WALKS};
use super::neighbours::{self, GraphKmers, Successors};
use super::rank::{Jump, Ranking, Sublist};
use crate::dna::{LETTERS, decode_word};
use crate::error::Result;
use crate::output::{Output, Piece, Text};
use crate::pipeline::Pipeline;
use crate::resources::Runtime;
use crate::table::HostIndex;

/// The bases in a piece of the output. A long unitig spans many.
const PIECE: usize = 1 << 17;

/// A unitig in its canonical form: the smaller of its two directions.
struct Unitig {
    /// The first strand of the unitig, and the first of its reverse complement.
    firsts: [Strand; 2],
    /// The first word of the first k-mer, which settles most comparisons.
    key: u64,
    kmers: u32,
    /// The sum of the counts.
    total: u64,
}

/// The sorted unitigs and their bases, in the host's memory.
pub(super) struct Unitigs<'a> {
    kmers: Box<dyn GraphKmers + 'a>,
    k: usize,
    format: UnitigFormat,
    /// The slot of a unitig's last strand has the label that begins with that strand's reverse.
    graph: Graph,
    sorted: Vec<Unitig>,
    /// Where each unitig starts in `letters`, and then where the last ends.
    starts: Vec<usize>,
    letters: Vec<AtomicU8>,
}

pub(super) fn compact<'a>(
    index: &'a HostIndex,
    k: usize,
    format: UnitigFormat,
    budget: &UnitigBudget,
    runtime: Runtime,
) -> Result<Unitigs<'a>> {
    runtime.pool.install(|| {
        let kmers = neighbours::kmers(index, k);
        let graph = neighbours::link(&*kmers, runtime)?;
        let ranking = Ranking::new(&graph, budget)?;
        runtime.monitor.check()?;
        let sorted = sort(&*kmers, &graph, &ranking);
        let mut starts = Vec::with_capacity(sorted.len() + 1);
        let mut length = 0;
        for unitig in &sorted {
            starts.push(length);
            length += unitig.kmers as usize + k - 1;
        }
        starts.push(length);
        let letters = (0..length).into_par_iter().map(|_| AtomicU8::default()).collect();
        let unitigs = Unitigs { kmers, k, format, graph, sorted, starts, letters };
        unitigs.label_and_begin();
        unitigs.write_bases(&ranking);
        Ok(unitigs)
    })
}

/// The unitigs in their canonical form, sorted. For a cycle, that is the form in which it was
/// opened.
fn sort(kmers: &dyn GraphKmers, graph: &Graph, ranking: &Ranking) -> Vec<Unitig> {
    let begun_by = |(sublist, jump): (&Sublist, &Jump)| {
        if !graph.has(sublist.first.flipped(), ENDS_UNITIG) {
            return None;
        }
        let firsts = [sublist.first, ranking.sublists[jump.reverse_first as usize].first];
        let [own, opposite] = firsts.map(|first| kmers.kmer_of(first));
        let Jump { kmers, total, .. } = *jump;
        (own < opposite).then_some(Unitig { firsts, key: own[0], kmers, total })
    };
    let mut unitigs: Vec<Unitig> =
        ranking.sublists.par_iter().zip(&ranking.jumps).filter_map(begun_by).collect();
    let first_kmer = |unitig: &Unitig| kmers.kmer_of(unitig.firsts[0]);
    unitigs.par_sort_unstable_by(|one, other| {
        one.key.cmp(&other.key).then_with(|| first_kmer(one).cmp(&first_kmer(other)))
    });
    unitigs
}

impl Unitigs<'_> {
    /// Labels both ends of each unitig, and writes the bases before the last of its first k-mer.
    fn label_and_begin(&self) {
        self.sorted.par_iter().enumerate().for_each(|(number, unitig)| {
            for (first, label) in unitig.firsts.into_iter().zip(2 * number as Label..) {
                self.graph.set_slot(first.flipped(), label);
            }
            let letters = self.kmers.kmer_of(unitig.firsts[0]).into_iter().flat_map(decode_word);
            let room = &self.letters[self.starts[number]..][..self.k - 1];
            room.iter().zip(letters).for_each(|(place, letter)| place.store(letter, Relaxed));
        });
    }

    /// The label of the unitig that begins with this strand.
    fn label(&self, first: Strand) -> Label {
        self.graph.slot(first.flipped())
    }

    /// Writes the last base of every k-mer.
    fn write_bases(&self, ranking: &Ranking) {
        let start_walk = |(sublist, jump): (&Sublist, &Jump)| {
            let opposite = self.label(ranking.sublists[jump.reverse_first as usize].first) as usize;
            let is_canonical = opposite % 2 == 1;
            let at = self.starts[opposite / 2 + 1] - jump.kmers as usize;
            is_canonical.then_some((sublist.first, at))
        };
        let groups = ranking.sublists.par_chunks(WALKS).zip(ranking.jumps.par_chunks(WALKS));
        groups.for_each(|(sublists, jumps)| {
            let walks = Vec::from_iter(sublists.iter().zip(jumps).filter_map(start_walk));
            self.graph.walk(walks, |strand, at| {
                self.letters[*at].store(LETTERS[self.graph.last_base(strand)], Relaxed);
                *at += 1;
            });
        });
    }

    fn headers(&self, numbers: Range<usize>) -> impl Iterator<Item = UnitigHeader> {
        let lasts = self.sorted[numbers.clone()]
            .iter()
            .flat_map(|unitig| [unitig.firsts[1].flipped(), unitig.firsts[0].flipped()]);
        let successors = self.kmers.successors(&Vec::from_iter(lasts));
        numbers.enumerate().map(move |(at, number)| UnitigHeader {
            number: number as u32,
            k: self.k,
            kmers: self.sorted[number].kmers,
            total: self.sorted[number].total,
            links: [self.links(&successors[2 * at]), self.links(&successors[2 * at + 1])],
        })
    }

    fn links(&self, successors: &Successors) -> [Label; 4] {
        let mut links = successors.map(|first| first.map_or(NO_LINK, |first| self.label(first)));
        links.sort_unstable();
        links
    }

    /// The first unitig that starts at or after this letter.
    fn first_from(&self, letter: usize) -> usize {
        self.starts.partition_point(|&start| start < letter)
    }

    /// Renders a range of letters, with the text around each unitig that begins or ends in it.
    fn render_sequences(&self, letters: Range<usize>, text: &mut Text) {
        let numbers = self.first_from(letters.start + 1) - 1..self.first_from(letters.end);
        for header in self.headers(numbers) {
            let start = self.starts[header.number as usize];
            let end = self.starts[header.number as usize + 1];
            if start >= letters.start {
                header.write_before_bases(self.format, text);
            }
            let own = &self.letters[start.max(letters.start)..end.min(letters.end)];
            text.line(own.len(), |line| {
                own.iter().for_each(|letter| line.put(&[letter.load(Relaxed)]));
            });
            if end <= letters.end {
                header.write_after_bases(self.format, text);
            }
        }
    }

    /// Renders the links of the unitigs that begin in a range of letters.
    fn render_gfa_links(&self, letters: Range<usize>, text: &mut Text) {
        let numbers = self.first_from(letters.start)..self.first_from(letters.end);
        self.headers(numbers).for_each(|header| header.write_gfa_links(text));
    }

    fn write_pieces(
        &self,
        render: fn(&Self, Range<usize>, &mut Text),
        output: &mut Output,
        runtime: Runtime,
    ) -> Result<()> {
        let codec = output.codec();
        let length = self.letters.len();
        let mut starts = (0..length).step_by(PIECE);
        let next = |(letters, _): &mut (Range<usize>, Piece)| {
            runtime.monitor.check()?;
            Ok(starts.next().map(|start| *letters = start..length.min(start + PIECE)).is_some())
        };
        Pipeline::new(next)
            .parallel(|(letters, piece)| {
                piece.text.clear();
                render(self, letters.clone(), &mut piece.text);
                piece.compress(codec)
            })
            .ordered(|(_, piece)| output.write_piece(piece))
            .run(runtime.pool)
    }
}

impl Compacted for Unitigs<'_> {
    fn sizes(&mut self) -> Result<Vec<u32>> {
        Ok(self.sorted.iter().map(|unitig| unitig.kmers).collect())
    }

    fn write(&self, output: &mut Output, runtime: Runtime) -> Result<()> {
        self.write_pieces(Self::render_sequences, output, runtime)?;
        match self.format {
            UnitigFormat::Fasta => Ok(()),
            UnitigFormat::Gfa => self.write_pieces(Self::render_gfa_links, output, runtime),
        }
    }
}
