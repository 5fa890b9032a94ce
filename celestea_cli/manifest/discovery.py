"""Match the manifest's path patterns against the disk, listing each folder once."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct

from celestea_cli.common.folders import Unreadable, is_folder, list_folder
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.manifest.spec import FileSpec
from celestea_cli.model.stamp import Stamp

Places = Mapping[str, Sequence[Path]]
"""Folders that patterns start from besides the roots, such as every session's folder."""

TEMP_SUFFIX = re.compile(r"\.tmp(-[\w.-]+)?$")
_WILDCARDS = {"*": "(?!\\.).*", "<n>": "0*[1-9][0-9]*"}

_Names = list[tuple[re.Pattern[str], FileSpec]]


class FoundFiles(Struct):
    files: list[DataFile] = []
    unreadable: Unreadable = {}


def find_files(home: Home, places: Places, specs: Iterable[FileSpec], *, with_copies: bool = False) -> FoundFiles:
    """Find every file of these kinds, and the temporary files beside them. The first kind to match a name has it.

    `with_copies` adds stray copies of settings, such as `providers.json.bak`, as opaque files of a kind of their own.
    """
    result = FoundFiles()
    anchors = {name: [root.path] for name, root in home.roots.items()} | dict(places)
    wanted: dict[tuple[str, tuple[str, ...]], _Names] = defaultdict(list)
    copies: dict[tuple[str, tuple[str, ...]], _Names] = defaultdict(list)
    for spec in specs:
        if spec.id not in home.overrides:
            for pattern in spec.paths:
                anchor, *folders, name = pattern.split("/")
                wanted[anchor.strip("{}"), tuple(folders)].append((name_pattern(name), spec))
                copies[anchor.strip("{}"), tuple(folders)] += _copies(name, spec) if with_copies else []
        elif moved := home.overrides[spec.id]:
            anchors[spec.id] = [moved.parent]
            for pattern in spec.paths:
                name = moved.name + pattern.removeprefix(spec.paths[-1])
                wanted[spec.id, ()].append((re.compile(re.escape(name)), spec))
                copies[spec.id, ()] += _copies(name, spec) if with_copies else []
    found: dict[str, DataFile] = {}
    for (anchor, parts), own in wanted.items():
        names = own + copies[anchor, parts]
        for base in anchors.get(anchor, ()):
            for folder in _folders(str(base), parts, result):
                for entry in list_folder(folder, result.unreadable):
                    if entry.path not in found and (file := _identify(entry, base, names)):
                        found[entry.path] = file
    result.files = [found[path] for path in sorted(found)]
    return result


@cache
def name_pattern(name: str) -> re.Pattern[str]:
    """Compile a name's pattern, in which `*` stands for any name that is not hidden, and `<n>` for a number above 0."""
    parts = re.split(r"(\*|<n>)", name)
    return re.compile("".join(_WILDCARDS.get(part) or re.escape(part) for part in parts), re.DOTALL)


def stamp_if_reachable(path: Path | str) -> Stamp | None:
    try:
        return Stamp.of(path)
    except OSError:
        return None


def _copies(name: str, spec: FileSpec) -> _Names:
    """Return a pattern for the names that editors, file managers and people give to a copy of a settings file."""
    if not spec.is_settings or "*" in name or "<n>" in name:
        return []
    stem, suffix = map(re.escape, os.path.splitext(name))
    pattern = re.compile(rf"[.#]?{stem}(?:(?:[ ._-].*)?{suffix}(?:[ .~#_-].*)?|\.(?:bak|old|orig|backup))")
    return [(pattern, FileSpec(f"{spec.id}-copy", spec.title, "opaque", secrets=spec.secrets, may_hold_secrets=True))]


def _identify(entry: os.DirEntry[str], base: Path, names: _Names) -> DataFile | None:
    main_name = TEMP_SUFFIX.sub("", entry.name) if ".tmp" in entry.name else entry.name
    for pattern, spec in names:
        if pattern.fullmatch(main_name):
            if not spec.paths and not os.path.isfile(entry.path):  # A folder is no copy.
                return None
            path = Path(entry.path)
            temp_of = path.with_name(main_name) if main_name != entry.name and spec.paths else None
            return DataFile(spec, path, base, stamp_if_reachable(entry.path), temp_of)
    return None


def _folders(base: str, parts: Sequence[str], result: FoundFiles) -> Iterator[str]:
    if not parts:
        yield base
    elif "*" not in parts[0]:
        yield from _folders(os.path.join(base, parts[0]), parts[1:], result)
    else:
        for entry in list_folder(base, result.unreadable):
            if name_pattern(parts[0]).fullmatch(entry.name) and is_folder(entry, result.unreadable):
                yield from _folders(entry.path, parts[1:], result)
