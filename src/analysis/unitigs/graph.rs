//! The bidirected de Bruijn graph on the CPU: a node for each k-mer of a table, with the link that
//! leaves each of its two strands inside a unitig. `kernels/unitig.cuh` has the same layout.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::gpu::constant;
use crate::simd::prefetch;

// The flags of a strand.

/// The two bits that hold the code of the strand's last base.
const LAST_BASE: u32 = constant!("unitig.cuh", LAST_BASE = 3) as u32;
/// The strand's link leads to a reverse strand.
const NEXT_IS_REVERSE: u32 = constant!("unitig.cuh", NEXT_IS_REVERSE = 4) as u32;
/// The strand is the last of its unitig.
pub(super) const ENDS_UNITIG: u32 = constant!("unitig.cuh", ENDS_UNITIG = 8) as u32;
/// The strand is the last of its sublist, even if its unitig goes on.
pub(super) const ENDS_SUBLIST: u32 = constant!("unitig.cuh", ENDS_SUBLIST = 16) as u32;
/// The strand lies in a sublist. Only the search for cycles sets this flag.
pub(super) const REACHED: u32 = constant!("unitig.cuh", REACHED = 32) as u32;
/// A cycle is to start with the strand.
pub(super) const OPENS_CYCLE: u32 = constant!("unitig.cuh", OPENS_CYCLE = 64) as u32;

/// The sublists that a thread walks together.
pub(super) const WALKS: usize = 256;
/// The distance in the table between the k-mers that begin a sublist.
pub(super) const SAMPLING: usize = constant!("unitig.cuh", SAMPLING = 64);

/// A k-mer read in one direction: twice its place in the table, plus one for its reverse complement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Strand(usize);

impl Strand {
    pub fn new(place: usize, is_reverse: bool) -> Self {
        Self(2 * place + usize::from(is_reverse))
    }

    pub fn both(place: usize) -> [Self; 2] {
        [Self::new(place, false), Self::new(place, true)]
    }

    pub fn place(self) -> usize {
        self.0 / 2
    }

    pub fn is_reverse(self) -> bool {
        self.0 % 2 == 1
    }

    pub fn flipped(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// All that a walk needs of a k-mer, in one cache line.
#[repr(align(16))]
pub(super) struct Node {
    /// For each strand, the place of the k-mer that follows. A strand that stops holds the number of
    /// what begins with its reverse instead: first a sublist, and in the end a unitig.
    slots: [AtomicU32; 2],
    count: u32,
    /// A byte for each strand.
    flags: AtomicU32,
}

impl Node {
    pub fn new(count: u32, first_base: u32, last_base: u32) -> Self {
        let flags = last_base | (3 - first_base) << 8;
        Self { slots: Default::default(), count, flags: flags.into() }
    }
}

/// The nodes, in the order of the table. No step depends on what another thread writes in that step,
/// so no access needs an ordering.
pub(super) struct Graph {
    pub nodes: Vec<Node>,
}

impl Graph {
    fn flags(&self, strand: Strand) -> u32 {
        self.nodes[strand.place()].flags.load(Relaxed) >> (8 * (strand.0 % 2))
    }

    /// Whether a strand has any of these flags.
    pub fn has(&self, strand: Strand, flags: u32) -> bool {
        self.flags(strand) & flags != 0
    }

    pub fn mark(&self, strand: Strand, flags: u32) {
        self.nodes[strand.place()].flags.fetch_or(flags << (8 * (strand.0 % 2)), Relaxed);
    }

    /// Whether a strand is the last of its sublist.
    pub fn stops(&self, strand: Strand) -> bool {
        self.has(strand, ENDS_UNITIG | ENDS_SUBLIST)
    }

    pub fn last_base(&self, strand: Strand) -> usize {
        (self.flags(strand) & LAST_BASE) as usize
    }

    pub fn count(&self, strand: Strand) -> u32 {
        self.nodes[strand.place()].count
    }

    pub fn slot(&self, strand: Strand) -> u32 {
        self.nodes[strand.place()].slots[strand.0 % 2].load(Relaxed)
    }

    pub fn set_slot(&self, strand: Strand, value: u32) {
        self.nodes[strand.place()].slots[strand.0 % 2].store(value, Relaxed);
    }

    pub fn link(&self, from: Strand, to: Strand) {
        self.set_slot(from, to.place() as u32);
        if to.is_reverse() {
            self.mark(from, NEXT_IS_REVERSE);
        }
    }

    /// Marks the link that leaves a strand, and its reverse complement.
    pub fn mark_link(&self, from: Strand, to: Strand, flags: u32) {
        self.mark(from, flags);
        self.mark(to.flipped(), flags);
    }

    /// Where a strand's link leads, given the place that its slot holds or held.
    pub fn target(&self, strand: Strand, place: u32) -> Strand {
        Strand::new(place as usize, self.has(strand, NEXT_IS_REVERSE))
    }

    pub fn next(&self, strand: Strand) -> Strand {
        self.target(strand, self.slot(strand))
    }

    /// Follows several sublists to their ends, each with a state of its own. They take a step in
    /// turn, so that their cache misses overlap.
    pub fn walk<S>(&self, mut walks: Vec<(Strand, S)>, mut visit: impl FnMut(Strand, &mut S)) {
        while !walks.is_empty() {
            walks.retain_mut(|(strand, state)| {
                visit(*strand, state);
                if self.stops(*strand) {
                    return false;
                }
                *strand = self.next(*strand);
                prefetch(self.nodes.as_ptr().wrapping_add(strand.place()));
                true
            });
        }
    }
}
