"""Find the remembered sessions that have vanished or lost turns with nothing to explain it."""

import os
from collections import Counter, defaultdict
from functools import cached_property, lru_cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.session_source import SessionMark, SessionTracker
from celestea_cli.common.words import counted, quoted
from celestea_cli.doctor.baseline import turn_codes
from celestea_cli.doctor.baseline.our_changes import Change, OurChanges
from celestea_cli.doctor.baseline.turn_codes import absent_from, codes_in
from celestea_cli.manifest.home import Home
from celestea_cli.model import generic_rules
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding


class Loss(Struct, frozen=True):
    finding: Finding
    kept: SessionMark
    """What the baseline goes on remembering until the loss is accepted."""
    now: SessionMark | None


class Census:
    """A home's sessions now, beside those that a baseline remembers."""

    def __init__(
        self, home: Home, tracker: SessionTracker, known: list[SessionMark], ours: OurChanges, jobs: int | None
    ) -> None:
        self._home, self._tracker, self._ours = home, tracker, ours
        self._measured = partial(turn_codes.measured, home.app, tracker, known=known, jobs=jobs)
        self._history = lru_cache(4)(partial(turn_codes.history_at, home.app, tracker))
        self.present = {(mark.path, mark.name): mark for mark in self._measured(list(tracker.marks(home)))}
        self.losses: list[Loss] = []
        self.moves: dict[str, str] = {}
        self._newcomers = self.present.keys() - {(mark.path, mark.name) for mark in known}
        for then in known:
            now = self.present.get((then.path, then.name))
            if now and now.turns is None:  # It cannot be read, which doctor reports, so nothing new is known.
                self.present[then.path, then.name] = then
            elif not (now and self._is_whole(then, now)):
                self._account_for(then, now)

    def _account_for(self, then: SessionMark, in_place: SessionMark | None) -> None:
        left_at, _ = self._ours.fate_of(then.path)
        if left_at is None and in_place is None:
            return
        candidates = [in_place] if in_place else self._out_of_sight(then)
        for clue in (str(left_at), then.name, then.mark):
            candidates += [mark for mark in self._by_clue.get(clue, ()) if (mark.path, mark.name) in self._newcomers]
            if now := next((mark for mark in candidates if self._is_whole(then, mark)), None):
                self._follow(then, now)
                return
        if self._tracker.was_discarded(self._home, then):
            return
        if now := next(iter(candidates), None):
            self._follow(then, now)
        missing = self._missing(then, now) if now else codes_in(then.turns) + codes_in(then.lost)
        restored = (it for it in self._written_by_us if it != now and not absent_from(self._history(it), missing))
        if not (missing and any(restored)):
            self.losses.append(self._loss(then, now, missing))

    def _loss(self, then: SessionMark, now: SessionMark | None, missing: list[str]) -> Loss:
        command = Command("sessions restore", self._tracker.restore_id(now or then), app=self._home.app.id)
        hint = "quit the app, then run " + command + ", adding --from DIR if a copy of your own holds the turns"
        hint += "; or accept the loss with --update-baseline"
        amount = counted(then.bytes, "byte") if then.turns is None else counted(len(missing), "turn")
        kept, fate = then, f"is gone; it had {amount}"
        if now and then.turns is None:
            fate = f"had {amount}, and now has {now.bytes:,}"
        elif now:
            kept, fate = replace(now, lost="".join(missing)), f"has lost {amount}"
        rule, mark = (generic_rules.SESSION_SHRUNK, now) if now else (generic_rules.SESSION_VANISHED, then)
        finding = rule.at(Path(mark.path), f"the session {quoted(mark.name)} {fate}", subject=mark.name, hint=hint)
        return Loss(finding, kept, now)

    def _out_of_sight(self, then: SessionMark) -> list[SessionMark]:
        """Look for a session in its old place, whose folder the app's settings may no longer name."""
        now = self._tracker.mark_at(Path(then.path))
        return self._measured([replace(now, name=then.name)]) if now else []

    def _is_whole(self, then: SessionMark, now: SessionMark) -> bool:
        if then.turns is not None:
            return not self._missing(then, now)
        cut = sum(max(it.cut, 0) for it in self._changes(then, now))
        return now.bytes + cut >= then.bytes or _was_compacted(then, now)

    def _missing(self, then: SessionMark, now: SessionMark) -> list[str]:
        """Return the turns that a session lacks. Once one was found lost, no later event explains it."""
        has_only_grown = (now.turns or "").startswith(then.turns or "")
        if has_only_grown and (now.turns == then.turns or not then.lost):
            return codes_in(then.lost)
        history = self._history(now)
        due = turn_codes.still_due(history, codes_in(then.turns))
        gone = absent_from(history, due)
        shows_compaction = any(turn.compacted or turn.follows_compaction for turn in history.turns)
        if gone and ((_was_compacted(then, now) and not shows_compaction) or self._is_our_doing(then, now, gone)):
            due = list((Counter(due) - Counter(gone)).elements())
        return absent_from(history, due + codes_in(then.lost))

    def _is_our_doing(self, then: SessionMark, now: SessionMark, gone: list[str]) -> bool:
        """Tell whether our changes account for every missing byte, and could have touched so many turns."""
        changes, steps = self._changes(then, now), turn_codes.steps_in(self._history(now))
        removed = sum(turn_codes.last_step(code) not in steps for code in gone)
        adds_up = now.bytes + sum(it.cut for it in changes) >= then.bytes
        return bool(changes) and adds_up and removed <= sum(it.reach for it in changes)

    def _changes(self, then: SessionMark, now: SessionMark) -> list[Change]:
        # The app may have moved the session before we repaired it.
        return self._ours.fate_of(then.path)[1] or self._ours.fate_of(now.path)[1]

    def _follow(self, then: SessionMark, now: SessionMark) -> None:
        self._newcomers.discard((now.path, now.name))
        self.present[now.path, now.name] = now
        if now.path != then.path:
            self.moves[then.path] = now.path

    @cached_property
    def _written_by_us(self) -> list[SessionMark]:
        """The sessions into which we may have restored another's turns."""
        return [mark for mark in self.present.values() if self._ours.fate_of(mark.path)[1]]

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
