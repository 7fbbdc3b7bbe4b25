"""The statistical kernels, beside NumPy and the command."""

import json
import math
import os
from pathlib import Path

import numpy as np
import pytest

import superk

FLOATS = np.random.default_rng(1).normal(3, 2, 100_000)


def test_floats_agree_with_numpy():
    moments = {"mean": FLOATS.mean(), "sd": FLOATS.std()}
    ends = {"min": FLOATS.min(), "max": FLOATS.max()}
    expected = {"count": len(FLOATS), "sum": FLOATS.sum(), **ends, **moments}
    assert superk.reduce(FLOATS) == pytest.approx(expected, rel=1e-12)
    assert np.allclose(superk.scan(FLOATS[::2]), np.cumsum(FLOATS[::2]), rtol=1e-12)

    densities = np.exp(-(((FLOATS - 3) / 2) ** 2) / 2) / (2 * math.sqrt(2 * math.pi))
    found = superk.loglik(FLOATS, mu=3, sigma=2, densities=True)
    assert np.allclose(found["densities"], densities, rtol=1e-12)
    assert found["loglik"] == pytest.approx(np.log(densities).sum(), rel=1e-12)
    assert superk.loglik(FLOATS)["sigma"] == pytest.approx(FLOATS.std(), rel=1e-12)

    curve = superk.ecdf(FLOATS, points=50)
    assert np.allclose(curve["value"], np.linspace(FLOATS.min(), FLOATS.max(), 50))
    assert curve["share"].tolist() == [(FLOATS <= x).mean() for x in curve["value"]]
    found = superk.ecdf(FLOATS, quantiles=np.array([0.25, 0.5]))
    assert found["share"].tolist() == [0.25, 0.5]
    assert np.array_equal(found["value"], np.quantile(FLOATS, [0.25, 0.5], method="inverted_cdf"))


def test_integers_stay_exact_and_no_file_is_left():
    assert superk.reduce([2**60, 1], tmp_dir=".")["sum"] == 2**60 + 1
    sums = superk.scan(np.array([200, 100, 7], np.uint8), exclusive=True, tmp_dir=".")
    assert (sums.dtype, sums.tolist()) == (np.int64, [0, 200, 300])
    assert superk.scan(range(3), float=True).dtype == np.float64
    assert os.listdir() == []


def test_files_reads_and_random_values(sample, command):
    Path("v.txt").write_text("1\n2\n4\n")
    assert superk.scan(["v.txt", Path("v.txt")]).tolist() == [1, 3, 7, 8, 10, 14]
    printed = command("reduce", sample, "--of=superkmer-length", "-k21", "-m5", "--json")
    assert superk.reduce(sample, of="superkmer-length", k=21, m=5) == json.loads(printed)
    printed = command("loglik", "--random=lognormal", "-n1000", "--seed=5", "--json")
    assert superk.loglik(random="lognormal", n=1000, seed=5) == json.loads(printed)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (superk.reduce, "either values, or random and n"),
        (lambda: superk.reduce([1], random="normal", n=5), "either values"),
        (lambda: superk.reduce([]), "no values"),
        (lambda: superk.reduce([1.0, math.nan]), "^values: value 2: NaN"),
        (lambda: superk.reduce([[1, 2], [3, 4]]), "dimension|1-D"),
        (lambda: superk.loglik([5, 5]), r"\(see sigma=\)"),
        (lambda: superk.loglik([1, 2], densities=True), "both"),
        (lambda: superk.ecdf([1], points=1), "points must be"),
        (lambda: superk.ecdf([1], quantiles=[2]), "from 0 to 1"),
    ],
)
def test_bad_values(call, message):
    with pytest.raises(superk.Error, match=message):
        call()
