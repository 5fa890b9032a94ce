"""The one way to change an app's data: locked, guarded, held to its schemas, and journalled."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.base import adapter_of
from celestea_cli.formats.results import new_fault
from celestea_cli.manifest.discovery import name_pattern
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.spec import FileSpec
from celestea_cli.model.guards import Guard
from celestea_cli.model.plan import Append, Edit, Move, Plan, Write
from celestea_cli.store.writer import Request, WriteError, Writer, writing

Share = tuple[Home, Mapping[Path, FileSpec | None]]
"""A home, and those of its paths that a plan concerns, each with its kind of file if that is known."""


class HomeWriter(Writer):
    """A Writer that adds the apps' guards to each plan, and refuses one that would break a valid file."""

    def __init__(self, request: Request, homes: Sequence[Home], *, guarded: bool) -> None:
        super().__init__(request)
        self._homes = homes
        self._is_guarded = guarded and not request.dry_run

    def apply(self, plan: Plan, shares: Sequence[Share] | None = None) -> dict[Path, str]:
        """Carry out a plan. It concerns every home of the block, unless `shares` says which paths are whose."""
        if not plan.steps:
            return super().apply(plan)
        shares = shares or [_share_of(home, plan) for home in self._homes]
        _refuse_new_faults(plan, shares)
        if self._is_guarded:
            plan = replace(plan, guards=(*plan.guards, *_guards_of(shares)))
        failed = super().apply(plan)
        self.forget()
        return failed

    def require_idle(self, path: Path) -> None:
        """Raise now if the app would stop a change to this file, before time goes into preparing one."""
        if self._is_guarded:
            with self.holding(_guards_of([(home, {path: None}) for home in self._homes])):
                self.guard_holder.confirm([path])

    def concern(self, home: Home) -> None:
        """Make the plans that follow concern this home alone, so that another app may go on running."""
        self._homes = [home]

    def forget(self) -> None:
        """Drop all that the homes have cached, since the files may have changed."""
        for home in self._homes:
            home.forget()


@contextmanager
def changing(
    homes: Sequence[Home],
    command: str,
    *,
    dry_run: bool = False,
    force: bool = False,
    guarded: bool = True,
    manifest: Path | None = None,
) -> Iterator[HomeWriter]:
    """Open one operation on these homes. Read and plan inside the block; if it raises, all is taken back.

    `command` is what the journal calls the operation, and `manifest` the file that describes its apps, if not ours.
    Only work that takes the app's own locks, and so may run beside the app, says `guarded=False`.
    """
    folders = list(dict.fromkeys(folder for home in homes for folder in home.folders or home.named_folders))
    confined = all(home.confined for home in homes)
    request = Request(command=command, homes=folders, confined=confined, dry_run=dry_run, force=force)
    writer = HomeWriter(request, homes, guarded=guarded)
    writer.operation.manifest = manifest
    with writing(request, writer):
        writer.forget()  # Another celestea, or the settling of an interrupted one, may have written meanwhile.
        yield writer


def _guards_of(shares: Sequence[Share]) -> Iterator[Guard]:
    for home, paths in shares:
        adapter = adapter_of(home.app)
        yield from adapter.guards(home)
        for path in paths:
            yield from adapter.file_guards(path)


def _refuse_new_faults(plan: Plan, shares: Sequence[Share]) -> None:
    kinds = {path: spec for _, paths in shares for path, spec in paths.items() if spec}
    for step in plan.steps:
        spec = kinds.get(step.path)
        if spec and isinstance(step, Edit | Write | Append) and (fault := new_fault(step, spec)):
            raise WriteError(f"{step.path} is valid, and would no longer be: {fault}; nothing was changed")


def _share_of(home: Home, plan: Plan) -> Share:
    kinds: dict[Path, FileSpec | None] = {step.source: None for step in plan.steps if isinstance(step, Move)}
    for step in plan.steps:
        changes_content = isinstance(step, Edit | Write | Append) and step.expects is not None
        kinds[step.path] = kind_at(home, step.path) if changes_content else None
    return home, kinds


def kind_at(home: Home, path: Path) -> FileSpec | None:
    """Return the kind of file that the manifest expects at a path, without listing the home."""
    for spec in home.app.files:
        if home.overrides.get(spec.id) == path:
            return spec
        for pattern in spec.paths:
            anchor, *names = pattern.split("/")
            ending = zip(reversed(names), reversed(path.parts), strict=False)
            fits = all(name_pattern(name).fullmatch(part) for name, part in ending)
            if fits and (anchor.strip("{}"), Path(*path.parts[: -len(names)])) in home.once(_anchors):
                return spec
    return None


def _anchors(home: Home) -> set[tuple[str, Path]]:
    """Return the folders that the manifest's patterns start from, each with its name."""
    places = adapter_of(home.app).places(home) if home.is_whole else {}
    roots = {(name, root.path) for name, root in home.roots.items()}
    return roots | {(name, folder) for name, folders in places.items() for folder in folders}
