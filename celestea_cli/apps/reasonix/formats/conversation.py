"""What reading a session gives, whatever its generation: its messages and their flaws."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.message import Message, Ref
from celestea_cli.common.words import quoted
from celestea_cli.formats.documents import fault_of


class Damage(Enum):
    TORN_TAIL = auto()
    """The last write never finished."""
    FALSE_TAIL = auto()
    """Damage that the app takes for a torn tail, so that it cuts off all that follows."""
    FRAME = auto()
    CHECKSUM = auto()
    SEQUENCE = auto()
    PAYLOAD = auto()
    CONTENT = auto()
    """An object of the content store is missing or altered."""
    CONTENT_INDEX = auto()
    """The object is sound, and only its index is not."""
    RECORD = auto()
    """A line of a text log is damaged."""
    HOLE = auto()
    """A line of a DAG is damaged, which the Desktop app skips and the CLI refuses."""
    ENCODING = auto()
    MANIFEST = auto()
    UNSUPPORTED = auto()
    """A version, codec or kind is unknown, and probably from a newer app."""
    UNKNOWN_KEY = auto()
    """A payload that was otherwise read has an unknown key, probably from a newer app too."""
    LOST_END = auto()
    """The log ends before an event that the app has noted elsewhere."""
    REPEATED_CALL = auto()
    BAD_ARGUMENTS = auto()
    UNREADABLE = auto()
    PAST_LIMIT = auto()


class Flaw(Struct, frozen=True):
    damage: Damage
    path: Path
    reason: str
    offset: int | None = None
    line: int | None = None
    lost: tuple[int, int] | None = None
    """The bytes, from and up to, that reading passed over."""
    position: int = 0
    """The number of messages that had been read by then."""


class Conversation(Struct):
    messages: list[Message] = []
    title: str = ""
    model: str = ""
    model_identity: str = ""
    flaws: list[Flaw] = []
    refs: dict[str, Ref] = {}
    """The content objects that it needs, by digest."""
    as_stored: dict[str, bytes] = {}
    """The JSON of each message that has keys unknown to us, by id."""

    @property
    def is_whole(self) -> bool:
        """Tell whether nothing is wrong but, at most, a last write that never finished."""
        return all(flaw.damage is Damage.TORN_TAIL for flaw in self.flaws)

    def has(self, *kinds: Damage) -> bool:
        return any(flaw.damage in kinds for flaw in self.flaws)

    def note(self, flaw: Flaw) -> None:
        """Add a flaw that follows the messages read so far."""
        self.flaws.append(replace(flaw, position=len(self.messages)))


def unreadable(path: Path, error: OSError) -> Flaw:
    return Flaw(Damage.UNREADABLE, path, fault_of(error).reason)


REPEATED_ID_REASON = "an earlier message also has the id"


def repeats(messages: Sequence[Message]) -> Iterator[int]:
    """Yield the position of each message whose id is taken. A receipt is folded into its turn, and needs no id."""
    seen = set[str]()
    for position, message in enumerate(messages):
        if not (message.local_only and message.decision_receipt):
            if message.id and message.id in seen:
                yield position
            seen.add(message.id)


def repeat_flaws(path: Path, messages: Sequence[Message], places: Sequence[tuple[int, int]]) -> Iterator[Flaw]:
    """Yield a flaw for each repeated id. `places` has the offset and the line of each message."""
    for position in repeats(messages):
        reason = f"{REPEATED_ID_REASON} {quoted(messages[position].id)}"
        yield Flaw(Damage.SEQUENCE, path, reason, *places[position], position=position)
