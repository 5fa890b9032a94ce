"""Read the apps of an external manifest, in our shape or a package's. It may name no code, nor a path out of bounds."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, structs

from celestea_cli.common.words import quoted
from celestea_cli.manifest.spec import AppSpec, Candidate, Consequence, FileSpec, Marker, RootSpec
from celestea_cli.model.findings import Severity

_Text = Annotated[str, Meta(min_length=1)]
_Format = Literal["json", "jsonl", "toml"]

_VERSION = 1
_BY_KIND: dict[str, _Format] = {
    "config-toml": "toml",
    "store-jsonl": "jsonl",
    "store-map": "json",
    "store-array": "json",
    "state": "json",
}
_BY_SUFFIX: dict[str, _Format] = {".json": "json", ".jsonl": "jsonl", ".toml": "toml"}


class ManifestError(ValueError):
    """Why a manifest cannot be used. Whoever read the file adds its name."""


class ExternalFile(FileSpec, frozen=True, kw_only=True):
    package: Path
    """The folder that `schema` is relative to, and that no `$ref` may leave."""
    version: tuple[str, int] | None = None
    """The key that holds the file's version, and the version that the schema is for."""


def refuse_code(fields: dict[str, Any]) -> None:
    apps = fields.get("apps")
    keys = {key for app in apps if isinstance(app, dict) for key in app} if isinstance(apps, list) else set()
    for key in ("adapter", "commands", "places"):
        if key in fields or key in keys:
            raise ManifestError(f"`{key}` stands for code, which a manifest given with --manifest may not name")


def adopt(apps: Iterable[AppSpec], package: Path) -> list[AppSpec]:
    """Return these apps, checked for what a schema cannot say. One with no markers is recognised by its files."""
    adopted = []
    for app in apps:
        _check_roots(app)
        files = tuple(_adopt_file(file, app, package) for file in app.files)
        for folder in app.searched:
            _require_inside(folder, f"{quoted(folder)} in `searched`")
        for marker in app.markers:
            _check_marker(marker)
        patterns = (pattern.partition("/")[2].replace("<n>", "[0-9]*") for file in files for pattern in file.paths)
        own = tuple(Marker(re.sub(r"\*+", "*", pattern)) for pattern in patterns)
        adopted.append(structs.replace(app, files=files, markers=app.markers or own))
    if not any(app.files for app in adopted):
        raise ManifestError("it lists no file")
    _require_unique("app", [app.id for app in adopted])
    _require_unique("file", [file.id for app in adopted for file in app.files])
    return adopted


def _adopt_file(file: FileSpec, app: AppSpec, package: Path) -> ExternalFile:
    roots = [f"{{{root.name}}}" for root in app.roots]
    for pattern in file.paths:
        anchor, _, rest = pattern.partition("/")
        if anchor not in roots:
            raise ManifestError(f"the path {quoted(pattern)} of {file.id} must start with {' or '.join(roots)}")
        _require_inside(rest, f"the path {quoted(rest)} of {file.id}")
    if file.schema and "\0" in file.schema:
        raise ManifestError(f"the schema of {file.id} has a NUL in its name")
    if file.format == "tsv" and not file.columns:
        raise ManifestError(f"{file.id} is a tsv file, so it needs `columns`")
    fields: dict[str, Any] = {"package": package} | structs.asdict(file)
    # With these flags a violation takes the severity of `corrupt`, and a violation is never a mere note.
    if (file.inert or file.stops_at_bad_line) and file.corrupt.severity is Severity.NOTE:
        fields["corrupt"] = Consequence(Severity.WARNING, file.corrupt.effect)
    return ExternalFile(**fields)


