"""Small phrases that messages share."""

import glob
from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase

_QUOTE_LIMIT = 200


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Word a count with its noun: `1 file`, `2,048 files`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sized(size: float) -> str:
    """Word a size in bytes: `512 B`, `1.5 MB`."""
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def quoted(text: str) -> str:
    """Quote a file's value for a message. A long one is left out: cutting it could leave half a secret unmasked."""
    return f"'{text}'" if len(text) <= _QUOTE_LIMIT else f"a text of {len(text):,} characters"


def position(line: int | None, offset: int | None) -> str:
    """Word a position in a file as `line 3` or `byte 1,024`, or as nothing if neither is known."""
    if line:
        return f"line {line}"
    return "" if offset is None else f"byte {offset:,}"


def located(file: object, line: int | None, offset: int | None) -> str:
    """Name a file and, if it is known, a position in it: `log.jsonl:3` or `events.log, byte 1,024`."""
    if line:
        return f"{file}:{line}"
    return str(file) if offset is None else f"{file}, {position(line, offset)}"


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Return `; did you mean X?` for the closest known word, or nothing if none is close."""
    close = get_close_matches(typed, list(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""


def is_cut_from(label: str, text: str) -> bool:
    """Tell whether a table could have cut a text to this label, with `…` for each part that it left out."""
    return "…" in label and fnmatchcase(text, "?*".join(map(glob.escape, label.split("…"))))
