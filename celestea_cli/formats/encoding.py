"""Open a text file as UTF-8 bytes, and say what the app would trip over at its start."""

import codecs
import errno
import io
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


class Encoding(StrEnum):
    UTF8 = "utf-8"
    UTF8_BOM = "utf-8-sig"
    UTF16_LE = "utf-16-le"
    UTF16_BE = "utf-16-be"

    @property
    def is_utf16(self) -> bool:
        return self in (Encoding.UTF16_LE, Encoding.UTF16_BE)


# Group 1 is the byte order mark. Without one, UTF-16 shows in the NULs around the first ASCII characters.
_SIGNATURES = {
    Encoding.UTF8_BOM: re.compile(rb"(\xef\xbb\xbf)"),
    Encoding.UTF16_LE: re.compile(rb"(\xff\xfe)|(?:[\t-~]\0){4}"),
    Encoding.UTF16_BE: re.compile(rb"(\xfe\xff)|(?:\0[\t-~]){4}"),
}


class Text(Struct, frozen=True):
    stream: BinaryIO
    """UTF-8, with no byte order mark."""
    encoding: Encoding

    @property
    def start(self) -> int:
        """The offset of the stream's first byte. Offsets in a UTF-16 file count bytes of its UTF-8 form."""
        return len(codecs.BOM_UTF8) if self.encoding is Encoding.UTF8_BOM else 0


def open_regular(path: Path) -> BinaryIO:
    """Open for reading, but refuse a pipe or a device, which would block or never end."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(errno.EINVAL, "not a regular file", str(path))
    return open(path, "rb", buffering=CHUNK // 4)


@contextmanager
def open_text(source: Source, *, errors: str = "replace") -> Iterator[Text]:
    with open_regular(source) if isinstance(source, Path) else source as stream:
        head = stream.read(8)
        for encoding, signature in _SIGNATURES.items():
            if match := signature.match(head):
                stream.seek(len(match[1] or b""))
                yield Text(_as_utf8(stream, encoding, errors) if encoding.is_utf16 else stream, encoding)
                return
        stream.seek(0)
        yield Text(stream, Encoding.UTF8)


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
    """`codecs.EncodedFile` would do, but it also ends lines at U+2028."""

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
