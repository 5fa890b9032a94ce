"""Enforce guards: refuse to write while the app uses the files. `--force` overrides suspicion, never proof."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from celestea_cli.common.folders import real_path
from celestea_cli.common.times import iso_seconds
from celestea_cli.formats.documents import read_document
from celestea_cli.model.errors import BusyError
from celestea_cli.model.guards import Flock, Guard, LockFile, NoProcess, NotOpen, PidFiles
from celestea_cli.store import locks
from celestea_cli.store.paths import containment
from celestea_cli.store.processes import is_alive, scan_open_files

_FIRST_TIME_IN_MILLISECONDS = 1e11


class GuardHolder:
    def __init__(self, *, force: bool, within: Sequence[Path] | None = None) -> None:
        """Start with no guard held. With `within`, no lock's file is created outside those folders."""
        self._force = force
        self._within = None if within is None else [real_path(folder) for folder in within]
        self._held: dict[Guard, Callable[[], None] | None] = {}

    @property
    def guards(self) -> list[Guard]:
        return list(self._held)

    @contextmanager
    def holding(self, guards: Iterable[Guard], changing: Iterable[Path] = ()) -> Iterator[None]:
        """Hold guards in this block. No lock's file is made within `changing`, where it would count as content."""
        wanted = [guard for guard in dict.fromkeys(guards) if guard not in self._held]
        locks.allow_open_files(len(self._held) + len(wanted))
        root_of = containment(set(changing))
        with ExitStack() as stack:
            for guard in wanted:
                self._held[guard] = self._take(guard, stack, root_of)
                stack.callback(self._held.pop, guard)
            yield

    def confirm(self, paths: Iterable[Path]) -> None:
        """Raise unless all that is held still holds, and nobody has these paths, or anything in them, open."""
        self._confirm_closed(set(paths))
        for guard, confirm_lock in self._held.items():
            if confirm_lock:
                confirm_lock()
            elif isinstance(guard, LockFile) and locks.is_fresh(guard):
                raise locks.held_by_app(guard)
            elif isinstance(guard, PidFiles | NoProcess) and not self._force:
                for pid, witness in _live_processes(guard):
                    raise BusyError(
                        f"{guard.app} seems to be running: {witness} names the live process {pid}; "
                        "quit it, or add --force if that process is something else or this home is a copy"
                    )

    def _take(
        self, guard: Guard, stack: ExitStack, root_of: Callable[[Path], Path | None]
    ) -> Callable[[], None] | None:
        if isinstance(guard, LockFile) and guard.take and self._may_create(guard.path, root_of):
            return stack.enter_context(locks.hold_lock_file(guard))
        if isinstance(guard, Flock):
            if not os.path.exists(guard.path) and (guard.shared or not self._may_create(guard.path, root_of)):
                return partial(_confirm_untaken, guard)
            if os.name == "nt" and root_of(real_path(guard.path)):  # There, what holds an open file cannot move.
                _confirm_untaken(guard)
                return partial(_confirm_untaken, guard)
            stack.enter_context(locks.hold_flock(guard))
        return None

    def _may_create(self, lock: Path, root_of: Callable[[Path], Path | None]) -> bool:
        real = real_path(lock)
        is_within = self._within is None or any(map(real.is_relative_to, self._within))
        return is_within and os.path.isdir(real.parent) and os.access(real.parent, os.W_OK) and not root_of(real.parent)

    def _confirm_closed(self, paths: set[Path]) -> None:
        watched = [guard for guard in self._held if isinstance(guard, NotOpen)]
        ours = {real_path(guard.path) for guard in self._held if isinstance(guard, Flock)}
        open_files = scan_open_files(path for path in _at_stake(paths, watched) if path not in ours)
        for name, pid in open_files.writers.items():
            path = Path(name)
            apps = [guard.app for guard in watched if _covers(guard, path)]
            if apps or path in paths or not paths.isdisjoint(path.parents):
                who = f"{apps[0]} is running: " if apps else ""
                process = f"process {pid}" if pid else "a process"
                raise BusyError(f"{who}{process} has {path} open for writing; quit it and try again")
        if self._force or not open_files.hidden_users:
            return
        for path in paths:
            with suppress(FileNotFoundError, NotADirectoryError):
                if path.lstat().st_uid in open_files.hidden_users:
                    raise BusyError(
                        f"cannot tell whether {path} is in use, because its owner's processes are hidden from you; "
                        "run this as that user, or quit the app and add --force"
                    )


def _confirm_untaken(guard: Flock) -> None:
    """Raise if the app has taken a lock that had no file. Whoever takes such a lock has to create one."""
    if os.path.exists(guard.path) and locks.is_flocked(guard.path):
        raise locks.held_by_app(guard)


def _at_stake(paths: set[Path], watched: list[NotOpen]) -> Iterator[Path]:
    """Yield these paths, the files in them, and the files that the guards watch."""
    for path in paths:
        yield path
        yield from _files_in(path)
    for guard in watched:
        for folder in guard.folders:
            yield from (path for path in _files_in(real_path(folder)) if _covers(guard, path))


def _files_in(folder: Path) -> Iterator[Path]:
    return (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


def _covers(guard: NotOpen, path: Path) -> bool:
    is_named = any(fnmatchcase(path.name, name) for name in guard.names)
    return is_named and any(path.is_relative_to(real_path(folder)) for folder in guard.folders)


def _live_processes(guard: PidFiles | NoProcess) -> Iterator[tuple[int, Path]]:
    for claim in [guard] if isinstance(guard, NoProcess) else _claims(guard):
        if is_alive(claim.pid, claim.seen_at) is not False:
            yield claim.pid, claim.named_by


def _claims(guard: PidFiles) -> Iterator[NoProcess]:
    for path in guard.folder.glob(guard.pattern):
        document = read_document(path)
        pid = document.fields.get(guard.pid_key) if guard.pid_key else document.value
        if type(pid) is not int or pid <= 0:
            continue
        with suppress(FileNotFoundError):
            seen_at = _unix_time(document.fields.get(guard.time_key or "")) or os.stat(path).st_mtime
            if guard.lapses_after is None or time.time() - seen_at <= guard.lapses_after:
                yield NoProcess(pid, seen_at, path, app=guard.app)


def _unix_time(value: Any) -> float | None:
    if isinstance(value, int | float):
        return value / 1000 if value > _FIRST_TIME_IN_MILLISECONDS else value
    return iso_seconds(value)
