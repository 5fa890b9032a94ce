"""Hold one run of a command: the data that it was given, and how it writes, masks and advises."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from celestea_cli.apps.base import adapter_of
from celestea_cli.apps.known_secrets import KnownSecrets, homes_near
from celestea_cli.cli.options import SharedOptions, format_option
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import Scope, absolute, distinct_folders, find_homes, folders_for, select_apps
from celestea_cli.manifest.spec import AppSpec, CommandSpec, FileSpec, load_manifest
from celestea_cli.model.advice import Command, OptionValue, typed_name
from celestea_cli.model.errors import ExitStatus, UsageError
from celestea_cli.render.json_output import print_json
from celestea_cli.render.terminal import Page, warn
from celestea_cli.render.text import AIM, known_secrets

if TYPE_CHECKING:
    from celestea_cli import api
    from celestea_cli.apps.changes import HomeWriter
    from celestea_cli.store.writer import Outcome

_NAMING_DATA = ("manifest", "data_dir", "app", "project", "paths", "as_")
_WRITING_OPTIONS = {"doctor": ("fix",), "history": ("prune", "abandon")}
_WRITING_OUR_FILES = ("backup create", "backup prune", "ledger archive")


class Run(SharedOptions):
    """Gives a handler the shared options, and opens, changes and advises on the data that they name."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.homes = distinct_folders(self.homes or ())
        if self.has_several_homes and self.data_dir:
            raise UsageError("--data-dir belongs to one home, so it goes with only one --home")

    @property
    def has_several_homes(self) -> bool:
        """Whether several folders were named, so that each row must say which it is from."""
        return len(self.homes or ()) > 1

    @property
    def home(self) -> Path | None:
        """The one --home. Asking refuses several, so that no command can drop one in silence."""
        self.require_one_home()
        return self.homes[0] if self.homes else None

    @property
    def apps(self) -> list[AppSpec]:
        """The apps that we know, or the one that --app names."""
        return select_apps(load_manifest().apps, self.app)

    @property
    def scope(self) -> Scope:
        return self._scope_of(self.home)

    def require_one_home(self) -> None:
        if self.has_several_homes:
            raise UsageError("a command that writes takes only one --home; run it once for each")

    def scopes(self, app_id: str | None = None) -> list[Scope]:
        """Return a scope for each --home, or one without. For one app, other apps' homes are left out."""
        folders, apps = self.homes or [], load_manifest().apps
        if self.has_several_homes and (name := app_id or self.app) and not self.manifest:
            folders = folders_for(select_apps(apps, name)[0], folders, apps)
        return list(map(self._scope_of, folders)) or [self._scope_of(None)]

    @property
    def secrets(self) -> KnownSecrets:
        """What this run's output is masked with. It starts to learn while the command line is still being parsed."""
        return known_secrets()

    def open_homes(self, app_id: str | None = None) -> list[Home]:
        """Find every home in scope, or those of the one app that the command concerns."""
        apps: Sequence[AppSpec] = load_manifest().apps
        if app_id:
            (app,) = select_apps(apps, app_id)
            if app not in self.apps:
                raise UsageError(f"this command is only for {app.name}, so --app cannot be '{self.app}'")
            apps = [app]
        return self._opened([home for scope in self.scopes(app_id) for home in find_homes(apps, scope)])

    def open_home(self, app_id: str) -> Home:
        """Find the one home that a writing command concerns."""
        self.require_one_home()
        (home,) = self.open_homes(app_id)
        return home

    def changing(self, homes: Sequence[Home], command: Command, **more: Any) -> AbstractContextManager["HomeWriter"]:
        """Open `apps.changes.changing` with this run's --dry-run and --force."""
        from celestea_cli.apps.changes import changing

        self.require_one_home()
        return changing(homes, command.line, dry_run=self.dry_run, force=self.force, **more)

    def api_home(self, home: Home, named: Mapping[Path, FileSpec] | None = None) -> "api.Home":
        """Give one of this run's homes the public API. Its calls raise our own errors, and its advice is aimed."""
        from celestea_cli.api.access import Access
        from celestea_cli.api.home import Home as PublicHome

        manifest = absolute(self.manifest) if self.manifest else None
        return PublicHome(Access(home, self.secrets, aim=self.aim, manifest=manifest, named=named))

    def change(self, home: "api.Home", command: Command, why: str) -> AbstractContextManager["api.Change"]:
        """Open an API change with this run's --dry-run and --force. Conclude with `writer_of(change).outcome`."""
        from celestea_cli.api.change import open_change

        return open_change(home._access, command.line, why, dry_run=self.dry_run, force=self.force)

    def conclude(self, outcome: "Outcome", *, nothing: str, extra: Mapping[str, Any] | None = None) -> ExitStatus:
        """Report what was written, and return the exit status. `nothing` is said when there was nothing to do."""
        from celestea_cli.render.outcome import outcome_document, print_changes, print_summary

        if self.json:
            print_json({**(extra or {}), **outcome_document(outcome)})
        elif outcome.failures or not self.quiet:
            page = Page()
            print_changes(page, outcome)
            print_summary(page, outcome, nothing=nothing)
        return ExitStatus.FINDINGS if outcome.failures else ExitStatus.DONE

    def aim(self, command: Command, about: Path | None = None) -> Command:
        """Point a suggested command at this run's data, with only the options that it takes."""
        if command.path in ("undo", "history") and command.arguments:  # An operation's id says it all.
            return command
        (spec,) = (spec for spec in load_manifest().commands if spec.path == command.path)
        takes = spec.options
        given: dict[str, OptionValue] = {"manifest": self.manifest, "home": self._homes_meant(spec, command, about)}
        given |= {name: getattr(self, name) for name in _NAMING_DATA}
        names_a_path = any(isinstance(value, Path) for value in (*command.arguments, *command.options.values()))
        if "home" in command.options:  # It is about another home.
            given = {"manifest": self.manifest}
        elif self.paths and not self.homes and "paths" not in takes and not names_a_path:
            given["home"] = _home_around(about or self.paths[0])
        if self.manifest and "manifest" not in takes:  # It knows none of that manifest's apps.
            given["app"] = None
        added = {name: given[name] for name in given if typed_name(name) in takes and name not in command.options}
        return Command(command.path, *command.arguments, **command.options, **added)

    def _homes_meant(self, spec: CommandSpec, command: Command, about: Path | None) -> OptionValue:
        """Return the homes that advice is for: the one that it is about, else all, or a placeholder if it writes."""
        if not (self.homes and self.has_several_homes):
            return self.homes
        for path in (about, *command.arguments):
            if isinstance(path, Path) and (holding := [it for it in self.homes if path.is_relative_to(absolute(it))]):
                return max(holding, key=lambda folder: len(absolute(folder).parts))
        return "DIR" if _writes(spec, command.options) else self.homes

    def _scope_of(self, home: Path | None) -> Scope:
        return Scope(home, self.data_dir, self.app, tuple(self.project or ()))

    def _opened(self, homes: list[Home]) -> list[Home]:
        self.secrets.add(homes=homes)
        if self.project:
            answers = [(home.app.name, adapter_of(home.app).unmatched_projects(home)) for home in homes]
            unmatched = [(name, projects) for name, projects in answers if projects is not None]
            owners = " or ".join(f"{name}'s" for name in dict(unmatched)) or "any app that was found"
            for project in self.project:
                if all(project in projects for _, projects in unmatched):
                    warn(f"--project {project} matches no folder of {owners}; give the path that the project had")
        return homes


