"""Times `superk compare` of isolates' paired reads, beside Mash and at a tenth of the samples.

Each isolate differs from an earlier one at a thousandth of its bases. Its reads are 2 x 150 bases at
30x, with 0.2% of errors and binned qualities. At the default size the set takes 16 GB. Making it needs
NumPy.
"""

import gzip
import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness import Case, common_options, enter_folder, run_cases

READ = 150
INSERT = 400
COVERAGE = 30
DIVERGENCE = 0.001
ERROR_RATE = 0.002
# The pairs that are made at a time.
BATCH = 50_000
LETTERS = np.frombuffer(b"ACGT", np.uint8)
QUALITIES = np.frombuffer(b"F" * 29 + b"::,", np.uint8)

Bytes = NDArray[np.uint8]


def mutated(bases: Bytes, rate: float, rng: np.random.Generator) -> Bytes:
    """A copy of bases from 0 to 3, with substitutions."""
    copy = bases.flatten()
    places = rng.integers(copy.size, size=round(rate * copy.size))
    copy[places] ^= rng.integers(1, 4, len(places), np.uint8)
    return copy.reshape(bases.shape)


def genome_of(isolate: int, size: int) -> Bytes:
    rng = np.random.default_rng([0, isolate])
    if isolate == 0:
        return rng.integers(4, size=size, dtype=np.uint8)
    return mutated(genome_of(int(rng.integers(isolate)), size), DIVERGENCE, rng)


def fastq(reads: Bytes, first: int, mate: int, rng: np.random.Generator) -> bytes:
    numbers = range(first, first + len(reads))
    headers = "".join(f"@read.{number:09}/{mate}\n" for number in numbers)
    parts = [
        np.frombuffer(headers.encode(), np.uint8).reshape(len(reads), -1),
        LETTERS[mutated(reads, ERROR_RATE, rng)],
        np.tile(np.frombuffer(b"\n+\n", np.uint8), (len(reads), 1)),
        QUALITIES[rng.integers(len(QUALITIES), size=reads.shape, dtype=np.uint8)],
        np.full((len(reads), 1), ord("\n"), np.uint8),
    ]
    return np.hstack(parts).tobytes()


def files_of(isolate: int, size: int) -> list[str]:
    return [f"isolate-{size}-{isolate:04}_{mate}.fq.gz" for mate in (1, 2)]


def make_reads(isolate: int, size: int, level: int) -> None:
    """Generates the files that the folder lacks. Each gets its name when it is complete."""
    genome = genome_of(isolate, size)
    fragments = np.lib.stride_tricks.sliding_window_view(genome, INSERT)
    rng = np.random.default_rng([1, isolate])
    starts = rng.integers(len(fragments), size=COVERAGE * size // (2 * READ))
    for mate, name in enumerate(files_of(isolate, size), 1):
        if Path(name).exists():
            continue
        rng = np.random.default_rng([1 + mate, isolate])
        with gzip.open(f"{name}.part", "wb", level) as output:
            for first in range(0, len(starts), BATCH):
                drawn = fragments[starts[first : first + BATCH]]
                reads = drawn[:, :READ] if mate == 1 else 3 - drawn[:, : -READ - 1 : -1]
                output.write(fastq(reads.astype(np.uint8), first, mate, rng))
        os.rename(f"{name}.part", name)


def cases(samples: int, has_gpu: bool) -> Iterator[Case]:
    for device in ["gpu", "cpu"] if has_gpu else ["cpu"]:
        for count in [samples // 10, samples]:
            options = f"-k 21 --tree tree.nwk --device {device} -q"
            yield Case(
                f"{device}, {count}",
                f"superk compare --samples <(head -n {count} sheet) {options}",
            )
    if shutil.which("mash"):
        # With -r, Mash makes one sketch of all its files, on one thread.
        sketch = "xargs -P $THREADS -L 1 mash sketch -r -m 2 -o < sheet"
        paste = "rm -f all.msh; mash paste all $(cut -f 1 sheet | sed 's/$/.msh/')"
        yield Case(f"mash, {samples}", f"{sketch}; {paste}; mash dist -p $THREADS all.msh all.msh")


def main() -> int:
    parser = common_options(__doc__, "for the set")
    parser.add_argument("--samples", type=int, default=200, help="20 or more")
    parser.add_argument("--size", type=float, default=5e6, help="the bases of a genome")
    parser.add_argument("--level", type=int, default=4, help="of gzip, for the reads")
    options = parser.parse_args()
    machine = enter_folder(options)
    size, isolates = int(options.size), range(options.samples)
    with ProcessPoolExecutor(int(os.environ["THREADS"])) as pool:
        list(pool.map(partial(make_reads, size=size, level=options.level), isolates))
    rows = ("\t".join([f"s{isolate}", *files_of(isolate, size)]) + "\n" for isolate in isolates)
    Path("sheet").write_text("".join(rows))

    print(machine)
    return run_cases(cases(options.samples, "gpu:0" in machine), options)


if __name__ == "__main__":
    sys.exit(main())
