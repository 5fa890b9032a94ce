"""Salvage a transcript or its event log."""

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.reasonix.checks import transcripts as own
from celestea_cli.apps.reasonix.checks.locks import SESSION_OPEN
from celestea_cli.apps.reasonix.checks.transcripts import LOG, TRANSCRIPT
from celestea_cli.apps.reasonix.formats.transcripts.salvage import salvage
from celestea_cli.apps.reasonix.formats.transcripts.transcript import schema_of_log
from celestea_cli.apps.reasonix.repairs.stores import plan_edit
from celestea_cli.common.words import counted
from celestea_cli.formats.encoding import CHUNK, open_text
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Finding, Fix
from celestea_cli.model.plan import Plan, Splice


def plan_salvage(context: RepairContext) -> Plan:
    if all(finding.fix is Fix.SAFE for finding in context.findings):
        return plan_edit(context, "set the unfinished last record aside", [_tail(context.findings[0])])
    schema = schema_of_log(context.path) if context.file.spec.id == LOG else 0
    splices = salvage(context.path, schema) if schema <= 2 else []
    why = f"keep every good record and mend {counted(len(splices), 'place')}"
    return plan_edit(context, why, splices) if splices else Plan()


def _tail(finding: Finding) -> Splice:
    with open_text(finding.path) as text:
        end = text.start + sum(map(len, iter(lambda: text.stream.read(CHUNK), b"")))
    return Splice(end if finding.offset is None else finding.offset, end)


_DAMAGE = (generic_rules.TORN_TAIL, SESSION_OPEN, own.BAD_RECORD, own.HOLE, own.SEQUENCE, own.REPEATED_ID)

SALVAGE = Repair(plan_salvage, _DAMAGE, (TRANSCRIPT, LOG))
