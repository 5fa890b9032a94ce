"""Work out what damaged frame headers should say. A zstd frame knows its own lengths, and a commit its checksum."""

from pathlib import Path
from typing import BinaryIO

import zstandard

from celestea_cli.apps.reasonix.formats.conversation import Damage
from celestea_cli.apps.reasonix.formats.stores.frames import HEADER, LARGEST_FRAME, MAGIC, FrameError, FrameReader
from celestea_cli.formats.encoding import open_regular
from celestea_cli.model.plan import Splice


def restored_headers(log: Path, start: int, end: int) -> list[Splice]:
    """Return the headers to put right in the commits from `start` up to `end`, as far as checksums prove them."""
    proven: list[Splice] = []
    with open_regular(log) as file:
        frames = _HeaderlessReader(file)
        frames.seek(start)
        while frames.offset < end:
            try:
                frames.commit()
            except FrameError:
                break
            proven += frames.corrections
            frames.corrections.clear()
    return proven


class _HeaderlessReader(FrameReader):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.corrections: list[Splice] = []

    def _frame(self, offset: int) -> bytes:
        packed = self.true_length(offset) or 0
        self.seek(offset)
        header = self._file.read(HEADER.size)
        text = self._unpacked(self._file.read(packed)) if 0 < packed <= LARGEST_FRAME else b""
        if not text:
            raise FrameError(Damage.FRAME, "a frame does not decompress", offset)
        self.offset = offset + HEADER.size + packed
        if header != (right := HEADER.pack(MAGIC, packed, len(text))):
            self.corrections.append(Splice(offset, offset + HEADER.size, right))
        return text

    def _unpacked(self, body: bytes) -> bytes:
        try:
            fits = zstandard.frame_content_size(body) <= LARGEST_FRAME
            return self._decompress(body, LARGEST_FRAME) if fits else b""
        except zstandard.ZstdError:
            return b""
