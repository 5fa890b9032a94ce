"""What an app's folder provides, and what its checks are given."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from msgspec import Struct

from celestea_cli.common.folders import Unreadable
from celestea_cli.formats.documents import Document
from celestea_cli.manifest.discovery import Places
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.manifest.spec import AppSpec, import_named
from celestea_cli.model.disk import Area, Clutter
from celestea_cli.model.errors import BusyError, UsageError
from celestea_cli.model.findings import Details, Finding, Rule
from celestea_cli.model.guards import Guard
from celestea_cli.model.plan import Plan
from celestea_cli.model.stamp import Stamp

if TYPE_CHECKING:
    from celestea_cli.costs.summary import CostSource
    from celestea_cli.formats.jsonl import Decode, DecodeBlock
    from celestea_cli.formats.sieve import Sieve

T = TypeVar("T")
Relinker = Callable[[Home, str, Path], Iterable[Plan]]
"""Plans, in order, the changes for a project that has moved from an old path or name to a new folder."""


class UnknownProjectError(UsageError):
    """A Relinker's app knows the project at neither place."""


class CheckContext(Protocol):
    """A check's files. Reading one through this object also runs the generic checks, so it is read only once."""

    home: Home

    def files(self, *file_ids: str) -> list[DataFile]:
        """Return the files of these kinds, or of all the check's kinds, by path. Temporary files are left out."""

    def document(self, file: DataFile, remedy: Details | None = None) -> Document:
        """Read a JSON or TOML file. Its faults have been reported, with `remedy` if it does not parse."""

    def records(
        self, file: DataFile, decode: "Decode | None" = None, decode_plain: "DecodeBlock | None" = None
    ) -> Iterator[tuple[int, Any]]:
        """Yield (line, record) for each record that its schema accepts, past damage. `decode` is given JSON text.

        Whole lines that `decode_plain` takes are not validated, so it must raise ValueError if any has a fault.
        """

    def sieve(self, file: DataFile) -> "Sieve":
        """Return where to put the text of a file that the check unpacks, so that the search for keys need not."""

    def is_sound(self, file: DataFile) -> bool:
        """Whether all that has been read of the file parsed and validated, its encoding aside."""


class Check(Struct, frozen=True):
    """A function that yields findings, and the kinds of file that it alone is given."""

    run: Callable[[CheckContext], Iterable[Finding]]
    file_ids: tuple[str, ...] = ()
    per: Literal["file", "place", "home"] = "file"
    """It runs once for each file, for each folder that the files' patterns start from, or for the whole home."""


class RepairContext(Struct, frozen=True):
    """The findings that one repair is asked to mend."""

    home: Home
    findings: list[Finding]
    files: Mapping[Path, DataFile]
    """Every file that was checked. A step expects the stamp given here, which was taken before the check read it."""
    unsafe: bool

    @property
    def path(self) -> Path:
        return self.findings[0].path

    @property
    def file(self) -> DataFile:
        return self.files[self.path]

    def stamp(self, path: Path) -> Stamp:
        stamp = self.files[path].stamp if path in self.files else Stamp.of(path)
        if stamp is None:
            raise BusyError(f"{path} vanished while celestea was working on it; quit the app and try again")
        return stamp


class Repair(Struct, frozen=True):
    """A function that plans the fix for findings of these rules. It is given only those that offer a `fix`."""

    plan: Callable[[RepairContext], Plan]
    rules: tuple[Rule, ...]
    file_ids: tuple[str, ...] = ()
    """If given, only for these kinds of file, where it takes the place of a generic repair."""
    per: Literal["file", "home"] = "file"
    format: str | None = None
    """If given, only for files of this format."""
    takes: Callable[[Finding], bool] | None = None
    """If given, only for the findings that it accepts."""


class Assessment(Struct, frozen=True):
    applies: bool
    reason: str


class Migration(Struct, frozen=True):
    """An entry of `migrate ls`. Its name is that of its command."""

    name: str
    assess: Callable[[Home], Assessment]
    plan: Callable[[Home], Iterable[Plan]] | None = None
    """Gives the plans in order. With it, the command needs no handler: the manifest names `migrate:planned`."""
    help: str = ""
    nothing: str = "Nothing to change."


class DemoFile(Struct, frozen=True):
    content: bytes
    mode: int = 0o644


class App:
    """An app's own knowledge, named by the manifest's `adapter`. As it stands, it serves an app of plain files."""

    def places(self, home: Home) -> Places:
        """Return the folders that the manifest's `places` stand for."""
        return {}

    def stand_in(self, home: Home, file: Path) -> Finding | None:
        """Return a note to give in place of a file's faults, if its session has been rescued or restored elsewhere."""
        return None

    def settings_places(self, home: Home) -> Places:
        """Return the places that may hold settings. Every run asks for them, so they must be quick to find."""
        return {}

    def counts(self, home: Home) -> Mapping[str, int]:
        """Count what the home holds, by singular noun, for the head of doctor's report."""
        return {}

    def guards(self, home: Home) -> Iterable[Guard]:
        """What shows that the app is not running. Every repair of the home is made under these."""
        return ()

    def file_guards(self, path: Path) -> Iterable[Guard]:
        """The further guards of a repair for a finding about this file, such as its session's locks."""
        return ()

    def unpacked(self, path: Path, wanted: Iterable[bytes]) -> Iterator[bytes] | None:
        """Return the text in a file that the app compresses or encodes, or None for any other file.

        A part that holds none of the wanted bytes may be left out.
        """
        return None

    def unmatched_projects(self, home: Home) -> list[Path] | None:
        """List the `--project` folders that the home does not know, or return None if the app takes none."""
        return None

    def outlying(self, home: Home) -> Mapping[Path, str]:
        """Map the app's data that lies outside the home's roots to the place in a backup where the app finds it."""
        return {}

    def areas(self, home: Home, unreadable: Unreadable) -> Iterable[Area]:
        """Return the home's sessions and workspaces, for `du`. The manifest's `kinds` name the rest."""
        return ()

    def clutter(self, home: Home, before: float) -> Iterable[Clutter]:
        """Return what `clean` may take. Trash counts if it was trashed `before` this Unix time."""
        return ()

    def cost_source(self) -> "CostSource[Any] | None":
        """Return the reader of the app's usage records, if it keeps any."""
        return None

    def relinker(self) -> Relinker | None:
        """Return the planner of `workspaces relink`, if the app has one."""
        return None

    def demo_files(self, home: Path) -> Mapping[str, DemoFile]:
        """Return a small damaged home, by path within `home`."""
        return {}

    def declared(self, package: str, kind: type[T]) -> list[T]:
        """Return every module-level value of this kind in one of the app's packages, such as each Rule in `checks`."""
        return declared_in(f"{type(self).__module__.rpartition('.')[0]}.{package}", kind)


def declared_in(name: str, kind: type[T]) -> list[T]:
    if find_spec(name) is None:
        return []
    modules = [import_module(name)]
    children = pkgutil.walk_packages(getattr(modules[0], "__path__", []), f"{name}.")
    modules += [import_module(child.name) for child in children]
    values = {id(value): value for module in modules for value in vars(module).values() if isinstance(value, kind)}
    return list(values.values())


def adapter_of(app: AppSpec) -> App:
    return _adapter(app.adapter)


@cache
def _adapter(name: str | None) -> App:
    adapter: App = import_named(name)() if name else App()
    return adapter
