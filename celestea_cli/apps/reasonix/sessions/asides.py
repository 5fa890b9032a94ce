"""Say why the app does not list a conversation that lies outside its usual places."""

from celestea_cli.apps.reasonix.formats.folders import Aside, Place, read_layout
from celestea_cli.apps.reasonix.formats.stores.cache import read_cache
from celestea_cli.apps.reasonix.formats.transcripts.meta import read_meta
from celestea_cli.apps.reasonix.layout import store_of
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Status

REASONS = {
    Place.TRASH: "it was moved to the app's trash",
    Place.SUBAGENT: "it is a sub-agent's transcript",
    Place.ARCHIVE: "it holds messages that a compaction took out of some session",
    Place.V0_FOLDER: "it lies in a folder below sessions, as those of Reasonix 0.x did, where the app does not list it",
    Place.V0_LOG: "it is an event log of Reasonix 0.x, which the app lists only once it has imported it",
    Place.BACKUP: "it is a backup of a transcript that is gone",
    Place.CONFLICT_COPY: "it is a sync tool's conflict copy of an event log, whose turns the app does not read",
    Place.CACHE: "its session was deleted or cleared, and only this cache of its last messages is left",
}
_STATUSES = {Place.TRASH: Status.TRASHED, Place.CACHE: Status.TRASHED, Place.ARCHIVE: Status.ARCHIVED}


def asides_in(home: Home) -> list[Aside]:
    """Return a home's conversations of this kind. A cache in which nobody said anything is none."""
    return [
        aside
        for aside in home.once(read_layout).asides.values()
        if aside.place is not Place.CACHE
        or any(it.role != "system" for it in read_cache(store_of(aside.path)).messages)
    ]


def standing_of(aside: Aside) -> tuple[Status, str]:
    """Return such a conversation's status, and the reason for it."""
    parent = text_in(read_meta(aside.path).plain, "parentSession")
    reason = REASONS[aside.place] + (f"; the session {parent} started it" if parent else "")
    return _STATUSES.get(aside.place, Status.HIDDEN), reason
