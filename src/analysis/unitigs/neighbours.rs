//! Finds the successors of each strand, on the CPU. `kernels/unitig_links.cu` does the same.

use std::hint::select_unpredictable;

use rayon::prelude::*;

use super::graph::{ENDS_SUBLIST, ENDS_UNITIG, Graph, Node, SAMPLING, Strand};
use crate::dna::{Kmer, MAX_K, Shape, drop_bases, with_words};
use crate::error::Result;
use crate::resources::Runtime;
use crate::table::{Entry, HostIndex};

/// The k-mers whose neighbours are looked up together.
const BATCH: usize = 512;

/// A k-mer of any length.
pub(super) type WideKmer = Kmer<{ MAX_K / 32 }>;
/// The strands that follow one, by the base that each adds.
pub(super) type Successors = [Option<Strand>; 4];

/// The k-mers of the graph, behind all that depends on their number of words.
pub(super) trait GraphKmers: Send + Sync {
    fn len(&self) -> usize;

    fn node(&self, place: usize) -> Node;

    /// The bases of a strand, in its own direction.
    fn kmer_of(&self, strand: Strand) -> WideKmer;

    /// The successors of each strand. Looking them up is fast only for hundreds of strands at a time.
    fn successors(&self, strands: &[Strand]) -> Vec<Successors>;
}

pub(super) fn kmers(index: &HostIndex, k: usize) -> Box<dyn GraphKmers + '_> {
    with_words!(k, W => {
        Box::new(IndexedKmers::<W> { index, entries: index.entries(), shape: Shape::new(k, false) })
    })
}

struct IndexedKmers<'a, const W: usize> {
    index: &'a HostIndex,
    entries: &'a [Entry<W>],
    shape: Shape<W>,
}

impl<const W: usize> IndexedKmers<'_, W> {
    fn kmer(&self, strand: Strand) -> Kmer<W> {
        let stored = self.entries[strand.place()].kmer;
        if strand.is_reverse() { self.shape.reverse_complement(stored) } else { stored }
    }

    /// The word that holds a k-mer's last base, and the bits below that base.
    fn last_base(&self) -> (usize, usize) {
        let at = self.shape.k - 1;
        (if W <= 2 { W - 1 } else { at / 32 }, 62 - 2 * (at % 32))
    }
}

impl<const W: usize> GraphKmers for IndexedKmers<'_, W> {
    fn len(&self) -> usize {
        self.entries.len()
    }

    fn node(&self, place: usize) -> Node {
        let Entry { kmer, count } = self.entries[place];
        let (word, shift) = self.last_base();
        Node::new(count, (kmer[0] >> 62) as u32, (kmer[word] >> shift) as u32 & 3)
    }

    fn kmer_of(&self, strand: Strand) -> WideKmer {
        let mut wide = WideKmer::default();
        wide[..W].copy_from_slice(&self.kmer(strand));
        wide
    }

    fn successors(&self, strands: &[Strand]) -> Vec<Successors> {
        let (word, shift) = self.last_base();
        let mut sought = Vec::with_capacity(4 * strands.len());
        let mut are_reverse = Vec::with_capacity(4 * strands.len());
        for &strand in strands {
            let mut with_a = self.kmer(strand);
            drop_bases(&mut with_a, 1);
            let reverse_with_a = self.shape.reverse_complement(with_a);
            for base in 0..4 {
                let mut own = with_a;
                own[word] |= base << shift;
                let mut reverse = reverse_with_a;
                reverse[0] ^= base << 62;
                let is_reverse = reverse.iter().lt(&own);
                sought.push(select_unpredictable(is_reverse, reverse, own));
                are_reverse.push(is_reverse);
            }
        }
        let mut successors = vec![Successors::default(); strands.len()];
        self.index.find_each(&sought, |number, place| {
            successors.as_flattened_mut()[number] = Some(Strand::new(place, are_reverse[number]));
        });
        successors
    }
}

/// The graph, with a mark on each strand that stops.
pub(super) fn link(kmers: &dyn GraphKmers, runtime: Runtime) -> Result<Graph> {
    let nodes = (0..kmers.len()).into_par_iter().map(|place| kmers.node(place)).collect();
    let graph = Graph { nodes };
    (0..kmers.len()).into_par_iter().step_by(BATCH).try_for_each(|first| {
        let places = first..kmers.len().min(first + BATCH);
        let strands = Vec::from_iter(places.flat_map(Strand::both));
        for (&strand, successors) in strands.iter().zip(&kmers.successors(&strands)) {
            link_strand(&graph, strand, successors);
        }
        runtime.monitor.check()
    })?;
    Ok(graph)
}

/// Links a strand to its only successor, or ends its unitig. A strand that branches also marks the
/// other ends of its links, so no strand has to look at its successor's predecessors.
fn link_strand(graph: &Graph, from: Strand, successors: &Successors) {
    let mut found = successors.iter().flatten();
    match (found.next(), found.next()) {
        (Some(&to), None) if to.place() != from.place() => {
            graph.link(from, to);
            if from.is_reverse() && from.place().is_multiple_of(SAMPLING) {
                graph.mark_link(from, to, ENDS_SUBLIST);
            }
        }
        (None, _) => graph.mark(from, ENDS_UNITIG),
        _ => successors.iter().flatten().for_each(|&to| graph.mark_link(from, to, ENDS_UNITIG)),
    }
}
