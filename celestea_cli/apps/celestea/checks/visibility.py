"""Sessions that are on disk but that Celestea does not show, and those kept where older releases put them."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.celestea.layout import (
    LOG_NAME,
    PRECOMPACT_NAME,
    Layout,
    Tier,
    is_history_name,
    read_layout,
    registered_paths,
)
from celestea_cli.apps.celestea.migrations.preconditions import is_same_content
from celestea_cli.apps.celestea.sessions.discovery import Cause, is_conflict_copy, why_hidden
from celestea_cli.apps.celestea.sessions.projects import recorded_projects
from celestea_cli.apps.session_restorer import restore_advice
from celestea_cli.common.folders import list_folder
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.encoding import open_text
from celestea_cli.model.advice import UNSAFE_FIX, Command
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

HIDDEN_SESSION = Rule(
    id="link/hidden-session",
    severity=Severity.WARNING,
    summary="Celestea does not list a session",
    what="A session of the same name lies in a folder that Celestea searches first, the session's folder is a "
    "symlink, or it has no `cli-main.jsonl`.",
    effect="The session is missing from the app's list. Two sessions of one name are never merged.",
    remedy="While the app is stopped, rename the hidden folder, put the real folder in the symlink's place, or "
    "run `celestea sessions restore ID`. `celestea sessions ls --all` lists hidden sessions too.",
    hint="see " + Command("sessions ls"),
)
UNREGISTERED_WORKSPACE = Rule(
    id="link/unregistered-workspace",
    severity=Severity.WARNING,
    summary="Sessions belong to a workspace that is not registered",
    what="A folder under `workspaces/` holds sessions, but no path in `workspaces.json` ends in its name. "
    "Removing or renaming a workspace in the app leaves it behind.",
    effect="Celestea does not list those sessions. Any folder of that name that is registered later inherits them.",
    remedy="Add the project's folder as a workspace again in the app. `celestea doctor --fix --unsafe` does so "
    "only where the worker table, `workspaces.json.tmp`, a backup or `--from DIR` records its path.",
    hint="add the project's folder as a workspace in the app",
)
NO_WORKSPACES = Rule(
    id="link/no-workspaces",
    severity=Severity.WARNING,
    summary="There are sessions, but no workspace is registered",
    what="`workspaces.json` is missing or lists nothing. Some releases read a cut-off file as empty and saved it so. "
    "An app that runs from a source checkout keeps the file in its working directory instead.",
    effect="Celestea lists no session at all.",
    remedy="`celestea doctor --fix --unsafe` takes the workspaces from our backups or `--from DIR`. Otherwise name "
    "the file's folder with `--data-dir`, or register them again.",
    hint="name its folder with --data-dir or, with a copy of the home, run "
    + Command("doctor", fix=True, unsafe=True, from_="DIR"),
)
LEGACY_ROOT = Rule(
    id="legacy/session-layout",
    severity=Severity.NOTE,
    summary="Sessions or prompts are kept inside a project",
    what="Older releases kept sessions, archives, trash and prompts in the project's folder, not under the home.",
    effect="Celestea goes on using them there, so they are lost with the project and may be committed with it.",
    remedy="`celestea migrate session-layout` moves them under the home.",
    hint="run " + Command("migrate session-layout"),
)
FLAT_LAYOUT = Rule(
    id="legacy/flat-layout",
    severity=Severity.WARNING,
    summary="Session logs lie loose in a `sessions` folder",
    what="The first releases kept each session as `sessions/<name>.jsonl`, with no folder of its own.",
    effect="Celestea no longer converts these logs, and does not list them.",
    remedy="While the app is stopped, copy each to `workspaces/<workspace>/sessions/<name>/cli-main.jsonl` under "
    "the home, then move the old folder away.",
    hint="copy each to workspaces/<workspace>/sessions/<name>/cli-main.jsonl under the home",
)

_HINTS = {
    Cause.SYMLINK: "put the real folder in the symlink's place while the app is stopped",
    Cause.SHADOWED: "rename this folder while the app is stopped, and both are listed",
}
_COPIED = "nothing needs doing; the home has an exact copy"
_ROW_START = b'{"type":"'


def check_visibility(context: CheckContext) -> Iterator[Finding]:
    home = context.home
    layout = home.once(read_layout)
    unregistered: Counter[Path] = Counter()
    for session in layout.sessions.values():
        if session.shadowed_by and is_same_content(session.path, session.shadowed_by):
            continue  # The original of a copy hides nothing, and has the note on older layouts.
        for cause, reason in why_hidden(session, layout).items():
            if cause is Cause.UNREGISTERED:
                unregistered[session.workspace.store] += 1
            # Other rules report segments without a log, and a log that is no file.
            elif cause is not Cause.NO_LOG or not any(is_history_name(it.name) for it in list_folder(session.path, {})):
                message = f"Celestea does not list this session: {reason}"
                hint = _HINTS.get(cause) or restore_advice(home, session.id, is_in_home=_has_copy(session.path))
                yield HIDDEN_SESSION.at(session.path, message, subject=session.id, hint=hint)
    if unregistered and (registry := home.locate("celestea.workspaces")):
        yield from _check_unregistered(unregistered, registry, layout, home.once(recorded_projects))
    yield from _check_legacy_roots(layout)
    yield from _check_flat_layout(home.root("data") / "sessions")


def _has_copy(folder: Path) -> bool:
    return any(it.name == PRECOMPACT_NAME or is_conflict_copy(it.name) for it in list_folder(folder, {}))


def _check_unregistered(
    stores: Counter[Path], registry: Path, layout: Layout, known: dict[str, str]
) -> Iterator[Finding]:
    # A missing file is better restored whole from its temporary file.
    has_spare = layout.registry.is_missing and os.path.lexists(f"{registry}.tmp")
    fixable = set() if has_spare else {store for store in stores if store.name in known}
    if not registered_paths(layout.registry):
        state = "does not exist" if layout.registry.is_missing else "lists no workspace"
        message = f"the file {state}, so Celestea shows none of the {counted(stores.total(), 'session')} on disk"
        hint = "name its folder with --data-dir, or run " + UNSAFE_FIX if fixable else NO_WORKSPACES.hint
        yield NO_WORKSPACES.at(registry, message, fix=Fix.UNSAFE if fixable else None, hint=hint)
        return
    for store, count in stores.items():
        message = f"no workspace is named {quoted(store.name)}, so Celestea hides its {counted(count, 'session')}"
        yield UNREGISTERED_WORKSPACE.at(
            store, message, subject=store.name, fix=Fix.UNSAFE if store in fixable else None
        )


def _check_legacy_roots(layout: Layout) -> Iterator[Finding]:
    old = [session for session in layout.sessions.values() if session.tier is not Tier.CANONICAL]
    to_move = {session.path.parent for session in old if not is_same_content(session.path, session.canonical_path)}
    for (root, name), count in Counter((session.path.parent, session.workspace.name) for session in old).items():
        message = f"it holds {counted(count, 'session')} in an older layout"
        yield LEGACY_ROOT.at(root, message, subject=name, hint=LEGACY_ROOT.hint if root in to_move else _COPIED)
    for workspace in layout.workspaces:
        for tier, path in workspace.prompt_files().items():
            if tier is not Tier.CANONICAL and os.path.isfile(path):
                hint = _COPIED if is_same_content(path, workspace.prompt_files()[Tier.CANONICAL]) else LEGACY_ROOT.hint
                message = "it holds a workspace's prompts in an older layout"
                yield LEGACY_ROOT.at(path, message, subject=workspace.name, hint=hint)


def _check_flat_layout(root: Path) -> Iterator[Finding]:
    if not os.path.isdir(root):
        return
    nested = [path for path in root.glob("[!.]*/*.jsonl") if path.name != LOG_NAME]
    if count := sum(map(_is_session_log, [*root.glob("*.jsonl"), *nested])):
        yield FLAT_LAYOUT.at(root, f"it holds {counted(count, 'loose session log')}, which Celestea does not list")


def _is_session_log(path: Path) -> bool:
    """Tell whether a file starts like a session's log. Other programs keep logs in such a folder too."""
    try:
        with open_text(path) as text:
            return b"".join(text.stream.read(256).split()).startswith(_ROW_START)
    except OSError:
        return False


VISIBILITY = Check(check_visibility, per="home")
