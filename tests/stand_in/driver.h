// What the parts of the stand-in driver share.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>

namespace stand_in {

// CUDA's codes.
enum Status : int {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NOT_INITIALIZED = 3,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_CONTEXT = 201,
  INVALID_PTX = 218,
  NOT_FOUND = 500,
  NOT_SUPPORTED = 801,
};

// A card, which is also its one context.
struct Card {
  size_t memory, free;
  unsigned processors;
  int capability;
  int retained;
};

struct Stream;

// Held through every call, and so while a kernel runs.
extern std::mutex driver_lock;
extern thread_local Card *current_card;

// A card's number in a list of numbers in the environment. The last one serves all later cards.
long setting(const char *name, long otherwise, int card = 0);

// Counts and logs a call, and returns the code that it is set to fail with, or else SUCCESS.
int planned_status(const char *call);

// Work is put off until something waits for it, so that a missing wait gives a wrong result.
int enqueue(Stream *stream, std::function<void()> work);
void finish_all_streams();

} // namespace stand_in

#define EXPORT extern "C" __attribute__((visibility("default"))) int

#define REQUIRE(condition, status)                                                                 \
  if (!(condition))                                                                                \
  return status

// Every call begins with one of these two.
#define BEGIN_CALL()                                                                               \
  std::lock_guard guard(stand_in::driver_lock);                                                    \
  if (int status = stand_in::planned_status(__func__))                                             \
  return status

#define BEGIN_CALL_IN_CONTEXT()                                                                    \
  BEGIN_CALL();                                                                                    \
  REQUIRE(stand_in::current_card &&stand_in::current_card->retained > 0, stand_in::INVALID_CONTEXT)
