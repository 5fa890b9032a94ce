"""A session log with bad lines in it, and the command that mends it."""

import hashlib
from pathlib import Path

import msgspec

from benchmarks.measure import Command, celestea, expect

FRAGMENT = b'{"type":"tool_res\n'


class DamagedLog(msgspec.Struct, frozen=True):
    """A torn line and then `good`, so many times over."""

    path: Path
    good: bytes
    times: int

    def write(self) -> None:
        self.path.parent.mkdir(exist_ok=True)
        with self.path.open("wb") as stream:
            stream.writelines(FRAGMENT + self.good for _ in range(self.times))

    def salvage(self) -> Command:
        wanted = hashlib.sha256()
        for _ in range(self.times):
            wanted.update(self.good)

        def kept_every_record(_output: str) -> None:
            with self.path.open("rb") as stream:
                expect("the salvaged log", hashlib.file_digest(stream, "sha256").hexdigest(), wanted.hexdigest())

        return Command(celestea("doctor", "--fix", self.path), kept_every_record, self.write)
