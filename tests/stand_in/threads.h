// A card's threads as fibres: what the compiled kernels and the driver know of the scheduler.
#pragma once
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct Index {
  unsigned x, y, z;
};
extern Index threadIdx, blockIdx, blockDim, gridDim;

namespace stand_in {

// Fills memory that has no defined content.
constexpr unsigned char JUNK = 0xA5;

struct Kernel {
  const char *name;
  // Calls the kernel, given the address of each argument.
  void (*call)(void *const *arguments);
  size_t parameters;
  // The bytes of each.
  const size_t *sizes;
  // The shared memory of all kernels in its module.
  char *shared_start, *shared_end;
};

void add_kernel(const Kernel &kernel);

struct Grid {
  unsigned blocks, threads;
  // At least this many blocks run at once.
  unsigned processors;
};

// Runs every block to its end. Only one host thread at a time may call this.
void run_grid(const Kernel &kernel, Grid grid, void *const *arguments);

struct Fibre {
  void *stack_pointer, *frame_pointer, *resume_at;
  // The thread's result from the collective that it waited in.
  uint64_t result;
};

struct Handover {
  Fibre *from, *to;
};

enum class Collective { SYNC, SHUFFLE, BALLOT, MATCH };

// Each of these makes the running thread wait, and picks the thread to run next.
Handover join_warp(Collective collective, unsigned mask, uint64_t value, unsigned source_lane);
Handover join_block(bool vote, int line);
Handover fall_asleep();

// Switches fibres, and returns when another switches back. Inlining gives each collective a jump of
// its own, which the processor predicts, and lets the compiler save only the live registers.
__attribute__((always_inline)) inline uint64_t hand_over(Handover handover) {
  Fibre *own = handover.from;
  asm volatile("lea 1f(%%rip), %%rcx\n"
               "mov %%rsp, 0(%0)\n"
               "mov %%rbp, 8(%0)\n"
               "mov %%rcx, 16(%0)\n"
               "mov 0(%1), %%rsp\n"
               "mov 8(%1), %%rbp\n"
               "jmp *16(%1)\n"
               "1:"
               : "+a"(handover.from), "+d"(handover.to)
               :
               : "rbx", "rcx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
                 "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
                 "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
  return own->result;
}

} // namespace stand_in

#pragma GCC visibility pop
