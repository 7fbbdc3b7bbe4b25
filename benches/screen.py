"""Times `screen` of 3 Gbases of reads against 1,000 genomes of 5 Mbases, beside `mash screen`.

The reads are 30x of the first 20 genomes. In the "all present" cases every reference is one of those,
which is the most work. The "tenfold" cases name each genome ten times, to show how time and memory
grow. The inputs take 12 GB. Mash is run if it is installed, and its sketch is not timed.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Case, common_options, enter_folder, run, run_cases

GENOME_BASES = 5_000_000
PRESENT = 20
DEPTH = 30


def write_list(name: str, genomes: list[int]) -> None:
    """A list of references, each a link with a name of its own to one of the genomes."""
    shutil.rmtree(name, ignore_errors=True)
    Path(name).mkdir()
    links = [Path(name, f"{number}.fa") for number in range(len(genomes))]
    for link, genome in zip(links, genomes, strict=True):
        link.symlink_to(f"../genomes/{genome}.fa")
    Path(f"{name}.txt").write_text("".join(f"{link}\n" for link in links))


def make_set(references: int) -> None:
    """Generates what the folder lacks. superk names a file only when it is complete."""
    Path("genomes").mkdir(exist_ok=True)
    genome = f"superk simulate genome --bases {GENOME_BASES} -t 1 --seed N -o genomes/N.fa"
    seeds = f"seq 0 {max(references, PRESENT) - 1}"
    run(f"{seeds} | xargs -P $THREADS -I N sh -c 'test -e genomes/N.fa || {genome}'")
    if not Path("mixture.fq").exists():
        reads = f"superk simulate short --bases {DEPTH * GENOME_BASES} --seed $seed"
        run(f"for seed in $(seq 0 {PRESENT - 1}); do {reads}; done >partial; mv partial mixture.fq")
    for name, genomes in [("few", max(references, PRESENT)), ("all", PRESENT)]:
        write_list(name, [number % genomes for number in range(references)])
        write_list(f"{name}-tenfold", [number % genomes for number in range(10 * references)])


def cases(has_gpu: bool) -> Iterator[Case]:
    for device in ["gpu", "cpu"] if has_gpu else ["cpu"]:
        for kind in ["few", "all"]:
            for suffix, words in [("", ""), ("-tenfold", ", tenfold")]:
                command = f"superk screen mixture.fq @{kind}{suffix}.txt -q --device {device}"
                yield Case(f"{kind} present, {device}{words}", command)
    if shutil.which("mash"):
        sketch = "test few.msh -nt genomes || mash sketch -k 31 -p $THREADS -o few -l few.txt"
        yield Case("mash screen", "mash screen -p $THREADS few.msh mixture.fq", before=sketch)


def main() -> int:
    parser = common_options(__doc__, "for the reads and the genomes")
    parser.add_argument("--references", type=int, default=1000)
    options = parser.parse_args()
    machine = enter_folder(options)
    make_set(options.references)
    print(machine)
    return run_cases(cases("gpu:0" in machine), options)


if __name__ == "__main__":
    sys.exit(main())
