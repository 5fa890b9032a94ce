"""Choosing and ordering sessions."""

import os
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.common.parallel import spread
from celestea_cli.common.times import Period
from celestea_cli.model.sessions import Session, Skipped, Status
from celestea_cli.sessions.catalog import SessionHandle, describe_all, folded

SHOWN_BY_DEFAULT = (Status.ACTIVE, Status.DAMAGED)


class Order(StrEnum):
    UPDATED = "updated"
    SIZE = "size"
    ID = "id"
    TITLE = "title"
    WORKSPACE = "workspace"
    MODEL = "model"


KNOWN_UNREAD = (Order.UPDATED, Order.SIZE, Order.ID)
"""The orders that need no session to be described."""


class Filters(Struct, frozen=True):
    workspace: str | None = None
    model: str | None = None
    period: Period = Period()


_KEYS: dict[Order, Callable[[Session], Any]] = {
    Order.UPDATED: lambda session: 0,  # The catalog's own order, which also breaks every tie.
    Order.SIZE: lambda session: -session.bytes,
    Order.ID: lambda session: _alphabetical(session.id),
    Order.TITLE: lambda session: _alphabetical(session.title),
    Order.WORKSPACE: lambda session: _alphabetical(session.workspace),
    Order.MODEL: lambda session: _alphabetical(session.model),
}


def select(sessions: Sequence[SessionHandle], filters: Filters) -> list[SessionHandle]:
    """Those that pass, described, in the order given."""
    chosen = [found for found in sessions if _is_in(found.session, filters.period)]
    if filters.workspace is not None:
        names = _workspace_names(filters.workspace, chosen)
        chosen = [found for found in chosen if not found.session.workspace or _works_in(found.session, names)]
        chosen = [found for found in describe_all(chosen) if _works_in(found.session, names)]
    else:
        chosen = describe_all(chosen)
    model = folded((filters.model or "").strip())
    return [found for found in chosen if model in folded(found.session.model or "")]


def select_first(
    sessions: Sequence[SessionHandle], filters: Filters, limit: int, counts: Callable[[SessionHandle], bool]
) -> tuple[list[SessionHandle], int]:
    """As `select`, up to the last of the first `limit` that count; and how many sessions come after that one."""
    sessions = [found for found in sessions if _is_in(found.session, filters.period)]
    chosen: list[SessionHandle] = []
    start, missing = 0, limit
    while missing and start < len(sessions):
        batch = sessions[start : start + max(missing, start)]  # Growing, in case few of them count.
        for found in select(batch, filters):
            chosen.append(found)
            missing -= counts(found)
            if not missing:
                place = next(
                    n for n, it in enumerate(batch) if it.home is found.home and it.session.id == found.session.id
                )
                return chosen, len(sessions) - start - place - 1
        start += len(batch)
    return chosen, len(sessions) - start


def ordered(sessions: Sequence[SessionHandle], order: Order, *, reverse: bool = False) -> list[SessionHandle]:
    key = _KEYS[order]
    return sorted(sessions, key=lambda found: key(found.session))[:: -1 if reverse else 1]


def verified(sessions: Sequence[SessionHandle]) -> list[SessionHandle]:
    """With each active session read to its end, and marked as damaged if any of it had to be skipped."""
    damaged = dict(spread(_has_gap, sessions, [found.session.bytes for found in sessions]))
    return [
        replace(found, session=replace(found.session, status=Status.DAMAGED)) if damaged[index] else found
        for index, found in enumerate(sessions)
    ]


def _has_gap(found: SessionHandle) -> bool:
    return found.session.status is Status.ACTIVE and any(isinstance(item, Skipped) for item in found.read())


def _is_in(session: Session, period: Period) -> bool:
    return period.holds(session.updated.timestamp()) if session.updated else period == Period()


def _workspace_names(typed: str, sessions: Sequence[SessionHandle]) -> set[str]:
    """What was typed and, if that is a project's folder, the names that the apps have for it."""
    path = os.path.abspath(os.path.expanduser(typed.strip()))
    names = {typed.strip().rstrip("/"), path}
    for found in {(id(it.home), id(it.library)): it for it in sessions}.values():
        names |= {it.name for it in found.library.workspaces(found.home) if str(it.path) == path}
    return set(map(folded, names))


def _works_in(session: Session, names: set[str]) -> bool:
    workspace = folded(session.workspace or "")
    return bool(workspace) and (workspace in names or os.path.basename(workspace.rstrip("/")) in names)


def _alphabetical(text: str | None) -> tuple[bool, str]:
    return not text, folded(text or "")
