"""Repair a transcript or its event log, under the locks that the app takes to open and to save it."""

import codecs
from pathlib import Path

from celestea_cli.apps.base import Case, Repair
from celestea_cli.apps.reasonix.checks import transcript_rules as own
from celestea_cli.apps.reasonix.checks.locks import SESSION_OPEN
from celestea_cli.apps.reasonix.checks.transcripts import LOG, TRANSCRIPT
from celestea_cli.apps.reasonix.legacy.salvage import salvage
from celestea_cli.apps.reasonix.legacy.sidecars import LEASE, SAVE_LOCK, sidecar, transcript_of
from celestea_cli.apps.reasonix.legacy.transcript import schema_of_log
from celestea_cli.formats import rules
from celestea_cli.formats.encoding import CHUNK, open_text
from celestea_cli.model.findings import Finding, Fix
from celestea_cli.model.guards import Flock
from celestea_cli.model.plan import Edit, Plan, Splice
from celestea_cli.model.words import counted


def transcript_locks(transcript: Path) -> tuple[Flock, ...]:
    return tuple(Flock(sidecar(transcript, ending), app="Reasonix") for ending in (LEASE, SAVE_LOCK))


def plan_bom(case: Case) -> Plan:
    return _edit(case, "remove the byte order mark", [Splice(0, len(codecs.BOM_UTF8))])


def plan_utf16(case: Case) -> Plan:
    return _edit(case, "convert UTF-16 to UTF-8", [])


def plan_salvage(case: Case) -> Plan:
    if all(finding.fix is Fix.SAFE for finding in case.findings):
        return _edit(case, "set the unfinished last record aside", [_tail(case.findings[0])])
    schema = schema_of_log(case.path) if case.file.spec.id == LOG else 0
    splices = salvage(case.path, schema) if schema <= 2 else []
    why = f"keep every good record and mend {counted(len(splices), 'place')}"
    return _edit(case, why, splices) if splices else Plan()


def _tail(finding: Finding) -> Splice:
    with open_text(finding.path) as text:
        end = text.start + sum(map(len, iter(lambda: text.stream.read(CHUNK), b"")))
    return Splice(end if finding.offset is None else finding.offset, end)


def _edit(case: Case, why: str, splices: list[Splice]) -> Plan:
    """The mtime stays, since it is the date of a session that has no meta file."""
    edit = Edit(case.path, case.stamp(case.path), tuple(splices), keep_mtime=True, why=why)
    return Plan((edit,), transcript_locks(transcript_of(case.path)))


_DAMAGE = (rules.TORN_TAIL, SESSION_OPEN, own.BAD_RECORD, own.HOLE, own.SEQUENCE, own.REPEATED_ID)

BOM = Repair(plan_bom, (rules.BOM,), (TRANSCRIPT, LOG))
UTF16 = Repair(plan_utf16, (rules.UTF16,), (TRANSCRIPT, LOG))
SALVAGE = Repair(plan_salvage, _DAMAGE, (TRANSCRIPT, LOG))
