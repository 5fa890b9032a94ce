"""What is at a path, in a form that can be journalled and compared later."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from celestea_cli.formats.encoding import CHUNK, open_regular
from celestea_cli.store import atomic
from celestea_cli.store.attributes import ACL, Attributes, attributes_of


class State(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    kind: Literal["absent", "file", "tree", "link", "folder", "special"]
    """A tree is a folder with all that it holds; a folder is one that was created only to hold something."""
    digest: str = ""
    mode: int = 0
    size: int = 0
    uid: int = 0
    gid: int = 0
    mtime_ns: int = 0
    attributes: Attributes = ()
    """Those of a file. The copy of a tree carries its own."""

    def matches(self, other: "State") -> bool:
        return (self.kind, self.digest, self.mode) == (other.kind, other.digest, other.mode)

    @property
    def acl(self) -> str | None:
        return dict(self.attributes).get(ACL)

    @property
    def metadata(self) -> atomic.Metadata:
        return atomic.Metadata(self.mode, (self.uid, self.gid), self.mtime_ns, self.attributes)


ABSENT = State("absent")
FOLDER = State("folder")


def state_of(path: Path, assumed: Mapping[Path, Mapping[str, State]] | None = None) -> State:
    """Return what is at a path. `assumed` gives, by folder and name, states that count in place of the real ones."""
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    if stat.S_ISLNK(status.st_mode):
        return State("link", digest_of([os.fsencode(os.readlink(path))]), 0, *_facts(status)[1:])
    if stat.S_ISDIR(status.st_mode):
        known = assumed.get(path, {}) if assumed else {}
        names = (name for name in os.listdir(path) if name not in known and not name.startswith(atomic.TEMP_PREFIX))
        return tree_state(status, {**{name: state_of(path / name, assumed) for name in names}, **known})
    if not stat.S_ISREG(status.st_mode):
        return State("special", "", *_facts(status))
    return State("file", digest_of(chunks_of(path)), *_facts(status), attributes_of(path))


def tree_state(status: os.stat_result, contents: Mapping[str, State]) -> State:
    present = [(name, state) for name, state in sorted(contents.items()) if state.kind != "absent"]
    digest = digest_of(os.fsencode(f"{name}\0{it.kind}\0{it.digest}\0{it.mode}\0") for name, it in present)
    return State("tree", digest, stat.S_IMODE(status.st_mode), sum(it.size for _, it in present), *_facts(status)[2:])


def digest_of(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def create_file(
    path: Path, chunks: Iterable[bytes], metadata: atomic.Metadata | None = None, later: list[Path] | None = None
) -> State:
    """Create a file and return its state. It is hashed as it is written, so that nothing is read back."""
    digest = hashlib.sha256()

    def hashed() -> Iterator[bytes]:
        for chunk in chunks:
            digest.update(chunk)
            yield chunk

    atomic.write_new(path, hashed(), metadata, later)
    return State("file", digest.hexdigest(), *_facts(path.lstat()), attributes_of(path))


def chunks_of(path: Path) -> Iterator[bytes]:
    with open_regular(path) as file:
        while chunk := file.read(CHUNK):
            yield chunk


def copy_whole(source: Path, target: Path) -> State:
    """Copy a file, a symlink or a tree with its modes, owners, attributes and mtimes, flushed to the disk."""
    status = source.lstat()
    if stat.S_ISLNK(status.st_mode):
        target.symlink_to(os.readlink(source))
        atomic.set_owner(target, (status.st_uid, status.st_gid))
        return state_of(target)
    metadata = atomic.Metadata.of(source)
    if not stat.S_ISDIR(status.st_mode):
        return create_file(target, chunks_of(source), metadata)
    target.mkdir(0o700)
    names = (name for name in os.listdir(source) if not name.startswith(atomic.TEMP_PREFIX))
    contents = {name: copy_whole(source / name, target / name) for name in names}
    metadata.put_on(target)
    atomic.sync_folder(target)
    return tree_state(target.lstat(), contents)


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        try:
            shutil.rmtree(path)
        except PermissionError:
            for folder, _, names in os.walk(path):
                os.chmod(folder, 0o700)  # A read-only folder cannot be emptied.
                for name in names:
                    _allow_deletion(os.path.join(folder, name))
            shutil.rmtree(path)
    else:
        _allow_deletion(path)
        path.unlink(missing_ok=True)


def _allow_deletion(path: Path | str) -> None:
    if os.name == "nt" and os.path.isfile(path) and not os.path.islink(path):  # Windows deletes no read-only file.
        os.chmod(path, stat.S_IWRITE)


def _facts(status: os.stat_result) -> tuple[int, int, int, int, int]:
    mode = stat.S_IMODE(status.st_mode)
    if os.name == "nt" and stat.S_ISREG(status.st_mode):
        mode &= 0o666  # The rest is guessed from the name, which a temporary file does not have yet.
    return mode, status.st_size, status.st_uid, status.st_gid, status.st_mtime_ns
