"""Mend the tool calls for which the app refuses a history. A log is only added to, so it keeps the old forms."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.reasonix.checks.stores import FRAME_LOG
from celestea_cli.apps.reasonix.checks.tool_calls import BAD_ARGUMENTS, REPEATED_CALL
from celestea_cli.apps.reasonix.checks.transcripts import LOG
from celestea_cli.apps.reasonix.formats.conversation import Flaw
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.stores.append import mending_events, plan_append
from celestea_cli.apps.reasonix.formats.stores.new_store import go_time
from celestea_cli.apps.reasonix.formats.stores.replay import replay_of
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.formats.textlog import members_of
from celestea_cli.apps.reasonix.formats.tool_calls import mended_history
from celestea_cli.apps.reasonix.formats.transcripts.bare import message_lines
from celestea_cli.apps.reasonix.formats.transcripts.dag import Dag
from celestea_cli.apps.reasonix.formats.transcripts.load_fixes import as_loaded
from celestea_cli.apps.reasonix.formats.transcripts.salvage import key_splice
from celestea_cli.apps.reasonix.formats.transcripts.schema1 import read_schema1, replacing_line
from celestea_cli.apps.reasonix.formats.transcripts.transcript import schema_of_log
from celestea_cli.apps.reasonix.layout import name_of
from celestea_cli.apps.reasonix.repairs.stores import plan_edit
from celestea_cli.model.plan import Plan, Splice

_WHY = "mend the tool calls that Reasonix refuses"


def plan_calls(context: RepairContext) -> Plan:
    path, stamp = context.path, context.stamp(context.path)
    renames = any(finding.rule == REPEATED_CALL.id for finding in context.findings)
    if context.file.spec.id == LOG:
        return plan_edit(context, _WHY, new_lines=b"".join(_records(path, go_time(stamp.mtime), renames)))
    if context.file.spec.id != FRAME_LOG:
        return plan_edit(context, _WHY, _splices(path, renames))
    replay = replay_of(open_store(path.parent))
    return plan_append(replay, stamp, mending_events(replay, renames=renames), _WHY)


def _records(log: Path, time: str, renames: bool) -> Iterator[bytes]:
    """Yield the records that give each head of an event log its mended messages."""
    if schema_of_log(log) == 1:
        yield replacing_line(mended_history(as_loaded(read_schema1(log)[0].messages, name_of(log))))
        return
    dag, changed = Dag(log), dict[str, list[Message]]()
    for stored in map(dag.messages, dag.live_heads()):
        pairs = zip(stored, mended_history(stored, renames=renames), strict=True)
        changed |= {new.id: [new] for old, new in pairs if old != new}
    for name, messages in changed.items():
        # A redaction beats any patch.
        patch = {"type": "patch", "target": name, "msgs": messages}
        entry = {"type": "redact", "targets": {name: messages}} if name in dag.redacted else patch
        yield msgspec.json.encode({"schema_version": 2, "at": time, **entry}) + b"\n"


def _splices(path: Path, renames: bool) -> Iterator[Splice]:
    """Yield the changes to a bare transcript, which leave every other key as it is."""
    stored = [entry for entry in message_lines(path) if not isinstance(entry, Flaw)]
    for (line, old), new in zip(stored, mended_history([it for _, it in stored], renames=renames), strict=True):
        if old.tool_call_id != new.tool_call_id:
            yield key_splice(line, "tool_call_id", new.tool_call_id)
        for index, (before, after) in enumerate(zip(old.tool_calls, new.tool_calls, strict=True)):
            if before != after:
                call = members_of(line.data, members_of(line.data)["tool_calls"])[str(index)]
                yield from (key_splice(line, key, getattr(after, key), call) for key in ("id", "name", "arguments"))


CALLS = Repair(plan_calls, (REPEATED_CALL, BAD_ARGUMENTS))
