"""Find the copies of Reasonix's conversations, and plan to bring their turns back."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.conversation import Conversation
from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.apps.reasonix.formats.desktop.registry_edits import PRIVATE_FOLDER, RegistryEditor
from celestea_cli.apps.reasonix.formats.folders import Place, read_layout
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.stores import content
from celestea_cli.apps.reasonix.formats.stores.append import plan_stale_caches
from celestea_cli.apps.reasonix.formats.stores.cache import read_cache
from celestea_cli.apps.reasonix.formats.stores.lost_turns import with_cached
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.formats.transcripts.meta import is_recovery_copy, read_meta
from celestea_cli.apps.reasonix.layout import (
    CHECKPOINTS,
    LEGACY,
    MANIFEST,
    QUERY_CACHE,
    RECENT,
    RECOVERY_CACHE,
    STORE_CACHES,
    STORE_ROOTS,
    SUBAGENTS,
    TRASH,
    V5_FOLDER,
    V5_ROOT,
    WRITER_LOCK,
    cache_of,
    family_of,
    log_of,
    name_of,
    store_of,
)
from celestea_cli.apps.reasonix.sessions import rescue
from celestea_cli.apps.reasonix.sessions.conflict_copies import conflict_copies, read_log_copy
from celestea_cli.apps.reasonix.sessions.discovery import sessions_in
from celestea_cli.apps.reasonix.sessions.keepers import keeper_of
from celestea_cli.apps.reasonix.sessions.merge import merge_into_store, merge_into_transcript
from celestea_cli.apps.reasonix.sessions.objects import Objects
from celestea_cli.apps.reasonix.sessions.reader import CACHE_FORMAT, gap_of, head_of, is_transcript, read_session
from celestea_cli.apps.reasonix.sessions.source import SESSION_SOURCE, turns_in
from celestea_cli.apps.reasonix.sessions.visibility import registry_fault
from celestea_cli.apps.session_restorer import Copy, Restoration, SessionRestorer, Standing
from celestea_cli.common.folders import list_folder
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.plan import Move, NewFile, Plan, Publish, Remove, StepError, joined
from celestea_cli.model.sessions import Session, Skipped
from celestea_cli.model.stamp import Stamp
from celestea_cli.model.turns import History, Turn
from celestea_cli.store.backups import backups_of

_STANDINGS: dict[Place | str | None, Standing] = {
    Place.TRASH: Standing.TRASHED,
    Place.CACHE: Standing.REMNANT,
    Place.ARCHIVE: Standing.ARCHIVED,
    Place.BACKUP: Standing.REMNANT,
    "deleted": Standing.TRASHED,
    "archived": Standing.ARCHIVED,
}


class ReasonixRestorer(SessionRestorer):
    def copies(self, home: Home) -> Iterator[Copy]:
        """Yield the copies. All that have one name on disk share it, as a store does with its import into v5."""
        sessions, registry = list(sessions_in(home)), home.once(read_registry)
        originals, asides = dict(home.once(conflict_copies)), home.once(read_layout).asides
        namesakes = Counter(name_of(session.path) for session in sessions if is_transcript(session))
        for session in sessions:
            path, aside = session.path, asides.get(session.path)
            original = originals.pop(path, None) or _recovered_from(session)
            name = name_of(original or path)
            if original or aside:
                standing = _STANDINGS.get(aside.place, Standing.LIVE) if aside and not original else Standing.CONFLICT
            elif session.format == "v5":
                standing = _STANDINGS.get(registry.lifecycles.get(name), Standing.LIVE)
            else:
                standing = Standing.REMNANT if _lost_import(home, session) else Standing.LIVE
            files = _files(home, session)
            kind = "recovery copy" if original and is_recovery_copy(path) else ""
            yield Copy(home, session, name, standing, files, namesakes[name] > 1, kind)
            if not (aside or is_transcript(session)) and os.path.isdir(cache := cache_of(path)):
                files = files and (*files, *filter(os.path.isfile, (cache / RECENT, cache / CHECKPOINTS)))
                yield Copy(home, replace(session, path=cache), name, Standing.REMNANT, files, kind="recovery cache")
        by_path = {session.path: session for session in sessions}
        for log, folder in originals.items():
            yield Copy(home, replace(by_path[folder], path=log), folder.name, Standing.CONFLICT)

    def read(self, copy: Copy) -> History:
        own = _own_session(copy)
        if own.path == copy.session.path:
            history = SESSION_SOURCE.history(copy.home, own)
        elif copy.session.path.parent == own.path:
            conversation = read_log_copy(copy.session.path)
            history = History(turns_in(conversation.messages), list(map(gap_of, conversation.flaws)))
        else:
            loaded = read_session(copy.home, own)
            recovered = loaded.with_cache(read_cache(own.path), loaded.conversation.messages)
            gaps = [Skipped(copy.session.path, doubt) for doubt in recovered.doubts if recovered.added]
            history = History(turns_in(recovered.messages), gaps)
        return replace(history, turns=[_without_lost_image(turn, copy) for turn in history.turns])

    def was_discarded(self, home: Home, copy: Copy) -> bool:
        """Tell by the tombstone, or by what deleting a store leaves: one cache of its two, and a trash folder."""
        folder = _place_in(home, copy)
        saved = (backup.path / folder.relative_to(home.root("state")) for backup in home.once(backups_of))
        is_only_cached = copy.session.format == CACHE_FORMAT and not any(map(os.path.isdir, saved))
        has_traces = os.path.isdir(cache_of(folder)) and os.path.isdir(folder.parent / TRASH)
        is_deleted = (is_only_cached or has_traces) and not os.path.lexists(folder.parent / QUERY_CACHE / folder.name)
        return is_deleted or home.once(read_registry).is_deleted(copy.name)

    def plan_return(self, home: Home, target: Copy) -> Restoration | None:
        session, registry = target.session, home.once(read_registry)
        path, name = session.path, session.path.name
        if path.parent.parent.name == TRASH and is_transcript(session):
            return Restoration(target.name, (_plan_untrash(path),))
        if session.format == "v5" and target.standing is not Standing.TRASHED:
            if target.standing is Standing.LIVE and name in registry.members:
                return None
            if fault := home.once(registry_fault):
                raise StepError(f"the registry cannot be used ({fault}); first run " + DOCTOR)
            editor = RegistryEditor(home, registry)
            editor.attach(name, editor.workspace_for(rescue.cwd_of(home, session, home)))
            editor.activate(name)
            return Restoration(target.name, (editor.plan(f"list {name} in its workspace again"),))
        if target.standing is Standing.LIVE or keeper_of(home, path) or not (turns := self.read(target).turns):
            return None
        return self.plan_new(home, turns, [target], is_gone=session.format == CACHE_FORMAT)

    def plan_content(self, home: Home, target: Copy, sources: Sequence[Copy]) -> Plan:
        if all(it.files for it in sources) or not (found := read_session(home, target.session).conversation).flaws:
            return Plan()
        objects = _objects([target, *sources])
        for ref in found.refs.values():
            objects.keep(ref)
        return Plan(tuple(objects.steps_into(rescue.content_root(home, target.session))), folder_mode=PRIVATE_FOLDER)

    def plan_merge(
        self, home: Home, target: Copy, turns: Sequence[Turn], sources: Sequence[Copy]
    ) -> Restoration | None:
        session, objects = target.session, _objects([target, *sources])
        if session.format == CACHE_FORMAT or home.once(read_registry).is_deleted(session.path.name):
            return None
        if os.path.isdir(session.path) and set(os.listdir(session.path)) <= {WRITER_LOCK, *STORE_CACHES}:
            emptying = Plan((Remove(session.path, Stamp.of(session.path), why="clear its empty folder away"),))
            return Restoration(target.name, (emptying, *_plan_whole(home, turns, sources, session.path).plans))
        whole = _conversation(turns, [target, *sources])
        if not is_transcript(session):  # The cache is about to be set aside.
            whole.messages = read_session(home, session).with_cache(read_cache(session.path), whole.messages).messages
        whole.messages = rescue.made_sound(whole.messages, objects)
        if not is_transcript(session):
            plan = merge_into_store(session.path, whole, objects)
        elif plan := merge_into_transcript(session.path, head_of(session), whole.messages):
            plan = joined([Plan(tuple(objects.steps_into(rescue.content_root(home, session)))), plan])
        if plan is None:
            return None
        return Restoration(target.name, (replace(plan, notes=objects.notes, folder_mode=PRIVATE_FOLDER),))

    def plan_new(self, home: Home, turns: Sequence[Turn], sources: Sequence[Copy], *, is_gone: bool) -> Restoration:
        place = _place_in(home, sources[0])
        is_buried = home.once(read_registry).is_deleted(place.name)
        is_free = is_gone and not is_buried and not os.path.lexists(place) and name_of(place) == sources[0].name
        return _plan_whole(home, turns, sources, place if is_free else None)


def _plan_whole(home: Home, turns: Sequence[Turn], sources: Sequence[Copy], place: Path | None) -> Restoration:
    """Plan a session of these turns: in its old place if that is given and the format allows it, or else a new one."""
    first, objects, whole = sources[0], _objects(sources), _conversation(turns, sources)
    session, name, stale = _own_session(first), None, Plan()
    loaded = read_session(first.home, session)
    if place and not is_transcript(session):
        name, gone = place.name, {message.id for message in loaded.ever_held}
        stale = Plan(tuple(step for step in plan_stale_caches(place).steps if step.path.parent != place))
        whole.messages = with_cached(whole.messages, read_cache(place), is_newer=False, gone=gone).messages
    if place and not whole.flaws and loaded.conversation.messages == whole.messages:
        is_alike = place.parent.name == session.path.parent.name or session.path.parents[1].name == TRASH
        if is_alike:
            return Restoration(first.name, (*_plan_copy(home, first, place, objects), stale))
    root = (place or _place_in(home, first)).parent
    if root.name not in (V5_FOLDER, STORE_ROOTS[0]):
        root = _moved(rescue.new_root(first.home, session), first.home, home)
    new = rescue.plan_session(home, session, whole, objects, root, origin=first.home, name=name)
    return Restoration(new.id, (*new.plans, stale))


def _files(home: Home, session: Session) -> tuple[Path, ...]:
    """Return the files that say all about a session's turns. None do if content or the choice of a head has a say."""
    if session.format in (CACHE_FORMAT, "schema-2") or os.path.isdir(rescue.content_root(home, session)):
        return ()
    files = (session.path, log_of(session.path)) if is_transcript(session) else (open_store(session.path).log,)
    return tuple(filter(os.path.isfile, files))


