// Runs the kernel of self_test.cu that its argument names.
#include <string>

extern "C" {
int cuInit(unsigned);
int cuDevicePrimaryCtxRetain(void **, int);
int cuCtxSetCurrent(void *);
int cuStreamCreate(void **, unsigned);
int cuMemAlloc_v2(void **, size_t);
int cuLibraryLoadData(void **, const char *);
int cuModuleGetFunction(void **, void *, const char *);
int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   void *, void **, void **);
int cuStreamSynchronize(void *);
}

int main(int count, char **words) {
  if (count != 2)
    return 2;
  std::string ptx = std::string(".entry ") + words[1] + "(.param .u64 words)";
  void *context, *stream, *memory, *module, *kernel;
  void *arguments[] = {&memory};
  return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
         cuStreamCreate(&stream, 0) || cuMemAlloc_v2(&memory, 512 * sizeof(unsigned)) ||
         cuLibraryLoadData(&module, ptx.c_str()) ||
         cuModuleGetFunction(&kernel, module, words[1]) ||
         cuLaunchKernel(kernel, 8, 1, 1, 64, 1, 1, 0, stream, arguments, nullptr) ||
         cuStreamSynchronize(stream);
}
