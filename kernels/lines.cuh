// The lines of a slab of text.
#pragma once
#include "block.cuh"

// What a line holds, without its end.
constexpr u32 NOT_SEQUENCE = 1, NOT_QUALITIES = 2, STRAY_CR = 4, ENDS_WITH_CR = 8;

// `starts` has each line's first byte. The last line has no LF and may be empty, and after it comes
// one more entry, as if it had.
struct Lines {
  const u8 *text;
  const u32 *starts;
  const u8 *flags;
  u32 count;

  __device__ u32 length(u32 line) const {
    return starts[line + 1] - starts[line] - (flags[line] & ENDS_WITH_CR ? 2 : 1);
  }
  __device__ bool begins_with(u32 line, u8 mark) const {
    return length(line) > 0 && text[starts[line]] == mark;
  }
  // The line that holds this byte, or that starts at the end of the text.
  __device__ u32 line_at(u32 offset) const {
    return partition_point(count, [&](u32 line) { return starts[line] <= offset; }) - 1;
  }
};

// What a line adds to a batch, or the lines before it add: rows in the high half, and positions in
// the low. A header gives a row and the break before it.
constexpr u64 HEADER_YIELD = 1ull << 32 | 1;

__device__ inline u32 rows_of(u64 yield) { return u32(yield >> 32); }
__device__ inline u32 positions_of(u64 yield) { return u32(yield); }

struct Row {
  // The row's start in the slab's positions, its header's end, and its offset in the text.
  u32 start, header_end, offset;
};
