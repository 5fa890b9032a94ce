"""A session's messages: the older `.json` array, then the `.jsonl` lines."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from celestea_cli.apps.codelark.layout import HISTORY_SUFFIXES
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.jsonl import read_records
from celestea_cli.formats.loose import text_in
from celestea_cli.formats.readable import readable
from celestea_cli.formats.schema import Schema
from celestea_cli.model.sessions import Message, Part, Skipped, Voice

_VOICES = {"user": Voice.USER, "assistant": Voice.ASSISTANT, "system": Voice.SYSTEM}
_NO_MESSAGE = "is not a message with a role and content"


def files_beside(path: Path) -> list[Path]:
    """Return both files of the history that this one is part of, as far as they exist."""
    return [file for file in map(path.with_suffix, HISTORY_SUFFIXES) if os.path.lexists(file)]


def _array(path: Path) -> Iterator[Message | Skipped]:
    document = read_document(path)
    if document.fault:
        yield Skipped(path, document.fault.reason, line=document.fault.line)
    elif not isinstance(document.value, list):
        yield Skipped(path, "it holds no array of messages")
    else:
        for number, value in enumerate(document.value, 1):
            yield _message(value) or Skipped(path, f"item {number} {_NO_MESSAGE}")


def _lines(path: Path) -> Iterator[Message | Skipped]:
    gaps: list[Skipped] = []
    for number, value in read_records(path, _row_shape(), gaps.append):
        yield from gaps
        gaps.clear()
        yield _message(value) or Skipped(path, f"the line {_NO_MESSAGE}", line=number)
    yield from gaps


@cache
def _row_shape() -> Schema:
    return Schema({"type": "object", "required": ["role", "content"]})


def _message(value: Any) -> Message | None:
    if not isinstance(value, dict) or "content" not in value or not (role := text_in(value, "role")):
        return None
    text = readable(value["content"])
    return Message(value, [Part(_VOICES[role], text) if role in _VOICES else Part(Voice.SYSTEM, text, role)])
