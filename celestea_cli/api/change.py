"""Gather a script's changes, and hand them to the store in as few plans as their order allows."""

import codecs
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import Any

from celestea_cli.api.access import Access, PathLike, public_outcome
from celestea_cli.api.values import Outcome
from celestea_cli.apps.changes import HomeWriter, changing
from celestea_cli.common.folders import real_path
from celestea_cli.doctor.targets import private_mode
from celestea_cli.formats import jsontext
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import open_regular
from celestea_cli.formats.json_edits import encode
from celestea_cli.formats.results import added_fault
from celestea_cli.formats.rewrites import in_place_of, rewritten
from celestea_cli.model.errors import CommandError, InputError, NoDataError, UsageError
from celestea_cli.model.plan import Move, Plan, Remove, Step, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.store.paths import containment, locator

Keys = Sequence[str | int] | str


class _AbandonedError(Exception):
    """Makes the store take all back, so that it never mistakes the script's own exception for a failed write."""


class JsonFile:
    """A JSON file within a `Change`. It is saved with the change, and every byte outside an edited value stays.

    `value` is its content with the edits so far, and `path` is where it lies. `keys` leads to a value, as in
    `["providers", 0, "id"]`; a string alone is one key.
    """

    path: Path
    value: Any

    def __init__(self, change: "Change", path: Path, data: bytes) -> None:
        document = read_document(io.BytesIO(data))
        if document.fault:
            raise InputError(f"cannot use {path}: {document.fault}")
        self.path, self.value = path, document.value
        self._change, self._data, self._text = change, data, document.data

    def set(self, keys: Keys, value: Any) -> None:
        """Replace a value, or add a member to an object that exists."""
        with self._editing(keys) as (parent, key):
            parent[key] = _as_json(value)

    def add(self, keys: Keys, value: Any) -> None:
        """Append an item to the array at `keys`, or add the member that `keys` names if there is none yet."""
        with self._editing(keys) as (parent, key):
            if isinstance(parent, dict) and key not in parent:
                parent[key] = _as_json(value)
            elif isinstance(parent[key], list):
                parent[key] = [*parent[key], _as_json(value)]
            else:
                raise UsageError(f"{self.path} has a value at {keys!r} already, and it is no array")

    def remove(self, keys: Keys) -> None:
        """Remove a member of an object, or an item of an array."""
        if not keys:
            with self._change._call():
                raise UsageError("no key was given; to remove the whole file, use the change's `remove`")
        with self._editing(keys) as (parent, key):
            del parent[key]

    @contextmanager
    def _editing(self, keys: Keys) -> Iterator[tuple[Any, Any]]:
        """Give the container that holds a value. Each on the way is copied, so a loop over the old one may go on."""
        with self._change._call():
            if self._change._json.get(self._change._real(self.path)) is not self:
                raise UsageError(f"{self.path} was moved, removed or replaced after it was opened")
            top = [self.value]
            parent: Any = top
            key: str | int = 0
            try:
                for inner in [keys] if isinstance(keys, str) else keys:
                    parent[key] = copy(parent[key])
                    parent, key = parent[key], inner
                    if not isinstance(parent, dict if isinstance(key, str) else list):
                        raise LookupError
                yield parent, key
            except LookupError:
                raise UsageError(f"{self.path} has no value at {keys!r}") from None
            self.value = top[0]

    def _content(self) -> bytes:
        text = rewritten(self._text, jsontext.parse(self._text), self.value)
        return self._data if text == self._text else in_place_of(self._data, text)


