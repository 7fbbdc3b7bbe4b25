#!/usr/bin/env bash
# Usage: kernels/build.sh [-o FOLDER] [MODULE...]
#
# Builds the PTX of these modules, by default all, into the folder, by default kernels/ptx.
#
# The PTX is committed, so that users need a driver and no toolkit. It must come from nvcc 12.0,
# since a newer nvcc writes PTX that driver 525 cannot load:
#
#   micromamba create -p DIR -c conda-forge cuda-nvcc-impl cuda-cudart-dev cuda-cccl cuda-version=12.0
#   NVCC=DIR/bin/nvcc kernels/build.sh
set -euo pipefail

nvcc=${NVCC:-nvcc}
target=$(dirname "$0")/ptx
if [[ ${1:-} == -o ]]; then
  target=$2
  shift 2
fi
target=$(realpath -m "$target")
if ! "$nvcc" --version | grep -q 'release 12\.0,'; then
  echo "$nvcc is not nvcc 12.0; see the top of $0" >&2
  exit 1
fi
mkdir -p "$target"
cd "$(dirname "$0")"
if (($# == 0)); then
  set -- *.cu
fi
modules=("${@%.cu}")

# Multiply-adds are fused only where the source says so, which lets the CPU match each bit.
printf '%s\n' "${modules[@]}" | xargs -P "$(nproc)" -I MODULE \
  "$nvcc" --ptx -arch=compute_75 -std=c++17 -fmad=false -Werror all-warnings MODULE.cu \
  -o "$target/MODULE.ptx"
for module in "${modules[@]}"; do
  # Comments name the compiler's build, which may differ within one release.
  sed -i -e '\|^\s*//|d' -e '/^\s*$/d' "$target/$module.ptx"
done