def _lost_import(home: Home, session: Session) -> Path | None:
    """Return the v5 folder of a store's name, if the registry lists it and it is gone."""
    folder = home.root("state") / V5_ROOT / session.path.name
    return folder if folder.name in home.once(read_registry).members and not os.path.lexists(folder) else None


def _recovered_from(session: Session) -> Path | None:
    """Return the transcript that a recovery copy was saved from, if anything names it."""
    if not (is_transcript(session) and is_recovery_copy(session.path)):
        return None
    name = session.path.name.partition("-recovery-")[0] if "-recovery-" in session.path.name else None
    name = name or os.path.basename(read_meta(session.path).text("parent_id"))
    return session.path.parent / f"{name}.jsonl" if name else None


def _own_session(copy: Copy) -> Session:
    """Return the session that a copy is, or in whose folder or cache it lies."""
    session = copy.session
    if is_transcript(session) or session.format == CACHE_FORMAT:
        return session
    if session.path.parent.name == RECOVERY_CACHE:
        return replace(session, path=store_of(session.path))
    return session if os.path.isdir(session.path) else replace(session, path=session.path.parent)


def _without_lost_image(turn: Turn, copy: Copy) -> Turn:
    """Count a question whose image is lost as missing, so that a copy with the image has more of its turn."""
    refs = [it.attachment.content for row in turn.rows for it in row.image_inputs if it.attachment]
    is_lost = refs and content.flaws_of(rescue.content_root(copy.home, _own_session(copy)), refs)
    return replace(turn, steps=turn.steps[1:] or turn.steps) if is_lost else turn


