"""Put turns back into Celestea's sessions, and sessions back into its list."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.celestea import layout
from celestea_cli.apps.celestea.formats.checkpoint import owner_edit
from celestea_cli.apps.celestea.layout import ATTACHMENTS, LOG_NAME, Lifecycle, Tier, history_files, read_layout
from celestea_cli.apps.celestea.sessions.discovery import copies_in, title_from
from celestea_cli.apps.celestea.sessions.images import images_of, whole_copy, whole_image_in
from celestea_cli.apps.celestea.sessions.projects import recorded_projects, registration
from celestea_cli.apps.celestea.sessions.rewrite import files_of, rows_of
from celestea_cli.apps.celestea.sessions.source import SESSION_SOURCE
from celestea_cli.apps.celestea.sessions.turns import StoredRow
from celestea_cli.apps.session_restorer import Copy, Restoration, SessionRestorer, Standing
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.json_edits import JsonEditor, encode
from celestea_cli.formats.loose import objects_in, text_in
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.spec import bundled_path
from celestea_cli.model.advice import Command
from celestea_cli.model.plan import Edit, Move, NewFile, Plan, Publish, Remove, Step, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.model.turns import History, Turn

_REPETITIONS = bundled_path("celestea.repetitions").partition("/")[0].removesuffix(".jsonl")
_IMAGE = re.compile(rb'"attachment_id"\s*:\s*"([0-9a-f]{64})"')


class CelesteaRestorer(SessionRestorer):
    def copies(self, home: Home) -> Iterator[Copy]:
        return copies_in(home)

    def read(self, copy: Copy) -> History:
        stamps = {file: stamp_if_reachable(file) for file in copy.files}
        history = SESSION_SOURCE.history(copy.home, copy.session)
        # A row of an unknown kind may be a newer app's, and one that is too long may be sound.
        if all(gap.reason.startswith("damaged line") for gap in history.skipped):
            copy.home.once(_rewritable)[copy.session.path] = stamps
        return history

    def plan_content(self, home: Home, target: Copy, sources: Sequence[Copy]) -> Plan:
        with suppress(OSError):
            if any(images_of(_folder_of(source)) for source in sources):
                return _plan_images(home, map(Path.read_bytes, history_files(target.session.path)), target, sources)
        return Plan()

    def plan_merge(
        self, home: Home, target: Copy, turns: Sequence[Turn], sources: Sequence[Copy]
    ) -> Restoration | None:
        folder = target.session.path
        if (stamps := home.once(_rewritable).get(folder)) is None:
            return None
        own = history_files(folder)
        rows = rows_of(turns, own)
        images = _plan_images(home, (row.text for row in rows), target, sources)
        steps, (mode, model) = list(images.steps), _access_of(folder)
        for name, content in files_of(rows, own).items():
            path, why = folder / name, "put the lost turns back in their place"
            if path not in own:
                steps.append(Write(path, None, content, mode, acl_from=model, why=why))
            elif path.read_bytes() != content:
                steps.append(Write(path, stamps.get(path), content, why=why))
        plan = Plan((*steps, *_stale_sidecars(folder, rows)), failures=images.failures)
        return Restoration(target.session.id, (plan, _registered(home, sources[0], is_needed=False)))

    def plan_new(self, home: Home, turns: Sequence[Turn], sources: Sequence[Copy], *, is_gone: bool) -> Restoration:
        origin, old = sources[0], _folder_of(sources[0])
        path, new_id = _free_place(home, origin.name, may_keep_name=is_gone)
        rows = rows_of(turns, ())
        images, failures = _images(home, (row.text for row in rows), sources)
        files = [NewFile(LOG_NAME, files_of(rows, ())[LOG_NAME])]
        files += [NewFile(f"{ATTACHMENTS}/{image.name}", image) for image in images]
        meta = read_document(old / layout.META_NAME).fields
        if not is_gone:
            title = text_in(meta, "title") or title_from(origin.name.partition("/")[2])
            files.append(NewFile(layout.META_NAME, encode(meta | {"title": f"{title} (restored)"}, 2)))
        elif meta:
            files.append(NewFile(layout.META_NAME, old / layout.META_NAME))
        for name in set(layout.RENAMABLE_NAMES) - {layout.CHECKPOINT_NAME}:
            if (fields := read_document(old / name).fields).get("session") == origin.name:
                files.append(NewFile(name, encode(fields | {"session": new_id}, 2)))
        kept = [old / layout.PRECOMPACT_NAME, old / f"{_REPETITIONS}.jsonl", *old.glob(f"{_REPETITIONS}/*")]
        if new_id == origin.name and [it.session.path for it in sources] == [old]:  # No turn has another number.
            kept += [old / layout.COMPRESSION_NAME, old / layout.EXTRACTION_NAME]
        files += [NewFile(it.relative_to(old).as_posix(), it) for it in kept if is_gone and os.path.isfile(it)]
        note = f"the grants of {origin.name} are not copied; give them again in the app"
        notes = (note,) if _grants(old, origin.name) else ()
        step = Publish(path, lambda: files, why=f"write a session of {counted(len(turns), 'turn')}")
        return Restoration(new_id, (Plan((step,), notes=notes, failures=failures), _registered(home, origin)))

    def plan_return(self, home: Home, target: Copy) -> Restoration | None:
        folder = target.session.path
        if target.standing is Standing.LIVE:
            return Restoration(target.session.id, (_registered(home, target),))
        path, new_id = _free_place(home, target.name, own=folder)
        notes = []
        if new_id != target.name:
            notes.append(f"another session is named {target.name}, so this one returns as {new_id}, without grants")
        elif grants := _grants(folder, new_id):
            notes.append(f"these grants of {new_id} count again: {', '.join(grants)}")
        lanes = read_document(folder / layout.CHECKPOINT_NAME).fields.get("lanes")
        if queued := sum(len(list(objects_in(lanes, lane))) for lane in lanes) if isinstance(lanes, dict) else 0:
            notes.append(f"Celestea will deliver {counted(queued, 'message')} that {new_id} still has in its queue")
        renames = tuple(_renamed_sidecars(folder, target.name, new_id))
        shelf = "trash" if target.standing is Standing.TRASHED else "archive"
        move = Move(
            folder, path, keep_source=not home.may_change(folder), why=f"bring the session back from the {shelf}"
        )
        return Restoration(new_id, (Plan(renames), Plan((move,), notes=tuple(notes)), _registered(home, target)))


def _rewritable(home: Home) -> dict[Path, dict[Path, Stamp | None]]:
    """Return the sessions from which a rewrite would drop only damage, with their files' stamps before the reading."""
    return {}


