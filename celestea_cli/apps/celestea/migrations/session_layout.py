"""Bring sessions, archives, trash and prompts out of the projects' folders and under the home."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.base import Assessment, Migration
from celestea_cli.apps.celestea.layout import (
    ATTACHMENTS,
    COMPRESSION_NAME,
    EXTRACTION_NAME,
    GRANTS_NAME,
    LOG_NAME,
    META_NAME,
    PRECOMPACT_NAME,
    RENAMABLE_NAMES,
    Layout,
    Lifecycle,
    Tier,
    Workspace,
)
from celestea_cli.apps.celestea.migrations.preconditions import Registry, is_same_content, open_registry, why_immovable
from celestea_cli.apps.celestea.sessions.discovery import TIME_SUFFIX
from celestea_cli.common.words import counted, quoted
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import DOCTOR, Command, sentences
from celestea_cli.model.plan import Move, Plan

_NOUNS = {Lifecycle.LIVE: "session", Lifecycle.ARCHIVE: "archived session", Lifecycle.TRASH: "deleted session"}
_SESSION_FILES = (LOG_NAME, PRECOMPACT_NAME, GRANTS_NAME, COMPRESSION_NAME, EXTRACTION_NAME, *RENAMABLE_NAMES)
_SESSION_ENTRY = re.compile(
    rf"({'|'.join(map(re.escape, _SESSION_FILES))}|{re.escape(LOG_NAME)}\.[0-9]+)(\.tmp(-[0-9]+)?)?"
    rf"|{ATTACHMENTS}|spills|repetitions(\.jsonl(\.[0-9]+)?)?|\.DS_Store"
)


class _Item(Struct, frozen=True):
    """Something in an old place, and where it belongs."""

    source: Path
    target: Path
    workspace: Workspace
    noun: str


def _survey(home: Home) -> tuple[Plan, Counter[str]]:
    """Return the plan, and how many things of each kind it moves."""
    registry = open_registry(home)
    layout = registry.layout
    moves: list[Move] = []
    counts: Counter[str] = Counter()
    notes = list(_unseen(registry))
    failures = [f"{folder} cannot be read, so what it holds stays" for folder in _unreadable_in_projects(layout)]
    claims: dict[Path, Path] = {}
    taken: set[Path] = set()
    copied = 0
    # Of several sessions with one name, the one that the app opens comes first.
    old = [it for it in layout.sessions.values() if it.tier is not Tier.CANONICAL]
    old.sort(key=lambda it: not it.has_log)
    sessions = [_Item(it.path, it.canonical_path, it.workspace, _NOUNS[it.lifecycle]) for it in old]
    for item in (*sessions, *_prompts(home, layout)):
        source, real = item.source, Path(os.path.realpath(item.source))
        if real == Path(os.path.realpath(item.target)) and not item.target.is_symlink():
            continue  # The old place is only a link to the new one.
        rival = item.target if os.path.lexists(item.target) else claims.setdefault(item.target, source)
        if rival != source and is_same_content(source, rival):
            copied += 1
        elif rival != source:
            failures.append(f"{source} stays: its name clashes with {rival}, which differs; rename or remove one")
        elif obstacle := _obstacle(item, layout):
            failures.append(f"{source} stays: " + obstacle)
        elif real in taken:
            failures.append(f"{source} stays: another workspace has the same folder")
        else:
            taken.add(real)
            counts[item.noun] += 1
            why = f"keep this {item.noun} of {quoted(item.workspace.name)} under the home"
            moves.append(Move(source, item.target, keep_source=home.confined, why=why))
    if copied:
        notes.append(f"left {counted(copied, 'exact duplicate')} in the projects; Celestea uses the other copy")
    if moves and home.confined:
        notes.append("under --home the originals stay in the projects; Celestea uses the copies")
    return Plan(tuple(moves), (), tuple(notes), tuple(failures)), counts


def _prompts(home: Home, layout: Layout) -> Iterator[_Item]:
    # Where the user's own folder is a project, its .celestea is the home, and this file has both names.
    shared = os.path.realpath(home.locate("celestea.prompts") or home.path)
    for workspace in {workspace.project: workspace for workspace in layout.workspaces}.values():
        target, *sources = workspace.prompt_files().values()
        for source in filter(os.path.exists, sources):
            if os.path.realpath(source) != shared:
                yield _Item(source, target, workspace, "prompts file")


def _obstacle(item: _Item, layout: Layout) -> str | None:
    source, workspace = item.source, item.workspace
    if any(other.name == workspace.name and other.project != workspace.project for other in layout.workspaces):
        return f"two projects are named {quoted(workspace.name)}; run " + DOCTOR
    roots = [item.target, *(other.project for other in layout.workspaces if other.project)]
    if any(root.is_relative_to(source) for root in roots):
        return "it holds a project or Celestea's home"
    if source.parent == workspace.older and (foreign := _foreign_entry(source)):
        return f"it holds {quoted(foreign)}, so it may be a part of the project; move the log to a folder of its own"
    return why_immovable(source)


def _foreign_entry(folder: Path) -> str | None:
    """Return the name of something in a folder that is no part of a session.

    A stray log makes the app take any folder of a project for a session, but must not carry the user's work off.
    """
    try:
        names = [] if TIME_SUFFIX.search(folder.name) else sorted(os.listdir(folder))
    except OSError:
        return None  # A file, or a folder that is refused as unreadable.
    return None if META_NAME in names else next(filterfalse(_SESSION_ENTRY.fullmatch, names), None)


def _unreadable_in_projects(layout: Layout) -> list[Path]:
    places = [workspace.session_roots(lifecycle) for workspace in layout.workspaces for lifecycle in Lifecycle]
    old = {root for tiers in places for tier, root in tiers.items() if tier is not Tier.CANONICAL}
    return [folder for folder in layout.unreadable if any(root.is_relative_to(folder) for root in old)]


def _unseen(registry: Registry) -> Iterator[str]:
    if registry.document.is_missing:
        yield f"{registry.path} does not exist, so no project is known; if Celestea keeps it elsewhere, add --data-dir"
    for workspace in registry.layout.workspaces:
        if workspace.project and not os.path.isdir(workspace.project):
            relink = Command("workspaces relink", "OLD", "NEW")
            yield f"{workspace.project} was not found; if it has moved, run " + relink + " first"


def _assess(home: Home) -> Assessment:
    plan, counts = _survey(home)
    parts = [counted(count, noun) for noun, count in counts.items()]
    if plan.failures:
        parts.append(f"{counted(len(plan.failures), 'item')} that cannot be moved")
    if parts:
        return Assessment(True, f"the projects hold {', '.join(parts)}")
    return Assessment(False, sentences(["nothing to move", *plan.notes]))


SESSION_LAYOUT = Migration(
    "session-layout",
    _assess,
    lambda home: [_survey(home)[0]],
    help="Older releases kept sessions, archives, trash and prompts inside each project. This moves them under the "
    "home, across file systems too. Session ids stay the same, and .celestea/skills and .celestea/memory are left "
    "alone.\n\n"
    "Whatever has a name that is already taken stays where it is and is reported, and the rest goes on. With --home "
    "it copies, and leaves the originals.",
    nothing="Nothing to move.",
)
