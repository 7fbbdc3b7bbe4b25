"""Surveys each sample, and gathers the estimates. A sample that allows none is kept, with why."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

FIGURES = [
    "genome_size",
    "repeat_size",
    "coverage",
    "heterozygosity",
    "error_rate",
    "fit",
    "solid",
]
WARNING = "superk: warning: "

Survey = dict[str, Any]


def run(superk: str, histogram: str, options: Sequence[str], output: str, log: str) -> None:
    """Write the figures of `superk survey` with its warnings as `note`, and the plot beside them.

    If superk refuses the spectrum, the figures are null, the note says why, and there is no plot.
    Any other failure is one of the job.
    """
    plot = Path(output).with_suffix(".svg")
    plot.unlink(missing_ok=True)
    command = [superk, "survey", "--from-histogram", histogram, "--json", "--plot", str(plot)]
    result = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    Path(log).write_text(result.stderr)
    if refusals := _messages(result.stderr, f"superk: error: {histogram}: "):
        survey = dict.fromkeys(FIGURES) | {"note": refusals[0]}
    else:
        result.check_returncode()
        survey = json.loads(result.stdout) | {"note": "; ".join(_messages(result.stderr, WARNING))}
    Path(output).write_text(json.dumps(survey, indent=2) + "\n")


def _messages(text: str, prefix: str) -> list[str]:
    return [line.removeprefix(prefix) for line in text.splitlines() if line.startswith(prefix)]


def read(names: Sequence[str], paths: Sequence[str]) -> dict[str, Survey]:
    pairs = zip(names, paths, strict=True)
    return {name: json.loads(Path(path).read_text()) for name, path in pairs}


def write_table(surveys: Mapping[str, Survey], output: str) -> None:
    """Write a row for each sample, and say which have no estimate."""
    rows = [["sample", *FIGURES, "note"]]
    for name, survey in surveys.items():
        figures = ("NA" if survey[key] is None else str(survey[key]) for key in FIGURES)
        rows.append([name, *figures, survey["note"]])
        if survey["genome_size"] is None:
            print(f"Warning: no survey of {name}: {survey['note']}", file=sys.stderr)
    Path(output).write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
