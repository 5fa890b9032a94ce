"""Find text in the sessions of any app."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from unicodedata import normalize

from msgspec import Struct

from celestea_cli.common.parallel import Progress, spread
from celestea_cli.model.errors import UsageError
from celestea_cli.model.sessions import Marker, Session, Skipped, Status
from celestea_cli.sessions.catalog import SessionHandle
from celestea_cli.sessions.needs import needs_of
from celestea_cli.sessions.skim import Needs, may_hold, may_match

_NO_LONGER_THERE = "the message is no longer in the transcript"


class Query(Struct, frozen=True):
    pattern: re.Pattern[str]
    needs: Needs = ()

    @classmethod
    def parse(cls, text: str, *, regex: bool = False, case_sensitive: bool = False) -> "Query":
        if not text.strip():
            raise UsageError("the text to search for is empty")
        flags = re.MULTILINE if case_sensitive else re.MULTILINE | re.IGNORECASE
        source, constant = (text, text) if regex else _in_either_form(text)
        try:
            return cls(re.compile(source, flags), needs_of(re.compile(constant, flags)))
        except (re.error, OverflowError, RecursionError) as error:
            raise UsageError(f"that is not a regular expression: {error}") from None

    def is_in(self, text: str) -> bool:
        return may_match(text, self.needs) and any(self.spans(text))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        return (match.span() for match in self.pattern.finditer(text) if match[0])


def _in_either_form(text: str) -> tuple[str, str]:
    """Return a pattern that takes `é` as one character or as two, and one with such characters blanked out."""
    composed = normalize("NFC", text)
    forms = [(character, normalize("NFD", character)) for character in composed]
    if text not in (composed, "".join(apart for _, apart in forms)):
        return re.escape(text), re.escape(text)
    pattern = "".join(re.escape(one) if one == apart else f"(?:{one}|{re.escape(apart)})" for one, apart in forms)
    return pattern, re.escape("".join(one if one == apart else " " for one, apart in forms))


class Excerpt(Struct, frozen=True):
    text: str
    highlights: Sequence[tuple[int, int]]


class Match(Struct, frozen=True):
    """One message, title or error, however often it holds the text."""

    index: int | None
    """Among the messages of the transcript, from 0. None for all else."""
    role: str
    speaker: str
    """Empty for a title or an error, whose `role` says which it is."""
    excerpt: Excerpt
    unseen: str | None


class Hits(Struct):
    """What a search found in one session."""

    session: Session
    matches: list[Match] = []
    total: int = 0
    """Counts the matches that were not kept, too."""
    skipped: list[Skipped] = []

    @property
    def unseen(self) -> str | None:
        """Why the app does not show the session. Damage is left out: it hides only some messages."""
        if self.session.status in (Status.ACTIVE, Status.DAMAGED):
            return None
        return self.session.hidden_reason or f"the session is {self.session.status}"


def search_sessions(
    sessions: Sequence[SessionHandle],
    query: Query,
    cut: Callable[[str], Excerpt],
    keep: int | None,
    progress: Progress | None = None,
) -> list[Hits]:
    """Search the sessions in order, keeping the first `keep` matches of each. `cut` may run in another process."""
    weights = [handle.session.bytes for handle in sessions]
    results, done, total = {}, 0, sum(weights)
    for index, hits in spread(partial(_search_session, query, cut, keep), sessions, weights):
        results[index] = hits
        done += weights[index]
        if progress:
            progress(done, total)
    return [hits for index in range(len(sessions)) if (hits := results[index])]


def _search_session(
    query: Query, cut: Callable[[str], Excerpt], keep: int | None, handle: SessionHandle
) -> Hits | None:
    hits = Hits(handle.listed)

    def add(text: str, role: str, speaker: str = "", index: int | None = None, unseen: str | None = None) -> None:
        hits.total += 1
        if keep is None or hits.total <= keep:
            hits.matches.append(Match(index, role, speaker, cut(text), unseen))

    for kind, text in handle.source.headings(handle.home, handle.session).items():
        if text and query.is_in(text):
            add(text, kind)
    files = handle.source.plain_files(handle.home, handle.session)
    is_ruled_out = files and not may_hold(files, query.needs, handle.source.labels)
    for index, item in () if is_ruled_out else handle.source.searched(handle.home, handle.session, query.is_in):
        if isinstance(item, Skipped):
            hits.skipped.append(item)
        elif isinstance(item, Marker):
            if item.error and query.is_in(item.error):
                add(item.error, "error")
        elif part := next((part for part in item.parts if query.is_in(part.text)), None):
            role, speaker = str(item.fields.get("role", part.voice)), f"{part.voice} {part.label}".strip()
            add(part.text, role, speaker, index, item.unseen or (_NO_LONGER_THERE if index is None else None))
    if hits.total:
        hits.session = handle.described().listed
    return hits if hits.total or hits.skipped else None
