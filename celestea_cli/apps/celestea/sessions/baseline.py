"""What a baseline remembers of a session folder. A rename leaves no trace, so it is known by how its log starts."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from celestea_cli.apps.celestea.layout import PRECOMPACT_NAME, SessionFolder, Shelf, history_files
from celestea_cli.apps.session_source import SessionMark
from celestea_cli.formats.encoding import open_regular

_MARKED_BYTES = 1 << 14
_DELETION_TIME = re.compile(r"-[0-9]+\.[0-9]+\Z")


def name_of(folder: SessionFolder) -> str:
    return _DELETION_TIME.sub("", folder.id) if folder.shelf is Shelf.TRASH else folder.id


def footprint_of(folder: Path, name: str) -> SessionMark | None:
    try:
        files = history_files(folder)
        sizes = [os.stat(file).st_size for file in files]
    except OSError:
        return None
    compaction = _stamp_of_copy(folder)
    mark = next(_marks(files[0]), "") if files else ""
    total = sum(sizes)
    return SessionMark(str(folder), name, total, mark, compaction, disposable=not total)


def earlier_marks(folder: Path) -> Iterator[str]:
    with suppress(OSError):
        for file in (*history_files(folder)[:1], folder / PRECOMPACT_NAME):
            yield from _marks(file)


def _marks(file: Path) -> Iterator[str]:
    """The digests of its start at each power of two, longest first: it had one of them at any earlier size."""
    with suppress(OSError):
        with open_regular(file) as stream:
            start = stream.read(_MARKED_BYTES)
        for power in reversed(range(len(start).bit_length())):
            yield _digest(start[: 1 << power])


def _stamp_of_copy(folder: Path) -> str:
    """From its content, since a backup that is restored has new times."""
    try:
        with open_regular(folder / PRECOMPACT_NAME) as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(max(size - _MARKED_BYTES, 0))
            return _digest(b"%d " % size + stream.read(_MARKED_BYTES))
    except OSError:
        return ""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