def _objects(copies: Sequence[Copy]) -> Objects:
    return Objects([rescue.content_root(copy.home, _own_session(copy)) for copy in copies])


def _conversation(turns: Sequence[Turn], copies: Sequence[Copy]) -> Conversation:
    """Join the turns under the first copy's title and model. What the app put before each copy's first is kept once."""
    found = [read_session(copy.home, _own_session(copy)).conversation for copy in copies]
    messages = [it for it in found[0].messages[:1] if it.role == "system"]
    seen: dict[str, Message] = {}
    for turn in turns:
        for index, row in enumerate(turn.rows):
            is_repeated = row.role == "system" and not index and bool(messages)
            if not is_repeated and not (row.origin == "host" and seen.get(row.id) == row):
                messages.append(row)
                seen[row.id] = row
    model = next((it for it in found if it.model), found[0])
    title = next((it.title for it in found if it.title), "")
    return Conversation(messages, title, model.model, model.model_identity, found[0].flaws)


def _moved(path: Path, origin: Home, home: Home) -> Path:
    """Return the place in a home that a path has in a copy of it. A saved tab's transcript may lie outside both."""
    is_within = path.is_relative_to(origin.root("state"))
    return home.root("state").joinpath(*path.relative_to(origin.root("state")).parts if is_within else path.parts[-2:])


