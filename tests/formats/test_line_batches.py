"""Batches hold the same lines, numbers and offsets as reading line by line."""

import io
import random

from celestea_cli.formats import lines
from celestea_cli.formats.encoding import open_text


def test_batches_agree_with_single_lines_around_both_limits(monkeypatch):
    monkeypatch.setattr(lines, "BATCH", 5)
    monkeypatch.setattr(lines, "MAX_BYTES", 8)
    rng = random.Random(1)
    for _ in range(2000):
        data = rng.choice([b"", b"\xef\xbb\xbf"]) + bytes(rng.choices(b"abcd\r\n", k=rng.randrange(40)))
        batched = []
        with open_text(io.BytesIO(data)) as text:
            for first, offset, batch in lines.line_batches(text):
                for number, line in enumerate(batch or [None], first):
                    batched.append((number, offset, line))
                    offset += len(line or b"")
        with open_text(io.BytesIO(data)) as text:
            assert batched == list(lines.numbered_lines(text)), data
