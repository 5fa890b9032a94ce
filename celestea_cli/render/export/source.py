"""What every format of an export starts from."""

from collections.abc import Iterable

from msgspec import Struct

from celestea_cli.common.words import position
from celestea_cli.model.sessions import Item, Session, Skipped, Status, Voice
from celestea_cli.render.details import detail_words, updated_words
from celestea_cli.render.text import safe_block

HEADINGS = {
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


def gap_words(gap: Skipped) -> str:
    within = position(gap.line, gap.offset)
    place = f"{gap.path.name}, {within}" if within else gap.path.name
    return f"{place} was skipped: {gap.reason}"
