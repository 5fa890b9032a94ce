"""Check the v5 folders against the registry."""

import os
import re
from collections.abc import Iterator
from functools import cache

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.reasonix.formats.desktop.registry import GLOBAL, NEWEST_VERSION, Registry
from celestea_cli.apps.reasonix.formats.desktop.validity import refusal
from celestea_cli.apps.reasonix.formats.membership import Membership, read_membership, unfinished_operations
from celestea_cli.apps.reasonix.formats.paths import is_same_folder, usable_path
from celestea_cli.apps.session_restorer import restore_advice
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.documents import FaultKind
from celestea_cli.formats.jsontext import pointer_to
from celestea_cli.formats.loose import texts_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import DOCTOR_FIX, UNSAFE_PREVIEW, Command
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

_VERSION = re.compile(rb'"version"\s*:\s*(\d{1,9})')

UNLISTED = Rule(
    id="link/unlisted-session",
    severity=Severity.WARNING,
    summary="A v5 session is on disk but in no workspace",
    what="Its folder is under `desktop-sessions-v5/by-id`, and the registry neither lists it nor marks it deleted.",
    effect="The Desktop app's sidebar does not show it.",
    remedy="`celestea doctor --fix` adds it to the workspace that its header names, if its header and manifest "
    "are sound.",
    hint="mend its header or manifest first; " + Command("sessions show", "SESSION") + " reads it meanwhile",
)
MISSING_SESSION = Rule(
    id="link/missing-session",
    severity=Severity.WARNING,
    summary="A Reasonix workspace lists a session that has no folder",
    what="The registry names a session that is not deleted, and `desktop-sessions-v5/by-id` does not hold it.",
    effect="The Desktop app lists it and cannot open it.",
    remedy="`celestea sessions restore ID` brings it back from a backup. Otherwise delete the session in the app.",
    hint="restore its folder from a backup, or delete the session in the app",
)
WRONG_WORKSPACE = Rule(
    id="link/wrong-workspace",
    severity=Severity.WARNING,
    summary="A v5 session's header names another folder than its workspace",
    what="The `cwd` in `header.json` is neither the root of the workspace that lists the session nor a former one.",
    effect="The Desktop app shows it under another project, and refuses to attach it there again.",
    remedy="Headers never change. Take the id out of that workspace's `sessionIds` while the app is stopped; "
    "`celestea doctor --fix` then attaches it where it belongs.",
    hint="take it out of that workspace's `sessionIds`, then run " + DOCTOR_FIX,
)
MISSING_ROOT = Rule(
    id="link/missing-workspace-root",
    severity=Severity.WARNING,
    summary="A Reasonix project's folder is gone",
    what="The project was moved or deleted, or its drive is not plugged in. For a hidden workspace this is a note.",
    effect="Its sessions can still be read, but their tools have no folder to work in.",
    remedy="Plug in the drive, or follow the move with `celestea workspaces relink OLD NEW`. It is never pruned.",
    hint="if the project has moved, run " + Command("workspaces relink", "OLD", "NEW"),
)
OLD_RESERVATION = Rule(
    id="state/leftover-reservation",
    severity=Severity.WARNING,
    summary="The creation of a v5 session was never finished",
    what="An entry of `pendingCreates` in the registry is over an hour old.",
    effect="If the session was written, the Desktop app does not show it until its next start.",
    remedy="`celestea doctor --fix` attaches the session if it exists, and otherwise drops the reservation.",
    hint="mend the session's header or manifest first",
)
OPEN_OPERATION = Rule(
    id="state/leftover-registry-operation",
    severity=Severity.WARNING,
    summary="The Desktop app has not finished an import, archive, restore or purge",
    what="An entry of `pendingOperations` is not committed. Within an hour of the last write this is a note.",
    effect="Its sessions may be missing from the sidebar, or still be shown there.",
    remedy="Start the Desktop app, which finishes such operations. Until then their sessions are left alone.",
    hint="start the Desktop app, which finishes it",
)
LOST_REGISTRY = Rule(
    id="state/lost-registry",
    severity=Severity.WARNING,
    summary="v5 sessions are hidden because the registry's content is lost",
    what="The registry is empty, zeroed or does not parse, while the sessions' headers still name their workspaces.",
    effect="The Desktop app lists none of them.",
    remedy="`celestea doctor --fix --unsafe` takes it from our backups or `--from DIR`. With no copy, it rebuilds it "
    "from the headers, without the marks of deleted and archived sessions, their order or their sources.",
    hint="preview the rebuilding with " + UNSAFE_PREVIEW + "; with a copy of the home, add --from DIR to lose nothing",
)


