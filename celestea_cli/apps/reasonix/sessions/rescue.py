"""Write all that is readable of a session as a new one, which names no source and so has no relatives."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import chain, count
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.conversation import Conversation
from celestea_cli.apps.reasonix.formats.desktop.registry import GLOBAL, read_registry
from celestea_cli.apps.reasonix.formats.desktop.registry_edits import PRIVATE_FOLDER, RegistryEditor
from celestea_cli.apps.reasonix.formats.digests import content_digest, hash_of
from celestea_cli.apps.reasonix.formats.folders import read_layout
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.project_roots import header_cwd
from celestea_cli.apps.reasonix.formats.stores.cache import read_cache
from celestea_cli.apps.reasonix.formats.stores.new_store import (
    Batch,
    go_time,
    header_file,
    message_batches,
    session_files,
    setting_events,
)
from celestea_cli.apps.reasonix.formats.stores.replay import replay_of
from celestea_cli.apps.reasonix.formats.stores.store import StoreManifest, open_store
from celestea_cli.apps.reasonix.formats.tool_calls import mended_history
from celestea_cli.apps.reasonix.formats.transcripts.dag import Dag
from celestea_cli.apps.reasonix.formats.transcripts.salvage import salvage
from celestea_cli.apps.reasonix.layout import (
    CONTENT,
    EVENT_LOG,
    RESCUED,
    STORE_ROOTS,
    V5_FOLDER,
    global_root,
    sidecar,
    store_of,
)
from celestea_cli.apps.reasonix.sessions.objects import Objects
from celestea_cli.apps.reasonix.sessions.reader import CACHE_FORMAT, gap_of, head_of, is_transcript, read_session
from celestea_cli.apps.reasonix.sessions.visibility import registry_fault
from celestea_cli.apps.session_source import Rescue
from celestea_cli.common.times import iso_seconds
from celestea_cli.common.words import counted
from celestea_cli.formats.splices import edited_chunks
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.errors import InputError, NoDataError, UsageError
from celestea_cli.model.plan import Edit, NewFile, Plan, Publish, StepError
from celestea_cli.model.sessions import Session, Status
from celestea_cli.model.stamp import Stamp

_OPERATIONS = "rescue:"


def plan_rescue(home: Home, session: Session) -> Rescue:
    if not home.is_whole:
        raise UsageError(f"{session.path} lies in no Reasonix home; copy it into one, so that the app finds the result")
    if session.status is Status.ACTIVE and session.format in ("v4", "v5") and "import_missing" not in session.details:
        raise UsageError(f"{session.id} is healthy and the app lists it, so there is nothing to rescue")
    loaded = read_session(home, session)
    found = loaded.conversation
    if session.format == "schema-2" and found.flaws:
        found = replace(found, messages=_across_holes(session) or found.messages)
    notes = []
    if not is_transcript(session) and found.flaws:
        cache = read_cache(session.path)
        recovered = loaded.with_cache(cache, found.messages)
        found = replace(found, messages=recovered.messages, title=found.title or cache.title)
        if recovered.added:
            notes += [f"took {counted(recovered.added, 'message')} from the recovery cache", *recovered.doubts]
    if not found.messages:
        cause = f": {found.flaws[0].reason}" if found.flaws else ""
        raise NoDataError(f"no message of {session.id} can be read{cause}")
    stray = {it.id for it in loaded.ever_held} - {it.id for it in found.messages}
    if session.format == "schema-2" and found.flaws and stray:
        notes.append(f"left out {counted(len(stray), 'message')} on no live head; a search finds them")
    objects = Objects([content_root(home, session)])
    return plan_session(home, session, found, objects, new_root(home, session), origin=home, notes=notes)


def plan_session(
    home: Home,
    session: Session,
    found: Conversation,
    objects: Objects,
    root: Path,
    *,
    origin: Home,
    name: str | None = None,
    notes: Sequence[str] = (),
) -> Rescue:
    """Plan a new store under `root` in the place of a session, which lies in the home `origin`."""
    rescued = replace(found, messages=made_sound(found.messages, objects))
    folder = root / (name or _new_id(home, session, rescued))
    header, attaching = placement(home, session, folder.name, origin) if root.name == V5_FOLDER else ([], Plan())
    publishing = Plan()
    if name or not os.path.lexists(folder):
        files = partial(_files, session, folder.name, rescued, objects, header)
        why = f"write {counted(len(rescued.messages), 'message')} of {session.id} as a new session"
        if mended_history(found.messages) != found.messages:
            notes = [*notes, "mended the tool calls that Reasonix would refuse"]
        step = Publish(folder, files, partial(_verify, folder.name, rescued), why=why)
        publishing = Plan((step,), notes=(*notes, *objects.notes), folder_mode=PRIVATE_FOLDER)
    return Rescue(folder.name, folder, len(rescued.messages), list(map(gap_of, found.flaws)), (publishing, attaching))


def made_sound(messages: list[Message], objects: Objects) -> list[Message]:
    """Return messages as the app accepts them, and note in `objects` the content that they need."""
    return [objects.with_sound_images(message) for message in _with_unique_ids(mended_history(messages))]


def new_root(home: Home, session: Session) -> Path:
    if aside := home.once(read_layout).asides.get(session.path):
        return aside.base.path / STORE_ROOTS[0]
    return session.path.parent if session.format == "v5" else session.path.parent.parent / STORE_ROOTS[0]


def content_root(home: Home, session: Session) -> Path:
    if session.format == CACHE_FORMAT:
        return store_of(session.path).parent / CONTENT
    return new_root(home, session) / CONTENT if is_transcript(session) else open_store(session.path).content_root


def _across_holes(session: Session) -> list[Message]:
    """Return a head's messages as the log's repair would leave them, joined to what a lost entry had cut off."""
    log = sidecar(session.path, EVENT_LOG)
    with suppress(InputError, OSError, UnicodeError):
        if stamp := Stamp.of(log):
            dag = Dag(log, b"".join(edited_chunks(Edit(log, stamp, tuple(salvage(log, 2)), why="salvage"))))
            return next((dag.messages(head) for head in dag.live_heads() if head.id == head_of(session)), [])
    return []


def _with_unique_ids(messages: list[Message]) -> Iterator[Message]:
    seen = {""}
    for index, message in enumerate(messages):
        name = hash_of("message", str(index), message.id)[:32] if message.id in seen else message.id
        seen.add(name)
        yield replace(message, id=name)


def _new_id(home: Home, session: Session, rescued: Conversation) -> str:
    """Derive the new session's id from its content. An id that the app has tombstoned is never reused."""
    seed = (session.path.name, head_of(session), content_digest(rescued.messages))
    names = (RESCUED + hash_of(*seed, str(attempt))[:16] for attempt in count())
    return next(name for name in names if not home.once(read_registry).is_deleted(name))


