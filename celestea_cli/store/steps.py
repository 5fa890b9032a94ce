"""Take a step in two parts: stage it, which changes nothing that an app sees, and then install it."""

import errno
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.formats.splices import edited_chunks, ordered_splices
from celestea_cli.model.errors import BusyError
from celestea_cli.model.plan import Append, Chmod, Content, Edit, Move, Publish, Remove, Step, StepError, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.store import atomic
from celestea_cli.store.attributes import acl_of, widest_mode_in
from celestea_cli.store.folders import PRIVATE
from celestea_cli.store.journal import Entry, Operation
from celestea_cli.store.scratch import Scratch, keep_spare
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

MOST_RANGES_NOTED = 1000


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
        raise changed_meanwhile(step.path)


class Stager:
    def __init__(self, operation: Operation, scratch: Scratch, folder_mode: int, later: list[Path] | None) -> None:
        """With `later`, staged files are listed there, and the caller must flush them before the record names them."""
        self._later = later
        self._folder, self._spare_folders = operation.folder, operation.spare_folders
        self._scratch = scratch
        self._folder_mode = folder_mode
        self._new_folders: set[Path] = set()
        self._originals = len(operation.entries) + sum(1 for _ in operation.folder.iterdir())

    def stage(self, step: Step, paths: list[Path]) -> list[Staged]:
        """Get a step ready, and return it after the folders that it needs."""
        path, *source = paths
        match step:
            case Edit() | Write():
                staged = self._content(step, path)
            case Append() | Chmod():
                staged = self._in_place(step, path)
            case Remove():
                entry = self._saved(Entry(path, state_of(path), ABSENT))
                staged = Staged([entry], partial(remove_unchanged, self._spare_folders, entry, self._scratch))
            case Move(keep_source=False):
                if (state := state_of(source[0])) is ABSENT:
                    raise changed_meanwhile(step.source)
                entries = [Entry(path, ABSENT, state), Entry(source[0], state, ABSENT, moved_to=path)]
                staged = Staged(entries, partial(move, source[0], path, state, self._scratch))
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
        after = create_file(temp, chunks, atomic.Metadata(mode, owner, mtime_ns, attributes), self._later)
        splices = ordered_splices(step) if isinstance(step, Edit) else ()
        ranges = ((splice.start, splice.end - splice.start) for splice in splices if splice.end > splice.start)
        entry = self._saved(Entry(path, before, after, set_aside=tuple(islice(ranges, MOST_RANGES_NOTED))))
        return Staged([entry], partial(replace_file, self._spare_folders, entry, temp))

    def _in_place(self, step: Append | Chmod, path: Path) -> Staged:
        before = state_of(path)
        if isinstance(step, Chmod):
            on_windows = 0o666 if step.mode & stat.S_IWUSR else 0o444  # It keeps only whether a file is read-only.
            after = replace(before, mode=step.mode if os.name == "posix" else on_windows)
            return Staged([Entry(path, before, after)], partial(change_mode, path, step.mode, self._scratch))
        digest = digest_of(chain(chunks_of(path), [step.data]))
        after = replace(before, digest=digest, size=before.size + len(step.data))
        return Staged([Entry(path, before, after)], partial(append, path, step.data, self._scratch))

    def _whole(self, step: Move | Publish, path: Path) -> Staged:
        temp = self._scratch.beside(path)
        after = copy_whole(step.source, temp) if isinstance(step, Move) else _build_folder(step, temp)
        if isinstance(step, Move) and not after.matches(state_of(step.source)):
            raise changed_meanwhile(step.source)
        return Staged([Entry(path, ABSENT, after)], partial(os.rename, temp, path))

    def _saved(self, entry: Entry) -> Entry:
        if entry.before is ABSENT:
            return entry
        self._originals += 1
        copy = self._folder / f"{self._originals}.original"
        _copy_to_journal(entry.path, entry.before, copy, self._later)
        return replace(entry, original=copy.name)

    def _folders_for(self, path: Path) -> list[Staged]:
        missing = list(takewhile(lambda folder: folder not in self._new_folders and not folder.is_dir(), path.parents))
        self._new_folders.update(missing)
        return [
            Staged([Entry(folder, ABSENT, FOLDER)], partial(make_folder, folder, self._folder_mode))
            for folder in reversed(missing)
        ]


