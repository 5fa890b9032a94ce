"""Let reading code see files as planned changes would leave them.

While an overlay is shown, the standard library's calls that open, list and examine files answer from it for the paths
that it holds, and from the disk for all others. So no check or repair needs to know that it runs in a dry run.
"""

import builtins
import errno
import io
import os
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, BinaryIO

from msgspec import Struct

_BUFFER = 1 << 18
_shown: ContextVar["Overlay | None"] = ContextVar("overlay", default=None)
_lock = threading.Lock()
_originals: list[list[Callable[..., Any]]] = []


class Node(Struct, frozen=True):
    """A file or a folder in an overlay."""

    status: os.stat_result
    origin: str | None = None
    """Where its content lies on disk, if that is unchanged."""
    chunks: Callable[[], Iterator[bytes]] | None = None
    """Makes changed content anew for each reader, so that none is kept in memory or on disk."""

    def open(self) -> BinaryIO:
        if self.chunks:
            return io.BufferedReader(_Replay(self.chunks, self.status.st_size), _BUFFER)
        if self.origin is None:
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        return io.BufferedReader(io.FileIO(self.origin), _BUFFER)


class Overlay:
    def __init__(self, nodes: dict[str, Node | None] | None = None) -> None:
        self.nodes = dict(nodes or {})
        """By real path. None stands for something that is gone."""
        self._real_folder = cache(os.path.realpath)
        self._children: dict[str, dict[str, Node | None]] = {}
        for path, node in self.nodes.items():
            folder, name = os.path.split(path)
            self._children.setdefault(folder, {})[name] = node

    def find(self, path: Any, *, follow: bool = True) -> Node | None:
        """Return a path's node, or None if the disk has the answer. If the path is gone, raise as the system would."""
        place = top = self._real(path, follow=follow)
        while top not in self.nodes:
            if top == (top := os.path.dirname(top)):
                return None
        node = self.nodes[top]
        if node and top == place:
            return node
        if node and node.origin:  # It lies in a folder that has moved.
            origin = node.origin + place.removeprefix(top)
            with _showing(None):
                return Node(os.stat(origin, follow_symlinks=follow), origin)
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))

    def entries(self, folder: Any) -> list[Any]:
        node, changed = self.find(folder), self._children.get(self._real(folder, follow=True), {})
        with _showing(None):
            listed = [] if node and not node.origin else list(os.scandir(node.origin if node else folder))
        kept = [entry for entry in listed if entry.name not in changed]
        names = [name for name, child in changed.items() if child]
        if node:
            kept, names = [], [*(entry.name for entry in kept), *names]
        return [*kept, *(_Entry(name, os.path.join(folder, name)) for name in names)]

    def _real(self, path: Any, *, follow: bool) -> str:
        folder, name = os.path.split(os.fsdecode(path))
        with _showing(None):
            if name in ("", ".", "..") or (follow and os.path.islink(path)):
                return os.path.realpath(os.fsdecode(path))
            return os.path.join(self._real_folder(folder), name)


def is_overlaid() -> bool:
    return _shown.get() is not None


@contextmanager
def shown(overlay: Overlay) -> Iterator[None]:
    """Read through the overlay inside this block. Other threads go on seeing the disk."""
    with _intercepting() if overlay.nodes else nullcontext(), _showing(overlay if overlay.nodes else None):
        yield


@contextmanager
def _intercepting() -> Iterator[None]:
    """Replace the library's functions. Threads share them, so the last to leave puts the originals back."""
    with _lock:
        originals = _originals[-1] if _originals else [getattr(owner, name) for owner, name, _ in _ANSWERS]
        _originals.append(originals)
        for (owner, name, answer), original in zip(_ANSWERS, originals, strict=True):
            setattr(owner, name, partial(_dispatch, original, answer))
    try:
        yield
    finally:
        with _lock:
            _originals.pop()
            if not _originals:
                for (owner, name, _), original in zip(_ANSWERS, originals, strict=True):
                    setattr(owner, name, original)


@contextmanager
def _showing(overlay: Overlay | None) -> Iterator[None]:
    token = _shown.set(overlay)
    try:
        yield
    finally:
        _shown.reset(token)


def _dispatch(original: Callable[..., Any], answer: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    overlay = _shown.get()
    is_concerned = args and not isinstance(args[0], int) and options.get("dir_fd") is None
    result = answer(overlay, *args, **options) if overlay and is_concerned else None
    return original(*args, **options) if result is None else result


def _open(overlay: Overlay, path: Any, mode: str = "r", *_: Any, **options: Any) -> Any:
    node = overlay.find(path) if mode in ("r", "rt", "rb") else None
    if node is None:
        return None
    text_options: dict[str, Any] = {key: options.get(key) for key in ("encoding", "errors", "newline")}
    return node.open() if mode == "rb" else io.TextIOWrapper(node.open(), **text_options)


def _stat(overlay: Overlay, path: Any, *, follow_symlinks: bool = True, **_: Any) -> os.stat_result | None:
    node = overlay.find(path, follow=follow_symlinks)
    return node.status if node else None


def _passes(overlay: Overlay, path: Any, *_: Any, test: Callable[[int], bool] = bool, **options: Any) -> bool | None:
    try:
        status = _stat(overlay, path, **options)
    except (OSError, ValueError):
        return False
    return test(status.st_mode) if status else None


class _Listing(nullcontext[Any]):
    """What `os.scandir` returns: an iterator that is its own context manager."""

    def __init__(self, overlay: Overlay, folder: Any) -> None:
        super().__init__(self)
        self._entries = iter(overlay.entries(folder))

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return next(self._entries)


class _Entry(Struct, frozen=True):
    """A stand-in for `os.DirEntry`, which only the system can make."""

    name: str
    path: str

    def __fspath__(self) -> str:
        return self.path

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path, follow_symlinks=follow_symlinks)

    def is_symlink(self) -> bool:
        return stat.S_ISLNK(os.lstat(self.path).st_mode)

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return os.path.isdir(self.path) and (follow_symlinks or not self.is_symlink())

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return os.path.isfile(self.path) and (follow_symlinks or not self.is_symlink())


class _Replay(io.RawIOBase):
    """A file made of chunks. To go back, it starts them again."""

    def __init__(self, chunks: Callable[[], Iterator[bytes]], size: int) -> None:
        self._restart, self._size = chunks, size
        self._chunks, self._chunk, self._chunk_start = chunks(), b"", 0
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position < self._chunk_start:
            self._chunks, self._chunk, self._chunk_start = self._restart(), b"", 0
        while (start := self._position - self._chunk_start) >= len(self._chunk):
            if (chunk := next(self._chunks, None)) is None:
                return 0
            self._chunk_start += len(self._chunk)
            self._chunk = chunk
        data = self._chunk[start : start + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


# On Windows the tests of `os.path` ask the system directly, and not through `os.stat`.
_ANSWERS: tuple[tuple[Any, str, Callable[..., Any]], ...] = (
    (builtins, "open", _open),
    (io, "open", _open),
    (os, "stat", _stat),
    (os, "lstat", partial(_stat, follow_symlinks=False)),
    (os, "scandir", _Listing),
    (os, "listdir", lambda overlay, folder: [entry.name for entry in overlay.entries(folder)]),
    (os, "access", _passes),
    (os.path, "exists", _passes),
    (os.path, "lexists", partial(_passes, follow_symlinks=False)),
    (os.path, "isfile", partial(_passes, test=stat.S_ISREG)),
    (os.path, "isdir", partial(_passes, test=stat.S_ISDIR)),
)
