"""`schemas/manifest.json` as typed values. `manifest.schema.json` describes each field."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from celestea_cli.model.findings import Severity


class Consequence(Struct, frozen=True):
    severity: Severity
    effect: str


class Candidate(Struct, frozen=True):
    path: str = "{value}"
    variable: str | None = None
    platforms: tuple[str, ...] = ()
    if_holds: tuple[str, ...] = ()
    trim: bool = True
    expand: bool = False


class RootSpec(Struct, frozen=True):
    name: str
    candidates: tuple[Candidate, ...]
    machine_wide: bool = False
    shared: bool = False


class Marker(Struct, frozen=True):
    path: str
    contains: str | None = None


class FileSpec(Struct, frozen=True):
    id: str
    title: str
    format: Literal["json", "jsonl", "toml", "tsv", "event-stream", "opaque"]
    paths: tuple[str, ...] = ()
    variable: str | None = None
    blank_disables: bool = False
    schema: str | None = None
    columns: tuple[str, ...] = ()
    mode: str | None = None
    secrets: tuple[str, ...] = ()
    may_hold_secrets: bool = False
    conversation: bool = False
    missing: str = "the app uses its defaults"
    corrupt: Consequence = Consequence(Severity.ERROR, "the app cannot read it")
    unterminated: Consequence | None = None
    stops_at_bad_line: bool = False
    append_only: bool = False
    holds_records: bool = False
    any_encoding: bool = False
    inert: bool = False
    restorable: Literal["always", "if-present"] | None = None

    @property
    def is_settings(self) -> bool:
        """Whether secrets are configured in this kind of file."""
        return bool(self.secrets) or self.may_hold_secrets


class AppSpec(Struct, frozen=True):
    id: str
    name: str
    roots: tuple[RootSpec, ...]
    files: tuple[FileSpec, ...]
    markers: tuple[Marker, ...] = ()
    places: dict[str, str] = {}
    adapter: str | None = None
    key_variables: tuple[str, ...] = ()
    searched: tuple[str, ...] = ()
    disposable: tuple[str, ...] = ()
    conversations: tuple[str, ...] = ()
    irreplaceable: tuple[str, ...] = ()
    kinds: dict[str, tuple[str, ...]] = {}

    def file(self, file_id: str) -> FileSpec:
        return next(spec for spec in self.files if spec.id == file_id)


class Example(Struct, frozen=True):
    run: str
    about: str


class GroupSpec(Struct, frozen=True):
    name: str
    summary: str
    panel: str | None = None


class CommandSpec(Struct, frozen=True):
    path: str
    summary: str
    handler: str
    examples: tuple[Example, ...]
    exits: dict[int, str]
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    output: str | None = None
    panel: str | None = None
    options: tuple[str, ...] = ()
    formats: tuple[str, ...] = ("table", "json", "csv", "markdown")


class Manifest(Struct, frozen=True):
    version: int
    apps: tuple[AppSpec, ...]
    groups: tuple[GroupSpec, ...] = ()
    commands: tuple[CommandSpec, ...] = ()


def schemas_dir() -> Path:
    """Return the folder of the schemas: that inside an installed wheel, else that of the checkout."""
    package = Path(__file__).resolve().parents[1]
    bundled = package / "_schemas"
    return bundled if bundled.is_dir() else package.parent / "schemas"


@cache
def load_manifest() -> Manifest:
    return msgspec.json.decode((schemas_dir() / "manifest.json").read_bytes(), type=Manifest)


def bundled_path(file_id: str) -> str:
    """Return a file's path below its root or place, as the bundled manifest spells it. An app's layout asks this."""
    spec = next(file for app in load_manifest().apps for file in app.files if file.id == file_id)
    return spec.paths[-1].partition("/")[2]


def import_named(name: str) -> Any:
    """Import the object that the manifest names as `module:attribute`."""
    module, _, attribute = name.partition(":")
    return getattr(import_module(module), attribute)
