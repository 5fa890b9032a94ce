"""What shows that Celestea is running. It keeps no pid file and no instance lock, so the signs are indirect."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.celestea.formats.worker_table import RUNNING, locks_of, parse_stamp, read_table
from celestea_cli.apps.celestea.layout import CHECKPOINT_NAME, LOG_NAME, STORES, Tier, both_ends, read_layout
from celestea_cli.apps.celestea.workers.status import owner_of
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import has_marker
from celestea_cli.model.guards import Guard, NoProcess, NotOpen, PidFiles

_LOG_NAMES = (LOG_NAME, f"{LOG_NAME}.[0-9]*")


def home_guards(home: Home) -> Iterator[Guard]:
    """Yield the guards that show Celestea to be stopped.

    Proof comes first, so that nobody is told to try `--force` where it cannot help.
    """
    if not home.is_whole:
        for folder in home.named_folders:
            yield _checkpoints(folder, "", home)
            if around := next((path for path in (folder, *folder.parents) if has_marker(home.app, path)), None):
                yield _checkpoints(around / STORES, "*/*/*/", home)
        return
    app, table = home.app.name, home.locate("celestea.worker-registry")
    if ledger := home.locate("celestea.usage-ledger"):
        for path in both_ends(ledger):
            yield NotOpen((path.parent,), (glob.escape(path.name), glob.escape(f"{path.name}.1")), app=app)
    if table:
        yield from locks_of(table, app, take=False)
    yield from _session_guards(home)
    if table:
        yield from _worker_owners(table, app)


def _session_guards(home: Home) -> Iterator[Guard]:
    """Yield the guards on session files.

    They go by root, not by session: guards are journalled, and must also cover a session that is made later.
    """
    stores, sessions = home.root("home") / STORES, home.once(read_layout).sessions.values()
    # A copy of a home still names the original's projects, and what runs there is no concern of the copy.
    tiers = {session.path.parent: session.tier for session in sessions}
    roots = [root for root in tiers if home.may_change(root)]
    links = [session.path for session in sessions if session.is_link and home.may_change(session.path)]
    real_stores = os.path.realpath(stores)
    elsewhere = [path for path in roots + links if not Path(os.path.realpath(path)).is_relative_to(real_stores)]
    yield NotOpen((stores, *elsewhere), _LOG_NAMES, app=home.app.name)
    yield _checkpoints(stores, "*/*/*/", home)
    yield from (_checkpoints(root, "*/", home) for root in roots if tiers[root] is not Tier.CANONICAL)


def _checkpoints(folder: Path, below: str, home: Home) -> PidFiles:
    """Return a guard on the pids in the checkpoints below a folder.

    `clean_shutdown` does not count: the app also sets it when it unloads an idle session, and runs on.
    """
    return PidFiles(folder, below + CHECKPOINT_NAME, "pid", "updated_at", app=home.app.name)


def _worker_owners(table: Path, app: str) -> list[NoProcess]:
    """Return a guard for each pid that owns a running worker, with the last time at which a row knew it to live."""
    try:
        rows = read_table(table).rows_by_wid()
    except OSError:  # Doctor reports a table that cannot be read.
        return []
    claims = [
        NoProcess(owner.pid, owner.renewed_at or parse_stamp(worker.started_at), table, app=app)
        for *_, (_, worker) in rows.values()
        if worker.status == RUNNING and (owner := owner_of(worker)) and 0 < owner.pid < 2**31
    ]
    claims.sort(key=lambda claim: (claim.seen_at is None, claim.seen_at or 0))
    return list({claim.pid: claim for claim in claims}.values())
