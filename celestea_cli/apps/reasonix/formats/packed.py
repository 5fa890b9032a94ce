"""The text inside Reasonix's compressed files, read without trusting their structure."""

import binascii
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import stringzilla  # type: ignore[import-not-found]
import zstandard

from celestea_cli.apps.reasonix.formats.stores.frames import LARGEST_FRAME
from celestea_cli.formats.encoding import CHUNK, open_regular
from celestea_cli.formats.limits import MAX_BYTES

PAYLOAD = re.compile(rb'"payload":"([^"]+)"')


def unpacked(path: Path, wanted: Iterable[bytes]) -> Iterator[bytes]:
    """Yield in batches a file's own bytes, what each zstd frame in it holds, and the base64 payloads in those."""
    needles = [needle for text in wanted for needle in _in_base64(text)]
    batch = bytearray()
    for text in _texts(path):
        batch += text
        if len(batch) >= CHUNK:
            yield from _with_payloads(bytes(batch), needles)
            batch.clear()
    yield from _with_payloads(bytes(batch), needles)


def _texts(path: Path) -> Iterator[bytes]:
    decompress = zstandard.ZstdDecompressor().decompress
    with open_regular(path) as file:
        rest = b""
        while data := rest + (block := file.read(LARGEST_FRAME)):
            yield data
            bodies = data.split(zstandard.FRAME_HEADER)
            is_cut = len(block) == LARGEST_FRAME  # Its last frame goes on in the next block.
            rest = (zstandard.FRAME_HEADER + bodies.pop())[-MAX_BYTES:] if is_cut else b""
            for body in filter(None, bodies):
                frame = zstandard.FRAME_HEADER + body
                try:
                    # A size that a frame declares would be allocated whatever the limit.
                    if zstandard.frame_content_size(frame) <= MAX_BYTES:
                        yield decompress(frame, LARGEST_FRAME)
                except zstandard.ZstdError:
                    continue


def _in_base64(text: bytes) -> Iterator[bytes]:
    """Yield the text in base64 at each of its three alignments, without the ends that its neighbours affect."""
    for start in range(3):
        yield binascii.b2a_base64(text[start : start + (len(text) - start) // 3 * 3], newline=False)


def _with_payloads(text: bytes, needles: list[bytes]) -> Iterator[bytes]:
    yield text
    if not any(not needle or stringzilla.contains(text, needle) for needle in needles):
        return
    payloads = []
    for payload in PAYLOAD.findall(text):
        with suppress(binascii.Error):
            payloads.append(binascii.a2b_base64(payload))
    yield b"\n".join(payloads)
