"""Salvage a transcript or its event log."""

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.reasonix.checks import transcripts as own
from celestea_cli.apps.reasonix.checks.locks import SESSION_OPEN
from celestea_cli.apps.reasonix.checks.transcripts import LOG, TRANSCRIPT
from celestea_cli.apps.reasonix.formats.transcripts.salvage import salvage
from celestea_cli.apps.reasonix.formats.transcripts.transcript import schema_of_log
from celestea_cli.common.words import counted
from celestea_cli.formats.encoding import CHUNK, open_text
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Finding, Fix
from celestea_cli.model.plan import Edit, Plan, Splice


def plan_salvage(case: RepairContext) -> Plan:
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


def _edit(case: RepairContext, why: str, splices: list[Splice]) -> Plan:
    """The mtime stays, since it is the date of a session that has no meta file."""
    return Plan((Edit(case.path, case.stamp(case.path), tuple(splices), keep_mtime=True, why=why),))


_DAMAGE = (generic_rules.TORN_TAIL, SESSION_OPEN, own.BAD_RECORD, own.HOLE, own.SEQUENCE, own.REPEATED_ID)

SALVAGE = Repair(plan_salvage, _DAMAGE, (TRANSCRIPT, LOG))
