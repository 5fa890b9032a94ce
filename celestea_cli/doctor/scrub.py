"""Replace the secrets that have spread in some homes, and find what still holds one."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from celestea_cli.apps.base import adapter_of
from celestea_cli.apps.changes import HomeWriter
from celestea_cli.apps.leaks import UNLISTED, LeakSearch, searched_files
from celestea_cli.apps.scrub import Scrub, Scrubber
from celestea_cli.backups.settings import home_at
from celestea_cli.common.folders import Unreadable, real_path
from celestea_cli.doctor.targets import Target, home_target, private_mode
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.model.advice import DOCTOR, Command
from celestea_cli.model.plan import Edit
from celestea_cli.store.backups import backups_of
from celestea_cli.store.folders import state_folder
from celestea_cli.store.journal import read_operations

_IN_A_NAME = "its name holds a secret; rename it, in the app if it is a session, and scrub again"
_OTHER = "it is not known as an app's data, and may be meant to hold a key; edit or delete it yourself"
_MAY_NEED_A_KEY = re.compile(
    r"(?i)conf|settings|credential|secret|auth|token|key|\.(?:env|toml|ya?ml|ini|service|plist|\w*sh|ps1|bat|py|[jt]s)\b"
)
_UNREPLACED = "the secret is in a damaged part, a name or no text; do as " + DOCTOR + " says, and scrub again"


def scrub_homes(writer: HomeWriter, targets: Sequence[Target], search: LeakSearch) -> Iterator[tuple[Path, str]]:
    """Scrub each home, and yield what is left in them, with the reason."""
    # Apps may share a folder, and a link may lead to the settings, so each real file has one owner.
    owners = {real_path(file.path): file for target in targets for file in target.found.files}
    for target in targets:
        home, unreadable = target.home, Unreadable(target.found.unreadable)
        found = searched_files(home, target.found.files, unreadable)
        job = Scrub(home, search, [it for it in found if owners.setdefault(real_path(it.path), it) is it])
        (scrubber,) = adapter_of(home.app).declared("scrub", Scrubber) or [Scrubber()]
        for plan in scrubber.plans(job) if job.leaking else ():
            texts = {it.path: job.files[it.path].spec for it in plan.steps if isinstance(it, Edit) and not it.binary}
            writer.apply(plan, [(home, dict.fromkeys(step.path for step in plan.steps) | texts)])
        yield from ((path, f"it cannot be searched ({reason})") for path, reason in unreadable.items())
        yield from ((path, job.left.get(path, _UNREPLACED)) for path in job.leaking if job.holds(path, search))
        named = {it for path in job.files for it in (path, *path.parents) if it.name in job.names}
        yield from ((path, _IN_A_NAME) for path in sorted(named) if os.path.lexists(path))


def _files_in(folder: Path) -> Iterator[DataFile]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in sorted(names))
    return (DataFile(UNLISTED, path, folder, None) for path in paths if path.is_file())


def scrub_other_files(writer: HomeWriter, homes: Sequence[Home], search: LeakSearch) -> Iterator[tuple[Path, str]]:
    """Scrub the text files that lie in a home but outside the app's known data, and yield what is left."""
    known, ours = set[Path](), real_path(state_folder())
    for target in map(home_target, homes):
        files = (*target.found.files, *searched_files(target.home, target.found.files, {}))
        known.update(real_path(file.path) for file in files)
    for home in homes:
        others = (
            it for it in _files_in(home.path) if (real := real_path(it.path)) not in known and ours not in real.parents
        )
        job = Scrub(home, search, others)
        job.left |= {path: _OTHER for path in job.leaking if _may_be_meant(homes, home.path, path)}
        plan = job.plan_texts(job.leaking)
        writer.apply(plan, [(home, dict.fromkeys(step.path for step in plan.steps))])
        yield from ((path, job.left.get(path, _OTHER)) for path in job.leaking if job.holds(path, search))


def _may_be_meant(homes: Sequence[Home], root: Path, path: Path) -> bool:
    """Tell whether an unknown file may need its key: settings or a script, or part of a hidden folder or repository."""
    inner = [it for it in (path, *path.parents) if root in it.parents]
    is_foreign = any(it.name.startswith(".") or os.path.lexists(it / ".git") for it in inner)
    is_settings = any(private_mode(home.app, None, path) for home in homes)
    return is_foreign or is_settings or bool(_MAY_NEED_A_KEY.search(path.name))


def own_copies(homes: Sequence[Home], search: LeakSearch) -> Iterator[tuple[Path, str]]:
    def holds(folder: Path) -> bool:
        return any(Scrub(home, search, [file]).leaking for file in _files_in(folder) for home in homes)

    for operation in read_operations()[0]:
        if any(map(holds, (operation.folder, *operation.spare_folders))):
            prune = Command("history", operation.id, prune="0s")
            yield (
                operation.folder,
                "the journal keeps the originals; " + prune + " removes them, and with them the undo",
            )
    for archive in filter(holds, sorted(state_folder().glob("ledger-archive/*"))):
        advice = "delete this folder and run " + Command("ledger archive") + ", which loses the rows that only it holds"
        yield archive, "the ledger archive keeps the original rows; " + advice
    for home in homes:
        for backup in backups_of(home):
            copy = home_target(home_at(home.app, backup.path))
            if Scrub(copy.home, search, searched_files(copy.home, copy.found.files, {})).leaking:
                prune = Command("backup prune", older_than="0s")
                advice = "after " + Command("backup create") + ", " + prune + " removes it"
                yield backup.path, "it is a backup; " + (advice if backup.may_be_removed else "delete it yourself")
