"""What the benchmarks of whole commands share: their options, their inputs and the clock."""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# The shell command that makes each input. `$BASES` and `$DOCS` come from the options.
INPUTS = {
    "short.fq": "superk simulate short --bases $BASES -o short.fq",
    "short.fq.gz": "superk simulate short --bases $BASES | pigz -4 > short.fq.gz",
    "large.fq.gz": "superk simulate short --bases $((10 * BASES)) | pigz -4 > large.fq.gz",
    "long.fq": "superk simulate long --bases $BASES -o long.fq",
    "genome.fa": "superk simulate genome --bases $BASES -o genome.fa",
    "line.fa": "(echo '>line'; superk simulate genome --bases $BASES | tail -n +2 | tr -d '\\n') > line.fa",
    "poly-g.fq": "superk simulate poly-g --bases $BASES -o poly-g.fq",
    "amplicon.fq": "superk simulate amplicon --bases $BASES -o amplicon.fq",
    "a.kff": "superk simulate genome --bases $((BASES / 30)) | superk count -q -o a.kff",
    "b.kff": "superk simulate genome --bases $((BASES / 30)) --seed 1 | superk count -q -o b.kff",
    "chrX.fa": 'pigz -dc "$DOCS"/smalt/test/data/hs37chrXtrunc.fa.gz > chrX.fa',
    "pacbio.fq": 'tar xzOf "$DOCS"/wtdbg2-examples/selfSampleData.tar.gz --wildcards "*/pacbio_filtered.fastq" > pacbio.fq',
}
# The genome of the short reads, an assembly of it, a tenth of the reads, and tables of the genome,
# of one that is ten times as large, and of its first 5 Mbases.
INPUTS |= {
    "source.fa": "superk simulate genome --bases $((BASES / 30)) -o source.fa",
    "assembly.fa": "superk simulate assembly --bases $((BASES / 30)) -o assembly.fa",
    "tenth.fq": "head -n $((BASES / 1500 * 4)) <(superk simulate short --bases $BASES) > tenth.fq",
    "tenfold.kff": "superk simulate genome --bases $((BASES / 3)) | superk count -q -o tenfold.kff",
    "small.kff": "superk simulate genome --bases 5M | superk count -q -o small.kff",
    "none.fq": "touch none.fq",
}
# Unaligned BAM of the same reads as the FASTQ of that name.
INPUTS["long.fq.gz"] = "superk simulate long --bases $BASES | pigz -4 > long.fq.gz"
for kind in ("short", "long"):
    INPUTS[f"{kind}.bam"] = (
        f"superk simulate {kind} --bases $BASES | samtools import -@$THREADS -0 - -o {kind}.bam"
    )
# The chromosome's repeats in as many bases as the benchmark set.
INPUTS["repeats.fa"] = (
    f"{INPUTS['chrX.fa']}; for _ in $(seq 0 70000000 $BASES); do cat chrX.fa; done > repeats.fa"
)
# Mbases. The first is as large as the sample in `data`.
SIZES = (1.5, 30, 100, 300, 1000)
# The chromosome is compared with as many bases of reads.
for size in (*SIZES, 70):
    INPUTS[f"{size}M.fq"] = f"superk simulate short --bases {size}M -o {size}M.fq"
    INPUTS[f"{size}M.fq.gz"] = f"superk simulate short --bases {size}M | pigz -4 > {size}M.fq.gz"


@dataclass
class Case:
    name: str
    command: str
    # The name of the case whose time this one's is compared with.
    peer: str = ""
    # A command that must succeed afterwards.
    check: str = "true"
    # A command that comes before each run, and is not timed.
    before: str = "rm -rf out.*"


def common_options(description: str | None, use_of_folder: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("superk", type=Path, help="the binary")
    parser.add_argument("folder", type=Path, help=use_of_folder)
    parser.add_argument("--only", default="", help="a pattern for the names of the cases to run")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--patience", type=float, default=60, help="seconds after which a case is not repeated"
    )
    return parser


def parse_options(description: str | None) -> argparse.Namespace:
    """The options of a benchmark on `INPUTS`, whose variables are set from them."""
    parser = common_options(description, "for inputs and outputs: 65 GB at the default size")
    parser.add_argument("--bases", type=int, default=3_000_000_000)
    parser.add_argument(
        "--docs", type=Path, default=Path("/usr/share/doc"), help="where the real data lies"
    )
    options = parser.parse_args()
    os.environ["DOCS"] = str(options.docs.resolve())
    os.environ["BASES"] = str(options.bases)
    return options


def enter_folder(options: argparse.Namespace) -> str:
    """Sets the folder and the variables that commands run with. Returns what `devices` prints."""
    os.environ["PATH"] = f"{options.superk.resolve().parent}:{os.environ['PATH']}"
    os.environ["THREADS"] = str(len(os.sched_getaffinity(0)))
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)
    return subprocess.run(["superk", "devices"], capture_output=True, text=True, check=True).stdout


def run(command: str) -> tuple[float, float]:
    """The seconds that a command takes, and the peak MiB of its largest process."""
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        shell = ["bash", "-o", "pipefail", "-ec", command]
        process = subprocess.Popen(shell, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status != 0:
            errors.seek(0)
            raise ChildProcessError(f"failed: {command}\n{errors.read().decode(errors='replace')}")
    return seconds, usage.ru_maxrss / 1024


def measure(
    command: str, runs: int, patience: float, before: str = "true"
) -> list[tuple[float, float]]:
    """Each run's seconds and MiB. `before` is not timed. No run is begun after `patience` seconds."""
    results: list[tuple[float, float]] = []
    while len(results) < runs and sum(seconds for seconds, _ in results) < patience:
        run(before)
        results.append(run(command))
    return results


def make_inputs(command: str) -> None:
    """Generates those that the command names and the folder lacks."""
    for word in set(shlex.split(command)) & INPUTS.keys():
        if not Path(word).exists():
            # Made aside, so that no later case is timed on part of an input.
            with tempfile.TemporaryDirectory(dir=".") as aside:
                run(f"cd {shlex.quote(aside)}; {INPUTS[word]}; sync {word}; mv {word} ..")


def run_cases(cases: Iterable[Case], options: argparse.Namespace) -> int:
    """Times and checks those that `--only` names, and prints a row each. Returns an exit status."""
    print(f"{'case':<48}{'median s':>9}{'least':>8}{'most':>8}{'runs':>5}{'MiB':>7}  against")
    medians: dict[str, float] = {}
    status = 0
    for case in cases:
        if not re.search(options.only, case.name):
            continue
        try:
            make_inputs(case.command)
            results = measure(case.command, options.runs, options.patience, case.before)
            run(case.check)
        except ChildProcessError as error:
            print(f"{case.name}: {error}", flush=True)
            status = 1
            continue
        seconds, mebibytes = zip(*results, strict=True)
        median = medians[case.name] = statistics.median(seconds)
        row = f"{case.name:<48}{median:9.3f}{min(seconds):8.3f}{max(seconds):8.3f}"
        row += f"{len(results):5}{max(mebibytes):7.0f}"
        if case.peer in medians:
            row += f"  {medians[case.peer] / median:.2f}x {case.peer}"
        print(row, flush=True)
    return status