class Change:
    """One operation on a home, which `Home.change` opens. A relative path starts at the home.

    Reads through the change or its home see its edits, in a dry run too. Other code may not see them until it ends.
    """

    def __init__(self, access: Access, writer: HomeWriter, why: str) -> None:
        self._access, self._writer, self._why = access, writer, why
        self._locate = locator()
        self._home_of = containment({real_path(folder) for folder in access.home.folders})
        self._reals: dict[Path, Path] = {}
        self._read: dict[Path, tuple[Stamp | None, bytes | None]] = {}
        self._steps: dict[Path, Step] = {}
        self._json: dict[Path, JsonFile] = {}
        self._moved: set[Path] = set()
        self._failure: BaseException | None = None

    @property
    def outcome(self) -> Outcome:
        """What was done, or in a dry run would be. It is complete once the block has ended."""
        return public_outcome(self._writer.outcome, self._access.secrets)

    def json(self, file: PathLike) -> JsonFile:
        """Open a JSON file for editing, by its path, or by its file id if the home has only one of that kind."""
        with self._call():
            path = self._access.file(file)
            real = self._settled(path)
            if real not in self._json:
                self._json[real] = JsonFile(self, path, self.read(path))
            return self._json[real]

    def read(self, file: PathLike) -> bytes:
        """Return a file's bytes, by its path or file id. The change fails if they prove stale when it writes them."""
        with self._call():
            path = self._access.file(file)
            real = self._settled(path)
            if real in self._json:
                return self._json[real]._content()
            step = self._steps.get(real)
            content = step.content if isinstance(step, Write) else self._original(path, real)[1]
            if not isinstance(content, bytes):
                raise NoDataError(f"{path} does not exist")
            return content

    def write(self, file: PathLike, content: bytes | str) -> None:
        """Create or replace a file, by its path or file id, with any folders that it needs. Text is saved as UTF-8.

        A file keeps its mode, and a new one that the app keeps private is private. Equal content is not rewritten.
        """
        with self._call():
            if not isinstance(content, bytes | str):
                raise UsageError(f"the content must be bytes or text, not {type(content).__name__}")
            path = self._access.file(file)
            real = self._settled(path)
            self._put(path, real, content.encode() if isinstance(content, str) else content)
            self._json.pop(real, None)

    def move(self, source: PathLike, target: PathLike) -> None:
        """Move a file or a whole folder to a path that does not exist yet."""
        with self._call():
            old, new = self._access.path(source), self._access.path(target)
            real_old, real_new = self._whole(old), self._whole(new)
            if not os.path.lexists(old):
                raise NoDataError(f"{old} does not exist")
            if os.path.lexists(new) or real_new.is_relative_to(real_old):
                raise UsageError(f"cannot move {old} to {new}, which exists or lies inside it")
            if os.path.isfile(old) and self._access.kind_at(new) not in (None, self._access.kind_at(old)):
                self.write(new, self.read(old))  # As a file of another kind, it needs that kind's schema and mode.
                self.remove(old)
            else:
                self._take_away(Move(old, new, why=self._why), real_old, real_new)

    def remove(self, path: PathLike) -> None:
        """Remove a file, a symlink or a whole folder. The journal keeps it for `undo`."""
        with self._call():
            doomed = self._access.path(path)
            real = self._whole(doomed)
            if not os.path.lexists(doomed):
                raise NoDataError(f"{doomed} does not exist")
            stamp = self._read[real][0] if real in self._read else Stamp.of(doomed)
            self._take_away(Remove(doomed, stamp, why=self._why), real)

    @contextmanager
    def _call(self) -> Iterator[None]:
        with self._access.call():
            if self._access.writer is not self._writer:
                raise UsageError("this change has ended; make all edits inside its `with` block")
            yield

    def _real(self, path: Path) -> Path:
        if path not in self._reals:
            self._reals[path] = real_path(path)
        return self._reals[path]

    def _settled(self, path: Path) -> Path:
        """Return where a file really is, once any move or removal that concerns it has been made."""
        real = self._real(path)
        if self._moved and not self._moved.isdisjoint((real, *real.parents, *map(self._locate, (path, *path.parents)))):
            self._flush()
        return self._real(path)

    def _whole(self, path: Path) -> Path:
        """Return the place of something that is to come or go whole, once all that concerns it has been written."""
        self._settled(path)
        real = self._locate(path)
        inside = f"{real}{os.sep}"
        if any(f"{other}{os.sep}".startswith(inside) for other in (*self._steps, *self._json, *self._moved)):
            self._flush()
        if any(real_path(folder).is_relative_to(real) or folder == path for folder in self._access.home.folders):
            raise UsageError(f"{path} is or holds a root of the home")
        self._require_inside(path, real)
        return real

    def _take_away(self, step: Move | Remove, source: Path, *target: Path) -> None:
        self._steps[source] = step
        self._moved.update((source, *target))
        self._json = {real: file for real, file in self._json.items() if not real.is_relative_to(source)}

    def _require_inside(self, path: Path, real: Path) -> None:
        """Refuse a path outside the roots. The user's own home also has the app's files in its projects."""
        home = self._access.home
        if not self._home_of(real) and (home.confined or self._access.manifest or not self._access.kind_at(path)):
            raise InputError(f"{path} lies outside the home, so it cannot be changed")

    def _original(self, path: Path, real: Path) -> tuple[Stamp | None, bytes | None]:
        if real not in self._read:
            stamp = Stamp.of(path)
            with open_regular(path) if stamp else io.BytesIO() as stream:
                self._read[real] = stamp, stream.read() if stamp else None
        return self._read[real]

    def _put(self, path: Path, real: Path, content: bytes) -> None:
        self._require_inside(path, real)
        stamp, old = self._original(path, real)
        if content == old:
            self._steps.pop(real, None)
            return
        spec = self._access.kind_at(path)
        if spec and (fault := added_fault(old, content, spec)):
            raise InputError(f"{path} would have a new fault: {fault}")
        mode = None if stamp else private_mode(self._access.home.app, spec, path)
        is_text = spec is not None and spec.format != "opaque"
        self._steps[real] = Write(path, stamp, content, mode, shown=is_text, why=self._why)

    def _flush(self) -> None:
        for real, file in self._json.items():
            if (content := file._content()) is not file._data:
                self._put(file.path, real, content)
                file._data, file._text = content, content.removeprefix(codecs.BOM_UTF8)
        steps, self._steps = self._steps, {}
        self._apply(Plan(tuple(steps.values())))
        for real, step in steps.items():
            if isinstance(step, Write) and isinstance(step.content, bytes):
                self._read[real] = Stamp.of(step.path), step.content
        if self._moved:
            gone = containment(self._moved)
            self._read = {real: read for real, read in self._read.items() if not gone(real)}
            self._moved, self._reals, self._locate = set(), {}, locator()

    def _apply(self, plan: Plan) -> None:
        """Carry out a plan. After a failure the change can only be taken back, even if the script goes on."""
        if self._failure:
            raise self._failure
        paths = [path for step in plan.steps for path in (step.path, getattr(step, "source", step.path))]
        try:
            self._writer.apply(plan, [(self._access.home, dict.fromkeys(paths))])
        except BaseException as error:
            self._failure = error
            raise
        if paths:  # Keys may have come and gone. Those known so far stay masked, and the rest are learnt anew.
            self._access.secrets.add(secrets=self._access.secrets.masker.secrets)


