"""Where Celestea keeps workspaces and sessions, and which copy of each it uses."""

import os
import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path, PureWindowsPath

from msgspec import Struct

from celestea_cli.common.folders import Unreadable, list_folder, subfolders
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.jsontext import JS_WHITESPACE
from celestea_cli.formats.loose import objects_in, text_in
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import absolute
from celestea_cli.manifest.spec import bundled_path

# Within the home or its data folder.
STORES = "workspaces"
REGISTRY_NAME = bundled_path("celestea.workspaces")
PROVIDERS_NAME = bundled_path("celestea.providers")
PROMPTS_NAME = bundled_path("celestea.prompts")
LEDGER_NAME = bundled_path("celestea.usage-ledger")
WORKER_TABLE_NAME = bundled_path("celestea.worker-registry")
WORKER_REPORTS = "worker-results"

# Within a session's folder.
LOG_NAME = bundled_path("celestea.session-log")
PRECOMPACT_NAME = bundled_path("celestea.precompact")
META_NAME = bundled_path("celestea.session-meta")
CHECKPOINT_NAME = bundled_path("celestea.checkpoint")
GRANTS_NAME = bundled_path("celestea.grants")
COMPRESSION_NAME = bundled_path("celestea.compression")
EXTRACTION_NAME = bundled_path("celestea.memory-extraction")
ATTACHMENTS = bundled_path("celestea.attachment").partition("/")[0]
RENAMABLE_SIDECARS = ("celestea.checkpoint", "celestea.session-permission", "celestea.session-tools", "celestea.goal")
"""The files whose session id we may correct. Never the grants: only the user may give privileges back."""
RENAMABLE_NAMES = tuple(map(bundled_path, RENAMABLE_SIDECARS))

TURN_ID = re.compile("turn-([0-9]{1,18})")

_SEGMENT = re.compile(rf"{re.escape(LOG_NAME)}\.(0*[1-9][0-9]*)")
_DELETION_TIME = re.compile(r"-[0-9]+\.[0-9]+\Z")
_UNSAFE_IN_NAME = re.compile(f"[/\\\\\x00-\x1f\x7f-\x9f{JS_WHITESPACE}]")


class Lifecycle(StrEnum):
    LIVE = "sessions"
    ARCHIVE = "archive"
    TRASH = "trash"


class Tier(StrEnum):
    """The generations of the layout, in the order in which the app searches them."""

    CANONICAL = "canonical"
    LEGACY = "legacy"
    OLDEST = "oldest"


_OLDEST_ROOTS = {Lifecycle.LIVE: "", Lifecycle.ARCHIVE: ".celestea-archived", Lifecycle.TRASH: ".celestea-trash"}
TRASH_NAMES = (Lifecycle.TRASH.value, _OLDEST_ROOTS[Lifecycle.TRASH])


class Workspace(Struct, frozen=True):
    name: str
    store: Path
    """HOME/workspaces/<name>, which need not exist."""
    project: Path | None
    """The user's own folder. None if no row of workspaces.json names this workspace."""
    row: int | None = None
    older: Path | None = None
    """The folder of the older tiers: the project, unless this home is a copy and the project the live home's."""

    def session_roots(self, lifecycle: Lifecycle) -> dict[Tier, Path]:
        return self._tiers(lifecycle.value, _OLDEST_ROOTS[lifecycle])

    def prompt_files(self) -> dict[Tier, Path]:
        """Return the workspace's possible prompt files. The app reads only the first that exists."""
        return self._tiers(PROMPTS_NAME, ".celestea-prompts.json")

    def _tiers(self, name: str, oldest_name: str) -> dict[Tier, Path]:
        tiers = {Tier.CANONICAL: self.store / name}
        if self.older:
            tiers |= {Tier.LEGACY: self.older / ".celestea" / name, Tier.OLDEST: self.older / oldest_name}
        return tiers


