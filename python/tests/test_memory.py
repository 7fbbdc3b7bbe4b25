"""Under a limit on address space, the interpreter gets an exception and goes on."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import resource, warnings
import numpy as np

def leave(mebibytes):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (mebibytes << 20), resource.RLIM_INFINITY))

def random_bases(count):
    codes = np.random.default_rng(1).bytes(count)
    return codes.translate(b"ACGT" * 64)

if {is_limited_at_import}:
    leave(4000)
import superk
table = superk.count_sequences("GATTACA", k=4)
table.lookup("GATTACA")
{setup}
leave({mebibytes})
try:
    {call}
    print("done")
except (MemoryError, superk.Error) as error:
    print(isinstance(error, MemoryError))
assert table.lookup("TTAC").tolist() == [1]
leave(300)
assert len(superk.count_sequences("GATTACA", k=5)) == 3
"""


@pytest.fixture(params=[False, True], ids=["limited later", "limited at import"])
def outcome(request):
    """Makes a call with so much room left, and tells whether it raised a `MemoryError`."""

    def run(setup, call, mebibytes=200):
        code = PROGRAM.format(
            is_limited_at_import=request.param, setup=setup, call=call, mebibytes=mebibytes
        )
        environment = {**os.environ, "SUPERK_DEVICE": "cpu"}
        printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
        return {"done": "done", "True": MemoryError, "False": "refused"}[printed.strip()]

    return run


@pytest.mark.parametrize(
    ("setup", "call"),
    [
        ("bases = b'A' * 80_000_000", "table.lookup(bases)"),
        ("bases = random_bases(20_000_000)", "superk.superkmers(bases, 5, 5)"),
        ("bases = random_bases(2_000_000)", "superk.superkmers(bases, 5, 5)"),
        ("large = superk.count_sequences(random_bases(900_000), 255)", "large.arrays()"),
        ("ballast = np.empty(1 << 30, 'u1')", "superk.ecdf(random='normal', n=25_000_000)"),
        ("", "superk.ecdf([1, 2], points=50_000_000)"),
        ("import itertools", "superk.count_sequences(itertools.repeat(b'ACGT'))"),
    ],
)
def test_a_result_without_room_is_a_memory_error(setup, call, outcome):
    assert outcome(setup, call) is MemoryError


def test_a_job_without_room_does_not_start(outcome):
    assert outcome("", "superk.count_sequences('ACGT', 2)", mebibytes=20) is MemoryError


def test_a_table_spills_and_its_index_is_refused(outcome):
    """The table has 240 MB, and the bound that is given is more than is left."""
    count = "large = superk.count_sequences(bases, memory=8 << 30, threads=64)"
    call = f"{count}; assert len(large) > 19_900_000; large.lookup('ACGT')"
    assert outcome("bases = random_bases(20_000_000)", call, mebibytes=330) == "refused"
