"""The user's paths in a form that both Snakemake and superk take literally.

They are absolute, so that superk takes none for an option or an @list. Snakemake reads braces as
wildcards and has no escape for them, so a path with braces is reached through a link.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

# Relative, since the working directory may have braces too.
LINKS = Path(".snakemake/links")
WITHOUT_BRACES = str.maketrans("{}", "()")


class Seen:
    """The input files so far. Two paths may lead to one file."""

    def __init__(self) -> None:
        self._paths: dict[tuple[int, int], str] = {}

    def add(self, path: str) -> str | None:
        """Note a file, and say what is wrong if it is not new."""
        status = os.stat(path)
        identity = status.st_dev, status.st_ino
        if earlier := self._paths.get(identity):
            return f"{path} is given twice" + (f", first as {earlier}" if earlier != path else "")
        self._paths[identity] = path
        return None


def for_input(path: str) -> str:
    absolute = os.path.abspath(path)
    return _link_to(absolute) if _has_braces(absolute) else absolute


def for_folder(path: str) -> str:
    """The same for a folder of results. Snakemake cannot create one behind a link."""
    if _has_braces(os.path.abspath(path)):
        os.makedirs(path, exist_ok=True)
    return for_input(path)


def _has_braces(path: str) -> bool:
    return "{" in path or "}" in path


def _link_to(target: str) -> str:
    """The link keeps the end of the target's name, by which a message about it is understood."""
    digest = hashlib.sha256(os.fsencode(target)).hexdigest()[:16]
    link = LINKS / f"{digest}-{Path(target).name.translate(WITHOUT_BRACES)[-50:]}"
    LINKS.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(target)
    return str(link)
