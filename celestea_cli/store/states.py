"""What is at a path, in a form that can be journalled and compared later."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from celestea_cli.formats.encoding import CHUNK, open_regular
from celestea_cli.store import atomic


class State(Struct, frozen=True, omit_defaults=True):
    kind: Literal["absent", "file", "tree", "link", "folder", "special"]
    """A tree is a folder with all that it holds; a folder is one that was created only to hold something."""
    digest: str = ""
    mode: int = 0
    size: int = 0
    uid: int = 0
    gid: int = 0
    mtime_ns: int = 0

    def matches(self, other: "State") -> bool:
        return (self.kind, self.digest, self.mode) == (other.kind, other.digest, other.mode)


ABSENT = State("absent")
FOLDER = State("folder")


def state_of(path: Path) -> State:
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    facts = (stat.S_IMODE(status.st_mode), status.st_size, status.st_uid, status.st_gid, status.st_mtime_ns)
    if stat.S_ISLNK(status.st_mode):
        return State("link", hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest(), 0, *facts[1:])
    if stat.S_ISDIR(status.st_mode):
        digest, size = _tree_digest(path)
        return State("tree", digest, facts[0], size, *facts[2:])
    if not stat.S_ISREG(status.st_mode):
        return State("special", "", *facts)
    content = hashlib.sha256()
    for chunk in chunks_of(path):
        content.update(chunk)
    return State("file", content.hexdigest(), *facts)


def chunks_of(path: Path) -> Iterator[bytes]:
    with open_regular(path) as file:
        while chunk := file.read(CHUNK):
            yield chunk


def copy_whole(source: Path, target: Path) -> None:
    """Copy a file, a symlink or a tree with its modes, owners and mtimes, flushed to the disk."""
    status = source.lstat()
    if stat.S_ISLNK(status.st_mode):
        target.symlink_to(os.readlink(source))
        atomic.set_owner(target, status.st_uid, status.st_gid)
        return
    if stat.S_ISDIR(status.st_mode):
        target.mkdir(0o700)
        for name in os.listdir(source):
            copy_whole(source / name, target / name)
        atomic.sync_folder(target)
    else:
        atomic.write_new(target, chunks_of(source))
    set_metadata(target, status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode), status.st_mtime_ns)


def set_metadata(path: Path, uid: int, gid: int, mode: int, mtime_ns: int | None) -> None:
    atomic.set_owner(path, uid, gid)  # First, because it clears the setgid bit.
    os.chmod(path, mode)
    if mtime_ns is not None:
        os.utime(path, ns=(mtime_ns, mtime_ns))


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        for folder, _, _ in os.walk(path):
            os.chmod(folder, 0o700)  # A read-only folder cannot be emptied.
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _tree_digest(folder: Path) -> tuple[str, int]:
    digest, size = hashlib.sha256(), 0
    for name in sorted(os.listdir(folder)):
        entry = state_of(folder / name)
        digest.update(os.fsencode(f"{name}\0{entry.kind}\0{entry.digest}\0{entry.mode}\0"))
        size += entry.size
    return digest.hexdigest(), size
