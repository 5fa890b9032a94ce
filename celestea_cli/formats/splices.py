"""What a file looks like after an edit."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import BinaryIO

from celestea_cli.formats.encoding import CHUNK, open_regular, open_text
from celestea_cli.model.plan import Edit, Splice


def ordered_splices(edit: Edit) -> Iterator[Splice]:
    """Yield an edit's splices in file order. One within bytes already replaced has nothing left to act on."""
    position = 0
    for start, group in groupby(sorted(edit.splices), key=attrgetter("start")):
        if start >= position:
            *shorter, longest = group
            yield from (splice for splice in shorter if splice.end == start)
            yield longest
            position = longest.end


def edited_chunks(edit: Edit, original: BinaryIO | None = None) -> Iterator[bytes]:
    """Yield the edited content. `original` stands in for the file at the edit's path."""
    last = b"\n"
    for chunk in filter(None, _spliced_chunks(edit, original or open_regular(edit.path))):
        last = chunk
        yield chunk
    if edit.new_lines is not None:
        yield (b"" if last.endswith(b"\n") else b"\n") + edit.new_lines


def _spliced_chunks(edit: Edit, original: BinaryIO) -> Iterator[bytes]:
    if edit.binary:
        with original:
            yield from _spliced(original, edit)
        return
    with open_text(original, errors="strict") as text:
        if text.start:
            text.stream.seek(0)  # A BOM stays unless a splice removes it.
        yield from _spliced(text.stream, edit)


def _spliced(stream: BinaryIO, edit: Edit) -> Iterator[bytes]:
    position = 0
    for splice in ordered_splices(edit):
        yield from _read(stream, splice.start - position)
        for _ in _read(stream, splice.end - splice.start):
            pass
        yield splice.new
        position = splice.end
    yield from iter(lambda: stream.read(CHUNK), b"")


def _read(stream: BinaryIO, size: int) -> Iterator[bytes]:
    while size > 0 and (chunk := stream.read(min(size, CHUNK))):
        size -= len(chunk)
        yield chunk