def with_shared_options(handler: Callable[..., Any], spec: CommandSpec) -> Callable[..., Any]:
    """Make the function that Typer calls. It takes the command's shared options, and gives the handler a Run."""
    fields = {typed_name(field.name): field for field in structs.fields(SharedOptions)}
    fields["home"] = fields["homes"]
    types = {"format": format_option(spec.formats)}
    shared = [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=field.default,
            annotation=types.get(field.name, field.type),
        )
        for field in (fields[name] for name in spec.options)
    ]
    _, *own = inspect.signature(handler).parameters.values()

    def call(**values: Any) -> Any:
        run = Run(**{parameter.name: values.pop(parameter.name) for parameter in shared})
        if _writes(spec, values):
            run.require_one_home()
        AIM.set(run.aim)
        return handler(run, **values)

    vars(call)["__signature__"] = inspect.Signature([*own, *shared])
    return call


def _writes(spec: CommandSpec, values: Mapping[str, object]) -> bool:
    """Tell whether a command line changes an app's data, or what we keep of it."""
    if spec.path in _WRITING_OPTIONS:
        return any(values.get(name) for name in _WRITING_OPTIONS[spec.path])
    return bool(spec.writes) or spec.path in _WRITING_OUR_FILES


def _home_around(path: Path) -> Path | str:
    """Return the home that a named path lies in, or else a placeholder: without --home, the user's own is meant."""
    homes = homes_near(load_manifest().apps, [absolute(path)]) if path != Path("-") else []
    return max((home.path for home in homes), key=lambda folder: len(folder.parts), default="DIR")
