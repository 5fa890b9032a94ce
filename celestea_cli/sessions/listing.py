"""Choose and order sessions."""

import os
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any

from msgspec import Struct

from celestea_cli.common.times import Period
from celestea_cli.model.sessions import Session, Status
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


def select(sessions: Sequence[SessionHandle], filters: Filters, *, verify: bool = False) -> list[SessionHandle]:
    """Return the sessions that pass the filters, described, in the order given."""
    chosen = [handle for handle in sessions if _is_in(handle.session, filters.period)]
    if filters.workspace is not None:
        names = _workspace_names(filters.workspace, chosen)
        chosen = [handle for handle in chosen if not handle.session.workspace or _works_in(handle.session, names)]
        chosen = [handle for handle in describe_all(chosen, verify=verify) if _works_in(handle.session, names)]
    else:
        chosen = describe_all(chosen, verify=verify)
    model = folded((filters.model or "").strip())
    return [handle for handle in chosen if model in folded(handle.session.model or "")]


def select_first(
    sessions: Sequence[SessionHandle],
    filters: Filters,
    limit: int,
    counts: Callable[[SessionHandle], bool],
    *,
    verify: bool,
) -> tuple[list[SessionHandle], int]:
    """Select sessions until `limit` of them count. Return them, and how many sessions come after the last."""
    sessions = [handle for handle in sessions if _is_in(handle.session, filters.period)]
    chosen: list[SessionHandle] = []
    start, missing = 0, limit
    while missing and start < len(sessions):
        batch = sessions[start : start + max(missing, start)]  # Growing, in case few of them count.
        for handle in select(batch, filters, verify=verify):
            chosen.append(handle)
            missing -= counts(handle)
            if not missing:
                keys = [(id(other.home), other.session.id) for other in batch]
                place = keys.index((id(handle.home), handle.session.id))
                return chosen, len(sessions) - start - place - 1
        start += len(batch)
    return chosen, len(sessions) - start


def ordered(sessions: Sequence[SessionHandle], order: Order, *, reverse: bool = False) -> list[SessionHandle]:
    in_order = sorted(sessions, key=lambda handle: _KEYS[order](handle.session))
    return in_order[::-1] if reverse else in_order


def _is_in(session: Session, period: Period) -> bool:
    return period.holds(session.updated.timestamp()) if session.updated else period == Period()


def _workspace_names(typed: str, sessions: Sequence[SessionHandle]) -> set[str]:
    """Return what was typed and, if that is a project's folder, the names that the apps have for it."""
    path = os.path.abspath(os.path.expanduser(typed.strip()))
    names = {typed.strip().rstrip("/"), path}
    for handle in {(id(it.home), id(it.source)): it for it in sessions}.values():
        names |= {it.name for it in handle.source.workspaces(handle.home) if str(it.path) == path}
    return set(map(folded, names))


def _works_in(session: Session, names: set[str]) -> bool:
    workspace = folded(session.workspace or "")
    return bool(workspace) and (workspace in names or os.path.basename(workspace.rstrip("/")) in names)


def _alphabetical(text: str | None) -> tuple[bool, str]:
    return not text, folded(text or "")
