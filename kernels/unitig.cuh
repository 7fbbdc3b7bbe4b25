// The bidirected de Bruijn graph of a table's k-mers. This mirrors `src/analysis/unitigs`, whose
// `graph.rs` and `rank.rs` define the terms.
#pragma once
#include "block.cuh"

// The flags of a strand. The first two bits are the code of its last base.
constexpr u32 LAST_BASE = 3, NEXT_IS_REVERSE = 4, ENDS_UNITIG = 8, ENDS_SUBLIST = 16, REACHED = 32,
              OPENS_CYCLE = 64;
// A sublist begins at one in this many k-mers.
constexpr u32 SAMPLING = 64;
constexpr u32 NO_SUBLIST = ~0u, NO_LINK = ~0u;

// Twice a k-mer's place in the table, plus one for its reverse complement.
typedef u64 Strand;

// A k-mer. Each strand has a slot, which holds the place of its successor unless the strand stops.
struct alignas(16) Node {
  u32 slots[2];
  u32 count;
  // A byte for each strand.
  u32 flags;
};

// What one load tells of a strand.
struct StrandView {
  u32 slot, count, flags;

  __device__ StrandView(const Node *nodes, Strand strand) {
    uint4 node = reinterpret_cast<const uint4 *>(nodes)[strand / 2];
    slot = strand % 2 ? node.y : node.x;
    count = node.z;
    flags = strand % 2 ? node.w >> 8 : node.w;
  }

  __device__ bool has(u32 any) const { return (flags & any) != 0; }
  __device__ bool stops() const { return has(ENDS_UNITIG | ENDS_SUBLIST); }
  // Where the strand's link leads, given the place that its slot holds or held.
  __device__ Strand target(u32 place) const { return 2 * Strand(place) + has(NEXT_IS_REVERSE); }
  __device__ Strand next() const { return target(slot); }
};

__device__ inline void mark(Node *nodes, Strand strand, u32 flags) {
  atomicOr(&nodes[strand / 2].flags, flags << 8 * (strand % 2));
}

// Marks the link that leaves a strand, and its reverse complement.
__device__ inline void mark_link(Node *nodes, Strand from, Strand to, u32 flags) {
  mark(nodes, from, flags);
  mark(nodes, to ^ 1, flags);
}

__device__ inline void set_slot(Node *nodes, Strand strand, u32 value) {
  nodes[strand / 2].slots[strand % 2] = value;
}

// Visits the strands of a sublist, and returns the view of the last.
template <class Visit> __device__ StrandView walk(const Node *nodes, Strand strand, Visit visit) {
  while (true) {
    StrandView view(nodes, strand);
    visit(strand, view);
    if (view.stops())
      return view;
    strand = view.next();
  }
}

// Consecutive strands of a unitig, up to the first that stops.
struct alignas(16) Sublist {
  Strand first;
  // The link that this sublist's number has displaced from the slot of `first`'s reverse.
  u32 displaced;
};

// A pointer over one or more consecutive sublists, with the sums of what it passes over.
struct Jump {
  u64 total;
  u32 kmers, next, reverse_first, smallest;
};

// All that is written of a unitig, but the bases after its first k-mer.
struct UnitigHeader {
  // The first k-mer, in the high bits of `high` and then `low`.
  u64 high, low;
  u64 total;
  // The successors of each direction, sorted: twice a unitig's number, plus one for its reverse.
  u32 links[2][4];
};
