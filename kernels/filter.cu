// Sums up the look-ups of each FASTQ record of a batch, and gathers the text of those that are
// kept.
#include "index.cuh"
#include "lines.cuh"

// This mirrors `src/analysis/filter/card.rs`.
struct JudgedRow {
  u64 name;
  u32 kmers, found, once;
  // In the batch's text.
  u32 offset;
};

// `name_key` of `src/analysis/filter/records.rs`, from the text after the `@`.
__device__ inline u64 name_key(const u8 *header) {
  while (*header == ' ' || *header == '\t')
    header++;
  u64 hash = 0;
  u32 tail = 0;
  for (u8 byte; (byte = *header) != ' ' && byte != '\t' && byte != '\r' && byte != '\n'; header++) {
    hash = (hash ^ tail >> 8) * 0x9E3779B97F4A7C15ull + 1;
    tail = (tail << 8 | byte) & 0xffff;
  }
  return (hash & ~0xffffull) | tail;
}

// A warp for each row. The first starts at position `lead`, and with the text.
KERNEL judge_rows(const Row *rows, u32 row_count, u32 lead, u32 end, const u32 *breaks,
                  const u32 *counts, u32 k, const u8 *text, u32 wants_names, JudgedRow *judged) {
  u64 row = thread_index() / WARP;
  if (row >= row_count)
    return;
  u32 first = lead + rows[row].start - rows[0].start;
  u32 last = row + 1 < row_count ? lead + rows[row + 1].start - rows[0].start : end;
  u32 kmers = 0, found = 0, once = 0;
  for (u32 position = first + lane(); position + k <= last; position += WARP) {
    kmers += is_whole(breaks, position, k);
    found += counts[position] > 0;
    once += counts[position] == 1;
  }
  JudgedRow own{0, warp_sum(kmers), warp_sum(found), warp_sum(once),
                rows[row].offset - rows[0].offset};
  if (lane() == 0) {
    own.name = wants_names ? name_key(text + own.offset + 1) : 0;
    judged[row] = own;
  }
}

struct Move {
  u32 from, to, length;
};

// A warp for each move.
KERNEL gather_text(const u8 *text, const Move *moves, u32 move_count, u8 *gathered) {
  u64 index = thread_index() / WARP;
  if (index >= move_count)
    return;
  Move move = moves[index];
  for (u32 at = lane(); at < move.length; at += WARP)
    gathered[move.to + at] = text[move.from + at];
}
