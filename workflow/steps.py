"""The steps of the workflow that are more than one superk command."""

import json
import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path


def write_list(paths: Sequence[str], output: str) -> None:
    """Write the paths in the form that superk reads as `@FILE`."""
    Path(output).write_text("".join(f"{Path(path).absolute()}\n" for path in paths))


def list_bins(partitions: Sequence[str], outputs: Sequence[str]) -> None:
    """Write a list of files for each group: of n groups, group g takes bins g, g+n, g+2n..."""
    groups: list[list[str]] = [[] for _ in outputs]
    for folder in map(Path, partitions):
        manifest = json.loads((folder / "manifest.json").read_text())
        for index, entry in enumerate(manifest["bins"]):
            groups[index % len(groups)].append(str(folder / entry["file"]))
    for files, output in zip(groups, outputs, strict=True):
        write_list(files, output)


def kind_flags(partitions: Sequence[str]) -> list[str]:
    """Tell `count` that the bins are of reads, if every input's format has shown that."""
    manifests = (json.loads(Path(folder, "manifest.json").read_text()) for folder in partitions)
    return ["--kind", "reads"] if all(each.get("kind") == "reads" for each in manifests) else []


def count_sample(command: Sequence[str], least: Sequence[str], log: str) -> None:
    """Run `superk count`. The lowest count drops errors, so an assembly is counted without it."""
    with open(log, "w") as messages:
        report = subprocess.check_output([*command, *least, "--report", "-"], stderr=messages)
        [sample] = json.loads(report)["parameters"]["samples"]
        if sample["kind"] == "assembled" and sample["min_count"] > 1:
            subprocess.check_call(command, stderr=messages)


def read_histogram(path: str) -> dict[int, int]:
    """The number of k-mers that have each count."""
    rows = (row.split() for row in Path(path).read_text().splitlines())
    return {int(count): int(kmers) for count, kmers in rows}


def add_histograms(histograms: Sequence[str], output: str) -> None:
    """Add row by row, which is exact because no k-mer is in two of the histograms."""
    total: Counter[int] = Counter()
    for path in histograms:
        total.update(read_histogram(path))
    rows = (f"{count} {kmers}\n" for count, kmers in sorted(total.items()))
    Path(output).write_text("".join(rows))
