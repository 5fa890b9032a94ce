"""Scripts of the run_code tool that a crash left behind."""

import re
import time
from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.model.findings import Finding, Rule, Severity
from celestea_cli.model.generic_rules import TEMP_FILE_GRACE_SECONDS
from celestea_cli.store.processes import is_alive

_SCRIPT = re.compile(r"run_code_([0-9]+)_[0-9]+\.(?:mts|py)")

LEFTOVER_SCRIPT = Rule(
    id="state/leftover-script",
    severity=Severity.NOTE,
    summary="A run_code script was left behind",
    what="A script in a workspace's run-code folder is over an hour old, and the process that wrote it is gone.",
    effect="Celestea never runs it again. Later releases remove it when they start.",
    remedy="Delete it if you like: the call that made it is in the session's log.",
    hint="it can be deleted",
)


def check_scripts(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        match = _SCRIPT.fullmatch(file.path.name)
        if not match or not file.stamp or time.time() - file.stamp.mtime < TEMP_FILE_GRACE_SECONDS:
            continue
        if is_alive(int(match[1]), file.stamp.mtime) is False:
            yield LEFTOVER_SCRIPT.at(file.path, "left by a run_code call that never finished; the app ignores it")


SCRIPTS = Check(check_scripts, ("celestea.run-code",))
