// Kernels that test the stand-in itself. Each runs in 8 blocks of 64 threads, with 512 words.

#define KERNEL extern "C" __global__ void
#define EXPECT(condition)                                                                          \
  if (!(condition))                                                                                \
  printf("wrong in line %d\n", __LINE__)

constexpr unsigned ALL = ~0u;
__constant__ unsigned char ZEROS[2] = {0, 0};

// The expected values follow from the definitions in NVIDIA's manuals.
KERNEL built_ins(unsigned *) {
  EXPECT(__funnelshift_l(0x89abcdef, 0x01234567, 40) == 0x23456789);
  EXPECT(__funnelshift_r(0x89abcdef, 0x01234567, 8) == 0x6789abcd);
  EXPECT(__funnelshift_lc(1, 2, 40) == 1 && __funnelshift_rc(1, 2, 40) == 2);
  EXPECT(__byte_perm(0x33221100, 0x77665544, 0x0572) == 0x00557722);
  EXPECT(__brev(6) == 0x60000000 && __umulhi(1u << 31, 6) == 3);
  EXPECT(__clz(0) == 32 && __clzll(1) == 63 && __ffs(0) == 0 && __ffsll(1ll << 40) == 41);
  EXPECT(__vcmpeq4(0x0a410a00, 0x0a0a0a0a) == 0xff00ff00);
  EXPECT(__vcmpltu4(0x80017f00, 0x7f028000) == 0x00ffff00);
  EXPECT(__ldg(ZEROS + 1) == 0);
  unsigned long long word = 1ull << 40;
  EXPECT(atomicMax(&word, 3) == 1ull << 40 && atomicMin(&word, 3) == 1ull << 40);
  EXPECT(atomicCAS(&word, 4, 5) == 3 && atomicXor(&word, 1) == 3 && atomicExch(&word, 0) == 2);
}

KERNEL collectives(unsigned *) {
  unsigned lane = threadIdx.x % 32;
  EXPECT(__shfl_sync(ALL, lane, 35, 8) == lane / 8 * 8 + 3);
  EXPECT(__shfl_up_sync(ALL, lane, 3) == (lane < 3 ? lane : lane - 3));
  EXPECT(__shfl_down_sync(ALL, 0.5 * lane, 3) == 0.5 * (lane > 28 ? lane : lane + 3));
  EXPECT(__match_any_sync(ALL, lane / 4) == 0xfu << lane / 4 * 4);
  if (lane % 2 == 1)
    EXPECT(__ballot_sync(0xaaaaaaaa, lane < 4) == 0xa);
  if (threadIdx.x >= 40)
    return;
  EXPECT(__ballot_sync(ALL, true) == (threadIdx.x < 32 ? ALL : 0xff));
  EXPECT(__all_sync(ALL, lane < 8) == (threadIdx.x >= 32) && __any_sync(ALL, lane == 7));
  EXPECT(__syncthreads_count(lane == 1) == 2);
  EXPECT(__syncthreads_or(threadIdx.x == 39) && !__syncthreads_and(threadIdx.x != 39));
}

KERNEL shared_memory_is_the_blocks_own(unsigned *) {
  __shared__ unsigned block;
  if (threadIdx.x == 0)
    block = blockIdx.x;
  __syncthreads();
  EXPECT(block == blockIdx.x);
}

// Each of the rest has a fault.

KERNEL overruns_card_memory(unsigned *words) { words[blockIdx.x * 64 + threadIdx.x + 1] = 0; }

template <class T> __device__ T *shared_words() {
  __shared__ T words[63];
  return words;
}
KERNEL overruns_shared_memory(unsigned *) {
  unsigned *volatile words = shared_words<unsigned>();
  words[threadIdx.x] = 0;
}

KERNEL misaligns_a_vector(unsigned *words) { words[0] = reinterpret_cast<uint4 *>(words + 2)->x; }

KERNEL shifts_too_far(unsigned *words) { words[0] = 1u << threadIdx.x; }

KERNEL trusts_card_memory(unsigned *words) { EXPECT(words[0] == 0); }

KERNEL trusts_shared_memory(unsigned *) {
  __shared__ unsigned sum;
  EXPECT(atomicAdd(&sum, 0) == 0);
}

KERNEL lacks_a_syncwarp(unsigned *) {
  __shared__ unsigned words[64];
  words[threadIdx.x] = 1;
  EXPECT(words[threadIdx.x / 32 * 32] == 1);
}

KERNEL splits_a_barrier(unsigned *) {
  if (threadIdx.x == 5)
    __syncthreads();
  __syncthreads();
}

KERNEL deadlocks(unsigned *) {
  if (threadIdx.x != 5)
    __syncwarp();
  __syncthreads();
}
