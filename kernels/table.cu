// The steps before and after the sort that turns entries into a table.
#include "block.cuh"

// The sort keys for one 64-bit word of entries of `size` 32-bit words, in `order`. The last word
// comes first: it begins the order, and drops its `unused` low bits.
KERNEL take_word(const u32 *entries, u32 count, u32 size, u32 word, u32 unused, u32 *order,
                 u64 *keys) {
  u32 index = thread_index();
  if (index >= count)
    return;
  if (2 * word + 3 == size)
    order[index] = index;
  const u32 *words32 = entries + u64(order[index]) * size + 2 * word;
  keys[index] = (u64(words32[1]) << 32 | words32[0]) >> unused;
}

// A thread for each 32 bits of the sorted entries.
KERNEL arrange(const u32 *entries, u32 count, u32 size, const u32 *order, u32 *sorted) {
  if (u64 at = thread_index(); at < u64(count) * size)
    sorted[at] = entries[u64(order[at / size]) * size + at % size];
}