def check_membership(context: CheckContext) -> Iterator[Finding]:
    membership = context.home.once(read_membership)
    if refusal(membership.registry) is None:
        yield from _members(context.home, membership)
        for check in (_unlisted, _roots, _reservations, _operations):
            yield from check(membership)
    elif is_lost(membership.registry) and (count := sum(map(membership.can_attach, membership.folders))):
        message = f"{counted(count, 'session')} on disk can be listed again by rebuilding it, even deleted ones"
        yield LOST_REGISTRY.at(membership.registry.path, message, fix=Fix.UNSAFE, hint=LOST_REGISTRY.hint)


def is_lost(registry: Registry) -> bool:
    """Tell whether a registry has lost all its content. What is left of a newer app's is not ours to replace."""
    document = registry.document
    if document.fault is None:
        return not document.fields
    is_newer = any(int(version) > NEWEST_VERSION for version in _VERSION.findall(document.data))
    return document.fault.kind in (FaultKind.EMPTY, FaultKind.ZEROED, FaultKind.MALFORMED) and not is_newer


def _unlisted(membership: Membership) -> Iterator[Finding]:
    for name in membership.unlisted():
        fix = Fix.SAFE if membership.can_attach(name) else None
        message = "no workspace lists this session, so the Desktop app does not show it"
        yield UNLISTED.at(membership.folders[name], message, subject=name, fix=fix)


def _members(home: Home, membership: Membership) -> Iterator[Finding]:
    registry, is_same = membership.registry, cache(is_same_folder)
    rows = registry.table("workspaces")
    for name, workspace in registry.members.items():
        if name in membership.buried or name in membership.busy:
            continue
        if membership.is_gone(name):
            message = (
                f"the workspace {quoted(workspace.title or workspace.id)} lists {quoted(name)}, which has no folder"
            )
            hint = restore_advice(home, name) + ", or delete the session in the app"
            yield MISSING_SESSION.at(registry.path, message, subject=name, hint=hint)
        elif (owner := membership.owners.get(name)) and workspace.root and owner.cwd != workspace.root:
            former = rows[workspace.id].get("formerRoots")
            roots = filter(None, [workspace.root, *map(usable_path, former if isinstance(former, list) else ())])
            if not any(is_same(root, owner.cwd) for root in roots):
                message = f"its header names {quoted(owner.cwd)}, but it is listed under {quoted(workspace.root)}"
                yield WRONG_WORKSPACE.at(membership.folders[name], message, subject=name)


def _roots(membership: Membership) -> Iterator[Finding]:
    for key, workspace in membership.registry.workspaces.items():
        if key != GLOBAL and workspace.root and _is_absent(workspace.root):
            yield MISSING_ROOT.at(
                membership.registry.path,
                f"the folder {quoted(workspace.root)}, with {counted(len(workspace.session_ids), 'session')}, is gone",
                severity=Severity.WARNING if workspace.visible else Severity.NOTE,
                pointer=pointer_to(("workspaces", key, "root")),
            )


def _is_absent(root: str) -> bool:
    try:
        os.stat(root)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return not os.path.isdir(root)


def _reservations(membership: Membership) -> Iterator[Finding]:
    for name in membership.old_reservations():
        is_void = membership.is_void(name)
        state = "there is nothing left to attach" if is_void else "its session is not listed"
        yield OLD_RESERVATION.at(
            membership.registry.path,
            f"{quoted(name)} was reserved over an hour ago, and {state}",
            pointer=pointer_to(("pendingCreates", name)),
            subject=name,
            fix=Fix.SAFE if is_void or membership.can_attach(name) else None,
        )


def _operations(membership: Membership) -> Iterator[Finding]:
    for key, row in unfinished_operations(membership.registry).items():
        names = ", ".join(map(quoted, texts_in(row, "sessionIds")[:3])) or "no session"
        yield OPEN_OPERATION.at(
            membership.registry.path,
            f"the {row['kind']} operation on {names} has only reached the phase {quoted(row['phase'])}",
            severity=Severity.WARNING if membership.is_old(row) else Severity.NOTE,
            pointer=pointer_to(("pendingOperations", key)),
        )


MEMBERSHIP = Check(check_membership, per="home")
