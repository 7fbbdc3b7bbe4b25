"""Times `--device auto` beside both devices, from the sample's size to the benchmark set.

It should take at most 10% and 50 ms more than the faster one. Needs a GPU, bash and pigz.
"""

import re
import statistics
import sys
from collections.abc import Iterator

from harness import SIZES, enter_folder, make_inputs, parse_options, run

COMMANDS = {
    "split": "split -o /dev/null",
    "count": "count -k 31 --min-count 2 -o out.kff",
    "filter": "filter small.kff --invert",
}
CORES = {"2 cores": "taskset -c 0-1", "all cores": ""}
DEVICES = ("auto", "cpu", "gpu")


def cases() -> Iterator[tuple[str, str]]:
    """Each name, and its command without a device."""
    stems = [*(f"{size}M" for size in SIZES), "short"]
    files = [stem + extension for extension in (".fq", ".fq.gz") for stem in stems]
    for name, command in COMMANDS.items():
        for cores, prefix in CORES.items():
            for file in files:
                yield f"{name}, {file}, {cores}", f"{prefix} superk {command} -q {file}"


def seconds_on(device: str, command: str, limit: float = 0) -> float:
    """The run is stopped at the limit, unless that is 0."""
    run("rm -f out.*")
    seconds, _ = run(f"timeout {limit} {command} --device {device} || [ $? = 124 ]")
    return seconds


def medians(command: str, runs: int, patience: float) -> dict[str, float]:
    """By device, whose runs take turns. One that is far slower than `auto` is left out."""
    make_inputs(command)
    times = {"auto": [seconds_on("auto", command)]}
    limit = 1.5 * times["auto"][0] + 0.1
    for device in ("cpu", "gpu"):
        seconds = seconds_on(device, command, limit)
        if seconds < limit:
            times[device] = [seconds]
    if len(times) == 1:
        # `auto` is one of the two, so the machine has stalled.
        times |= {"cpu": [], "gpu": []}
    while len(times["auto"]) < runs and sum(times["auto"]) < patience:
        for device, so_far in times.items():
            so_far.append(seconds_on(device, command))
    return {device: statistics.median(seconds) for device, seconds in times.items() if seconds}


def main() -> int:
    options = parse_options(__doc__)
    print(enter_folder(options))
    print(f"{'case':<36}" + "".join(f"{device:>8}" for device in DEVICES), flush=True)
    misses = 0
    for name, command in cases():
        if not re.search(options.only, name):
            continue
        times = medians(command, options.runs, options.patience)
        is_missed = times["auto"] > 1.1 * min(times.values()) + 0.05
        misses += is_missed
        cells = [f"{times[device]:8.3f}" if device in times else "  slower" for device in DEVICES]
        print(f"{name:<36}{''.join(cells)}{'  missed' if is_missed else ''}", flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
