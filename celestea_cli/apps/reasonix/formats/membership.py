"""The v5 folders beside the registry: whom each belongs to, and which the registry has lost track of."""

import os
import time
from pathlib import Path
from typing import Any

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.desktop.registry import Registry, read_registry
from celestea_cli.apps.reasonix.formats.folders import read_layout
from celestea_cli.apps.reasonix.formats.paths import is_absolute, is_session_id, usable_path
from celestea_cli.apps.reasonix.formats.stores.store import ORIGINS, open_store
from celestea_cli.apps.reasonix.layout import HEADER, V5_ROOT
from celestea_cli.common.folders import is_out_of_reach
from celestea_cli.common.times import iso_moment
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import Encoding
from celestea_cli.formats.loose import texts_in
from celestea_cli.manifest.home import Home

GRACE_SECONDS = 3600


class Owner(Struct, frozen=True):
    """The workspace folder and the origin in a header that the app accepts."""

    cwd: str
    origin: str


class Membership(Struct, frozen=True):
    registry: Registry
    root: Path
    folders: dict[str, Path]
    owners: dict[str, Owner]
    is_complete: bool
    """Whether the folders could be listed. If not, none may be called missing."""
    buried: set[str]
    """The sessions that are deleted, or being purged."""
    busy: set[str]
    """The sessions named by an operation that the app has yet to finish."""

    def is_gone(self, session_id: str) -> bool:
        if not self.is_complete or session_id in self.folders:
            return False
        return not (is_session_id(session_id) and os.path.lexists(self.root / session_id))

    def can_attach(self, session_id: str) -> bool:
        return session_id in self.owners and open_store(self.folders[session_id]).flaw is None

    def unlisted(self) -> list[str]:
        taken = {*self.registry.members, *self.registry.table("pendingCreates"), *self.buried, *self.busy}
        return [name for name in self.folders if name not in taken]

    def is_old(self, row: dict[str, Any]) -> bool:
        """Tell whether an entry is past its hour of grace. One that bears no time is at least as old as the file."""
        written = _seconds(row.get("updatedAt")) or _seconds(row.get("createdAt"))
        if written is None and self.registry.stamp:
            written = self.registry.stamp.mtime
        return written is not None and time.time() - written > GRACE_SECONDS

    def old_reservations(self) -> dict[str, dict[str, Any]]:
        rows = self.registry.table("pendingCreates")
        return {name: row for name, row in rows.items() if name not in self.busy and self.is_old(row)}

    def is_void(self, reserved_id: str) -> bool:
        """Tell whether a reservation has nothing left to attach."""
        return reserved_id in self.buried or reserved_id in self.registry.members or self.is_gone(reserved_id)


def read_membership(home: Home) -> Membership:
    """Read the v5 folders' headers beside the registry. Call it as `home.once(read_membership)`."""
    registry, layout, root = home.once(read_registry), home.once(read_layout), home.root("state") / V5_ROOT
    folders = {folder.name: folder for folder in layout.v5}
    owners = {name: owner for name, folder in folders.items() if (owner := _owner(folder))}
    buried = {name for name, lifecycle in registry.lifecycles.items() if lifecycle == "deleted"}
    busy = {name for row in unfinished_operations(registry).values() for name in texts_in(row, "sessionIds")}
    is_complete = not is_out_of_reach(root, layout.unreadable)
    return Membership(registry, root, folders, owners, is_complete, buried | purged(registry), busy)


def unfinished_operations(registry: Registry) -> dict[str, dict[str, Any]]:
    return {key: row for key, row in registry.table("pendingOperations").items() if row.get("phase") != "committed"}


def purged(registry: Registry) -> set[str]:
    rows = registry.table("pendingOperations").values()
    return {name for row in rows if row.get("kind") == "purge" for name in texts_in(row, "sessionIds")}


def _owner(folder: Path) -> Owner | None:
    document = read_document(folder / HEADER)
    fields = document.fields
    cwd, version = usable_path(fields.get("cwd")), fields.get("schemaVersion")
    is_accepted = (
        document.encoding is Encoding.UTF8
        and (type(version), version, fields.get("sessionId")) == (int, 1, folder.name)
        and is_session_id(folder.name)
        and fields.get("origin") in ORIGINS
        and _seconds(fields.get("createdAt")) is not None
    )
    return Owner(cwd, fields["origin"]) if cwd and is_absolute(cwd) and is_accepted else None


def _seconds(value: Any) -> float | None:
    """Return a time with a zone as Unix seconds, or None for anything else and for Go's zero time."""
    moment = iso_moment(value)
    return moment.timestamp() if moment and moment.tzinfo and moment.year > 1 else None
