"""Our own archive of this home's ledger, which may hold the only copy of its old rows."""

import os
from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.celestea.ledger.archive import archive_of, doubt_warnings, proved_index, read_live
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import InputError
from celestea_cli.model.findings import Finding, Rule, Severity
from celestea_cli.model.generic_rules import UNREADABLE
from celestea_cli.store.ledger_archive import DamagedArchiveError

DAMAGED_ARCHIVE = Rule(
    id="syntax/damaged-ledger-archive",
    severity=Severity.ERROR,
    summary="The ledger archive is damaged or cannot be checked",
    what="The rows that `celestea ledger archive` kept do not match their checksums, or their index is unreadable. It "
    "is a warning if rows from before there were checksums contradict their own prices.",
    effect="`ledger sum` and `ledger archive` refuse to run, so rotations may overwrite usage rows meanwhile.",
    remedy="Restore the archive's folder from a backup. Otherwise `celestea ledger archive --repair` keeps a copy of "
    "it, restores the rows that the usage ledger still holds, and records a gap for the others.",
    hint="restore the folder from a backup, or run " + Command("ledger archive", repair=True),
)


def check_archive(context: CheckContext) -> Iterator[Finding]:
    home = context.home
    ledger = home.locate("celestea.usage-ledger")
    if ledger is None or not os.path.isdir((archive := archive_of(ledger)).folder):
        return
    try:
        index = archive.read_index()
        if index.version == 1:
            index = proved_index(archive, index, *(file.data for file in read_live(ledger)))
    except DamagedArchiveError as error:
        yield DAMAGED_ARCHIVE.at(archive.folder, f"the ledger archive is damaged: {error.reason}")
    except (InputError, OSError) as error:
        hint = Command("ledger archive") + " fails until that is put right"
        yield UNREADABLE.at(archive.folder, "the ledger archive was not checked: " + str(error), hint=hint)
    else:
        for message in doubt_warnings(archive, index):
            hint = "sums use the recorded cost; compare that period with your provider's bill"
            yield DAMAGED_ARCHIVE.at(archive.folder, message, severity=Severity.WARNING, hint=hint)


LEDGER_ARCHIVE = Check(check_archive, per="home")
