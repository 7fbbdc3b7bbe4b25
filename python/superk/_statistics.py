"""The statistical kernels, on arrays as well as on files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

from . import _superk
from ._messages import Error
from ._scratch import scratch_folder

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from ._types import Files, Measuring, Result, Values

# For each kind of NumPy's numbers, a type that the library reads.
_STORED_TYPES = {"b": "i8", "i": "i8", "u": "i8", "f": "f8"}


def reduce(values: Values = None, **options: Unpack[Measuring]) -> Result:
    """The "count", "sum", "min", "max", "mean" and "sd" of values. Integers stay exact.

    `values` is a 1-D array, or the paths of .npy files or of text with a number on each line. With
    `of` they are paths of sequences, and the values are each "read-length", "gc",
    "superkmers-per-read" or "superkmer-length", split by `k`, `m`, `order` and `forward`. In their
    place, `random` draws `n` values from `seed`: "uniform", "normal" or "lognormal". It also takes
    the options of parsing and resources.
    """
    with _as_files(values, options) as files:
        return _superk.reduce(files, **options)


def scan(
    values: Values = None,
    *,
    exclusive: bool = False,
    float: bool = False,
    **options: Unpack[Measuring],
) -> NDArray[Any]:
    """The prefix sums of values, which are given as for `reduce`, as int64 or float64.

    `exclusive` leaves each value out of its own sum. `float` sums integers as floats too.
    """
    import numpy as np

    with _as_files(values, options) as files, scratch_folder(options) as folder:
        _superk.scan(files, exclusive, float, f"{folder}/sums.npy", **options)
        return np.asarray(np.load(f"{folder}/sums.npy"))


def loglik(
    values: Values = None,
    *,
    mu: float | None = None,
    sigma: float | None = None,
    densities: bool = False,
    **options: Unpack[Measuring],
) -> Result:
    """The "n", "mu", "sigma" and "loglik" of values under a normal distribution.

    The values are given as for `reduce`. A parameter that is not given is fitted. With both,
    `densities` adds that key, with an array of the density at each value.
    """
    import numpy as np

    with _as_files(values, options) as files:
        if not densities:
            return _superk.loglik(files, mu, sigma, None, **options)
        with scratch_folder(options) as folder:
            found = _superk.loglik(files, mu, sigma, f"{folder}/densities.npy", **options)
            return {**found, "densities": np.load(f"{folder}/densities.npy")}


def ecdf(
    values: Values = None,
    *,
    points: int = 1000,
    quantiles: Iterable[float] = (),
    **options: Unpack[Measuring],
) -> Result:
    """The empirical distribution of values, as the columns "value" and "share".

    The values are given as for `reduce`. There is a row for each of so many evenly spaced `points`,
    with the share of values up to it. With `quantiles`, there is one for each of these shares
    instead, with the least value that reaches it.
    """
    with _as_files(values, options) as files:
        return _superk.ecdf(files, points, list(quantiles), **options)


@contextmanager
def _as_files(values: Values, options: Measuring) -> Iterator[Files | None]:
    """The paths that are given, or that of a scratch file with the numbers that are."""
    import numpy as np

    first = values[0] if isinstance(values, Sequence) and values else values
    if values is None or isinstance(first, str | os.PathLike):
        yield cast("Files | None", values)
        return
    numbers = np.asarray(values)
    if numbers.dtype.kind not in _STORED_TYPES:
        raise TypeError(f"values must be paths or real numbers, not of the type {numbers.dtype}")
    if numbers.dtype.kind == "u" and numbers.max(initial=0) >= 2**63:
        numbers = numbers.astype(np.float64)
    with scratch_folder(options) as folder:
        path = f"{folder}/values.npy"
        np.save(path, numbers.astype(_STORED_TYPES[numbers.dtype.kind], copy=False))
        try:
            yield path
        except Error as error:
            raise type(error)(str(error).replace(path, "values")) from None
