// Runs a grid on one host thread: a block at a time, in order, with a fibre for each thread.
//
// A thread runs until it waits in a collective or ends. Another lane of its warp goes next, and
// another warp only when none can. So lanes and warps drift as far apart as CUDA allows. They take
// turns upwards in one block and downwards in the next, so a race shows whichever side must win.
#include "threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

Index threadIdx, blockIdx, blockDim, gridDim;

namespace stand_in {
namespace {

constexpr unsigned LANES = 32;
constexpr unsigned MOST_THREADS = 1024;
constexpr size_t PAGE = 4096;
// The sanitizer writes its report on the fibre's stack. Pages that are not touched cost nothing.
constexpr size_t STACK_BYTES = 256 << 10;

struct Thread : Fibre {
  // What it brought to its warp's collective.
  uint64_t value;
  unsigned source_lane;
  unsigned mask;
  Collective collective;
};

// Sets of lanes.
struct Warp {
  unsigned alive, started, ready, in_collective, at_barrier;
};

struct Block {
  Warp warps[MOST_THREADS / LANES];
  unsigned alive;
  unsigned stacks_used;
  // The barrier that is filling.
  unsigned arrived, votes;
  int barrier_line;
};

const Kernel *kernel;
void *const *arguments;
bool downwards;
Block block;
Thread threads[MOST_THREADS];
Fibre host;

[[noreturn]] void fail(const char *fault) {
  fprintf(stderr, "stand-in driver: kernel %s, block %u, thread %u: %s\n", kernel->name, blockIdx.x,
          threadIdx.x, fault);
  abort();
}

unsigned warp_count() { return (blockDim.x + LANES - 1) / LANES; }

template <class Visit> void for_each_lane(unsigned lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1)
    visit(unsigned(__builtin_ctz(lanes)));
}

char *stack_top(unsigned number) {
  static char *stacks[MOST_THREADS];
  if (stacks[number] == nullptr) {
    void *memory = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory, PAGE, PROT_NONE) != 0)
      fail("no memory for a stack");
    stacks[number] = static_cast<char *>(memory);
  }
  // Tops at the same place in their pages would compete for a few lines of the cache.
  return stacks[number] + STACK_BYTES - number * 320 % PAGE;
}

// Releases the lanes that wait with this lane, if all that it names are there or have ended.
void try_collective(unsigned warp_number, unsigned lane) {
  Warp &warp = block.warps[warp_number];
  Thread *lanes = threads + warp_number * LANES;
  unsigned mask = lanes[lane].mask;
  unsigned members = mask & warp.alive;
  if ((members & ~warp.in_collective) != 0)
    return;
  Collective collective = lanes[lane].collective;
  bool is_same = true;
  unsigned ballot = 0;
  for_each_lane(members, [&](unsigned member) {
    is_same &= lanes[member].mask == mask && lanes[member].collective == collective;
    ballot |= unsigned(lanes[member].value & 1) << member;
  });
  if (!is_same)
    return;
  for_each_lane(members, [&](unsigned member) {
    Thread &thread = lanes[member];
    if (collective == Collective::SHUFFLE) {
      bool is_member = members >> thread.source_lane & 1;
      thread.result = is_member ? lanes[thread.source_lane].value : JUNK * 0x0101010101010101ull;
    } else if (collective == Collective::MATCH) {
      thread.result = 0;
      for_each_lane(members, [&](unsigned other) {
        thread.result |= uint64_t(lanes[other].value == thread.value) << other;
      });
    } else {
      thread.result = ballot;
    }
  });
  warp.in_collective &= ~members;
  warp.ready |= members;
}

// Releases the barrier if every thread is there or has ended.
void try_barrier() {
  if (block.arrived < block.alive)
    return;
  for (unsigned number = 0; number < warp_count(); number++) {
    Warp &warp = block.warps[number];
    for_each_lane(warp.at_barrier,
                  [&](unsigned lane) { threads[number * LANES + lane].result = block.votes; });
    warp.ready |= warp.at_barrier;
    warp.at_barrier = 0;
  }
  block.arrived = 0;
  block.votes = 0;
}

unsigned warp_after(unsigned number) {
  return (number + (downwards ? warp_count() - 1 : 1)) % warp_count();
}

