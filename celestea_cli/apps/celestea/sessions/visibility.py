"""Why Celestea does not show a session that is on disk."""

from enum import Enum, auto

from msgspec import Struct

from celestea_cli.apps.celestea.layout import LOG_NAME, Layout, Lifecycle, SessionFolder
from celestea_cli.common.words import quoted


class Cause(Enum):
    NO_LOG = auto()
    UNREGISTERED = auto()
    SYMLINK = auto()
    SHADOWED = auto()


class Hidden(Struct, frozen=True):
    cause: Cause
    reason: str


def why_hidden(session: SessionFolder, layout: Layout) -> list[Hidden]:
    """Return each cause that hides a session, the most basic first. The trash is never listed, so it has none."""
    if session.lifecycle is Lifecycle.TRASH:
        return []
    causes = []
    if not session.has_log:
        causes.append(Hidden(Cause.NO_LOG, f"its folder has no {LOG_NAME}"))
    if session.workspace.project is None and layout.knows_workspaces:
        causes.append(Hidden(Cause.UNREGISTERED, f"its workspace {quoted(session.workspace.name)} is not registered"))
    if session.is_link:
        causes.append(Hidden(Cause.SYMLINK, "its folder is a symlink"))
    if session.shadowed_by:
        causes.append(Hidden(Cause.SHADOWED, f"a session of the same name is at {session.shadowed_by}"))
    return causes
