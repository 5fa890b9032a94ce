"""Split a captured `text/event-stream` into frames."""

from collections.abc import Iterator

from msgspec import Struct

from celestea_cli.formats.encoding import Text
from celestea_cli.formats.limits import MAX_BYTES, TOO_LARGE
from celestea_cli.formats.lines import numbered_lines, without_ending


class Frame(Struct):
    line: int
    event: str | None = None
    data: bytearray | None = None
    finished: bool = False
    """A client acts on a frame only once a blank line ends it."""
    limit: str | None = None


class StrayLine(Struct, frozen=True):
    line: int


def read_frames(text: Text) -> Iterator[Frame | StrayLine]:
    frame: Frame | None = None
    for number, _, line in numbered_lines(text):
        body = b"data" if line is None else without_ending(line)
        field, _, value = body.partition(b":")
        if not body:
            if frame:
                frame.finished = True
                yield frame
            frame = None
        elif field == b"event":
            frame = frame or Frame(number)
            frame.event = value.removeprefix(b" ").decode(errors="replace")
        elif field == b"data":
            frame = frame or Frame(number)
            frame.data = frame.data or bytearray()
            if line is None or len(frame.data) > MAX_BYTES:
                frame.limit = TOO_LARGE
            else:
                frame.data += value + b"\n"
        elif field not in (b"", b"id", b"retry"):  # A line that starts with a colon is a keep-alive.
            yield StrayLine(number)
    if frame:
        yield frame
