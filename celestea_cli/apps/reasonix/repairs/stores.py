"""Mend a session folder's log and content indexes. The log keeps its mtime, which the app shows as last activity."""

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.reasonix.checks import stores
from celestea_cli.apps.reasonix.checks.locks import SESSION_OPEN
from celestea_cli.apps.reasonix.checks.stores import FRAME_LOG, LINE_LOG
from celestea_cli.apps.reasonix.formats.conversation import Flaw
from celestea_cli.apps.reasonix.formats.stores import content
from celestea_cli.apps.reasonix.formats.stores.frames import read_commits, restored_headers
from celestea_cli.apps.reasonix.formats.stores.replay import read_store
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.common.words import counted
from celestea_cli.model import generic_rules
from celestea_cli.model.plan import Edit, Plan, Splice, Write
from celestea_cli.model.stamp import Stamp


def plan_headers(context: RepairContext) -> Plan:
    gaps = [entry.lost for entry in read_commits(context.path) if isinstance(entry, Flaw) and entry.lost]
    splices = tuple(splice for gap in gaps for splice in restored_headers(context.path, *gap))
    return _edit(context, f"restore {counted(len(splices), 'frame header')}", splices) if splices else Plan()


def plan_tail(context: RepairContext) -> Plan:
    start = context.findings[0].offset
    assert start is not None
    tail = Splice(start, context.stamp(context.path).size)
    return _edit(context, "move the unfinished commit to the journal", (tail,))


def plan_newline(context: RepairContext) -> Plan:
    return _edit(context, "end the last commit with a newline", (), b"")


def plan_indexes(context: RepairContext) -> Plan:
    store = open_store(context.path.parent)
    refs = read_store(store, keep_messages=False).refs
    steps = []
    for ref in filter(None, (refs.get(finding.subject or "") for finding in context.findings)):
        path = store.content_root / content.index_name(ref.digest)
        stamp = Stamp.of(path)
        if index := content.rebuilt_index(store.content_root, ref):
            steps.append(Write(path, stamp, index, None if stamp else 0o600, why="rebuild the content index"))
    return Plan(tuple(steps), folder_mode=0o700)


def _edit(context: RepairContext, why: str, splices: tuple[Splice, ...], new_lines: bytes | None = None) -> Plan:
    binary = context.file.spec.id == FRAME_LOG
    return Plan(
        (Edit(context.path, context.stamp(context.path), splices, new_lines, keep_mtime=True, binary=binary, why=why),)
    )


HEADERS = Repair(plan_headers, (stores.BAD_FRAME, stores.FALSE_TAIL), (FRAME_LOG,))
TAIL = Repair(plan_tail, (generic_rules.TORN_TAIL, SESSION_OPEN), (FRAME_LOG, LINE_LOG))
NEWLINE = Repair(plan_newline, (generic_rules.NO_FINAL_NEWLINE,), (LINE_LOG,))
INDEXES = Repair(plan_indexes, (stores.BAD_INDEX,))
