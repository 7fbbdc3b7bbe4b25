"""The `superk` command."""

import os
import signal
import sys

from ._superk import run_command

STANDARD_ERROR = 2


def main() -> None:
    """Put the process in the state that the binary starts in, and run the command in it."""
    # An ignored SIGINT, as in a shell's background job, stays ignored.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Otherwise a file could take the number of a closed standard stream, and get its text.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= STANDARD_ERROR:
        pass
    os.close(descriptor)
    run_command(["superk", *sys.argv[1:]])


if __name__ == "__main__":
    main()
