"""Get each step ready: save the original, write the new content beside it. Nothing that an app sees changes yet."""

import os
import stat
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.formats.splicing import edited_chunks, ordered_splices
from celestea_cli.model.plan import Append, Chmod, Content, Edit, Move, Publish, Remove, Step, StepError, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.store import atomic, installing
from celestea_cli.store.attributes import acl_of, widest_mode_in
from celestea_cli.store.journal import Entry, Operation
from celestea_cli.store.scratch import Scratch
from celestea_cli.store.state_folder import PRIVATE
from celestea_cli.store.states import (
    ABSENT,
    FOLDER,
    State,
    chunks_of,
    copy_whole,
    create_file,
    digest_of,
    state_of,
    tree_state,
)

_MOST_RANGES_NOTED = 1000


class Staged(Struct, frozen=True):
    entries: list[Entry]
    install: Callable[[], None]
    step: Step | None = None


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

    def stage(self, step: Step, paths: list[Path]) -> list[Staged]:
        """The step, after the folders that it needs."""
        path, *source = paths
        match step:
            case Edit() | Write():
                staged = self._content(step, path)
            case Append() | Chmod():
                staged = self._in_place(step, path)
            case Remove():
                entry = self._saved(Entry(path, state_of(path), ABSENT))
                staged = Staged([entry], partial(installing.remove_unchanged, self._operation, entry, self._scratch))
            case Move(keep_source=False):
                if (state := state_of(source[0])) is ABSENT:
                    raise installing.changed_meanwhile(step.source)
                entries = [Entry(path, ABSENT, state), Entry(source[0], state, ABSENT, moved_to=path)]
                staged = Staged(entries, partial(installing.move, source[0], path, state, self._scratch))
            case _:
                staged = self._whole(step, path)
        return [*self._folders_for(path), replace(staged, step=step)]

    def _content(self, step: Edit | Write, path: Path) -> Staged:
        before, temp = state_of(path), self._scratch.beside(path)
        owner = atomic.owner_within(temp.parent) if before is ABSENT else (before.uid, before.gid)
        mode = step.mode if step.mode is not None else default_mode() if before is ABSENT else before.mode
        if before is ABSENT:
            mode &= widest_mode_in(temp.parent)
        if before.acl:  # Its group bits then cap what each user and group in the ACL may do.
            mode &= before.mode | ~stat.S_IRWXG
        attributes = None if before is ABSENT else before.attributes
        if before is ABSENT and isinstance(step, Write) and step.acl_from:
            attributes = acl_of(step.acl_from)
        mtime_ns = step.mtime_ns if isinstance(step, Write) else before.mtime_ns if step.keep_mtime else None
        chunks = edited_chunks(step) if isinstance(step, Edit) else _chunks(step.content)
        after = create_file(temp, chunks, atomic.Metadata(mode, owner, mtime_ns, attributes))
        splices = ordered_splices(step) if isinstance(step, Edit) else ()
        ranges = ((splice.start, splice.end - splice.start) for splice in splices if splice.end > splice.start)
        entry = self._saved(Entry(path, before, after, set_aside=tuple(islice(ranges, _MOST_RANGES_NOTED))))
        return Staged([entry], partial(installing.replace, self._operation, entry, temp))

    def _in_place(self, step: Append | Chmod, path: Path) -> Staged:
        before = state_of(path)
        if isinstance(step, Chmod):
            after = replace(before, mode=step.mode)
            return Staged([Entry(path, before, after)], partial(installing.change_mode, path, step.mode, self._scratch))
        digest = digest_of(chain(chunks_of(path), [step.data]))
        after = replace(before, digest=digest, size=before.size + len(step.data))
        return Staged([Entry(path, before, after)], partial(installing.append, path, step.data, self._scratch))

    def _whole(self, step: Move | Publish, path: Path) -> Staged:
        temp = self._scratch.beside(path)
        after = copy_whole(step.source, temp) if isinstance(step, Move) else _build_folder(step, temp)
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
        missing = list(takewhile(lambda it: it not in self._new_folders and not it.is_dir(), path.parents))
        self._new_folders.update(missing)
        return [
            Staged([Entry(folder, ABSENT, FOLDER)], partial(installing.make_folder, folder, self._folder_mode))
            for folder in reversed(missing)
        ]


def _copy_to_journal(path: Path, state: State, copy: Path) -> None:
    """A file's copy is private, and its mode is in the record; a tree's keeps its modes inside the private folder."""
    copied = create_file(copy, chunks_of(path)) if state.kind == "file" else copy_whole(path, copy)
    if copied.digest != state.digest:
        raise installing.changed_meanwhile(path)


def _build_folder(step: Publish, root: Path) -> State:
    root.mkdir(PRIVATE)
    owner = atomic.owner_within(root.parent)
    contents: dict[tuple[str, ...], dict[str, State]] = {(): {}}
    for file in step.files():
        parts = tuple(file.name.split("/"))
        if not set(parts).isdisjoint(("", ".", "..")):
            raise StepError(f"'{file.name}' is not a name inside the folder")
        for folder in (parts[:depth] for depth in range(1, len(parts))):
            if folder not in contents:
                root.joinpath(*folder).mkdir(PRIVATE)
                contents[folder] = {}
        metadata = atomic.Metadata(0o600, owner, file.mtime_ns)
        contents[parts[:-1]][parts[-1]] = create_file(root / file.name, _chunks(file.content), metadata)
    if step.verify:
        step.verify(root)
    for folder in reversed(contents):  # Each before the one that holds it.
        path = root.joinpath(*folder)
        atomic.set_owner(path, owner)
        atomic.sync_folder(path)
        state = tree_state(path.lstat(), contents[folder])
        if folder:
            contents[folder[:-1]][folder[-1]] = state
    return state


def _chunks(content: Content) -> Iterable[bytes]:
    return [content] if isinstance(content, bytes) else chunks_of(content) if isinstance(content, Path) else content


def default_mode() -> int:
    umask = os.umask(0o077)
    os.umask(umask)
    return 0o666 & ~umask