@contextmanager
def open_change(access: Access, command: str, why: str, *, dry_run: bool, force: bool) -> Iterator[Change]:
    """Open a change that the journal calls `command`, and whose steps are described as `why`."""
    stack = ExitStack()
    with access.call():
        if access.writer:
            raise UsageError("this home has an open change already")
        command, why = map(access.secrets.masker.mask, (command, why))
        writer = stack.enter_context(
            changing([access.home], command, dry_run=dry_run, force=force, manifest=access.manifest)
        )
        writer.rehearsal.close()
    try:
        change = Change(access, writer, why)
        access.writer, access.flush = writer, change._flush
        yield change
    except BaseException as error:
        with suppress(_AbandonedError), stack:
            raise _AbandonedError from None
        if writer.operation.folder.exists():
            error.add_note("Some changes could not be taken back yet; the next change to this home settles them.")
        raise
    else:
        with access.call(), stack:
            change._flush()
    finally:
        access.writer = access.flush = None


def writer_of(change: Change) -> HomeWriter:
    """Return the store's writer, whose outcome our own commands report, with its notes and failures."""
    return change._writer


def _as_json(value: Any) -> Any:
    """Return a copy that holds only what JSON can."""
    try:
        return jsontext.parse(encode(value))
    except (TypeError, RecursionError, CommandError):
        raise UsageError(f"this {type(value).__name__} cannot be written as JSON") from None
