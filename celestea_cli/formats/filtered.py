"""Turn what a filter printed, or an editor saved, into a file's new text."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from celestea_cli.formats import jsontext
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.json_edits import encode
from celestea_cli.formats.limits import TOO_DEEP, LimitError
from celestea_cli.formats.rewrites import is_same, origins, rewritten
from celestea_cli.model.errors import InputError

_START = re.compile(r"[^ \t\r\n]")
_Line = tuple[bytes, Any]
"""A line with its value. One that is no record has its own bytes as its value."""


def text_after(old: bytes, result: bytes, syntax: str, *, as_typed: bool) -> bytes:
    """Return the text to save, which is `old` if the value is the same. Raise InputError if `result` does not parse.

    What a person typed is kept as it is. Of a filter's JSON only the changed values are, since a filter respells all.
    """
    if result == old or not (old.strip() or result.strip()):
        return old
    if not result.strip():
        raise InputError("it is empty")
    if syntax == "jsonl":
        return _lines_after(old, result, lossy=not as_typed)
    before, after = (read_document(io.BytesIO(text), syntax) for text in (old, result))
    if after.fault:
        raise InputError(str(after.fault))
    if as_typed or before.fault:
        return result
    if syntax == "json":
        return rewritten(old, before.value, after.value, lossy=True)
    return old if is_same(before.value, after.value, lossy=False) else result


def _lines_after(old: bytes, result: bytes, *, lossy: bool) -> bytes:
    before = [(line, _value_of(line)) for line in io.BytesIO(old) if line.strip()]
    after = list(_records(result, {value for _, value in before if isinstance(value, bytes)}))
    old_values, new_values = ([value for _, value in lines] for lines in (before, after))
    if is_same(old_values, new_values, lossy=lossy):
        return old
    ending = b"\r\n" if old.partition(b"\n")[0].endswith(b"\r") else b"\n"
    lines = []
    for index, (text, value) in zip(origins(old_values, new_values), after, strict=True):
        if index is not None and isinstance(value, dict | list) and not isinstance(old_values[index], bytes):
            text = rewritten(*before[index], value, lossy=lossy)
        lines.append(text if text.endswith(b"\n") else text + ending)
    return b"".join(lines)


def _value_of(line: bytes) -> Any:
    try:
        return jsontext.parse(line)
    except (ValueError, LimitError):
        return line.strip()


def _records(result: bytes, no_records: set[bytes]) -> Iterator[_Line]:
    """Yield each value as one line, however it is laid out. A comment or damage that the file had may pass through."""
    text, end = result.decode("latin-1"), 0  # One character a byte, so that indexes are offsets.
    while found := _START.search(text, end):
        start = found.start()
        end = result.find(b"\n", start) + 1 or len(result)
        if (line := result[start:end].strip()) in no_records:
            yield line, line
            continue
        try:
            end = jsontext.DECODER.raw_decode(text, start)[1]
            value = jsontext.parse(line := result[start:end])
        except (RecursionError, LimitError):
            raise InputError(f"a record is {TOO_DEEP}") from None
        except ValueError as error:
            number = error.lineno if isinstance(error, json.JSONDecodeError) else text.count("\n", 0, start) + 1
            raise InputError(f"not valid JSON at line {number}") from None
        yield encode(value) if b"\n" in line else line, value
