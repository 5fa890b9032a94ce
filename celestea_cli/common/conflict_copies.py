"""The names that sync tools give to the losing side of a conflict."""

import re
from collections.abc import Collection

_MARKS = (
    r"\.sync-conflict-\d{8}-\d{6}(?:-\w+)?",  # Syncthing
    r" \([^()]*(?i:conflict)[^()]*\)",  # Dropbox and Nextcloud
    r"_conflict-\d{8}-\d{6}",  # Older Nextcloud clients
    r" \d{1,3}| \(\d{1,3}\)",  # iCloud, and a second conflict in Dropbox
)
_ONEDRIVE = r"-[^\W\d_][^.]*"  # The computer's name.


def original_of(name: str, ending: str) -> str | None:
    """Return the name that a conflict copy was made from, if that has this ending, which may be a whole name.

    OneDrive and iCloud add what could be part of any name, so the ending should be more than an extension.
    """
    before, dot, extension = ending.rpartition(".")
    marks = f"(?:{'|'.join(_MARKS)})"
    # An atomic group and not ++, with which Python 3.11.2 keeps what a failed last mark consumed.
    pattern = f"(.*?{re.escape(before)})(?:(?>{marks}+)(?:{_ONEDRIVE})?|{_ONEDRIVE}){re.escape(dot + extension)}"
    match = re.fullmatch(pattern, name, re.DOTALL)
    return match[1] + dot + extension if match else None


def originals_among(stems: Collection[str]) -> dict[str, str]:
    """Map each name that is a conflict copy of another of these to that other. The names have no extensions.

    What OneDrive adds counts only in capitals, as Windows spells a computer's name, since people name things so too.
    """
    found = {}
    for stem in stems:
        for start in (stem[: it.start()] for it in re.finditer("[-._ ]", stem)):
            mark = stem.removeprefix(start)
            is_marked = start in stems and ("conflict" in mark.lower() or mark == mark.upper())
            if is_marked and original_of(f"{stem}.", f"{start}.") == f"{start}.":
                found[stem] = start
                break
    return found
