// The k-mers of a table with the links between them. These mirror `src/analysis/unitigs`, whose
// first file defines the terms.
#pragma once
#include "block.cuh"

// The flags of a strand. The first two bits are the code of its last base.
constexpr u32 LAST_BASE = 3, TURNS = 4, ENDS = 8, PAUSES = 16, REACHED = 32, OPENS_RING = 64;
// One k-mer in so many begins a segment.
constexpr u32 SAMPLING = 64;
constexpr u32 NO_SEGMENT = ~0u, NO_LINK = ~0u;

// Twice a k-mer's place in the table, plus one for its reverse complement.
typedef u64 Strand;

struct alignas(16) Node {
  u32 slots[2];
  u32 count;
  // A byte for each strand.
  u32 flags;
};

// What one load tells of a strand.
struct Step {
  u32 slot, count, flags;

  __device__ Step(const Node *nodes, Strand strand) {
    uint4 node = reinterpret_cast<const uint4 *>(nodes)[strand / 2];
    slot = strand % 2 ? node.y : node.x;
    count = node.z;
    flags = strand % 2 ? node.w >> 8 : node.w;
  }

  __device__ bool has(u32 any) const { return (flags & any) != 0; }
  __device__ bool stops() const { return has(ENDS | PAUSES); }
  // Where its link leads, given the place that its slot holds or held.
  __device__ Strand target(u32 place) const { return 2 * Strand(place) + has(TURNS); }
  __device__ Strand next() const { return target(slot); }
};

__device__ inline void mark(Node *nodes, Strand strand, u32 flags) {
  atomicOr(&nodes[strand / 2].flags, flags << 8 * (strand % 2));
}

// Marks the link that leaves a strand, and its mirror image.
__device__ inline void mark_link(Node *nodes, Strand from, Strand to, u32 flags) {
  mark(nodes, from, flags);
  mark(nodes, to ^ 1, flags);
}

__device__ inline void set_slot(Node *nodes, Strand strand, u32 value) {
  nodes[strand / 2].slots[strand % 2] = value;
}

// Visits the strands of a segment, and returns the step of the last.
template <class Visit> __device__ Step walk(const Node *nodes, Strand strand, Visit visit) {
  while (true) {
    Step step(nodes, strand);
    visit(strand, step);
    if (step.stops())
      return step;
    strand = step.next();
  }
}

struct alignas(16) Segment {
  Strand first;
  // What the slot held that now has this segment's number.
  u32 displaced;
};

// A segment and some of those that follow it.
struct Stretch {
  u64 total;
  u32 kmers, next, mirror, smallest;
};

// All that is written of a unitig, but the bases after its first k-mer.
struct Record {
  // The first k-mer, in the high bits of `high` and then `low`.
  u64 high, low;
  u64 total;
  // What follows each strand, sorted: twice a unitig's number, plus one for its reverse.
  u32 links[2][4];
};
