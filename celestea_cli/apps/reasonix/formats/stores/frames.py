"""Read `events.frames`: zstd frames, grouped into checksummed commits. Reading resumes after damage."""

import hashlib
import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import zstandard

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw
from celestea_cli.apps.reasonix.formats.stores.records import CODEC, Commit, Record
from celestea_cli.formats.encoding import CHUNK, open_regular
from celestea_cli.model.plan import Splice

MAGIC = b"RX4F"
HEADER = struct.Struct(">4sII")
LARGEST_FRAME = 8 << 20

_FRAME_START = re.compile(MAGIC + rb".{8}\x28\xb5\x2f\xfd", re.DOTALL)
_RECORD_TYPES = ("batch/begin", "batch/event", "batch/end")
_RUN_LENGTH_BLOCK = 1
_SINGLE_SEGMENT = 0x20
_WIDEST_WINDOW = 0x68  # How zstd spells 8 MiB.


class FrameError(Exception):
    def __init__(self, damage: Damage, reason: str, offset: int) -> None:
        super().__init__(reason)
        self.damage = damage
        self.offset = offset


def read_commits(path: Path, show: Callable[[bytes], None] | None = None) -> Iterator[Commit | Flaw]:
    """Yield a frame log's commits and flaws. What is appended meanwhile is left for next time. Raises OSError.

    `show` is given the text of each record, with its payload decoded after it.
    """
    with open_regular(path) as file:
        frames = FrameReader(file, show)
        while (start := frames.offset) < frames.size:
            try:
                yield frames.commit()
            except FrameError as error:
                resumed = frames.next_sound_commit(max(error.offset, start + 1))
                yield _flaw(frames, error, path, start, resumed)
                if resumed is None:
                    return
                frames.seek(resumed.offset)


def _flaw(frames: "FrameReader", error: FrameError, path: Path, start: int, resumed: Commit | None) -> Flaw:
    damage, reason = error.damage, str(error)
    if damage is Damage.TORN_TAIL and (resumed or frames.is_misframed(error.offset)):
        damage, reason = Damage.FALSE_TAIL, "a frame's length field points past the end of the file"
    return Flaw(damage, path, reason, error.offset, lost=(start, resumed.offset if resumed else frames.size))


