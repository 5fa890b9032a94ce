"""Find valid copies of settings files, in our backups or in the copy of a home that `--from` names."""

from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.base import adapter_of
from celestea_cli.backups.contents import origins_of
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import CHUNK, Encoding, open_regular
from celestea_cli.manifest.discovery import find_files
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.manifest.roots import Scope, has_marker, resolve_homes
from celestea_cli.manifest.spec import AppSpec, FileSpec
from celestea_cli.model.findings import Severity
from celestea_cli.store.backups import backups_of


def home_at(app: AppSpec, folder: Path) -> Home:
    return resolve_homes([app], Scope(folder, app=app.id))[0]


def is_blank(path: Path) -> bool:
    """Whether a file holds nothing but white space and NULs."""
    try:
        with open_regular(path) as stream:
            return not stream.read(CHUNK).strip(b"\0 \t\r\n")
    except OSError:
        return False


def is_valid(spec: FileSpec, path: Path) -> bool:
    """Whether the app would accept a settings file. `{}` may pass a lenient schema, but would only hide a loss."""
    from celestea_cli.formats.schema_files import schema_of  # A backup that finds nothing changed needs no schema.

    if spec.format == "opaque":
        return path.is_file() and not is_blank(path)
    document = read_document(path, spec.format, may_be_gbk=spec.any_encoding)
    if document.fault or not document.value or not (spec.any_encoding or document.encoding is Encoding.UTF8):
        return False
    return all(it.severity is not Severity.ERROR for it in schema_of(spec).violations(document.value))


def settings_copies(home: Home) -> dict[Path, list[DataFile]]:
    """Map each place of a settings file in a home to its copies, newest first. Use `home.once`."""
    if home.source:
        folders = {home.source: origins_of(home)} if has_marker(home.app, home.source) else {}
    else:
        folders = {backup.path: backup.origins for backup in backups_of(home)}
    copies: dict[Path, list[DataFile]] = {}
    origins = origins_of(home) if folders else {}
    carried = {name: path for path, name in adapter_of(home.app).outlying(home).items()} if folders else {}
    for folder, then in folders.items():
        for file in settings_in(home_at(home.app, folder)):
            name = file.path.relative_to(folder).as_posix()
            root = file.spec.paths[-1].partition("/")[0].strip("{}")
            root = root if root in home.roots else next(iter(home.roots))
            # A backup that was made while the file lay elsewhere holds another file of that name.
            if all(then.get(key) == origins.get(key) for key in (root, file.spec.id)):
                place = home.overrides.get(file.spec.id) or carried.get(name) or home.root(root) / name
                copies.setdefault(place, []).append(file)
    return copies


def settings_in(home: Home) -> Iterator[DataFile]:
    files = find_files(home, {}, [spec for spec in home.app.files if spec.restorable]).files
    return (file for file in files if not file.temp_of)


def valid_copy(home: Home, path: Path) -> DataFile | None:
    """Return the newest valid copy of the settings file at this path."""
    return next((it for it in home.once(settings_copies).get(path, ()) if is_valid(it.spec, it.path)), None)
