"""What a migration makes sure of: that workspaces.json can be trusted, and that files can be moved or are copies."""

import filecmp
import os
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.celestea.layout import REGISTRY_NAME, Layout, read_layout
from celestea_cli.formats.documents import Document
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import Edit, Splice
from celestea_cli.model.stamp import Stamp


class Registry(Struct, frozen=True):
    path: Path
    stamp: Stamp | None
    layout: Layout

    @property
    def document(self) -> Document:
        return self.layout.registry

    def edit(self, splices: list[Splice], why: str) -> tuple[Edit, ...]:
        return (Edit(self.path, self.stamp, tuple(sorted(splices)), why=why),) if splices and self.stamp else ()


def open_registry(home: Home) -> Registry:
    """Read workspaces.json. A missing file lists no workspace, and a broken one raises, since it may list any."""
    path = home.locate("celestea.workspaces") or home.root("data") / REGISTRY_NAME
    stamp = Stamp.of(path)
    layout = read_layout(home)  # Afresh, so that it is no older than the stamp.
    if not layout.knows_workspaces:
        fault = layout.registry.fault or "it holds no list of workspaces"
        raise InputError(f"cannot use {path}: {fault}; run " + DOCTOR)
    return Registry(path, stamp, layout)


def is_same_content(first: Path, second: Path) -> bool:
    """Tell whether two files or folders hold the same names, bytes and links. What cannot be read differs."""
    try:
        if first.is_symlink() or second.is_symlink():
            return os.readlink(first) == os.readlink(second)
        if not (first.is_dir() and second.is_dir()):
            return filecmp.cmp(first, second, shallow=False)
        names = set(os.listdir(first))
        return names == set(os.listdir(second)) and all(is_same_content(first / name, second / name) for name in names)
    except OSError:
        return False


def why_immovable(path: Path, root: Path | None = None) -> str | None:
    """Say why a file or folder would not arrive whole, or not mean the same, in another place."""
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
    """Tell whether moving `root` would break a symlink in it.

    A relative link survives if it stays inside the folder, and an absolute one if it leads out of it.
    """
    target = os.readlink(link)
    return Path(os.path.normpath(link.parent / target)).is_relative_to(root) == os.path.isabs(target)
