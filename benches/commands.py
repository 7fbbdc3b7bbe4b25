"""Times whole superk commands beside their peers, and checks that their results agree.

Needs bash, pigz, samtools, kmc, kmc_tools, jellyfish, deacon, bcalm and minia on the PATH. Real data
comes from Debian's wtdbg2-examples and smalt-examples.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Case, enter_folder, parse_options, run_cases

TABLE = "-k 31 --min-count 2 -o out.kff"
KMC = "kmc -hp -t$THREADS"
FOUR_CORES = "taskset -c 0-3"
JELLYFISH = "jellyfish count -C -m 31 -t $THREADS -L 2 -o out.jf"
GATB = "-kmer-size 31 -nb-cores $THREADS -out out.graph"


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
    yield Case("deacon, index", "deacon index build -q -t $THREADS source.fa -o source.idx")
    yield Case("deacon, gzip", "deacon filter -q -t $THREADS -d source.idx short.fq.gz -o out.fq")
    yield Case(
        "pigz -1", "pigz -1 -p $THREADS < short.fq > out.gz", check="wc -c < out.gz > pigz.size"
    )
    yield Case("bcalm, 100M", f"bcalm -in 100M.fq -abundance-min 2 {GATB}")
    yield Case("minia, 100M", f"minia -in 100M.fq -abundance-min 2 {GATB}")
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
    yield Case("count, BAM", f"{count} short.bam {TABLE}", f"count, gzip, {device}", same)
    same_long = same.replace("table.sums", "long.sums")
    yield Case("count, long reads, gzip", f"{count} long.fq.gz {TABLE}", check=same_long)
    long_gzip = f"count, long reads, gzip, {device}"
    yield Case("count, long reads, BAM", f"{count} long.bam {TABLE}", long_gzip, same_long)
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
        "deacon, gzip",
        "cksum < out.fq >> filter.sums; [ $(sort -u filter.sums | wc -l) = 1 ]",
    )
    yield Case(
        "filter, keeping all as gzip",
        f"superk filter {options} a.kff short.fq.gz --min-hits 0 -o out.fq.gz",
        "pigz -1",
        "pigz -dc out.fq.gz | cmp - short.fq"
        " && { [ ! -e pigz.size ] || [ $(wc -c < out.fq.gz) -le $(($(cat pigz.size) * 11 / 10)) ]; }",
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
    unitigs = f"superk unitigs {options} 100M.fq --min-count 2 -o out.fa"
    yield Case("unitigs, 100M", unitigs, "bcalm, 100M")
    yield Case("assemble, 100M", f"superk assemble {options} 100M.fq -o out.fa", "minia, 100M")
    yield Case("assemble, gzip", f"superk assemble {options} short.fq.gz -o out.fa")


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


def all_cases(devices: list[str]) -> Iterator[Case]:
    yield from peer_cases()
    for device in devices:
        for cases in (split_cases, count_cases, answer_cases, unitig_cases):
            for case in cases(device):
                yield Case(f"{case.name}, {device}", case.command, case.peer, case.check)
    yield from real_cases(devices)


def main() -> int:
    options = parse_options(__doc__)
    machine = enter_folder(options)
    print(machine)
    return run_cases(all_cases(["gpu", "cpu"] if "gpu:0" in machine else ["cpu"]), options)


if __name__ == "__main__":
    sys.exit(main())
