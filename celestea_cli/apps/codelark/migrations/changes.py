"""The steps that take the files from one picture to another. A file whose value is the same is not touched."""

import os
import stat
from collections.abc import Iterator
from itertools import count

from celestea_cli.apps.codelark.migrations import picture as names
from celestea_cli.apps.codelark.migrations.picture import Picture, Record, settings_file
from celestea_cli.apps.codelark.migrations.reading import Files
from celestea_cli.apps.codelark.migrations.rendering import rendered, rendered_lines
from celestea_cli.model.plan import Edit, Remove, Step, Write

_PRIVATE = 0o600
_RETIRED = {
    names.BINDINGS: "remove the bindings, which are chats now",
    names.UI_NAMES: "remove the web UI's names, which the sessions hold now",
    names.TARGETS: "retire the default targets",
}


def steps_between(files: Files, before: Picture, after: Picture) -> Iterator[Step]:
    """What keeps a value comes before what gives it up, and the ledger comes last."""
    yield from _backups(files, after)
    yield from _log(files, names.RECOVERY, after.recovery[len(before.recovery) :], "keep what is removed from routing")
    yield from _log(files, names.AUDIT, after.audit[len(before.audit) :], "log each removal")
    yield from _write(files, names.CONFIG, before.config, after.config, "convert the old configuration")
    for key, settings in after.settings.items():
        yield from _write(
            files, settings_file(key), before.settings.get(key, {}), settings, "hold a session's settings"
        )
    yield from _write(files, names.SESSIONS, before.sessions, after.sessions, "bring the sessions up to date")
    yield from _write(files, names.CHATS, before.chats, after.chats, "bring the chats up to date")
    for name, why in _RETIRED.items():
        if stamp := files.stamp(name):
            yield Remove(files.root / name, stamp, why=why)
    if before.v1:
        yield from _archive(files, names.V1_JSON)
        yield from _archive(files, names.V1_ENV)
    yield from _write(files, names.LEDGER, before.ledger, after.ledger, "tell CodeLark which migrations are done")


def _write(files: Files, name: str, old: Record | None, new: Record | None, why: str) -> Iterator[Step]:
    if new is not None and repr(new) != repr(old):  # To `==`, 1 is true and nan is not nan.
        stamp = files.stamp(name)
        content = rendered(name, new, files.texts.get(name))
        yield Write(files.root / name, stamp, content, None if stamp else _new_mode(name), why=why)


def _log(files: Files, name: str, entries: list[Record], why: str) -> Iterator[Step]:
    if entries:
        path, stamp, lines = files.root / name, files.stamp(name), rendered_lines(name, entries)
        yield Edit(path, stamp, new_lines=lines, why=why) if stamp else Write(path, None, lines, why=why)


def _backups(files: Files, picture: Picture) -> Iterator[Step]:
    """Each holds the file's own bytes, or for a file that an earlier step made, what that step made."""
    for (ledger_id, name), value in picture.backups.items():
        path, stamp = files.root / "backups/config-migrations" / ledger_id / name, files.stamp(name)
        if not os.path.lexists(path) and (stamp or value):
            content = files.root / name if stamp else rendered(name, value or {})
            mode = _new_mode(name) or (stat.S_IMODE(stamp.mode) if stamp else None)
            model = files.root / name if stamp else None
            yield Write(path, None, content, mode, shown=False, acl_from=model, why=f"back up {name}")


def _archive(files: Files, name: str) -> Iterator[Step]:
    """A copy and a removal, since a move would keep a mode that lets others read the secrets."""
    if stamp := files.stamp(name):
        choices = (files.root / f"{name}.migrated-v1{f'.{number}' if number else ''}" for number in count())
        free = next(path for path in choices if not os.path.lexists(path))
        yield Write(free, None, files.root / name, _PRIVATE, stamp.mtime_ns, shown=False, why=f"archive {name}")
        yield Remove(files.root / name, stamp, why=f"remove it, now that {free.name} holds it")


def _new_mode(name: str) -> int | None:
    return None if name.startswith("data/") else _PRIVATE
