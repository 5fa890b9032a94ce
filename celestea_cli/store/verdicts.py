"""Remember which sessions were read to the end and found sound, so that a listing need not read them again.

The cache maps a digest of a session's path to a digest of our release and its files' stamps. So it holds no text, and
damage to it can only make an entry match nothing. Damage to a session is never remembered, since a read may fail once.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

import msgspec

from celestea_cli import __version__
from celestea_cli.formats.encoding import open_regular
from celestea_cli.store.atomic import make_folders, write_file
from celestea_cli.store.folders import PRIVATE, cache_folder

_NAME = "verdicts-1.msgpack"
_MOST_ENTRIES = 100_000
_MOST_BYTES = 20 * _MOST_ENTRIES
_TICK_NS = 3 * 10**9  # FAT keeps times to two seconds.


def fingerprint(files: Iterable[Path]) -> int | None:
    """Digest these files' stamps. There is none for a file so fresh that another write might leave it the same."""
    settled = time.time_ns() - _TICK_NS
    stamps = []
    for file in files:
        status = os.stat(file)
        if max(status.st_mtime_ns, status.st_ctime_ns) > settled:
            return None
        # The ctime also tells of a write whose mtime was put back.
        stamps.append((str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
    return _digest(repr((__version__, stamps))) if stamps else None


class Verdicts:
    def __init__(self) -> None:
        self._sound: dict[int, int] = {}
        self._is_changed = False
        with suppress(OSError, RuntimeError, msgspec.DecodeError), open_regular(cache_folder() / _NAME) as file:
            self._sound = msgspec.msgpack.decode(file.read(_MOST_BYTES), type=dict[int, int])

    def is_sound(self, session: Path, mark: int | None) -> bool:
        return mark is not None and self._sound.get(_digest(str(session))) == mark

    def record(self, session: Path, mark: int | None) -> None:
        """Note the fingerprint at which a session was sound or, given None, forget the session."""
        key = _digest(str(session))
        self._is_changed |= self._sound.pop(key, None) != mark
        if mark is not None:
            self._sound[key] = mark

    def save(self) -> None:
        """Write the newest entries, if that is possible."""
        if self._is_changed:
            newest = {key: self._sound[key] for key in list(self._sound)[-_MOST_ENTRIES:]}
            with suppress(OSError, RuntimeError):
                make_folders(cache_folder(), PRIVATE)
                write_file(cache_folder() / _NAME, msgspec.msgpack.encode(newest), is_output=False)


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())
