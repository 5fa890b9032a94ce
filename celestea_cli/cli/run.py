"""Hold one run of a command: the data that it was given, and how it writes, masks and advises."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from celestea_cli.apps.base import adapter_of
from celestea_cli.apps.known_secrets import KnownSecrets, homes_near
from celestea_cli.cli.options import SharedOptions
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import Scope, absolute, find_homes, select_apps
from celestea_cli.manifest.spec import CommandSpec, load_manifest
from celestea_cli.model.advice import Command, OptionValue, typed_name
from celestea_cli.model.errors import ExitStatus, UsageError
from celestea_cli.render.json_output import print_json
from celestea_cli.render.terminal import Page, warn
from celestea_cli.render.text import AIM, known_secrets

if TYPE_CHECKING:
    from celestea_cli import api
    from celestea_cli.apps.changes import HomeWriter
    from celestea_cli.store.writer import Outcome

_NAMING_DATA = ("manifest", "home", "data_dir", "app", "project", "paths", "as_")


class Run(SharedOptions):
    """Gives a handler the shared options, and opens, changes and advises on the data that they name."""

    @property
    def scope(self) -> Scope:
        return Scope(self.home, self.data_dir, self.app, tuple(self.project or ()))

    @property
    def secrets(self) -> KnownSecrets:
        """What this run's output is masked with. It starts to learn while the command line is still being parsed."""
        return known_secrets()

    def open_homes(self) -> list[Home]:
        """Find the home of each app in scope."""
        return self._opened(find_homes(load_manifest().apps, self.scope))

    def open_home(self, app_id: str) -> Home:
        """Find the home of the one app that the command concerns."""
        apps = load_manifest().apps
        (app,) = select_apps(apps, app_id)
        if app not in select_apps(apps, self.app):
            raise UsageError(f"this command is only for {app.name}, so --app cannot be '{self.app}'")
        (home,) = self._opened(find_homes([app], self.scope))
        return home

    def changing(self, homes: Sequence[Home], command: Command, **more: Any) -> AbstractContextManager["HomeWriter"]:
        """Open `apps.changes.changing` with this run's --dry-run and --force."""
        from celestea_cli.apps.changes import changing

        return changing(homes, command.line, dry_run=self.dry_run, force=self.force, **more)

    def api_home(self, home: Home) -> "api.Home":
        """Give one of this run's homes the public API. Its calls raise our own errors, and its advice is aimed."""
        from celestea_cli.api.access import Access
        from celestea_cli.api.home import Home as PublicHome

        manifest = absolute(self.manifest) if self.manifest else None
        return PublicHome(Access(home, self.secrets, aim=self.aim, manifest=manifest))

    def change(self, home: "api.Home", command: Command, why: str) -> AbstractContextManager["api.Change"]:
        """Open an API change with this run's --dry-run and --force. Conclude with `writer_of(change).outcome`."""
        from celestea_cli.api.bridge import change_for

        return change_for(home, command, why, dry_run=self.dry_run, force=self.force)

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
        (takes,) = (spec.options for spec in load_manifest().commands if spec.path == command.path)
        given: dict[str, OptionValue] = {name: getattr(self, name) for name in _NAMING_DATA}
        names_a_path = any(isinstance(value, Path) for value in (*command.arguments, *command.options.values()))
        if "home" in command.options:  # It is about another home.
            given = {"manifest": self.manifest}
        elif self.paths and not self.home and "paths" not in takes and not names_a_path:
            given["home"] = _home_around(about or self.paths[0])
        if self.manifest and "manifest" not in takes:  # It knows none of that manifest's apps.
            given["app"] = None
        added = {name: given[name] for name in given if typed_name(name) in takes and name not in command.options}
        return Command(command.path, *command.arguments, **command.options, **added)

    def _opened(self, homes: list[Home]) -> list[Home]:
        self.secrets.add(homes=homes)
        if self.project:
            answers = {home.app.name: adapter_of(home.app).unmatched_projects(home) for home in homes}
            unmatched = {name: projects for name, projects in answers.items() if projects is not None}
            owners = " or ".join(f"{name}'s" for name in unmatched) or "any app that was found"
            for project in self.project:
                if all(project in projects for projects in unmatched.values()):
                    warn(f"--project {project} matches no folder of {owners}; give the path that the project had")
        return homes


def with_shared_options(handler: Callable[..., Any], spec: CommandSpec) -> Callable[..., Any]:
    """Make the function that Typer calls. It takes the command's shared options, and gives the handler a Run."""
    fields = {typed_name(field.name): field for field in structs.fields(SharedOptions)}
    shared = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for field in (fields[name] for name in spec.options)
    ]
    _, *own = inspect.signature(handler).parameters.values()

    def call(**values: Any) -> Any:
        run = Run(**{parameter.name: values.pop(parameter.name) for parameter in shared})
        AIM.set(run.aim)
        return handler(run, **values)

    vars(call)["__signature__"] = inspect.Signature([*own, *shared])
    return call


def _home_around(path: Path) -> Path | str:
    """Return the home that a named path lies in, or else a placeholder: without --home, the user's own is meant."""
    homes = homes_near(load_manifest().apps, [absolute(path)]) if path != Path("-") else []
    return max((home.path for home in homes), key=lambda folder: len(folder.parts), default="DIR")
