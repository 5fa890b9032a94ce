"""A conversation for reading, made piece by piece as its log is read."""

from collections.abc import Callable, Iterable, Iterator

from rich.cells import cell_len, set_cell_size
from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from celestea_cli.common.words import counted, located, sized
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.sessions import Item, Marker, Message, Part, Session, Skipped, Status, Voice
from celestea_cli.render.details import detail_words, updated_words
from celestea_cli.render.json_output import json_text
from celestea_cli.render.terminal import console
from celestea_cli.render.text import safe_block, safe_line
from celestea_cli.sessions.catalog import SessionHandle

_WIDEST = 110
_INDENT = 2
_LONGEST_STYLED = 50_000
_HEADINGS = {Voice.USER: ("You", "bold green"), Voice.ASSISTANT: ("Assistant", "bold blue")}
_FOLDS = {
    Voice.CALL: ("▸", "tool", "cyan"),
    Voice.RESULT: ("  ↳", "", "dim"),
    Voice.THINKING: ("·", "thinking", "magenta"),
    Voice.SYSTEM: ("·", "system", "yellow"),
}


class TranscriptPrinter:
    """Lays out a conversation. Only on a terminal is text wrapped and Markdown rendered."""

    def __init__(self, *, full: bool) -> None:
        self._console = console()
        self._styled = self._console.is_terminal
        self._width = min(self._console.width, _WIDEST)
        self._full = full
        self._speaker: Voice | None = None
        self._unseen: str | None = None
        self._messages = self._gaps = self._folded = 0

    def chunks(self, session: Session, items: Iterable[Item], cost: Callable[[], str | None]) -> Iterator[str]:
        yield from self._head(session)
        for item in items:
            if isinstance(item, Message):
                yield from self._message(item)
            elif isinstance(item, Marker):
                self._speaker = None
                yield self._line(f"── {item.text}", "red" if item.failed else "dim")
            else:
                self._gaps += 1
                place = located(item.path.name, item.line, item.offset)
                yield self._line(f"!! Gap at {place}: {item.reason}", "bold red")
        yield from self._foot(cost())

    def _head(self, session: Session) -> Iterator[str]:
        updated = updated_words(session)
        yield self._line(session.title or session.id, "bold")
        yield self._line(session.id, "cyan")
        yield self._line(" · ".join(filter(None, (session.app, session.model, updated, sized(session.bytes)))), "dim")
        if details := detail_words(session):
            yield self._line(" · ".join(f"{label}: {words}" for label, words in details.items()), "dim")
        if session.status is not Status.ACTIVE:
            reason = ": " + session.hidden_reason if session.hidden_reason else ""
            yield self._line(f"This session is {session.status}" + reason + ".", "yellow")

    def _foot(self, cost: str | None) -> Iterator[str]:
        yield "\n"
        yield self._line(counted(self._messages, "message") + (f" · session cost: {cost}" if cost else ""), "bold")
        if self._folded:
            yield self._line(f"{self._folded:,} folded; --full shows all of the text.", "dim")
        if self._gaps:
            yield self._line(f"{counted(self._gaps, 'gap')}; " + DOCTOR + " says what can be repaired.", "red")

    def _message(self, message: Message) -> Iterator[str]:
        self._messages += 1
        if message.unseen and message.unseen != self._unseen:
            yield self._line(f"!! Not shown in the app: {message.unseen}", "yellow")
        self._unseen = message.unseen
        for part in message.parts:
            yield from self._heading(part)
            # Masked while it is whole: a cut could leave half a secret that is no longer recognised.
            text = safe_block(part.text)
            if part.voice in _FOLDS:
                yield from self._aside(part, text)
            else:
                yield self._block(text, _INDENT, markdown=part.voice is Voice.ASSISTANT)

    def _heading(self, part: Part) -> Iterator[str]:
        speaker = part.voice if part.voice in (Voice.USER, Voice.SYSTEM) else Voice.ASSISTANT
        if speaker is self._speaker and speaker is not Voice.USER:
            if part.voice is Voice.ASSISTANT:
                yield "\n"
            return
        self._speaker = speaker
        yield "\n"
        if speaker in _HEADINGS:
            name, style = _HEADINGS[speaker]
            yield self._line(f"{name} ({part.label})" if speaker is Voice.USER and part.label else name, style)

    def _aside(self, part: Part, text: str) -> Iterator[str]:
        sign, unnamed, style = _FOLDS[part.voice]
        name = ("failed" if part.failed else "") if part.voice is Voice.RESULT else part.label or unnamed
        lead, style = " " * _INDENT + safe_line(f"{sign} {name}".rstrip()), "red" if part.failed else style
        if self._full:
            yield self._line(f"{lead} {part.label}" if part.voice is Voice.RESULT else lead, style)
            yield self._block(text, 3 * _INDENT, markdown=False)
            return
        lines = text.strip().count("\n") + 1
        gist, more = " ".join(text[: 8 * _WIDEST].split()), ""
        if len(text) > 8 * _WIDEST or cell_len(f"{lead} {gist}") > self._width:
            self._folded += 1
            more = f"… ({lines:,} lines)" if lines > 1 else "…"
            gist = set_cell_size(gist, max(self._width - cell_len(f"{lead} {more}"), 0)).rstrip()
        rest = f" {gist}{more}".rstrip()
        yield self._render(Text.assemble((lead, style), (rest, "dim"))) if self._styled else f"{lead}{rest}\n"

    def _block(self, text: str, indent: int, *, markdown: bool) -> str:
        if not text.strip():
            return ""
        if not self._styled or len(text) > _LONGEST_STYLED:
            return "".join(f"{' ' * indent}{line}\n" if line else "\n" for line in text.split("\n"))
        from celestea_cli.render.prose import Prose

        return self._render(Padding(Prose(text) if markdown else Text(text), (0, 0, 0, indent), expand=False))

    def _line(self, text: str, style: str) -> str:
        return self._render(Text(safe_line(text), style)) if self._styled else f"{safe_line(text)}\n"

    def _render(self, renderable: RenderableType) -> str:
        with self._console.capture() as capture:
            self._console.print(renderable, width=self._width)
        return capture.get()


def json_chunks(handle: SessionHandle, items: Iterable[Item]) -> Iterator[str]:
    """Yield a session as one JSON document, a message at a time, since a history may be larger than the memory."""
    skipped, unseen = [], []
    head = json_text({"session": handle.listed, "cost": handle.cost()})
    yield head.removesuffix("\n}") + ',\n  "messages": ['
    index = 0
    for item in items:
        if isinstance(item, Skipped):
            skipped.append(item)
        elif isinstance(item, Message):
            yield ("," if index else "") + f"\n{json_text(item.fields)}".replace("\n", "\n    ")
            if item.unseen:
                unseen.append({"message_index": index, "reason": item.unseen})
            index += 1
    yield "\n  ]," + json_text({"skipped": skipped, "unseen": unseen}).removeprefix("{") + "\n"
