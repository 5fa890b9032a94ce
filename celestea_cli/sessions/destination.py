"""Where an export may be written, and under what name."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import has_marker
from celestea_cli.model.errors import UsageError

_UNSAFE = re.compile(r"[^\w.@-]+")
_LONGEST_STEM_BYTES = 180


def file_names(stems: Iterable[str], ending: str) -> Iterator[str]:
    """Yield one plain name for each stem. They differ even where the file system ignores case."""
    taken: set[str] = set()
    for stem in stems:
        plain = _UNSAFE.sub("_", unicodedata.normalize("NFC", stem))
        plain = plain.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore").strip(".")
        name, number = plain, 1
        while name.casefold() in taken:
            number += 1
            name = f"{plain}-{number}"
        taken.add(name.casefold())
        yield name + ending


def refuse_app_data(targets: Iterable[Path], homes: Sequence[Home], sessions: Iterable[Path]) -> None:
    """Raise if a target lies in a home or a session, or is an existing file named like one of an app's."""
    places = [*sessions, *(place for home in homes for place in _places(home))]
    guarded = {_identity(place) for place in places} - {None}
    patterns = {pattern for home in homes for pattern in _telling_patterns(home)}
    for target in targets:
        real = Path(os.path.realpath(target))
        if place := next((place for place in (real, *real.parents) if _identity(place) in guarded), None):
            raise UsageError(f"{place} holds an app's data; write the export somewhere else")
        if target.exists() and not target.is_file():
            raise UsageError(f"{target} is not a regular file; leave out -o to print the export")
        if real.exists() and any(map(real.match, patterns)):
            raise UsageError(f"{real} is named like an app's data file, so it is not replaced")


def _places(home: Home) -> Iterator[Path]:
    yield from (folder for folder in home.folders if has_marker(home.app, folder))
    yield from filter(None, home.overrides.values())


def _identity(path: Path) -> tuple[int, int] | None:
    """Return the device and inode, since two spellings can be one folder, as where case is ignored."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _telling_patterns(home: Home) -> Iterator[str]:
    """Yield the ends of paths that mark a file as the app's wherever it lies. `*.json` alone would not."""
    for file in home.app.files:
        for path in file.paths:
            pattern = path.partition("/")[2].replace("<n>", "[0-9]*")
            if any(part[:1] not in ("", "*") for part in pattern.split("/")):
                yield pattern
