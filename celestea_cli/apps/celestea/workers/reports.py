"""Find the report that one attempt of a worker wrote. Failures write one too, and a wid may be used again."""

import os
import re
import sys
from bisect import bisect_left
from functools import cached_property
from pathlib import Path

from celestea_cli.apps.celestea.formats.worker_table import Worker, leading_integer
from celestea_cli.formats.encoding import open_text

_HEADER_BYTES = 1 << 16
_FIELD = re.compile(r"^- ([a-z_]+): (.*)", re.MULTILINE)
_UNSAFE = re.compile(r"[^A-Za-z0-9._-]")
_NUMBERED = re.compile(r"-a[0-9]+\.md\Z")
_LAST_SINGLE_UNIT = "\uffff"


class Reports:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def of(self, worker: Worker) -> tuple[str, bool] | None:
        """Name an attempt's report, and tell whether it says OK. Raises OSError, as unreadable is not absent."""
        tokens = worker.tokens()
        attempt = max(leading_integer(tokens.get("attempt", "")) or 0, 0)
        prefix, ending = f"{_stem(worker.wid)}-", f"-a{attempt}.md"
        stem = prefix + _stem(tokens.get("title") or worker.wid)
        names = self._names[bisect_left(self._names, prefix) : bisect_left(self._names, prefix + chr(sys.maxunicode))]
        candidates = [name for name in names if name.endswith(ending)]
        if attempt == 0:  # Older releases did not number their reports.
            candidates += [name for name in names if name == f"{stem}.md" or not _NUMBERED.search(name)]
        expected = {"wid": worker.wid, "started_at": worker.started_at}
        for name in candidates:
            header = _header(self._folder / name)
            # The name alone can mislead: a report of `W1-2` also starts with `W1-`.
            is_claimed = "wid" in header or name in (stem + ending, f"{stem}.md")
            if is_claimed and all(header.get(key, value) == value for key, value in expected.items()):
                return name, header.get("status") == "OK"
        return None

    @cached_property
    def _names(self) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._folder) if name.endswith(".md"))
        except (FileNotFoundError, NotADirectoryError):
            return []


def _stem(text: str) -> str:
    """Make text safe for a file's name. The app replaces UTF-16 units, so an emoji becomes two underscores."""
    return _UNSAFE.sub(lambda match: "__" if match[0] > _LAST_SINGLE_UNIT else "_", text)


def _header(path: Path) -> dict[str, str]:
    """Read the list above a report's first section. What follows quotes the conversation, and may say anything."""
    with open_text(path) as text:
        head = text.stream.read(_HEADER_BYTES).decode(errors="replace").partition("\n## ")[0]
    return {key: value.strip() for key, value in reversed(_FIELD.findall(head))}
