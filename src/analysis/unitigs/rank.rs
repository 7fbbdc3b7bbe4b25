//! Parallel list ranking: finds how far each strand is from the end of its unitig.
//!
//! 1. Each unitig is a linked list of strands, which sampled k-mers cut into short *sublists*. Walk
//!    all sublists in parallel.
//! 2. Rank the sublists by *pointer jumping*: join each sublist's jump to the jump that follows it,
//!    so that every round doubles the distance that is covered.
//! 3. A *cycle* has no end. Open each at its smallest k-mer, and begin again.
//!
//! `kernels/unitig_rank.cu` does the same.

use rayon::prelude::*;

use super::budget::UnitigBudget;
use super::compacted::fault;
use super::graph::{ENDS_UNITIG, Graph, OPENS_CYCLE, REACHED, Strand, WALKS};
use crate::error::Result;

const NO_SUBLIST: u32 = u32::MAX;

/// Consecutive strands of a unitig, up to the first that `stops`. The reverse complement of a sublist
/// is a sublist too.
pub(super) struct Sublist {
    pub first: Strand,
    /// The link that this sublist's number has displaced from the slot of `first`'s reverse.
    displaced: u32,
}

/// A pointer over one or more consecutive sublists, with the sums of what it passes over.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Jump {
    /// The sum of the counts.
    pub total: u64,
    pub kmers: u32,
    /// The sublist that the jump lands on, unless the unitig ends.
    next: u32,
    /// The sublist that begins the reverse complement of what is passed over.
    pub reverse_first: u32,
    /// The lowest place in the table among the k-mers.
    smallest: u32,
}

impl Jump {
    /// Joins a later jump to this one. Around a cycle the sums wrap, and nothing uses them.
    fn joined(self, later: Self) -> Self {
        Self {
            total: self.total.wrapping_add(later.total),
            kmers: self.kmers.wrapping_add(later.kmers),
            smallest: self.smallest.min(later.smallest),
            ..later
        }
    }
}

/// All sublists, each with its distance from the end of its unitig.
pub(super) struct Ranking {
    pub sublists: Vec<Sublist>,
    /// The jump from each sublist to the end of its unitig.
    pub jumps: Vec<Jump>,
}

impl Ranking {
    pub fn new(graph: &Graph, budget: &UnitigBudget) -> Result<Self> {
        for _ in 0..2 {
            let sublists = list_sublists(graph, budget)?;
            let mut jumps = walk_sublists(graph, &sublists);
            let reached: usize = jumps.par_iter().map(|jump| jump.kmers as usize).sum();
            let all_end = jump_to_ends(&mut jumps);
            let ranking = Self { sublists, jumps };
            let reaches_all = reached == 2 * graph.nodes.len();
            if all_end && reaches_all {
                return Ok(ranking);
            }
            ranking.open_cycles(graph, reaches_all);
        }
        Err(fault())
    }

    /// Cuts each cycle before its smallest k-mer, and puts the links back in their slots. A cycle
    /// either has sublists that never end, or is too short to have any.
    fn open_cycles(self, graph: &Graph, reaches_all: bool) {
        if !reaches_all {
            self.sublists.par_chunks(WALKS).for_each(|sublists| {
                let walks = Vec::from_iter(sublists.iter().map(|sublist| (sublist.first, ())));
                graph.walk(walks, |strand, ()| graph.mark(strand, REACHED));
            });
        }
        self.sublists.par_iter().zip(&self.jumps).for_each(|(sublist, jump)| {
            graph.set_slot(sublist.first.flipped(), sublist.displaced);
            if jump.next != NO_SUBLIST {
                graph.mark(Strand::new(jump.smallest as usize, false), OPENS_CYCLE);
            }
        });
        (0..graph.nodes.len()).into_par_iter().for_each(|place| {
            let [own, reverse] = Strand::both(place);
            let is_in_short_cycle = !reaches_all && !graph.has(own, REACHED);
            if graph.has(own, OPENS_CYCLE) || is_in_short_cycle && is_smallest_of_cycle(graph, own)
            {
                graph.mark_link(reverse, graph.next(reverse), ENDS_UNITIG);
            }
        });
    }
}

fn is_smallest_of_cycle(graph: &Graph, own: Strand) -> bool {
    let mut strand = graph.next(own);
    while strand.place() > own.place() {
        strand = graph.next(strand);
    }
    strand == own
}

/// A sublist begins wherever the reverse strand stops, whose slot gets the sublist's number.
fn list_sublists(graph: &Graph, budget: &UnitigBudget) -> Result<Vec<Sublist>> {
    let stops = (0..graph.nodes.len())
        .into_par_iter()
        .flat_map_iter(|place| Strand::both(place).into_iter().filter(|&last| graph.stops(last)));
    budget.admit(stops.clone().count())?;
    let sublists: Vec<Sublist> =
        stops.map(|last| Sublist { first: last.flipped(), displaced: graph.slot(last) }).collect();
    sublists.par_iter().enumerate().for_each(|(number, sublist)| {
        graph.set_slot(sublist.first.flipped(), number as u32);
    });
    Ok(sublists)
}

/// The jump over each sublist alone.
fn walk_sublists(graph: &Graph, sublists: &[Sublist]) -> Vec<Jump> {
    let empty = Jump { next: NO_SUBLIST, smallest: u32::MAX, ..Jump::default() };
    let mut jumps = vec![empty; sublists.len()];
    jumps.par_chunks_mut(WALKS).zip(sublists.par_chunks(WALKS)).for_each(|(found, own)| {
        let walks = Vec::from_iter(own.iter().map(|sublist| sublist.first).zip(found));
        graph.walk(walks, |strand, jump| {
            jump.total += u64::from(graph.count(strand));
            jump.kmers += 1;
            jump.smallest = jump.smallest.min(strand.place() as u32);
            if graph.stops(strand) {
                jump.reverse_first = graph.slot(strand);
                if !graph.has(strand, ENDS_UNITIG) {
                    let after =
                        graph.target(strand, sublists[jump.reverse_first as usize].displaced);
                    jump.next = graph.slot(after.flipped());
                }
            }
        });
    });
    jumps
}

/// Pointer jumping: doubles the jumps until all reach the ends of their unitigs. Returns false if
/// some never do: each of those then covers its whole cycle.
fn jump_to_ends(jumps: &mut Vec<Jump>) -> bool {
    let mut doubled = Vec::new();
    let mut covered = 1;
    while jumps.par_iter().any(|jump| jump.next != NO_SUBLIST) {
        if covered >= jumps.len() {
            return false;
        }
        let double = |&jump: &Jump| match jump.next {
            NO_SUBLIST => jump,
            next => jump.joined(jumps[next as usize]),
        };
        jumps.par_iter().map(double).collect_into_vec(&mut doubled);
        std::mem::swap(jumps, &mut doubled);
        covered *= 2;
    }
    true
}
