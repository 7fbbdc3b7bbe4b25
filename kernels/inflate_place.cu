// Decodes the segments that turned out to be real once more, and stores their tokens.
#include "segment.cuh"

struct Placement {
  // The segment's first bit, and its first symbol.
  u32 start, offset;
};

// A warp a segment. Each has been measured as valid, and `symbols` are 0.
KERNEL __launch_bounds__(SEGMENT_THREADS)
    place_tokens(const u32 *words, u32 bytes, const Placement *placements, u32 count,
                 u16 *symbols) {
  __shared__ Workspace spaces[SEGMENT_THREADS / WARP];
  if (u32 index = thread_index() / WARP; index < count)
    decode_segment<true>({words, bytes}, spaces[warp()], placements[index].start,
                         symbols + placements[index].offset,
                         [](const DeflateSegment &) { return true; });
}
