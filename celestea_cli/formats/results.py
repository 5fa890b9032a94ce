"""Judge what a step would leave in a file, before the step is taken."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import Source, open_text
from celestea_cli.formats.limits import MAX_BYTES
from celestea_cli.formats.schema import Schema
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.formats.splices import edited_chunks, ordered_splices
from celestea_cli.manifest.spec import FileSpec
from celestea_cli.model.findings import Severity
from celestea_cli.model.plan import Append, Edit, Write
from celestea_cli.model.stamp import Stamp


def new_fault(step: Edit | Write | Append, spec: FileSpec) -> str | None:
    """Return the fault that a step would give to a JSON, TOML or JSONL file that has none.

    Of a log, only the lines that change are judged, and the others are read only if one of those is faulty.
    """
    is_judged = spec.format in ("json", "toml", "jsonl") and step.expects is not None
    if not is_judged or Stamp.of(step.path) != step.expects:  # The store refuses a file that has changed.
        return None
    schema = schema_of(spec)
    if spec.format != "jsonl":
        fault = _document_fault(io.BytesIO(b"".join(_result(step))), spec.format, schema)
        return fault if fault and not _document_fault(step.path, spec.format, schema) else None
    if fault := _first_fault(_changed_lines(step), schema):
        with open_text(step.path) as text:
            if not _first_fault(iter(partial(text.stream.readline, MAX_BYTES), b""), schema):
                return fault
    return None


def _result(step: Edit | Write | Append) -> Iterable[bytes]:
    if isinstance(step, Edit):
        return edited_chunks(step)
    if isinstance(step, Append):
        return [step.path.read_bytes(), step.data]
    return [step.content.read_bytes() if isinstance(step.content, Path) else step.content]


def _changed_lines(step: Edit | Write | Append) -> Iterator[bytes]:
    if not isinstance(step, Edit):
        yield from io.BytesIO(step.data if isinstance(step, Append) else b"".join(_result(step)))
        return
    yield from io.BytesIO(step.new_lines or b"")
    for splice in ordered_splices(step):
        yield from splice.new.split(b"\n")[1:-1]
    if step.splices:
        yield from _lines_at_seams(edited_chunks(step))


def _lines_at_seams(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the first and last line of each chunk, whole. Chunks part at each splice, so these hold its two ends."""
    line = b""
    for chunk in chunks:
        if (end := chunk.find(b"\n")) >= 0:
            yield line + chunk[:end]
            line = chunk[chunk.rfind(b"\n") + 1 :]
        elif len(line) <= MAX_BYTES:
            line += chunk
    yield line


def _first_fault(lines: Iterable[bytes], schema: Schema) -> str | None:
    for line in lines:
        with suppress(ValueError):
            if not line.strip() or schema.is_comment(line) or schema.accepts_text(line):
                continue
        if fault := _document_fault(io.BytesIO(line), "json", schema):
            return fault
    return None


def _document_fault(source: Source, syntax: str, schema: Schema) -> str | None:
    document = read_document(source, syntax)
    if document.fault:
        return document.fault.reason
    return next((it.message for it in schema.violations(document.value) if it.severity is not Severity.NOTE), None)
