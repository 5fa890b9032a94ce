"""One app's data on this machine: its roots, and the files found under them."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

from msgspec import Struct

from celestea_cli.manifest.spec import AppSpec, FileSpec
from celestea_cli.model.stamp import Stamp

T = TypeVar("T")
BACKUP_RECORD = ".celestea-backup.json"


class Root(Struct, frozen=True):
    name: str
    path: Path
    reason: str
    machine_wide: bool = False
    passed_over: tuple[Path, ...] = ()
    """The other folders that could have been this root."""


class Home(Struct):
    """One app's data. With no roots it stands for files named one by one, whose surroundings checks leave alone."""

    app: AppSpec
    roots: dict[str, Root] = {}
    confined: bool = False
    """Named by `--home`: it may be a copy, so nothing outside its roots is ever changed."""
    overrides: dict[str, Path | None] = {}
    """Files that a variable has moved, or switched off, by file id."""
    _memo: dict[Callable[..., Any], Any] = {}
    fence: tuple[Path, ...] = ()
    """For files named one by one together with `--home`: the folders outside which none is changed."""
    named_folders: tuple[Path, ...] = ()
    """For files named one by one: the folders that hold them, where the app may show that it is running."""
    projects: tuple[Path, ...] = ()
    """Named by `--project`, for an app whose files may not say where a project is."""
    source: Path | None = None
    """Named by doctor's `--from`: the copy of the home that gives back settings, in place of our backups."""
    is_source: bool = False
    """A copy that turns are taken from."""

    @property
    def is_backup(self) -> bool:
        """Whether this is known to be a copy, so that what its files name elsewhere is the live home's."""
        return self.is_source or (self.confined and self.is_whole and os.path.exists(self.path / BACKUP_RECORD))

    def own_folder(self, named: Path) -> Path | None:
        """Return where this home has a folder that its files name. Restic and `rsync -R` put a copy below a prefix."""
        parts = self.path.parts if self.confined else ()
        for at in (at for at in range(2, len(parts) - 1) if parts[at : at + 1] == named.parts[1:2]):
            copied = Path(*parts[:at], *named.parts[1:])
            if os.path.isdir(copied) or os.path.isdir(Path(parts[0], *parts[at:])):
                return copied
        return None if self.is_backup else named

    @property
    def is_whole(self) -> bool:
        """Whether this is an app's whole home, and not files that were named one by one."""
        return bool(self.roots)

    @property
    def path(self) -> Path:
        return next(iter(self.roots.values())).path

    @property
    def folders(self) -> list[Path]:
        """The folders of the home's own roots, without those that the whole machine shares."""
        return list(dict.fromkeys(root.path for root in self.roots.values() if not root.machine_wide))

    def root(self, name: str) -> Path:
        return self.roots[name].path

    def locate(self, file_id: str) -> Path | None:
        """Return where a file with one fixed place would be, or None if it has no place in this home."""
        if file_id in self.overrides:
            return self.overrides[file_id]
        anchor, _, rest = self.app.file(file_id).paths[-1].partition("/")
        root = self.roots.get(anchor.strip("{}"))
        return root.path / rest if root else None

    def once(self, derive: Callable[["Home"], T]) -> T:
        """`derive(self)`, worked out on first use. Call `forget` after a write."""
        if derive not in self._memo:
            self._memo[derive] = derive(self)
        return cast(T, self._memo[derive])

    def forget(self, *derived: Callable[["Home"], object]) -> None:
        """Drop what `once` has kept of these functions, or of all if none is named."""
        for derive in derived or list(self._memo):
            self._memo.pop(derive, None)

    def may_change(self, path: Path) -> bool:
        if self.fence and not lies_in(path, *self.fence):
            return False
        return not self.confined or lies_in(path, *(root.path for root in self.roots.values()))


def lies_in(path: Path, *folders: Path) -> bool:
    """Whether a path lies in any of these folders, once every symlink is followed."""
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(folder)) for folder in folders)


class DataFile(Struct, frozen=True):
    spec: FileSpec
    path: Path
    base: Path
    """The root or place that its pattern starts from, such as its session's folder."""
    stamp: Stamp | None
    """Taken before any reading. None if it is missing or cannot be reached."""
    temp_of: Path | None = None
    """Set when this is not the file itself but a temporary file for it."""
    piped: bytes | None = None

    @property
    def size(self) -> int:
        return len(self.piped) if self.piped is not None else self.stamp.size if self.stamp else 0

    def source(self) -> Path | BinaryIO:
        return self.path if self.piped is None else io.BytesIO(self.piped)
