"""The Desktop app's keys, fingerprints and stamps. With the same formulas, each of us recognises the other's work."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path

from celestea_cli.apps.reasonix.formats.digests import hash_of
from celestea_cli.apps.reasonix.formats.paths import file_key, root_key
from celestea_cli.apps.reasonix.layout import EVENT_LOG, OWN_FILES, sidecar
from celestea_cli.store.states import chunks_of

REVIEW = ":review:"

_GO_ESCAPES = dict(zip('"\\\a\b\f\n\r\t\v', '"\\abfnrtv', strict=True))


def store_key(folder: Path, key_of_root: Callable[[Path], str] = root_key) -> str:
    return hash_of(key_of_root(folder.parent), folder.name)


def transcript_key(path: Path, head: str | None = None) -> str:
    """Return a transcript's key in the ledger. Give `head` for any head but the primary one."""
    return hash_of(root_key(path), "head", head) if head else hash_of(root_key(path))


def mapping_key(path: Path, head: str = "") -> str:
    return hash_of(file_key(path), head)


def collision_id(key: str, digest: str) -> str:
    return f"migr-{hash_of(key, digest)[:24]}"


def source_fingerprint(path: Path, *, is_transcript: bool) -> str:
    return fingerprint([path, sidecar(path, EVENT_LOG)] if is_transcript else [path / name for name in OWN_FILES])


def fingerprint(paths: Iterable[Path]) -> str:
    """Hash the content of those files that exist. Raises OSError, also for a symlink, which the app refuses."""
    digest = hashlib.sha256()
    for path in sorted(filter(os.path.lexists, paths), key=os.fsencode):
        if not stat.S_ISREG(path.lstat().st_mode):
            raise OSError(errno.EINVAL, f"{path.name} is a symlink or not a regular file", str(path))
        digest.update(os.fsencode(f"{path.name}\0{path.stat().st_size}\0"))
        for chunk in chunks_of(path):
            digest.update(chunk)
    return digest.hexdigest()


def revision(paths: Iterable[str]) -> str:
    """Return a stamp of what `stat` says of the files, which changes with any ordinary write. Raises OSError."""
    lines = []
    for path in sorted(paths, key=os.fsencode):
        try:
            status = os.stat(path)
            lines.append(
                f"{go_quoted(path)}:{stat.S_IMODE(status.st_mode) & 0o777}:{status.st_size}:{status.st_mtime_ns}\n"
            )
        except (FileNotFoundError, NotADirectoryError):
            lines.append(f"{go_quoted(path)}:missing\n")
    return f"stat-v1-{hash_of(''.join(lines))}"


def go_quoted(text: str) -> str:
    is_plain = text.isprintable() and '"' not in text and "\\" not in text
    return f'"{text if is_plain else "".join(map(_go_escaped, text))}"'


def _go_escaped(char: str) -> str:
    code = ord(char)
    if char in _GO_ESCAPES:
        return "\\" + _GO_ESCAPES[char]
    if char.isprintable():
        return char
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:  # The second is a byte that is not UTF-8.
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
