"""Repair the registry. All its repairs are one, since the file is written whole."""

from collections.abc import Iterator

from msgspec.structs import replace

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.reasonix.checks.reconciliation import LOST_REGISTRY, OLD_RESERVATION, UNLISTED, is_lost
from celestea_cli.apps.reasonix.checks.registry import NO_SESSION_STATE
from celestea_cli.apps.reasonix.formats.desktop.registry import Registry
from celestea_cli.apps.reasonix.formats.desktop.registry_edits import RegistryEditor
from celestea_cli.apps.reasonix.formats.desktop.validity import Breach, invalidities, misshapen, refusal
from celestea_cli.apps.reasonix.formats.membership import Membership, read_membership
from celestea_cli.common.words import counted
from celestea_cli.formats.documents import read_document
from celestea_cli.model.errors import BusyError
from celestea_cli.model.plan import Plan

_LOSSES = (
    "the rebuilt registry forgets deletions, so deleted sessions can come back; archive marks, order, "
    "sidebar titles and import mappings are lost too"
)


def plan_registry(context: RepairContext) -> Plan:
    membership = context.home.once(read_membership)
    registry, asked = membership.registry, {finding.rule for finding in context.findings}
    if registry.path in context.files and registry.stamp != context.stamp(registry.path):
        raise BusyError(f"{registry.path} changed while celestea was working on it; quit the app and try again")
    if not registry.version and (spare := _spare_of(registry, context)):
        return Plan(notes=(f"no new registry is made while `doctor --fix --unsafe` can restore it from {spare}",))
    editor = RegistryEditor(context.home, registry)
    if LOST_REGISTRY.id in asked and is_lost(registry):
        count = _attach(editor, membership, list(membership.folders))
        return replace(editor.plan(f"rebuild it from the headers of {counted(count, 'session')}"), notes=(_LOSSES,))
    if NO_SESSION_STATE.id in asked:
        lacking = [fault.subject for fault in invalidities(registry) if fault.breach is Breach.NO_STATE]
        names = [name for name in lacking if name is not None and name not in membership.buried]
        for name in names:
            editor.ensure_state(name)
        return editor.plan(f"add the state of {counted(len(names), 'session')}")
    if refusal(registry):
        return Plan()
    reasons = list(_settle_reservations(editor, membership)) if OLD_RESERVATION.id in asked else []
    named = {finding.subject for finding in context.findings if finding.rule == UNLISTED.id}
    if count := _attach(editor, membership, [name for name in membership.unlisted() if name in named]):
        reasons.append(f"attach {counted(count, 'unlisted session')}")
    return editor.plan("; ".join(reasons))


def _spare_of(registry: Registry, context: RepairContext) -> str | None:
    """Return the name of a sound temporary copy of the registry, which still has all that the headers lack."""
    spares = ((path, read_document(path)) for path, file in context.files.items() if file.temp_of == registry.path)
    return next((path.name for path, it in spares if not it.fault and not misshapen("reasonix.registry", it)), None)


def _attach(editor: RegistryEditor, membership: Membership, names: list[str]) -> int:
    sound = list(filter(membership.can_attach, names))
    for name in sound:
        editor.attach(name, editor.workspace_for(membership.owners[name].cwd))
    return len(sound)


def _settle_reservations(editor: RegistryEditor, membership: Membership) -> Iterator[str]:
    dropped = completed = 0
    for name, row in membership.old_reservations().items():
        if membership.is_void(name):
            dropped += 1
        elif _attach(editor, membership, [name]):
            completed += 1
            if editor.has_lifecycles and row.get("presentation"):
                editor.table("presentation").setdefault(name, row["presentation"])
        else:
            continue
        del editor.table("pendingCreates")[name]
    for verb, count in (("complete", completed), ("drop", dropped)):
        if count:
            yield f"{verb} {counted(count, 'reservation')}"


REGISTRY = Repair(plan_registry, (UNLISTED, OLD_RESERVATION, NO_SESSION_STATE, LOST_REGISTRY), per="home")
