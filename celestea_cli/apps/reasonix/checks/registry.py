"""Check the registry for the contradictions that the Desktop app rejects. Wrong types are the schema's to report."""

from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.reasonix.formats.desktop.registry import parse_registry
from celestea_cli.apps.reasonix.formats.desktop.validity import Breach, invalidities
from celestea_cli.apps.reasonix.formats.membership import purged
from celestea_cli.formats.encoding import Encoding
from celestea_cli.model.advice import DOCTOR_FIX
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

_REFUSED = "the Desktop app refuses the whole registry"

INVALID_REGISTRY = Rule(
    id="link/invalid-registry",
    severity=Severity.ERROR,
    summary="Reasonix's registry contradicts itself",
    what="A workspace or a session is listed twice, an entry's id is not its key, or a lifecycle, kind, phase or "
    "status is unknown.",
    effect="The Desktop app refuses the whole file, and lists and migrates no session.",
    remedy="Correct the entry while the app is stopped, or restore a copy from `desktop/upgrade-backups`. "
    "An unknown value may come from a newer release, so nothing is changed for you.",
    hint="correct the entry in an editor while the app is stopped",
)
NO_SESSION_STATE = Rule(
    id="link/missing-session-state",
    severity=Severity.ERROR,
    summary="A member of a Reasonix workspace has no state",
    what="From version 2 of the registry, each session in a workspace needs an entry in `sessionStates`.",
    effect="The Desktop app refuses the whole file, and lists and migrates no session.",
    remedy="`celestea doctor --fix` adds the entry: archived if `archivedSessionIds` names the session, else active.",
    hint="mend the registry's other faults, then run " + DOCTOR_FIX + " on the whole home",
)


def check_registry(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        document = context.document(file)
        if document.fault:
            continue
        registry = parse_registry(file.path, file.stamp, document)
        may_edit, purging = context.home.is_whole and document.encoding is Encoding.UTF8, purged(registry)
        for found in invalidities(registry):
            message = f"{found.reason}; {_REFUSED}"
            if found.breach is Breach.RULE:
                yield INVALID_REGISTRY.at(file.path, message, pointer=found.pointer, subject=found.subject)
            elif found.breach is Breach.NO_STATE:
                fix = Fix.SAFE if may_edit and found.subject not in purging else None
                yield NO_SESSION_STATE.at(file.path, message, pointer=found.pointer, subject=found.subject, fix=fix)


REGISTRY = Check(check_registry, ("reasonix.registry",))
