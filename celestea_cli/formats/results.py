"""Judge what a step would leave in a file, before the step is taken."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import Source, open_text
from celestea_cli.formats.jsonl import Damaged, Parsed, is_plainly_sound, judge_line
from celestea_cli.formats.limits import MAX_BYTES
from celestea_cli.formats.schema import Schema
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.formats.splices import edited_chunks, ordered_splices
from celestea_cli.manifest.spec import FileSpec
from celestea_cli.model.findings import Severity
from celestea_cli.model.plan import Append, Edit, Write
from celestea_cli.model.stamp import Stamp

_SYNTAX = "syntax"
_INDEX = re.compile(r"/\d+\b")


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


def added_fault(old: bytes | None, new: bytes, spec: FileSpec) -> str | None:
    """Word the first fault of a file's new content that its old content lacks. Faults that it had may stay."""
    if spec.format not in ("json", "toml", "jsonl") or not (faults := list(_faults(new, spec))):
        return None
    had = Counter(kind for kind, _ in _faults(old, spec)) if old is not None else Counter()
    if spec.format != "jsonl" and _SYNTAX in had:  # What else was wrong with it is unknown.
        return None
    lines = set(io.BytesIO(old or b""))
    had.subtract(kind for kind, _ in faults)
    added = [words for kind, words in faults if had[kind] < 0]
    new_lines = {f"line {number}" for number, line in enumerate(io.BytesIO(new), 1) if line not in lines}
    return next((words for words in added if words.partition(":")[0] in new_lines), added[0] if added else None)


def _faults(data: bytes, spec: FileSpec) -> Iterator[tuple[str, str]]:
    """Yield the kind and the wording of each fault. A kind has no index in it, since items and lines shift."""
    schema = schema_of(spec)
    if spec.format != "jsonl":
        document = read_document(io.BytesIO(data), spec.format)
        yield from [(_SYNTAX, str(document.fault))] if document.fault else _violations(document.value, schema)
        return
    with open_text(io.BytesIO(data)) as text:
        for number, line in enumerate(text.stream, 1):
            verdict = None if is_plainly_sound(line, schema) else judge_line(line, schema)
            if isinstance(verdict, Damaged):
                yield _SYNTAX, f"line {number}: {verdict.reason}"
            elif isinstance(verdict, Parsed):
                yield from ((kind, f"line {number}: {words}") for kind, words in _violations(verdict.value, schema))


def _violations(value: Any, schema: Schema) -> Iterator[tuple[str, str]]:
    for violation in schema.violations(value):
        if violation.severity is not Severity.NOTE:
            yield violation.breach.name + _INDEX.sub("/", violation.pointer), violation.message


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
