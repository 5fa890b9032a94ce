"""Find the remembered sessions that have vanished or shrunk with nothing to explain it."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.session_source import SessionMark, SessionTracker
from celestea_cli.common.words import counted, quoted
from celestea_cli.doctor.baseline.file import KnownHome
from celestea_cli.manifest.home import Home
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Finding
from celestea_cli.store.journal import Entry, Operation, Status, read_operations


class RoundChanges(Struct, frozen=True):
    """What one round of one operation moved, removed and cut."""

    moved: dict[Path, Path]
    removed: set[Path]
    cut: Counter[Path]
    """Bytes, by the session's path."""


class OurChanges:
    def __init__(self, tracker: SessionTracker, since_ns: int) -> None:
        self._rounds = [_changes_of(entries, tracker, undone=undone) for entries, undone in _rounds_since(since_ns)]

    def fate_of(self, session: str) -> tuple[Path | None, int]:
        """Return where we left a session, which is None if we removed it, and how many bytes we cut."""
        if not self._rounds:
            return Path(session), 0
        path, cut = Path(os.path.realpath(session)), 0
        for changes in self._rounds:
            cut += changes.cut[path]
            around = (path, *path.parents)
            if source := next((folder for folder in around if folder in changes.moved), None):
                path = changes.moved[source] / path.relative_to(source)
            elif not changes.removed.isdisjoint(around):
                return None, cut
        return path, cut


def _rounds_since(since_ns: int) -> Iterator[tuple[list[Entry], bool]]:
    try:
        timed = [(_took_effect(operation, since_ns), operation) for operation in read_operations()[0]]
    except OSError:  # A journal that cannot be read explains nothing.
        return
    for when, operation in sorted(timed, key=lambda pair: pair[0]):
        if when >= since_ns:
            undone = operation.status in (Status.UNDOING, Status.UNDONE)
            for number in sorted({entry.round for entry in operation.entries}, reverse=undone):
                yield [entry for entry in operation.entries if entry.round == number], undone


def _took_effect(operation: Operation, since_ns: int) -> int:
    """Return when an operation or its undo took effect, or -1 if it was both made and undone since then."""
    if operation.status not in (Status.UNDOING, Status.UNDONE):
        return operation.started_ns
    return operation.folder.stat().st_mtime_ns if operation.started_ns < since_ns else -1


def _changes_of(entries: list[Entry], tracker: SessionTracker, *, undone: bool) -> RoundChanges:
    changes = RoundChanges({}, set(), Counter())
    for entry in entries:
        before, after = (entry.after, entry.before) if undone else (entry.before, entry.after)
        if entry.moved_to:
            source, target = (entry.moved_to, entry.path) if undone else (entry.path, entry.moved_to)
            changes.moved[source] = target
            continue
        if after.kind == "absent":
            changes.removed.add(entry.path)
        if owner := tracker.owner(entry.path):
            changes.cut[owner] += max(before.size - after.size, 0)
    return changes


class Loss(Struct, frozen=True):
    finding: Finding
    then: SessionMark
    now: SessionMark | None


class Census:
    """A home's sessions now, beside those that a baseline remembers."""

    def __init__(self, home: Home, tracker: SessionTracker, known: KnownHome) -> None:
        self._home, self._tracker, self._known = home, tracker, known
        self.present = {(mark.path, mark.name): mark for mark in tracker.marks(home)}
        self.losses: list[Loss] = []
        self.moves: dict[str, str] = {}
        self._newcomers = self.present.keys() - {(mark.path, mark.name) for mark in known.sessions}
        for then in known.sessions:
            now = self.present.get((then.path, then.name))
            if now is None or now.bytes < then.bytes:
                self._account_for(then, now)

    def _account_for(self, then: SessionMark, in_place: SessionMark | None) -> None:
        if in_place and _was_compacted(then, in_place):
            return
        left_at, cut = self._ours.fate_of(then.path)
        if self._tracker.was_discarded(self._home, then) or (left_at is None and in_place is None):
            return
        candidates = [in_place] if in_place else self._out_of_sight(then)
        for clue in (str(left_at), then.name, then.mark):
            candidates += [mark for mark in self._by_clue.get(clue, ()) if (mark.path, mark.name) in self._newcomers]
            if now := next((mark for mark in candidates if self._is_whole(then, mark, cut)), None):
                self._follow(then, now)
                return
        if candidates:
            self._follow(then, now := candidates[0])
            message = f"the session had {counted(then.bytes, 'byte')} at the baseline, and now has {now.bytes:,}"
            finding = generic_rules.SESSION_SHRUNK.at(Path(now.path), message, subject=now.name)
        else:
            message = f"the session {quoted(then.name)} is gone; it had {counted(then.bytes, 'byte')} at the baseline"
            finding = generic_rules.SESSION_VANISHED.at(Path(then.path), message, subject=then.name)
        self.losses.append(Loss(replace(finding, app=self._home.app.id), then, now))

    def _out_of_sight(self, then: SessionMark) -> list[SessionMark]:
        """Look for a session in its old place, whose folder the app's settings may no longer name."""
        now = self._tracker.mark_at(Path(then.path))
        return [replace(now, name=then.name)] if now else []

    def _is_whole(self, then: SessionMark, now: SessionMark, cut: int) -> bool:
        if now.path != then.path:  # The app may have moved it before we repaired it.
            _, cut_there = self._ours.fate_of(now.path)
            cut = max(cut, cut_there)
        return now.bytes + cut >= then.bytes or _was_compacted(then, now)

    def _follow(self, then: SessionMark, now: SessionMark) -> None:
        self._newcomers.discard((now.path, now.name))
        self.present[now.path, now.name] = now
        if now.path != then.path:
            self.moves[then.path] = now.path

    @cached_property
    def _ours(self) -> OurChanges:
        return OurChanges(self._tracker, self._known.taken_ns)

    @cached_property
    def _by_clue(self) -> dict[str, list[SessionMark]]:
        """The sessions in new places, by each thing that could show where they came from."""
        index = defaultdict(list)
        for now in sorted(self.present[key] for key in self._newcomers):
            for clue in {os.path.realpath(now.path), now.name, *self._tracker.earlier_digests(now)}:
                index[clue].append(now)
        return index


def _was_compacted(then: SessionMark, now: SessionMark) -> bool:
    return now.bytes > 0 and now.compaction not in ("", then.compaction)
