// Runs a grid on one host thread, with a fibre for each of the card's threads.
//
// A thread runs until it has to wait. Another lane of its warp goes next, another warp only when no
// lane can, and another block only when no warp can. So threads drift as far apart as CUDA allows.
// They take turns upwards or downwards by chance, so that a race shows whichever side must win.
#include "threads.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <sys/mman.h>
#include <vector>

Index threadIdx, blockIdx, blockDim, gridDim;

namespace stand_in {
namespace {

constexpr unsigned LANES = 32;
constexpr unsigned MOST_THREADS = 1024;
constexpr size_t PAGE = 4096;
// The sanitizer writes its report on the fibre's stack. Pages that are not touched cost nothing.
constexpr size_t STACK_BYTES = 256 << 10;

struct Thread : Fibre {
  // What the thread brought to its warp's collective.
  uint64_t value;
  unsigned source_lane;
  unsigned mask;
  Collective collective;
};

// Sets of lanes.
struct Warp {
  unsigned alive, started, ready, in_collective, at_barrier, asleep;
};

// A multiprocessor, and the one block that it holds.
struct Processor {
  Thread threads[MOST_THREADS];
  Warp warps[MOST_THREADS / LANES];
  char *stacks[MOST_THREADS];
  unsigned stacks_used;
  unsigned block;
  bool downwards;
  // Threads that have not ended.
  unsigned alive;
  // The barrier that is filling.
  unsigned arrived, votes;
  int barrier_line;
  // The block's shared memory, while another block runs.
  std::vector<char> shared;
};

const Kernel *kernel;
void *const *arguments;
unsigned warp_count;
Processor *running;
Fibre host;
std::mt19937 chance;

[[noreturn]] void fail(const char *fault) {
  fprintf(stderr, "stand-in driver: kernel %s, block %u: %s\n", kernel->name, blockIdx.x, fault);
  abort();
}

template <class Visit> void for_each_lane(unsigned lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1)
    visit(unsigned(__builtin_ctz(lanes)));
}

// Releases the lanes that wait with this lane, if all that it names are there or have ended.
void try_collective(unsigned warp_number, unsigned lane) {
  Warp &warp = running->warps[warp_number];
  Thread *lanes = running->threads + warp_number * LANES;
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
      unsigned same = 0;
      for_each_lane(members, [&](unsigned other) {
        same |= unsigned(lanes[other].value == thread.value) << other;
      });
      thread.result = same;
    } else {
      thread.result = ballot;
    }
  });
  warp.in_collective &= ~members;
  warp.ready |= members;
}

// Sets `threadIdx` to a ready thread, from this warp if it has any. Says whether there was one.
inline bool pick(unsigned number) {
  for (unsigned tried = 1; running->warps[number].ready == 0; tried++) {
    if (tried == warp_count)
      return false;
    number = (number + (running->downwards ? warp_count - 1 : 1)) % warp_count;
  }
  unsigned &ready = running->warps[number].ready;
  unsigned lane = running->downwards ? LANES - 1 - __builtin_clz(ready) : __builtin_ctz(ready);
  ready &= ~(1u << lane);
  threadIdx.x = number * LANES + lane;
  return true;
}

// Marks the picked thread as started, and says whether that is news.
inline bool start() {
  unsigned &started = running->warps[threadIdx.x / LANES].started;
  unsigned own = 1u << threadIdx.x % LANES;
  if (started & own)
    return false;
  started |= own;
  return true;
}

// The life of a fibre. When its thread ends, it takes on the next if that has no stack yet.
void run_threads() {
  Fibre ended;
  do {
    kernel->call(arguments);
    unsigned number = threadIdx.x / LANES;
    Warp &warp = running->warps[number];
    warp.alive &= ~(1u << threadIdx.x % LANES);
    running->alive--;
    for_each_lane(warp.in_collective, [&](unsigned lane) { try_collective(number, lane); });
    if (!pick(number))
      hand_over({&ended, &host});
  } while (start());
  hand_over({&ended, &running->threads[threadIdx.x]});
}

__attribute__((noinline)) void give_stack(Fibre &fibre) {
  unsigned number = running->stacks_used++;
  char *&stack = running->stacks[number];
  if (stack == nullptr) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    stack = static_cast<char *>(mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0));
    if (stack == MAP_FAILED || mprotect(stack, PAGE, PROT_NONE) != 0)
      fail("no memory for a stack");
  }
  // Tops at the same place in their pages would compete for a few lines of the cache.
  char *top = stack + STACK_BYTES - number * 320 % PAGE;
  // A null return address ends a backtrace.
  void **return_address = reinterpret_cast<void **>(top) - 1;
  *return_address = nullptr;
  fibre.stack_pointer = return_address;
  fibre.frame_pointer = nullptr;
  fibre.resume_at = reinterpret_cast<void *>(run_threads);
}

// The next thread of the block to run, or the host if all of them wait.
inline Fibre *next_fibre(unsigned warp_number) {
  if (!pick(warp_number))
    return &host;
  Thread &thread = running->threads[threadIdx.x];
  if (start())
    give_stack(thread);
  return &thread;
}

