"""The journal: one private folder per operation, with its record and the originals that it replaced."""

import json
import os
import secrets
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from celestea_cli.model.advice import Command
from celestea_cli.model.errors import InputError, UsageError
from celestea_cli.model.guards import Guard
from celestea_cli.model.plan import Change
from celestea_cli.model.stamp import Stamp
from celestea_cli.store import atomic
from celestea_cli.store.folders import PRIVATE, state_folder
from celestea_cli.store.processes import is_alive
from celestea_cli.store.states import State, delete, digest_of

VERSION = 2

_FINISHED = "operation.json"
_UNFINISHED = "unfinished.json"
_WITNESS = "recorded"


class RecordError(InputError):
    """A record of the journal is missing, damaged or of a newer version."""

    def __init__(self, record: Path, problem: str) -> None:
        super().__init__(f"the journal record {record} {problem}")
        self.record = record
        self.problem = problem


class Status(StrEnum):
    APPLYING = "applying"
    DONE = "done"
    UNDOING = "undoing"
    UNDONE = "undone"
    ABANDONED = "abandoned"


class Entry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One path going from one state to another, with every symlink on the way to it resolved."""

    path: Path
    before: State
    after: State
    original: str | None = None
    """The name, in the operation's folder, of the copy of what was there."""
    moved_to: Path | None = None
    """Where it went instead, which needs no copy."""
    set_aside: tuple[tuple[int, int], ...] = ()
    """(offset, size) of the first ranges that an edit removed."""
    round: int = 0
    """Which of the operation's plans it came from. The paths of one round are separate."""


