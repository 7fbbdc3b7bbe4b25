// Formats records of any size into text. A block renders one tile in shared memory, a thread a
// record, and then stores the tile in whole vectors.
#pragma once
#include "block.cuh"

// The bytes of text that a block writes, and its threads.
constexpr u32 TEXT_TILE = 8192;
constexpr u32 TEXT_THREADS = 128;

__device__ inline u32 digits_of(u64 number) {
  u32 digits = 1;
  for (u64 power = 10; digits < 20 && number >= power; power *= 10)
    digits++;
  return digits;
}

// The letter of a 2-bit code.
__device__ inline u8 letter_of(u32 code) { return u8(0x54474341u >> 8 * code); }

// Writes one record from front to back, and drops the bytes that lie outside the tile.
struct TileWriter {
  u8 *tile;
  // The next byte's place in the tile.
  i64 at;

  __device__ void put(u8 byte) {
    if (u64(at) < TEXT_TILE)
      tile[at] = byte;
    at++;
  }

  // Puts `byte_at(0)` to `byte_at(count - 1)`. Only the bytes in the tile cost time.
  template <class ByteAt> __device__ void put_each(u32 count, ByteAt byte_at) {
    u32 first = u32(min(max(-at, i64(0)), i64(count)));
    u32 end = u32(min(max(i64(TEXT_TILE) - at, i64(0)), i64(count)));
    for (u32 index = first; index < end; index++)
      tile[u32(at) + index] = byte_at(index);
    at += count;
  }

  __device__ void put_number(u64 number) {
    u32 digits = digits_of(number);
    for (i64 place = at + digits - 1; place >= at; place--) {
      if (u64(place) < TEXT_TILE)
        tile[place] = u8('0' + number % 10);
      number /= 10;
    }
    at += digits;
  }
};

// `starts` is the exclusive sum of the sizes of `count` records, which is `length` in all. There is
// a block for each tile of `text`, which is aligned. `render(record, writer)` puts one record.
template <class Offset, class Render>
__device__ void write_tile(const Offset *starts, u32 count, u64 length, u8 *text, Render render) {
  __shared__ Vector<u8> vectors[TEXT_TILE / 16];
  u8 *tile = reinterpret_cast<u8 *>(vectors);
  u64 origin = u64(blockIdx.x) * TEXT_TILE;
  u32 size = u32(min(length - origin, u64(TEXT_TILE)));
  u32 first = partition_point(count, [&](u32 record) { return starts[record] <= origin; }) - 1;
  for (u32 record = first + threadIdx.x; record < count && starts[record] < origin + size;
       record += TEXT_THREADS) {
    TileWriter writer{tile, i64(starts[record]) - i64(origin)};
    render(record, writer);
  }
  __syncthreads();
  for (u32 vector = threadIdx.x; vector < size / 16; vector += TEXT_THREADS)
    reinterpret_cast<Vector<u8> *>(text + origin)[vector] = vectors[vector];
  if (u32 at = size / 16 * 16 + threadIdx.x; at < size)
    text[origin + at] = tile[at];
}