class SessionFolder(Struct, frozen=True):
    path: Path
    workspace: Workspace
    lifecycle: Lifecycle
    tier: Tier
    has_log: bool
    """Without its current log the app does not see the folder, whatever else it holds."""
    is_link: bool = False
    """The app does not list a symlink."""
    shadowed_by: Path | None = None
    """The folder of the same name, in an earlier tier, that the app uses instead."""

    @property
    def id(self) -> str:
        return f"{self.workspace.name}/{self.path.name}"

    @property
    def live_id(self) -> str:
        """Its id without the time that deleting adds."""
        return _DELETION_TIME.sub("", self.id) if self.lifecycle is Lifecycle.TRASH else self.id

    @property
    def canonical_path(self) -> Path:
        return self.workspace.session_roots(self.lifecycle)[Tier.CANONICAL] / self.path.name


class Layout(Struct, frozen=True):
    registry: Document
    """workspaces.json. If it is broken, every workspace looks unregistered, which proves nothing."""
    workspaces: list[Workspace]
    """Registered ones in file order, then the other folders under HOME/workspaces."""
    sessions: dict[Path, SessionFolder]
    unreadable: Unreadable

    @property
    def knows_workspaces(self) -> bool:
        """Whether the registry says which workspaces there are. A missing one says that there are none."""
        if self.registry.fault:
            return self.registry.is_missing
        return isinstance(self.registry.value, dict) and isinstance(self.registry.value.get("workspaces", []), list)

    def copies_of(self, session_id: str, lifecycle: Lifecycle) -> list[SessionFolder]:
        key, _, name = session_id.partition("/")
        roots = (root for it in self.workspaces if it.name == key for root in it.session_roots(lifecycle).values())
        found = (self.sessions.get(root / name) for root in dict.fromkeys(roots))
        return [it for it in found if it and it.lifecycle is lifecycle and it.id == session_id]


def read_layout(home: Home) -> Layout:
    """Find the home's workspaces and session folders. Call it as `home.once(read_layout)`."""
    layout = read_workspaces(home)
    for workspace in layout.workspaces:
        for lifecycle in Lifecycle:
            for session in sessions_of(workspace, lifecycle, layout):
                layout.sessions.setdefault(session.path, session)
    return layout


def read_workspaces(home: Home) -> Layout:
    """Return the layout without its sessions."""
    registry_path = home.locate("celestea.workspaces")
    registry = read_document(registry_path) if registry_path else Document()
    layout = Layout(registry, [], {}, {})
    if not home.is_whole:
        return layout
    stores = home.root("home") / STORES
    layout.workspaces.extend(_registered(home, registry))
    registered = {workspace.name for workspace in layout.workspaces}
    for entry in subfolders(stores, layout.unreadable):
        if entry.name not in registered:
            layout.workspaces.append(Workspace(entry.name, stores / entry.name, None))
    return layout


def outlying_data(home: Home) -> dict[Path, str]:
    """Map the sessions and prompts that lie in projects to their places in the current layout."""
    # Only the projects are listed, which spares a backup of a large home most of its time.
    registry, places = read_document(home.locate("celestea.workspaces") or home.path / REGISTRY_NAME), {}
    taken: set[Path] = set()
    for workspace in _registered(home, registry):
        prompts, layout = workspace.prompt_files(), Layout(registry, [], {}, {})
        if used := next(filter(os.path.exists, prompts.values()), None):
            places[used] = prompts[Tier.CANONICAL]
        for lifecycle in Lifecycle:
            for session in sessions_of(workspace, lifecycle, layout, skip=Tier.CANONICAL):
                place = session.canonical_path
                while os.path.lexists(place) or place in taken:
                    place = place.with_name(f"{place.name}@{session.tier}")
                taken.add(places.setdefault(session.path, place))
        # What is out of reach is named too, so that the backup says that it lacks it.
        places |= {
            path: workspace.store for path in layout.unreadable if path not in places and not os.path.isfile(path)
        }
    return {path: place.relative_to(home.path).as_posix() for path, place in places.items()}


def _registered(home: Home, registry: Document) -> Iterator[Workspace]:
    for row, project in registered_paths(registry):
        name = basename(project)
        if name not in ("", ".", "..") and _can_name_a_file(project):
            yield Workspace(
                name, home.root("home") / STORES / name, absolute(project), row, home.own_folder(absolute(project))
            )


