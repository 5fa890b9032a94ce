"""Decide what a backup of a home holds and under which names, and make one."""

import fnmatch
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.base import adapter_of
from celestea_cli.common.folders import Unreadable, real_path
from celestea_cli.manifest.discovery import find_files
from celestea_cli.manifest.home import BACKUP_RECORD, Home
from celestea_cli.model.errors import CommandError
from celestea_cli.store.atomic import TEMP_PREFIX
from celestea_cli.store.backups import Backup, default_place, draft_in, publish
from celestea_cli.store.folders import state_folder
from celestea_cli.store.mirror import Mirror


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """Compile the manifest's patterns for names in a backup, in which `*` also stands for slashes."""
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")


def origins_of(home: Home) -> dict[str, str]:
    paths = {name: root.path for name, root in home.roots.items() if not root.machine_wide} | home.overrides
    return {name: str(real_path(path)) for name, path in paths.items() if path}


def sources_of(home: Home) -> dict[Path, str]:
    """Map each file or folder that a backup copies to its name there. All the roots become one folder."""
    sources: dict[Path, str] = {}
    for spec in home.app.files:
        if moved := home.overrides.get(spec.id):
            usual = spec.paths[-1].partition("/")[2]
            endings = (pattern.removeprefix(spec.paths[-1]) for pattern in spec.paths)
            sources |= {moved.with_name(moved.name + ending): usual + ending for ending in endings}
    whole = [home.root(it.name) for it in home.app.roots if not it.machine_wide and not it.shared]
    for name in (it.name for it in home.app.roots if it.shared and home.root(it.name) not in whole):
        patterns = [*(it for spec in home.app.files for it in spec.paths), *home.app.searched]
        names = [it.partition("/")[2] for it in patterns if it.startswith(f"{{{name}}}/")]
        sources |= {home.root(name) / it: it for it in names if it not in sources.values()}
    sources |= dict.fromkeys(whole, "")
    # Settings count even in a folder that is left out.
    settings = find_files(home, {}, [it for it in home.app.files if it.is_settings and it.id not in home.overrides])
    named = {file.path: file.path.relative_to(file.base).as_posix() for file in settings.files}
    return {**sources, **named, **adapter_of(home.app).outlying(home)}


def create(home: Home, series: Path, earlier: Backup | None) -> tuple[Backup, Unreadable]:
    """Make a backup in a series that is held, and return it with what could not be read."""
    taken = datetime.now(UTC)
    folder = series / f"{taken:%Y%m%d-%H%M%S-%f}"
    disposable = any_of([*home.app.disposable, BACKUP_RECORD, f"*{TEMP_PREFIX}*"])
    # The place itself may hold the app's data too, so only the series in it are left out.
    records = series.parent.glob(f"*-{'[0-9a-f]' * 8}/*/{BACKUP_RECORD}")
    backup = Backup(1, home.app.id, str(real_path(home.path)), origins_of(home), taken, 0, str(folder))
    try:
        with draft_in(series) as draft:
            ours = {state_folder(), default_place(), series, *(record.parents[1] for record in records)}
            mirror = Mirror(draft, earlier, disposable.match, ours)
            mirror.fill(sources_of(home))
            publish(draft, backup := replace(backup, bytes=mirror.size))
    except OSError as error:
        cause = error.strerror or error
        raise CommandError(f"cannot write a backup in {series}: {cause}; the earlier ones are untouched") from None
    return backup, mirror.unreadable
