"""Reads a sample sheet: on each line a name, and then files of that sample."""

import csv
import os
import re
from pathlib import Path

import paths

HEADINGS = {"name", "sample", "sample_id", "sample_name"}
# A name becomes that of a folder, and the value of a wildcard.
NAME = re.compile(r"[^./{}\x00-\x1f][^/{}\x00-\x1f]*")
SEQUENCE_FILE = re.compile(r"\S.*\.(f[an]?a|fasta|fq|fastq|bam|kff|gz|bz2|xz|zst)", re.IGNORECASE)


class SheetError(Exception):
    """The message names the sheet, the line and the cause."""


def read(path: str) -> dict[str, list[str]]:
    """The files of each sample, in the order of the sheet. Names stay text."""
    rows = _rows(path)
    if rows and _is_header(rows[0][1]):
        del rows[0]
    if not rows:
        raise SheetError(f"{path}: it lists no sample")
    samples: dict[str, list[str]] = {}
    seen = paths.Seen()
    for line, (name, *cells) in rows:
        files = [os.path.abspath(cell) for cell in cells if cell]
        samples.setdefault(name, []).extend(files)
        if cause := _fault(name, files, seen):
            raise SheetError(f"{path}: line {line}: {cause}")
    return samples


def _rows(path: str) -> list[tuple[int, list[str]]]:
    """The number and the cells of each line that is neither blank nor a comment."""
    delimiter = "," if path.lower().endswith(".csv") else "\t"
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise SheetError(f"{path}: {error}") from None
    rows = []
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
        if not line.startswith("#"):
            rows += [(number, cells)] if any(cells) else []
        elif _lists_files(cells):
            raise SheetError(
                f"{path}: line {number}: it starts with # like a comment, but lists files like a "
                f'sample: write the name as "{cells[0]}" to keep it, or delete the line'
            )
    return rows


def _is_header(cells: list[str]) -> bool:
    return cells[0].lower() in HEADINGS and not _lists_files(cells)


def _lists_files(cells: list[str]) -> bool:
    return any(os.path.isfile(cell) or SEQUENCE_FILE.fullmatch(cell) for cell in cells[1:])


def _fault(name: str, files: list[str], seen: paths.Seen) -> str | None:
    if not files:
        return f"{name!r} has no file; cells are separated by tabs, or by commas in a .csv"
    if not NAME.fullmatch(name):
        return f"{name!r} is no name: one is not empty, starts with no dot, and has no / or braces"
    for file in files:
        if not os.path.exists(file):
            return f"{file} does not exist"
        if repeat := seen.add(file):
            return repeat
    return None
