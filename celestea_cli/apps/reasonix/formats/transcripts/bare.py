"""Read a bare transcript: one message after another."""

from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Conversation, Damage, Flaw
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.textlog import read_values
from celestea_cli.apps.reasonix.formats.transcripts.repeats import repeat_flaws

MESSAGE_KEYS = ("role",)


def read_bare(path: Path, piped: bytes | None = None) -> Conversation:
    """The messages as stored. Raises OSError."""
    result = Conversation()
    places: list[tuple[int, int]] = []
    for value in read_values(path, MESSAGE_KEYS, piped):
        flaw = value if isinstance(value, Flaw) else None
        if not isinstance(value, Flaw):
            try:
                result.messages.append(gojson.decode(value.data, Message))
                places.append((value.offset, value.number))
            except gojson.GoError as error:
                flaw = value.flaw(Damage.PAYLOAD, f"not a message: {error}")
        if flaw:
            result.flaws.append(replace(flaw, position=len(result.messages)))
    result.flaws += repeat_flaws(path, result.messages, places)
    return result
