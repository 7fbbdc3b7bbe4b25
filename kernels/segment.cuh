// A warp decodes a *segment* of gzip data: from the start of a member or of a block, through any
// stored and fixed blocks, to the next dynamic block or the end of the member.
//
// The lanes take consecutive *shares* of a block's bits. Only the first knows where a token begins,
// but a decoder that starts at a wrong bit soon falls into step. So each lane guesses, and decodes
// again from where the lane before it ended, until all agree. That takes two rounds as a rule and
// 32 at worst, which is as slow as one lane alone.
#pragma once
#include "huffman.cuh"

constexpr u32 SEGMENT_THREADS = 128;
// Odd, so that the lanes read from different banks.
constexpr u32 SHARE_WORDS = 25;
constexpr u32 SHARE_BITS = 32 * SHARE_WORDS;

// A token is stored at the first symbol that it gives: a literal with its byte, or a match with its
// distance less one. The other symbols of a match stay 0.
constexpr u32 LITERAL_TOKEN = 0x0100, MATCH_TOKEN = 0x8000;

constexpr u32 SEGMENT_IS_VALID = 1;
constexpr u32 SEGMENT_BEGINS_MEMBER = 2;
constexpr u32 SEGMENT_ENDS_MEMBER = 4;

// What decoding a segment has found.
struct DeflateSegment {
  // The segment's bounds, in bits. A member's trailer is part of its last segment.
  u32 start, end;
  // The bytes that it inflates to, and how many before those its matches need.
  u32 size, reach;
  u32 flags;
  // The member's trailer, if it ends here.
  u32 crc, member_size;
};

// A warp's shared memory.
struct Workspace {
  Codes codes;
  // The shares, and as much as a token that begins in the last may reach.
  u32 words[WARP * SHARE_WORDS + 2];
};

// What the tokens that begin in one share come to.
struct Share {
  enum Stop : u32 { NONE, BLOCK_ENDED, NO_SUCH_CODE };
  u32 end, size;
  int reach;
  Stop stop;
};

// Stores one lane's tokens a word of four symbols at a time. The lanes write far apart, so each
// store is a transaction of its own.
struct TokenWriter {
  static constexpr u32 SLOTS = sizeof(u64) / sizeof(u16);
  u16 *word;
  u32 slot;
  u64 tokens = 0;
  // The first and the last word may hold tokens of other lanes.
  bool is_first = true;

  __device__ explicit TokenWriter(u16 *symbols) {
    slot = reinterpret_cast<size_t>(symbols) / sizeof(u16) % SLOTS;
    word = symbols - slot;
  }

  __device__ void store_one_by_one() const {
    for (u32 index = 0; index < SLOTS; index++)
      if (u16 token = u16(tokens >> 16 * index))
        word[index] = token;
  }

  __device__ void put(u32 token, u32 size) {
    tokens |= u64(token) << 16 * slot;
    slot += size;
    if (slot < SLOTS)
      return;
    if (is_first)
      store_one_by_one();
    else
      *reinterpret_cast<u64 *>(word) = tokens;
    is_first = false;
    tokens = 0;
    word += slot / SLOTS * SLOTS;
    slot %= SLOTS;
  }
};

// Decodes the lane's share from `bit` on. With `PLACE`, the tokens are stored from `symbols` on.
template <bool PLACE> __device__ Share decode_share(const Workspace &space, u32 bit, u16 *symbols) {
  Share share{0, 0, 0, Share::NONE};
  TokenWriter writer(symbols);
  for (u32 limit = (lane() + 1) * SHARE_BITS; bit < limit;) {
    const u32 *words = space.words + bit / 32;
    u32 bits = __funnelshift_r(words[0], words[1], bit);
    u32 later_bits = __funnelshift_r(words[1], words[2], bit);
    u32 entry = space.codes.literals.decode(bits);
    u32 used = entry & 15;
    u32 size = 1;
    u32 token = LITERAL_TOKEN | entry >> 8;
    if (entry & IS_MATCH) {
      u32 extra = entry >> 4 & 7;
      size = SHORTEST_MATCH + (entry >> 8) + (bits >> used & ((1u << extra) - 1));
      used += extra;
      bits = __funnelshift_r(bits, later_bits, used);
      entry = space.codes.distances.decode(bits);
      extra = entry >> 8 & 15;
      u32 distance = 1 + (entry >> 12 << extra) + (bits >> (entry & 15) & ((1u << extra) - 1));
      used += (entry & 15) + extra;
      token = MATCH_TOKEN | (distance - 1);
      share.reach = max(share.reach, int(distance) - int(share.size));
    }
    bit += used;
    if (entry == 0 || (entry & IS_END)) {
      share.stop = entry == 0 ? Share::NO_SUCH_CODE : Share::BLOCK_ENDED;
      break;
    }
    if (PLACE)
      writer.put(token, size);
    share.size += size;
  }
  if (PLACE)
    writer.store_one_by_one();
  share.end = bit;
  return share;
}