// Makes a ready thread the running one, from this warp if it has any.
inline void pick(unsigned number) {
  for (unsigned tried = 1; block.warps[number].ready == 0; tried++) {
    if (tried == warp_count())
      fail("deadlock: threads wait at barriers or collectives that the others never reach");
    number = warp_after(number);
  }
  Warp &warp = block.warps[number];
  unsigned lane = downwards ? LANES - 1 - __builtin_clz(warp.ready) : __builtin_ctz(warp.ready);
  warp.ready &= ~(1u << lane);
  threadIdx.x = number * LANES + lane;
}

// Marks the running thread as started, and says whether that is news.
inline bool start() {
  Warp &warp = block.warps[threadIdx.x / LANES];
  unsigned before = warp.started;
  warp.started |= 1u << threadIdx.x % LANES;
  return warp.started != before;
}

// The life of a fibre. When its thread ends, it takes on the next if that has no stack yet.
[[noreturn]] void run_threads() {
  Fibre ended;
  do {
    kernel->call(arguments);
    unsigned number = threadIdx.x / LANES;
    Warp &warp = block.warps[number];
    warp.alive &= ~(1u << threadIdx.x % LANES);
    if (--block.alive == 0)
      hand_over({&ended, &host});
    for_each_lane(warp.in_collective, [&](unsigned lane) { try_collective(number, lane); });
    try_barrier();
    pick(number);
  } while (start());
  hand_over({&ended, &threads[threadIdx.x]});
  __builtin_unreachable();
}

// The fibre of the next thread to run.
inline Fibre *next_fibre(unsigned warp_number) {
  pick(warp_number);
  Thread &thread = threads[threadIdx.x];
  if (start()) {
    // A null return address ends a backtrace.
    void **return_address = reinterpret_cast<void **>(stack_top(block.stacks_used++)) - 1;
    *return_address = nullptr;
    thread.stack_pointer = return_address;
    thread.frame_pointer = nullptr;
    thread.resume_at = reinterpret_cast<void *>(run_threads);
  }
  return &thread;
}

void fill_shared_memory() {
  char *start = kernel->shared_start;
  size_t bytes = kernel->shared_end - start;
  // The sanitizer's `memset` would object to the gaps that it keeps between variables.
  asm volatile("rep stosb" : "+D"(start), "+c"(bytes) : "a"(JUNK) : "memory");
}

} // namespace

Handover join_warp(Collective collective, unsigned mask, uint64_t value, unsigned source_lane) {
  unsigned number = threadIdx.x / LANES;
  unsigned lane = threadIdx.x % LANES;
  if ((mask >> lane & 1) == 0)
    fail("a lane is missing from its own mask");
  Thread &thread = threads[threadIdx.x];
  thread.value = value;
  thread.source_lane = source_lane;
  thread.mask = mask;
  thread.collective = collective;
  Warp &warp = block.warps[number];
  warp.in_collective |= 1u << lane;
  if ((mask & warp.alive & ~warp.in_collective) == 0)
    try_collective(number, lane);
  return {&thread, next_fibre(number)};
}

Handover join_block(bool vote, int line) {
  if (block.arrived++ > 0 && line != block.barrier_line)
    fail("threads wait at different barriers");
  block.barrier_line = line;
  block.votes += vote;
  Thread &thread = threads[threadIdx.x];
  unsigned number = threadIdx.x / LANES;
  block.warps[number].at_barrier |= 1u << threadIdx.x % LANES;
  try_barrier();
  return {&thread, next_fibre(number)};
}

Handover give_way() {
  unsigned own = threadIdx.x;
  Warp &warp = block.warps[own / LANES];
  bool is_alone = true;
  for (unsigned number = 0; number < warp_count(); number++)
    is_alone &= block.warps[number].ready == 0;
  Fibre *next = is_alone ? &threads[own] : next_fibre(warp_after(own / LANES));
  if (!is_alone)
    warp.ready |= 1u << own % LANES;
  return {&threads[own], next};
}

void run_grid(const Kernel &launched, unsigned blocks, unsigned block_size, void *const *values) {
  static unsigned launches;
  launches++;
  kernel = &launched;
  arguments = values;
  gridDim = {blocks, 1, 1};
  blockDim = {block_size, 1, 1};
  for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
    downwards = (__builtin_popcount(launches) + blockIdx.x) % 2;
    block = {};
    block.alive = block_size;
    for (unsigned number = 0; number < warp_count(); number++) {
      unsigned left = block_size - number * LANES;
      block.warps[number].alive = left < LANES ? (1u << left) - 1 : ~0u;
      block.warps[number].ready = block.warps[number].alive;
    }
    fill_shared_memory();
    hand_over({&host, next_fibre(downwards ? warp_count() - 1 : 0)});
  }
}

} // namespace stand_in
