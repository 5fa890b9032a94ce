"""Write sessions as a document, and never over a file that holds messages which have since been lost."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from importlib import import_module
from pathlib import Path

from msgspec import Struct

from celestea_cli.model.sessions import Item, Message, Skipped, Status
from celestea_cli.render.export.source import Transcript
from celestea_cli.render.terminal import say
from celestea_cli.render.text import concerning
from celestea_cli.sessions.catalog import SessionHandle
from celestea_cli.sessions.excerpts import Excerpt
from celestea_cli.store.atomic import write_file

# For each format: where its messages stand, and the lines there that may change although no message does.
_LAYOUTS = {
    "markdown": (r"(?ms)^- \*\*App:\*\*[^\n]*(.*)", r"# |- \*\*|\*\*(Gap|Note|Failed|Not shown in the app):\*\*"),
    "html": (r"(?ms)^</header>$(.*?)^</article>$", r'<p class="(gap|marker)|</?section|<h2><a '),
    "json": (r'(?ms)^ {6}"messages": \[$(.*?)^ {6}\]', r"\Z"),
}


class Form(StrEnum):
    MARKDOWN = "markdown"
    HTML = "html"
    JSON = "json"


class _FullerFileError(Exception):
    """Ends a write before it replaces the file."""


class Exporter(Struct):
    form: Form
    masked: bool
    excerpt: Excerpt = Excerpt()
    gaps: list[Skipped] = []
    failures: list[str] = []

    def can_read(self, sessions: Sequence[SessionHandle]) -> bool:
        """Tell whether any can be read. One with damage and no message is a failure, but an empty one is not."""
        unread = [(it, gaps) for it in sessions if (gaps := _gaps_if_empty(it))]
        self.failures += (f"nothing of {it.listed.id} could be read: {gaps[0].reason}" for it, gaps in unread)
        if len(unread) < len(sessions):
            return True
        self.gaps += (gap for _, gaps in unread for gap in gaps)
        return False

    def write(self, file: Path, sessions: Sequence[SessionHandle], *, may_lack_sessions: bool) -> bool:
        """Write one file, unless nothing can be read or it would cost messages that the file holds now."""
        if not self.can_read(sessions):
            return False
        try:
            write_file(file, self._checked(file, sessions, may_lack_sessions))
        except _FullerFileError:
            self.failures.append(
                f"{file} holds messages that can no longer be read, so it was kept; "
                "move it away, or give another -o, to export what is left"
            )
            return False
        return True

    def _checked(self, file: Path, sessions: Sequence[SessionHandle], may_lack_sessions: bool) -> Iterator[bytes]:
        earlier_gaps, size = len(self.gaps), 0
        for piece in map(str.encode, self.document(sessions)):
            size += len(piece)
            yield piece
        if not file.exists():
            return
        is_damaged = may_lack_sessions or len(self.gaps) > earlier_gaps or any(map(_is_suspect, sessions))
        if is_damaged or size < file.stat().st_size:  # A log that was cut at a line's end shows no damage.
            old = file.read_text(encoding="utf-8", errors="replace")
            # What an excerpt leaves out is no loss while the whole session can be exported again.
            jobs = (Exporter(self.form, self.masked, it) for it in dict.fromkeys((Excerpt(), self.excerpt)))
            new, *excerpts = ("".join(job.document(sessions)) for job in jobs)
            if all(_is_fuller(old, it, self.form) for it in (new, *excerpts)):
                if is_damaged or not _is_fuller(new, old, self.form):
                    raise _FullerFileError
                say(f"{file} held text that the new export lacks.")

    def document(self, sessions: Sequence[SessionHandle]) -> Iterator[str]:
        renderer = import_module(f"celestea_cli.render.export.as_{self.form}")  # Each has its own heavy imports.
        transcripts = (Transcript(it.listed, self.excerpt.of(self._items(it)), it.cost()) for it in sessions)
        yield from renderer.render(transcripts, masked=self.masked)

    def holds_a_turn(self, handle: SessionHandle) -> bool:
        items = handle.source.read_with_compacted(handle.home, handle.session)
        return any(isinstance(item, Message) for item in Excerpt(self.excerpt.turns).of(items))

    def _items(self, handle: SessionHandle) -> Iterator[Item]:
        with concerning(handle.session.home):
            for item in handle.source.read_with_compacted(handle.home, handle.session):
                if isinstance(item, Skipped):
                    self.gaps.append(item)
                yield item


def _gaps_if_empty(handle: SessionHandle) -> list[Skipped] | None:
    """Return the gaps of a session that has no message, or None if it has one."""
    gaps = []
    for item in handle.source.read_with_compacted(handle.home, handle.session):
        if isinstance(item, Message):
            return None
        if isinstance(item, Skipped):
            gaps.append(item)
    return gaps


def _is_suspect(handle: SessionHandle) -> bool:
    """Tell whether a session may have lost messages. A log that was emptied or taken away leaves no gap."""
    return handle.session.status in (Status.DAMAGED, Status.HIDDEN) or _gaps_if_empty(handle) is not None


def _is_fuller(old: str, new: str, form: str) -> bool:
    """Whether an old export has message lines that a new one lacks, even a longer one.

    An unknown layout goes by size.
    """
    if not re.search(_LAYOUTS[form][0], old):
        return len(old) > len(new)
    return bool(_message_lines(old, form) - _message_lines(new, form))


def _message_lines(document: str, form: str) -> Counter[str]:
    messages, changeable = _LAYOUTS[form]
    lines = (line for part in re.findall(messages, document) for line in part.split("\n"))
    return Counter(line.removesuffix(",") for line in lines if line and not re.match(changeable, line))
