// A deflate block's two Huffman codes, as tables in a warp's shared memory.
#pragma once
#include "deflate.cuh"

// An entry has 16 bits, of which the lowest four are the length of its code. 0 is no symbol.
constexpr u32 IS_END = 1u << 4, IS_MATCH = 1u << 7;
constexpr u32 SHORTEST_MATCH = 3;

// The high byte is a literal, or a match's least length above the shortest. A match has the number
// of its extra bits in bits 4 to 6.
__device__ inline u32 literal_entry(u32 symbol, u32 bits) {
  if (symbol <= END_OF_BLOCK)
    return symbol == END_OF_BLOCK ? IS_END | bits : symbol << 8 | bits;
  if (symbol >= LITERAL_SYMBOLS)
    return 0;
  u32 index = symbol - 257;
  u32 extra = index < 8 || index == 28 ? 0 : index / 4 - 1;
  u32 base = index < 8 ? index : index == 28 ? 255 : (4 + index % 4) << extra;
  return base << 8 | IS_MATCH | extra << 4 | bits;
}

// Bits 8 to 11 are the number of extra bits. Those above them lead the distance less one.
__device__ inline u32 distance_entry(u32 symbol, u32 bits) {
  if (symbol >= DISTANCE_SYMBOLS)
    return 0;
  u32 extra = symbol < 4 ? 0 : symbol / 2 - 1;
  u32 leading = symbol < 4 ? symbol : 2 + symbol % 2;
  return leading << 12 | extra << 8 | bits;
}

// Codes of up to `DIRECT` bits take one look-up. A longer one holds up the whole warp. `SYMBOLS` is
// a multiple of 32.
template <u32 SYMBOLS, u32 DIRECT, u32 ENTRY(u32, u32)> struct Code {
  u16 direct[1u << DIRECT];
  // For each length: the first 15-bit prefix past its codes, and what turns a code into its place.
  u16 limits[LONGEST_CODE + 1], shifts[LONGEST_CODE + 1];
  // The symbols, in the order of their codes.
  u16 symbols[SYMBOLS];
  u8 lengths[SYMBOLS];

  // The entry for the code that `bits` begin with.
  __device__ u32 decode(u32 bits) const {
    u32 entry = direct[bits % (1u << DIRECT)];
    u32 prefix = __brev(bits) >> (32 - LONGEST_CODE);
    if (entry != 0 || prefix < limits[DIRECT])
      return entry;
#pragma unroll 1
    for (u32 length = DIRECT + 1; length <= LONGEST_CODE; length++)
      if (prefix < limits[length])
        return ENTRY(symbols[u16((prefix >> (LONGEST_CODE - length)) + shifts[length])], length);
    return 0;
  }

  // The whole warp builds the tables from `lengths`, which must not overfill the code.
  __device__ void build() {
    u32 own[SYMBOLS / WARP];
    __syncwarp();
#pragma unroll
    for (u32 row = 0; row < SYMBOLS / WARP; row++)
      own[row] = lengths[row * WARP + lane()];
    if (lane() == 0)
      direct[0] = 0;
    u32 place = 0, code = 0;
#pragma unroll 1
    for (u32 length = 1; length <= LONGEST_CODE; length++, code *= 2) {
      u32 first_place = place;
#pragma unroll
      for (u32 row = 0; row < SYMBOLS / WARP; row++) {
        u32 lanes = __ballot_sync(ALL_LANES, own[row] == length);
        if (own[row] == length)
          symbols[place + __popc(lanes & ((1u << lane()) - 1))] = row * WARP + lane();
        place += __popc(lanes);
      }
      u32 first_code = code;
      code += place - first_place;
      if (lane() == 0) {
        shifts[length] = first_place - first_code;
        limits[length] = code << (LONGEST_CODE - length);
      }
      if (length <= DIRECT)
        widen_direct(length, first_code, code, symbols + first_place);
    }
    __syncwarp();
  }

  // Doubles the table of the shorter codes, and enters `first..end`, the codes of this length.
  __device__ void widen_direct(u32 length, u32 first, u32 end, const u16 *their_symbols) {
    u32 half = 1u << (length - 1);
    __syncwarp();
    for (u32 bits = lane(); bits < half; bits += WARP)
      direct[half + bits] = direct[bits];
    __syncwarp();
    for (u32 code = first + lane(); code < end; code += WARP)
      direct[__brev(code) >> (32 - length)] = ENTRY(their_symbols[code - first], length);
  }
};

struct Codes {
  Code<288, 10, literal_entry> literals;
  Code<32, 9, distance_entry> distances;

  // The whole warp reads the codes of a fixed or dynamic block. Returns whether they are valid.
  __device__ bool read(Compressed input, u32 &bit, u32 type) {
    __syncwarp();
    for (u32 symbol = lane(); symbol < 288; symbol += WARP) {
      u32 fixed = symbol < 144 ? 8 : symbol < 256 ? 9 : symbol < 280 ? 7 : 8;
      literals.lengths[symbol] = type == FIXED ? fixed : 0;
    }
    distances.lengths[lane()] = type == FIXED ? 5 : 0;
    __syncwarp();
    // A length is repeated at most six times.
    auto put = [&](bool is_distance, u32 first, u32 count, u32 length) {
      if (lane() < count)
        (is_distance ? distances.lengths : literals.lengths)[first + lane()] = length;
    };
    if (type == DYNAMIC && !read_code_lengths(input, bit, put))
      return false;
    literals.build();
    distances.build();
    return true;
  }
};
