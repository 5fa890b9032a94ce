"""Read a bare transcript: one message after another."""

from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Conversation, Damage, Flaw, repeat_flaws
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.textlog import Line, read_values
from celestea_cli.apps.reasonix.formats.transcripts.v0 import flat_calls

MESSAGE_KEYS = ("role",)


def read_bare(path: Path, piped: bytes | None = None) -> Conversation:
    """Read a bare transcript's messages as they are stored. Raises OSError."""
    result = Conversation()
    places: list[tuple[int, int]] = []
    for value in read_values(path, MESSAGE_KEYS, piped):
        message = value if isinstance(value, Flaw) else read_message(value)
        if isinstance(message, Flaw):
            result.flaws.append(replace(message, position=len(result.messages)))
        elif isinstance(value, Line):
            result.messages.append(message)
            places.append((value.offset, value.number))
    result.flaws += repeat_flaws(path, result.messages, places)
    return result


def read_message(line: Line) -> Message | Flaw:
    try:
        message = gojson.decode(line.data, Message)
        if all(call.name for call in message.tool_calls):
            return message
        return replace(message, tool_calls=flat_calls(line.data, message.tool_calls))
    except gojson.GoError as error:
        return line.flaw(Damage.PAYLOAD, f"not a message: {error}")
