// The driver's calls for cards, contexts, modules and launches.
#include "driver.h"
#include "threads.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <string>
#include <vector>

using namespace stand_in;

namespace {

struct Function {
  const Kernel *kernel;
  // From its `__launch_bounds__`.
  unsigned most_threads;
};

struct Module {
  std::string ptx;
  std::map<std::string, Function> functions;
};

struct Explanation {
  int code;
  const char *name, *text;
};

constexpr Explanation EXPLANATIONS[] = {
    {SUCCESS, "CUDA_SUCCESS", "no error"},
    {INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
    {NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
    {INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
    {INVALID_PTX, "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed"},
    {NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
    {NOT_SUPPORTED, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported"},
};

enum Attribute { MULTIPROCESSORS = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

// Nothing global is ever destroyed: other threads may call while the process exits.
std::vector<Card> &cards = *new std::vector<Card>;
std::list<Module> &modules = *new std::list<Module>;

std::map<std::string, Kernel> &kernels() {
  static auto &all = *new std::map<std::string, Kernel>;
  return all;
}

int explain(int code, const char *Explanation::*field, const char **words) {
  *words = nullptr;
  for (const Explanation &explanation : EXPLANATIONS)
    if (explanation.code == code)
      *words = explanation.*field;
  return *words == nullptr ? INVALID_VALUE : SUCCESS;
}

// A program that was built from other kernels would pass them the wrong arguments.
void check_parameters(const Kernel &kernel, const std::string &declaration) {
  size_t declared = 0;
  for (size_t at = 0; (at = declaration.find(".param ", at)) != declaration.npos; at++)
    declared++;
  if (declared != kernel.parameters) {
    fprintf(stderr, "stand-in driver: the program's PTX for kernel %s is stale\n", kernel.name);
    abort();
  }
}

} // namespace

std::mutex stand_in::driver_lock;
thread_local Card *stand_in::current_card;

void stand_in::add_kernel(const Kernel &kernel) { kernels()[kernel.name] = kernel; }

#define BEGIN_CALL_ON(card)                                                                        \
  BEGIN_CALL();                                                                                    \
  REQUIRE(!cards.empty(), NOT_INITIALIZED);                                                        \
  REQUIRE(size_t(card) < cards.size(), INVALID_DEVICE)

EXPORT cuGetErrorName(int code, const char **name) {
  BEGIN_CALL();
  return explain(code, &Explanation::name, name);
}

EXPORT cuGetErrorString(int code, const char **text) {
  BEGIN_CALL();
  return explain(code, &Explanation::text, text);
}

EXPORT cuDriverGetVersion(int *version) {
  BEGIN_CALL();
  *version = setting("STAND_IN_VERSION", 12000);
  return SUCCESS;
}

EXPORT cuInit(unsigned) {
  BEGIN_CALL();
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  int count = visible != nullptr && *visible == '\0' ? 0 : setting("STAND_IN_CARDS", 1);
  for (int number = cards.size(); number < count; number++) {
    long mebibytes = setting("STAND_IN_MEMORY", 2048, number);
    Card &card = cards.emplace_back();
    card.memory = mebibytes << 20;
    card.free = setting("STAND_IN_FREE", mebibytes, number) << 20;
    card.processors = setting("STAND_IN_PROCESSORS", 2, number);
    card.capability = setting("STAND_IN_CAPABILITY", 75, number);
  }
  return cards.empty() ? NO_DEVICE : SUCCESS;
}

EXPORT cuDeviceGetCount(int *count) {
  BEGIN_CALL_ON(0);
  *count = cards.size();
  return SUCCESS;
}

EXPORT cuDeviceGet(int *card, int number) {
  BEGIN_CALL_ON(number);
  *card = number;
  return SUCCESS;
}

EXPORT cuDeviceGetName(char *name, int room, int card) {
  BEGIN_CALL_ON(card);
  snprintf(name, room, "stand-in for tests, not a GPU");
  return SUCCESS;
}

EXPORT cuDeviceTotalMem_v2(size_t *bytes, int card) {
  BEGIN_CALL_ON(card);
  *bytes = cards[card].memory;
  return SUCCESS;
}

EXPORT cuDeviceGetAttribute(int *value, int attribute, int card) {
  BEGIN_CALL_ON(card);
  if (attribute == MULTIPROCESSORS)
    *value = cards[card].processors;
  else if (attribute == CAPABILITY_MAJOR)
    *value = cards[card].capability / 10;
  else if (attribute == CAPABILITY_MINOR)
    *value = cards[card].capability % 10;
  else
    return NOT_SUPPORTED;
  return SUCCESS;
}

EXPORT cuDevicePrimaryCtxSetFlags_v2(int card, unsigned) {
  BEGIN_CALL_ON(card);
  return SUCCESS;
}

EXPORT cuDevicePrimaryCtxRetain(Card **context, int card) {
  BEGIN_CALL_ON(card);
  REQUIRE(cards[card].retained > 0 || cards[card].free > 0, OUT_OF_MEMORY);
  cards[card].retained++;
  *context = &cards[card];
  return SUCCESS;
}

EXPORT cuDevicePrimaryCtxRelease_v2(int card) {
  BEGIN_CALL_ON(card);
  REQUIRE(cards[card].retained > 0, INVALID_CONTEXT);
  cards[card].retained--;
  return SUCCESS;
}

EXPORT cuCtxSetCurrent(Card *context) {
  BEGIN_CALL_ON(0);
  current_card = context;
  return SUCCESS;
}

// A library is its own module, on every card. The options that follow are ignored.
EXPORT cuLibraryLoadData(Module **library, const char *ptx) {
  BEGIN_CALL_ON(0);
  REQUIRE(strstr(ptx, ".entry ") != nullptr, INVALID_PTX);
  *library = &modules.emplace_back(Module{ptx, {}});
  return SUCCESS;
}

EXPORT cuLibraryGetModule(Module **module, Module *library) {
  BEGIN_CALL_IN_CONTEXT();
  *module = library;
  return SUCCESS;
}

// The PTX must declare the kernel, but what runs is compiled from its source.
EXPORT cuModuleGetFunction(Function **function, Module *module, const char *name) {
  BEGIN_CALL_IN_CONTEXT();
  if (module->functions.count(name) == 0) {
    const std::string &ptx = module->ptx;
    size_t entry = ptx.find(".entry " + std::string(name) + "(");
    REQUIRE(entry != ptx.npos && kernels().count(name) == 1, NOT_FOUND);
    std::string declaration = ptx.substr(entry, ptx.find('{', entry) - entry);
    check_parameters(kernels()[name], declaration);
    unsigned most_threads = 1024;
    if (size_t bound = declaration.find(".maxntid"); bound != declaration.npos)
      sscanf(&declaration[bound], ".maxntid %u", &most_threads);
    module->functions[name] = {&kernels()[name], most_threads};
  }
  *function = &module->functions[name];
  return SUCCESS;
}

EXPORT cuLaunchKernel(Function *function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                      unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      Stream *stream, char **arguments, void **extra) {
  BEGIN_CALL_IN_CONTEXT();
  REQUIRE(grid_y * grid_z * block_y * block_z == 1 && shared_bytes == 0 && !extra, NOT_SUPPORTED);
  REQUIRE(blocks > 0 && blocks < 1u << 31, INVALID_VALUE);
  REQUIRE(threads > 0 && threads <= function->most_threads, INVALID_VALUE);
  const Kernel &kernel = *function->kernel;
  std::vector<std::string> values;
  for (size_t at = 0; at < kernel.parameters; at++)
    values.emplace_back(arguments[at], kernel.sizes[at]);
  Grid grid = {blocks, threads, current_card->processors};
  return enqueue(stream, [&kernel, grid, values]() mutable {
    std::vector<void *> addresses;
    for (std::string &value : values)
      addresses.push_back(value.data());
    run_grid(kernel, grid, addresses.data());
  });
}
