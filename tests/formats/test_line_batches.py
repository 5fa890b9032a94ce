"""Reading in batches changes no line, number or offset."""

import io
import random

from celestea_cli.formats import lines
from celestea_cli.formats.encoding import open_text


def test_lines_keep_their_places_around_both_limits(monkeypatch):
    monkeypatch.setattr(lines, "BATCH", 5)
    monkeypatch.setattr(lines, "MAX_BYTES", 8)
    rng = random.Random(1)
    for _ in range(2000):
        bom, data = rng.choice([b"", b"\xef\xbb\xbf"]), bytes(rng.choices(b"abcd\r\n", k=rng.randrange(40)))
        expected, offset = [], len(bom)
        for number, line in enumerate(io.BytesIO(data), 1):
            expected.append((number, offset, line if len(line.removesuffix(b"\n")) <= 8 else None))
            offset += len(line)
        with open_text(io.BytesIO(bom + data)) as text:
            assert list(lines.numbered_lines(text)) == expected, data
