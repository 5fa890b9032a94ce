"""The apps of `doctor --manifest FILE`: read from that file, and given the generic checks and fixes alone."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from celestea_cli.apps.base import App, adapter_of
from celestea_cli.common.folders import real_path
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.jsontext import cleaned
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.manifest.external import ManifestError, adopt, is_package_shape, package_apps, refuse_code
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import absolute, homes_around
from celestea_cli.manifest.spec import AppSpec, Manifest, load_manifest
from celestea_cli.model.errors import InputError
from celestea_cli.model.guards import Guard, NotOpen

T = TypeVar("T")


class ExternalApp(App):
    def declared(self, package: str, kind: type[T]) -> list[T]:
        return []

    def guards(self, home: Home) -> Iterator[Guard]:
        """Yield the guards of any known app whose data this is. A manifest cannot say whether its own app runs."""
        for known in homes_around(load_manifest().apps, home.folders or home.named_folders):
            yield from adapter_of(known.app).guards(known)

    def file_guards(self, path: Path) -> Iterator[Guard]:
        yield NotOpen((path.parent,), (glob.escape(path.name),), app="the app that writes it")


def load_apps(path: Path) -> list[AppSpec]:
    """Read an external manifest's apps. A manifest or schema that cannot be used raises before any data is read."""
    document = read_document(path)
    try:
        if document.fault:
            raise ManifestError(str(document.fault))
        apps = _apps_in(cleaned(document.value), real_path(path).parent)
    except (ManifestError, msgspec.ValidationError) as error:
        raise InputError(f"cannot use the manifest {absolute(path)}: {error}") from None
    for app in apps:
        for file in app.files:
            schema_of(file)
    return [replace(app, adapter=f"{__name__}:{ExternalApp.__name__}") for app in apps]


def _apps_in(fields: Any, folder: Path) -> list[AppSpec]:
    if not isinstance(fields, dict):
        raise ManifestError("it is not a JSON object")
    refuse_code(fields)
    if is_package_shape(fields):
        return package_apps(fields, folder)
    if type(fields.get("version")) is int and fields["version"] > 1:
        raise ManifestError(f"`version` is {fields['version']}, a later version than this celestea reads")
    from celestea_cli.formats.schema_faults import manifest_faults

    if faults := manifest_faults(fields):
        raise ManifestError(faults)
    return adopt(msgspec.convert(fields, Manifest).apps, folder)
