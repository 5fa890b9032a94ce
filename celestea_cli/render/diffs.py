"""What a step would change, as the masked lines of a diff."""

import difflib
import io
import re
import stat
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from celestea_cli.common.words import counted, sized
from celestea_cli.formats.encoding import open_regular, open_text, utf8_of
from celestea_cli.formats.lines import numbered_lines
from celestea_cli.formats.splices import edited_chunks, ordered_splices
from celestea_cli.model.plan import Append, Chmod, Edit, Splice, Step, Write
from celestea_cli.render.text import mask_raw

_MOST_LINES = 60
_WIDEST = 160
_LEAD = 40
_MOST_HEX_BYTES = 12
_LARGEST_COMPARED = 1 << 18
_NULS = re.compile("\0{4,}")


def diff_lines(step: Step) -> Iterator[str]:
    lines = _lines(step)
    yield from islice(lines, _MOST_LINES)
    if next(lines, None) is not None:
        yield "... and more"


def _lines(step: Step) -> Iterator[str]:
    if isinstance(step, Chmod | Edit | Write) and step.mode is not None and step.expects:
        yield f"mode {stat.S_IMODE(step.expects.mode):04o} -> {step.mode:04o}"
    match step:
        case Edit(binary=True):
            yield from _binary_lines(step)
        case Edit():
            yield from _edit_lines(step)
        case Write(shown=True):
            yield from _write_lines(step)
        case Append():
            yield "@@ at the end"
            yield f"+{_text(step.data)}"


def _binary_lines(edit: Edit) -> Iterator[str]:
    with open_text(edit.path) as text:
        if text.encoding.is_wide:  # Its bytes would show the start of a secret, unmasked.
            yield f"{counted(len(edit.splices), 'change')} in {text.encoding.family} text"
            return
    with open_regular(edit.path) as file:
        for splice in ordered_splices(edit):
            yield f"@@ byte {splice.start:,}"
            file.seek(splice.start)
            removed = splice.end - splice.start
            sides = ("-", file.read(min(removed, _MOST_HEX_BYTES)), removed), ("+", splice.new, len(splice.new))
            for sign, data, size in sides:
                if size:
                    more = f" … {sized(size)} in all" if size > _MOST_HEX_BYTES else ""
                    yield sign + data[:_MOST_HEX_BYTES].hex(" ") + more


def _edit_lines(edit: Edit) -> Iterator[str]:
    for number, old, splices in _hunks(edit):
        yield f"@@ line {number}"
        if old is None:
            removed, added = sum(it.end - it.start for it in splices), sum(len(it.new) for it in splices)
            yield f"{sized(removed)} removed and {sized(added)} added, in too much text to show"
        else:
            hunk = replace(edit, splices=tuple(splices), new_lines=None, binary=True)
            yield from _changed(_text(old), _text(b"".join(edited_chunks(hunk, io.BytesIO(old)))))
    if edit.new_lines is not None:
        yield "@@ at the end"
        yield from _changed("", _text(edit.new_lines)) if edit.new_lines else ["+\n"]


def _hunks(edit: Edit) -> Iterator[tuple[int, bytes | None, list[Splice]]]:
    """Yield the whole lines that each run of splices touches: the first one's number, their bytes, and those splices.

    The bytes are None if there are too many to show, and the splices count from their start.
    """
    splices = ordered_splices(edit)
    pending = next(splices, None)
    first, start, reach = 0, 0, 0
    old = bytearray()
    within: list[Splice] = []
    with open_text(edit.path) as text:
        for number, offset, line in numbered_lines(text):
            line = line or b""
            if number == 1 and text.start:
                offset, line = 0, "\ufeff".encode() + line
            end = offset + len(line) + (not line.endswith(b"\n"))
            if not within:
                if pending is None:
                    return
                first, start, old = number, offset, bytearray()
            while pending and pending.start < end:
                within.append(Splice(pending.start - start, pending.end - start, pending.new))
                reach, pending = pending.end, next(splices, None)
            if within:
                old += line[: _LARGEST_COMPARED + 1 - len(old)]
            if within and reach <= end:
                yield first, bytes(old) if len(old) <= _LARGEST_COMPARED else None, within
                within = []


def _write_lines(write: Write) -> Iterator[str]:
    size = len(write.content) if isinstance(write.content, bytes) else write.content.stat().st_size
    if max(size, write.expects.size if write.expects else 0) > _LARGEST_COMPARED:
        yield f"{sized(size)} of new content, too much to show"
        return
    # Only in UTF-8 can a secret be recognised.
    old = utf8_of(write.path) if write.expects else b""
    new = write.content if isinstance(write.content, bytes) else utf8_of(write.content)
    diff = difflib.unified_diff(_split(_text(old)), _split(_text(new)), n=1, lineterm="")
    yield from (_clipped(line, 0) for line in islice(diff, 2, None))


def _changed(old: str, new: str) -> Iterator[str]:
    """Yield the removed and the added lines. A long one is shown from shortly before the first difference."""
    differences = (index for index, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    same = next(differences, min(len(old), len(new)))
    for sign, text in (("-", old), ("+", new)):
        for index, line in enumerate(_split(text)):
            yield sign + _clipped(line, 0 if index or len(line) <= _WIDEST else max(same - _LEAD, 0))


def _clipped(line: str, start: int) -> str:
    return ("…" if start else "") + line[start : start + _WIDEST] + ("…" if len(line) > start + _WIDEST else "")


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _text(data: bytes) -> str:
    """Decode and mask bytes. That comes before clipping, which could leave half a secret."""
    text = data.decode(errors="backslashreplace")
    plain = text.replace("\0", "")  # A stretch of UTF-16 inside a UTF-8 file has a NUL after each letter.
    masked = mask_raw(plain)
    return masked if masked != plain else _NULS.sub(lambda run: f"<{len(run[0]):,} NUL bytes>", text)
