//! Finds how far each segment is from the end of its unitig, and opens rings. `kernels/unitig_rank.cu`
//! does the same.

use rayon::prelude::*;

use super::budget::Budget;
use super::fault;
use super::graph::{ENDS, Graph, OPENS_RING, REACHED, Strand, WALKS};
use crate::error::Result;

const NO_SEGMENT: u32 = u32::MAX;

/// Strands that follow each other, from one stop to the next. Its mirror image is a segment too.
pub(super) struct Segment {
    pub first: Strand,
    /// What the slot held that now has this segment's number.
    displaced: u32,
}

/// A segment and some of those that follow it.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Stretch {
    /// The sum of the counts.
    pub total: u64,
    pub kmers: u32,
    /// The segment after it, unless the unitig ends.
    next: u32,
    /// The segment that its mirror image begins with.
    pub mirror: u32,
    /// The lowest place among its k-mers.
    smallest: u32,
}

impl Stretch {
    /// Around a ring the sums wrap, and nothing uses them.
    fn joined(self, later: Self) -> Self {
        Self {
            total: self.total.wrapping_add(later.total),
            kmers: self.kmers.wrapping_add(later.kmers),
            smallest: self.smallest.min(later.smallest),
            ..later
        }
    }
}

pub(super) struct Ranking {
    pub segments: Vec<Segment>,
    /// From each segment to the end of its unitig.
    pub stretches: Vec<Stretch>,
}

impl Ranking {
    pub fn new(graph: &Graph, budget: &Budget) -> Result<Self> {
        for _ in 0..2 {
            let segments = list_segments(graph, budget)?;
            let mut stretches = walk_segments(graph, &segments);
            let reached: usize = stretches.par_iter().map(|stretch| stretch.kmers as usize).sum();
            let all_end = extend_stretches(&mut stretches);
            let ranking = Self { segments, stretches };
            let reaches_all = reached == 2 * graph.nodes.len();
            if all_end && reaches_all {
                return Ok(ranking);
            }
            ranking.open_rings(graph, reaches_all);
        }
        Err(fault())
    }

    /// Cuts each ring before its smallest k-mer, and puts the links back in their slots. A ring
    /// either has segments that never end, or is too short to have any.
    fn open_rings(self, graph: &Graph, reaches_all: bool) {
        if !reaches_all {
            self.segments.par_chunks(WALKS).for_each(|segments| {
                let walks = Vec::from_iter(segments.iter().map(|segment| (segment.first, ())));
                graph.walk(walks, |strand, ()| graph.mark(strand, REACHED));
            });
        }
        self.segments.par_iter().zip(&self.stretches).for_each(|(segment, stretch)| {
            graph.set_slot(segment.first.flipped(), segment.displaced);
            if stretch.next != NO_SEGMENT {
                graph.mark(Strand::new(stretch.smallest as usize, false), OPENS_RING);
            }
        });
        (0..graph.nodes.len()).into_par_iter().for_each(|place| {
            let [own, reverse] = Strand::both(place);
            let is_in_short_ring = !reaches_all && !graph.has(own, REACHED);
            if graph.has(own, OPENS_RING) || is_in_short_ring && is_smallest_of_ring(graph, own) {
                graph.mark_link(reverse, graph.next(reverse), ENDS);
            }
        });
    }
}

fn is_smallest_of_ring(graph: &Graph, own: Strand) -> bool {
    let mut strand = graph.next(own);
    while strand.place() > own.place() {
        strand = graph.next(strand);
    }
    strand == own
}

/// A segment begins wherever the reverse strand stops, whose slot gets the segment's number.
fn list_segments(graph: &Graph, budget: &Budget) -> Result<Vec<Segment>> {
    let stops = (0..graph.nodes.len())
        .into_par_iter()
        .flat_map_iter(|place| Strand::both(place).into_iter().filter(|&last| graph.stops(last)));
    budget.admit(stops.clone().count())?;
    let segments: Vec<Segment> =
        stops.map(|last| Segment { first: last.flipped(), displaced: graph.slot(last) }).collect();
    segments.par_iter().enumerate().for_each(|(number, segment)| {
        graph.set_slot(segment.first.flipped(), number as u32);
    });
    Ok(segments)
}

/// The stretch of each segment alone.
fn walk_segments(graph: &Graph, segments: &[Segment]) -> Vec<Stretch> {
    let empty = Stretch { next: NO_SEGMENT, smallest: u32::MAX, ..Stretch::default() };
    let mut stretches = vec![empty; segments.len()];
    stretches.par_chunks_mut(WALKS).zip(segments.par_chunks(WALKS)).for_each(|(found, own)| {
        let walks = Vec::from_iter(own.iter().map(|segment| segment.first).zip(found));
        graph.walk(walks, |strand, stretch| {
            stretch.total += u64::from(graph.count(strand));
            stretch.kmers += 1;
            stretch.smallest = stretch.smallest.min(strand.place() as u32);
            if graph.stops(strand) {
                stretch.mirror = graph.slot(strand);
                if !graph.has(strand, ENDS) {
                    let after = graph.target(strand, segments[stretch.mirror as usize].displaced);
                    stretch.next = graph.slot(after.flipped());
                }
            }
        });
    });
    stretches
}

/// Doubles the stretches until all reach the ends of their unitigs. Returns false if some never do:
/// each of those then covers its whole ring.
fn extend_stretches(stretches: &mut Vec<Stretch>) -> bool {
    let mut doubled = Vec::new();
    let mut covered = 1;
    while stretches.par_iter().any(|stretch| stretch.next != NO_SEGMENT) {
        if covered >= stretches.len() {
            return false;
        }
        let double = |&stretch: &Stretch| match stretch.next {
            NO_SEGMENT => stretch,
            next => stretch.joined(stretches[next as usize]),
        };
        stretches.par_iter().map(double).collect_into_vec(&mut doubled);
        std::mem::swap(stretches, &mut doubled);
        covered *= 2;
    }
    true
}
