"""Times whole superk commands beside KMC and Jellyfish, and checks that their results agree.

Needs bash, pigz, kmc, kmc_tools and jellyfish on the PATH. Inputs are generated when a case first
needs them. Real data comes from Debian's wtdbg2-examples and smalt-examples.
"""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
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
# The chromosome's repeats in as many bases as the benchmark set.
INPUTS["repeats.fa"] = (
    f"{INPUTS['chrX.fa']}; for _ in $(seq 0 70000000 $BASES); do cat chrX.fa; done > repeats.fa"
)
# Mbases, for the choice of a device. The first is as large as the sample in `data`.
SIZES = (1.5, 30, 100, 300, 1000)
# The chromosome is compared with as many bases of reads.
for size in (*SIZES, 70):
    INPUTS[f"{size}M.fq"] = f"superk simulate short --bases {size}M -o {size}M.fq"
    INPUTS[f"{size}M.fq.gz"] = f"superk simulate short --bases {size}M | pigz -4 > {size}M.fq.gz"

TABLE = "-k 31 --min-count 2 -o out.kff"
KMC = "kmc -hp -t$THREADS"
FOUR_CORES = "taskset -c 0-3"
JELLYFISH = "jellyfish count -C -m 31 -t $THREADS -L 2 -o out.jf"


@dataclass
class Case:
    name: str
    command: str
    # The name of the case whose time this one's is compared with.
    peer: str = ""
    # A command that must succeed afterwards.
    check: str = ""


def peer_cases() -> Iterator[Case]:
    yield Case("kmc", f"{KMC} -k31 -ci2 short.fq kmc .")
    yield Case(
        "kmc, sorted dump alone",
        "kmc_tools -hp transform kmc dump -s out.tsv",
        check="cksum < out.tsv > kmc.sum",
    )
    yield Case("kmc, gzip", f"{KMC} -k31 -ci2 short.fq.gz gzipped .")
    yield Case("jellyfish", f"{JELLYFISH} -s $((BASES / 5)) short.fq")
    yield Case("kmc_tools, union", "kmc_tools -hp -t$THREADS simple a.kff b.kff union out -okff")
    yield Case(
        "combine, union", "superk combine union a.kff b.kff -q -o out.kff", "kmc_tools, union"
    )
    yield Case("kmc, genome", f"{KMC} -k31 -ci1 -fm source.fa source .")
    yield Case(
        "kmc_tools, filter, a tenth",
        "kmc_tools -hp -t$THREADS filter source tenth.fq -ci0 -cx0 out.fq",
        check="grep -c '^@simulated' out.fq > filter.count || true",
    )
    # As many bytes as `split` writes.
    zeros = "dd if=/dev/zero bs=1M count=$((BASES * 43 / 12 / 1048576)) status=none"
    yield Case("plain writes, file", f"{zeros} of=out.fa")
    yield Case("plain writes, pipe", f"{zeros} | dd of=/dev/null bs=1M status=none")


def split_cases(device: str) -> Iterator[Case]:
    split = f"superk split -q --device {device}"
    yield Case("split", f"{split} short.fq > /dev/null")
    yield Case("split, gzip", f"{split} short.fq.gz > /dev/null", "kmc, gzip")
    yield Case("split, 4 cores", f"{FOUR_CORES} {split} short.fq > /dev/null")
    yield Case("split, file", f"{split} short.fq -o out.fa", "plain writes, file")
    yield Case(
        "split, pipe", f"{split} short.fq | dd of=/dev/null bs=1M status=none", "plain writes, pipe"
    )
    yield Case("split, 2 threads", f"{split} short.fq -m 11 --order hash -t 2 > /dev/null")
    for name, options in [
        ("long reads", "long.fq"),
        ("one record", "genome.fa"),
        ("one line", "line.fa"),
        ("k=21", "-k 21 short.fq"),
        ("k=63", "-k 63 short.fq"),
    ]:
        yield Case(f"split, {name}", f"{split} {options} > /dev/null")
    yield Case(
        "split, ten times through a pipe",
        f"superk simulate --bases $((10 * BASES)) | {split} > /dev/null",
    )


