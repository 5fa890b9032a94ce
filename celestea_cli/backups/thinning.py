"""Tell what only one backup holds, and so which backups may go."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

from celestea_cli.apps.base import adapter_of
from celestea_cli.apps.session_restorer import Copy, SessionRestorer
from celestea_cli.backups.contents import any_of
from celestea_cli.backups.settings import home_at, is_valid, settings_in
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import CHUNK
from celestea_cli.manifest.home import BACKUP_RECORD, DataFile
from celestea_cli.manifest.spec import AppSpec
from celestea_cli.model.turns import line_up
from celestea_cli.store.backups import Backup

DAYS_KEPT = 14


class Holdings:
    """What one backup holds. Each part is worked out when it is first needed."""

    def __init__(self, app: AppSpec, backup: Backup) -> None:
        self.backup, self.home = backup, home_at(app, backup.path)

    @cached_property
    def files(self) -> dict[str, int]:
        """The inode of each file, by its name in the backup."""
        return dict(_inodes(self.backup.folder, ""))

    @cached_property
    def namesakes(self) -> dict[str, list[str]]:
        """The files that may be a file of a given name after a move, or after a rotation has added an ending."""
        found: dict[str, list[str]] = {}
        for name in self.files:
            last = name.rpartition("/")[2]
            for key in {last, last.rpartition(".")[0]}:
                found.setdefault(key, []).append(name)
        return found

    @cached_property
    def copies(self) -> list[tuple[SessionRestorer, Copy]]:
        restorers = adapter_of(self.home.app).declared("sessions.restore", SessionRestorer)  # type: ignore[type-abstract]
        return [(restorer, copy) for restorer in restorers for copy in restorer.copies(self.home)]

    def has_bytes(self, path: Path, name: str) -> bool:
        """Whether any file of this backup starts with all of another backup's file."""
        others = sorted(self.namesakes.get(path.name, ()), key=lambda other: not other.startswith(name))
        return any(_is_start_of(path, self.backup.path / other) for other in others)


def surplus(app: AppSpec, backups: Sequence[Backup]) -> Iterator[Backup]:
    """Yield those of a home's backups, given newest first, that are no day's newest and hold nothing of their own."""
    today = backups[0].taken.astimezone().date()
    later: list[Holdings] = []
    for old in (Holdings(app, backup) for backup in backups):
        day = old.backup.taken.astimezone().date()
        is_last_of_day = not later or day != later[-1].backup.taken.astimezone().date()
        if (is_last_of_day and (today - day).days < DAYS_KEPT) or any(only_in(old, later[::-1])):
            later.append(old)
        else:
            yield old.backup


def only_in(old: Holdings, others: Sequence[Holdings]) -> Iterator[str]:
    """Name the settings, files and conversations that no other backup has whole. The likeliest is given first."""
    app, folder = old.home.app, old.backup.path
    changed = [name for name, inode in old.files.items() if not inode or others[0].files.get(name) != inode]
    if not changed:
        return
    for file in settings_in(old.home):
        name = file.path.relative_to(folder).as_posix()
        is_lost = name in changed and not any(_replaces(other.backup.path / name, file) for other in others)
        if is_lost and is_valid(file.spec, file.path):
            yield name
    irreplaceable, conversations = any_of(app.irreplaceable), any_of(app.conversations)
    wanted = (name for name in changed if irreplaceable.match(name) or conversations.match(name))
    unmatched = [name for name in wanted if not any(other.has_bytes(folder / name, name) for other in others)]
    yield from filter(irreplaceable.match, unmatched)
    unread = {folder / name for name in unmatched if not irreplaceable.match(name)}
    unexplained = set(unread)
    for restorer, copy in old.copies if unread else ():
        own = {path for path in unread if _is_part_of(copy, path)}
        unexplained -= own
        if own and _has_own_turns(restorer, copy, old, others):
            yield f"the session {copy.name}"
    yield from sorted(path.relative_to(folder).as_posix() for path in unexplained)


def _is_part_of(copy: Copy, path: Path) -> bool:
    """Whether a file is among a copy's, in its folder, or a sidecar of its transcript."""
    own = copy.session.path
    is_sidecar = path.parent == own.parent and path.name.startswith(f"{own.stem}.")
    return is_sidecar or path in copy.files or path.is_relative_to(own)


def _has_own_turns(restorer: SessionRestorer, copy: Copy, old: Holdings, others: Sequence[Holdings]) -> bool:
    """Look for a copy's turns in its namesakes, and then in the sessions that may be it under a new name."""
    history, known = restorer.read(copy), {it.name for _, it in old.copies}
    namesakes = (it for other in others for _, it in other.copies if it.name == copy.name)
    lost = history.turns
    for other in chain(namesakes, (it for _, it in others[0].copies if it.name not in known)):
        if not lost:
            break
        lost = [pair.other for pair in line_up(restorer.read(other).turns, lost) if pair.other and pair.gain]
    return bool(lost or (history.skipped and not history.turns))


def _replaces(path: Path, old: DataFile) -> bool:
    """Whether a later settings file is valid, and is not the bare one that an app saves over a file that it lost."""
    if not is_valid(old.spec, path):
        return False
    return old.spec.format != "json" or _lists_something(path) or not _lists_something(old.path)


def _lists_something(path: Path) -> bool:
    return any(value and isinstance(value, list | dict) for value in read_document(path).fields.values())


def _is_start_of(path: Path, other: Path) -> bool:
    try:
        ours, theirs = path.stat(), other.stat()
        if ours.st_size > theirs.st_size or (ours.st_ino and os.path.samestat(ours, theirs)):
            return ours.st_size <= theirs.st_size
        with path.open("rb") as start, other.open("rb") as whole:
            return all(chunk == whole.read(len(chunk)) for chunk in iter(lambda: start.read(CHUNK), b""))
    except OSError:
        return False


def _inodes(folder: str, prefix: str) -> Iterator[tuple[str, int]]:
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from _inodes(entry.path, f"{prefix}{entry.name}/")
        elif entry.name != BACKUP_RECORD:
            yield prefix + entry.name, entry.inode()
