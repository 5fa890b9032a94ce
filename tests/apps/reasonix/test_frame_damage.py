"""Random damage to frame logs, and frames made to exhaust memory."""

import struct
import tracemalloc
from itertools import accumulate
from random import Random

import pytest
import zstandard

from celestea_cli.apps.reasonix.formats.conversation import Flaw
from celestea_cli.apps.reasonix.formats.stores.frames import LARGEST_FRAME, read_commits, restored_headers
from tests.support.reasonix import ReasonixHome, chat, commit_frames, one_commit_each

COMMITS = list(commit_frames(one_commit_each(chat("one", "二" * 300, "three", "four"))))
LOG = b"".join(COMMITS)
PREFIXES = list(accumulate(COMMITS, initial=b""))
HEADERS = [at for at in range(len(LOG)) if LOG.startswith(b"RX4F", at)]


def damaged(random):
    at = random.choice([random.randrange(len(LOG)), random.choice(HEADERS) + random.randrange(12)])
    size = random.choice([1, 2, 12, 100])
    return random.choice(
        [
            ("flip", LOG[:at] + bytes([LOG[at] ^ 1 << random.randrange(8)]) + LOG[at + 1 :]),
            ("cut", LOG[:at] + LOG[at + size :]),
            ("insert", LOG[:at] + random.randbytes(size) + LOG[at:]),
            ("truncate", LOG[:at]),
        ]
    )


def test_no_damage_passes_and_no_repair_invents(tmp_path):
    home, random = ReasonixHome(tmp_path / "home"), Random(5)
    sound = list(read_commits(home.write("sound", LOG)))
    cases = {home.write(home.add_store(f"s{n}") / "events.frames", b""): damaged(random) for n in range(400)}
    for log, (_, data) in cases.items():
        log.write_bytes(data)
    result = home.run("doctor", "--select", "syntax,schema,state/not-checked", "--json")
    rules = {finding["path"]: finding["rule"] for finding in result.json["findings"]}
    for log, (kind, data) in cases.items():
        rule, entries = rules.get(str(log)), list(read_commits(log))
        if kind == "truncate":
            assert rule == (None if data in PREFIXES else "syntax/torn-tail")
        elif rule is None:  # Some bits of a zstd frame mean nothing.
            assert entries == sound
        elif kind == "flip":
            assert rule != "syntax/torn-tail"
        for flaw in (entry for entry in entries if isinstance(entry, Flaw)):
            splices = restored_headers(log, *flaw.lost)
            assert all(splice.new in LOG for splice in splices)
    assert {"syntax/torn-tail", "syntax/false-tail", "syntax/bad-frame"} <= set(rules.values())


@pytest.mark.parametrize("declares_size", [True, False])
@pytest.mark.parametrize("claimed", [100, LARGEST_FRAME, 2**32 - 1])
def test_a_bomb_stays_within_the_frame_limit(tmp_path, declares_size, claimed):
    body = zstandard.ZstdCompressor(level=1, write_content_size=declares_size).compress(bytes(64 << 20))
    log = tmp_path / "events.frames"
    log.write_bytes(b"RX4F" + struct.pack(">II", len(body), claimed) + body + LOG)
    tracemalloc.start()
    try:
        flaw, *commits = read_commits(log)
        assert restored_headers(log, *flaw.lost) == []
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(commits) == len(COMMITS)
    assert peak < LARGEST_FRAME + (1 << 18)