def registered_paths(registry: Document) -> list[tuple[int, str]]:
    """Return the index and path of each row that the app keeps."""
    return [(index, path) for index, row in objects_in(registry.fields, "workspaces") if (path := text_in(row, "path"))]


def v1_names(registry: Document) -> list[tuple[int, str, str]]:
    """Return the index, name and key of each row that still has the first format's `name`."""
    rows = [(row, registry.fields["workspaces"][row].get("name"), path) for row, path in registered_paths(registry)]
    return [(row, name, basename(path)) for row, name, path in rows if isinstance(name, str)]


def active_session(registry: Document) -> str | None:
    return text_in(registry.fields, "active_session") or None


def active_session_in_v2(registry: Document) -> str | None:
    """Return `active_session`, with a workspace's v1 name replaced by its key."""
    active = active_session(registry)
    left, slash, right = (active or "").partition("/")
    return next((f"{key}/{right}" for _, name, key in v1_names(registry) if slash and name == left), active)


def basename(project: str) -> str:
    """Return a workspace's key. A path with a drive is read as Windows reads it, since the home may be a copy."""
    windows = PureWindowsPath(project)
    return windows.name if windows.drive and not project.startswith("/") else project.rstrip("/").rpartition("/")[2]


def normal_id(session_id: str) -> str | None:
    """Return the id that the app would look up for this text, or None if it would refuse it."""
    workspace, _, name = session_id.strip(JS_WHITESPACE).partition("/")
    return f"{workspace}/{_UNSAFE_IN_NAME.sub('_', name)}" if workspace and name and not name.startswith(".") else None


def both_ends(path: Path) -> list[Path]:
    """Return the path and, if it is a symlink, its target. The app may have been given either."""
    return [path, Path(os.path.realpath(path))] if os.path.islink(path) else [path]


def is_history_name(name: str) -> bool:
    return name == LOG_NAME or segment_number(name) is not None


def segment_number(name: str) -> int | None:
    match = _SEGMENT.fullmatch(name)
    return int(match[1]) if match else None


def history_files(folder: Path) -> list[Path]:
    """List a session's segments, oldest first, then its log. Raises OSError if the folder cannot be listed."""
    names = os.listdir(folder)
    segments = sorted((number, name) for name in names if (number := segment_number(name)))
    return [folder / name for _, name in segments] + ([folder / LOG_NAME] if LOG_NAME in names else [])


def sessions_of(
    workspace: Workspace, lifecycle: Lifecycle, layout: Layout, skip: Tier | None = None
) -> Iterator[SessionFolder]:
    used: dict[str, Path] = {}
    for tier, root in workspace.session_roots(lifecycle).items():
        is_project = root == workspace.older
        # A project's own broken links and closed folders are none of the app's.
        obstacles: Unreadable = {} if is_project else layout.unreadable
        for entry in [] if tier is skip else subfolders(root, obstacles):
            has_log = os.path.isfile(os.path.join(entry.path, LOG_NAME))
            if has_log or _has_remains(entry.path, is_project, obstacles):
                path, is_link = Path(entry.path), entry.is_symlink()
                shadowed_by = used.get(entry.name) if lifecycle is not Lifecycle.TRASH else None
                yield SessionFolder(path, workspace, lifecycle, tier, has_log, is_link, shadowed_by)
                if has_log and not is_link:
                    used.setdefault(entry.name, path)
        if root in obstacles:
            layout.unreadable[root] = obstacles[root]


def _has_remains(folder: str, in_project: bool, unreadable: Unreadable) -> bool:
    """Tell whether a folder without a log was a session. In a project, only a name like a log's shows that."""
    names = [entry.name for entry in list_folder(folder, unreadable)]
    return any(name.startswith(LOG_NAME) or (name == META_NAME and not in_project) for name in names)


def _can_name_a_file(path: str) -> bool:
    try:
        return b"\0" not in os.fsencode(path)
    except UnicodeError:
        return False