def _folder_of(copy: Copy) -> Path:
    return copy.session.path if os.path.isdir(copy.session.path) else copy.session.path.parent


def _free_place(home: Home, wanted: str, *, own: Path | None = None, may_keep_name: bool = True) -> tuple[Path, str]:
    """Return a place among the live sessions, and its id, whose name no other live or archived session has."""
    key, _, name = wanted.partition("/")
    unknown = layout.Workspace(key, home.root("home") / layout.STORES / key, None)
    workspace = next((it for it in home.once(read_layout).workspaces if it.name == key), unknown)
    live = workspace.session_roots(Lifecycle.LIVE)
    roots = [*live.values(), *workspace.session_roots(Lifecycle.ARCHIVE).values()]
    names = (f"{name}-{number}" if number else name for number in count(0 if may_keep_name else 1))
    free = next(it for it in names if not any(root / it != own and os.path.lexists(root / it) for root in roots))
    return live[Tier.CANONICAL] / free, f"{key}/{free}"


def _registered(home: Home, source: Copy, *, is_needed: bool = True) -> Plan:
    """Plan to register a session's workspace if it is not, with the path that the source or the home has for it."""
    key, now = source.name.partition("/")[0], home.once(read_layout)
    if any(it.name == key and it.project for it in now.workspaces):
        return Plan()
    paths = [path for _, path in layout.registered_paths(source.home.once(read_layout).registry)]
    project = next((it for it in paths if layout.basename(it) == key), None) or home.once(recorded_projects).get(key)
    if project is None or not now.knows_workspaces:
        failure = f"Celestea lists {source.name} only once you add a folder named {quoted(key)} as a workspace in it"
        return Plan(failures=(failure,) if is_needed else ())
    note = f"{project} is not there; if it has moved, run " + Command("workspaces relink", key, "NEW")
    return replace(registration(home, [project]), notes=() if os.path.isdir(project) else (note,))


def _access_of(folder: Path) -> tuple[int, Path | None]:
    """Return the mode for a session's new files, and the log from which it and their ACL are taken."""
    own = history_files(folder)
    return (stat.S_IMODE(own[-1].stat().st_mode), own[-1]) if own else (0o600, None)


def _plan_images(home: Home, rows: Iterable[bytes], target: Copy, sources: Sequence[Copy]) -> Plan:
    (images, failures), (mode, model) = _images(home, rows, [target, *sources]), _access_of(target.session.path)
    steps = (
        Write(path, Stamp.of(path), image, mode, shown=False, acl_from=model, why="bring back an image")
        for image in images
        if image != (path := target.session.path / ATTACHMENTS / image.name)
    )
    return Plan(tuple(steps), failures=failures)


def _images(home: Home, rows: Iterable[bytes], sources: Sequence[Copy]) -> tuple[list[Path], tuple[str, ...]]:
    """Return a whole file for each image that the rows name, and what to say of those that are nowhere."""
    found, failures, folders = [], [], list(map(_folder_of, sources))
    for image in sorted({name.decode() for row in rows for name in _IMAGE.findall(row)}):
        if file := next(filter(None, (whole_image_in(it, image) for it in folders)), None) or whole_copy(image, home):
            found.append(file)
        else:
            failures.append(f"no copy has the image {image}, without which Celestea fails in {sources[0].name}")
    return found, tuple(failures)


def _stale_sidecars(folder: Path, rows: Sequence[StoredRow]) -> Iterator[Step]:
    if stamp := Stamp.of(path := folder / layout.COMPRESSION_NAME):
        yield Remove(path, stamp, why="set aside the summaries, which name turns by their old numbers")
    stamp = Stamp.of(path := folder / layout.CHECKPOINT_NAME)
    checkpoint = read_document(path)
    last = next((row for row in reversed(rows) if row.type in ("turn_start", "turn_end")), None)
    still_open = last.id if last and last.type == "turn_start" else None
    if stamp and isinstance(turn := checkpoint.fields.get("open_turn"), dict) and turn.get("id") != still_open:
        splice = JsonEditor(checkpoint).replace("/open_turn", None)
        yield Edit(path, stamp, (splice,), keep_mtime=True, why="forget a turn that is closed or renumbered")


def _renamed_sidecars(folder: Path, old_id: str, new_id: str) -> Iterator[Step]:
    for path in (folder / name for name in layout.RENAMABLE_NAMES if old_id != new_id):
        if (stamp := Stamp.of(path)) and (document := read_document(path)).fields.get("session") == old_id:
            yield owner_edit(path, stamp, document, new_id)


def _grants(folder: Path, session_id: str) -> list[str]:
    fields = read_document(folder / layout.GRANTS_NAME).fields
    grants = objects_in(fields, "grants") if fields.get("session") == session_id else ()
    return [quoted(text_in(grant, "cap")) for _, grant in grants]


SESSION_RESTORER = CelesteaRestorer()
