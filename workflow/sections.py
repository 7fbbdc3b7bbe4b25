"""Sections of a MultiQC report, as its "custom content": files whose names end in `_mqc.json`."""

import html
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from steps import read_histogram
from surveys import Survey

# Spectra are drawn up to this many times the count of the furthest peak.
PEAKS_SHOWN = 3
LEAST_COUNTS_SHOWN = 100

MEGABASES = 1e-6
PERCENT = 100
# For each figure: its heading, its meaning, and the factor, unit and decimals that it is shown with.
COLUMNS = {
    "genome_size": ("Genome size", "Bases of one haplotype", MEGABASES, " Mb", 3),
    "repeat_size": ("Repeats", "Bases of one haplotype that lie in repeats", MEGABASES, " Mb", 3),
    "coverage": ("Coverage", "K-mer coverage of one haplotype", 1, "×", 1),
    "heterozygosity": ("Heterozygosity", "Bases in which the haplotypes differ", PERCENT, "%", 2),
    "error_rate": ("Error rate", "Wrong bases in the reads", PERCENT, "%", 2),
    "fit": ("Fit", "Share of the spectrum that the model explains", PERCENT, "%", 1),
    "solid": ("Solid", "Least count of a k-mer that is unlikely to be an error", 1, "", 0),
}


def write_surveys(surveys: Mapping[str, Survey], output: str) -> None:
    headers: dict[str, dict[str, Any]] = {}
    rows: dict[str, dict[str, Any]] = {name: {} for name in surveys}
    for key, (title, meaning, factor, unit, decimals) in COLUMNS.items():
        shown = f"{{:,.{decimals}f}}"
        headers[key] = {"title": title, "description": meaning, "suffix": unit, "format": shown}
        for name, survey in surveys.items():
            if survey[key] is not None:
                rows[name][key] = survey[key] * factor
    headers["note"] = {"title": "Note", "description": "Doubts, or why there is no estimate"}
    for name, survey in surveys.items():
        rows[name]["note"] = html.escape(survey["note"], quote=False)
    section = {
        "id": "superk_surveys",
        "section_name": "Genome survey",
        "description": "Estimates from each sample's k-mer spectrum.",
        "plot_type": "table",
        "pconfig": {"title": "superk: Genome survey", "col1_header": "Sample"},
        "headers": headers,
    }
    _write(section, rows, output)


def write_spectra(
    histograms: Mapping[str, str], surveys: Mapping[str, Survey], k: int, ploidy: int, output: str
) -> None:
    """Draw occurrences, not distinct k-mers, so that the errors do not dwarf the peaks."""
    furthest_peak = ploidy * max(survey["coverage"] or 0 for survey in surveys.values())
    last = max(LEAST_COUNTS_SHOWN, round(PEAKS_SHOWN * furthest_peak))
    lines = {}
    for name, path in histograms.items():
        kmers = read_histogram(path)
        lines[name] = [(count, count * kmers.get(count, 0)) for count in range(1, last + 1)]
    section = {
        "id": "superk_spectra",
        "section_name": "K-mer spectra",
        "description": f"How many of a sample's {k}-mer occurrences are of k-mers with each count.",
        "plot_type": "linegraph",
        "pconfig": {"title": "superk: K-mer spectra", "xlab": "Count", "ylab": "K-mer occurrences"},
    }
    _write(section, lines, output)


def _write(section: dict[str, Any], samples: Mapping[str, Any], output: str) -> None:
    # Outside a list, MultiQC would trim the names, and merge `liver_trimmed` into `liver`.
    content = section | {"parent_id": "superk", "parent_name": "superk", "data": [samples]}
    Path(output).write_text(json.dumps(content) + "\n")
