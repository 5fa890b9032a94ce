"""The app's three spellings of a path: a project's slug, and the two forms that its keys hash."""

import ntpath
import os
import posixpath
import re
import sys
import unicodedata
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Any

from celestea_cli.apps.reasonix.layout import PROJECTS
from celestea_cli.formats.jsontext import SURROGATE
from celestea_cli.manifest.roots import absolute

_LONGEST_SLUG = 255
_KEPT_OF_A_LONG_SLUG = 238
_FNV_OFFSET, _FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_NOT_IN_AN_ID = re.compile(
    r"[\x00-\x1f/\\<>:\"|?*\ud800-\udfff]|^(CON|PRN|AUX|NUL|(COM|LPT)[1-9])(\.|$)", re.IGNORECASE
)


def slug_of(root: str) -> str:
    """Return a project's folder name under `projects/`. A path keeps its own flavour: the home may be a copy."""
    whole = root if is_absolute(root) else str(absolute(root))
    clean = ntpath.normpath(whole).lower() if _WINDOWS_PATH.match(whole) else posixpath.normpath(whole)
    slug = re.sub(r"[/\\:]", "-", clean)
    data = slug.encode(errors="replace")
    if len(data) <= _LONGEST_SLUG:
        return slug
    checksum = _FNV_OFFSET
    for byte in data:
        checksum = ((checksum ^ byte) * _FNV_PRIME) % 2**64
    return f"{data[:_KEPT_OF_A_LONG_SLUG].decode(errors='ignore')}-{checksum:016x}"


def is_absolute(root: str) -> bool:
    """Tell whether a path is absolute on any system, since the home may be a copy from another."""
    return root.startswith("/") or bool(_WINDOWS_PATH.match(root))


def stored_path(text: str) -> PurePath:
    """Parse a path from a file by its own flavour, which need not be this machine's."""
    return PureWindowsPath(text) if _WINDOWS_PATH.match(text) else PurePosixPath(text)


def place_in_home(source: PurePath, state: Path) -> Path:
    """Return where a transcript or a store of some home would lie in the home at `state`."""
    return state.joinpath(*(source.parts[-4:] if source.parts[-4:-3] == (PROJECTS,) else source.parts[1:][-2:]))


def root_key(path: Path | str, *, git_step: bool = False) -> str:
    """Spell a path as ledger keys and workspace ids hash it. The app's git step takes the work tree around it."""
    real = os.path.realpath(str(path).strip())
    key = str(git_work_tree(Path(real)) or real) if git_step else real
    return key if sys.platform == "linux" else key.lower().replace("\\", "/")


def file_key(path: Path | str) -> str:
    """Spell a path as mapping keys hash it. On macOS this assumes the usual case-insensitive volume."""
    real = os.path.realpath(str(path).strip())
    if sys.platform == "darwin":
        return unicodedata.normalize("NFD", real).lower()
    return real.lower() if sys.platform == "win32" else real


def git_work_tree(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")), None)


def is_same_folder(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return "\0" not in one + other and file_key(one) == file_key(other)


def folder_name(root: str) -> str:
    return stored_path(root).name or root


def is_session_id(name: str) -> bool:
    """Tell whether the app takes a name for a session id. Only then may one from a file become part of a path."""
    is_short = len(name.encode(errors="replace")) <= _LONGEST_SLUG
    return is_short and bool(name.strip()) and name == name.strip(".") and not _NOT_IN_AN_ID.search(name)


def usable_path(value: Any) -> str | None:
    text = value.strip() if isinstance(value, str) else ""
    return text if text and "\0" not in text and not SURROGATE.search(text) else None
