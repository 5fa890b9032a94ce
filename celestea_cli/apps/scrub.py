"""Replace secrets in a home's text files, and find what still holds one."""

import io
import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.leaks import UNLISTED, LeakSearch
from celestea_cli.common.folders import real_path
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import open_regular, open_text
from celestea_cli.formats.jsontext import parse
from celestea_cli.formats.limits import LimitError
from celestea_cli.formats.lines import numbered_lines
from celestea_cli.formats.masker import MASK
from celestea_cli.formats.splices import edited_chunks
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.model.plan import Edit, Plan, Splice
from celestea_cli.model.stamp import Stamp

WHY = "replace the secret"

_PROBED_BYTES = 64


class Scrub:
    """One home's scrub. An app's `Scrubber` may plan it, and says in `left` why it passes a file over."""

    def __init__(self, home: Home, search: LeakSearch, files: Iterable[DataFile]) -> None:
        self.home, self.search = home, search
        self.files = {file.path: file for file in files}
        self.left: dict[Path, str] = {}
        self.leaking = [path for path in self.files if self.holds(path, search)]
        names = {name for path in self.files for name in path.parts}
        self.names = {name for name in names if any(search.spans(os.fsencode(name)))}
        """The names of files and folders that hold a secret. Records that refer to one must go on doing so."""

    def holds(self, path: Path, search: LeakSearch) -> bool:
        """Tell whether a file holds what is searched for. One that cannot be searched may."""
        try:
            return any(True for _ in search.places(self.home.app, DataFile(UNLISTED, path, path.parent, None)))
        except FileNotFoundError:
            return False
        except (OSError, LimitError) as error:
            self.left[path] = f"it cannot be searched ({getattr(error, 'strerror', error)})"
            return True

    def may_change(self, path: Path) -> bool:
        is_link = self.files[path].spec is UNLISTED and path.is_symlink()
        if is_link or not self.home.may_change(real_path(path)):
            self.left[path] = "it is a link or lies outside the home; edit or delete it yourself"
        return path not in self.left

    def replaced(self, record: bytes) -> bytes:
        """Return a record without its secrets, or as it is if that would break its JSON."""
        pieces, position = [], 0
        kept = [it.span() for name in self.names for it in re.finditer(re.escape(os.fsencode(name)), record)]
        for start, end in self.search.spans(record):
            if not any(first <= start and end <= last and last - first > end - start for first, last in kept):
                mask = "\0".join(MASK) if b"\0" in record[start:end] else MASK
                pieces += [record[position:start], mask.encode()]
                position = end
        result = b"".join([*pieces, record[position:]])
        return record if pieces and not _is_json(result) and _is_json(record) else result

    def plan_texts(self, paths: Iterable[Path], change: Callable[[bytes], bytes] | None = None, why: str = WHY) -> Plan:
        """Plan to pass each line of these files through `change`, by default `replaced`."""
        steps = []
        for path in filter(self.may_change, paths):
            if (stamp := Stamp.of(path)) and (edit := self._edit(path, stamp, change or self.replaced, why)):
                steps.append(edit)
        return Plan(tuple(steps))

    def _edit(self, path: Path, stamp: Stamp, change: Callable[[bytes], bytes], why: str) -> Edit | None:
        with open_regular(path) as file:
            head = file.read(_PROBED_BYTES)
        splices = []
        with open_text(path) as text:
            is_wide = text.encoding.is_wide
            is_text = is_wide or self.files[path].spec.format != "opaque" or ".jsonl" in path.name
            if not is_text and (b"\0" in head.lstrip(b"\0") or head.startswith(b"%PDF")):
                self.left[path] = "it is not text, so a change would damage it; delete it if you can do without it"
                return None
            codec, at = str(text.encoding), 0
            if is_wide and not codec.endswith(("-le", "-be")):  # It starts with a byte order mark.
                codec += "-le" if head.startswith(b"\xff") else "-be"
                at = len("\ufeff".encode(codec))
            for _, offset, line in numbered_lines(text):
                if line is None and is_wide:  # Its length is not known, so nothing after it can be placed.
                    break
                old = line or b""
                new = change(old)
                if is_wide:
                    old, new = old.decode().encode(codec), new.decode(errors="replace").encode(codec)
                    offset, at = at, at + len(old)
                if new != old:
                    splices.append(_difference(offset, old, new))
        edit = Edit(path, stamp, tuple(splices), keep_mtime=True, binary=is_wide, why=why)
        return edit if splices and not _breaks_document(edit) else None


class Scrubber(Struct, frozen=True):
    """Plans, in order, the scrub of an app in whose files more must change than the text."""

    plans: Callable[[Scrub], Iterable[Plan]] = lambda scrub: [scrub.plan_texts(scrub.leaking)]


def _difference(offset: int, old: bytes, new: bytes) -> Splice:
    """Return the splice between what two lines share at each end, so that long lines are not kept in memory."""
    start = _shared_length(old, new)
    end = _shared_length(old[start:][::-1], new[start:][::-1])
    return Splice(offset + start, offset + len(old) - end, new[start : len(new) - end])


def _shared_length(one: bytes, other: bytes) -> int:
    return bisect_left(range(min(len(one), len(other))), True, key=lambda at: one[: at + 1] != other[: at + 1])


def _breaks_document(edit: Edit) -> bool:
    if edit.path.suffix not in (".json", ".meta") or read_document(edit.path).fault:
        return False
    return read_document(io.BytesIO(b"".join(edited_chunks(edit)))).fault is not None


def _is_json(data: bytes) -> bool:
    with suppress(ValueError, LimitError):
        parse(data)
        return True
    return False
