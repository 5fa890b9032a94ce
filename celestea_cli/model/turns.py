"""A session's history as turns with digests of their content, and how two copies of one history line up.

Ids identify nothing across copies, since the apps renumber them. Turns that say the same are told apart by position.
"""

import hashlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise, takewhile
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.model.sessions import Message, Skipped, Voice


class Turn(Struct, frozen=True):
    """A question and all that answered it. One that was remembered by its digest alone is `Turn((digest,))`."""

    steps: tuple[int, ...]
    """The `step_digest` of each message, without those that the app adds or rewrites by itself. It is never empty."""
    rows: Sequence[Any] = ()
    """What the app needs to write the turn again. Shared code never looks inside."""
    compacted: bool = False
    """A compaction took it out of the conversation, and it is still on disk."""
    follows_compaction: bool = False
    """A compaction removed turns just before this one, and they may be on disk no longer."""

    @property
    def digests(self) -> list[int]:
        """The digest that the turn had after each of its steps."""
        return list(accumulate(self.steps, lambda digest, step: (digest * 1_000_003 + step) % (1 << 64)))

    @property
    def digest(self) -> int:
        return self.digests[-1]

    def covers(self, other: "Turn") -> bool:
        """Tell whether the other turn is this one, perhaps cut short or with messages missing."""
        steps = iter(self.steps)
        return all(step in steps for step in other.steps) or other.digest in self.digests


class History(Struct, frozen=True):
    turns: list[Turn]
    """In order, read past damage, with the compacted ones in their places."""
    skipped: Sequence[Skipped] = ()
    withdrawn: frozenset[int] = frozenset()
    """The steps that the user took back, as by a rewind. A turn that starts with one is no loss."""


class Pair(Struct, frozen=True):
    """One place in two histories that are lined up, with the turn that each has there."""

    held: Turn | None
    other: Turn | None
    is_compacted: bool = False
    """A compaction accounts for the other turn, if it is not held."""

    @property
    def gain(self) -> int:
        """The number of messages that only the other history has here."""
        if self.other is None or (self.held and self.held.covers(self.other)):
            return 0
        return max(len(self.other.steps) - len(self.held.steps if self.held else ()), 1)


class _ScrubbedStep(int):
    """The digest of a message in which `secrets scrub` replaced something. An older copy has another for it."""


def step_digest(content: bytes) -> int:
    kind = _ScrubbedStep if b"[masked]" in content else int
    return kind.from_bytes(hashlib.sha256(content).digest()[:8])


def steps_of(message: Message) -> list[int]:
    """Return the digest of what a person, the model or a tool said in a message. Text that the app put in has none."""
    said = [(part.voice.value, part.label, part.text) for part in message.parts if part.voice is not Voice.SYSTEM]
    return [step_digest(ascii(said).encode())] if said else []


def turns_of(messages: Iterable[tuple[Message, Any]]) -> list[Turn]:
    """Group messages, each given with its row, into turns that start where a person speaks."""
    groups: list[tuple[list[int], list[Any]]] = [([], [])]
    for message, row in messages:
        if groups[-1][0] and any(part.voice is Voice.USER for part in message.parts):
            groups.append(([], []))
        groups[-1][0].extend(steps_of(message))
        groups[-1][1].append(row)
    return [Turn(tuple(steps), rows) for steps, rows in groups if steps]


def lost_from(history: History, earlier: Sequence[Turn]) -> list[Turn]:
    """Return the earlier turns that a history lacks, wholly or in part, and that no compaction or rewind explains."""
    pairs = line_up(history.turns, [turn for turn in earlier if turn.steps[0] not in history.withdrawn])
    return [pair.other for pair in pairs if pair.other and pair.gain and not pair.is_compacted]


def holds_all(held: Sequence[Turn], other: Sequence[Turn]) -> bool:
    return len(_as_subsequence(held, other)) == len(other)


def merged(pairs: Iterable[Pair]) -> list[Turn]:
    """Return every turn of two histories once, in its fuller form."""
    turns = []
    for pair in pairs:
        if pair.held and pair.other and pair.gain:
            turns.append(replace(pair.held, steps=pair.other.steps, rows=pair.other.rows))
        elif pair.held:
            turns.append(pair.held)
        elif pair.other:
            turns.append(replace(pair.other, compacted=pair.is_compacted))
    return turns


def unglued(turns: Sequence[Turn], other: Sequence[Turn]) -> list[Turn]:
    """Give a turn the other copy's form if it has taken in the answer to a later question, which was lost."""
    openings, whole = Counter(turn.steps[0] for turn in (*turns, *other)), {turn.digest for turn in turns}
    places = {it.steps[0]: at for at, it in enumerate(other) if openings[it.steps[0]] == 2 and it.digest not in whole}
    mended = list(turns)
    for index, turn in enumerate(turns):
        if (at := places.get(turn.steps[0])) is not None and not other[at].covers(turn):
            lost = list(takewhile(lambda it: it.digest not in whole, islice(other, at + 1, None)))
            span = Turn(tuple(chain(other[at].steps, *(it.steps for it in lost))))
            if any(turn.steps[-1] == it.steps[-1] for it in lost) and span.covers(turn):
                mended[index] = replace(turn, steps=other[at].steps, rows=other[at].rows)
    return mended


