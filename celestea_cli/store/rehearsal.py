"""Take a dry run's steps in an overlay, so that work which builds on them is planned as in the real run."""

import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import takewhile
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.common.overlay import Node, Overlay, shown
from celestea_cli.formats.encoding import CHUNK
from celestea_cli.formats.splices import edited_chunks
from celestea_cli.model.plan import Append, Chmod, Edit, Move, Plan, Publish, Remove, Step, Write
from celestea_cli.store.conflicts import entries_to_revert
from celestea_cli.store.folders import PRIVATE
from celestea_cli.store.journal import Operation
from celestea_cli.store.states import ABSENT
from celestea_cli.store.steps import default_mode


class Preview(Struct, frozen=True):
    """A step that was not taken, and the files as it would have found them."""

    step: Step
    before: Overlay


class Rehearsal(ExitStack):
    """The plans of a dry run. Until it is closed, this thread reads files as those plans would leave them."""

    def __init__(self) -> None:
        super().__init__()
        self._overlay = Overlay()

    def take(self, plan: Plan, places: Sequence[list[Path]]) -> list[Preview]:
        if not plan.steps:
            return []
        before = self._overlay
        nodes = dict(before.nodes)
        for step, (path, *_) in zip(plan.steps, places, strict=True):
            for folder in takewhile(lambda parent: not os.path.isdir(parent), path.parents):
                nodes[str(folder)] = Node(_new_status(stat.S_IFDIR | plan.folder_mode))
            if isinstance(step, Move):
                source = step.source.parent.resolve() / step.source.name
                nodes |= {str(path / name): node for name, node in _below(source, before)}
                nodes[str(path)] = _current(source, before)
                if not step.keep_source:
                    _remove(source, nodes, before)
            elif isinstance(step, Remove):
                _remove(path, nodes, before)
            else:
                nodes[str(path)] = _after(step, path, before)
        self._show(nodes)
        return [Preview(step, before) for step in plan.steps]

    def take_back(self, operation: Operation) -> None:
        """Show the files as settling this interrupted operation would leave them."""
        for entry in entries_to_revert(operation):
            path, state, before = entry.path, entry.before, self._overlay
            nodes = dict(before.nodes)
            source = entry.moved_to or (operation.folder / entry.original if entry.original else path)
            if state == ABSENT:
                _remove(path, nodes, before)
            elif state.kind == "file":
                old = _current(source, before)
                status = _status(old.status, stat.S_IFREG | state.mode, state.size, state.mtime_ns)
                nodes[str(path)] = Node(status, chunks=partial(_start_of, old, state.size))
            else:
                nodes[str(path)] = _current(source, before)
            self._show(nodes)

    def _show(self, nodes: dict[str, Node | None]) -> None:
        self._overlay = Overlay(nodes)
        self.resume()

    def resume(self) -> None:
        """Show the plans that were taken so far, also after `close`."""
        self.close()
        self.enter_context(shown(self._overlay))


def _after(step: Edit | Write | Append | Chmod | Publish, path: Path, before: Overlay) -> Node:
    if isinstance(step, Publish):  # Building its files is most of the real run's work, so the folder stays empty.
        return Node(_new_status(stat.S_IFDIR | PRIVATE))
    old = _current(path, before) if os.path.lexists(path) else Node(_new_status(stat.S_IFREG | default_mode()))
    mode, mtime_ns = old.status.st_mode, time.time_ns()
    if not isinstance(step, Append) and step.mode is not None:
        mode = stat.S_IFMT(mode) | step.mode
    chunks: Callable[[], Iterator[bytes]]
    match step:
        case Chmod():
            return replace(old, status=_status(old.status, mode, old.status.st_size, old.status.st_mtime_ns))
        case Edit():
            chunks = partial(_edited, step, old)
            mtime_ns = old.status.st_mtime_ns if step.keep_mtime else mtime_ns
        case Append():
            chunks = partial(_joined, old, step.data)
        case Write(content=content):
            chunks = partial(_joined, content if isinstance(content, bytes) else _current(content.resolve(), before))
            mtime_ns = mtime_ns if step.mtime_ns is None else step.mtime_ns
    return Node(_status(old.status, mode, sum(map(len, chunks())), mtime_ns), chunks=chunks)


def _current(path: Path, overlay: Overlay) -> Node:
    return overlay.find(path, follow=False) or Node(path.lstat(), str(path))


def _below(folder: Path, overlay: Overlay) -> Iterator[tuple[str, Node | None]]:
    if not os.path.isdir(folder):
        return
    prefix = f"{folder}{os.sep}"
    for path, node in overlay.nodes.items():
        if path.startswith(prefix):
            yield path.removeprefix(prefix), node


def _remove(path: Path, nodes: dict[str, Node | None], before: Overlay) -> None:
    nodes.update(dict.fromkeys([str(path), *(str(path / name) for name, _ in _below(path, before))]))


def _edited(edit: Edit, old: Node) -> Iterator[bytes]:
    yield from edited_chunks(edit, old.open())


def _start_of(node: Node, size: int) -> Iterator[bytes]:
    with node.open() as stream:
        yield from (stream.read(min(CHUNK, size - at)) for at in range(0, size, CHUNK))


def _joined(*parts: bytes | Node) -> Iterator[bytes]:
    for part in parts:
        if isinstance(part, bytes):
            yield part
        else:
            with part.open() as stream:
                yield from iter(partial(stream.read, CHUNK), b"")


def _new_status(mode: int) -> os.stat_result:
    return _status(os.stat_result((0,) * 10), mode, 0, time.time_ns())


def _status(old: os.stat_result, mode: int, size: int, mtime_ns: int) -> os.stat_result:
    seconds = mtime_ns // 10**9
    fields = (mode, old.st_ino, old.st_dev, 1, old.st_uid, old.st_gid, size, seconds, seconds, seconds)
    times = {f"st_{kind}time{unit}": at for kind in "amc" for unit, at in (("", mtime_ns / 1e9), ("_ns", mtime_ns))}
    return os.stat_result(fields, times)
