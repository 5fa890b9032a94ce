"""Read a transcript from whichever file holds its history."""

import io
import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Conversation, Damage, Flaw, unreadable
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.textlog import Line, read_values
from celestea_cli.apps.reasonix.formats.transcripts.bare import read_bare
from celestea_cli.apps.reasonix.formats.transcripts.dag import Dag
from celestea_cli.apps.reasonix.formats.transcripts.load_fixes import as_loaded
from celestea_cli.apps.reasonix.formats.transcripts.schema1 import (
    NEWER_SCHEMAS,
    RECORD_KEYS,
    RECORD_TYPES,
    USUAL_START,
    Header,
    read_schema1,
)
from celestea_cli.apps.reasonix.formats.transcripts.v0 import read_v0_log
from celestea_cli.apps.reasonix.layout import log_of, name_of
from celestea_cli.formats.encoding import open_text

_PROBED_BYTES = 4096
_MESSAGE_START = b'{"role":'


class Head(Struct, frozen=True):
    id: str
    """The head's id, which is empty for a transcript that is no DAG."""
    name: str
    is_selected: bool
    messages: list[Message]


class Transcript(Struct, frozen=True):
    format: str
    """One of `jsonl`, `schema-1` and `schema-2`, or a later schema."""
    heads: list[Head]
    """The live heads, oldest first. There is always one, though a flaw may leave it empty."""
    flaws: list[Flaw]
    unreached: list[Message] = []

    @property
    def selected(self) -> Head:
        return next(head for head in self.heads if head.is_selected)

    @property
    def has_messages(self) -> bool:
        return any(message.role for message in self.selected.messages)


def log_schema(transcript: Path) -> int:
    """Return the schema of the event log that overrides this transcript, or 0 if none does."""
    log = log_of(transcript)
    return schema_of_log(log) if os.path.isfile(log) else 0


def readable_schema(transcript: Path) -> int:
    """Return what `log_schema` does, or 0 for a log that cannot be read. Reading it will say what is wrong."""
    try:
        return log_schema(transcript)
    except OSError:
        return 0


def schema_of_log(log: Path, piped: bytes | None = None) -> int:
    """Return the schema of a log's first record, even a torn one; 0 if it is empty or foreign. Raises OSError."""
    with open_text(log if piped is None else io.BytesIO(piped)) as text:
        start = text.stream.read(_PROBED_BYTES)
    header = Header()
    if usual := USUAL_START.match(start):
        header = Header(schema_version=int(usual[1]), type=usual[2].decode())
    else:
        values = read_values(log, RECORD_KEYS, piped)
        first = next((it for it in values if isinstance(it, Line) or it.damage is not Damage.ENCODING), None)
        with suppress(gojson.GoError):
            header = gojson.decode(first.data, Header) if isinstance(first, Line) else header
    return 0 if header.schema_version == 1 and header.type not in RECORD_TYPES else max(header.schema_version, 0)


def format_of(schema: int) -> str:
    return f"schema-{schema}" if schema else "jsonl"


def read_transcript(path: Path) -> Transcript:
    """Read all that is readable of a transcript, as the Desktop app would import it. The meta file is not read."""
    log, schema = log_of(path), 0
    try:
        schema = log_schema(path)
        if schema == 2:
            dag = Dag(log)
            selected = dag.selected()
            heads = [Head(head.id, head.name, head is selected, dag.messages(head)) for head in dag.live_heads()]
            return Transcript(format_of(2), heads or [Head("", "", True, [])], dag.flaws, dag.unreached())
        stored = read_schema1(log)[0] if schema in (1, *NEWER_SCHEMAS) else Conversation()
        if schema != 1 and not stored.messages:
            stored = read_v0_log(log) if log == path else read_bare(path)
            if schema:  # The transcript is then only a cache, but it is all that can be read.
                stored.flaws.append(later_schema(log, schema))
    except OSError as error:
        stored = Conversation(flaws=[unreadable(Path(error.filename or path), error)])
    messages = as_loaded(stored.messages, name_of(path))
    return Transcript(format_of(schema), [Head("", "", True, messages)], stored.flaws)


def is_other_data(path: Path) -> bool:
    """Tell whether a file that is named like a transcript holds records of another kind, and no message."""
    with suppress(OSError):
        with open_text(path) as text:
            if text.stream.read(len(_MESSAGE_START)) == _MESSAGE_START or log_schema(path):
                return False
        messages = read_bare(path).messages
        return bool(messages) and not any(message.role for message in messages)
    return False


def later_schema(log: Path, schema: int) -> Flaw:
    return Flaw(Damage.UNSUPPORTED, log, f"schema {schema} is later than any known", 0, 1)
