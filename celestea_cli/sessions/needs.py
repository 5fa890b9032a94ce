"""Work out from a regular expression what every match of it must hold."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from re import _compiler, _parser  # type: ignore[attr-defined]  # Only `re` can say how it reads a pattern.
from typing import Any

from celestea_cli.sessions.skim import BREAK_BYTE, MOST_NEEDS, Needs, Probe, bytes_of, run_probe, word_probes

_MOST_CHOICES = 16
_ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "IN", "ANY")
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")

_Node = tuple[Any, Any]


def needs_of(pattern: re.Pattern[str]) -> Needs:
    """Return the most telling needs of a pattern. What is not understood in it needs nothing."""
    try:
        return _best(_needs(_parser.parse(pattern.pattern, pattern.flags), pattern.flags))
    except RecursionError:
        return []


def _best(groups: Iterator[Sequence[Probe]]) -> Needs:
    return sorted(groups, key=lambda group: -min(probe.selectivity for probe in group))[:MOST_NEEDS]


def _needs(nodes: Sequence[_Node], flags: int) -> Iterator[Sequence[Probe]]:
    for is_text, row in groupby(nodes, lambda node: node[0].name == "LITERAL"):
        if is_text:
            yield from ([probe] for probe in word_probes("".join(chr(code) for _, code in row)))
    if any(kind.name != "LITERAL" for kind, _ in nodes):
        yield from ([probe] for probe in _run_probes(nodes, flags))
    for kind, value in nodes:
        if kind.name == "SUBPATTERN" and not any(value[1:3]):  # Those two are flags of the group's own.
            yield from _needs(value[3], flags)
        elif kind.name in _REPEATS and value[0] and not _run(kind, value, flags):
            yield from _needs(value[2], flags)
        elif kind.name == "BRANCH" and len(value[1]) <= _MOST_CHOICES:
            choices = [_best(_needs(choice, flags)) for choice in value[1]]
            if all(choices):
                yield [probe for groups in choices for probe in groups[0]]


def _run_probes(nodes: Sequence[_Node], flags: int) -> Iterator[Probe]:
    r"""Yield a probe for each repeated class, and for each row of classes: `\d{3}-\d+` needs five of `[\d-]`."""
    runs = [_run(kind, value, flags) for kind, value in nodes]
    yield from (run_probe(*run) for run in runs if run and run[1] > 1)
    for is_word, row in groupby(runs, lambda run: run and BREAK_BYTE not in run[0]):
        members, lengths = zip(*filter(None, row), strict=True) if is_word else ((), ())
        if sum(lengths):
            yield run_probe(frozenset().union(*members), sum(lengths))


def _run(kind: Any, value: Any, flags: int) -> tuple[frozenset[int], int] | None:
    """Return the bytes that a node takes and its least number of characters, if it only repeats one class."""
    least = 1
    if kind.name in _REPEATS and len(value[2]) == 1:
        least, (kind, value) = value[0], value[2][0]
    if kind.name not in _ONE_CHARACTER:
        return None
    return bytes_of(_compiler.compile(_parser.SubPattern(_parser.State(), [(kind, value)]), flags)), least
