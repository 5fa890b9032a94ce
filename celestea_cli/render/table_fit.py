"""Fit a table to a terminal, so that no row wraps and no two rows look alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import count
from os.path import commonprefix

from rich.cells import cell_len, chop_cells

GAP = "  "
_LAST_WORD = re.compile(r"[A-Za-z0-9]{0,3}\Z")
_ROUNDS = 3
"""How often texts that still look alike are cut anew, at the place where they differ."""


def span(widths: Collection[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def narrow(widths: dict[int, int], among: Sequence[int], least: int, available: int) -> None:
    """Take cells from the widest of these columns, until the table fits or none is wider than `least`."""
    among = [index for index in among if index in widths]
    widths.update({index: min(widths[index], max(available, least)) for index in among})
    while among and span(widths.values()) > available and widths[widest := max(among, key=widths.__getitem__)] > least:
        widths[widest] -= 1


def blocks(widths: dict[int, int], available: int) -> list[list[int]]:
    """Group columns into tables that fit, to print one below the other. Each starts with the first column."""
    first, *others = widths
    groups = [[first]]
    for index in others:
        if len(groups[-1]) > 1 and span([widths[it] for it in (*groups[-1], index)]) > available:
            groups.append([first])
        groups[-1].append(index)
    return groups


def shortened(texts: Iterable[str], width: int) -> dict[str, str]:
    """Map each text to a label of at most `width` cells, which no other text has."""
    labels: dict[str, str] = {text: _start(text, width // 2) for text in texts}
    for attempt in range(_ROUNDS):
        alike = defaultdict(list)
        for text, label in labels.items():
            alike[label].append(text)
        for group in (it for it in alike.values() if len(it) > 1 or attempt == 0):
            shared = _LAST_WORD.sub("", commonprefix(group)) if len(group) > 1 else ""  # noqa: RUF071 (not paths)
            labels |= {text: _label(text, shared, width) for text in group}
    uses, numbers = Counter(labels.values()), count(1)
    for text, label in labels.items():
        if uses[label] > 1 and label != text:
            labels[text] = _start(label, width - len(mark := f"~{next(numbers)}")) + mark
    return labels


def _label(text: str, shared: str, width: int) -> str:
    """Cut a text, first in the start that it shares with others. A path keeps its end."""
    if cell_len(text) <= width:
        return text
    if not shared and not re.search(r"[/\\@]", text):
        return _start(text, width - 1) + "…"
    rest = text.removeprefix(shared)
    room = max(width // 2, width - cell_len(rest))
    lead = shared if cell_len(shared) <= room else _start(shared, room - 1) + "…"
    left = width - cell_len(lead)
    if cell_len(rest) <= left:
        return lead + rest
    return lead + _start(rest, left // 2) + "…" + _start(rest[::-1], (left - 1) // 2)[::-1]


def _start(text: str, width: int) -> str:
    start = chop_cells(text[: width * 4], width)[0] if text and width > 0 else ""
    return start if cell_len(start) <= width else ""
