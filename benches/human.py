"""Times superk on a generated human set: 30x of a diploid genome with repeats, and its assembly.

At the default size the set takes 46 GB, and about three minutes on 16 cores. Keep its folder in a
tmpfs, and --scratch on a disk. At another size the bounds on the card's memory shrink with the genome.
Up to a tenth of the size, KMC runs too, and outputs go to files in the folder.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Case, common_options, enter_folder, run, run_cases

HUMAN = 3_100_000_000
# The least that superk accepts.
LEAST_GPU_MEBIBYTES = 512


def cases(size: int, has_gpu: bool) -> Iterator[Case]:
    reads, assembly = f"diploid-{size}.fq.gz", f"diploid-{size}.fa"
    commands = {
        "survey": f"survey {reads}",
        "qv": f"qv {reads} {assembly}",
        "count": f"count {reads} -k 31 --min-count 2 --format kff -o /dev/null",
        "unitigs": f"unitigs {reads} -o /dev/null",
        "assemble": f"assemble {reads} -o /dev/null",
        "filter": f"filter {assembly} {reads} --invert -o /dev/null",
        "stats": f"stats {reads}",
    }
    cards = {78: list(commands), 16: ["survey", "qv", "filter"]} if has_gpu else {}
    for gibibytes, names in cards.items():
        bound = max(LEAST_GPU_MEBIBYTES, 1024 * gibibytes * size // HUMAN)
        for name in names:
            options = f"-q --device gpu --gpu-memory {bound}M"
            yield Case(f"{name}, {gibibytes}G", f"superk {commands[name]} {options}")
    yield Case("survey, cpu", f"superk {commands['survey']} -q --device cpu")
    if size <= HUMAN // 10:
        yield from cases_to_files(reads, assembly, has_gpu)


def cases_to_files(reads: str, assembly: str, has_gpu: bool) -> Iterator[Case]:
    # KMC's counts otherwise end at 255.
    yield Case("kmc", f"kmc -hp -t$THREADS -k31 -ci2 -cs4000000000 -m24 {reads} kmc .")
    for device in ["gpu", "cpu"] if has_gpu else ["cpu"]:
        yield Case(
            f"count to a file, {device}",
            f"superk count -q --device {device} {reads} -k 31 --min-count 2 -o out.kff",
            "kmc",
            "[ ! -e table.kff ] || cmp out.kff table.kff; mv out.kff table.kff",
        )
    dump = "kmc_tools -hp -t$THREADS transform kmc dump -s out.tsv"
    yield Case("kmc_tools, dump", dump, check="cksum < out.tsv > kmc.sum")
    yield Case(
        "table to TSV",
        "superk count -q table.kff -o out.tsv",
        "kmc_tools, dump",
        "[ ! -e kmc.sum ] || cksum < out.tsv | cmp - kmc.sum",
    )
    if has_gpu:
        command = f"superk filter -q --device gpu {assembly} {reads} -o out.fq.gz"
        yield Case("filter to gzip", command)


def make_set(size: int) -> None:
    """Generates what the folder lacks. superk names a file only when it is complete."""
    for kind, name in [("short", f"diploid-{size}.fq.gz"), ("assembly", f"diploid-{size}.fa")]:
        if not Path(name).exists():
            seconds, _ = run(f"superk simulate {kind} --diploid {size} -o {name}")
            print(f"made {name}: {Path(name).stat().st_size:,} bytes in {seconds:.1f} s")


def main() -> int:
    parser = common_options(__doc__, "for the set")
    parser.add_argument("--size", type=float, default=HUMAN, help="the genome's bases, as in 3.1e8")
    parser.add_argument("--scratch", type=Path, help="for scratch files, in place of $TMPDIR")
    options = parser.parse_args()
    if options.scratch:
        os.environ["TMPDIR"] = str(options.scratch.resolve())
    machine = enter_folder(options)
    make_set(int(options.size))
    print(machine)
    return run_cases(cases(int(options.size), "gpu:0" in machine), options)


if __name__ == "__main__":
    sys.exit(main())