def line_up(held: Sequence[Turn], other: Sequence[Turn]) -> list[Pair]:
    """Pair the turns of two copies. Where each has turns of its own, the other's come first, as the older ones."""
    matches = _as_subsequence(held, other) or list(_matches(held, other))
    if originals := dict(_scrubbed_forms(held, other, matches)):
        other = [originals.get(at, turn) for at, turn in enumerate(other)]
        matches = _as_subsequence(held, other) or list(_matches(held, other))
    pairs: list[Pair] = []
    for (last, other_last), (at, other_at) in pairwise([(-1, -1), *matches, (len(held), len(other))]):
        is_gap = any(turn.follows_compaction for turn in held[last + 1 : at + 1])
        pairs += [Pair(None, turn, is_gap or turn.compacted) for turn in other[other_last + 1 : other_at]]
        pairs += [Pair(turn, None) for turn in held[last + 1 : at]]
        if at < len(held):
            pairs.append(Pair(held[at], other[other_at], held[at].compacted))
    return pairs


def _scrubbed_forms(
    held: Sequence[Turn], other: Sequence[Turn], matches: Sequence[tuple[int, int]]
) -> Iterator[tuple[int, Turn]]:
    """Yield by position the other turns that are held in a scrubbed form, each with the steps that it has there."""
    for (last, other_last), (end, other_end) in pairwise([(-1, -1), *matches, (len(held), len(other))]):
        for turn in held[last + 1 : end]:
            kept = [(at, step) for at, step in enumerate(turn.steps) if not isinstance(step, _ScrubbedStep)]
            for place in range(other_last + 1, other_end) if len(kept) < len(turn.steps) else ():
                steps = other[place].steps
                shared = [step == steps[at] for at, step in kept if at < len(steps)]
                if all(shared) and (shared or len(steps) == len(turn.steps)):
                    yield place, replace(other[place], steps=turn.steps[: len(steps)] + steps[len(turn.steps) :])
                    other_last = place
                    break


def _as_subsequence(held: Sequence[Turn], other: Sequence[Turn]) -> list[tuple[int, int]]:
    """Match every one of the other turns, in order, or none. So a history that was merged lacks nothing afterwards."""
    matches: list[tuple[int, int]] = []
    for at, turn in enumerate(held):
        if len(matches) < len(other) and turn.covers(other[len(matches)]):
            matches.append((at, len(matches)))
    return matches if len(matches) == len(other) else []


def _matches(held: Sequence[Turn], other: Sequence[Turn]) -> Iterator[tuple[int, int]]:
    """Match the turns that occur once in each history, and from those outwards the repeated and the partial ones."""

    def is_alike(at: int, other_at: int) -> bool:
        return held[at].covers(other[other_at]) or other[other_at].covers(held[at])

    digests, other_digests = [turn.digest for turn in held], [turn.digest for turn in other]
    openings = Counter(turn.steps[0] for turn in other)
    sole = {turn.steps[0]: other_at for other_at, turn in enumerate(other) if openings[turn.steps[0]] == 1}
    whole = set(digests)
    for at, turn in enumerate(held):  # A turn that was cut short counts as its whole form, if that is plain.
        other_at = sole.get(turn.steps[0], -1)
        if other_at >= 0 and other_digests[other_at] not in whole and is_alike(at, other_at):
            digests[at] = other_digests[other_at]
    at = other_at = 0
    for end, other_end in [*_anchors(digests, other_digests), (len(held), len(other))]:
        while at < end and other_at < other_end and is_alike(at, other_at):
            is_after_gap = held[at].follows_compaction and not other[other_at].follows_compaction
            if is_after_gap and other_digests.count(digests[at]) > 1:
                break  # Of repeated turns, a compaction kept the last.
            yield at, other_at
            at, other_at = at + 1, other_at + 1
        if end == len(held):  # The copy may end in repeated turns that are held, after a hole.
            at = next((it for it in range(at, end) if held[it].follows_compaction), at)
            sizes = range(min(end - at, other_end - other_at), 1, -1)
            likely = (size for size in sizes if digests[at] == other_digests[-size])
            size = next((size for size in likely if digests[at : at + size] == other_digests[-size:]), 0)
            yield from zip(range(at, at + size), range(other_end - size, other_end), strict=True)
            return
        room, back = min(end - at, other_end - other_at), 0
        while back < room and is_alike(end - back - 1, other_end - back - 1):
            back += 1
        goes_on = end + 1 < len(held) and other_end + 1 < len(other) and is_alike(end + 1, other_end + 1)
        is_kept = any(turn.follows_compaction for turn in held[at : end + 2])
        # One like turn amid unlike ones on both sides was said twice, as "continue" is.
        if back or goes_on or is_kept or not room:
            yield from zip(range(end - back, end + 1), range(other_end - back, other_end + 1), strict=True)
            at, other_at = end + 1, other_end + 1


def _anchors(digests: Sequence[int], other_digests: Sequence[int]) -> list[tuple[int, int]]:
    """Return the longest run, in the order of both histories, of the turns that each has exactly once."""
    counts, other_counts = Counter(digests), Counter(other_digests)
    places = {digest: at for at, digest in enumerate(other_digests) if other_counts[digest] == 1 == counts[digest]}
    ends: list[tuple[int, int]] = []
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for match in ((at, places[digest]) for at, digest in enumerate(digests) if digest in places):
        length = bisect_left(ends, match[1], key=lambda end: end[1])
        before[match] = ends[length - 1] if length else None
        ends[length : length + 1] = [match]
    run = ends[-1:]
    while run and (previous := before[run[-1]]):
        run.append(previous)
    return run[::-1]
