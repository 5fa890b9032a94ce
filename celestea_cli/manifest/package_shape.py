"""The manifest that an npm package such as CodeLark ships beside its schemas, in the terms of ours."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from celestea_cli.manifest.external import ExternalFile, ManifestError, adopt
from celestea_cli.manifest.spec import AppSpec, Candidate, RootSpec
from celestea_cli.model.words import quoted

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
    """`folder` holds the manifest. The home is `$<PACKAGE>_HOME`, else `storageRoot`."""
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
    """Schemas named `schemas/...` by a manifest that lies in `schemas/` are relative to the folder above."""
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