class Operation(Struct, forbid_unknown_fields=True):
    version: int
    id: str
    command: str
    homes: list[Path]
    started_ns: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    pid: int
    status: Status = Status.APPLYING
    guards: list[Guard] = []
    changes: list[Change] = []
    entries: list[Entry] = []
    scratch: list[Path] = []
    """Folders that may hold its temporary files."""
    rounds_left: int | None = None
    """While it is being taken back: the rounds from this one on are already gone."""
    manifest: Path | None = None
    """The file that describes its apps and their secrets, if it is not our own manifest."""

    @property
    def folder(self) -> Path:
        return journal_folder() / self.id

    @property
    def spare_folders(self) -> list[Path]:
        """The folders for spares. One must stay on its own file system: in the journal if it can, else in its home."""
        name = f"{atomic.TEMP_PREFIX}{self.id}.spares"
        return [self.folder / name, *(home.resolve() / name for home in self.homes)]

    @property
    def knows_attributes(self) -> bool:
        return self.version > 1

    @property
    def entries_in_force(self) -> list[Entry]:
        return [entry for entry in self.entries if self.rounds_left is None or entry.round < self.rounds_left]

    @property
    def started(self) -> datetime:
        return datetime.fromtimestamp(self.started_ns // 10**9, UTC)

    @property
    def is_unfinished(self) -> bool:
        return self.status in (Status.APPLYING, Status.UNDOING)

    @property
    def is_running(self) -> bool:
        saved = Stamp.of(self.folder / _UNFINISHED)
        return saved is not None and is_alive(self.pid, saved.mtime) is True

    def concerns(self, homes: Sequence[Path]) -> bool:
        ours, theirs = ([home.resolve() for home in group] for group in (self.homes, homes))
        return any(one.is_relative_to(other) or other.is_relative_to(one) for one in ours for other in theirs)

    def save(self) -> None:
        """Write the record. An unfinished one has its own name, so that finding those does not mean reading all."""
        atomic.make_folders(self.folder, PRIVATE)
        # The standard encoder, because a path need not be valid Unicode.
        fields = msgspec.to_builtins(self, enc_hook=str)
        text = json.dumps({**fields, "checksum": _checksum(fields)})
        atomic.write_file(
            self.folder / (_UNFINISHED if self.is_unfinished else _FINISHED), text.encode(), is_output=False
        )
        if not self.is_unfinished:
            with suppress(OSError):  # The record stands, so a full disk must not fail the operation now.
                (self.folder / _WITNESS).touch(0o600)
            self.forget_attempt()

    def forget_attempt(self) -> None:
        self._delete_spares()
        (self.folder / _UNFINISHED).unlink(missing_ok=True)
        atomic.sync_folder(self.folder)

    def discard(self) -> None:
        """Delete the operation's folder. The record goes last, so that no original is ever left without one."""
        if self.folder.exists():
            self._delete_spares()
            for path in sorted(self.folder.iterdir(), key=lambda it: (it.name == _UNFINISHED, it.name == _FINISHED)):
                delete(path)
            self.folder.rmdir()

    def _delete_spares(self) -> None:
        for folder in filter(os.path.isdir, self.spare_folders):
            atomic.for_each(delete, list(folder.iterdir()))
            delete(folder)


def journal_folder() -> Path:
    return state_folder() / "journal"


def new_operation(command: str, homes: Sequence[Path]) -> Operation:
    now_ns = time.time_ns()
    name = f"{datetime.fromtimestamp(now_ns // 10**9, UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    return Operation(VERSION, name, command, list(homes), now_ns, os.getpid())


def read_operations(*, only_unfinished: bool = False) -> tuple[list[Operation], list[RecordError]]:
    """Return the operations, newest first, and what is wrong with each record that cannot be read."""
    operations, problems = [], []
    for record in _records((_UNFINISHED,) if only_unfinished else (_UNFINISHED, _FINISHED)):
        try:
            operations.append(_read(record))
        except FileNotFoundError:  # Another celestea has just finished or pruned it.
            continue
        except RecordError as problem:
            problems.append(problem)
    # An id starts with its second, so a damaged start time cannot make an old operation pass for the newest.
    return sorted(operations, key=lambda it: (it.id.rpartition("-")[0], it.started_ns), reverse=True), problems


def find_operation(prefix: str) -> Operation:
    """Return the operation that has this id, or the only one whose id starts so."""
    wanted = prefix.strip().lower()
    found = [record for record in _records((_UNFINISHED, _FINISHED)) if record.parent.name.startswith(wanted)]
    if len(found) != 1 or not wanted:
        problem = "is the start of several ids" if found else "is not an operation's id"
        raise UsageError(f"'{prefix}' {problem}; " + Command("history") + " lists them")
    return _read(found[0])


def _records(names: Sequence[str]) -> Iterator[Path]:
    root = journal_folder()
    if not root.is_dir():
        return
    for folder in root.iterdir():
        if record := next((folder / name for name in names if (folder / name).exists()), None):
            yield record
        elif _FINISHED in names and _had_record(folder):
            yield folder / _FINISHED


def _had_record(folder: Path) -> bool:
    """Return whether the folder holds a file that never outlives its record. A crash can leave an empty one."""
    return (folder / _WITNESS).exists() or any(folder.glob("*.original"))


def _read(record: Path) -> Operation:
    try:
        fields = json.loads(record.read_bytes())
        version = fields.get("version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise RecordError(record, "was written by a newer celestea; upgrade to use it")
        is_summed = version is not None and (version != 1 or "checksum" in fields)
        if is_summed and fields.pop("checksum", None) != _checksum(fields):
            raise ValueError("it does not match its checksum")
        operation = msgspec.convert(fields, Operation, dec_hook=_as_path)
        if not is_summed:
            _cross_check(operation)
        if version == 1 and operation.command.startswith("celestea doctor "):  # It has no field for the manifest.
            named = shlex.split(operation.command.partition(" --manifest ")[2])
            operation.manifest = Path(named[0]) if named else None
    except (OSError, ValueError, RecursionError) as error:
        is_lost = record.name == _FINISHED and _had_record(record.parent)
        if isinstance(error, FileNotFoundError) and not is_lost:
            raise
        advice = "move its folder out of the journal to go on without it"
        raise RecordError(record, f"cannot be read: {error}; {advice}") from None
    operation.id = record.parent.name
    return operation


def _checksum(fields: dict[str, Any]) -> str:
    """Return the digest of all that an undo acts on. A wrong start time is no reason to withhold the originals."""
    vital = {key: value for key, value in fields.items() if key != "started_ns"}
    return digest_of([json.dumps(vital, sort_keys=True, separators=(",", ":")).encode()])


def _cross_check(operation: Operation) -> None:
    """Check a version 1 record, which has no checksum. Only its changes confirm where a removed file belongs."""
    names = {path.name for change in operation.changes for path in (change.path, change.source) if path}
    if any(it.original and it.after.kind == "absent" and it.path.name not in names for it in operation.entries):
        raise ValueError("its entries and its changes name different files")


def _as_path(kind: type, value: Any) -> Path:
    return Path(value)
