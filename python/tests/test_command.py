"""The installed command behaves as the binary does."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import superk


def test_the_main_job(sample, command):
    assert command(sample, "-k", 31, "-m", 4).count(">") == 69_732


def test_the_version_also_as_a_module():
    printed = subprocess.check_output([sys.executable, "-m", "superk", "--version"], text=True)
    assert printed == f"superk {superk.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing.fq"], 1, "superk: error: missing.fq"),
        (["count", "--nonsense"], 2, "Usage: superk count"),
        (["cuont"], 2, "did you mean `superk count`"),
    ],
)
def test_exit_status(arguments, status, message, script):
    result = subprocess.run([script, *arguments], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


def test_it_starts_without_numpy_and_its_threads():
    code = "import sys, superk.__main__; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_running_out_of_memory_ends_it_with_a_message(script):
    """The second runs out in a buffer, whose allocation has no way to fail."""
    for line in [
        'seq 3 | "$0" ecdf --points 100000000',
        '"$0" simulate genome --bases 40M | "$0" stats -k 31 -m 31',
    ]:
        words = ["sh", "-c", f"ulimit -v 300000; {line} -t 1 --device cpu -o x", script]
        result = subprocess.run(words, capture_output=True, text=True, check=False)
        assert (result.returncode, os.listdir()) == (1, [])
        assert "superk: error: out of memory" in result.stderr


def test_a_path_that_is_not_utf_8(command):
    name = os.fsdecode(b"caf\xe9.fa")
    Path(name).write_text(">r\nAAAA\n")
    assert command("count", name, "-k", 3) == "AAA\t2\n"


def test_sigpipe_ends_it_silently(script, sample):
    with subprocess.Popen([script, sample], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.close()
        assert (run.stderr.read(), run.wait()) == (b"", -signal.SIGPIPE)


@pytest.mark.parametrize(
    ("disposition", "status", "left"),
    [(signal.SIG_DFL, -signal.SIGINT, {"pipe"}), (signal.SIG_IGN, 0, {"pipe", "t.kff"})],
)
def test_ctrl_c_leaves_no_file_unless_it_is_ignored(disposition, status, left, script, genome):
    os.mkfifo("pipe")
    with subprocess.Popen(
        [script, "count", "pipe", "-q", "-o", "t.kff"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, disposition),  # noqa: PLW1509
    ) as run:
        with open("pipe", "w") as pipe:
            # More than a pipe holds, so the command is under way.
            print(f">r\n{genome * 50}", file=pipe, flush=True)
            run.send_signal(signal.SIGINT)
            if status != 0:
                run.wait()
        assert (run.stderr.read(), run.wait()) == (b"", status)
    assert set(os.listdir()) == left


def test_closed_standard_streams(script, sample):
    subprocess.run(["sh", "-c", '"$0" "$1" <&- >&- 2>&-', script, sample], check=True)
