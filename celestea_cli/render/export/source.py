"""What every format of an export starts from."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from celestea_cli.common.words import position
from celestea_cli.model.sessions import Item, Marker, Message, Session, Status, Voice
from celestea_cli.render.details import detail_words, updated_words
from celestea_cli.render.text import safe_block

_HEADINGS = {
    Voice.USER: "User",
    Voice.ASSISTANT: "Assistant",
    Voice.THINKING: "Reasoning",
    Voice.SYSTEM: "System",
    Voice.CALL: "Tool call",
    Voice.RESULT: "Tool result",
}


class Transcript(Struct, frozen=True):
    session: Session
    items: Iterable[Item]
    cost: str | None = None

    @property
    def title(self) -> str:
        return self.session.title or self.session.id

    def facts(self) -> dict[str, str]:
        session = self.session
        status = ": ".join(filter(None, (session.status, session.hidden_reason)))
        facts = {
            "App": session.app,
            "Session": session.id,
            "Workspace": session.workspace,
            "Model": session.model,
            **detail_words(session),
            "Updated": updated_words(session),
            "Cost": self.cost,
            "Status": None if session.status is Status.ACTIVE else status,
        }
        return {name: value for name, value in facts.items() if value}


class Cleaner(Struct, frozen=True):
    """Spells out control characters, and masks secrets if it is to."""

    masked: bool

    def block(self, text: str) -> str:
        return safe_block(text, masked=self.masked)

    def line(self, text: str) -> str:
        return " ".join(self.block(text).split())


class Block(Struct):
    """A part of a message, a marker or a gap. Its texts are clean, but not yet escaped."""

    kind: str
    text: str
    heading: str = ""
    label: str = ""
    failed: bool = False
    call_id: str = ""
    result: "Block | None" = None


def blocks_of(items: Iterable[Item], clean: Cleaner) -> Iterator[Block]:
    unseen = None
    for item in items:
        if isinstance(item, Message):
            if item.unseen and item.unseen != unseen:
                yield Block("gap", clean.line(item.unseen), "Not shown in the app")
            unseen = item.unseen
            for part in item.parts:
                text, label = clean.block(part.text), clean.line(part.label)
                yield Block(part.voice, text, _HEADINGS[part.voice], label, part.failed, part.call_id)
        elif isinstance(item, Marker):
            yield Block("marker", clean.line(item.text), "Failed" if item.failed else "Note", failed=item.failed)
        else:
            place = ", ".join(filter(None, (item.path.name, position(item.line, item.offset))))
            yield Block("gap", clean.line(f"{place} was skipped: {item.reason}"), "Gap")
