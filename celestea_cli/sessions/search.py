"""Find text in the sessions of any app."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from unicodedata import normalize

from msgspec import Struct

from celestea_cli.common.parallel import spread
from celestea_cli.model.errors import UsageError
from celestea_cli.model.sessions import Item, Marker, Message, Session, Skipped, Status
from celestea_cli.sessions.catalog import SessionHandle
from celestea_cli.sessions.skim import Probe, may_hold, probes_for

_NO_LONGER_THERE = "the message is no longer in the transcript"


class Query(Struct, frozen=True):
    pattern: re.Pattern[str]
    probes: Sequence[Probe] = ()

    @classmethod
    def parse(cls, text: str, *, regex: bool = False, case_sensitive: bool = False) -> "Query":
        if not text.strip():
            raise UsageError("the text to search for is empty")
        flags = re.MULTILINE if case_sensitive else re.MULTILINE | re.IGNORECASE
        if not regex:
            pattern, constant = _in_either_form(text)
            return cls(re.compile(pattern, flags), probes_for(constant))
        try:
            return cls(re.compile(text, flags))
        except (re.error, OverflowError, RecursionError) as error:
            raise UsageError(f"that is not a regular expression: {error}") from None

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        return (match.span() for match in self.pattern.finditer(text) if match[0])


def _in_either_form(text: str) -> tuple[str, str]:
    """Return a pattern that takes `é` as one character or as two, and the text with such characters blanked out."""
    composed = normalize("NFC", text)
    forms = [(character, normalize("NFD", character)) for character in composed]
    if text not in (composed, "".join(apart for _, apart in forms)):
        return re.escape(text), text
    pattern = "".join(re.escape(one) if one == apart else f"(?:{one}|{re.escape(apart)})" for one, apart in forms)
    return pattern, "".join(one if one == apart else " " for one, apart in forms)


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
    sessions: Sequence[SessionHandle], query: Query, cut: Callable[[str], Excerpt], keep: int | None
) -> list[Hits]:
    """Search the sessions in order, keeping the first `keep` matches of each. `cut` may run in another process."""
    weights = [handle.session.bytes for handle in sessions]
    results = dict(spread(partial(_search_session, query, cut, keep), sessions, weights))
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
        if text and any(query.spans(text)):
            add(text, kind)
    files = handle.source.plain_files(handle.home, handle.session)
    for index, item in _numbered(handle) if not files or may_hold(files, query.probes) else ():
        if isinstance(item, Skipped):
            hits.skipped.append(item)
        elif isinstance(item, Marker):
            if any(query.spans(item.error)):
                add(item.error, "error")
        elif part := next((part for part in item.parts if any(query.spans(part.text))), None):
            role, speaker = str(item.fields.get("role", part.voice)), f"{part.voice} {part.label}".strip()
            add(part.text, role, speaker, index, item.unseen or (_NO_LONGER_THERE if index is None else None))
    if hits.total:
        hits.session = handle.described().listed
    return hits if hits.total or hits.skipped else None


def _numbered(handle: SessionHandle) -> Iterator[tuple[int | None, Item]]:
    index, has_gaps = 0, False
    for item in handle.read():
        if isinstance(item, Message):
            yield index, item
            index += 1
        else:
            has_gaps |= isinstance(item, Skipped)
            yield None, item
    if has_gaps:
        yield from ((None, message) for message in handle.source.refused(handle.home, handle.session))
    for item in handle.source.earlier(handle.home, handle.session):
        yield None, item
