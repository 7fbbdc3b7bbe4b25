// The driver's calls for memory. Each allocation is a heap block of its exact size, full of junk.
#include "driver.h"
#include "threads.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

using namespace stand_in;

namespace {

struct Allocation {
  size_t bytes;
  // None for pinned host memory.
  Card *card;
};

constexpr size_t ALIGNMENT = 256;
auto &allocations = *new std::map<const char *, Allocation>;

int allocate(void **address, size_t bytes, Card *card) {
  REQUIRE(bytes > 0, INVALID_VALUE);
  REQUIRE(card == nullptr || bytes <= card->free, OUT_OF_MEMORY);
  REQUIRE(posix_memalign(address, ALIGNMENT, bytes) == 0, OUT_OF_MEMORY);
  memset(*address, JUNK, bytes);
  allocations[static_cast<char *>(*address)] = {bytes, card};
  if (card != nullptr)
    card->free -= bytes;
  return SUCCESS;
}

int release(char *address, Card *card) {
  auto found = allocations.find(address);
  REQUIRE(found != allocations.end() && found->second.card == card, INVALID_VALUE);
  finish_all_streams();
  if (card != nullptr)
    card->free += found->second.bytes;
  allocations.erase(found);
  free(address);
  return SUCCESS;
}

// Whether one allocation of this card holds all these bytes.
bool holds(const Card *card, const char *address, size_t bytes) {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    return false;
  auto [start, allocation] = *std::prev(after);
  return allocation.card == card && address + bytes <= start + allocation.bytes;
}

bool is_on_card(const char *address, size_t bytes) {
  return bytes == 0 || holds(current_card, address, bytes);
}

bool is_pinned(const char *address, size_t bytes) { return holds(nullptr, address, bytes); }

} // namespace

EXPORT cuMemGetInfo_v2(size_t *free, size_t *total) {
  BEGIN_CALL_IN_CONTEXT();
  *free = current_card->free;
  *total = current_card->memory;
  return SUCCESS;
}

EXPORT cuMemAlloc_v2(void **address, size_t bytes) {
  BEGIN_CALL_IN_CONTEXT();
  return allocate(address, bytes, current_card);
}

EXPORT cuMemFree_v2(char *address) {
  BEGIN_CALL_IN_CONTEXT();
  return release(address, current_card);
}

EXPORT cuMemHostAlloc(void **address, size_t bytes, unsigned) {
  BEGIN_CALL_IN_CONTEXT();
  return allocate(address, bytes, nullptr);
}

EXPORT cuMemFreeHost(char *address) {
  BEGIN_CALL_IN_CONTEXT();
  return release(address, nullptr);
}

// Host memory that is not pinned is read before the call returns.
EXPORT cuMemcpyHtoDAsync_v2(char *to, const char *from, size_t bytes, Stream *stream) {
  BEGIN_CALL_IN_CONTEXT();
  REQUIRE(is_on_card(to, bytes), INVALID_VALUE);
  if (is_pinned(from, bytes))
    return enqueue(stream, [=] { memcpy(to, from, bytes); });
  return enqueue(stream, [to, copy = std::string(from, bytes)] { copy.copy(to, copy.size()); });
}

// Host memory that is not pinned is written before the call returns.
EXPORT cuMemcpyDtoHAsync_v2(char *to, const char *from, size_t bytes, Stream *stream) {
  BEGIN_CALL_IN_CONTEXT();
  REQUIRE(is_on_card(from, bytes), INVALID_VALUE);
  int status = enqueue(stream, [=] { memcpy(to, from, bytes); });
  if (!is_pinned(to, bytes))
    finish_all_streams();
  return status;
}

EXPORT cuMemcpyDtoDAsync_v2(char *to, const char *from, size_t bytes, Stream *stream) {
  BEGIN_CALL_IN_CONTEXT();
  REQUIRE(is_on_card(to, bytes) && is_on_card(from, bytes), INVALID_VALUE);
  REQUIRE(to + bytes <= from || from + bytes <= to, INVALID_VALUE);
  return enqueue(stream, [=] { memcpy(to, from, bytes); });
}

EXPORT cuMemsetD8Async(char *to, unsigned char value, size_t bytes, Stream *stream) {
  BEGIN_CALL_IN_CONTEXT();
  REQUIRE(is_on_card(to, bytes), INVALID_VALUE);
  return enqueue(stream, [=] { memset(to, value, bytes); });
}
