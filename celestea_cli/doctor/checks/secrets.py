"""The generic security checks: who may read a secret file, and where a secret has spread."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from functools import partial

from celestea_cli.apps.known_secrets import configured_secrets, homes_near, secrets_in
from celestea_cli.apps.leaks import UNLISTED, LeakSearch, searched_files
from celestea_cli.common.folders import Unreadable
from celestea_cli.common.parallel import spread
from celestea_cli.doctor.targets import Target
from celestea_cli.formats.documents import fault_of
from celestea_cli.formats.limits import LimitError
from celestea_cli.formats.secrets import secrets_of_variables
from celestea_cli.manifest.home import DataFile
from celestea_cli.manifest.spec import AppSpec
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Finding, Fix

OTHERS = stat.S_IRWXG | stat.S_IRWXO


def check_mode(file: DataFile) -> Iterator[Finding]:
    # Windows has no such modes, and reports every file as open.
    if file.spec.is_settings and file.stamp and stat.S_ISREG(file.stamp.mode) and os.name == "posix":
        mode = stat.S_IMODE(file.stamp.mode)
        if mode & OTHERS and (not file.spec.may_hold_secrets or secrets_in([file])):
            message = f"it holds secrets, and its mode {mode:04o} opens it to other users"
            yield generic_rules.OPEN_MODE.at(file.path, message, fix=Fix.SAFE)


def secrets_to_find(targets: Sequence[Target]) -> set[str]:
    """Return the keys of all homes, to search each for. One app's key is as exposed in another app's log."""
    secrets: set[str] = set()
    for target in targets:
        home, files = target.home, target.found.files
        homes = [home] if home.is_whole else homes_near([home.app], (file.path for file in files))
        secrets.update(*map(configured_secrets, homes), secrets_in(files))
        if not home.confined:
            secrets |= secrets_of_variables(home.app.key_variables)
    return secrets


def check_leaks(target: Target, search: LeakSearch | None, cleared: set[str], jobs: int | None) -> Iterator[Finding]:
    """Search the files that no check has cleared. What is out of reach is reported even if there is no key to find."""
    unreadable: Unreadable = {}
    files = list(searched_files(target.home, target.found.files, unreadable))
    for file in files:
        if file.spec is UNLISTED and not os.access(file.path, os.R_OK):
            unreadable[file.path] = os.strerror(errno.EACCES)
    for path in unreadable.keys() - target.found.unreadable.keys():
        yield generic_rules.UNREADABLE.at(path, f"it cannot be read ({unreadable[path]}), so it was not checked")
    if not search:
        return
    files = [file for file in files if file.path not in unreadable and str(file.path) not in cleared]
    app = target.home.app
    weights = [search.weight(app, file) for file in files]
    for index, (places, obstacle) in spread(partial(_places, search, app), files, weights, jobs):
        file = files[index]
        if obstacle:
            yield generic_rules.PAST_LIMIT.at(file.path, f"{obstacle}, so it was not searched for keys")
        for line in places:
            where = "this record" if file.spec.conversation else "this file"
            message = f"a configured key appears in {where}; the model and anyone given the file can read it"
            yield generic_rules.LEAKED_SECRET.at(file.path, message, line=line)


def _places(search: LeakSearch, app: AppSpec, file: DataFile) -> tuple[list[int | None], str | None]:
    """Return where a file holds a secret, and what ended the search early."""
    places: list[int | None] = []
    try:
        places.extend(search.places(app, file))
    except FileNotFoundError:
        pass
    except OSError as error:  # The check of a listed file says so itself.
        return places, fault_of(error).reason if file.spec is UNLISTED else None
    except LimitError as limit:
        return places, str(limit)
    except Exception as error:  # One bad file never hides another.
        return places, f"the search stopped with {type(error).__name__}, which is a bug in celestea"
    return places, None