def cwd_of(home: Home, session: Session, origin: Home) -> str:
    """Return the workspace folder in a home of a v5 session that lies in `origin`, which may be a copy of it."""
    members = (it.once(read_registry).members.get(session.path.name) for it in (home, origin))
    workspace = next(filter(None, members), None)
    if workspace and workspace.id == GLOBAL:
        workspace = home.once(read_registry).workspaces.get(GLOBAL)
        return (workspace and workspace.root) or str(global_root(home))
    return (workspace and workspace.root) or header_cwd(session.path) or str(global_root(home))


def placement(home: Home, session: Session, name: str, origin: Home) -> tuple[list[NewFile], Plan]:
    """Return the header of a new v5 session, and the change that lists it in its original's workspace."""
    registry, cwd = home.once(read_registry), cwd_of(home, session, origin)
    workspace = registry.members.get(session.path.name)
    if fault := home.once(registry_fault):
        plan = Plan(notes=(f"the registry cannot be used ({fault}), so it does not list {name}; run " + DOCTOR,))
    else:
        editor = RegistryEditor(home, registry)
        editor.attach(name, workspace.id if workspace else editor.workspace_for(cwd))
        plan = editor.plan(f"list {name} in its workspace")
    return [header_file(name, _created(session), cwd, "new")], plan


def _created(session: Session) -> str:
    with suppress(ValueError, OverflowError, OSError):
        text = "" if is_transcript(session) else open_store(session.path).manifest.created_at
        if (seconds := iso_seconds(text) or 0) > 0:
            return go_time(seconds)
    return go_time((session.updated or datetime.now()).timestamp())


def _files(
    session: Session, name: str, rescued: Conversation, objects: Objects, header: list[NewFile]
) -> Iterator[NewFile]:
    settings = setting_events(rescued.title, rescued.model, rescued.model_identity)
    batches = message_batches(_OPERATIONS, rescued.messages)
    if settings:
        batches = chain(batches, [Batch(f"{_OPERATIONS}settings", settings)])
    yield from objects.files()
    yield from session_files(
        StoreManifest(session_id=name, created_at=_created(session)), batches, stored=objects.indexes
    )
    yield from header


def _verify(name: str, expected: Conversation, staged: Path) -> None:
    replay = replay_of(open_store(staged, name))
    if flaws := replay.result.flaws or replay.refusals():
        raise StepError(flaws[0].reason)
    if content_digest(replay.result.messages) != content_digest(expected.messages):
        raise StepError("it does not read back as it was written")
