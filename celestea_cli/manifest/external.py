"""The apps of a manifest that the user names. It is another's word: it runs no code, and its paths stay in bounds."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any

from msgspec import structs

from celestea_cli.manifest.spec import AppSpec, Consequence, FileSpec, Marker
from celestea_cli.model.findings import Severity
from celestea_cli.model.words import quoted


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
    """These apps, checked for what a schema cannot say. One with no markers is recognised by its files."""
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
        for candidate in root.candidates:
            known = [f"{{{it.name}}}" for it in app.roots[:index]] + ["{value}"] * bool(candidate.variable)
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
