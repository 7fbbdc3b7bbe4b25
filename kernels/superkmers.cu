// Runs as numbered FASTA: `>SERIAL MINIMIZER`, then the bases.
#include "dna.cuh"
#include "text.cuh"

// What decides the text of a batch's runs.
struct Numbering {
  // The number of the first run that begins in this batch.
  u64 serial;
  u32 k, m;
  // A run that starts k before this position continues one of the batch before.
  u32 lead;
  // A run that ends here may go on in the next batch. 0 if none can.
  u32 open_end;

  __device__ bool is_continued(const Run &run) const { return run.start + k == lead; }
  __device__ u64 serial_of(const Run *runs, u32 index) const {
    return serial + index - is_continued(runs[0]);
  }
};

// Leaves each run's bytes in `sizes`. Adds the k-mers and then the runs that are new to `totals`.
KERNEL size_superkmers(const Run *runs, u32 count, Numbering numbering, u64 *sizes, u64 *totals) {
  // Runs in the high half, and k-mers in the low.
  u64 added = 0;
  if (u32 index = thread_index(); index < count) {
    Run run = runs[index];
    u64 size = run.end != numbering.open_end;
    if (numbering.is_continued(run)) {
      size += run.end - numbering.lead;
      added = run.end - numbering.lead;
    } else {
      size += digits_of(numbering.serial_of(runs, index)) + numbering.m + 3 + run.end - run.start;
      added = 1ull << 32 | (run.end - run.start + 1 - numbering.k);
    }
    sizes[index] = size;
  }
  u64 in_block;
  block_scan<EACH_THREADS>(added, in_block);
  if (threadIdx.x == 0) {
    atomicAdd(&totals[0], in_block & 0xffffffffu);
    atomicAdd(&totals[1], in_block >> 32);
  }
}

KERNEL __launch_bounds__(TEXT_THREADS)
    write_superkmers(const u8 *packed, const Run *runs, u32 count, Numbering numbering,
                     const u64 *starts, u64 length, u8 *text) {
  write_tile(starts, count, length, text, [&](u32 index, TileWriter &writer) {
    Run run = runs[index];
    u32 m = numbering.m;
    u32 first = numbering.is_continued(run) ? numbering.lead : run.start;
    if (!numbering.is_continued(run)) {
      bool has_no_signature = run.minimizer >> 2 * m != 0;
      writer.put('>');
      writer.put_number(numbering.serial_of(runs, index));
      writer.put(' ');
      writer.put_each(m, [&](u32 at) {
        return has_no_signature ? u8('N') : letter_of(run.minimizer >> 2 * (m - 1 - at) & 3);
      });
      writer.put('\n');
    }
    writer.put_each(run.end - first, [&](u32 at) {
      u32 position = first + at;
      return letter_of(packed[position / 4] >> (6 - 2 * (position % 4)) & 3);
    });
    if (run.end != numbering.open_end)
      writer.put('\n');
  });
}
