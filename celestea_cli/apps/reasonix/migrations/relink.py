"""Follow a project or a home that was moved: its folder under `projects/`, and every record of its path."""

import filecmp
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from celestea_cli.apps.base import UnknownProjectError
from celestea_cli.apps.reasonix import layout as names
from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.desktop.ledger import read_ledger
from celestea_cli.apps.reasonix.formats.desktop.projects import folders_with_slug
from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.apps.reasonix.formats.desktop.registry_edits import RegistryEditor, rewrite
from celestea_cli.apps.reasonix.formats.desktop.validity import refusal
from celestea_cli.apps.reasonix.formats.digests import hash_of
from celestea_cli.apps.reasonix.formats.folders import bases_by_path, read_layout
from celestea_cli.apps.reasonix.formats.imports import former_place
from celestea_cli.apps.reasonix.formats.paths import is_absolute, root_key, slug_of, stored_path, usable_path
from celestea_cli.apps.reasonix.formats.project_roots import known_roots, root_of
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript, readable_schema
from celestea_cli.apps.reasonix.guards import session_locks
from celestea_cli.common.folders import Unreadable, list_folder, real_path
from celestea_cli.common.words import quoted, suggestion
from celestea_cli.formats.documents import FaultKind, read_document
from celestea_cli.formats.json_edits import JsonEditor, encode
from celestea_cli.formats.jsontext import pointer_to
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.errors import ClashError, InputError, UsageError
from celestea_cli.model.plan import Edit, Move, Plan, Remove, Step, Write, joined
from celestea_cli.model.stamp import Stamp

_PATH_FIELDS = frozenset(
    {"root", "cwd", "workspace", "workspaceroot", "workspace_root", "path", "sessionpath", "legacydir"}
    | {"retainedartifacts"}
)
_KEY = re.compile("[0-9a-f]{64}")
_BY_PATH = "path\0"


