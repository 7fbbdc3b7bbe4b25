from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Literal, NoReturn, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Error",
    "Table",
    "Warning",
    "__version__",
    "count",
    "count_sequences",
    "run_command",
    "superkmers",
    "survey",
]

_Path: TypeAlias = str | PathLike[str]
_Sequence: TypeAlias = str | bytes

__version__: str

class Error(Exception): ...
class Warning(UserWarning): ...

@type_check_only
class Reading(TypedDict):
    genome_size: int
    repeat_size: int
    coverage: float
    heterozygosity: float
    fit: float
    total_coverage: float

@type_check_only
class Survey(TypedDict):
    genome_size: int
    repeat_size: int
    coverage: float
    heterozygosity: float
    error_rate: float | None
    fit: float
    solid: int
    k: int
    ploidy: int
    total_coverage: float
    alternative: Reading | None
    warnings: list[str]

@final
class Table:
    def __new__(
        cls,
        path: _Path,
        *,
        device: str | None = None,
        threads: int | None = None,
        memory: int | None = None,
        tmp_dir: _Path | None = None,
    ) -> Table: ...
    @property
    def k(self) -> int: ...
    @property
    def forward(self) -> bool: ...
    def lookup(self, sequence: _Sequence) -> NDArray[np.uint32]: ...
    def histogram(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
    def save(self, path: _Path, format: Literal["kff", "tsv", "fasta"] | None = None) -> None: ...
    def __len__(self) -> int: ...
    def __getitem__(self, kmer: _Sequence, /) -> int: ...
    def __contains__(self, kmer: _Sequence, /) -> bool: ...
    def __iter__(self) -> Iterator[tuple[str, int]]: ...

def count(
    paths: _Path | Iterable[_Path],
    k: int | None = None,
    *,
    min_count: int = 1,
    max_count: int | None = None,
    forward: bool = False,
    min_quality: int = 0,
    phred: Literal[33, 64] | None = None,
    allow_truncated: bool = False,
    device: str | None = None,
    threads: int | None = None,
    memory: int | None = None,
    tmp_dir: _Path | None = None,
) -> Table: ...
def count_sequences(
    sequences: _Sequence | Iterable[_Sequence],
    k: int = 31,
    *,
    min_count: int = 1,
    max_count: int | None = None,
    forward: bool = False,
    device: str | None = None,
    threads: int | None = None,
    memory: int | None = None,
    tmp_dir: _Path | None = None,
) -> Table: ...
def superkmers(
    sequence: _Sequence,
    k: int = 31,
    m: int | None = None,
    *,
    order: Literal["lex", "hash", "signature"] = "lex",
    forward: bool = False,
) -> list[tuple[int, int, str]]: ...
def survey(
    table: Table,
    *,
    ploidy: int = 2,
    max_count: int | None = None,
    coverage: float | None = None,
) -> Survey: ...
def run_command(arguments: list[str]) -> NoReturn: ...
