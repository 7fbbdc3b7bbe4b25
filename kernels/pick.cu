// The positions of minimizers, from the runs that share their value.
#include "dna.cuh"

// A position that some k-mer picks as its leftmost lowest m-mer.
struct alignas(16) Pick {
  u32 start, strand;
  u64 minimizer;
};

// A thread walks one run. Without `picks` it leaves their number in `places`; with, it writes them
// from its place on.
KERNEL pick(const u32 *packed, const Run *runs, u32 count, u32 k, u32 m, u32 forward, u32 *places,
            Pick *picks) {
  u32 index = thread_index(), found = 0;
  if (index >= count)
    return;
  Run run = runs[index];
  bool is_none = run.minimizer >> 2 * m != 0;
  u64 reverse = reverse_complement(run.minimizer) >> (64 - 2 * m);
  for (u32 at = run.start, kmer = at; kmer + k <= run.end; at++) {
    u64 word = Mmers<u64>(packed, at / 16).from(at % 16) >> (64 - 2 * m);
    if (!is_none && word != run.minimizer && (word != reverse || forward))
      continue;
    if (picks != nullptr)
      picks[places[index] + found] = {at,
                                      u32(is_none                 ? '.'
                                          : word == run.minimizer ? '+'
                                                                  : '-'),
                                      run.minimizer};
    found++, kmer = at + 1;
  }
  if (picks == nullptr)
    places[index] = found;
}
