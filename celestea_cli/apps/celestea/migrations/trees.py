"""What must be known of a folder before it is moved."""

import filecmp
import os
from pathlib import Path


def is_same_content(first: Path, second: Path) -> bool:
    """Whether two files or folders hold the same names, bytes and links. What cannot be read is not the same."""
    try:
        if first.is_symlink() or second.is_symlink():
            return os.readlink(first) == os.readlink(second)
        if not (first.is_dir() and second.is_dir()):
            return filecmp.cmp(first, second, shallow=False)
        names = set(os.listdir(first))
        return names == set(os.listdir(second)) and all(is_same_content(first / it, second / it) for it in names)
    except OSError:
        return False


def why_immovable(path: Path, root: Path | None = None) -> str | None:
    """Why a file or folder would not arrive whole, or not mean the same, in another place."""
    root = root or path
    subject = "it" if path == root else str(path.relative_to(root))
    try:
        if path.is_symlink():
            if path == root:
                return "it is a symlink; put the real thing in its place first"
            return f"{subject} is a symlink that a move would break" if _link_breaks(path, root) else None
        if path.is_dir():
            return next(filter(None, (why_immovable(path / name, root) for name in sorted(os.listdir(path)))), None)
        if not path.is_file():
            return f"{subject} is neither a file nor a folder"
        return None if os.access(path, os.R_OK) else f"{subject} cannot be read"
    except OSError as error:
        return f"{subject} cannot be read ({error.strerror or error})"


def _link_breaks(link: Path, root: Path) -> bool:
    """A relative link survives if it stays inside the folder, and an absolute one if it leads out of it."""
    target = os.readlink(link)
    return Path(os.path.normpath(link.parent / target)).is_relative_to(root) == os.path.isabs(target)
