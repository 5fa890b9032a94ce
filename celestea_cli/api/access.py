"""Hold what a `Home` and its `Change` share, and mark off the API's own work from the script's."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from celestea_cli.api.errors import public_errors
from celestea_cli.api.values import FileChange, Outcome
from celestea_cli.apps.base import adapter_of
from celestea_cli.apps.changes import HomeWriter, kind_at
from celestea_cli.apps.known_secrets import KnownSecrets
from celestea_cli.common.folders import real_path
from celestea_cli.doctor.catalog import Selection
from celestea_cli.doctor.run import diagnose
from celestea_cli.doctor.targets import Target, home_target, kind_named
from celestea_cli.manifest.discovery import FoundFiles, find_files
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.manifest.roots import absolute
from celestea_cli.manifest.spec import FileSpec, load_manifest
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import InputError, NoDataError, UsageError
from celestea_cli.model.findings import Finding
from celestea_cli.model.stamp import Stamp
from celestea_cli.sessions.catalog import Catalog, SessionHandle, read_catalog, resolve
from celestea_cli.store import writer

PathLike = str | os.PathLike[str]


class Access:
    """One home as the API reaches it.

    A command gives its own `aim`, and gets the package's own errors, with their advice and exit status.
    """

    def __init__(
        self,
        home: Home,
        secrets: KnownSecrets,
        *,
        aim: Callable[[Command], Command] | None = None,
        manifest: Path | None = None,
        named: Mapping[Path, FileSpec] | None = None,
    ) -> None:
        self.home, self.secrets, self.manifest = home, secrets, manifest
        self.writer: HomeWriter | None = None
        self.flush: Callable[[], None] | None = None
        """While a change is open, this applies what it has gathered."""
        self.aim, self._for_command = aim or self._aim, aim is not None
        self._catalog = Catalog([], [])
        self._is_inside = False
        self._kinds = dict(named or {})
        secrets.add(homes=[home])

    @contextmanager
    def call(self) -> Iterator[None]:
        """Do the work of one public call. Only meanwhile does a dry run's overlay stand in for the disk."""
        with ExitStack() as stack:
            if not self._is_inside:
                self._is_inside = True
                stack.callback(setattr, self, "_is_inside", False)
                if not self._for_command:
                    stack.enter_context(public_errors(self.secrets))
                if self.writer and self.writer.outcome.dry_run:
                    stack.enter_context(self.writer.rehearsal).resume()
            yield

    @contextmanager
    def reading(self) -> Iterator[Home]:
        """Give the home as it is now, with all that an open change has done so far."""
        with self.call():
            if self.flush:
                self.flush()
            self.home.forget()
            yield self.home

    def kind(self, file_id: str) -> FileSpec:
        return kind_named(file_id, [(self.home.app, spec) for spec in self.home.app.files])[1]

    def files(self, file_id: str) -> list[Path]:
        with self.reading() as home:
            spec = self.kind(file_id)
            # An earlier kind may claim a name that this one's pattern also fits.
            rivals = [other for other in home.app.files if not _folders_of(spec).isdisjoint(_folders_of(other))]
            found = find_files(home, adapter_of(home.app).places(home), rivals)
            for folder, reason in found.unreadable.items():
                raise InputError(f"{folder} cannot be listed ({reason}), so some files may be missed")
            paths = [file.path for file in found.files if file.spec is spec and not file.temp_of]
            self._kinds.update(dict.fromkeys(paths, spec))
            return paths

    def findings(self) -> list[Finding]:
        """Run doctor's checks on the home, or else on the named files. Only a command may start processes."""
        with self.reading() as home:
            named = (DataFile(spec, path, path.parent, Stamp.of(path)) for path, spec in self._kinds.items())
            target = home_target(home) if home.is_whole else Target(home, FoundFiles(list(named)))
            if not target.found.files and not target.found.unreadable:
                raise NoDataError(f"no file to check in {home.path}")
            return diagnose([target], Selection(), jobs=None if self._for_command else 1).findings

    def path(self, given: PathLike) -> Path:
        """Return the path that a script means: a relative one starts at the home."""
        return given if isinstance(given, Path) and given in self._kinds else absolute(self.home.path / given)

    def file(self, given: PathLike) -> Path:
        """Return the one file that a file id or a path means, which need not exist yet."""
        if not any(spec.id == given for spec in self.home.app.files):
            return self.path(given)
        paths = self.files(str(given))
        if len(paths) > 1:
            raise UsageError(f"there are {len(paths):,} files of the kind {given}; name one by its path")
        if path := paths[0] if paths else self.home.locate(str(given)):
            return path
        raise FileNotFoundError(f"there is no file of the kind {given} in {self.home.path}")

    def kind_at(self, path: Path) -> FileSpec | None:
        """Return the kind of file that belongs at a path, also if a symlink leads there."""
        if spec := self._kinds.get(path) or kind_at(self.home, path):
            return spec
        real = real_path(path)
        roots = {real_path(folder): folder for folder in self.home.folders}
        spellings = (folder / real.relative_to(root) for root, folder in roots.items() if real.is_relative_to(root))
        return next(filter(None, (kind_at(self.home, spelling) for spelling in spellings)), None)

    def session(self, wanted: str) -> SessionHandle:
        """Find a session. The listing is kept, or reading each of many sessions would list them all each time."""
        known = [it for it in self._catalog.sessions if it.session.id == wanted and os.path.exists(it.session.path)]
        if not known:
            self.home.forget()
            self._catalog = read_catalog([self.home])
        return known[0] if known else resolve(wanted, self._catalog, [self.home.app])

    def _aim(self, command: Command) -> Command:
        takes_home = any(spec.path == command.path and "home" in spec.options for spec in load_manifest().commands)
        if not self.home.confined or not takes_home:
            return command
        return Command(command.path, *command.arguments, **{"home": self.home.path, **command.options})


def _folders_of(spec: FileSpec) -> set[str]:
    return {pattern.rpartition("/")[0] for pattern in spec.paths}


def public_outcome(done: writer.Outcome, secrets: KnownSecrets) -> Outcome:
    changes = tuple(FileChange(change.action, change.path, change.source) for change in done.changes)
    notes = tuple(secrets.masker.mask(note) for note in done.notes)
    return Outcome(done.dry_run, done.operation, changes, notes)
