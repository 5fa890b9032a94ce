"""What a baseline remembers of a store or a transcript."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.apps.reasonix.formats.folders import read_layout
from celestea_cli.apps.reasonix.formats.transcripts.transcript import log_schema
from celestea_cli.apps.reasonix.layout import (
    EVENT_LOG,
    FRAME_LOG,
    LINE_LOG,
    TRASH,
    is_transcript_name,
    name_of,
    sidecar,
    stem_of,
    transcript_of,
)
from celestea_cli.apps.reasonix.sessions.recovery_copies import judge_copies
from celestea_cli.apps.session_source import Roster, SessionMark, SessionTracker
from celestea_cli.formats.encoding import open_regular
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import Home

_PROBED_BYTES = 4096
# Rewriting a log raises this number in its first record.
_COUNTERS = {1: re.compile(rb'"revision":\s*([0-9]+)'), 2: re.compile(rb'"generation":\s*([0-9]+)')}


class ReasonixTracker(SessionTracker):
    rosters = (
        Roster("provider", "reasonix.config", "providers", "name"),
        Roster("workspace", "reasonix.registry", "workspaces", "root"),
    )

    def marks(self, home: Home) -> Iterator[SessionMark]:
        layout = home.once(read_layout)
        # Another session holds all of such a copy, and `clean` removes it.
        spare = {str(copy.path) for copy in judge_copies(home) if copy.is_redundant}
        marks = filter(None, map(self.mark_at, [*layout.folders, *(it.path for it in layout.transcripts)]))
        return (replace(it, disposable=True) if it.path in spare else it for it in marks)

    def owner(self, file: Path) -> Path | None:
        if file.name in (FRAME_LOG, LINE_LOG):
            return file.parent
        return transcript_of(file) if file.name.endswith(EVENT_LOG) or is_transcript_name(file.name) else None

    def files(self, path: Path) -> list[Path]:
        return list(filter(os.path.isfile, (path, sidecar(path, EVENT_LOG), path / FRAME_LOG, path / LINE_LOG)))

    def restore_id(self, mark: SessionMark) -> str:
        return name_of(Path(mark.path)) if is_transcript_name(mark.name) else mark.name

    def was_discarded(self, home: Home, mark: SessionMark) -> bool:
        """Tell whether the session has a tombstone in the registry, or a place in the trash."""
        path = Path(mark.path)
        if home.once(read_registry).is_deleted(stem_of(path)):
            return True
        return any(os.path.lexists(path.parent / TRASH / name) for name in (path.name, stem_of(path)) if name)

    def mark_at(self, path: Path) -> SessionMark | None:
        if os.path.isdir(path):
            return SessionMark(str(path), path.name, _size(path / FRAME_LOG) + _size(path / LINE_LOG))
        if not os.path.isfile(path):
            return None
        with suppress(OSError):
            if schema := log_schema(path):  # The transcript is then a cache, which a rewind shortens.
                log = sidecar(path, EVENT_LOG)
                return SessionMark(str(path), path.name, _size(log), compaction=_rewriting(log, schema))
        return SessionMark(str(path), path.name, _size(path))


def _rewriting(log: Path, schema: int) -> str:
    with open_regular(log) as stream:
        first = stream.readline(_PROBED_BYTES)
    counter = _COUNTERS[schema].search(first) if schema in _COUNTERS else None
    return f"{schema}.{counter[1].decode()}" if counter else ""


def _size(path: Path) -> int:
    stamp = stamp_if_reachable(path)
    return stamp.size if stamp else 0


SESSION_TRACKER = ReasonixTracker()