// Decodes one share a lane from `segment.end`, and moves that on. Returns why the block stops.
template <bool PLACE>
__device__ Share::Stop decode_shares(Compressed input, Workspace &space, DeflateSegment &segment,
                                     u16 *symbols) {
  u32 first_word = segment.end / 32;
  __syncwarp();
  for (u32 word = lane(); word < WARP * SHARE_WORDS + 2; word += WARP)
    space.words[word] = input.word(first_word + word);
  __syncwarp();

  u32 start = lane() == 0 ? segment.end % 32 : lane() * SHARE_BITS;
  Share share;
  u32 last_lane;
  for (bool is_stale = true;;) {
    if (is_stale)
      share = decode_share<false>(space, start, nullptr);
    u32 stopped = __ballot_sync(ALL_LANES, share.stop != Share::NONE);
    u32 end_before = __shfl_up_sync(ALL_LANES, share.end, 1);
    is_stale = lane() > 0 && !(stopped >> (lane() - 1) & 1) && end_before != start;
    start = is_stale ? end_before : start;
    last_lane = __ffs(stopped | 1u << (WARP - 1)) - 1;
    if (!__any_sync(ALL_LANES, is_stale && lane() <= last_lane))
      break;
  }

  bool is_real = lane() <= last_lane;
  u32 size = is_real ? share.size : 0;
  u32 size_with = segment.size + warp_scan(size);
  if (is_real) {
    segment.reach = max(int(segment.reach), share.reach - int(size_with - size));
    if (PLACE)
      decode_share<true>(space, start, symbols + (size_with - size));
  }
  segment.size = __shfl_sync(ALL_LANES, size_with, last_lane);
  segment.end = 32 * first_word + __shfl_sync(ALL_LANES, share.end, last_lane);
  return Share::Stop(__shfl_sync(ALL_LANES, u32(share.stop), last_lane));
}

template <bool PLACE>
__device__ bool copy_stored_block(Compressed input, DeflateSegment &segment, u16 *symbols) {
  u32 header = (segment.end + 7) / 8;
  u32 sizes = input.peek(8 * header);
  u32 size = u16(sizes);
  for (u32 at = lane(); PLACE && at < size; at += WARP)
    symbols[segment.size + at] = LITERAL_TOKEN | input.byte(header + 4 + at);
  segment.size += size;
  segment.end = 8 * (header + 4 + size);
  return size == u16(~sizes >> 16);
}

// Every lane gets the result, except that each has its own `reach`. `may_go_on(segment)` is asked
// before each step, of which none takes more than a bounded time.
template <bool PLACE, class MayGoOn>
__device__ DeflateSegment decode_segment(Compressed input, Workspace &space, u32 start,
                                         u16 *symbols, MayGoOn may_go_on) {
  DeflateSegment segment{start, start};
  if (start % 8 == 0 && is_member_start(input.peek(start))) {
    segment.flags = SEGMENT_BEGINS_MEMBER;
    if (!skip_member_header(input, segment.end))
      return segment;
  }
  for (bool is_last = false; !is_last;) {
    u32 type = input.peek(segment.end) >> 1 & 3;
    if (type == DYNAMIC && segment.end != start)
      break;
    is_last = input.take(segment.end, 3) & 1;
    if (type > DYNAMIC || segment.end > input.bits() || !may_go_on(segment))
      return segment;
    if (type == STORED) {
      if (!copy_stored_block<PLACE>(input, segment, symbols))
        return segment;
    } else {
      if (!space.codes.read(input, segment.end, type))
        return segment;
      Share::Stop stop;
      while ((stop = decode_shares<PLACE>(input, space, segment, symbols)) == Share::NONE)
        if (segment.end > input.bits() || !may_go_on(segment))
          return segment;
      if (stop == Share::NO_SUCH_CODE)
        return segment;
    }
    if (is_last) {
      u32 trailer = (segment.end + 7) / 8 * 8;
      segment.crc = input.peek(trailer);
      segment.member_size = input.peek(trailer + 32);
      segment.end = trailer + 64;
      segment.flags |= SEGMENT_ENDS_MEMBER;
    }
  }
  segment.flags |= segment.end <= input.bits() ? SEGMENT_IS_VALID : 0;
  return segment;
}
