"""Worker rows that outlived their process or share an id. Rows that the app skips fail the generic checks."""

import time
from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.celestea.formats.worker_table import RUNNING, Worker
from celestea_cli.apps.celestea.workers.status import Liveness, ProcessView, judge_owner
from celestea_cli.common.words import quoted
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Rule, Severity

_STUDIO_TABLE = "celestea.worker-registry"

STALE_WORKER = Rule(
    id="state/stale-worker",
    severity=Severity.WARNING,
    summary="A worker is RUNNING, but its process is gone",
    what="No process has the row's pid, or the one that has it started later, and the row shows no sign of life from "
    "the last 10 minutes. A worker that may run unseen, as in a container or on another machine, is not reported.",
    effect="Unless CELESTEA_WORKER_RECOVER is 1, Celestea lists the worker as running for ever.",
    remedy="`celestea registry gc` ends such rows, and may run while the app does.",
    hint="run " + Command("registry gc"),
)
DUPLICATE_WORKER = Rule(
    id="link/duplicate-worker-id",
    severity=Severity.WARNING,
    summary="Two worker rows have one id",
    what="A worker's id (its `wid`) occurs on more than one line of the worker table.",
    effect="The next time Celestea writes the table, it keeps only the content of the last of them.",
    remedy="If the earlier row matters, give it another wid while the app is stopped.",
    hint="if this row matters, give it another wid while the app is stopped",
)


def check_workers(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        current: dict[str, tuple[int, Worker]] = {}
        for line, record in context.records(file):
            worker = Worker(**record)
            if worker.wid in current:
                message = f"line {line} also has the wid {quoted(worker.wid)}; Celestea's next write drops this row"
                yield DUPLICATE_WORKER.at(file.path, message, line=current[worker.wid][0], subject=worker.wid)
            current[worker.wid] = line, worker
        home = context.home
        is_default = home.is_whole and not home.confined and file.path == home.locate(_STUDIO_TABLE)
        is_implied = is_default or file.piped is not None
        hint = STALE_WORKER.hint if is_implied else "run " + Command("registry gc", file=file.path)
        now, view = time.time(), ProcessView(file.path if file.piped is None else None)
        for line, worker in current.values():
            if worker.status == RUNNING and judge_owner(worker, now, view).liveness is Liveness.STALE:
                message = f"the process of worker {quoted(worker.wid)} is gone; Celestea still lists it as running"
                yield STALE_WORKER.at(file.path, message, line=line, subject=worker.wid, hint=hint)


WORKERS = Check(check_workers, (_STUDIO_TABLE, "celestea.legacy-worker-registry"))
