"""What a baseline remembers of a session folder. A rename leaves no trace, so it is known by how its log starts."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from celestea_cli.apps.celestea.layout import PRECOMPACT_NAME, TRASH_NAMES, history_files, is_history_name, read_layout
from celestea_cli.apps.session_source import Roster, SessionMark, SessionTracker
from celestea_cli.formats.encoding import open_regular
from celestea_cli.manifest.home import Home

_MARKED_BYTES = 1 << 14


class CelesteaTracker(SessionTracker):
    rosters = (
        Roster("provider", "celestea.providers", "providers", "id"),
        Roster("workspace", "celestea.workspaces", "workspaces", "path"),
    )

    def marks(self, home: Home) -> Iterator[SessionMark]:
        for folder in home.once(read_layout).sessions.values():
            if mark := _mark_of(folder.path, folder.live_id):
                yield mark

    def owner(self, file: Path) -> Path | None:
        return file.parent if is_history_name(file.name) else None

    def files(self, path: Path) -> list[Path]:
        return history_files(path)

    def was_discarded(self, home: Home, mark: SessionMark) -> bool:
        """Tell whether the session was in the trash, which has been emptied since."""
        return Path(mark.path).parent.name in TRASH_NAMES and not os.path.lexists(mark.path)

    def mark_at(self, path: Path) -> SessionMark | None:
        return _mark_of(path, path.name)

    def earlier_digests(self, mark: SessionMark) -> Iterator[str]:
        folder = Path(mark.path)
        with suppress(OSError):
            for file in (*history_files(folder)[:1], folder / PRECOMPACT_NAME):
                yield from _start_digests(file)


def _mark_of(folder: Path, name: str) -> SessionMark | None:
    try:
        files = history_files(folder)
        total = sum(os.stat(file).st_size for file in files)
    except OSError:
        return None
    mark = next(_start_digests(files[0]), "") if files else ""
    return SessionMark(str(folder), name, total, mark, _stamp_of_copy(folder), disposable=not total)


def _start_digests(file: Path) -> Iterator[str]:
    """Yield the digests of a file's start at each power of two, longest first. At any earlier size it had one."""
    with suppress(OSError):
        with open_regular(file) as stream:
            start = stream.read(_MARKED_BYTES)
        for power in reversed(range(len(start).bit_length())):
            yield _digest(start[: 1 << power])


def _stamp_of_copy(folder: Path) -> str:
    """Fingerprint the copy that a compaction left. Its content is used, since a restored backup has new times."""
    try:
        with open_regular(folder / PRECOMPACT_NAME) as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(max(size - _MARKED_BYTES, 0))
            return _digest(b"%d " % size + stream.read(_MARKED_BYTES))
    except OSError:
        return ""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


SESSION_TRACKER = CelesteaTracker()
