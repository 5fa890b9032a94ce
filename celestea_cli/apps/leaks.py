"""Find where configured secrets have spread in a home. The manifest says where to look."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import stringzilla  # type: ignore[import-not-found]

from celestea_cli.apps.base import adapter_of
from celestea_cli.common.folders import Unreadable, is_folder, list_folder
from celestea_cli.formats.encoding import CHUNK, open_regular, open_text
from celestea_cli.formats.limits import TOO_LARGE, LimitError
from celestea_cli.formats.lines import numbered_lines
from celestea_cli.formats.secret_shapes import escaped_offsets, spellings, unescaped
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.manifest.spec import AppSpec, FileSpec

UNLISTED = FileSpec("unlisted", "A file in a searched folder that is of no listed kind", "opaque")

_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9_.-]+")
_PLAIN_CODE = rb"(?i:2[de]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f)"
_NEEDLESS_ESCAPES = {b"\\u00": re.compile(rb"\\u00" + _PLAIN_CODE), b"%": re.compile(b"%" + _PLAIN_CODE)}
_STRING_ESCAPE = re.compile(r"\\+(?:u[0-9a-fA-F]{4}|[bfnrt])")
_FILE_WEIGHT = 2 << 10
_PLAIN_SPEED_UP = 8
_LONGEST_ESCAPE = len(r"\u0000")


def searched_files(home: Home, listed: Iterable[DataFile], unreadable: Unreadable) -> Iterator[DataFile]:
    """Yield the listed files that are no place for a secret, and all others in the manifest's `searched` folders."""
    seen = set()
    for file in listed:
        seen.add(str(file.path))
        if file.size and (file.spec.conversation or not file.spec.is_settings):
            yield file
    if not home.is_whole:
        return
    anchors = {name: [root.path] for name, root in home.roots.items()} | dict(adapter_of(home.app).places(home))
    patterns = (pattern.partition("/") for pattern in home.app.searched)
    pending = [str(base / rest) for anchor, _, rest in patterns for base in anchors.get(anchor.strip("{}"), ())]
    while pending:
        folder = pending.pop()
        if folder in seen:
            continue
        seen.add(folder)
        for entry in list_folder(folder, unreadable):
            if entry.path in seen:
                continue
            if is_folder(entry, unreadable):
                pending += [] if entry.is_symlink() else [entry.path]
            elif (stamp := stamp_if_reachable(entry.path)) and stamp.size:
                yield DataFile(UNLISTED, Path(entry.path), home.path, stamp)


class LeakSearch:
    """Looks for whole secrets, however they are escaped, and inside what an app has packed."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._spellings = {spelling for secret in secrets for spelling in spellings(secret)}
        cores = {max(_NEVER_ESCAPED.findall(spelling), key=len, default=spelling) for spelling in self._spellings}
        self._is_plain = cores == self._spellings
        self._cores = [core.encode(errors="replace") for core in cores]
        wide = {"\0".join(spelling) for spelling in self._spellings if spelling.isascii()}  # UTF-16 amid UTF-8.
        self._spellings |= wide
        self._wide = [spelling.encode() for spelling in wide]
        self._overlap = max(map(len, (*self._cores, *self._wide)), default=0) + _LONGEST_ESCAPE

    def places(self, app: AppSpec, file: DataFile) -> Iterator[int | None]:
        """Yield the numbers of the lines that hold a secret, or one None for a packed file. It may raise."""
        unpacked = self._unpacked(app, file)
        if unpacked is not None:
            if any(map(self._holds, unpacked)):
                yield None
        elif self._may_hold_file(file):
            with open_text(file.source()) as text:
                for number, _, line in numbered_lines(text):
                    if line is None:
                        raise LimitError(f"line {number:,} is {TOO_LARGE}")
                    if self._holds(line):
                        yield number

    def spans(self, data: bytes) -> Iterator[tuple[int, int]]:
        """Yield in order the ranges of bytes that spell a secret. Replacing one leaves no half of an escape."""
        text = data.decode("latin-1") if self.may_hold(data) else ""
        found = self._found_in(text)
        if len(escaped := self._found_in(unescaped(text))) > len(found) or (escaped and not self._is_plain):
            offsets = escaped_offsets(text)
            found += [(offsets[start], offsets[end]) for start, end in escaped]
        position = 0
        for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
            for escape in _STRING_ESCAPE.finditer(text, max(start - _LONGEST_ESCAPE, 0), start + _LONGEST_ESCAPE):
                start = escape.end() if escape.start() < start < escape.end() else start
            end = start + len(text[start:end].rstrip("\\"))
            if end > (start := max(start, position)):
                yield start, (position := end)

    def _found_in(self, text: str) -> list[tuple[int, int]]:
        return [
            it.span()
            for spelling in self._spellings
            if spelling in text
            for it in re.finditer(re.escape(spelling), text)
        ]

    def weight(self, app: AppSpec, file: DataFile) -> int:
        """Return the bytes that a check could read in the time that searching this file takes."""
        return _FILE_WEIGHT + (file.size // _PLAIN_SPEED_UP if self._unpacked(app, file) is None else file.size)

    def _unpacked(self, app: AppSpec, file: DataFile) -> Iterator[bytes] | None:
        if file.piped is not None:
            return None
        return _gunzipped(file.path) if file.path.suffix == ".gz" else adapter_of(app).unpacked(file.path, self._cores)

    def _may_hold_file(self, file: DataFile) -> bool:
        """Whether any block may hold a secret.

        Blocks are much faster to search than lines, and nearly always say no.
        """
        with open_text(file.source()) as text:
            tail = b""
            for block in iter(partial(text.stream.read, CHUNK), b""):
                if self.may_hold(block) or (tail and self.may_hold(tail + block[: self._overlap])):
                    return True
                tail = block[-self._overlap :]
        return False

    def may_hold(self, data: bytes) -> bool:
        if any(stringzilla.contains(data, core) for core in self._cores):
            return True
        if b"\0" in data and any(stringzilla.contains(data, wide) for wide in self._wide):
            return True
        return any(stringzilla.contains(data, lead) and it.search(data) for lead, it in _NEEDLESS_ESCAPES.items())

    def _holds(self, data: bytes) -> bool:
        text = data.decode("latin-1") if self.may_hold(data) else ""
        return any(spelling in form for form in (text, unescaped(text)) for spelling in self._spellings)


def _gunzipped(path: Path) -> Iterator[bytes]:
    """Yield whole lines of a log that was compressed when it was rotated, as far as it can be read."""
    with open_regular(path) as file, gzip.open(file) as text, suppress(EOFError, zlib.error, gzip.BadGzipFile):
        yield from iter(lambda: text.read1(CHUNK) + text.readline(CHUNK), b"")
