"""Find the least change that makes the app accept a damaged transcript or log. Good records stay byte for byte."""

from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw, repeats
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.textlog import (
    UNSEARCHED,
    Line,
    members_of,
    read_lines,
    read_values,
    split_values,
)
from celestea_cli.apps.reasonix.formats.transcripts.bare import message_lines
from celestea_cli.apps.reasonix.formats.transcripts.dag import MAIN, Entry, read_entry
from celestea_cli.apps.reasonix.formats.transcripts.schema1 import (
    RECORD_KEYS,
    has_messages_first,
    is_written_twice,
    read_record,
)
from celestea_cli.formats.json_edits import Span
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import Splice

# For each entry that points at a message: the key, and the field that it is read into.
_POINTERS = {"message": ("parent", "parent"), "rewind": ("to", "to"), "fork": ("from", "start")}


def salvage(path: Path, schema: int) -> list[Splice]:
    """Return the splices that mend a log, or with `schema` 0 a transcript. Raises InputError for a newer app's."""
    return list((_bare, _schema1, _dag)[schema](path))


def holds_whole_entry(path: Path, flaw: Flaw) -> bool:
    """Tell whether the damaged line of a DAG has or may have an entry in it, glued to the damage."""
    lines = (line for line in read_lines(path) if isinstance(line, Line) and line.number == flaw.line)
    values = (value for line in lines for value in split_values([line], RECORD_KEYS))
    return any(isinstance(value, Line) or value.reason == UNSEARCHED for value in values)


def _bare(path: Path) -> Iterator[Splice]:
    sound = []
    for entry in message_lines(path):
        if isinstance(entry, Flaw):
            yield from _cut(entry)
        else:
            sound.append(entry)
    for position in repeats([message for _, message in sound]):
        yield key_splice(sound[position][0], "id", "")


def _schema1(path: Path) -> Iterator[Splice]:
    history: list[Message] = []
    places: list[tuple[Line, int]] = []
    for value in read_values(path, RECORD_KEYS):
        record = value if isinstance(value, Flaw) else read_record(value)
        if isinstance(record, Flaw):
            yield from _cut(record)
        elif isinstance(value, Line) and is_written_twice(record, history):
            yield Splice(value.offset, value.offset + len(value.data))
        elif isinstance(value, Line):
            if record.type == "replace":
                del history[:], places[:]
            elif record.message_index != len(history):
                yield key_splice(value, "message_index", len(history))
            if record.messages is None:
                yield key_splice(value, "messages", [])
            if has_messages_first(value.data):
                # The later version and type stay, since a key repeated with its value is harmless.
                start = value.offset + value.data.index(b"{") + 1
                yield Splice(start, start, b'"schema_version":1,"type":%s,' % gojson.encode(record.type))
            history += record.messages or ()
            places += [(value, index) for index in range(len(record.messages or ()))]
    for line, index in (places[position] for position in repeats(history)):
        yield key_splice(line, "id", "", members_of(line.data, members_of(line.data)["messages"])[str(index)])


def _dag(path: Path) -> Iterator[Splice]:
    entries: list[tuple[Line, Entry]] = []
    first_loss: int | None = None
    for line in read_lines(path):
        if isinstance(line, Flaw):
            yield from _cut(line)
        elif not line.data.isspace():
            entry = read_entry(line)
            if isinstance(entry, Flaw):
                first_loss = line.offset if first_loss is None else first_loss
                yield from _cut_around_entries(line, entries)
            else:
                entries.append((line, entry))
    if first_loss is not None:
        yield from _relinked(entries, first_loss)


def _cut_around_entries(line: Line, entries: list[tuple[Line, Entry]]) -> Iterator[Splice]:
    """Cut the damage out of a line. Each entry in it is added to `entries`, and left on a line of its own."""
    position, filler = line.offset, b""
    for value in split_values([line], RECORD_KEYS):
        entry = value if isinstance(value, Flaw) else read_entry(value)
        if isinstance(entry, Flaw):
            _refuse_unknown(entry)
        elif isinstance(value, Line):
            entries.append((value, entry))
            yield Splice(position, value.offset, filler)
            position, filler = value.offset + len(value.data), b"\n"
    yield Splice(position, line.offset + len(line.data), filler)


def _relinked(entries: list[tuple[Line, Entry]], first_loss: int) -> Iterator[Splice]:
    """Point each entry that names a lost message at its head's leaf, or it would cut off all before it."""
    known = {"", *(entry.id for _, entry in entries if entry.type == "message")}
    leaves: dict[str, str] = {}
    stand_ins: dict[str, str] = {}
    latest = ""
    for line, entry in entries:
        if entry.type not in _POINTERS:
            continue
        key, field = _POINTERS[entry.type]
        head, target = entry.head or MAIN, getattr(entry, field)
        if target not in known and line.offset >= first_loss:
            target = stand_ins.setdefault(target, leaves.get(head, latest))
            yield key_splice(line, key, target)
        latest = entry.id if entry.type == "message" else latest
        leaves[entry.new_head if entry.type == "fork" else head] = entry.id if entry.type == "message" else target


def _cut(flaw: Flaw) -> Iterator[Splice]:
    _refuse_unknown(flaw)
    if flaw.lost:
        yield Splice(*flaw.lost)


def _refuse_unknown(flaw: Flaw) -> None:
    if flaw.damage in (Damage.UNSUPPORTED, Damage.PAST_LIMIT):
        raise InputError(f"line {flaw.line} may be sound ({flaw.reason})")


def key_splice(line: Line, key: str, value: object, container: Span | None = None) -> Splice:
    """Return the splice that sets a key of a record. A key that is absent is added at the end."""
    members = members_of(line.data, container)
    if span := members.get(key):
        return Splice(line.offset + span.start, line.offset + span.end, gojson.encode(value))
    end = line.offset + max(span.end for span in members.values())
    return Splice(end, end, b',"%s":%s' % (key.encode(), gojson.encode(value)))
