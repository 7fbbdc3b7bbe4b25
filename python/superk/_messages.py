"""The package's exceptions and warnings."""

from __future__ import annotations

import sys
import warnings
from types import FrameType


class Error(Exception):
    """Bad input, a bad parameter, or a failure of a file or a device. The message says which."""

    __module__ = "superk"


class OutOfMemoryError(Error, MemoryError):
    """The system or a GPU has no room for a result or a job."""

    __module__ = "superk"


class Warning(UserWarning):
    """A reason to doubt an input or a result."""

    __module__ = "superk"


def warn(message: str) -> None:
    """Issue a warning that points at the nearest caller outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, Warning, stacklevel=level)