// The sanitizer's `memcpy` would object to the gaps that it keeps between shared variables.
void copy_unchecked(char *to, const char *from, size_t bytes) {
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

void begin_block(Processor &processor, unsigned block) {
  processor.block = block;
  processor.downwards = chance() % 2;
  processor.alive = blockDim.x;
  processor.stacks_used = 0;
  processor.shared.assign(kernel->shared_end - kernel->shared_start, JUNK);
  for (unsigned number = 0; number < warp_count; number++) {
    unsigned left = blockDim.x - number * LANES;
    Warp &warp = processor.warps[number] = {};
    warp.alive = left < LANES ? (1u << left) - 1 : ~0u;
    warp.ready = warp.alive;
  }
}

// Releases the barrier if every thread is there or has ended, and wakes the threads that sleep.
void wake(Processor &processor) {
  bool is_full = processor.arrived == processor.alive;
  bool is_stuck = true;
  for (unsigned number = 0; number < warp_count; number++) {
    Warp &warp = processor.warps[number];
    warp.ready = is_full ? warp.at_barrier : warp.asleep;
    warp.at_barrier &= ~warp.ready;
    warp.asleep = 0;
    is_stuck &= warp.ready == 0;
    Thread *lanes = processor.threads + number * LANES;
    for_each_lane(warp.ready, [&](unsigned lane) { lanes[lane].result = processor.votes; });
  }
  if (is_stuck)
    fail("deadlock: threads wait at barriers or collectives that the others never reach");
  if (is_full) {
    processor.arrived = 0;
    processor.votes = 0;
  }
}

// Runs a block until all its threads wait or have ended.
void take_turn(Processor &processor) {
  running = &processor;
  blockIdx.x = processor.block;
  copy_unchecked(kernel->shared_start, processor.shared.data(), processor.shared.size());
  hand_over({&host, next_fibre(processor.downwards ? warp_count - 1 : 0)});
  if (processor.alive > 0) {
    copy_unchecked(processor.shared.data(), kernel->shared_start, processor.shared.size());
    wake(processor);
  }
}

// A block for each processor is fastest. But now and then there are more than a warp has lanes, so
// that a look-back has to take several steps. Each of their threads may need a stack.
unsigned blocks_in_wave(Grid grid) {
  constexpr unsigned WIDE_BLOCKS = 40, WIDE_THREADS = WIDE_BLOCKS * 256, ONE_IN = 32;
  if (chance() % ONE_IN != 0)
    return grid.processors;
  return std::max(grid.processors, std::min(WIDE_BLOCKS, WIDE_THREADS / grid.threads));
}

} // namespace

Handover join_warp(Collective collective, unsigned mask, uint64_t value, unsigned source_lane) {
  unsigned number = threadIdx.x / LANES;
  unsigned lane = threadIdx.x % LANES;
  if ((mask >> lane & 1) == 0)
    fail("a lane is missing from its own mask");
  Thread &thread = running->threads[threadIdx.x];
  thread.value = value;
  thread.source_lane = source_lane;
  thread.mask = mask;
  thread.collective = collective;
  Warp &warp = running->warps[number];
  warp.in_collective |= 1u << lane;
  if ((mask & warp.alive & ~warp.in_collective) == 0)
    try_collective(number, lane);
  return {&thread, next_fibre(number)};
}

Handover join_block(bool vote, int line) {
  if (running->arrived++ > 0 && line != running->barrier_line)
    fail("threads wait at different barriers");
  running->barrier_line = line;
  running->votes += vote;
  unsigned own = threadIdx.x;
  running->warps[own / LANES].at_barrier |= 1u << own % LANES;
  return {&running->threads[own], next_fibre(own / LANES)};
}

Handover fall_asleep() {
  unsigned own = threadIdx.x;
  running->warps[own / LANES].asleep |= 1u << own % LANES;
  return {&running->threads[own], next_fibre(own / LANES)};
}

// Blocks start in order, in waves.
void run_grid(const Kernel &launched, Grid grid, void *const *values) {
  static auto &processors = *new std::vector<Processor *>;
  kernel = &launched;
  arguments = values;
  gridDim = {grid.blocks, 1, 1};
  blockDim = {grid.threads, 1, 1};
  warp_count = (grid.threads + LANES - 1) / LANES;
  for (unsigned first = 0, count; first < grid.blocks; first += count) {
    count = std::min(blocks_in_wave(grid), grid.blocks - first);
    while (processors.size() < count)
      processors.push_back(new Processor());
    std::vector<Processor *> wave(processors.begin(), processors.begin() + count);
    for (unsigned at = 0; at < count; at++)
      begin_block(*wave[at], first + at);
    auto is_done = [](const Processor *processor) { return processor->alive == 0; };
    while (!wave.empty()) {
      if (chance() % 2)
        std::reverse(wave.begin(), wave.end());
      for (Processor *processor : wave)
        take_turn(*processor);
      wave.erase(std::remove_if(wave.begin(), wave.end(), is_done), wave.end());
    }
  }
}

} // namespace stand_in
