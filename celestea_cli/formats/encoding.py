"""Open a text file as UTF-8 bytes, and say what the app would trip over at its start."""

import codecs
import errno
import io
import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import Struct

Source = Path | BinaryIO

CHUNK = 1 << 18
_HEAD = 16
_ASCII = re.compile(r"[\t-~]{2,}")


class Encoding(StrEnum):
    UTF8 = "utf-8"
    UTF8_BOM = "utf-8-sig"
    UTF16 = "utf-16"
    UTF16_LE = "utf-16-le"
    UTF16_BE = "utf-16-be"
    UTF32 = "utf-32"
    UTF32_LE = "utf-32-le"
    UTF32_BE = "utf-32-be"

    @property
    def is_wide(self) -> bool:
        return self not in (Encoding.UTF8, Encoding.UTF8_BOM)

    @property
    def family(self) -> str:
        """The name that people know: UTF-8, UTF-16 or UTF-32."""
        return "-".join(self.upper().split("-")[:2])


def encoding_of(data: bytes) -> Encoding:
    """Tell the encoding of a text from its first bytes."""
    encoding = Encoding(json.detect_encoding(data))
    # With no byte order mark the evidence is a NUL among the first bytes, which a crash also leaves in UTF-8.
    if encoding.endswith(("-le", "-be")) and not _ASCII.fullmatch(data[:_HEAD].decode(encoding, "replace")[:4]):
        return Encoding.UTF8
    return encoding


class Text(Struct, frozen=True):
    stream: BinaryIO
    """UTF-8, with no byte order mark."""
    encoding: Encoding

    @property
    def start(self) -> int:
        """The offset of the stream's first byte. In UTF-16 and UTF-32, offsets count bytes of the UTF-8 form."""
        return len(codecs.BOM_UTF8) if self.encoding is Encoding.UTF8_BOM else 0


def open_regular(path: Path) -> BinaryIO:
    """Open for reading, but refuse a pipe or a device, which would block or never end."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(errno.EINVAL, "not a regular file", str(path))
    return open(path, "rb", buffering=CHUNK // 4)


@contextmanager
def open_text(source: Source, *, errors: str = "replace") -> Iterator[Text]:
    with open_regular(source) if isinstance(source, Path) else source as stream:
        text = Text(stream, encoding_of(stream.read(_HEAD)))
        stream.seek(text.start)
        yield Text(_as_utf8(stream, text.encoding, errors), text.encoding) if text.encoding.is_wide else text


def utf8_of(source: Source | bytes) -> bytes:
    """Return a whole text as UTF-8, with no byte order mark."""
    with open_text(io.BytesIO(source) if isinstance(source, bytes) else source) as text:
        return text.stream.read()


def converts_without_loss(source: Source) -> bool:
    try:
        with open_text(source, errors="strict") as text:
            while text.stream.read(CHUNK):
                pass
    except UnicodeError:
        return False
    return True


def _as_utf8(stream: BinaryIO, encoding: Encoding, errors: str) -> BinaryIO:
    return io.BufferedReader(_Recoded(io.TextIOWrapper(stream, encoding, errors, newline="")), CHUNK)


class _Recoded(io.RawIOBase):
    """A text stream as UTF-8 bytes. `codecs.EncodedFile` would do, but it also ends lines at U+2028."""

    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text = text
        self._pending = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._pending or self._text.read(CHUNK).encode()
        size = min(len(data), len(buffer))
        buffer[:size], self._pending = data[:size], data[size:]
        return size