class FrameReader:
    def __init__(self, file: BinaryIO, show: Callable[[bytes], None] | None = None) -> None:
        self._show = show
        self.size = file.seek(0, os.SEEK_END)
        self.offset = file.seek(0)
        self._file = file
        self._decompress = zstandard.ZstdDecompressor(max_window_size=LARGEST_FRAME).decompress

    def seek(self, offset: int) -> None:
        self.offset = self._file.seek(offset)

    def commit(self) -> Commit:
        """Read the commit at the current offset. Whether its numbers follow on is for the caller to judge."""
        start = self.offset
        begin, text = self._record()
        if begin.record_type != "batch/begin" or not begin.can_begin:
            raise FrameError(Damage.SEQUENCE, "a commit does not start with a complete begin record", start)
        digest, events = hashlib.sha256(text + b"\0"), []
        for seq in range(begin.first_seq, begin.first_seq + begin.event_count):
            offset = self.offset
            record, text = self._record()
            event = record.event
            if record.record_type != "batch/event" or event is None or event.seq != seq:
                raise FrameError(Damage.SEQUENCE, f"event {seq} is missing from its commit", offset)
            digest.update(text)
            digest.update(b"\0")
            events.append(event)
        offset = self.offset
        end, _ = self._record()
        ending = (end.record_type, end.commit_id, end.first_seq, end.event_count)
        if ending != ("batch/end", begin.commit_id, begin.first_seq, begin.event_count):
            raise FrameError(Damage.SEQUENCE, "a commit's end record does not match its begin", offset)
        if end.sha256 != digest.hexdigest():
            raise FrameError(Damage.CHECKSUM, "a commit does not match its checksum", start)
        return Commit(begin, events, start, self.offset)

    def next_sound_commit(self, position: int) -> Commit | None:
        while position < self.size:
            self.seek(position)
            block = self._file.read(CHUNK)
            for match in _FRAME_START.finditer(block):
                self.seek(position + match.start())
                try:
                    return self.commit()
                except FrameError:
                    continue
            position += CHUNK - HEADER.size - len(MAGIC)
        return None

    def is_misframed(self, offset: int) -> bool:
        """Tell whether a frame that seems to break off is whole, or has another after it, as no torn one does."""
        self.seek(offset + 1)
        rest = self._file.read(min(max(self.size - offset - 1, 0), LARGEST_FRAME + HEADER.size))
        return bool(_FRAME_START.search(rest) or self.true_length(offset))

    def true_length(self, offset: int) -> int | None:
        """Return the length of the whole zstd frame after the header at `offset`, by its own block headers."""
        start = offset + HEADER.size
        self.seek(start)
        head = self._file.read(18)
        try:
            position = start + zstandard.frame_header_size(head)
            trailer = 4 * zstandard.get_frame_parameters(head).has_checksum
        except zstandard.ZstdError:
            return None
        while position + 3 <= min(self.size, start + LARGEST_FRAME):
            self.seek(position)
            block = int.from_bytes(self._file.read(3), "little")
            position += 3 + (1 if (block >> 1) & 3 == _RUN_LENGTH_BLOCK else block >> 3)
            if block & 1:
                return position + trailer - start if position + trailer <= self.size else None
        return None

    def texts(self, start: int, end: int) -> Iterator[tuple[int, int, bytes]]:
        """Yield the start, end and text of each frame in a range, up to the first that is damaged."""
        self.seek(start)
        with suppress(FrameError):
            while (offset := self.offset) < end:
                text = self._frame(offset)
                yield offset, self.offset, text

    def _record(self) -> tuple[Record, bytes]:
        offset = self.offset
        text = self._frame(offset)
        try:
            record = gojson.decode(text, Record)
        except gojson.GoError as error:
            raise FrameError(Damage.FRAME, f"a frame holds no record: {error}", offset) from None
        if self._show:
            self._show(text + record.event.payload if record.event else text)
        if record.schema_version != 4 or record.codec != CODEC or record.record_type not in _RECORD_TYPES:
            raise FrameError(Damage.UNSUPPORTED, "a record has an unknown version, codec or type", offset)
        return record, text

    def _frame(self, offset: int) -> bytes:
        header = self._file.read(HEADER.size)
        if len(header) < HEADER.size or offset + HEADER.size > self.size:
            raise FrameError(Damage.TORN_TAIL, "the last commit breaks off", offset)
        magic, packed, plain = HEADER.unpack(header)
        if magic != MAGIC:
            raise FrameError(Damage.FRAME, "a frame does not start with its magic bytes", offset)
        if not (0 < packed <= LARGEST_FRAME and 0 < plain <= LARGEST_FRAME):
            raise FrameError(Damage.FRAME, "a frame's length is out of range", offset)
        self.offset = offset + HEADER.size + packed
        if self.offset > self.size:
            raise FrameError(Damage.TORN_TAIL, "the last commit breaks off", offset)
        body = self._file.read(packed)
        try:
            # A size that the body declares would be allocated whatever the limit, so it is compared first.
            fits = zstandard.frame_content_size(body) in (plain, -1)
            text = self._decompress(body, plain, allow_extra_data=False) if fits else b""
        except zstandard.ZstdError:
            raise FrameError(Damage.FRAME, "a frame does not decompress", offset) from None
        if not body[4] & _SINGLE_SEGMENT and body[5] > _WIDEST_WINDOW:  # Our decoder may not need it; the app's does.
            raise FrameError(Damage.FRAME, "a frame asks for too large a window", offset)
        if len(text) != plain:
            raise FrameError(Damage.FRAME, "a frame is not as long as its header says", offset)
        return text


def new_compressor() -> zstandard.ZstdCompressor:
    return zstandard.ZstdCompressor(level=1, write_checksum=True)


def framed(text: bytes, compressor: zstandard.ZstdCompressor) -> bytes:
    body = compressor.compress(text)
    return HEADER.pack(MAGIC, len(body), len(text)) + body


def rewritten_frames(log: Path, change: Callable[[bytes], bytes]) -> Iterator[Splice]:
    """Yield the splices that pass each record of the sound commits and of a torn tail through `change`."""
    compressor = new_compressor()
    with open_regular(log) as file:
        frames = FrameReader(file)
        for entry in read_commits(log):
            if isinstance(entry, Flaw) and entry.damage is not Damage.TORN_TAIL:
                continue
            first, last = (entry.offset, entry.end) if isinstance(entry, Commit) else entry.lost or (0, 0)
            before, after = hashlib.sha256(), hashlib.sha256()
            for start, end, old in frames.texts(first, last):
                new = change(old).replace(before.hexdigest().encode(), after.hexdigest().encode())
                before.update(old + b"\0")
                after.update(new + b"\0")
                if new != old:
                    yield Splice(start, end, framed(new, compressor))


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
