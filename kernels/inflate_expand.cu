// Turns tokens into bytes.
//
// The text is cut into *parts*, which are expanded side by side. A match may reach into the window
// before its part, which is not known yet, so a symbol is a byte or a *marker*: a place in that
// window. A part's last 32 KiB, its *tail*, is the next part's window. Tails are therefore maps on
// one another, which are composed within groups of parts and then from group to group.
//
// `bounds` has each part's first symbol, and then the end. Symbols and text have a window's worth
// before the first part. Only a member's last part may be shorter than a window.
#include "segment.cuh"

constexpr u32 MARKER = 0x8000;
constexpr u32 EXPAND_THREADS = 128;
constexpr u32 TAIL_THREADS = 1024;

// A thread a part. One that would begin inside a match begins after it, which is in the same
// member.
KERNEL begin_parts_at_tokens(const u16 *symbols, u32 *bounds, u32 parts) {
  if (u32 part = thread_index(); part < parts)
    while (symbols[bounds[part]] == 0)
      bounds[part]++;
}

// A warp a part. It takes `ROWS` rows of 32 symbols a step, so that the loads for far matches are
// in flight together. Near matches are copied through shared memory or between lanes.
KERNEL __launch_bounds__(EXPAND_THREADS)
    expand_matches(u16 *all_symbols, const u32 *bounds, u32 parts) {
  constexpr u32 ROWS = 8, STEP = ROWS * WARP;
  __shared__ u16 steps[EXPAND_THREADS / WARP][STEP];
  u32 part = thread_index() / WARP;
  if (part >= parts)
    return;
  u16 *recent = steps[warp()];
  u16 *symbols = all_symbols + bounds[part];
  u32 size = bounds[part + 1] - bounds[part];
  auto token_at = [&](u32 at) -> u32 { return at < size ? symbols[at] : LITERAL_TOKEN; };

  u32 tokens[ROWS], last_token = LITERAL_TOKEN;
#pragma unroll
  for (u32 row = 0; row < ROWS; row++)
    tokens[row] = token_at(row * WARP + lane());
  for (u32 first = 0; first < size; first += STEP) {
    // A distance of 0 says that the value is final.
    u32 values[ROWS], distances[ROWS];
#pragma unroll
    for (u32 row = 0; row < ROWS; row++) {
      u32 at = row * WARP + lane();
      u32 holders = __ballot_sync(ALL_LANES, tokens[row] != 0) << (WARP - 1 - lane());
      u32 token = __shfl_sync(ALL_LANES, tokens[row], (lane() - __clz(holders)) % WARP);
      token = holders != 0 ? token : last_token;
      last_token = __shfl_sync(ALL_LANES, token, WARP - 1);
      tokens[row] = token_at(first + STEP + at);
      values[row] = u8(token);
      distances[row] = token & MATCH_TOKEN ? token - MATCH_TOKEN + 1 : 0;
      if (distances[row] > at) {
        int source = int(first + at) - int(distances[row]);
        values[row] = source < 0 ? MARKER | (DEFLATE_WINDOW + source) : symbols[source];
        distances[row] = 0;
      }
    }
#pragma unroll
    for (u32 row = 0; row < ROWS; row++) {
      u32 at = row * WARP + lane();
      u32 source_lane = distances[row] > lane() ? lane() : lane() - distances[row];
      if (distances[row] > lane())
        values[row] = recent[at - distances[row]];
      if (__any_sync(ALL_LANES, source_lane != lane())) {
#pragma unroll
        for (u32 jump = 1; jump < WARP; jump *= 2)
          source_lane = __shfl_sync(ALL_LANES, source_lane, source_lane);
        values[row] = __shfl_sync(ALL_LANES, values[row], source_lane);
      }
      recent[at] = values[row];
      if (first + at < size)
        symbols[first + at] = values[row];
      __syncwarp();
    }
  }
}

// The block copies symbols `first..end` to `to`, with each marker replaced from `window`.
template <class T>
__device__ void replace_markers(const u16 *symbols, u32 first, u32 end, const T *window, T *to) {
  constexpr u32 SIZE = Vector<u16>::SIZE;
  struct alignas(SIZE * sizeof(T)) Replaced {
    T items[SIZE];
  };
  auto replace = [&](u32 symbol) { return symbol & MARKER ? window[symbol - MARKER] : T(symbol); };
  u32 inner_first = min((first + SIZE - 1) / SIZE * SIZE, end);
  u32 inner_end = max(end / SIZE * SIZE, inner_first);
  if (u32 at = first + threadIdx.x; at < inner_first)
    to[at] = replace(symbols[at]);
  if (u32 at = inner_end + threadIdx.x; at < end)
    to[at] = replace(symbols[at]);
  constexpr u32 LOADS = 4;
  u32 stride = SIZE * blockDim.x;
  for (u32 at = inner_first + SIZE * threadIdx.x; at < inner_end; at += LOADS * stride) {
    Vector<u16> loaded[LOADS];
    Replaced replaced[LOADS];
#pragma unroll
    for (u32 load = 0; load < LOADS; load++)
      loaded[load] = at + load * stride < inner_end
                         ? *reinterpret_cast<const Vector<u16> *>(symbols + at + load * stride)
                         : Vector<u16>{};
#pragma unroll
    for (u32 item = 0; item < LOADS * SIZE; item++)
      replaced[item / SIZE].items[item % SIZE] = replace(loaded[item / SIZE].items[item % SIZE]);
#pragma unroll
    for (u32 load = 0; load < LOADS; load++)
      if (at + load * stride < inner_end)
        *reinterpret_cast<Replaced *>(to + at + load * stride) = replaced[load];
  }
}

__device__ inline u32 tail_of(const u32 *bounds, u32 part) {
  return max(bounds[part], bounds[part + 1] - DEFLATE_WINDOW);
}

// A block a group. Afterwards the markers of every tail refer to the window before its group.
KERNEL __launch_bounds__(TAIL_THREADS)
    compose_tails(u16 *symbols, const u32 *bounds, u32 parts, u32 group) {
  u32 end = min((blockIdx.x + 1) * group, parts);
  for (u32 part = blockIdx.x * group + 1; part < end; part++) {
    const u16 *window = symbols + bounds[part] - DEFLATE_WINDOW;
    replace_markers(symbols, tail_of(bounds, part), bounds[part + 1], window, symbols);
    __syncthreads();
  }
}

__device__ inline void resolve_tail(const u16 *symbols, const u32 *bounds, u32 part, u32 group,
                                    u8 *text) {
  const u8 *window = text + bounds[part / group * group] - DEFLATE_WINDOW;
  replace_markers(symbols, tail_of(bounds, part), bounds[part + 1], window, text);
}

// One block writes the last tail of each whole group, which is the window before the next.
KERNEL __launch_bounds__(TAIL_THREADS)
    resolve_groups(const u16 *symbols, const u32 *bounds, u32 parts, u32 group, u8 *text) {
  for (u32 part = group - 1; part < parts; part += group) {
    resolve_tail(symbols, bounds, part, group, text);
    __syncthreads();
  }
}

// A block a part writes the other tails.
KERNEL resolve_tails(const u16 *symbols, const u32 *bounds, u32 group, u8 *text) {
  if (blockIdx.x % group != group - 1)
    resolve_tail(symbols, bounds, blockIdx.x, group, text);
}

// A block a part writes what comes before its tail.
KERNEL resolve_bodies(const u16 *symbols, const u32 *bounds, u8 *text) {
  u32 first = bounds[blockIdx.x];
  replace_markers(symbols, first, tail_of(bounds, blockIdx.x), text + first - DEFLATE_WINDOW, text);
}
