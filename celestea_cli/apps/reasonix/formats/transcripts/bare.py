"""Read a bare transcript: one message after another."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Conversation, Damage, Flaw, repeat_flaws
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.textlog import Line, read_values
from celestea_cli.apps.reasonix.formats.transcripts.v0 import flat_calls


def read_bare(path: Path, piped: bytes | None = None) -> Conversation:
    """Read a bare transcript's messages as they are stored. Raises OSError."""
    result = Conversation()
    places: list[tuple[int, int]] = []
    for entry in message_lines(path, piped):
        if isinstance(entry, Flaw):
            result.note(entry)
        else:
            line, message = entry
            result.messages.append(message)
            places.append((line.offset, line.number))
    result.flaws += repeat_flaws(path, result.messages, places)
    return result


def message_lines(path: Path, piped: bytes | None = None) -> Iterator[tuple[Line, Message] | Flaw]:
    """Yield each message with the text that holds it, and the flaws between them. Raises OSError."""
    for value in read_values(path, ("role",), piped):
        yield value if isinstance(value, Flaw) else _decoded(value)


def _decoded(line: Line) -> tuple[Line, Message] | Flaw:
    try:
        message = gojson.decode(line.data, Message)
        if not all(call.name for call in message.tool_calls):
            message = replace(message, tool_calls=flat_calls(line.data, message.tool_calls))
    except gojson.GoError as error:
        return line.flaw(Damage.PAYLOAD, f"not a message: {error}")
    return line, message
