"""The tests use the installed package, and the `superk` command that came with it."""

import random
import subprocess
import sysconfig
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def sample():
    return Path(__file__).parents[2] / "data/SRR059298_20k.fq.gz"


@pytest.fixture(scope="session")
def script():
    return Path(sysconfig.get_path("scripts")) / "superk"


@pytest.fixture(scope="session")
def command(script):
    """Runs the command, and returns what it printed."""

    def run(*words):
        result = subprocess.run([script, *map(str, words)], capture_output=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout.decode()

    return run


@pytest.fixture(scope="session")
def genome():
    return "".join(random.Random(1).choices("ACGT", k=40_000))


@pytest.fixture(scope="session")
def reads(genome):
    """They cover the genome 40 times, with a wrong base in about every third read."""
    chance = random.Random(2)
    found = []
    for _ in range(16_000):
        start = chance.randrange(len(genome) - 100)
        bases = list(genome[start : start + 100])
        if chance.random() < 0.5:
            bases[chance.randrange(100)] = chance.choice("ACGT")
        found.append("".join(bases))
    return found