def count_cases(device: str) -> Iterator[Case]:
    count = f"superk count -q --device {device}"
    same = "cksum < out.kff >> table.sums; [ $(sort -u table.sums | wc -l) = 1 ]"
    yield Case("count", f"{count} short.fq {TABLE}", "kmc", same)
    yield Case("count, gzip", f"{count} short.fq.gz {TABLE}", "kmc, gzip", same)
    yield Case("count, 2G", f"{count} short.fq {TABLE} --memory 2G --tmp-dir .", "kmc", same)
    if device == "gpu":
        cold = f"CUDA_CACHE_PATH=out.cache {count} short.fq.gz {TABLE}"
        yield Case("count, gzip, first run", cold, "kmc, gzip", same)
        tight = f"{count} short.fq.gz {TABLE} --gpu-memory 2G"
        yield Case("count, gzip, 2G of the card", tight, "kmc, gzip", same)
        yield Case("count, large set", f"{count} large.fq.gz {TABLE}")
    as_kmc = "[ ! -e kmc.sum ] || cksum < out.tsv | cmp - kmc.sum"
    yield Case("count, TSV", f"{count} short.fq --min-count 2 -o out.tsv", "kmc", as_kmc)
    histogram = f"superk histogram -q --device {device}"
    yield Case("histogram", f"{histogram} short.fq", "kmc")
    yield Case("histogram, gzip", f"{histogram} short.fq.gz", "kmc, gzip")
    on_all_cores = f"histogram, gzip, {device}"
    yield Case("histogram, gzip, 4 cores", f"{FOUR_CORES} {histogram} short.fq.gz", on_all_cores)
    for file in ("long.fq", "poly-g.fq", "amplicon.fq", "repeats.fa", "70M.fq"):
        yield Case(f"count, {Path(file).stem}", f"{count} {file} {TABLE}")
    for k in (21, 63):
        yield Case(f"count, k={k}", f"{count} short.fq -k {k} --min-count 2 -o out.kff")
    yield Case(
        "histogram, ten times through a pipe",
        f"superk simulate --bases $((10 * BASES)) | superk histogram -q --device {device} --tmp-dir . -o out.txt",
        check="""[ $(awk '{sum += $1 * $2} END {printf "%.0f", sum}' out.txt) = $((8 * BASES)) ]""",
    )


def answer_cases(device: str) -> Iterator[Case]:
    options = f"-q --device {device}"
    peer = "kmc_tools, filter, a tenth"
    yield Case(
        "filter, gzip",
        f"superk filter {options} a.kff short.fq.gz --invert -o out.fq",
        check="cksum < out.fq >> filter.sums; [ $(sort -u filter.sums | wc -l) = 1 ]",
    )
    yield Case(
        "filter, a tenth",
        f"superk filter {options} a.kff tenth.fq --invert -o out.fq",
        peer,
        "[ ! -e filter.count ] || [ $(cat filter.count) = $(($(wc -l < out.fq) / 4)) ]",
    )
    yield Case("query, a tenth", f"superk query {options} a.kff --reads tenth.fq", peer)
    yield Case(
        "qv, gzip",
        f"superk qv {options} short.fq.gz assembly.fa -o out.tsv",
        check="awk 'NR == 2 { exit $4 < 39.8 || $4 > 40.2 }' out.tsv",
    )
    histogram = f"histogram, gzip, k=21, {device}"
    yield Case("histogram, gzip, k=21", f"superk histogram {options} -k 21 short.fq.gz")
    yield Case("survey, gzip", f"superk survey {options} short.fq.gz", histogram)
    # A share makes it look up every k-mer. The difference of each pair is the time for that.
    for table in ("a.kff", "tenfold.kff"):
        every_kmer = f"superk filter {options} {table} --min-share 0.01 --invert"
        yield Case(f"look-ups, {table}, loading alone", f"{every_kmer} none.fq")
        yield Case(f"look-ups, {table}", f"{every_kmer} short.fq")


def unitig_cases(device: str) -> Iterator[Case]:
    options = f"-q --device {device} -k 31"
    sets = [("gzip", "short.fq.gz", 2), ("chrX", "chrX.fa", 1)]
    if device == "gpu":
        sets.append(("large set", "large.fq.gz", 2))
    for name, file, least in sets:
        # None is missing from the table, and there are as many as it has, all different.
        judged = f"superk qv -q -k 31 {file} out.fa --min-count {least} --solid 1"
        yield Case(
            f"unitigs, {name}",
            f"superk unitigs {options} {file} --min-count {least} -o out.fa",
            "kmc, gzip" if name == "gzip" else "",
            f"{judged} | awk 'NR == 2 {{ exit $2 != 0 || $3 != $7 || $6 != $7 }}'",
        )


