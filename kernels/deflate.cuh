// The headers of gzip members (RFC 1952) and of deflate blocks (RFC 1951), read by one thread.
//
// The bytes are untrusted. Every load goes through `Compressed`, which reads zeros past the end,
// and every loop has a bound of its own.
#pragma once
#include "block.cuh"

// How far back a match may reach.
constexpr u32 DEFLATE_WINDOW = 32768;
// A member with a longer header is left to the host.
constexpr u32 LONGEST_HEADER = 4096;
constexpr u32 LONGEST_CODE = 15;
constexpr u32 END_OF_BLOCK = 256;
constexpr u32 LITERAL_SYMBOLS = 286, DISTANCE_SYMBOLS = 30;

enum BlockType : u32 { STORED, FIXED, DYNAMIC };

// Fewer than 2^31 bits.
struct Compressed {
  const u32 *words;
  u32 bytes;

  __device__ u32 bits() const { return 8 * bytes; }
  __device__ u32 word(u32 index) const { return 4 * index < bytes ? words[index] : 0; }
  __device__ u32 byte(u32 index) const { return u8(word(index / 4) >> 8 * (index % 4)); }
  // The 32 bits from this one on.
  __device__ u32 peek(u32 bit) const {
    return __funnelshift_r(word(bit / 32), word(bit / 32 + 1), bit);
  }
  __device__ u32 take(u32 &bit, u32 count) const {
    u32 value = peek(bit) & ((1u << count) - 1);
    bit += count;
    return value;
  }
};

// Whether these 32 bits are the magic, the method and the flags of a member.
__device__ inline bool is_member_start(u32 bits) { return (bits & 0xe0ffffffu) == 0x00088b1fu; }

// Moves `bit` from the start of a member to its first block.
__device__ inline bool skip_member_header(Compressed input, u32 &bit) {
  constexpr u32 HEADER_CRC = 2, EXTRA = 4, NAME = 8, COMMENT = 16;
  u32 start = bit / 8;
  u32 flags = input.byte(start + 3);
  u32 at = start + 10;
  if (flags & EXTRA)
    at += 2 + u16(input.peek(8 * at));
  for (u32 field = NAME; field <= COMMENT; field *= 2)
    if (flags & field)
      while (input.byte(at++) != 0 && at - start <= LONGEST_HEADER) {
      }
  if (at - start > LONGEST_HEADER)
    return false;
  if (flags & HEADER_CRC) {
    u32 crc = ~0u;
    for (u32 index = start; index < at; index++) {
      crc ^= input.byte(index);
      for (u32 step = 0; step < 8; step++)
        crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    if (u16(~crc) != u16(input.peek(8 * at)))
      return false;
    at += 2;
  }
  bit = 8 * at;
  return true;
}

// The code in which a dynamic block gives its code lengths. It fits in registers.
struct LengthCode {
  static constexpr u32 SYMBOLS = 19, LONGEST = 7, IN_A_WORD = 12;
  // Byte i is the number of codes of i bits.
  u64 counts = 0;
  // The symbols in the order of their codes, at five bits each.
  u64 low = 0, high = 0;

  // Reads `given` lengths. Returns whether they make a complete code.
  __device__ bool read(Compressed input, u32 &bit, u32 given) {
    constexpr u8 ORDER[SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                   11, 4,  12, 3, 13, 2, 14, 1, 15};
    u64 fields = (input.peek(bit) | u64(input.peek(bit + 32)) << 32) & ((1ull << 3 * given) - 1);
    bit += 3 * given;
    u64 lengths = 0;
    u32 space = 0;
#pragma unroll
    for (u32 field = 0; field < SYMBOLS; field++) {
      u32 length = fields >> 3 * field & 7;
      lengths |= u64(length) << 3 * ORDER[field];
      counts += length == 0 ? 0 : 1ull << 8 * length;
      space += length == 0 ? 0 : 1u << (LONGEST - length);
    }
    // Byte i is the number of codes of fewer than i bits.
    u64 places = counts * 0x0101010101010100ull;
#pragma unroll 1
    for (u64 symbol = 0; symbol < SYMBOLS; symbol++) {
      u32 length = lengths >> 3 * symbol & 7;
      if (length == 0)
        continue;
      u32 place = u8(places >> 8 * length);
      places += 1ull << 8 * length;
      if (place < IN_A_WORD)
        low |= symbol << 5 * place;
      else
        high |= symbol << 5 * (place - IN_A_WORD);
    }
    return space == 1u << LONGEST;
  }

  // The symbol that `bits` begin with, and the length of its code. The code must be complete.
  __device__ u32 decode(u32 bits, u32 &length) const {
    // `rank` is the code's place among the codes and prefixes of its length.
    u32 rank = 0, shorter = 0;
    for (length = 1;; length++, bits >>= 1) {
      u32 count = u8(counts >> 8 * length);
      rank = 2 * rank + (bits & 1);
      if (rank < count || length == LONGEST)
        break;
      rank -= count;
      shorter += count;
    }
    u32 place = shorter + rank;
    return (place < IN_A_WORD ? low >> 5 * place : high >> 5 * (place - IN_A_WORD)) & 31;
  }
};

// How much of a Huffman code's space its symbols take.
struct CodeSpace {
  static constexpr u32 FULL = 1u << LONGEST_CODE;
  u32 taken = 0, symbols = 0;

  __device__ void add(u32 length, u32 count) {
    taken += count * (FULL >> length);
    symbols += count;
  }
  // As zlib has it: a code is complete, empty, or one symbol of one bit.
  __device__ bool is_valid() const {
    return taken == FULL || symbols == 0 || (symbols == 1 && taken == FULL / 2);
  }
};

// Reads a dynamic block's code lengths from `bit`, which is just past its type. Calls
// `put(is_distance, first_symbol, count, length)` for each stretch of symbols that have a code.
// Returns whether both codes are valid.
template <class Put> __device__ bool read_code_lengths(Compressed input, u32 &bit, Put put) {
  u32 literals = input.take(bit, 5) + 257;
  u32 distances = input.take(bit, 5) + 1;
  u32 given = input.take(bit, 4) + 4;
  LengthCode code;
  if (literals > LITERAL_SYMBOLS || distances > DISTANCE_SYMBOLS || !code.read(input, bit, given))
    return false;
  CodeSpace of_literals, of_distances;
  bool can_end = false;
  u32 length = 0;
  for (u32 at = 0; at < literals + distances;) {
    u32 bits = input.peek(bit), used;
    u32 symbol = code.decode(bits, used);
    if (symbol == 16 && at == 0)
      return false;
    // Symbol 16 repeats the last length, and 17 and 18 give zeros.
    u32 extra = symbol < 16 ? 0 : symbol == 18 ? 7 : symbol - 14;
    u32 count = (symbol < 16 ? 1 : symbol == 18 ? 11 : 3) + (bits >> used & ((1u << extra) - 1));
    length = symbol < 16 ? symbol : symbol == 16 ? length : 0;
    bit += used + extra;
    if (at + count > literals + distances)
      return false;
    if (length != 0) {
      u32 in_literals = min(count, literals - min(at, literals));
      of_literals.add(length, in_literals);
      of_distances.add(length, count - in_literals);
      if (of_literals.taken > CodeSpace::FULL || of_distances.taken > CodeSpace::FULL)
        return false;
      put(false, at, in_literals, length);
      put(true, at + in_literals - literals, count - in_literals, length);
      can_end |= at <= END_OF_BLOCK && END_OF_BLOCK < at + count;
    }
    at += count;
  }
  return can_end && of_literals.is_valid() && of_distances.is_valid();
}
