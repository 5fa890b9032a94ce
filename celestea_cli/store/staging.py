"""Get each step ready: save the original, write the new content beside it. Nothing that an app sees changes yet."""

import hashlib
import os
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.formats.splicing import edited_chunks, ordered_splices
from celestea_cli.model.plan import Append, Chmod, Content, Edit, Move, Publish, Remove, Step, StepError, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.store import atomic, installing
from celestea_cli.store.journal import Entry, Operation
from celestea_cli.store.scratch import Scratch
from celestea_cli.store.state_folder import PRIVATE
from celestea_cli.store.states import ABSENT, FOLDER, State, chunks_of, copy_whole, set_metadata, state_of

_MOST_RANGES_NOTED = 1000


class Staged(Struct, frozen=True):
    entries: list[Entry]
    install: Callable[[], None]
    step: Step | None = None


def touched_paths(step: Step) -> list[Path]:
    """Where a step really acts. Content goes through a symlink, so the link survives; a move takes the link itself."""
    if isinstance(step, Edit | Write | Append | Chmod):
        return [step.path.resolve()]
    paths = [step.path, step.source] if isinstance(step, Move) and not step.keep_source else [step.path]
    return [path.parent.resolve() / path.name for path in paths]


def confirm_unchanged(step: Step) -> None:
    if isinstance(step, Move | Publish):
        is_unchanged = not os.path.lexists(step.path)
    else:
        is_unchanged = Stamp.of(step.path) == step.expects
    if not is_unchanged:
        raise installing.changed_meanwhile(step.path)


class Stager:
    def __init__(self, operation: Operation, scratch: Scratch, folder_mode: int) -> None:
        self._operation = operation
        self._scratch = scratch
        self._folder_mode = folder_mode
        self._new_folders: set[Path] = set()
        self._originals = len(operation.entries) + sum(1 for _ in operation.folder.iterdir())

    def stage(self, step: Step) -> list[Staged]:
        """The step, after the folders that it needs."""
        path, *source = touched_paths(step)
        match step:
            case Edit() | Write():
                staged = self._content(step, path)
            case Append() | Chmod():
                staged = self._in_place(step, path)
            case Remove():
                entry = self._saved(Entry(path, state_of(path), ABSENT))
                staged = Staged([entry], partial(installing.remove, path, self._scratch))
            case Move(keep_source=False):
                state = state_of(source[0])
                entries = [Entry(path, ABSENT, state), Entry(source[0], state, ABSENT, moved_to=path)]
                staged = Staged(entries, partial(installing.move, source[0], path, state, self._scratch))
            case _:
                staged = self._whole(step, path)
        return [*self._folders_for(path), replace(staged, step=step)]

    def _content(self, step: Edit | Write, path: Path) -> Staged:
        before, temp = state_of(path), self._scratch.beside(path)
        atomic.write_new(temp, edited_chunks(step) if isinstance(step, Edit) else _chunks(step.content))
        uid, gid = _owner_for(temp) if before is ABSENT else (before.uid, before.gid)
        mode = step.mode if step.mode is not None else _default_mode() if before is ABSENT else before.mode
        mtime_ns = step.mtime_ns if isinstance(step, Write) else before.mtime_ns if step.keep_mtime else None
        set_metadata(temp, uid, gid, mode, mtime_ns)
        splices = ordered_splices(step) if isinstance(step, Edit) else ()
        ranges = ((splice.start, splice.end - splice.start) for splice in splices if splice.end > splice.start)
        entry = Entry(path, before, state_of(temp), set_aside=tuple(islice(ranges, _MOST_RANGES_NOTED)))
        return Staged([self._saved(entry)], partial(os.replace, temp, path))

    def _in_place(self, step: Append | Chmod, path: Path) -> Staged:
        before = state_of(path)
        if isinstance(step, Chmod):
            return Staged([Entry(path, before, replace(before, mode=step.mode))], partial(os.chmod, path, step.mode))
        digest = hashlib.sha256()
        for chunk in chain(chunks_of(path), [step.data]):
            digest.update(chunk)
        after = replace(before, digest=digest.hexdigest(), size=before.size + len(step.data))
        return Staged([Entry(path, before, after)], partial(installing.append, path, step.data))

    def _whole(self, step: Move | Publish, path: Path) -> Staged:
        temp = self._scratch.beside(path)
        if isinstance(step, Move):
            copy_whole(step.source, temp)
        else:
            _build_folder(step, temp)
        after = state_of(temp)
        if isinstance(step, Move) and not after.matches(state_of(step.source)):
            raise installing.changed_meanwhile(step.source)
        return Staged([Entry(path, ABSENT, after)], partial(os.rename, temp, path))

    def _saved(self, entry: Entry) -> Entry:
        if entry.before is ABSENT:
            return entry
        self._originals += 1
        copy = self._operation.folder / f"{self._originals}.original"
        _copy_to_journal(entry.path, entry.before, copy)
        return replace(entry, original=copy.name)

    def _folders_for(self, path: Path) -> list[Staged]:
        missing = [
            folder for folder in reversed(path.parents) if folder not in self._new_folders and not folder.is_dir()
        ]
        self._new_folders.update(missing)
        return [Staged([Entry(folder, ABSENT, FOLDER)], partial(self._make_folder, folder)) for folder in missing]

    def _make_folder(self, folder: Path) -> None:
        folder.mkdir(self._folder_mode)
        atomic.set_owner(folder, *_owner_for(folder))


def _copy_to_journal(path: Path, state: State, copy: Path) -> None:
    """A file's copy is private, and its mode is in the record; a tree's keeps its modes inside the private folder."""
    if state.kind == "file":
        atomic.write_new(copy, chunks_of(path))
    else:
        copy_whole(path, copy)
    if state_of(copy).digest != state.digest:
        raise installing.changed_meanwhile(path)


def _build_folder(step: Publish, root: Path) -> None:
    root.mkdir(PRIVATE)
    owner, folders = _owner_for(root), {root}
    for file in step.files():
        parts = file.name.split("/")
        if not set(parts).isdisjoint(("", ".", "..")):
            raise StepError(f"'{file.name}' is not a name inside the folder")
        for folder in (root.joinpath(*parts[:depth]) for depth in range(1, len(parts))):
            if folder not in folders:
                folder.mkdir(PRIVATE)
                folders.add(folder)
        atomic.write_new(root / file.name, _chunks(file.content))
        set_metadata(root / file.name, *owner, 0o600, file.mtime_ns)
    for folder in folders:
        atomic.set_owner(folder, *owner)
        atomic.sync_folder(folder)
    if step.verify:
        step.verify(root)


def _chunks(content: Content) -> Iterable[bytes]:
    return [content] if isinstance(content, bytes) else chunks_of(content) if isinstance(content, Path) else content


def _owner_for(new: Path) -> tuple[int, int]:
    """Under sudo, what we create belongs to the owner of its folder, so that the app can still use it."""
    status = (new.parent if hasattr(os, "geteuid") and os.geteuid() == 0 else new).stat()
    return status.st_uid, status.st_gid


def _default_mode() -> int:
    umask = os.umask(0o077)
    os.umask(umask)
    return 0o666 & ~umask
