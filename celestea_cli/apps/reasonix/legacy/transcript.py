"""Read a transcript from whichever file holds its history."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.conversation import Conversation, Damage, Flaw, unreadable
from celestea_cli.apps.reasonix.legacy.bare import read_bare
from celestea_cli.apps.reasonix.legacy.dag import Dag
from celestea_cli.apps.reasonix.legacy.mending import as_loaded
from celestea_cli.apps.reasonix.legacy.schema1 import RECORD_TYPES, read_schema1
from celestea_cli.apps.reasonix.legacy.sidecars import EVENT_LOG, sidecar, stem_of
from celestea_cli.apps.reasonix.message import Message
from celestea_cli.formats.encoding import open_text
from celestea_cli.model.words import quoted

_PROBED_BYTES = 4096
_VERSION = re.compile(rb'\s*\{[^\n]*?"schema_version"\s*:\s*([0-9]{1,9})|\s*\{\s*"schema_version"\s*:\s*([0-9]{1,9})')
_TYPE = re.compile(rb'"type"\s*:\s*"(\w*)"')


class Head(Struct, frozen=True):
    id: str
    """Empty for a transcript that is no DAG."""
    name: str
    is_selected: bool
    messages: list[Message]


class Transcript(Struct, frozen=True):
    path: Path
    format: str
    """`jsonl`, `schema-1`, `schema-2`, or a later schema."""
    heads: list[Head]
    """The live ones, oldest first. There is always one, though a flaw may leave it empty."""
    flaws: list[Flaw]
    records: int = 0
    unreached: list[Message] = []

    @property
    def selected(self) -> Head:
        return next(head for head in self.heads if head.is_selected)


def log_schema(transcript: Path) -> int:
    """The schema of the event log that overrides this transcript, or 0 if none does."""
    start = b""
    with suppress(FileNotFoundError, NotADirectoryError):
        log = sidecar(transcript, EVENT_LOG)
        if not log.is_dir():
            with open_text(log) as text:
                start = text.stream.read(_PROBED_BYTES)
    version, kind = _VERSION.match(start), _TYPE.search(start)
    schema = int(version[1] or version[2]) if version else 0
    return 0 if schema == 1 and not (kind and kind[1].decode() in RECORD_TYPES) else schema


def format_of(schema: int) -> str:
    return f"schema-{schema}" if schema else "jsonl"


def read_transcript(path: Path) -> Transcript:
    """All that is readable, as the Desktop app would import it. The meta file is not read."""
    log, schema, records = sidecar(path, EVENT_LOG), 0, 0
    try:
        schema = log_schema(path)
        if schema == 2:
            return _from_dag(path, Dag(log))
        stored, records = read_schema1(log) if schema == 1 else (read_bare(path), 0)
    except OSError as error:
        stored = Conversation(flaws=[unreadable(Path(error.filename or path), error)])
    if schema > 2:  # The transcript is then only a cache, but it is all that can be read.
        stored.flaws.append(Flaw(Damage.UNSUPPORTED, log, f"schema {schema} is later than any known", 0, 1))
    messages = as_loaded(stored.messages, stem_of(path))
    for message_id, times in Counter(message.id for message in messages).most_common(1):
        if times > 1:
            reason = f"{times} messages have the id {quoted(message_id)}"
            stored.flaws.append(Flaw(Damage.SEQUENCE, log if schema == 1 else path, reason, position=len(messages)))
    return Transcript(path, format_of(schema), [Head("", "", True, messages)], stored.flaws, records)


def _from_dag(path: Path, dag: Dag) -> Transcript:
    selected = dag.selected()
    heads = [Head(head.id, head.name, head is selected, dag.messages(head)) for head in dag.live_heads()]
    flaws = (
        dag.flaws if heads else [*dag.flaws, Flaw(Damage.SEQUENCE, sidecar(path, EVENT_LOG), "every head is retired")]
    )
    return Transcript(path, format_of(2), heads or [Head("", "", True, [])], flaws, dag.records, dag.unreached())
