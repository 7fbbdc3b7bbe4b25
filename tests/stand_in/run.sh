#!/usr/bin/env bash
# Builds the stand-in driver, and runs a command with it in place of NVIDIA's. See README.md.
#
#   tests/stand_in/run.sh [--plain] COMMAND...
set -euo pipefail

here=$(realpath "$(dirname "$0")")
mode=sanitized
if [[ ${1:-} == --plain ]]; then
    mode=plain
    shift
fi
build=$(realpath -m "${CARGO_TARGET_DIR:-$here/../../target}/stand_in/$mode")
mkdir -p "$build"
LD_PRELOAD='' flock "$build" make -s -j "$(nproc)" -C "$here" MODE=$mode BUILD="$build" >&2
export STAND_IN=$build
export LD_LIBRARY_PATH=$build${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

if [[ $mode == sanitized ]]; then
    export ASAN_OPTIONS=detect_leaks=0:abort_on_error=1:quarantine_size_mb=16:${ASAN_OPTIONS:-}
    export UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1
    # The sanitizer must be loaded first into what cargo runs, but not into the compiler.
    sanitizer=$(g++ -print-file-name=libasan.so)
    if [[ ${1:-} == cargo ]]; then
        export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="env LD_PRELOAD=$sanitizer"
    else
        export LD_PRELOAD=$sanitizer
    fi
fi
exec "$@"