def _place_in(home: Home, copy: Copy) -> Path:
    """Return where a copy's session lies in a home while it is live."""
    path = _own_session(copy).path
    if copy.session.format == CACHE_FORMAT or path.parent.parent.name == TRASH:
        path = path.parents[1 if copy.session.format == CACHE_FORMAT else 2] / path.name
    return _lost_import(home, _own_session(copy)) or _moved(path, copy.home, home)


def _plan_untrash(transcript: Path) -> Plan:
    folder, sessions = transcript.parent, transcript.parents[2]
    files = [*family_of(transcript), *map(Path, list_folder(folder / SUBAGENTS, {}))]
    moves = [(file, sessions / file.relative_to(folder)) for file in files]
    why = "bring it back from the trash"
    if taken := next((path for _, path in moves if os.path.lexists(path) and path.parent == sessions), None):
        raise StepError(f"{taken} is in its way; add --as-new")
    steps = [Move(file, path, keep_source=True, why=why) for file, path in moves if not os.path.lexists(path)]
    return Plan((*steps, Remove(folder, Stamp.of(folder), why="empty its place in the trash")))


def _plan_copy(home: Home, source: Copy, place: Path, objects: Objects) -> Iterator[Plan]:
    """Plan to copy a sound session as it is, which keeps its compaction, branches and source."""
    session, why = _own_session(source), "bring the session back"
    conversation = read_session(source.home, session).conversation
    for message in conversation.messages:
        objects.with_sound_images(message)
    for ref in conversation.refs.values():
        objects.keep(ref)
    root = _moved(rescue.content_root(source.home, session), source.home, home)
    is_own = root.parent == place
    yield Plan(() if is_own else tuple(objects.steps_into(root)), folder_mode=PRIVATE_FOLDER)
    if is_transcript(session):
        family = dict.fromkeys(filter(os.path.lexists, (*family_of(session.path), session.path)))
        moves = (Move(it, place.with_name(it.name), keep_source=True, why=why) for it in family)
        yield Plan(tuple(move for move in moves if not os.path.lexists(move.path)), folder_mode=PRIVATE_FOLDER)
        return
    folder = session.path
    paths = filter(os.path.isfile, [folder / MANIFEST, open_store(folder).log, *(folder / LEGACY).rglob("*")])
    files = [NewFile(it.relative_to(folder).as_posix(), it, it.stat().st_mtime_ns) for it in paths]
    is_v5 = session.format == "v5"
    header, listing = rescue.placement(home, session, place.name, source.home) if is_v5 else ([], Plan())
    files += [*header, *(objects.files() if is_own else ())]
    yield Plan((Publish(place, lambda: files, why=why),), folder_mode=PRIVATE_FOLDER)
    yield listing


SESSION_RESTORER = ReasonixRestorer()
