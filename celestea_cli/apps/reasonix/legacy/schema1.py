"""Read a schema-1 event log: records that replace the history or append to it."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.reasonix import gojson
from celestea_cli.apps.reasonix.conversation import Conversation, Damage, Flaw
from celestea_cli.apps.reasonix.message import Message
from celestea_cli.apps.reasonix.textlog import Line, read_values

RECORD_TYPES = ("replace", "append")


class _Record(Struct, kw_only=True):
    schema_version: int = 0
    type: str = ""
    message_index: int = 0
    messages: tuple[Message, ...] | None = None


def read_schema1(path: Path) -> tuple[Conversation, int]:
    """The messages as stored, and the number of records. Raises OSError."""
    result, records = Conversation(), 0
    for value in read_values(path, ("schema_version", "type")):
        records += isinstance(value, Line)
        position = len(result.messages)
        if flaw := value if isinstance(value, Flaw) else _apply(value, result.messages):
            result.flaws.append(replace(flaw, position=position))
    return result, records


def _apply(line: Line, messages: list[Message]) -> Flaw | None:
    try:
        record = gojson.decode(line.data, _Record)
    except gojson.GoError as error:
        return line.flaw(Damage.PAYLOAD, f"not a record: {error}")
    if record.schema_version != 1 or record.type not in RECORD_TYPES:
        return line.flaw(Damage.UNSUPPORTED, "a record has an unknown version or type")
    expected = len(messages)
    if record.type == "replace":
        messages.clear()
    messages += record.messages or ()  # After a wrong index too, since these may be the only copy.
    if record.messages is None:
        return Flaw(Damage.PAYLOAD, line.path, "a record has no messages", line.offset, line.number)
    if record.type == "append" and record.message_index != expected:
        reason = f"a record appends at message {record.message_index}, not {expected}"
        return Flaw(Damage.SEQUENCE, line.path, reason, line.offset, line.number)
    return None
