// List ranking by pointer jumping: finds how far each sublist is from the end of its unitig, and
// opens cycles. This mirrors `src/analysis/unitigs/rank.rs`.
#include "unitig.cuh"

// A thread for each k-mer. Adds the number of sublists to `count`, and lists them in any order if
// there is a list.
KERNEL list_sublists(Node *nodes, u64 kmers, Sublist *sublists, u64 *count) {
  u64 place = thread_index();
  u32 flags = place < kmers ? nodes[place].flags : 0;
  bool stops[2] = {(flags & (ENDS_UNITIG | ENDS_SUBLIST)) != 0,
                   (flags >> 8 & (ENDS_UNITIG | ENDS_SUBLIST)) != 0};
  u32 in_block;
  u32 before = block_scan<EACH_THREADS>(u32(stops[0] + stops[1]), in_block);
  __shared__ u64 first_of_block;
  if (threadIdx.x == 0)
    first_of_block = atomicAdd(count, u64(in_block));
  __syncthreads();
  u64 number = first_of_block + before;
#pragma unroll
  for (u32 side = 0; side < 2; side++) {
    if (sublists && stops[side]) {
      sublists[number] = {(2 * place + side) ^ 1, nodes[place].slots[side]};
      nodes[place].slots[side] = u32(number++);
    }
  }
}

// A thread for each sublist, which gets its own jump. Adds their strands to `reached`.
KERNEL walk_sublists(const Node *nodes, const Sublist *sublists, u32 count, Jump *jumps,
                     u64 *reached) {
  u64 number = thread_index();
  Jump jump = {0, 0, NO_SUBLIST, 0, ~0u};
  if (number < count) {
    StrandView last =
        walk(nodes, sublists[number].first, [&](Strand strand, const StrandView &view) {
          jump.total += view.count;
          jump.kmers++;
          jump.smallest = min(jump.smallest, u32(strand / 2));
        });
    jump.reverse_first = last.slot;
    if (!last.has(ENDS_UNITIG))
      jump.next = StrandView(nodes, last.target(sublists[last.slot].displaced) ^ 1).slot;
    jumps[number] = jump;
  }
  u64 in_warp = warp_sum(u64(jump.kmers));
  if (lane() == 0)
    atomicAdd(reached, in_warp);
}

// One round of pointer jumping, with a thread for each jump. Sets `goes_on` unless all then end.
KERNEL jump_pointers(const Jump *jumps, u32 count, Jump *doubled, u64 *goes_on) {
  u64 number = thread_index();
  if (number >= count)
    return;
  Jump own = jumps[number];
  if (own.next != NO_SUBLIST) {
    Jump later = jumps[own.next];
    own = {own.total + later.total, own.kmers + later.kmers, later.next, later.reverse_first,
           min(own.smallest, later.smallest)};
  }
  doubled[number] = own;
  if (own.next != NO_SUBLIST && *goes_on == 0)
    *goes_on = 1;
}

// A thread for each sublist, which marks the k-mers that it reads as they are stored. Its reverse
// complement marks the others.
KERNEL mark_reached(Node *nodes, const Sublist *sublists, u32 count) {
  if (thread_index() >= count)
    return;
  walk(nodes, sublists[thread_index()].first, [&](Strand strand, const StrandView &) {
    if (strand % 2 == 0)
      mark(nodes, strand, REACHED);
  });
}

// A thread for each sublist. Puts its link back, and marks the smallest k-mer of its cycle.
KERNEL unlist_sublists(Node *nodes, const Sublist *sublists, u32 count, const Jump *jumps) {
  u64 number = thread_index();
  if (number >= count)
    return;
  set_slot(nodes, sublists[number].first ^ 1, sublists[number].displaced);
  Strand smallest = 2 * Strand(jumps[number].smallest);
  if (jumps[number].next != NO_SUBLIST && !StrandView(nodes, smallest).has(OPENS_CYCLE))
    mark(nodes, smallest, OPENS_CYCLE);
}

__device__ inline bool is_smallest_of_cycle(const Node *nodes, Strand own) {
  Strand strand = own;
  do
    strand = StrandView(nodes, strand).next();
  while (strand / 2 > own / 2);
  return strand == own;
}

// A thread for each k-mer. Cuts each cycle before its smallest.
KERNEL open_cycles(Node *nodes, u64 kmers, u32 reaches_all) {
  if (thread_index() >= kmers)
    return;
  Strand own = 2 * thread_index();
  StrandView view(nodes, own);
  bool is_in_short_cycle = !reaches_all && !view.has(REACHED);
  if (view.has(OPENS_CYCLE) || (is_in_short_cycle && is_smallest_of_cycle(nodes, own)))
    mark_link(nodes, own ^ 1, StrandView(nodes, own ^ 1).next(), ENDS_UNITIG);
}
