// Finds the places in gzip data where a member or a dynamic block seems to start. False ones are
// harmless, and a missed one only leaves the rest of the file to the host.
#include "deflate.cuh"

// A list keeps its first `capacity` places, but `length` counts all.
__device__ inline void list_place(u32 bit, u32 *list, u32 *length, u32 capacity) {
  if (u32 index = take_place(length); index < capacity)
    list[index] = bit;
}

// Tests every bit for a block's type, the ranges of its sizes and a complete code of code lengths.
// One bit in a thousand passes.
KERNEL sieve_starts(const u32 *words, u32 bytes, u32 *sieved, u32 *length, u32 capacity) {
  // The space that three code lengths take of a code, in 128ths.
  __shared__ u8 space_of[512];
  for (u32 three = threadIdx.x; three < 512; three += blockDim.x) {
    u32 space = 0;
    for (u32 lengths = three; lengths != 0; lengths >>= 3)
      space += lengths & 7 ? 128 >> (lengths & 7) : 0;
    space_of[three] = space;
  }
  __syncthreads();
  Compressed input{words, bytes};
  for (u32 index = thread_index(); 4 * index < bytes; index += thread_count()) {
    u32 own[4];
#pragma unroll
    for (u32 word = 0; word < 4; word++)
      own[word] = input.word(index + word);
#pragma unroll
    for (u32 bit = 0; bit < 32; bit += 8)
      if (is_member_start(__funnelshift_r(own[0], own[1], bit)))
        list_place(32 * index + bit, sieved, length, capacity);

    // Bit i of `at(n)` is bit n of a header that starts at bit i.
    auto at = [&](u32 bit) { return __funnelshift_r(own[0], own[1], bit); };
    u32 is_dynamic = ~at(1) & at(2);
    u32 too_many_literals = at(4) & at(5) & at(6) & at(7);
    u32 too_many_distances = at(9) & at(10) & at(11) & at(12);
    for (u32 left = is_dynamic & ~too_many_literals & ~too_many_distances; left != 0;
         left &= left - 1) {
      u32 bit = __ffs(left) - 1;
      u32 first = at(bit);
      u32 second = __funnelshift_r(own[1], own[2], bit);
      u32 third = __funnelshift_r(own[2], own[3], bit);
      u64 lengths = __funnelshift_r(first, second, 17) | u64(__funnelshift_r(second, third, 17))
                                                             << 32;
      lengths &= (1ull << 3 * ((first >> 13 & 15) + 4)) - 1;
      u32 space = 0;
#pragma unroll
      for (u32 shift = 0; shift < 63; shift += 9)
        space += space_of[lengths >> shift & 511];
      if (space == 128)
        list_place(32 * index + bit, sieved, length, capacity);
    }
  }
}

// Keeps the members, and the blocks whose literal and distance codes are valid too.
KERNEL confirm_starts(const u32 *words, u32 bytes, const u32 *sieved, const u32 *sieved_length,
                      u32 sieved_capacity, u32 *starts, u32 *length, u32 capacity) {
  u32 index = thread_index();
  if (index >= min(*sieved_length, sieved_capacity))
    return;
  Compressed input{words, bytes};
  u32 start = sieved[index];
  u32 bit = start + 3;
  if (is_member_start(input.peek(start)) ||
      read_code_lengths(input, bit, [](bool, u32, u32, u32) {}))
    list_place(start, starts, length, capacity);
}
