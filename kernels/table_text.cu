// Sorted entries as TSV, FASTA or the blocks of KFF. These mirror `src/table/format.rs`.
#include "text.cuh"

constexpr u32 TSV = 0, FASTA = 1, KFF = 2;

// An entry with a k-mer of one or two words, in the high bits of `high` and then `low`.
struct CountedKmer {
  u64 high, low;
  u32 count;
};

__device__ inline CountedKmer entry_at(const u32 *entries, u32 index, u32 k) {
  u32 words = k <= 32 ? 1 : 2;
  const u32 *words32 = entries + u64(index) * (2 * words + 1);
  u64 high = u64(words32[1]) << 32 | words32[0];
  u64 low = words == 2 ? u64(words32[3]) << 32 | words32[2] : 0;
  return {high, low, words32[2 * words]};
}

// Leaves each entry's bytes in `sizes`.
KERNEL size_entries(const u32 *entries, u32 count, u32 k, u32 format, u32 *sizes) {
  u32 index = thread_index();
  if (index >= count)
    return;
  if (format == KFF)
    sizes[index] = (k + 3) / 4 + 4;
  else
    sizes[index] = k + digits_of(entry_at(entries, index, k).count) + (format == TSV ? 2 : 3);
}

__device__ inline void put_letters(const CountedKmer &entry, u32 k, TileWriter &writer) {
  writer.put_each(k, [&](u32 at) {
    u64 word = at < 32 ? entry.high : entry.low;
    return letter_of(u32(word >> (62 - 2 * (at % 32))) & 3);
  });
}

// KFF pads the first byte, not the last, and its numbers are big-endian.
__device__ inline void put_block(const CountedKmer &entry, u32 k, TileWriter &writer) {
  u32 padding = 2 * (-k % 4);
  u64 high = entry.high >> padding;
  u64 low = entry.high << 1 << (63 - padding) | entry.low >> padding;
  writer.put_each((k + 3) / 4,
                  [&](u32 at) { return u8((at < 8 ? high : low) >> (56 - 8 * (at % 8))); });
  writer.put_each(4, [&](u32 at) { return u8(entry.count >> (24 - 8 * at)); });
}

KERNEL __launch_bounds__(TEXT_THREADS)
    write_entries(const u32 *entries, u32 count, u32 k, u32 format, const u32 *starts, u32 length,
                  u8 *text) {
  write_tile(starts, count, length, text, [&](u32 index, TileWriter &writer) {
    CountedKmer entry = entry_at(entries, index, k);
    if (format == KFF) {
      put_block(entry, k, writer);
    } else if (format == TSV) {
      put_letters(entry, k, writer);
      writer.put('\t');
      writer.put_number(entry.count);
      writer.put('\n');
    } else if (format == FASTA) {
      writer.put('>');
      writer.put_number(entry.count);
      writer.put('\n');
      put_letters(entry, k, writer);
      writer.put('\n');
    }
  });
}
