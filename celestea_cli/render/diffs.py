"""What a step would change, as the masked lines of a diff."""

import difflib
import stat
from collections.abc import Iterator
from itertools import islice

from celestea_cli.formats.encoding import open_text
from celestea_cli.formats.lines import numbered_lines
from celestea_cli.formats.splicing import ordered_splices
from celestea_cli.model.plan import Append, Chmod, Edit, Splice, Step, Write
from celestea_cli.model.words import sized
from celestea_cli.render.masking import mask_settings

_MOST_LINES = 60
_WIDEST = 160
_LEAD = 40
_LARGEST_COMPARED = 1 << 20


def diff_lines(step: Step) -> Iterator[str]:
    lines = _lines(step)
    yield from islice(lines, _MOST_LINES)
    if next(lines, None) is not None:
        yield "... and more"


def _lines(step: Step) -> Iterator[str]:
    if isinstance(step, Chmod | Edit | Write) and step.mode is not None and step.expects:
        yield f"mode {stat.S_IMODE(step.expects.mode):04o} -> {step.mode:04o}"
    match step:
        case Edit():
            yield from _edit_lines(step)
        case Write():
            yield from _write_lines(step)
        case Append():
            yield "@@ at the end"
            yield f"+{_text(step.data)}"


def _edit_lines(edit: Edit) -> Iterator[str]:
    for number, old, new in _hunks(edit):
        yield f"@@ line {number}"
        yield from _changed(_text(old), _text(new))
    if edit.new_lines is not None:
        yield "@@ at the end"
        yield from _changed("", _text(edit.new_lines)) if edit.new_lines else ["+\n"]


def _hunks(edit: Edit) -> Iterator[tuple[int, bytes, bytes]]:
    """(first line, old, new) of the whole lines that each run of splices touches."""
    splices = ordered_splices(edit)
    pending = next(splices, None)
    first, start, reach = 0, 0, 0
    old: list[bytes] = []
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
                first, start, old = number, offset, []
            while pending and pending.start < end:
                within.append(pending)
                reach, pending = pending.end, next(splices, None)
            if within and len(old) <= _MOST_LINES:
                old.append(line)
            if within and reach <= end:
                yield first, b"".join(old), _spliced(b"".join(old), within, start)
                within = []


def _spliced(data: bytes, splices: list[Splice], start: int) -> bytes:
    for splice in reversed(splices):
        data = data[: splice.start - start] + splice.new + data[splice.end - start :]
    return data


def _write_lines(write: Write) -> Iterator[str]:
    size = len(write.content) if isinstance(write.content, bytes) else write.content.stat().st_size
    if max(size, write.expects.size if write.expects else 0) > _LARGEST_COMPARED:
        yield f"{sized(size)} of new content, too much to show"
        return
    old = write.path.read_bytes() if write.expects else b""
    new = write.content if isinstance(write.content, bytes) else write.content.read_bytes()
    diff = difflib.unified_diff(_split(_text(old)), _split(_text(new)), n=1, lineterm="")
    yield from (_clipped(line, 0) for line in islice(diff, 2, None))


def _changed(old: str, new: str) -> Iterator[str]:
    """A long line is shown from shortly before the first difference."""
    same = next((index for index, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), 0)
    for sign, text in (("-", old), ("+", new)):
        for index, line in enumerate(_split(text)):
            yield sign + _clipped(line, 0 if index or len(line) <= _WIDEST else max(same - _LEAD, 0))


def _clipped(line: str, start: int) -> str:
    return "…" * bool(start) + line[start : start + _WIDEST] + "…" * (len(line) > start + _WIDEST)


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _text(data: bytes) -> str:
    """Masked before it is clipped, which could leave half a secret."""
    return mask_settings(data.decode(errors="backslashreplace"))
