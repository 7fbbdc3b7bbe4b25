# Builds $(BUILD)/libcuda.so.1, with MODE=sanitized or MODE=plain. run.sh calls this.

KERNELS := $(abspath ../../kernels)
MODULES := $(patsubst $(KERNELS)/%.cu,$(BUILD)/kernels/%.o,$(wildcard $(KERNELS)/*.cu))
DRIVER := $(addprefix $(BUILD)/,driver.o memory.o settings.o streams.o threads.o)

FLAGS := -std=c++17 -g1 -fPIC -fvisibility=hidden -march=x86-64-v2 -fcf-protection=none -MMD -MP
FLAGS += -Wall -Wextra -Werror
# As on a card: no fused multiply-adds, and any type may be read as any other.
KERNEL_FLAGS := -O1 -ffp-contract=off -fno-strict-aliasing -fno-zero-initialized-in-bss
# Kernels say `#pragma unroll`, lose their prefetches here, and leave fields to be zero.
KERNEL_FLAGS += -Wno-unknown-pragmas -Wno-unused-parameter -Wno-missing-field-initializers
# What this one finds depends on the compiler's version. Memory that starts as junk does its job.
KERNEL_FLAGS += -Wno-maybe-uninitialized
ifeq ($(MODE),sanitized)
# A shift by a word's width or more gives different results here and on a card.
SANITIZE := -fsanitize=address,alignment,bounds,shift-exponent -fno-sanitize-recover=all
endif

# The kernels of a source file, as `ENTRY(name)` for each.
entries = g++ -E -P -x c++ '-D__launch_bounds__(...)=' $(1) | tr '\n' ' ' \
    | grep -oP '__global__\s+void\s+\K\w+' | sed 's/.*/ENTRY(&)/' | tr '\n' ' '

.DELETE_ON_ERROR:
vpath %.cu $(KERNELS)

.PHONY: all
all: $(BUILD)/libcuda.so.1 $(BUILD)/self_test

# The folder's own time changes when a kernel's file is removed.
$(BUILD)/libcuda.so.1: $(DRIVER) $(MODULES) $(KERNELS)
	g++ -shared $(SANITIZE) $(DRIVER) $(MODULES) -o $@

$(BUILD)/self_test: $(BUILD)/self_test.o $(BUILD)/kernels/self_test.o $(DRIVER)
	g++ $(SANITIZE) $^ -o $@

$(BUILD)/%.o: %.cpp Makefile
	g++ $(FLAGS) -O2 -c $< -o $@

# A module's uninitialized statics are its shared memory. A section name gives their bounds.
$(BUILD)/kernels/%.o: %.cu module.cpp Makefile
	mkdir -p $(@D)
	g++ $(FLAGS) $(KERNEL_FLAGS) $(SANITIZE) -DSOURCE='"$<"' -DENTRIES="$$($(call entries,$<))" \
	    -DSHARED_START=__start_shared_$* -DSHARED_END=__stop_shared_$* -c module.cpp -o $@
	objcopy --rename-section .bss=shared_$* $@

-include $(wildcard $(BUILD)/*.d $(BUILD)/kernels/*.d)
