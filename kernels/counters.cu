// Counters from a batch's runs. The host puts scans, a reduction and a sort between these kernels.
#include "dna.cuh"

struct Counts {
  u64 kmers, superkmers;
};

struct Load {
  u64 minimizer;
  Counts counts;
};

// A k-mer that ends within the first `lead` positions was counted with the batch before.
KERNEL measure_runs(const Run *runs, u32 count, u32 k, u32 lead, u32 *kmers, u64 *minimizers) {
  if (u32 at = thread_index(); at < count) {
    kmers[at] = runs[at].end - max(runs[at].start + k - 1, lead);
    minimizers[at] = runs[at].minimizer;
  }
}

// The k-mers of runs `first..end`, from the inclusive sums of their k-mers.
__device__ Counts counts_between(const u32 *sums, u32 first, u32 end) {
  return {(end > 0 ? sums[end - 1] : 0) - (first > 0 ? sums[first - 1] : 0), end - first};
}

KERNEL count_rows(const Run *runs, u32 count, const u32 *sums, const u32 *row_ends, u32 rows,
                  Counts *per_row) {
  auto runs_up_to = [&](u32 row) {
    return partition_point(count, [&](u32 at) { return runs[at].end <= row_ends[row]; });
  };
  if (u32 row = thread_index(); row < rows)
    per_row[row] = counts_between(sums, row > 0 ? runs_up_to(row - 1) : 0, runs_up_to(row));
}

// 1 for the last of each stretch of equal minimizers.
KERNEL mark_last(const u64 *minimizers, u32 count, u32 *marks) {
  if (u32 at = thread_index(); at < count)
    marks[at] = at + 1 == count || minimizers[at] != minimizers[at + 1];
}

// `stretches` is the exclusive sum of the marks, and so numbers each run's stretch.
KERNEL gather_loads(const u64 *minimizers, const u32 *stretches, const u32 *sums, u32 count,
                    u32 distinct, Load *loads) {
  auto runs_before = [&](u32 stretch) {
    return partition_point(count, [&](u32 at) { return stretches[at] < stretch; });
  };
  if (u32 stretch = thread_index(); stretch < distinct) {
    u32 first = runs_before(stretch);
    loads[stretch] = {minimizers[first], counts_between(sums, first, runs_before(stretch + 1))};
  }
}
