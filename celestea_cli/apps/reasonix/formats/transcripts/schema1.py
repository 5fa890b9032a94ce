"""Read a schema-1 event log: records that replace the history or append to it."""

import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Conversation, Damage, Flaw, repeat_flaws
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.textlog import Line, members_of, read_values
from celestea_cli.common.words import quoted

RECORD_TYPES = ("replace", "append")
NEWER_SCHEMAS = (3, 4, 5)
"""The versions of the records that 2.x mixes into such a log. They replace and append like any other."""
RECORD_KEYS = ("schema_version", "type")
USUAL_START = re.compile(rb'\s*\{\s*"schema_version"\s*:\s*([0-9]{1,9})\s*,\s*"type"\s*:\s*"(\w*)"')


class Header(Struct, kw_only=True):
    schema_version: int = 0
    type: str = ""


class Record(Header, kw_only=True):
    message_index: int = 0
    messages: tuple[Message, ...] | None = None


def read_schema1(path: Path, piped: bytes | None = None) -> tuple[Conversation, int]:
    """Return a schema-1 log's messages as stored, and its number of records. Raises OSError."""
    result, records, written_end = Conversation(), 0, 0
    messages = result.messages
    places: list[tuple[int, int]] = []
    for value in read_values(path, RECORD_KEYS, piped):
        records += isinstance(value, Line)
        record = value if isinstance(value, Flaw) else read_record(value)
        if isinstance(record, Flaw):
            result.note(record)
            record = _newer_record(value) or record
        if isinstance(record, Record) and isinstance(value, Line):
            # One lost record shifts every later index, and is reported once.
            if flaw := _refusal(value, record, written_end if record.message_index == written_end else len(messages)):
                result.note(flaw)
            if record.type == "replace":
                del messages[:], places[:]
            added = record.messages or ()
            written_end = len(added) + (record.message_index if record.type == "append" else 0)
            if not is_written_twice(record, messages):  # After a wrong index too, since these may be the only copy.
                messages += added
                places += [(value.offset, value.number)] * len(added)
    result.flaws += repeat_flaws(path, messages, places)
    return result, records


def read_record(line: Line) -> Record | Flaw:
    try:
        record = gojson.decode(line.data, Record)
    except gojson.GoError as error:
        return undecodable(line, error, 1, RECORD_TYPES)
    if record.schema_version != 1 or record.type not in RECORD_TYPES:
        return unknown(line, record)
    return record


def replacing_line(messages: list[Message]) -> bytes:
    return b'{"schema_version":1,"type":"replace","messages":%s}\n' % gojson.encode(messages)


def _newer_record(value: Line | Flaw) -> Record | None:
    with suppress(gojson.GoError):
        record = gojson.decode(value.data, Record) if isinstance(value, Line) else Record()
        if record.schema_version in NEWER_SCHEMAS and record.type in RECORD_TYPES and record.messages is not None:
            return record
    return None


def undecodable(line: Line, error: gojson.GoError, schema: int, types: tuple[str, ...]) -> Flaw:
    """Return the flaw of a line that does not decode. A later schema may reshape a field, which is no damage."""
    try:
        header = gojson.decode(line.data, Header)
    except gojson.GoError:
        header = Header()
    if header.schema_version > schema or (header.type and header.type not in types):
        return unknown(line, header)
    return line.flaw(Damage.PAYLOAD if schema == 1 else Damage.HOLE, f"not a record: {error}")


def unknown(line: Line, header: Header) -> Flaw:
    if not header.schema_version and not header.type:
        return line.flaw(Damage.PAYLOAD, "not a record: it has neither a version nor a type")
    reason = f"a record of schema {header.schema_version} and type {quoted(header.type)} is unknown in this log"
    return line.flaw(Damage.UNSUPPORTED, reason)


def is_written_twice(record: Record, history: list[Message]) -> bool:
    """Tell whether a record appends what the history already has at that very place."""
    start, added = record.message_index, list(record.messages or ())
    return record.type == "append" and 0 <= start < len(history) and history[start : start + len(added)] == added


def has_messages_first(data: bytes) -> bool:
    """Tell whether a record's messages precede its version or type, which a migration must know to stream them."""
    if USUAL_START.match(data):
        return False
    members = members_of(data)
    return "messages" in members and any(members[key].start > members["messages"].start for key in RECORD_KEYS)


def _refusal(line: Line, record: Record, expected: int) -> Flaw | None:
    if record.messages is None:
        damage, reason = Damage.PAYLOAD, "a record has no messages"
    elif record.type == "append" and record.message_index != expected:
        damage, reason = Damage.SEQUENCE, f"a record appends at message {record.message_index}, not {expected}"
    elif has_messages_first(line.data):
        damage, reason = Damage.PAYLOAD, "a record has its messages before its version or type"
    else:
        return None
    return Flaw(damage, line.path, reason, line.offset, line.number)
