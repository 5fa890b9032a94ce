"""Find every session on disk, and give each an id of its own."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.folders import Aside, Place, read_layout
from celestea_cli.apps.reasonix.formats.stores.cache import read_cache
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.formats.transcripts.dag import Dag
from celestea_cli.apps.reasonix.formats.transcripts.transcript import format_of, read_transcript, readable_schema
from celestea_cli.apps.reasonix.layout import (
    CHECKPOINTS,
    EVENT_LOG,
    FRAME_LOG,
    HEADER,
    OWN_FILES,
    RECENT,
    STORE_ROOTS,
    TRASH,
    is_transcript_name,
    log_of,
    name_of,
    size_of_session,
    store_of,
    transcript_of,
)
from celestea_cli.apps.reasonix.sessions.reader import CACHE_FORMAT
from celestea_cli.apps.reasonix.sessions.visibility import outgrows
from celestea_cli.common.times import moment_at
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Session

APP = "reasonix"


def sessions_in(home: Home) -> Iterator[Session]:
    layout = home.once(read_layout)
    stores = sorted((it.path for it in layout.stores), key=lambda path: STORE_ROOTS.index(path.parent.name))
    copies = [[_store_session(folder, is_v5=True)] for folder in layout.v5] + [[_store_session(it)] for it in stores]
    copies += [_transcript_sessions(it.path) for it in (*layout.transcripts, *layout.orphans)]
    # The copy with the newest turns, or else the one that the app would use, comes first, and so gets the plain id.
    newest: dict[str, Session] = {}
    for session, *_ in copies:
        if session.id not in newest or outgrows(home, session, newest[session.id]):
            newest[session.id] = session
    copies.sort(key=lambda heads: heads[0] is not newest[heads[0].id])
    for aside in asides_in(home):
        copies.append([_cache_session(aside.path)] if aside.place is Place.CACHE else _transcript_sessions(aside.path))
    plain_ids = {heads[0].id for heads in copies}
    taken: set[str] = set()
    for heads in copies:
        name = plain = heads[0].id
        endings, number = [head.id.removeprefix(plain) for head in heads], 0
        while any(name + it in taken or (name + it != plain and name + it in plain_ids) for it in endings):
            number += 1
            name = f"{plain}@{_place_name(heads[0].path)}{f'-{number}' if number > 1 else ''}"
        for head, ending in zip(heads, endings, strict=True):
            taken.add(name + ending)
            yield replace(head, id=name + ending)


def asides_in(home: Home) -> list[Aside]:
    """Return the conversations outside the app's usual places. A cache in which nobody said anything is none."""
    return [
        aside
        for aside in home.once(read_layout).asides.values()
        if aside.place is not Place.CACHE
        or any(it.role != "system" for it in read_cache(store_of(aside.path)).messages)
    ]


def ids_by_path(home: Home) -> dict[Path, str]:
    """Return the id of the session at each path, or of its selected head. Call it as `home.once(ids_by_path)`."""
    return {session.path: session.id for session in reversed(list(sessions_in(home)))}


def sessions_at(path: Path) -> list[Session]:
    """Return the sessions in a folder or a file that has no home around it."""
    if os.path.isfile(path) and path.name in OWN_FILES:
        path = path.parent
    if os.path.isdir(path):
        is_store = os.path.lexists(path / FRAME_LOG) or open_store(path).manifest.codec.startswith("reasonix.")
        return [_store_session(path, is_v5=os.path.lexists(path / HEADER))] if is_store else []
    if path.name.endswith(EVENT_LOG) and readable_schema(path):
        return _transcript_sessions(transcript_of(path))
    is_named_so = is_transcript_name(path.name.removesuffix(".bak")) or log_of(path) == path
    is_ours = os.path.isfile(path) and is_named_so and (readable_schema(path) or read_transcript(path).has_messages)
    return _transcript_sessions(path) if is_ours else []


def _place_name(path: Path) -> str:
    return "trash" if path.parent.parent.name == TRASH else path.parent.name.lstrip(".")


def _store_session(folder: Path, *, is_v5: bool = False) -> Session:
    store = open_store(folder)
    return Session(
        app=APP,
        id=folder.name,
        format="v5" if is_v5 else store.format,
        path=folder,
        bytes=size_of_session(folder),
        updated=_updated([store.log]) or _updated([folder]),
    )


def _cache_session(folder: Path) -> Session:
    size, updated = size_of_session(folder), _updated([folder / RECENT, folder / CHECKPOINTS])
    return Session(app=APP, id=folder.name, format=CACHE_FORMAT, path=folder, bytes=size, updated=updated)


def _transcript_sessions(path: Path) -> list[Session]:
    """Return a session for each live head of a transcript, the selected one first."""
    schema, log = readable_schema(path), log_of(path)
    size, updated = size_of_session(path), _updated({path, log} if schema else [path])
    session = Session(app=APP, id=name_of(path), format=format_of(schema), path=path, bytes=size, updated=updated)
    with suppress(OSError):
        if schema == 2 and (selected := (dag := Dag(log)).selected()):
            others = [head.id for head in dag.live_heads() if head is not selected]
            return [
                replace(session, details={"head": selected.id, "selected": True}),
                *(replace(session, id=f"{session.id}#{it}", details={"head": it, "selected": False}) for it in others),
            ]
    return [session]


def _updated(paths: Iterable[Path]) -> datetime | None:
    times = []
    for path in paths:
        with suppress(OSError, ValueError, OverflowError):
            times.append(moment_at(path.stat().st_mtime))
    return max(times, default=None)
