"""Gather the copies of each conversation from a home and from copies of that home, across renames."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.session_restorer import Copy, SessionRestorer, Standing
from celestea_cli.manifest.home import Home
from celestea_cli.model.turns import Turn, holds_all, line_up

_BESIDE_A_SESSION = (Standing.REMNANT, Standing.CONFLICT)


class Lineage(Struct, eq=False):
    """All that is known of one conversation."""

    target: Copy | None
    """Its session in the home, unless that is gone."""
    copies: list[Copy] = []

    @property
    def head(self) -> Copy:
        return self.target or self.copies[0]

    def distinct_copies(self) -> list[Copy]:
        """Return the copies, newest first, without those that have the very bytes of another or of the session."""
        distinct = [self.target] if self.target else []
        for copy in sorted(self.copies, key=_age):
            if not any(_is_same(copy, other) for other in distinct):
                distinct.append(copy)
        return distinct[1:] if self.target else distinct


class Copies:
    """The copies in a home and in its sources, which are given newest first."""

    def __init__(self, restorer: SessionRestorer, home: Home, sources: Sequence[Home]) -> None:
        self.restorer, self.home = restorer, home
        own = _listed(restorer, home)
        self.sessions = [copy for copy in own if copy.standing not in _BESIDE_A_SESSION]
        # `--from` may name the home itself.
        paths = {copy.session.path for copy in own}
        self._sources = [
            [it for it in own if it.standing in _BESIDE_A_SESSION]
            if source is home
            else [it for it in _listed(restorer, source) if it.session.path not in paths]
            for source in sources
        ]
        self._names = {copy.name for copy in self.sessions}
        self._outlines: dict[int, list[Turn]] = {}

    def outline(self, copy: Copy) -> list[Turn]:
        """Return a copy's turns without their rows, as they were when first asked for."""
        if id(copy) not in self._outlines:
            self._outlines[id(copy)] = [replace(turn, rows=()) for turn in self.restorer.read(copy).turns]
        return self._outlines[id(copy)]

    def nameable(self) -> list[Copy]:
        """Return the sessions of the home, and the newest copy of each that only a source has."""
        others = {it.name: it for source in self._sources[::-1] for it in source[::-1] if it.name not in self._names}
        ids = {copy.session.id for copy in (*self.sessions, *others.values())}
        # A recovery copy or a conflict copy may be listed under an id of its own.
        beside = (it for source in self._sources for it in source if it.home is self.home and it.session.id not in ids)
        return [*self.sessions, *others.values(), *beside]

    def lineages(self, wanted: Sequence[Copy] | None = None) -> list[Lineage]:
        """Return every conversation, or only those of the wanted copies, for which few others need to be read."""
        lineages = [Lineage(copy) for copy in self.sessions]
        named: dict[str, list[Lineage]] = defaultdict(list)
        for session in lineages:
            named[session.head.name].append(session)
        names = {copy.name for copy in wanted or ()}
        for source in self._sources:
            there = {copy.name for copy in source}
            newcomers = [it for it in lineages if it.head.name not in there]
            of_session: dict[str, Lineage] = {}
            for copy in source:
                if copy.home is self.home:
                    own = (it for it in named[copy.name] if it.head.session.id == copy.session.id)
                    lineage = next(own, None) or next(iter(named[copy.name]), None)
                elif wanted is None or copy.name in names or (copy.name not in self._names and names - there):
                    lineage = of_session.get(copy.session.id) or self._lineage_of(copy, named[copy.name], newcomers)
                else:
                    continue
                if lineage is None:
                    lineages.append(lineage := Lineage(None))
                    named[copy.name].append(lineage)
                of_session[copy.session.id] = lineage
                lineage.copies.append(copy)
        if wanted is None:
            return lineages
        ids = set(map(id, wanted))
        return [it for it in lineages if not ids.isdisjoint(map(id, (it.target, *it.copies)))]

    def _lineage_of(self, copy: Copy, namesakes: Sequence[Lineage], newcomers: Iterable[Lineage]) -> Lineage | None:
        """Find a copy's conversation by its name where that proves it, and else by the turns that they share."""
        namesakes = sorted(namesakes, key=lambda it: it.head.session.id != copy.session.id)
        if namesakes and (_is_same(copy, namesakes[0].head) or (len(namesakes) == 1 and not copy.has_reusable_name)):
            return namesakes[0]
        turns, best, most = self.outline(copy), None, 0
        openings = {turn.steps[0] for turn in turns}
        for lineage in (*namesakes, *newcomers):
            held = self.outline(lineage.head)
            pairs = line_up(held, turns) if any(turn.steps[0] in openings for turn in held) else ()
            shared = sum(bool(pair.held and pair.other) for pair in pairs)
            # Two conversations may share a greeting, and a branch shares its parent's start.
            is_renamed = lineage.head.has_reusable_name and (shared > 1 or shared == len(held))
            if shared > most and (lineage in namesakes or is_renamed or holds_all(held, turns)):
                best, most = lineage, shared
            elif not best and lineage in namesakes and not (held and turns and copy.has_reusable_name):
                best = lineage
        return best


def _listed(restorer: SessionRestorer, home: Home) -> list[Copy]:
    return sorted(restorer.copies(home), key=lambda copy: copy.standing.value)


def _age(copy: Copy) -> tuple[float, bool]:
    return -copy.session.updated.timestamp() if copy.session.updated else 0, copy.standing is Standing.REMNANT


def _is_same(copy: Copy, other: Copy) -> bool:
    with suppress(OSError):
        if copy.files and len(copy.files) == len(other.files):
            pairs = zip(copy.files, other.files, strict=True)
            return all(os.path.samefile(*pair) or filecmp.cmp(*pair, shallow=False) for pair in pairs)
    return False
