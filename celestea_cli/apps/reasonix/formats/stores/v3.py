"""Read the `events.jsonl` of a v3 store: one commit a line, with its payloads inline."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from msgspec import Raw, Struct
from msgspec.structs import asdict

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw
from celestea_cli.apps.reasonix.formats.stores.records import PROTOTYPE_CODEC, Commit, Event, Record
from celestea_cli.apps.reasonix.formats.textlog import Line, read_lines


class _InlineEvent(Struct, kw_only=True):
    id: str = ""
    seq: int = 0
    kind: str = ""
    optional: bool = False
    required: bool = False
    payload: Raw = gojson.NO_RAW


class _Line(Record, kw_only=True):
    events: tuple[_InlineEvent, ...] = ()


def read_commits(path: Path, codec: str | None) -> Iterator[Commit | Flaw]:
    """Yield a v3 log's commits and flaws; a missing log is empty. With no `codec`, any will do. Raises OSError."""
    if not path.exists():
        return
    for line in read_lines(path):
        if isinstance(line, Flaw):
            yield line
        elif not line.data.endswith(b"\n"):  # The app ignores it even if it is whole.
            yield line.flaw(Damage.TORN_TAIL, "the last commit lacks its newline")
        else:
            yield _commit(line, codec)


def ends_in_whole_commit(path: Path, codec: str | None) -> bool:
    last = deque(read_lines(path), maxlen=1)
    return any(isinstance(line, Line) and isinstance(_commit(line, codec), Commit) for line in last)


def _commit(line: Line, codec: str | None) -> Commit | Flaw:
    try:
        record = gojson.decode(line.data, _Line)
    except gojson.GoError as error:
        return line.flaw(Damage.RECORD, f"not a commit: {error}")
    if record.schema_version != 3 or record.codec != (codec or record.codec):
        return line.flaw(Damage.UNSUPPORTED, "a commit has an unknown version or codec")
    numbers = [event.seq - record.first_seq for event in record.events]
    if record.record_type != "commit" or not record.can_begin or record.event_count != len(numbers):
        return line.flaw(Damage.SEQUENCE, "a commit is incomplete, or miscounts its events")
    if numbers != list(range(len(numbers))):
        return line.flaw(Damage.SEQUENCE, "a commit misnumbers its events")
    renamed = {"context/replace": "history/replace"} if record.codec == PROTOTYPE_CODEC else {}
    events = [Event(**asdict(event)) for event in record.events]
    for event in events:
        event.kind, event.payload = renamed.get(event.kind, event.kind), bytes(event.payload)
    return Commit(record, events, line.offset, line.offset + len(line.data), line.number)
