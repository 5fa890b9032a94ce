"""Rebuild the index of a content object from the object itself."""

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.reasonix.checks import stores
from celestea_cli.apps.reasonix.formats.stores import content
from celestea_cli.apps.reasonix.formats.stores.replay import read_store
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.model.plan import Plan, Write
from celestea_cli.model.stamp import Stamp


def plan_indexes(case: RepairContext) -> Plan:
    store = open_store(case.path.parent)
    refs = read_store(store, keep_messages=False).refs
    steps = []
    for ref in filter(None, (refs.get(finding.subject or "") for finding in case.findings)):
        path = store.content_root / content.index_name(ref.digest)
        stamp = Stamp.of(path)
        if index := content.rebuilt_index(store.content_root, ref):
            steps.append(Write(path, stamp, index, None if stamp else 0o600, why="rebuild the content index"))
    return Plan(tuple(steps), folder_mode=0o700)


INDEXES = Repair(plan_indexes, (stores.BAD_INDEX,))
