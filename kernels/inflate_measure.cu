// Decodes a segment from each start that was found, for its end and its size.
#include "segment.cuh"

// A segment past either of the first two is given up. So are all once they have taken `steps`
// together: false starts may each lead into the same long stretch.
struct MeasureLimits {
  u32 bits, size, steps;
};

// The warps take starts by `ticket`. That and `steps_taken` begin as 0.
KERNEL __launch_bounds__(SEGMENT_THREADS)
    measure_segments(const u32 *words, u32 bytes, const u32 *starts, const u32 *length,
                     u32 capacity, MeasureLimits limits, u32 *ticket, u32 *steps_taken,
                     DeflateSegment *segments) {
  __shared__ Workspace spaces[SEGMENT_THREADS / WARP];
  auto take_next = [](u32 *counter) {
    return __shfl_sync(ALL_LANES, lane() == 0 ? take_place(counter) : 0, 0);
  };
  auto may_go_on = [&](const DeflateSegment &segment) {
    return segment.end - segment.start <= limits.bits && segment.size <= limits.size &&
           take_next(steps_taken) < limits.steps;
  };
  for (u32 index; (index = take_next(ticket)) < min(*length, capacity);) {
    DeflateSegment segment =
        decode_segment<false>({words, bytes}, spaces[warp()], starts[index], nullptr, may_go_on);
    for (u32 distance = WARP / 2; distance > 0; distance /= 2)
      segment.reach = max(segment.reach, __shfl_xor_sync(ALL_LANES, segment.reach, distance));
    if (lane() == 0)
      segments[index] = segment;
  }
}
