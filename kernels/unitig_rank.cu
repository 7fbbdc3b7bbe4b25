// Finds how far each segment is from the end of its unitig, and opens rings. These mirror
// `src/analysis/unitigs/rank.rs`.
#include "unitig.cuh"

// A thread for each k-mer. Adds the number of segments to `count`, and lists them in any order if
// there is a list.
KERNEL list_segments(Node *nodes, u64 kmers, Segment *segments, u64 *count) {
  u64 place = thread_index();
  u32 flags = place < kmers ? nodes[place].flags : 0;
  bool stops[2] = {(flags & (ENDS | PAUSES)) != 0, (flags >> 8 & (ENDS | PAUSES)) != 0};
  u32 in_block;
  u32 before = block_scan<EACH_THREADS>(u32(stops[0] + stops[1]), in_block);
  __shared__ u64 first_of_block;
  if (threadIdx.x == 0)
    first_of_block = atomicAdd(count, u64(in_block));
  __syncthreads();
  u64 number = first_of_block + before;
#pragma unroll
  for (u32 side = 0; side < 2; side++) {
    if (segments && stops[side]) {
      segments[number] = {(2 * place + side) ^ 1, nodes[place].slots[side]};
      nodes[place].slots[side] = u32(number++);
    }
  }
}

// A thread for each segment, which gets its own stretch. Adds their strands to `reached`.
KERNEL walk_segments(const Node *nodes, const Segment *segments, u32 count, Stretch *stretches,
                     u64 *reached) {
  u64 number = thread_index();
  Stretch stretch = {0, 0, NO_SEGMENT, 0, ~0u};
  if (number < count) {
    Step last = walk(nodes, segments[number].first, [&](Strand strand, const Step &step) {
      stretch.total += step.count;
      stretch.kmers++;
      stretch.smallest = min(stretch.smallest, u32(strand / 2));
    });
    stretch.mirror = last.slot;
    if (!last.has(ENDS))
      stretch.next = Step(nodes, last.target(segments[last.slot].displaced) ^ 1).slot;
    stretches[number] = stretch;
  }
  u64 in_warp = warp_sum(u64(stretch.kmers));
  if (lane() == 0)
    atomicAdd(reached, in_warp);
}

// A thread for each stretch, which is joined to the next. Sets `goes_on` unless all then end.
KERNEL double_stretches(const Stretch *stretches, u32 count, Stretch *doubled, u64 *goes_on) {
  u64 number = thread_index();
  if (number >= count)
    return;
  Stretch own = stretches[number];
  if (own.next != NO_SEGMENT) {
    Stretch later = stretches[own.next];
    own = {own.total + later.total, own.kmers + later.kmers, later.next, later.mirror,
           min(own.smallest, later.smallest)};
  }
  doubled[number] = own;
  if (own.next != NO_SEGMENT && *goes_on == 0)
    *goes_on = 1;
}

// A thread for each segment, which marks the k-mers that it reads as they are stored. Its mirror
// image marks the others.
KERNEL mark_reached(Node *nodes, const Segment *segments, u32 count) {
  if (thread_index() >= count)
    return;
  walk(nodes, segments[thread_index()].first, [&](Strand strand, const Step &) {
    if (strand % 2 == 0)
      mark(nodes, strand, REACHED);
  });
}

// A thread for each segment. Puts its link back, and marks the smallest k-mer of its ring.
KERNEL unlist_segments(Node *nodes, const Segment *segments, u32 count, const Stretch *stretches) {
  u64 number = thread_index();
  if (number >= count)
    return;
  set_slot(nodes, segments[number].first ^ 1, segments[number].displaced);
  Strand smallest = 2 * Strand(stretches[number].smallest);
  if (stretches[number].next != NO_SEGMENT && !Step(nodes, smallest).has(OPENS_RING))
    mark(nodes, smallest, OPENS_RING);
}

__device__ inline bool is_smallest_of_ring(const Node *nodes, Strand own) {
  Strand strand = own;
  do
    strand = Step(nodes, strand).next();
  while (strand / 2 > own / 2);
  return strand == own;
}

// A thread for each k-mer. Cuts each ring before its smallest.
KERNEL open_rings(Node *nodes, u64 kmers, u32 reaches_all) {
  if (thread_index() >= kmers)
    return;
  Strand own = 2 * thread_index();
  Step step(nodes, own);
  bool is_in_short_ring = !reaches_all && !step.has(REACHED);
  if (step.has(OPENS_RING) || (is_in_short_ring && is_smallest_of_ring(nodes, own)))
    mark_link(nodes, own ^ 1, Step(nodes, own ^ 1).next(), ENDS);
}
