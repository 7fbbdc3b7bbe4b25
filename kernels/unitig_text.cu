// Unitigs as FASTA or GFA. These mirror `src/analysis/unitigs/format.rs`.
//
// A unitig can be a chromosome, so the text is not rendered by tiles. Each unitig leaves a gap for
// the bases after its first k-mer, and the sublists fill the gaps.
#include "text.cuh"
#include "unitig.cuh"

// Returns the place after the number. One copy serves all callers, which keeps the module small.
__device__ __noinline__ u64 put_number_at(u8 *text, u64 at, u64 number) {
  u64 end = at + digits_of(number);
  for (u64 place = end; text && place > at; number /= 10)
    text[--place] = u8('0' + number % 10);
  return end;
}

// Writes bytes from `at` on or, with no text, only counts them.
struct TextWriter {
  u8 *text;
  u64 at;

  __device__ void put(u8 byte) {
    if (text)
      text[at] = byte;
    at++;
  }

  template <u32 SIZE> __device__ void put_field(const char (&name)[SIZE], u64 number) {
#pragma unroll
    for (u32 index = 0; index + 1 < SIZE; index++)
      put(name[index]);
    at = put_number_at(text, at, number);
  }

  __device__ void put_sign(u32 label) { put(label % 2 ? '-' : '+'); }
};

// Visits each link with the labels that it leaves and enters.
template <class Visit>
__device__ void for_each_link(const UnitigHeader &header, u32 number, Visit visit) {
#pragma unroll 1
  for (u32 link = 0; link < 8; link++)
    if (u32 to = header.links[link / 4][link % 4]; to != NO_LINK)
      visit(2 * number + link / 4, to);
}

__device__ inline void put_fasta_header(const UnitigHeader &header, u32 number, u64 kmers, u32 k,
                                        TextWriter &writer) {
  u64 tenths = header.total / kmers * 10 + (header.total % kmers * 20 + kmers) / (2 * kmers);
  writer.put_field(">", number);
  writer.put_field(" LN:i:", kmers + k - 1);
  writer.put_field(" KC:i:", header.total);
  writer.put_field(" km:f:", tenths / 10);
  writer.put_field(".", tenths % 10);
  for_each_link(header, number, [&](u32 from, u32 to) {
    writer.put(' ');
    writer.put('L');
    writer.put(':');
    writer.put_sign(from);
    writer.put_field(":", to / 2);
    writer.put(':');
    writer.put_sign(to);
  });
  writer.put('\n');
}

// Leaves out the links whose reverse complements sort before them.
__device__ inline void put_gfa_links(const UnitigHeader &header, u32 number, u32 k,
                                     TextWriter &writer) {
  for_each_link(header, number, [&](u32 from, u32 to) {
    if (from > (to ^ 1))
      return;
    writer.put_field("L\t", from / 2);
    writer.put('\t');
    writer.put_sign(from);
    writer.put_field("\t", to / 2);
    writer.put('\t');
    writer.put_sign(to);
    writer.put_field("\t", k - 1);
    writer.put('M');
    writer.put('\n');
  });
}

// A thread for each of `count` unitigs, and for GFA one more for the links of each. With no text,
// each leaves its bytes in `starts`. Otherwise it writes from its start on, and notes in `ends`
// where its bases end.
KERNEL write_headers(const UnitigHeader *headers, const u32 *sizes, u32 count, u32 k, u32 is_gfa,
                     u64 *starts, u64 *ends, u8 *text) {
  u64 item = thread_index();
  if (item >= u64(count) << is_gfa)
    return;
  TextWriter writer{text, text ? starts[item] : 0};
  u32 number = u32(item < count ? item : item - count);
  const UnitigHeader &header = headers[number];
  if (item >= count) {
    put_gfa_links(header, number, k, writer);
  } else {
    if (is_gfa) {
      writer.put_field("S\t", number);
      writer.put('\t');
    } else {
      put_fasta_header(header, number, sizes[number], k, writer);
    }
    u64 high = header.high, low = header.low;
#pragma unroll 1
    for (u32 at = 0; at + 1 < k; at++)
      writer.put(letter_of(u32((at < 32 ? high : low) >> (62 - 2 * (at % 32))) & 3));
    writer.at += sizes[number];
    ends[number] = writer.at;
    if (is_gfa) {
      writer.put_field("\tLN:i:", u64(sizes[number]) + k - 1);
      writer.put_field("\tKC:i:", header.total);
    }
    writer.put('\n');
  }
  if (!text)
    starts[item] = writer.at;
}

// A thread for each sublist. One of a unitig's canonical form writes the last base of each k-mer.
KERNEL write_bases(const Node *nodes, const Sublist *sublists, u32 count, const Jump *jumps,
                   const u64 *ends, u8 *text) {
  u64 number = thread_index();
  if (number >= count)
    return;
  u32 opposite = StrandView(nodes, sublists[jumps[number].reverse_first].first ^ 1).slot;
  if (opposite % 2 == 0)
    return;
  u8 *letter = text + ends[opposite / 2] - jumps[number].kmers;
  walk(nodes, sublists[number].first,
       [&](Strand, const StrandView &view) { *letter++ = letter_of(view.flags & LAST_BASE); });
}
