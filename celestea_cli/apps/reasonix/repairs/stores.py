"""Mend a session folder's log, manifest and content indexes. The log keeps its mtime, the last activity."""

from collections.abc import Iterable

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.reasonix.checks import stores
from celestea_cli.apps.reasonix.checks.locks import SESSION_OPEN
from celestea_cli.apps.reasonix.checks.stores import FRAME_LOG, LINE_LOG
from celestea_cli.apps.reasonix.formats.conversation import Flaw
from celestea_cli.apps.reasonix.formats.stores import content
from celestea_cli.apps.reasonix.formats.stores.append import history_events, plan_append, plan_stale_caches
from celestea_cli.apps.reasonix.formats.stores.cache import Cache, read_cache
from celestea_cli.apps.reasonix.formats.stores.frames import read_commits, restored_headers
from celestea_cli.apps.reasonix.formats.stores.lost_turns import with_cached
from celestea_cli.apps.reasonix.formats.stores.new_store import manifest_text, setting_events
from celestea_cli.apps.reasonix.formats.stores.records import Commit
from celestea_cli.apps.reasonix.formats.stores.replay import read_store, replay_of
from celestea_cli.apps.reasonix.formats.stores.store import NEWEST_REVISION, StoreManifest, open_store
from celestea_cli.apps.reasonix.layout import CONTENT, MANIFEST
from celestea_cli.common.words import counted
from celestea_cli.model import generic_rules
from celestea_cli.model.plan import Edit, Plan, Splice, Write, joined
from celestea_cli.model.stamp import Stamp


def plan_headers(context: RepairContext) -> Plan:
    gaps = [entry.lost for entry in read_commits(context.path) if isinstance(entry, Flaw) and entry.lost]
    splices = tuple(splice for gap in gaps for splice in restored_headers(context.path, *gap))
    return plan_edit(context, f"restore {counted(len(splices), 'frame header')}", splices) if splices else Plan()


def plan_tail(context: RepairContext) -> Plan:
    start = context.findings[0].offset
    assert start is not None
    tail = Splice(start, context.stamp(context.path).size)
    return plan_edit(context, "move the unfinished commit to the journal", (tail,))


def plan_newline(context: RepairContext) -> Plan:
    return plan_edit(context, "end the last commit with a newline", (), b"")


def plan_indexes(context: RepairContext) -> Plan:
    store = open_store(context.path.parent)
    refs = read_store(store.folder, keep_messages=False).refs
    steps = []
    for ref in filter(None, (refs.get(finding.subject or "") for finding in context.findings)):
        path = store.content_root / content.index_name(ref.digest)
        stamp = Stamp.of(path)
        if index := content.rebuilt_index(store.content_root, ref):
            steps.append(Write(path, stamp, index, None if stamp else 0o600, why="rebuild the content index"))
    return Plan(tuple(steps), folder_mode=0o700)


def plan_lost_turns(context: RepairContext) -> Plan:
    """Plan to append what only the cache holds. The cache and index go, or the app would still trip over them."""
    folder, stamp = context.path.parent, context.stamp(context.path) if context.path.exists() else None
    replay, cache = replay_of(open_store(folder)), read_cache(folder)
    found, is_newer = replay.result, cache.durable_sequence > replay.last_seq
    recovered = with_cached(found.messages, cache if is_newer else Cache(), is_newer=is_newer)
    events = history_events(found.messages, recovered.messages)
    if is_newer and (cache.title, cache.model_ref) != (found.title, found.model):
        events += setting_events(cache.title, cache.model_ref, cache.model_identity)
    why = f"bring back {counted(recovered.added, 'message')} from the recovery cache" if events else "end the log"
    appending = plan_append(replay, stamp, events, why)
    doubts = recovered.doubts
    if replay.witnessed > cache.durable_sequence or not cache.messages:
        doubts.append("its last turns are in no recovery cache, and stay lost")
    notes = Plan(notes=tuple(f"{folder.name}: {doubt}" for doubt in doubts))
    return joined([appending, plan_stale_caches(folder, keeps_identity=bool(replay.end)), notes])


def plan_manifest(context: RepairContext) -> Plan:
    store, path = open_store(context.path.parent), context.path.with_name(MANIFEST)
    stamp = context.stamp(path) if path.exists() else None
    begins = [(it.begin.created_at, it.begin.writer_generation) for it in store.commits() if isinstance(it, Commit)]
    manifest = StoreManifest(
        storage_revision=NEWEST_REVISION,
        content_root=CONTENT if store.content_root.parent == store.folder else f"../{CONTENT}",
        session_id=store.folder.name,
        created_at=begins[0][0],
        writer_generation=max(generation for _, generation in begins),
    )
    return Plan((Write(path, stamp, manifest_text(manifest), None if stamp else 0o600, why="rebuild the manifest"),))


def plan_edit(context: RepairContext, why: str, splices: Iterable[Splice] = (), new_lines: bytes | None = None) -> Plan:
    """Plan to edit a log or a transcript. Its mtime stays, since that is the date of the session."""
    stamp, binary = context.stamp(context.path), context.file.spec.id == FRAME_LOG
    return Plan((Edit(context.path, stamp, tuple(splices), new_lines, keep_mtime=True, binary=binary, why=why),))


HEADERS = Repair(plan_headers, (stores.BAD_FRAME, stores.FALSE_TAIL), (FRAME_LOG,))
TAIL = Repair(plan_tail, (generic_rules.TORN_TAIL, SESSION_OPEN), (FRAME_LOG, LINE_LOG))
NEWLINE = Repair(plan_newline, (generic_rules.NO_FINAL_NEWLINE,), (LINE_LOG,))
LOST_TURNS = Repair(plan_lost_turns, (stores.LOST_TURNS,))
LOST_MANIFEST = Repair(
    plan_manifest,
    (generic_rules.MISSING, generic_rules.EMPTY, generic_rules.ZEROED, generic_rules.MALFORMED),
    takes=lambda finding: finding.path.name == MANIFEST and not finding.subject,  # A subject names a spare copy.
)
INDEXES = Repair(plan_indexes, (stores.BAD_INDEX,))
