"""Reasonix's sessions, for the commands that list, show, search, export and rescue them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.conversation import Damage
from celestea_cli.apps.reasonix.formats.desktop.projects import read_projects
from celestea_cli.apps.reasonix.formats.desktop.registry import GLOBAL, read_registry
from celestea_cli.apps.reasonix.formats.folders import Base, Place, bases_by_path, read_layout
from celestea_cli.apps.reasonix.formats.message import Message as StoredMessage
from celestea_cli.apps.reasonix.formats.project_roots import header_cwd, root_of
from celestea_cli.apps.reasonix.formats.tool_calls import bad_calls, call_flaws, mended_history
from celestea_cli.apps.reasonix.formats.transcripts.load_fixes import NO_RESULT
from celestea_cli.apps.reasonix.formats.transcripts.meta import read_meta
from celestea_cli.apps.reasonix.layout import V5_FOLDER, global_root
from celestea_cli.apps.reasonix.sessions.discovery import APP, sessions_at, sessions_in
from celestea_cli.apps.reasonix.sessions.parts import is_summary, parts_of, shown, title_from, typed_text
from celestea_cli.apps.reasonix.sessions.reader import gap_of, read_session
from celestea_cli.apps.reasonix.sessions.visibility import registry_fault, visibility_of
from celestea_cli.apps.session_source import Rescue, SessionSource
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Item, Marker, Message, Session, Skipped, Status, View, Workspace
from celestea_cli.model.turns import History, Turn, steps_of, turns_of

_DROPPED = "it was rewound, replaced or cut off, and is only in the session's log"


class ReasonixSessions(SessionSource):
    def find(self, home: Home) -> Iterator[Session | Skipped]:
        layout = home.once(read_layout)
        yield from sessions_in(home)
        yield from (Skipped(path, f"the folder cannot be listed: {why}") for path, why in layout.unreadable.items())
        if layout.v5 and (fault := home.once(registry_fault)):
            yield Skipped(home.once(read_registry).path, f"the app would not use this registry: {fault}")

    def at(self, home: Home, path: Path) -> list[Session]:
        return sessions_at(path)

    def describe(self, home: Home, session: Session) -> Session:
        loaded = read_session(home, session)
        conversation = loaded.conversation
        visibility = visibility_of(home, session, conversation)
        sent: Iterable[StoredMessage] | None = loaded.compacted
        if sent is None:
            sent = map(conversation.messages.__getitem__, loaded.indexes(bad_calls))
        refusals = call_flaws(session.path, conversation.messages, sent)
        is_damaged = visibility.status is Status.ACTIVE and (conversation.flaws or any(refusals))
        # Turns are counted by their questions, since transcripts and their conversions have no turn events.
        turns = len(loaded.indexes(_is_typed))
        counts = {"messages": len(conversation.messages), "turns": turns}
        return replace(
            session,
            title=conversation.title.strip() or title_from(conversation.messages),
            workspace=_workspace_of(home, session),
            model=conversation.model or None,
            status=Status.DAMAGED if is_damaged else visibility.status,
            hidden_reason=visibility.reason,
            details=session.details | counts | visibility.details,
        )

    def read(self, home: Home, session: Session, view: View) -> Iterator[Item]:
        loaded = read_session(home, session)
        messages, as_stored = loaded.conversation.messages, loaded.conversation.as_stored
        flaws = deque(loaded.conversation.flaws)
        if view is View.MODEL and loaded.compacted is not None:
            yield from map(gap_of, flaws)
            yield Marker("a compaction has replaced the earlier turns")
            messages, flaws, as_stored = loaded.compacted, deque(), {}
        sent = {message.id for message in loaded.compacted or messages}
        last_compacted = next((it.id for it in reversed(messages) if it.id not in sent and not it.local_only), None)
        for index, message in enumerate(messages):
            while flaws and flaws[0].position <= index:
                yield gap_of(flaws.popleft())
            if view is View.STUDIO or not message.local_only:
                yield shown(message, view, stored=as_stored.get(message.id))
            if view is View.STUDIO and message.id == last_compacted:
                yield Marker("the turns above were compacted, so the model is given a summary in their place")
        yield from map(gap_of, flaws)

    def read_with_compacted(self, home: Home, session: Session) -> Iterator[Item]:
        loaded = read_session(home, session)
        if summary := next(filter(is_summary, reversed(loaded.conversation.messages)), None):
            before = takewhile(lambda it: it.content != summary.content, loaded.ever_held)
            yield from _unseen(before, loaded.conversation.messages, "a compaction replaced it with a summary")
        yield from self.read(home, session, View.STUDIO)

    def history(self, home: Home, session: Session) -> History:
        """Return the turns, whose rows are the app's messages. A compaction changes only what the model is sent."""
        loaded = read_session(home, session)
        messages = loaded.conversation.messages
        turns = turns_in(messages)
        current = set(map(id, messages))
        is_torn = loaded.conversation.has(Damage.HOLE)  # That is no rewind.
        gone = (Message({}, list(parts_of(it))) for it in loaded.ever_held if id(it) not in current and not is_torn)
        withdrawn = {step for message in gone for step in steps_of(message)} - {turn.steps[0] for turn in turns}
        return History(turns, list(map(gap_of, loaded.conversation.flaws)), frozenset(withdrawn))

    def headings(self, home: Home, session: Session) -> dict[str, str | None]:
        return {"title": read_session(home, session).conversation.title}

    def searched(
        self, home: Home, session: Session, wanted: Callable[[str], bool]
    ) -> Iterator[tuple[int | None, Item]]:
        loaded = read_session(home, session)
        conversation = loaded.conversation
        yield from ((None, gap_of(flaw)) for flaw in conversation.flaws)
        for index in loaded.indexes(_says, wanted):
            message = conversation.messages[index]
            yield index, shown(message, stored=conversation.as_stored.get(message.id))
        if loaded.ever_held:
            yield from ((None, message) for message in self.earlier(home, session))

    def earlier(self, home: Home, session: Session) -> Iterator[Message]:
        loaded = read_session(home, session)
        current = set(map(id, loaded.conversation.messages))
        if others := [message for message in loaded.ever_held if id(message) not in current]:
            yield from _unseen(others, loaded.conversation.messages, _DROPPED)

    def workspaces(self, home: Home) -> list[Workspace]:
        layout, registry = home.once(read_layout), home.once(read_registry)
        listed = [it.root for it in registry.workspaces.values() if it.root and it.id != GLOBAL]
        listed += [project.root for project in read_projects(home) if project.root]
        used = {source.base for source in (*layout.stores, *layout.transcripts)}
        unlisted = [header_cwd(folder) for folder in layout.v5 if folder.name not in registry.members]
        roots = [*listed, *(root_of(home, base) for base in layout.bases if base in used), *unlisted]
        rows = [
            Workspace(app=APP, name=root, path=Path(root), registered=root in listed)
            for root in dict.fromkeys(roots)
            if root and root != str(global_root(home))
        ]
        if GLOBAL in registry.workspaces or any(base.is_global for base in used):
            rows.append(Workspace(app=APP, name=GLOBAL, path=None, registered=True))
        return rows

    def rescue(self, home: Home, session: Session) -> Rescue:
        from celestea_cli.apps.reasonix.sessions.rescue import plan_rescue

        return plan_rescue(home, session)