def _check_roots(app: AppSpec) -> None:
    _require_unique("root", [root.name for root in app.roots])
    if app.roots[0].machine_wide:
        raise ManifestError(f"the first root of {app.id} is its home, so it cannot be `machine_wide`")
    for index, root in enumerate(app.roots):
        earlier = [f"{{{other.name}}}" for other in app.roots[:index]]
        for candidate in root.candidates:
            known = [*earlier, "{value}"] if candidate.variable else earlier
            anchor = candidate.path.partition("/")[0]
            if "\0" in candidate.path or (anchor.startswith("{") and anchor not in known):
                raise ManifestError(f"the root {root.name} needs a `variable`, or a `path` that names a folder")
            for name in candidate.if_holds:
                _require_inside(name, f"{quoted(name)} in `if_holds`")


def _check_marker(marker: Marker) -> None:
    _require_inside(marker.path, f"the marker {quoted(marker.path)}")
    try:
        re.compile((marker.contains or "").encode())
    except (re.error, OverflowError, RecursionError) as error:
        raise ManifestError(
            f"`contains` of the marker {quoted(marker.path)} is no regular expression: {error}"
        ) from None


def _require_inside(path: str, what: str) -> None:
    parts = path.split("/")
    if "\\" in path or "\0" in path or any(part in ("", ".", "..") or PureWindowsPath(part).drive for part in parts):
        raise ManifestError(f"{what} must stay inside its root: write plain names with / between them, and no `..`")
    if "**" in path:
        raise ManifestError(f"{what} holds `**`; write one `*` for each level of folders")


def _require_unique(kind: str, names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ManifestError(f"it has more than one {kind} named {quoted(name)}")


class _Entry(Struct, frozen=True, rename="camel"):
    id: _Text
    path: _Text
    schema: _Text
    kind: str = ""
    version: int | None = None
    version_field: str | None = None
    current: bool = True


class _Package(Struct, frozen=True, rename="camel"):
    package_name: _Text
    storage_root: _Text
    files: list[_Entry]


def is_package_shape(fields: dict[str, Any]) -> bool:
    return "apps" not in fields and not fields.keys().isdisjoint(("schemaVersion", "packageName", "storageRoot"))


def package_apps(fields: dict[str, Any], folder: Path) -> list[AppSpec]:
    """Read the app of a package's manifest in `folder`. Its home is `$<PACKAGE>_HOME`, else `storageRoot`."""
    if fields.get("schemaVersion", _VERSION) != _VERSION:
        raise ManifestError(f"its `schemaVersion` is not {_VERSION}, the only one that this celestea reads")
    package = msgspec.convert(fields, _Package)
    app_id = re.sub(r"[^a-z0-9_-]", "-", package.package_name.rpartition("/")[2].lower()) or "app"
    variable = f"{app_id.upper().replace('-', '_')}_HOME"
    home = RootSpec("home", (Candidate(variable=variable, trim=False), Candidate(package.storage_root)))
    root = _package_root(folder, package.files)
    # A name belongs to the first entry that matches it, which must not be a retired one.
    entries = sorted(package.files, key=lambda entry: not entry.current)
    files = tuple(_file(entry, app_id, root) for entry in entries)
    return adopt([AppSpec(app_id, package.package_name, (home,), files)], root)


def _package_root(folder: Path, entries: list[_Entry]) -> Path:
    """Return the folder that schemas are relative to: the one above, if `schemas/` itself names `schemas/...`."""
    inside = [entry for entry in entries if PurePosixPath(entry.schema).parts[:1] == (folder.name,)]
    return folder.parent if any(not os.path.lexists(folder / entry.schema) for entry in inside) else folder


def _file(entry: _Entry, app_id: str, root: Path) -> ExternalFile:
    form = _BY_KIND.get(entry.kind) or _BY_SUFFIX.get(PurePosixPath(entry.path).suffix)
    if form is None:
        raise ManifestError(f"the kind {quoted(entry.kind)} of {entry.id} is unknown (known: {', '.join(_BY_KIND)})")
    return ExternalFile(
        id=f"{app_id}.{entry.id.lower()}",
        title=entry.id,
        format=form,
        paths=(f"{{home}}/{entry.path}",),
        schema=entry.schema,
        may_hold_secrets=form == "toml",  # Such a manifest has no way to declare a secret.
        package=root,
        version=(entry.version_field, entry.version) if entry.version_field and entry.version is not None else None,
    )
