// All of compaction that looks at k-mers. These mirror `src/analysis/unitigs/{neighbours,cpu}.rs`.
#include "index.cuh"
#include "unitig.cuh"

template <u32 WORDS> __device__ Kmer<WORDS> kmer_in(const Index &index, Strand strand) {
  Kmer<WORDS> stored = index.kmer_at<WORDS>(u32(strand / 2));
  return strand % 2 ? stored.reverse_complement(index.k) : stored;
}

// The bases of a strand, in its own direction.
__device__ inline Kmer<2> kmer_of(const Index &index, Strand strand) {
  if (index.k > 32)
    return kmer_in<2>(index, strand);
  return {{kmer_in<1>(index, strand).words[0], 0}};
}

// The bits below a k-mer's last base, in its last word.
__device__ inline u32 below_last_base(u32 k) { return 62 - 2 * ((k - 1) % 32); }

template <u32 WORDS, class Visit>
__device__ void for_each_successor_in(const Index &index, Strand strand, Visit visit) {
  Kmer<WORDS> with_a = kmer_in<WORDS>(index, strand);
  drop_bases(with_a.words, 1);
  Kmer<WORDS> reverse_with_a = with_a.reverse_complement(index.k);
#pragma unroll 1
  for (u64 base = 0; base < 4; base++) {
    Kmer<WORDS> own = with_a, reverse = reverse_with_a;
    own.words[WORDS - 1] |= base << below_last_base(index.k);
    reverse.words[0] ^= base << 62;
    bool is_reverse = reverse < own;
    if (is_reverse)
      own = reverse;
    if (u32 place = index.find(own); place != ABSENT)
      visit(2 * Strand(place) + is_reverse);
  }
}

template <class Visit>
__device__ void for_each_successor(const Index &index, Strand strand, Visit visit) {
  if (index.k > 32)
    for_each_successor_in<2>(index, strand, visit);
  else
    for_each_successor_in<1>(index, strand, visit);
}

// A thread for each strand. The nodes start as zeros. A strand that branches also marks the other
// ends of its links, so no thread reads another's node.
KERNEL link_strands(Index index, Node *nodes) {
  Strand from = thread_index();
  u32 place = u32(from / 2);
  if (from / 2 >= index.size)
    return;
  Kmer<2> own = kmer_of(index, from);
  u32 flags = u32((index.k > 32 ? own.words[1] : own.words[0]) >> below_last_base(index.k)) & 3;
  if (from % 2 == 0)
    nodes[place].count = index.k > 32 ? index.count_at<2>(place) : index.count_at<1>(place);

  u32 successors = 0;
  Strand to = 0;
  for_each_successor(index, from, [&](Strand found) {
    if (successors++ > 0)
      mark(nodes, to ^ 1, ENDS_UNITIG);
    to = found;
  });
  if (successors == 1 && to / 2 != place) {
    set_slot(nodes, from, u32(to / 2));
    flags |= to % 2 ? NEXT_IS_REVERSE : 0;
    if (from % (2 * SAMPLING) == 1)
      mark_link(nodes, from, to, ENDS_SUBLIST);
  } else if (successors > 0) {
    mark_link(nodes, from, to, ENDS_UNITIG);
  } else {
    flags |= ENDS_UNITIG;
  }
  mark(nodes, from, flags);
}

// A thread for each sublist. Lists, in any order, those that begin a unitig's canonical form.
KERNEL list_unitigs(Index index, const Node *nodes, const Sublist *sublists, u32 count,
                    const Jump *jumps, u32 *heads, u32 *length) {
  u64 number = thread_index();
  if (number >= count)
    return;
  Strand first = sublists[number].first;
  if (StrandView(nodes, first ^ 1).has(ENDS_UNITIG) &&
      kmer_of(index, first) < kmer_of(index, sublists[jumps[number].reverse_first].first))
    heads[take_place(length)] = u32(number);
}

// A thread for each unitig, which gets a word of its first k-mer without the `unused` low bits.
KERNEL take_keys(Index index, const Sublist *sublists, const u32 *heads, u32 count, u32 word,
                 u32 unused, u64 *keys) {
  u64 number = thread_index();
  if (number >= count)
    return;
  Kmer<2> first = kmer_of(index, sublists[heads[number]].first);
  keys[number] = (word == 0 ? first.words[0] : first.words[1]) >> unused;
}

// A thread for each unitig. The slots at its ends get the labels that begin there.
KERNEL label_unitigs(Node *nodes, const Sublist *sublists, const Jump *jumps, const u32 *heads,
                     u32 count) {
  u64 number = thread_index();
  if (number >= count)
    return;
  set_slot(nodes, sublists[heads[number]].first ^ 1, u32(2 * number));
  set_slot(nodes, sublists[jumps[heads[number]].reverse_first].first ^ 1, u32(2 * number + 1));
}

// A thread for each strand of each unitig. Fills the headers, and the number of k-mers in each.
KERNEL describe_unitigs(Index index, const Node *nodes, const Sublist *sublists, const Jump *jumps,
                        const u32 *heads, u32 count, UnitigHeader *headers, u32 *sizes) {
  u64 number = thread_index() / 2;
  u32 side = thread_index() % 2;
  if (number >= count)
    return;
  u32 head = heads[number];
  Strand opposite_first = sublists[side ? head : jumps[head].reverse_first].first;
  UnitigHeader &header = headers[number];
  if (side) {
    Kmer<2> first = kmer_of(index, opposite_first);
    header.high = first.words[0];
    header.low = first.words[1];
    header.total = jumps[head].total;
    sizes[number] = jumps[head].kmers;
  }
  u32 links[4] = {NO_LINK, NO_LINK, NO_LINK, NO_LINK};
  for_each_successor(index, opposite_first ^ 1, [&](Strand first) {
    u32 label = StrandView(nodes, first ^ 1).slot;
#pragma unroll
    for (u32 link = 0; link < 4; link++) {
      u32 larger = max(links[link], label);
      links[link] = min(links[link], label);
      label = larger;
    }
  });
#pragma unroll
  for (u32 link = 0; link < 4; link++)
    header.links[side][link] = links[link];
}
