// A stable radix sort of 64-bit keys, a byte a pass, lowest byte first.
//
// One kernel counts the digits of all passes. Each pass then reads and writes the keys once: a
// block sorts a tile in shared memory, and thread d looks back for the keys with digit d in the
// tiles before. Blocks take tiles by ticket, so a tile that is waited for has a block that runs.
#pragma once
#include "look_back.cuh"

constexpr u32 DIGITS = 256, THREADS = DIGITS, ITEMS = 16, TILE = THREADS * ITEMS;

__device__ inline u32 digit_of(u64 key, u32 pass) {
  return __byte_perm(u32(key), u32(key >> 32), pass) & 0xff;
}

// The lanes that hold the same digit. Eight votes are faster than `__match_any_sync`.
__device__ inline u32 lanes_with(u32 digit) {
  u32 lanes = ALL_LANES;
#pragma unroll
  for (u32 bit = 0; bit < 8; bit++) {
    bool is_set = digit & 1u << bit;
    u32 votes = __ballot_sync(ALL_LANES, is_set);
    lanes &= is_set ? votes : ~votes;
  }
  return lanes;
}

// A state is `status << 30 | count`, for each tile and digit.
constexpr u32 COUNT_BITS = 30;

__device__ inline u32 keys_in_earlier_tiles(const volatile u32 *states, u32 tile) {
  constexpr int DEPTH = 4;
  u32 earlier = 0;
  for (int nearest = int(tile) - 1;; nearest -= DEPTH) {
    u32 seen[DEPTH];
#pragma unroll
    for (int step = 0; step < DEPTH; step++)
      seen[step] = nearest < step ? COMPLETE << COUNT_BITS : states[(nearest - step) * DIGITS];
#pragma unroll
    for (int step = 0; step < DEPTH; step++) {
      while (seen[step] == EMPTY)
        seen[step] = states[(nearest - step) * DIGITS];
      earlier += seen[step] & ((1u << COUNT_BITS) - 1);
      if (seen[step] >> COUNT_BITS == COMPLETE)
        return earlier;
    }
  }
}

// Moves a portion of fewer than 2^30 keys. Digit d goes to `starts[d]` and on, and the next
// portion's starts are left in `next_starts`. The host zeroes `states` and `tickets`.
template <bool VALUES>
__device__ void sort_pass(const u64 *keys, const u32 *values, u32 count, u64 *keys_out,
                          u32 *values_out, u32 pass, const u64 *starts, u64 *next_starts,
                          u32 *states, u32 *tickets) {
  __shared__ u64 staged[TILE], targets[DIGITS];
  __shared__ u32 places[THREADS / WARP][DIGITS];
  __shared__ u32 ticket;
  if (threadIdx.x == 0)
    ticket = take_place(tickets);
  __syncthreads();
  u32 tile = ticket;
  u32 origin = tile * TILE;
  u32 size = min(count - origin, TILE);
  u32 first = warp() * ITEMS * WARP + lane();

  // 1. Rank each key among its warp's keys with that digit. Padding sorts last.
  u64 own[ITEMS];
  u32 ranks[ITEMS];
#pragma unroll
  for (u32 item = 0; item < ITEMS; item++)
    own[item] = first + item * WARP < size ? keys[origin + first + item * WARP] : ~0ull;
  for (u32 digit = lane(); digit < DIGITS; digit += WARP)
    places[warp()][digit] = 0;
#pragma unroll
  for (u32 item = 0; item < ITEMS; item++) {
    u32 digit = digit_of(own[item], pass), lanes = lanes_with(digit);
    __syncwarp();
    ranks[item] = places[warp()][digit] + __popc(lanes << (WARP - 1 - lane()));
    __syncwarp();
    if (lanes >> lane() == 1)
      places[warp()][digit] = ranks[item];
  }
  __syncthreads();

  // 2. Thread d finds where each warp's keys with digit d go in the tile.
  volatile u32 *own_states = states + threadIdx.x;
  u32 with_digit = 0, all;
#pragma unroll
  for (u32 other = 0; other < THREADS / WARP; other++)
    with_digit += places[other][threadIdx.x];
  own_states[tile * DIGITS] = OWN_SUM << COUNT_BITS | with_digit;
  u32 start = block_scan<THREADS>(with_digit, all);
#pragma unroll
  for (u32 other = 0, place = start; other < THREADS / WARP; other++) {
    u32 in_warp = places[other][threadIdx.x];
    places[other][threadIdx.x] = place - 1;
    place += in_warp;
  }
  __syncthreads();
#pragma unroll
  for (u32 item = 0; item < ITEMS; item++) {
    ranks[item] += places[warp()][digit_of(own[item], pass)];
    staged[ranks[item]] = own[item];
  }
  u32 own_values[ITEMS];
#pragma unroll
  for (u32 item = 0; VALUES && item < ITEMS; item++)
    own_values[item] = first + item * WARP < size ? values[origin + first + item * WARP] : 0;

  // 3. And where they go in the output.
  u32 earlier = keys_in_earlier_tiles(own_states, tile);
  own_states[tile * DIGITS] = COMPLETE << COUNT_BITS | (earlier + with_digit);
  targets[threadIdx.x] = starts[threadIdx.x] + earlier - start;
  if (tile == gridDim.x - 1)
    next_starts[threadIdx.x] = starts[threadIdx.x] + earlier + with_digit;
  __syncthreads();

  // 4. Write the keys side by side, then pass the values through the same memory.
  u32 digits[ITEMS / 4] = {};
#pragma unroll
  for (u32 item = 0; item < ITEMS; item++) {
    u32 at = item * THREADS + threadIdx.x, digit = digit_of(staged[at], pass);
    digits[item / 4] |= digit << 8 * (item % 4);
    if (at < size)
      keys_out[targets[digit] + at] = staged[at];
  }
  if (!VALUES)
    return;
  u32 *staged_values = reinterpret_cast<u32 *>(staged);
  __syncthreads();
#pragma unroll
  for (u32 item = 0; item < ITEMS; item++)
    staged_values[ranks[item]] = own_values[item];
  __syncthreads();
#pragma unroll
  for (u32 item = 0; item < ITEMS; item++)
    if (u32 at = item * THREADS + threadIdx.x; at < size)
      values_out[targets[digits[item / 4] >> 8 * (item % 4) & 0xff] + at] = staged_values[at];
}

#define SORT_PASS(name, VALUES)                                                                    \
  KERNEL __launch_bounds__(THREADS, 3)                                                             \
      name(const u64 *keys, const u32 *values, u32 count, u64 *keys_out, u32 *values_out,          \
           u32 pass, const u64 *starts, u64 *next_starts, u32 *states, u32 *tickets) {             \
    sort_pass<VALUES>(keys, values, count, keys_out, values_out, pass, starts, next_starts,        \
                      states, tickets);                                                            \
  }
