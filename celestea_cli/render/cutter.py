"""Cut the masked excerpt that a search shows for a match."""

import re
from os.path import commonprefix

from msgspec import Struct

from celestea_cli.formats.masker import MASK, Masker
from celestea_cli.sessions.search import Excerpt, Query

_BEFORE = 36
_AFTER = 56
_LONGEST_MATCH = 200
_BREAKS = re.compile("[\t\n\r]")


class Cutter(Struct, frozen=True):
    """Cuts an excerpt around a match. It masks first, since half a key would no longer be recognised."""

    query: Query
    masker: Masker

    def __call__(self, text: str) -> Excerpt:
        masked = self.masker.mask(text)
        first = next(self.query.spans(masked), None) or _first_mask(text, masked)
        start = max(first[0] - _BEFORE, 0)
        end = min(first[1], first[0] + _LONGEST_MATCH) + _AFTER
        lead, trail = ("…" if start else ""), ("…" if end < len(masked) else "")
        shift = len(lead) - start
        highlights = []
        for left, right in self.query.spans(masked):
            if left >= end:
                break
            highlights.append((left + shift, min(right, end) + shift))
        shown = lead + _BREAKS.sub(" ", masked[start:end]) + trail
        return Excerpt(shown, highlights or [(first[0] + shift, first[1] + shift)])


def _first_mask(text: str, masked: str) -> tuple[int, int]:
    """Return the span of the first mask, which stands for a match that lay inside a secret."""
    start = len(commonprefix([text, masked]))  # noqa: RUF071 (not paths)
    return start, start + len(MASK)
