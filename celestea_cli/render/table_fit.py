"""Fit a table to a terminal, so that no row wraps and no two rows look alike."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from os.path import commonprefix, isabs

from rich.cells import cell_len, chop_cells

GAP = "  "
_PATH_OR_ID = re.compile(r"[/\\@]")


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
    labels = {text: text for text in texts}
    forks, alike = dict(_forks(sorted(labels))), list(labels)
    # Texts that still look alike keep fewer characters after each fork, which leaves room for more forks.
    for least in (4, 1, 0):
        labels |= {text: _label(text, forks[text], width, least) for text in alike}
        uses = Counter(labels.values())
        alike = [text for text, label in labels.items() if uses[label] > 1 and label != text]
    for number, text in enumerate(alike, 1):
        labels[text] = _start(labels[text], width - len(mark := f"~{number}")) + mark
    return labels


def _forks(texts: list[str]) -> Iterator[tuple[str, list[int]]]:
    """Yield each of these sorted texts with the places at which others part from it."""
    groups: list[tuple[list[str], list[int]]] = [(texts, [])] if texts else []
    while groups:
        group, places = groups.pop()
        if len(group) == 1:
            yield group[0], places
            continue
        at = len(commonprefix([group[0], group[-1]]))  # noqa: RUF071 (not paths)
        groups += [(list(part), [*places, at]) for _, part in groupby(group, itemgetter(slice(at, at + 1)))]


def _label(text: str, forks: list[int], width: int, least: int) -> str:
    """Cut a text to its start and its last forks, as many as fit with a reach of `least` characters."""
    if cell_len(text) <= width:
        return text
    if _PATH_OR_ID.search(text):  # It is not read but matched, for which every fork counts.
        least = min(least, 1)
    elif max(forks, default=0) < len(start := _start(text, width - 1)):
        return start + "…"
    forks = [place for place in forks[-width:] if place]
    while len(forks) > 1 and cell_len(_around(text, forks, least)) > width:
        del forks[0]
    reach = bisect_right(range(1, width // 2), width, key=lambda it: cell_len(_around(text, forks, it)))
    room = width - cell_len(_around(text, forks, reach))
    spare = bisect_right(range(1, room + 1), width, key=lambda it: cell_len(_around(text, forks, reach, it)))
    return _start(_around(text, forks, reach, spare), width)


def _around(text: str, forks: list[int], reach: int, spare: int = 0) -> str:
    """Keep what is within reach of a text's start and forks. A path keeps its end, and little of its start."""
    head, tail = (1, reach + spare) if isabs(text) else (reach * 2 + spare + 1, reach)
    spans = [(place - (reach + 1) // 2, place + reach + 1) for place in forks]
    spans.append((len(text) - (tail if _PATH_OR_ID.search(text) else 0), len(text)))
    label, done = text[:head], head
    for start, end in sorted(spans):
        label += text[done:end] if start <= done else "…" + text[start:end]
        done = max(done, end)
    return label


def _start(text: str, width: int) -> str:
    start = chop_cells(text[: width * 4], width)[0] if text and width > 0 else ""
    return start if cell_len(start) <= width else ""
