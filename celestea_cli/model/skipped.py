"""What a reader passed over."""

from pathlib import Path

from msgspec import Struct


class Skipped(Struct, frozen=True):
    path: Path
    reason: str
    line: int | None = None
    offset: int | None = None