class Relocation:
    """Tells where each path that a home records lies after a move."""

    def __init__(self, home: Home, old: PurePath, new: Path) -> None:
        self.old, self.new, self.state = old, new, home.root("state")
        self.slugs: dict[str, str] = {}
        """The new name of each folder under `projects/` that moves."""
        self.keys: dict[str, str] = {}
        """The new value of each mapping key and ledger key."""
        self._own = [folder for folder in home.folders if not old.is_relative_to(folder)]

    def target(self, text: str) -> Path | None:
        """Return where a path would be if it has moved. The home is here, so no path into it has."""
        path = stored_path(text)
        settled = [*self._own, *([self.new] if self.new.is_relative_to(self.old) else [])]
        if not path.is_relative_to(self.old) or any(map(path.is_relative_to, settled)):
            return None
        return self.new.joinpath(*path.parts[len(self.old.parts) :])

    def arrival(self, text: str) -> Path | None:
        target = self.target(text)
        return target if target and (os.path.exists(target) or any(map(target.is_relative_to, self._own))) else None

    def follow(self, text: str) -> str:
        path: PurePath = self.arrival(text) or stored_path(text)
        pairs = zip(("", *path.parts), path.parts, strict=False)
        path = type(path)(*(self.slugs.get(part, part) if above == names.PROJECTS else part for above, part in pairs))
        return text if path == stored_path(text) else str(path)

    def rewritten(self, value: Any, field: str = "") -> Any:
        """Return a JSON value with its paths followed and its keys replaced, also inside longer ids."""
        if isinstance(value, dict):
            return {self.rewritten(key): self.rewritten(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.rewritten(item, field) for item in value]
        if not isinstance(value, str):
            return value
        if value.startswith(_BY_PATH):
            return _BY_PATH + self.follow(value.removeprefix(_BY_PATH))
        if field.lower() in _PATH_FIELDS:
            return self.follow(value)
        return _KEY.sub(lambda match: self.keys.get(match[0], match[0]), value)


def plan_relink(home: Home, old: str, new: Path) -> Iterator[Plan]:
    """Yield, in order, the plans that follow `old` to `new`. Files are edited where they lie, and then moved."""
    roots = known_roots(home)
    move = Relocation(home, _old_place(roots, old, new), new)
    failures = list(_find_folders(home, move))
    lost = [root for root in roots if move.target(root) and not move.arrival(root)]
    failures += [f"{quoted(root)} keeps its path in Reasonix: {move.target(root)} is not a folder" for root in lost]
    edits = joined(_plan_paths(home, move, path) for path in _small_files(home))
    if not (move.slugs or failures or edits.steps or any(map(move.target, roots))):
        _require_known(home, roots, old, new)
        return
    failures += [f"{path} may keep the old path: {why}" for path, why in home.once(read_layout).unreadable.items()]
    projects = move.state / names.PROJECTS
    # After a move upwards, a project may take the name that the one around it gives up.
    folders = [(projects / slug, projects / move.slugs[slug]) for slug in sorted(move.slugs, key=len)]
    moves = [_plan_folder(home, source, target, target.name in move.slugs) for source, target in folders]
    yield joined([_plan_records(home, move), edits, Plan(failures=tuple(failures))])
    for (source, _), plan in zip(folders, moves, strict=True):
        yield plan
        if stamp := Stamp.of(source):
            yield Plan((Remove(source, stamp, why="remove the folder that was merged"),))


def _old_place(roots: list[str], old: str, new: Path) -> PurePath:
    """Return the path that `old` stands for. A name means a project that is gone, never a namesake that stayed."""
    if is_absolute(old) and not os.path.isabs(old):
        return stored_path(old)
    places = [PurePath(os.path.abspath(old)), PurePath(os.path.realpath(old))]
    by_path = [it for it in places if it != new and any(stored_path(root).is_relative_to(it) for root in roots)]
    gone = [stored_path(root) for root in roots if not os.path.isdir(root)]
    found = list(dict.fromkeys([*by_path[:1], *(root for root in gone if root.name == old.rstrip("/"))]))
    if len(found) > 1:
        raise UsageError(
            f"{quoted(old)} could mean any of {', '.join(map(quoted, map(str, found)))}; give the full path"
        )
    return found[0] if found else places[0]


def _require_known(home: Home, roots: list[str], old: str, new: Path) -> None:
    """Raise unless the move has been followed already."""
    slugs = {base.path.name for base in home.once(read_layout).bases}
    if slug_of(str(new)) not in slugs and not any(stored_path(root).is_relative_to(new) for root in roots):
        raise UnknownProjectError(
            f"no project in {home.path} has the name or path {quoted(old)}{suggestion(old, roots)}"
        )


def _find_folders(home: Home, move: Relocation) -> Iterator[str]:
    """Note which folders under `projects/` move, and yield why any other that should cannot."""
    old_slug, new_slug = slug_of(str(move.old)), slug_of(str(move.new))
    for base in (it for it in home.once(read_layout).bases if it.path.parent == move.state / names.PROJECTS):
        slug = base.path.name
        root = str(move.old) if slug == old_slug else root_of(home, base)
        if root is None and slug.startswith(f"{old_slug}-"):  # Nothing names its project, so the disk must.
            guesses = {*folders_with_slug(new_slug + slug.removeprefix(old_slug))}
            guesses |= {names.global_root(home)} if base.is_global else set()
            below = (str(move.old / it.relative_to(move.new)) for it in sorted(guesses) if it.is_relative_to(move.new))
            root = next((it for it in below if slug_of(it) == slug), None)
        if not (target := root and move.arrival(root)) or slug_of(str(target)) == slug:
            continue
        if other := next((it for it in folders_with_slug(slug) if not it.is_relative_to(move.old)), None):
            yield f"{base.path} stays, since {other} keeps its sessions there too"
        else:
            move.slugs[slug] = slug_of(str(target))


def _small_files(home: Home) -> Iterator[Path]:
    layout = home.once(read_layout)
    yield from (names.fixed_path(home, file_id) for file_id in ("reasonix.projects", "reasonix.tabs"))
    yield from (folder / names.HEADER for folder in layout.v5)
    stems = {it.path.parent / names.name_of(it.path) for it in (*layout.transcripts, *layout.asides.values())}
    yield from (Path(f"{stem}{ending}") for stem in sorted(stems) for ending in (names.META, names.PLAIN_META))


def _plan_paths(home: Home, move: Relocation, path: Path) -> Plan:
    """Plan the new paths in one file. Its mtime stays, since that may be a session's date."""
    stamp, document = stamp_if_reachable(path), read_document(path)
    if document.fault and (document.fault.kind is FaultKind.UNREADABLE or encode(str(move.old))[:-1] in document.data):
        return Plan(failures=(f"{path} may keep the old path: {document.fault}",))
    changes = list(_differences(document.fields, move.rewritten(document.fields)))
    if not (stamp and changes):
        return Plan()
    if not home.may_change(path):
        return Plan(failures=(f"{path} lies outside --home and keeps the old path",))
    editor = JsonEditor(document)
    splices = sorted(editor.replace(pointer, text) for pointer, text in changes)
    return Plan((Edit(path, stamp, tuple(splices), keep_mtime=True, why="name the new place"),))


def _differences(before: Any, after: Any, at: tuple[str | int, ...] = ()) -> Iterator[tuple[str, Any]]:
    if isinstance(before, dict | list):
        for key in before if isinstance(before, dict) else range(len(before)):
            if isinstance(before, list) or key in after:
                yield from _differences(before[key], after[key], (*at, key))
    elif before != after:
        yield pointer_to(at), after


def _plan_records(home: Home, move: Relocation) -> Plan:
    """Plan the registry and the migration ledger, whose keys hash the paths of the sources."""
    registry, ledger = home.once(read_registry), home.once(read_ledger)
    for path, why in ((registry.path, refusal(registry)), (ledger.path, ledger.refusal)):
        if why:
            raise InputError(f"cannot use {path}: {why}; nothing was changed. Run " + DOCTOR)
    # A source that was imported again from its new place keeps both records.
    taken = {key.partition(keys.REVIEW)[0] for key in (*registry.table("sourceMappings"), *ledger.records)}
    move.keys = {before: after for before, after in _key_changes(home, move) if after not in taken}
    editor = RegistryEditor(home, registry)
    editor.fields = move.rewritten(editor.fields)
    plans = [editor.plan("name the new place in the workspaces and the records of imports")]
    if (fields := move.rewritten(ledger.document.fields)) != ledger.document.fields:
        fields["records"] = dict(sorted(fields["records"].items()))
        plans.append(rewrite(ledger.path, ledger.stamp, encode(fields, indent=2), "file each import under its new key"))
    roots = {workspace.root for workspace in registry.workspaces.values()}
    twice = sorted(roots & {move.follow(root) for root in roots if move.arrival(root)})
    return joined([*plans, Plan(notes=tuple(f"Reasonix had a workspace at {it} already; both stay" for it in twice))])


def _key_changes(home: Home, move: Relocation) -> Iterator[tuple[str, str]]:
    """Yield each key that a source which moves may have, with the key that replaces it."""
    heads: dict[str, set[str]] = {}
    for key, row in home.once(read_registry).table("sourceMappings").items():
        if path := usable_path(row.get("path")):
            heads.setdefault(path, {""}).add(head := text_in(row, "headId"))
            if move.follow(path) != path:
                yield key.partition(keys.REVIEW)[0], keys.mapping_key(Path(move.follow(path)), head)
    homes = {move.state, stored_path(former_place(home) or str(move.state))}
    homes |= {move.old / move.state.relative_to(move.new)} if move.state.is_relative_to(move.new) else set()
    for source in home.once(bases_by_path):
        places = [it / source.relative_to(move.state) for it in homes] if source.is_relative_to(move.state) else []
        for path in (str(place) for place in places if move.follow(str(place)) != str(place)):
            is_dag = names.is_transcript_name(source.name) and readable_schema(source) == 2
            heads.setdefault(path, {""}).update(it.id for it in (read_transcript(source).heads if is_dag else ()))
    for path in (path for path in heads if move.follow(path) != path):
        before, after = stored_path(path), Path(move.follow(path))
        # The old path may have become a symlink, or be another system's.
        for spell in (root_key, str, str.lower, lambda text: text.lower().replace("\\", "/")):
            yield hash_of(spell(str(before.parent)), before.name), keys.store_key(after)
            for head in heads[path]:
                yield hash_of(spell(path), head), keys.mapping_key(after, head)
                yield hash_of(spell(path), *(("head", head) if head else ())), keys.transcript_key(after, head)


def _plan_folder(home: Home, source: Path, target: Path, is_vacated: bool) -> Plan:
    sources = [path for path, base in home.once(bases_by_path).items() if base.path == source]
    locks = (lock for it in sources for lock in session_locks(it if it.suffix == ".jsonl" else it / names.MANIFEST))
    steps = [_move(source, target)] if is_vacated else _merge(source, target)
    return Plan(tuple(steps), tuple(locks))


def _move(source: Path, target: Path) -> Move:
    return Move(source, target, why="keep it with the project's new path")


def _merge(source: Path, target: Path) -> Iterator[Step]:
    """Yield the steps that bring all of `source` into `target`. What stays behind is there already, or of no use."""
    if not os.path.lexists(target):
        yield _move(source, target)
    elif source.is_dir() and target.is_dir() and not source.is_symlink() and real_path(source) != real_path(target):
        unreadable: Unreadable = {}
        for entry in list_folder(source, unreadable):
            yield from _merge(source / entry.name, target / entry.name)
        for path, why in unreadable.items():
            raise InputError(f"cannot list {path}: {why}; nothing was changed")
    elif source.name == names.TITLES and not any(read_document(it).fault for it in (source, target)):
        stamp, titles = Stamp.of(target), read_document(source).fields | read_document(target).fields
        yield Write(target, stamp, encode(titles, indent=2) + b"\n", why="add the titles of the sessions that arrive")
    elif not (
        source.name == names.MIGRATION_MAP
        or real_path(source) == real_path(target)
        or names.QUERY_CACHE in source.parts[-3:]
        or filecmp.cmp(source, target, shallow=False)
    ):
        raise ClashError(f"{source} and {target} differ; nothing was changed. Join the two, or move one away")
