// Packs regular lines into batches, as `src/dna/batch.rs` lays them out.
#include "lines.cuh"

// Where one batch comes from and goes. A word is 32 positions.
struct BatchPlan {
  u32 first_word;
  // The batch's rows are these positions of the slab, which lie in these lines.
  u32 first_position, end_position;
  u32 first_line, end_line;
  // A base with a lower quality letter is a break. 0 without qualities.
  u32 lowest_quality;
};

// A thread a word. `yields` are exclusive sums, and rows start `lead` positions into a batch, which
// is a whole number of words. Adds each batch's bases to `base_counts`.
KERNEL pack_batches(const u8 *text, const u32 *starts, const u64 *yields, const BatchPlan *plans,
                    u32 plan_count, u32 lead, u32 words, u64 *packed, u32 *breaks,
                    u32 *base_counts) {
  u32 word = thread_index();
  u32 batch = partition_point(plan_count, [&](u32 at) { return plans[at].first_word <= word; }) - 1;
  BatchPlan plan = plans[batch];
  u32 in_batch = 32 * (word - plan.first_word);
  u64 codes = 0;
  u32 bases = 0;
  if (word < words && in_batch >= lead &&
      in_batch - lead < plan.end_position - plan.first_position) {
    u32 first = plan.first_position + in_batch - lead;
    u32 end = min(first + 32, plan.end_position);
    const u64 *own_yields = yields + plan.first_line;
    u32 line = plan.first_line - 1 + partition_point(plan.end_line - plan.first_line, [&](u32 at) {
                 return positions_of(own_yields[at]) <= first;
               });
    for (u32 position = first; position < end; line++) {
      u64 before = yields[line], after = yields[line + 1];
      u32 line_end = min(positions_of(after), end);
      u32 column = position - positions_of(before);
      bool is_sequence = rows_of(after) == rows_of(before);
      for (; is_sequence && position < line_end; position++, column++) {
        u32 letter = text[starts[line] + column] | 0x20;
        // The bits are those of a, c, g, t and u.
        bool is_base = letter >= 'a' && (0x0030008au >> letter % 32 & 1);
        if (plan.lowest_quality != 0)
          is_base &= text[starts[line + 2] + column] >= plan.lowest_quality;
        u64 code = is_base ? (letter >> 1 ^ letter >> 2) & 3 : 0;
        codes |= code << (62 - 2 * (position - first));
        bases |= u32(is_base) << (position - first);
      }
      position = line_end;
    }
  }
  if (word < words) {
    u32 high = __byte_perm(u32(codes), 0, 0x0123), low = __byte_perm(u32(codes >> 32), 0, 0x0123);
    packed[word] = u64(high) << 32 | low;
    breaks[word] = ~bases;
  }
  // A batch is a whole number of warps.
  u32 in_warp = warp_sum(u32(__popc(bases)));
  if (lane() == 0 && in_warp > 0)
    atomicAdd(&base_counts[batch], in_warp);
}

// A thread a line lists the rows, and puts their headers back to back.
KERNEL list_rows(const u8 *text, const u32 *starts, const u64 *yields, const u32 *header_sizes,
                 u32 line_count, Row *rows, u8 *headers) {
  u32 line = thread_index();
  if (line >= line_count || rows_of(yields[line + 1]) == rows_of(yields[line]))
    return;
  u32 first = header_sizes[line], end = header_sizes[line + 1];
  rows[rows_of(yields[line])] = {positions_of(yields[line + 1]), end, starts[line]};
  const u8 *header = text + starts[line] + 1;
  for (u32 at = first; at < end; at++)
    headers[at] = header[at - first];
}
