"""What must hold of each parser for any bytes. Each target comes with a sound input to start from."""

import hashlib
import io
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import zstandard

from celestea_cli.apps.celestea.formats.worker_table import DONE, RUNNING, ended_row, read_table
from celestea_cli.apps.reasonix.formats.stores.frames import HEADER, MAGIC, read_commits
from celestea_cli.apps.reasonix.formats.stores.records import CODEC, Commit
from celestea_cli.formats import jsontext
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import Encoding, open_text
from celestea_cli.formats.event_stream import Frame, read_frames
from celestea_cli.formats.json_edits import JsonEditor, Spans
from celestea_cli.formats.limits import LimitError
from celestea_cli.formats.salvage import find_records
from celestea_cli.formats.schema import Schema
from celestea_cli.model.plan import Splice

_ROW = b'{"type":"note","text":"whole"}'
_ROW_SHAPE = Schema({"type": "object", "required": ["type"]})


def _commit(seq: int) -> bytes:
    shared = {"schemaVersion": 4, "codec": CODEC}
    batch = shared | {"commitId": f"c{seq}", "firstSeq": seq, "eventCount": 1}
    begin = batch | {"recordType": "batch/begin", "operationId": "o", "operationHash": "h", "writerGeneration": 1}
    event = shared | {"recordType": "batch/event", "event": {"id": f"e{seq}", "seq": seq, "kind": "turn/start"}}
    texts = [json.dumps(record).encode() for record in (begin, event)]
    digest = hashlib.sha256(b"\0".join([*texts, b""])).hexdigest()
    texts.append(json.dumps(batch | {"recordType": "batch/end", "sha256": digest}).encode())
    return b"".join(HEADER.pack(MAGIC, len(body := zstandard.compress(text)), len(text)) + body for text in texts)


_FIRST, _LAST = _commit(1), _commit(3)


def frames(data: bytes) -> None:
    """Every byte is in one commit or one flaw, and the sound commits on both sides of any damage are found."""
    log = _FIRST + data + _LAST
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.frames")
        path.write_bytes(log)
        items = list(read_commits(path))
    position = 0
    for item in items:
        start, end = (item.offset, item.end) if isinstance(item, Commit) else item.lost or (0, 0)
        assert position == start < end
        position = end
    assert position == len(log)
    assert isinstance(items[0], Commit)
    assert isinstance(items[-1], Commit)


def salvage(data: bytes) -> None:
    """The pieces are rows that parse and do not overlap, and a whole row before any damage is kept."""
    line = _ROW + data.replace(b"\n", b"")
    try:
        pieces = find_records(line, _ROW_SHAPE).pieces
        values = [jsontext.parse(line[piece.start : piece.end]) for piece in pieces]
    except LimitError:
        return
    assert (pieces[0].start, pieces[0].end, pieces[0].doubtful) == (0, len(_ROW), False)
    assert all("type" in value for value in values)
    bounds = [bound for piece in pieces for bound in (piece.start, piece.end)]
    assert bounds == sorted(bounds)


def json_spans(data: bytes) -> None:
    """Each span parses to its value, and an edit of one member changes that member alone."""
    document = read_document(io.BytesIO(data))
    if document.fault or document.start or document.encoding is not Encoding.UTF8:
        return
    spans = Spans(data)
    pending: list[tuple[list[str | int], Any]] = [([], document.value)]
    while pending:
        keys, value = pending.pop()
        span = spans.find(jsontext.pointer_to(keys))
        assert span
        assert jsontext.parse(data[span.start : span.end]) == value
        members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        pending += [([*keys, key], member) for key, member in members]
    editor, fields = JsonEditor(document), document.fields
    for key in list(fields)[:3]:
        assert _edited(data, editor.remove("", key)) == {name: it for name, it in fields.items() if name != key}
        assert _edited(data, [editor.replace(jsontext.pointer_to([key]), [1])]) == fields | {key: [1]}
        assert _edited(data, [editor.add("", None, key + "+")]) == fields | {key + "+": None}


def _edited(data: bytes, splices: list[Splice]) -> Any:
    for splice in sorted(splices, reverse=True):
        data = data[: splice.start] + splice.new + data[splice.end :]
    return jsontext.parse(data)


def worker_table(data: bytes) -> None:
    """The lines hold every byte, and ending a worker changes only its status and the tokens given."""
    header = b"w0\tthen\tDONE\t\n"  # So that no row is taken for the mark of an encoding.
    table = read_table(io.BytesIO(header + data))
    if table.encoding is not Encoding.UTF8:
        return
    assert b"".join(line.data for line in table.lines) == header + data
    for line in table.lines:
        if (before := line.worker) and before.status == RUNNING:
            after = read_table(io.BytesIO(header + ended_row(line.data, DONE, {"ended": "now"}))).lines[1].worker
            assert after
            assert (after.wid, after.started_at, after.status) == (before.wid, before.started_at, DONE)
            assert after.tokens() == before.tokens() | {"ended": "now"}


def event_stream(data: bytes) -> None:
    """Each block with an event or data is one frame, which has the block's last event and all of its data."""
    stream = b": keep-alive\n" + data + b"\n\n"
    with open_text(io.BytesIO(stream)) as text:
        if text.encoding is not Encoding.UTF8:
            return
        found = [item for item in read_frames(text) if isinstance(item, Frame)]
    expected = []
    for block in stream.replace(b"\r\n", b"\n").split(b"\n\n"):
        events = re.findall(rb"(?m)^event(?:: ?(.*))?$", block)
        values = re.findall(rb"(?m)^data(?::(.*))?$", block)
        if events or values:
            event = events[-1].decode(errors="replace") if events else None
            expected.append((event, b"".join(value + b"\n" for value in values), True))
    assert [(frame.event, frame.data or b"", frame.finished) for frame in found] == expected


TARGETS: dict[str, tuple[Callable[[bytes], None], bytes]] = {
    "frames": (frames, _commit(2)),
    "salvage": (salvage, b'{"type":"torn","value":[{"type":"inner"},"\\u00e9' + _ROW),
    "json-spans": (json_spans, b'{"a/~": [1, {"b": null}], "\\u00e9": "x", "a/~": -1.5e3, "c": {}}'),
    "worker-table": (worker_table, b"w1\t2026-01-01_00:00:00Z\tRUNNING\tpid=1 ended=no a brief\r\n\nw2\tx\n"),
    "event-stream": (event_stream, b'event: text\ndata: {"seq":1}\r\ndata\nid: 1\n\nstray\nevent:x\n'),
}
