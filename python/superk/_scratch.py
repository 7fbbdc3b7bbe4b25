"""A folder for the files through which arrays go to the library and come back."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ._messages import Error

if TYPE_CHECKING:
    from ._types import Resources


@contextmanager
def scratch_folder(options: Resources) -> Iterator[str]:
    from tempfile import TemporaryDirectory

    parent = options.get("tmp_dir")
    if parent is not None and not os.path.isdir(parent):
        raise Error(f"tmp_dir {parent} is no folder")
    with TemporaryDirectory(prefix="superk-", dir=parent) as folder:
        yield folder
