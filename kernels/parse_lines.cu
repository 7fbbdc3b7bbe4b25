// Finds the lines of a slab of text and the kinds of byte in each, whatever their role may be.
#include "lines.cuh"

// A thread takes 32 bytes. The text is aligned, and may be read up to the next multiple of 32.
constexpr u32 LINE_THREADS = 256;
constexpr u32 LINE_TILE = 8192;
static_assert(LINE_TILE == 32 * LINE_THREADS);

struct Bytes {
  Vector<u32> vectors[2];
  // A bit for each byte that is part of the text.
  u32 present;

  __device__ Bytes(const u8 *text, u32 length) : vectors{}, present(0) {
    if (u32 first = 32 * thread_index(); first < length) {
      vectors[0] = reinterpret_cast<const Vector<u32> *>(text + first)[0];
      vectors[1] = reinterpret_cast<const Vector<u32> *>(text + first)[1];
      present = ~0u >> (32 - min(length - first, 32u));
    }
  }
  __device__ u32 word(u32 index) const { return vectors[index / 4].items[index % 4]; }

  // A bit for each byte that passes a test, which sets the top bit of each byte of a word.
  template <class Test> __device__ u32 where(Test test) const {
    u32 bits = 0;
#pragma unroll
    for (u32 index = 0; index < 8; index++)
      bits |= ((test(word(index)) & 0x80808080u) * 0x00204081u >> 28) << 4 * index;
    return bits & present;
  }
};

// Sets the top bit of each byte from `low` to `high`, which is below 128.
__device__ inline u32 in_range(u32 word, u32 low, u32 high) {
  u32 seven_bits = word & 0x7f7f7f7fu;
  return (seven_bits + 0x01010101u * (128 - low)) & ~(seven_bits + 0x01010101u * (127 - high)) &
         ~word;
}

__device__ inline u32 line_feeds(const Bytes &bytes) {
  return bytes.where([](u32 word) { return in_range(word, '\n', '\n'); });
}

// Leaves the LFs of each tile in `counts`.
KERNEL __launch_bounds__(LINE_THREADS) count_lines(const u8 *text, u32 length, u32 *counts) {
  u32 in_tile;
  block_scan<LINE_THREADS>(u32(__popc(line_feeds(Bytes(text, length)))), in_tile);
  if (threadIdx.x == 0)
    counts[blockIdx.x] = in_tile;
}

// `first_lines` is the exclusive sum of those counts. `flags` has a byte a line, and begins as 0.
KERNEL __launch_bounds__(LINE_THREADS)
    mark_lines(const u8 *text, u32 length, const u32 *first_lines, u32 *starts, u32 *flags) {
  Bytes bytes(text, length);
  u32 first = 32 * thread_index();
  u32 feeds = line_feeds(bytes), in_tile;
  u32 line = first_lines[blockIdx.x] + block_scan<LINE_THREADS>(u32(__popc(feeds)), in_tile);
  if (bytes.present == 0)
    return;

  u32 returns = bytes.where([](u32 word) { return in_range(word, '\r', '\r'); });
  bool feed_follows = returns >> 31 && first + 32 < length && text[first + 32] == '\n';
  u32 final_returns = returns & (feeds >> 1 | u32(feed_follows) << 31);
  u32 content = bytes.present & ~feeds & ~final_returns;
  u32 not_sequence = content & ~bytes.where([](u32 word) {
    return in_range(word | 0x20202020u, 'a', 'z') | in_range(word, '-', '.') |
           in_range(word, '*', '*');
  });
  u32 not_qualities = content & ~bytes.where([](u32 word) { return in_range(word, '!', '~'); });

  for (u32 left = bytes.present;; line++) {
    // The bytes up to the next LF, or all that are left.
    u32 own = left & (feeds ^ (feeds - 1));
    u32 found = (own & not_sequence ? NOT_SEQUENCE : 0) |
                (own & not_qualities ? NOT_QUALITIES : 0) |
                (own & returns & content ? STRAY_CR : 0) | (own & final_returns ? ENDS_WITH_CR : 0);
    if (found != 0)
      atomicOr(&flags[line / 4], found << 8 * (line % 4));
    if (feeds == 0)
      break;
    starts[line + 1] = first + __ffs(feeds);
    left &= ~own;
    feeds &= feeds - 1;
  }
  if (first == 0)
    starts[0] = 0;
  if (first + 32 >= length)
    starts[line + 1] = length + 1;
}
