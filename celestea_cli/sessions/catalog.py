"""The sessions of all the homes in scope, and finding one by its id or path."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from celestea_cli.apps.base import adapter_of
from celestea_cli.apps.session_source import SessionSource, SessionTracker
from celestea_cli.common.parallel import spread
from celestea_cli.common.words import is_cut_from, quoted, suggestion
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import absolute, has_marker
from celestea_cli.manifest.spec import AppSpec
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import UsageError
from celestea_cli.model.sessions import Item, Session, Skipped, Status, View
from celestea_cli.store.verdicts import Verdicts, fingerprint

_MOST_CANDIDATES_NAMED = 5


class SessionHandle(Struct, frozen=True):
    """A session with the means to read it."""

    home: Home
    source: SessionSource
    session: Session
    qualifier: str = ""
    """`@` and the end of its home's path, where another home in the catalog has a session of the same id."""

    @property
    def listed(self) -> Session:
        """The session as it is shown, with an id that no other of its app has."""
        return replace(self.session, id=self.session.id + self.qualifier) if self.qualifier else self.session

    def described(self) -> "SessionHandle":
        return replace(self, session=_describe((self, True)))

    def read(self, view: View = View.STUDIO) -> Iterator[Item]:
        return self.source.read(self.home, self.session, view)

    def cost(self) -> str | None:
        return self.source.cost(self.home, self.session)


class Catalog(Struct, frozen=True):
    sessions: list[SessionHandle]
    """Newest first, and not yet described."""
    skipped: list[Skipped]


def sources_of(app: AppSpec) -> list[SessionSource]:
    # The class is only passed to `isinstance`, which mypy cannot know.
    return adapter_of(app).declared("sessions.source", SessionSource)  # type: ignore[type-abstract]


def trackers_of(app: AppSpec) -> list[SessionTracker]:
    return adapter_of(app).declared("sessions.baseline", SessionTracker)  # type: ignore[type-abstract]


def read_catalog(homes: Sequence[Home]) -> Catalog:
    catalog = Catalog([], [])
    for home in homes:
        folder = home.path if home.is_whole else None
        for source in sources_of(home.app):
            for entry in source.find(home):
                if isinstance(entry, Skipped):
                    catalog.skipped.append(entry)
                else:
                    catalog.sessions.append(SessionHandle(home, source, replace(entry, home=folder)))
    if len(homes) > len({home.app.id for home in homes}):
        catalog.sessions[:] = _told_apart(catalog.sessions, [home.path for home in homes])
    catalog.sessions.sort(
        key=lambda other: (-other.session.updated.timestamp() if other.session.updated else 0, other.session.id)
    )
    return catalog


def _told_apart(sessions: Sequence[SessionHandle], homes: Sequence[Path]) -> list[SessionHandle]:
    """Qualify the ids that several homes have. A session in a project that they all name is kept once."""
    once = list({(it.session.path, it.session.id): it for it in reversed(sessions)}.values())[::-1]
    keyed = [((it.session.app, it.session.id), it) for it in once]
    uses = Counter(key for key, _ in keyed)
    sharing = Counter(ending for home in set(homes) for ending in _endings(home))
    names = {home: "@" + min(_endings(home), key=sharing.__getitem__) for home in homes}
    return [replace(it, qualifier=names[it.home.path]) if uses[key] > 1 else it for key, it in keyed]


def _endings(home: Path) -> list[str]:
    """Return the ways to name a home by the end of its path, the shortest first."""
    return [Path(*home.parts[-count:]).as_posix() for count in range(1, len(home.parts) + 1)]


def describe_all(
    sessions: Sequence[SessionHandle], *, verify: bool = False, jobs: int | None = None
) -> list[SessionHandle]:
    """Describe sessions. One that was sound and has not changed since is read for damage only with `verify`."""
    verdicts, marks = Verdicts(), list(map(_fingerprint, sessions))
    tasks = [
        (handle, verify or not verdicts.is_sound(handle.session.path, mark))
        for handle, mark in zip(sessions, marks, strict=True)
    ]
    weights = [max(it.source.effort(it.session), it.session.bytes if judge else 0) for it, judge in tasks]
    described = list(sessions)
    for index, changes in spread(_learnt_of, tasks, weights, jobs):
        handle, was_judged = tasks[index]
        session = replace(handle.session, **changes)
        described[index] = replace(handle, session=session)
        if was_judged and marks[index] is not None:
            verdicts.record(session.path, marks[index] if session.status is Status.ACTIVE else None)
    verdicts.save()
    return described


