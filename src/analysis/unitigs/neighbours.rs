//! Finds what follows each strand, on the CPU. `kernels/unitig_links.cu` does the same.

use std::hint::select_unpredictable;

use rayon::prelude::*;

use super::graph::{ENDS, Graph, Node, PAUSES, SAMPLING, Strand};
use crate::dna::{Kmer, MAX_K, Shape, drop_bases, with_words};
use crate::error::Result;
use crate::resources::Runtime;
use crate::table::{Entry, HostIndex};

/// The k-mers whose neighbours are looked up together.
const BATCH: usize = 512;

/// A k-mer of any length.
pub(super) type Spelling = Kmer<{ MAX_K / 32 }>;
/// What follows a strand, by the base that it adds.
pub(super) type Followers = [Option<Strand>; 4];

/// All that depends on the words of a k-mer.
pub(super) trait Kmers: Send + Sync {
    fn len(&self) -> usize;

    fn node(&self, place: usize) -> Node;

    fn spelling(&self, strand: Strand) -> Spelling;

    /// It is fast only for hundreds of strands at a time.
    fn followers(&self, strands: &[Strand]) -> Vec<Followers>;
}

pub(super) fn kmers(index: &HostIndex, k: usize) -> Box<dyn Kmers + '_> {
    with_words!(k, W => {
        Box::new(Indexed::<W> { index, entries: index.entries(), shape: Shape::new(k, false) })
    })
}

struct Indexed<'a, const W: usize> {
    index: &'a HostIndex,
    entries: &'a [Entry<W>],
    shape: Shape<W>,
}

impl<const W: usize> Indexed<'_, W> {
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

impl<const W: usize> Kmers for Indexed<'_, W> {
    fn len(&self) -> usize {
        self.entries.len()
    }

    fn node(&self, place: usize) -> Node {
        let Entry { kmer, count } = self.entries[place];
        let (word, shift) = self.last_base();
        Node::new(count, (kmer[0] >> 62) as u32, (kmer[word] >> shift) as u32 & 3)
    }

    fn spelling(&self, strand: Strand) -> Spelling {
        let mut spelling = Spelling::default();
        spelling[..W].copy_from_slice(&self.kmer(strand));
        spelling
    }

    fn followers(&self, strands: &[Strand]) -> Vec<Followers> {
        let (word, shift) = self.last_base();
        let mut sought = Vec::with_capacity(4 * strands.len());
        let mut are_reverse = Vec::with_capacity(4 * strands.len());
        for &strand in strands {
            let mut with_a = self.kmer(strand);
            drop_bases(&mut with_a, 1);
            let turned_with_a = self.shape.reverse_complement(with_a);
            for base in 0..4 {
                let mut own = with_a;
                own[word] |= base << shift;
                let mut turned = turned_with_a;
                turned[0] ^= base << 62;
                let is_reverse = turned.iter().lt(&own);
                sought.push(select_unpredictable(is_reverse, turned, own));
                are_reverse.push(is_reverse);
            }
        }
        let mut followers = vec![Followers::default(); strands.len()];
        self.index.find_each(&sought, |number, place| {
            followers.as_flattened_mut()[number] = Some(Strand::new(place, are_reverse[number]));
        });
        followers
    }
}

/// The graph, with a mark on each strand that stops.
pub(super) fn link(kmers: &dyn Kmers, runtime: Runtime) -> Result<Graph> {
    let nodes = (0..kmers.len()).into_par_iter().map(|place| kmers.node(place)).collect();
    let graph = Graph { nodes };
    (0..kmers.len()).into_par_iter().step_by(BATCH).try_for_each(|first| {
        let places = first..kmers.len().min(first + BATCH);
        let strands = Vec::from_iter(places.flat_map(Strand::both));
        for (&strand, followers) in strands.iter().zip(&kmers.followers(&strands)) {
            link_strand(&graph, strand, followers);
        }
        runtime.monitor.check()
    })?;
    Ok(graph)
}

/// A link with a rival at either end is cut from that end, so this need not look ahead.
fn link_strand(graph: &Graph, from: Strand, followers: &Followers) {
    let mut found = followers.iter().flatten();
    match (found.next(), found.next()) {
        (Some(&to), None) if to.place() != from.place() => {
            graph.link(from, to);
            if from.is_reverse() && from.place().is_multiple_of(SAMPLING) {
                graph.mark_link(from, to, PAUSES);
            }
        }
        (None, _) => graph.mark(from, ENDS),
        _ => followers.iter().flatten().for_each(|&to| graph.mark_link(from, to, ENDS)),
    }
}