def real_cases(devices: list[str]) -> Iterator[Case]:
    for file, kind in (("pacbio.fq", "q"), ("chrX.fa", "m")):
        for k in (21, 31, 32, 55):
            name, dump = f"real, {file}, k={k}", "kmc_tools -hp transform real dump -s out.tsv"
            kmc = f"{KMC} -k{k} -ci1 -cs4000000000 -f{kind} {file} real . && {dump}"
            yield Case(f"{name}, kmc", kmc, check="cksum < out.tsv > real.sum")
            for device in devices:
                count = f"superk count -q --device {device} -k {k} {file} -o out.tsv"
                yield Case(
                    f"{name}, {device}", count, f"{name}, kmc", "cksum < out.tsv | cmp - real.sum"
                )
        name = f"real, {file}, table"
        yield Case(f"{name}, kmc", f"{KMC} -k31 -ci2 -f{kind} {file} real .")
        yield Case(f"{name}, jellyfish", f"{JELLYFISH} -s 150M {file}")
        for device in devices:
            count = f"superk count -q --device {device} {file} {TABLE}"
            yield Case(f"{name}, {device}", count, f"{name}, kmc")


def auto_cases() -> Iterator[Case]:
    stems = [*(f"{size}M" for size in SIZES), "short"]
    for file in (stem + extension for extension in (".fq", ".fq.gz") for stem in stems):
        for command in ("split -o /dev/null", f"count {TABLE}", "filter small.kff --invert"):
            for cores, prefix in (("2 cores", "taskset -c 0-1"), ("all cores", "")):
                for device in ("cpu", "gpu", "auto"):
                    name = f"choice, {command.split()[0]}, {file}, {cores}, {device}"
                    yield Case(name, f"{prefix} superk {command} -q {file} --device {device}")


def all_cases(devices: list[str]) -> Iterator[Case]:
    yield from peer_cases()
    for device in devices:
        for cases in (split_cases, count_cases, answer_cases, unitig_cases):
            for case in cases(device):
                yield Case(f"{case.name}, {device}", case.command, case.peer, case.check)
    yield from real_cases(devices)
    if "gpu" in devices:
        yield from auto_cases()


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


def measure(case: Case, runs: int, patience: float) -> list[tuple[float, float]]:
    """Each run's seconds and MiB. No run is begun after `patience` seconds."""
    for word in set(shlex.split(case.command)) & INPUTS.keys():
        if not Path(word).exists():
            # Made aside, so that no later case is timed on part of an input.
            with tempfile.TemporaryDirectory(dir=".") as aside:
                run(f"cd {shlex.quote(aside)}; {INPUTS[word]}; sync {word}; mv {word} ..")
    results: list[tuple[float, float]] = []
    while len(results) < runs and sum(seconds for seconds, _ in results) < patience:
        run("rm -rf out.*")
        results.append(run(case.command))
    run(case.check or "true")
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("superk", type=Path, help="the binary")
    parser.add_argument(
        "folder", type=Path, help="for inputs and outputs: 65 GB at the default size"
    )
    parser.add_argument("--only", default="", help="a pattern for the names of the cases to run")
    parser.add_argument("--bases", type=int, default=3_000_000_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--patience", type=float, default=60, help="seconds after which a case is not repeated"
    )
    parser.add_argument(
        "--docs", type=Path, default=Path("/usr/share/doc"), help="where the real data lies"
    )
    options = parser.parse_args()

    os.environ["PATH"] = f"{options.superk.resolve().parent}:{os.environ['PATH']}"
    os.environ["DOCS"] = str(options.docs.resolve())
    os.environ["BASES"] = str(options.bases)
    os.environ["THREADS"] = str(len(os.sched_getaffinity(0)))
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)
    machine = subprocess.run(
        ["superk", "devices"], capture_output=True, text=True, check=True
    ).stdout
    print(f"{machine}\n{'case':<48}{'seconds':>8}{'runs':>5}{'MiB':>7}  against", flush=True)

    medians: dict[str, float] = {}
    failures = 0
    for case in all_cases(["gpu", "cpu"] if "gpu:0" in machine else ["cpu"]):
        if not re.search(options.only, case.name):
            continue
        try:
            results = measure(case, options.runs, options.patience)
        except ChildProcessError as error:
            print(f"{case.name}: {error}", flush=True)
            failures += 1
            continue
        median = medians[case.name] = statistics.median(seconds for seconds, _ in results)
        against = (
            f"  {medians[case.peer] / median:.2f}x {case.peer}" if case.peer in medians else ""
        )
        peak = max(mebibytes for _, mebibytes in results)
        print(f"{case.name:<48}{median:8.3f}{len(results):5}{peak:7.0f}{against}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