def resolve(typed: str, catalog: Catalog, apps: Sequence[AppSpec]) -> SessionHandle:
    """Find the session that the user means: by id, path or alias, then by the start of an id, its end or an alias."""
    start, at, ending = typed.strip().rpartition("@")
    if at and "…" not in typed and all(it.session.id != typed for it in catalog.sessions):
        homes = {it.home.path for it in catalog.sessions if ending in _endings(it.home.path)}
        if homes and not os.path.exists(typed):
            return resolve(start, Catalog([it for it in catalog.sessions if it.home.path in homes], []), apps)
    wanted = folded(typed.strip())
    if not wanted:
        raise UsageError("the session id is empty")
    ids = [(folded(handle.session.id), handle) for handle in catalog.sessions]
    aliases = [(folded(name), it) for it in catalog.sessions for name in it.source.aliases(it.session)]
    matches = (
        [handle for handle in catalog.sessions if handle.session.id == typed]
        or _at_path(typed, catalog, apps)
        or [handle for handle in catalog.sessions if is_cut_from(typed.strip(), handle.listed.id)]
        or [handle for name, handle in ids if wanted in (name, name.partition("/")[2])]
        or [handle for name, handle in aliases if name == wanted]
        or [handle for name, handle in ids if name.startswith(wanted) or name.partition("/")[2].startswith(wanted)]
        or [handle for name, handle in aliases if name.startswith(wanted)]
    )
    if not matches:
        guess = suggestion(typed, (handle.session.id for handle in catalog.sessions[:1000]))
        listing = "; " + Command("sessions ls", all=True) + " lists them"
        raise UsageError(f"no session is {quoted(typed)}" + (guess or listing))
    # A copy or a head has the id of its session and more, and does not make the start of that id ambiguous.
    plain = min(matches, key=lambda handle: len(handle.session.id))
    variants = (f"{plain.session.id}@", f"{plain.session.id}#")
    in_one_home = len({it.session.home for it in matches}) == 1
    if in_one_home and all(it is plain or it.session.id.startswith(variants) for it in matches):
        return plain.described()
    names = ", ".join(f"{other.listed.id} ({other.session.app})" for other in matches[:_MOST_CANDIDATES_NAMED])
    more = ", ..." if len(matches) > _MOST_CANDIDATES_NAMED else ""
    raise UsageError(f"{quoted(typed)} could be {len(matches):,} sessions: {names}{more}")


def _at_path(typed: str, catalog: Catalog, apps: Sequence[AppSpec]) -> list[SessionHandle]:
    path = absolute(os.path.expanduser(typed))
    if not os.path.exists(path):
        return []
    loose = [
        SessionHandle(home, source, session)
        for home in map(Home, apps)
        for source in sources_of(home.app)
        for session in source.at(home, path)
    ]
    if len({handle.home.app.id for handle in loose}) > 1:  # Two apps' logs can look alike; the home around it decides.
        loose = [
            other for other in loose if any(has_marker(other.home.app, folder) for folder in path.parents)
        ] or loose
    # A log that stands alone, such as a backup, is not the session whose folder it lies in.
    places = {handle.session.path for handle in loose} or ({path.parent} if path.is_file() else set())
    places |= {path, *(Path(os.path.realpath(place)) for place in (path, *places))}
    matches = [handle for handle in catalog.sessions if handle.session.path in places] or loose
    # Of the heads in one log, the one that the app opens has the plain id.
    return [handle for handle in matches if "#" not in handle.session.id] or matches


def _fingerprint(handle: SessionHandle) -> int | None:
    with suppress(OSError):
        if handle.session.status is Status.ACTIVE:
            return fingerprint(handle.source.plain_files(handle.home, handle.session) or ())
    return None


def _learnt_of(job: tuple[SessionHandle, bool]) -> dict[str, Any]:
    """Return the fields that describing a session changes. From a worker, the others would come back as copies."""
    known = asdict(job[0].session)
    return {name: value for name, value in asdict(_describe(job)).items() if value is not known[name]}


def _describe(job: tuple[SessionHandle, bool]) -> Session:
    handle, judge = job
    session = handle.source.describe(handle.home, handle.session)
    if judge and session.status is Status.ACTIVE and handle.source.is_damaged(handle.home, session):
        return replace(session, status=Status.DAMAGED)
    return session


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