def _unseen(others: Iterable[StoredMessage], history: list[StoredMessage], why: str) -> Iterator[Message]:
    """Yield, once each, the messages that say something which a history does not."""
    seen = {tuple(parts_of(message)) for message in history}
    for message in others:
        if (parts := tuple(parts_of(message))) not in seen:
            seen.add(parts)
            yield shown(message, unseen=why)


def _is_typed(message: StoredMessage) -> bool:
    return typed_text(message) is not None


def _says(message: StoredMessage, wanted: Callable[[str], bool]) -> bool:
    return any(wanted(part.text) for part in parts_of(message))


def turns_in(messages: list[StoredMessage]) -> list[Turn]:
    """Group messages into turns, which are the same once tool calls are mended or given the app's stand-in result."""
    said = (Message({}, [] if it.content == NO_RESULT else list(parts_of(it))) for it in mended_history(messages))
    turns = turns_of(zip(said, messages, strict=True))
    for at, turn in enumerate(turns):
        if summaries := [index for index, row in enumerate(turn.rows) if is_summary(row)]:
            after = at + any(map(typed_text, turn.rows[: summaries[0]]))
            turns[after : after + 1] = [replace(it, follows_compaction=True) for it in turns[after : after + 1]]
    return turns


def _workspace_of(home: Home, session: Session) -> str | None:
    """Return a session's workspace: `global`, a project's root, or where nothing names that, its folder's name."""
    if not home.is_whole:
        return header_cwd(session.path) if session.format == "v5" else None
    if base := home.once(bases_by_path).get(session.path):
        return workspace_of_source(home, session.path, base)
    return workspace_of_v5(home, session.path.parent, session.path.name)


def workspace_of_source(home: Home, path: Path, base: Base) -> str | None:
    aside = home.once(read_layout).asides.get(path)
    if aside and (aside.place is Place.ARCHIVE or V5_FOLDER in path.parts[-3:-2]):
        return None
    plain = read_meta(path).plain if base.is_global and not os.path.isdir(path) else {}
    # Releases before 1.0 kept every project's sessions together.
    return text_in(plain, "workspace") or workspace_of_base(home, base)


def workspace_of_v5(home: Home, folder: Path, name: str) -> str | None:
    member = home.once(read_registry).members.get(name)
    root = member.root if member else header_cwd(folder / name)
    return GLOBAL if (member and member.id == GLOBAL) or root == str(home.once(global_root)) else root or None


def workspace_of_base(home: Home, base: Base) -> str:
    return GLOBAL if base.is_global else root_of(home, base) or base.path.name


SESSION_SOURCE = ReasonixSessions()
