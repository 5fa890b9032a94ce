"""What a search found: excerpts under the session that holds them."""

import re
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import Any

from msgspec import Struct

from celestea_cli.common.words import counted
from celestea_cli.formats.masker import MASK, Masker
from celestea_cli.model.sessions import Status
from celestea_cli.render.terminal import Page
from celestea_cli.sessions.search import Excerpt, Hits, Match, Query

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


def match_objects(results: Sequence[Hits]) -> list[dict[str, Any]]:
    return [
        {
            "app": hits.session.app,
            "session": hits.session.id,
            "title": hits.session.title,
            "status": hits.session.status,
            "message_index": match.index,
            "role": match.role,
            "excerpt": match.excerpt.text,
            "unseen": "; ".join(filter(None, (hits.unseen, match.unseen))) or None,
        }
        for hits in results
        for match in hits.matches
    ]


def print_matches(results: Sequence[Hits], searched: int) -> None:
    page = Page()
    for hits in results:
        if hits.matches:
            _print_session(page, hits)
    total, shown = sum(hits.total for hits in results), sum(len(hits.matches) for hits in results)
    if not total:
        page.line(f"No match in {counted(searched, 'session')}.")
        return
    sessions = sum(hits.total > 0 for hits in results)
    rest = f" Showing {shown:,}; --limit 0 shows all." if shown < total else ""
    page.paragraph(f"{counted(total, 'matching message')} in {sessions:,} of {counted(searched, 'session')}.{rest}")


def _print_session(page: Page, hits: Hits) -> None:
    session = hits.session
    day = session.updated.astimezone().strftime("%Y-%m-%d") if session.updated else ""
    status = "" if session.status is Status.ACTIVE else f"  {session.status}"
    title = f"  {session.title}" if session.title else ""
    page.line(
        (session.id, "bold cyan"), (title, "bold"), (f"  {session.app} {day}".rstrip(), "dim"), (status, "yellow")
    )
    if hits.unseen:
        page.paragraph(f"Not shown in the app: {hits.unseen}", 2, "yellow")
    reason = None
    for match in hits.matches:
        if match.unseen and match.unseen != reason:
            page.paragraph(f"Not shown in the app: {match.unseen}", 2, "yellow")
        reason = match.unseen
        place = "earlier" if match.index is None else f"#{match.index}"
        page.line((f"{'    ' if reason else '  '}{place} {match.speaker}: ", "dim"), *_highlighted(match))
    if more := hits.total - len(hits.matches):
        page.line((f"  and {more:,} more", "dim"))
    page.line()


def _highlighted(match: Match) -> Iterator[str | tuple[str, str]]:
    text, done = match.excerpt.text, 0
    for start, end in match.excerpt.highlights:
        yield text[done:start]
        yield text[start:end], "bold red"
        done = end
    yield text[done:]


def _first_mask(text: str, masked: str) -> tuple[int, int]:
    """Return the span of the first mask, which stands for a match that lay inside a secret."""
    start = len(commonprefix([text, masked]))  # noqa: RUF071 (not paths)
    return start, start + len(MASK)
