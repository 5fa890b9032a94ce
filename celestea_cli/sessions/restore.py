"""Decide which turns a conversation has lost, and have its app put them back."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.changes import HomeWriter
from celestea_cli.apps.session_restorer import Copy, Restoration, Standing
from celestea_cli.model.plan import Plan, Publish, StepError, joined
from celestea_cli.model.sessions import Skipped
from celestea_cli.model.turns import History, Pair, Turn, holds_all, line_up, merged, unglued
from celestea_cli.sessions.copies import Copies, Lineage

_BATCH = 50
_BATCH_BYTES = 8 << 20


class Restored(Struct, frozen=True):
    """What one source gave to one session."""

    app: str
    id: str
    source: Path
    messages: int
    turns: int
    original: str
    """The id that the conversation had. It differs from `id` if a new session holds the turns."""
    kind: str
    """What the source is, such as a backup or a recovery cache."""


class _Gain(Struct, frozen=True):
    copy: Copy
    messages: int
    turns: int


class _Batch(Struct):
    """Plans that wait to be applied as one. Those of small sessions go in thousands, unless each holds a lock."""

    plans: list[tuple[Plan, list[Restored]]] = []
    ids: list[str] = []
    size: int = 0
    guards: int = 0

    @property
    def is_full(self) -> bool:
        return len(self.plans) >= _BATCH and (self.size >= _BATCH_BYTES or self.guards >= _BATCH)

    def add(self, plan: Plan, rows: list[Restored], size: int) -> None:
        self.plans.append((plan, rows))
        insort(self.ids, rows[0].id)
        self.size += size
        self.guards += len(plan.guards)

    def concerns(self, name: str) -> bool:
        place = bisect_left(self.ids, name)
        return place < len(self.ids) and self.ids[place].startswith(name)


class Restore:
    """Restores conversations of one home, within one operation."""

    def __init__(self, copies: Copies, writer: HomeWriter, *, is_named: bool, as_new: bool) -> None:
        self.restored: list[Restored] = []
        self.skipped: list[Skipped] = []
        self._copies, self._writer, self._app, self._home = copies, writer, copies.restorer, copies.home
        self._is_named = is_named
        """The user named the sessions, and so wants back what they trashed or compacted too."""
        self._as_new = as_new
        self._batch = _Batch()

    def restore(self, lineages: Iterable[Lineage]) -> None:
        for lineage in lineages:
            if self._batch.is_full or self._batch.concerns(lineage.head.name):
                self._write_batch()
            self._restore_if_wanted(lineage)
        self._write_batch()

    def _restore_if_wanted(self, lineage: Lineage) -> None:
        head = lineage.head
        is_discarded = head.standing is Standing.TRASHED or (
            lineage.target is None and self._app.was_discarded(self._home, head)
        )
        if self._is_named or not is_discarded:
            try:
                self._restore(lineage)
            except StepError as error:
                self._writer.outcome.failures.append(f"{head.session.id} was not restored: " + str(error))

    def _restore(self, lineage: Lineage) -> None:
        target, copies = lineage.target, lineage.distinct_copies()
        history = self._app.read(target) if target and (copies or self._is_named) else History([])
        parted: list[Copy] = []
        turns, gains = self._gather(history, copies, parted if target and not self._as_new else None)
        if not turns and self._is_named:
            raise StepError("no turn of it was found; name a copy of the home with --from")
        if target is None or self._as_new:
            if gains or self._is_named:
                self._write_new(target, turns, gains, "as asked" if target else "")
            return
        if gains and not self._write_in_place(target, turns, gains):
            self._write_new(target, turns, gains, "since its own log cannot take them")
        elif not gains and not self._write_content(target, lineage.copies):
            self.skipped += history.skipped
        if parted:
            turns, gains = self._gather(replace(history, turns=turns), parted, None)
            self._write_new(target, turns, gains, "since both copies went on, and so have parted")
        if self._is_named and (restoration := self._app.plan_return(self._home, target)):
            self._carry_out(restoration, target, [_whole(target, _shown(history.turns))])

    def _gather(
        self, history: History, copies: Sequence[Copy], parted: list[Copy] | None
    ) -> tuple[list[Turn], list[_Gain]]:
        """Merge the copies into a history. Those that have parted from it go to `parted` instead, if that is given."""
        turns, gains = history.turns, []
        for copy in copies:
            other = self._app.read(copy)
            offered = unglued([turn for turn in other.turns if turn.steps[0] not in history.withdrawn], turns)
            pairs = line_up(unglued(turns, offered), offered)
            if not history.turns:  # With the session gone, its newest copy knows what was taken back.
                history = replace(history, withdrawn=history.withdrawn | other.withdrawn)
            pairs = list(map(_uncompacted, pairs)) if self._is_named else pairs
            lost = [pair.gain for pair in pairs if pair.gain and not pair.is_compacted]
            if lost and parted is not None and copy.standing is Standing.CONFLICT and _have_parted(pairs):
                parted.append(copy)
                continue
            turns = merged(pairs)
            if lost:
                gains.append(_Gain(copy, sum(lost), len(lost)))
                self.skipped += other.skipped
        return turns, gains

    def _write_in_place(self, target: Copy, turns: list[Turn], gains: Sequence[_Gain]) -> bool:
        if not self._home.may_change(target.session.path):
            raise StepError("it lies outside the home that was named; --as-new makes a session inside it")
        restoration = self._app.plan_merge(self._home, target, _shown(turns), [gain.copy for gain in gains])
        if restoration:
            self._carry_out(restoration, target, gains)
        return restoration is not None

    def _write_content(self, target: Copy, sources: Sequence[Copy]) -> bool:
        plan = self._app.plan_content(self._home, target, sources) if sources else Plan()
        if is_needed := bool(plan.steps) and self._home.may_change(target.session.path):
            self._carry_out(Restoration(target.session.id, (plan,)), target, [_Gain(sources[0], 0, 0)])
        return is_needed

    def _write_new(self, target: Copy | None, turns: list[Turn], gains: Sequence[_Gain], why: str) -> None:
        sources = [*([target] if target else []), *(gain.copy for gain in gains)]
        notes, original = self._writer.outcome.notes, sources[0].session.id
        if target and (holder := next(self._holders(target, turns, gains), None)):
            if self._is_named:
                notes.append(f"the turns of {original} are in {holder.session.id} already")
            return
        if gains or target:
            restoration = self._app.plan_new(self._home, _shown(turns), sources, is_gone=not (target or self._as_new))
            self._carry_out(restoration, sources[0], gains or [_whole(sources[0], _shown(turns))])
            if target:
                notes.append(f"the new session {restoration.id} holds all the turns of {original}, {why}")

    def _holders(self, target: Copy, turns: list[Turn], gains: Sequence[_Gain]) -> Iterator[Copy]:
        """Yield the other sessions that hold what a new one would add, as one that an earlier run made does."""
        wanted = [self._app.read(gain.copy).turns for gain in gains]
        wanted = [turns] if self._as_new and self._is_named else wanted
        for other in self._copies.sessions if wanted else ():
            is_wanted_anew = self._is_named and other.standing is Standing.TRASHED
            is_candidate = other is not target and not is_wanted_anew
            if is_candidate and all(holds_all(self._copies.outline(other), _shown(part)) for part in wanted):
                yield other

    def _carry_out(self, restoration: Restoration, origin: Copy, gains: Sequence[_Gain]) -> None:
        rows = [_row(restoration.id, origin, gain) for gain in gains]
        whole = joined(restoration.plans)
        # Each plan costs a look at the whole home, so those that touch only their session's folder go together.
        is_apart = all(isinstance(it, Publish) or it.path.is_relative_to(origin.session.path) for it in whole.steps)
        is_one = sum(bool(plan.steps) for plan in restoration.plans) == 1
        if is_apart and is_one and restoration.id == origin.name and not self._is_named:
            self._batch.add(whole, rows, max(copy.session.bytes for copy in (origin, *(it.copy for it in gains))))
            return
        for plan in restoration.plans:
            for path, reason in self._writer.apply(plan).items():
                raise StepError(f"cannot write {path}: {reason}")
        self.restored += rows if whole.steps else []

    def _write_batch(self) -> None:
        failed = self._writer.apply(joined(plan for plan, _ in self._batch.plans))
        self._writer.outcome.failures += [f"cannot write {path}: {reason}" for path, reason in failed.items()]
        for plan, rows in self._batch.plans:
            self.restored += rows if failed.keys().isdisjoint(step.path for step in plan.steps) else []
        self._batch = _Batch()


def _row(session_id: str, origin: Copy, gain: _Gain) -> Restored:
    copy = gain.copy
    kind = "backup" if copy.home.is_source else copy.kind or f"{copy.standing.name.lower()} copy"
    return Restored(copy.home.app.id, session_id, copy.session.path, gain.messages, gain.turns, origin.name, kind)


def _shown(turns: Sequence[Turn]) -> list[Turn]:
    return [turn for turn in turns if not turn.compacted]


def _whole(copy: Copy, turns: Sequence[Turn]) -> _Gain:
    return _Gain(copy, sum(len(turn.steps) for turn in turns), len(turns))


def _uncompacted(pair: Pair) -> Pair:
    """Make a turn that a compaction removed count as lost."""
    if pair.other and pair.held and pair.held.compacted:
        return Pair(None, replace(pair.other if pair.gain else pair.held, compacted=False))
    return replace(pair, is_compacted=False)


def _have_parted(pairs: Sequence[Pair]) -> bool:
    """Tell whether each side ends in turns of its own."""
    end = pairs[max((at + 1 for at, pair in enumerate(pairs) if pair.held and pair.other), default=0) :]
    return any(pair.held for pair in end) and any(pair.other for pair in end)
