// One file of kernels, compiled for the host. The Makefile defines SOURCE, ENTRIES and SHARED_*.
#include <utility>

#include "device.h"

// Weak, since a module may have no shared memory.
extern "C" __attribute__((weak)) char SHARED_START[], SHARED_END[];

// Modules reuse names, and the sanitizer guards a template's statics only if they are internal.
namespace {
#include SOURCE
} // namespace

namespace stand_in {
namespace {

template <class T> T read_argument(const void *address) {
  T value;
  memcpy(&value, address, sizeof(T));
  return value;
}

template <auto FUNCTION, class... Parameters, size_t... AT>
void add(const char *name, std::index_sequence<AT...>) {
  static const size_t sizes[] = {sizeof(Parameters)...};
  auto call = [](void *const *arguments) { FUNCTION(read_argument<Parameters>(arguments[AT])...); };
  add_kernel({name, call, sizeof...(Parameters), sizes, SHARED_START, SHARED_END});
}

template <auto FUNCTION, class... Parameters> void add(const char *name, void (*)(Parameters...)) {
  add<FUNCTION, Parameters...>(name, std::index_sequence_for<Parameters...>());
}

#define ENTRY(name) add<::name>(#name, ::name);
__attribute__((constructor)) void add_kernels() { ENTRIES }

} // namespace
} // namespace stand_in