def _copy_to_journal(path: Path, state: State, copy: Path, later: list[Path] | None) -> None:
    """Save an original. A file's copy is private, with its mode in the record; a tree's copy keeps its modes."""
    copied = create_file(copy, chunks_of(path), later=later) if state.kind == "file" else copy_whole(path, copy)
    if copied.digest != state.digest:
        raise changed_meanwhile(path)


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


def changed_meanwhile(path: Path) -> BusyError:
    return BusyError(f"{path} changed while celestea was working on it; quit the app and try again")


def move(source: Path, target: Path, state: State, scratch: Scratch) -> None:
    if os.path.lexists(target):
        raise changed_meanwhile(target)
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _move_across(source, target, state, scratch)


def _move_across(source: Path, target: Path, state: State, scratch: Scratch) -> None:
    """Move to another file system. The source goes only once its copy is in place, on the disk, and proven equal."""
    temp = scratch.beside(target)
    if not (copy_whole(source, temp).matches(state) and state_of(source).matches(state)):
        raise changed_meanwhile(source)
    os.rename(temp, target)
    atomic.sync_folder(target.parent)
    remove(source, scratch)


def remove(path: Path, scratch: Scratch) -> None:
    """Remove a path by renaming it, so that a folder vanishes in one step. It is deleted with the temporary files."""
    os.rename(path, scratch.beside(path))


def replace_file(spare_folders: list[Path], entry: Entry, temp: Path) -> None:
    keep_spare(spare_folders, entry, os.link)
    os.replace(temp, entry.path)


def remove_unchanged(spare_folders: list[Path], entry: Entry, scratch: Scratch) -> None:
    """Remove a path unless it has changed. A folder's stamp says nothing of its files, so those are compared again."""
    if entry.before.kind == "tree" and not state_of(entry.path).matches(entry.before):
        raise changed_meanwhile(entry.path)
    if not keep_spare(spare_folders, entry, os.rename):
        remove(entry.path, scratch)


def make_folder(path: Path, mode: int) -> None:
    path.mkdir(mode)
    atomic.set_owner(path, atomic.owner_within(path.parent))
    atomic.sync_folder(path.parent)  # Before anything whose only copy will be inside moves in.


def append(path: Path, data: bytes, scratch: Scratch) -> None:
    _break_link(path, scratch)
    with open(path, "ab", buffering=0) as file:
        size = file.tell()
        try:
            atomic.write_all(file.fileno(), data)
        except BaseException:
            os.ftruncate(file.fileno(), size)  # A full disk may have taken only a part.
            raise
        atomic.sync(file.fileno())


def change_mode(path: Path, mode: int, scratch: Scratch) -> None:
    _break_link(path, scratch)
    os.chmod(path, mode)
    atomic.sync_folder(path)  # A file is flushed by name in the same way.


def take_back_append(path: Path, before: State, scratch: Scratch) -> None:
    _break_link(path, scratch)
    with open(path, "r+b") as file:
        os.ftruncate(file.fileno(), before.size)
        with suppress(PermissionError):  # Only its owner may set a file's time.
            os.utime(path, ns=(before.mtime_ns, before.mtime_ns))
        atomic.sync(file.fileno())


def has_other_links(path: Path) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError):
        status = path.lstat()
        return stat.S_ISREG(status.st_mode) and status.st_nlink > 1
    return False


def _break_link(path: Path, scratch: Scratch) -> None:
    """Put an equal copy in the place of a hard-linked file, so that changing it in place spares its other names."""
    if has_other_links(path):
        stamp, temp = Stamp.of(path), scratch.beside(path)
        copy_whole(path, temp)
        if Stamp.of(path) != stamp:
            raise changed_meanwhile(path)
        os.replace(temp, path)
