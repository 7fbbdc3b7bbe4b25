// Sums up the look-ups of each FASTQ record of a batch, and gathers the text of those that are
// kept.
#include "index.cuh"
#include "lines.cuh"
#include "simple.cuh"

// The tallies of one row, as in `src/analysis/filter/card.rs`.
struct JudgedRow {
  u32 kmers, found, once, simple, simple_found;
  // Where the row starts in the batch's text, and where its header ends among the headers of its
  // slab.
  u32 offset, header_end;
};

// A warp for each row. The first starts at position `lead`, and with the text. `tells_simple` and
// `ends_at_a_hit` are those of `Search` in `src/table/index/hits.rs`.
KERNEL judge_rows(const Row *rows, u32 row_count, u32 lead, u32 end, const u32 *packed,
                  const u32 *breaks, const u32 *counts, u32 k, u32 tells_simple, u32 ends_at_a_hit,
                  JudgedRow *judged) {
  u64 row = thread_index() / WARP;
  if (row >= row_count)
    return;
  u32 first = lead + rows[row].start - rows[0].start;
  u32 last = row + 1 < row_count ? lead + rows[row + 1].start - rows[0].start : end;
  u32 kmers = 0, found = 0, once = 0, simple = 0, simple_found = 0;
  for (u32 position = first + lane(); position + k <= last; position += WARP) {
    bool is_kmer = is_whole(breaks, position, k);
    u32 count = counts[position];
    auto bases_from = [&](u32 offset) {
      return Mmers<u32>(packed, (position + offset) / 16).from((position + offset) % 16);
    };
    // Where one hit decides, a lane tests its hits until one is not simple.
    bool matters = ends_at_a_hit ? count > 0 && found == simple_found : is_kmer;
    if (tells_simple && matters && is_simple(k, bases_from)) {
      simple++;
      simple_found += count > 0;
    }
    kmers += is_kmer;
    found += count > 0;
    once += count == 1;
  }
  JudgedRow own{warp_sum(kmers),     warp_sum(found),        warp_sum(once),
                warp_sum(simple),    warp_sum(simple_found), rows[row].offset - rows[0].offset,
                rows[row].header_end};
  if (lane() == 0)
    judged[row] = own;
}

struct Move {
  const u8 *from;
  u32 to, length;
};

// A warp for each move.
KERNEL gather_text(const Move *moves, u32 move_count, u8 *gathered) {
  u64 index = thread_index() / WARP;
  if (index >= move_count)
    return;
  Move move = moves[index];
  for (u32 at = lane(); at < move.length; at += WARP)
    gathered[move.to + at] = move.from[at];
}
