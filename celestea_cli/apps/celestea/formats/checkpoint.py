"""A session's checkpoint, with what it says of a turn that has no end, and the owner that it and its like name."""

from enum import Enum, auto
from pathlib import Path
from typing import Any

from msgspec import Struct

from celestea_cli.apps.celestea.layout import CHECKPOINT_NAME
from celestea_cli.common.words import quoted
from celestea_cli.formats.documents import Document
from celestea_cli.formats.json_edits import JsonEditor
from celestea_cli.formats.limits import MAX_EXACT_INTEGER
from celestea_cli.formats.loose import is_number
from celestea_cli.model.plan import Edit
from celestea_cli.model.stamp import Stamp
from celestea_cli.store.processes import is_alive

# The app writes both units. As seconds this is the year 5138, and as milliseconds 1973.
_LARGEST_SECONDS = 1e11


class Checkpoint(Struct, frozen=True):
    is_void: bool
    """Missing, or ignored by the app. The other fields still tell of the process that wrote it."""
    pid: int
    updated_at: float | None
    """In seconds."""
    clean_shutdown: bool
    open_turn: str | None
    lost_rows: int

    def writer_may_live(self) -> bool:
        """Tell whether the process that wrote the checkpoint may still run.

        `clean_shutdown` does not say that it ended: the app also sets that when it unloads an idle session.
        """
        return self.pid > 0 and is_alive(self.pid, self.updated_at) is not False


class OpenTurn(Enum):
    RUNNING = auto()
    CRASHED = auto()
    """The app's own recovery would close it."""
    UNTRACKED = auto()


def read_checkpoint(document: Document, session_id: str | None) -> Checkpoint:
    """Read a checkpoint, with the app's defaults for whatever is absent or of the wrong type."""
    fields = document.fields
    turn, degraded = fields.get("open_turn"), fields.get("degraded")
    has_turn = isinstance(turn, dict) and isinstance(turn.get("id"), str) and is_number(turn.get("started_at"))
    is_whole = (has_turn or turn is None) and isinstance(fields.get("repaired", []), list)
    time = _positive(fields.get("updated_at"))
    return Checkpoint(
        is_void=not is_whole or session_id is None or owner_of(document) != session_id,
        pid=int(_positive(fields.get("pid"))),
        updated_at=time / 1000 if time > _LARGEST_SECONDS else time or None,
        clean_shutdown=fields.get("clean_shutdown") is True,
        open_turn=fields["open_turn"]["id"] if has_turn else None,
        lost_rows=int(_positive(degraded.get("log_write_errors"))) if isinstance(degraded, dict) else 0,
    )


def owner_of(sidecar: Document) -> str | None:
    """Return the session that a checkpoint, grants, permission, tools or goal file of the known version names."""
    owner = sidecar.fields.get("session")
    return owner if is_first_version(sidecar) and isinstance(owner, str) else None


def owner_edit(path: Path, stamp: Stamp, sidecar: Document, session_id: str) -> Edit:
    """Plan to make such a file name this session. With no `updated_at`, a checkpoint's mtime dates its pid."""
    splice, why = JsonEditor(sidecar).replace("/session", session_id), f"make it name its session, {quoted(session_id)}"
    return Edit(path, stamp, (splice,), keep_mtime=path.name == CHECKPOINT_NAME, why=why)


def is_first_version(document: Document) -> bool:
    version = document.fields.get("version")
    return is_number(version) and version == 1


def judge_open_turn(checkpoint: Checkpoint, turn_id: str, *, id_ended_before: bool) -> OpenTurn:
    """Judge whether a turn is running or crashed. Ids can repeat, and the app takes any end with the id for its."""
    if checkpoint.writer_may_live():
        return OpenTurn.RUNNING
    tracked = not checkpoint.is_void and not checkpoint.clean_shutdown and checkpoint.open_turn == turn_id
    return OpenTurn.CRASHED if tracked and not id_ended_before else OpenTurn.UNTRACKED


def _positive(value: Any) -> float:
    return value if is_number(value) and 0 < value < MAX_EXACT_INTEGER else 0
