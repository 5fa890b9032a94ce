"""Plan to give a session a fuller history in its own files. A log is only added to, so it keeps the old one."""

from pathlib import Path

import msgspec

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Conversation, Damage, Flaw
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.stores import payloads
from celestea_cli.apps.reasonix.formats.stores.append import history_events, plan_append, plan_stale_caches
from celestea_cli.apps.reasonix.formats.stores.frames import restored_headers
from celestea_cli.apps.reasonix.formats.stores.new_store import event_of, go_time, setting_events
from celestea_cli.apps.reasonix.formats.stores.replay import replay_of
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.formats.transcripts.bare import message_lines
from celestea_cli.apps.reasonix.formats.transcripts.dag import Dag
from celestea_cli.apps.reasonix.formats.transcripts.schema1 import replacing_line
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript
from celestea_cli.apps.reasonix.layout import log_of
from celestea_cli.apps.reasonix.sessions.objects import Objects
from celestea_cli.model.plan import Edit, Plan, Splice, Write, joined
from celestea_cli.model.stamp import Stamp

_WHY = "put the lost turns back"
_OF_CONTENT = (Damage.CONTENT, Damage.CONTENT_INDEX)


def merge_into_store(folder: Path, whole: Conversation, objects: Objects) -> Plan | None:
    """Return None for a store of an older format, or with damage that neither a new end nor content would mend."""
    store = open_store(folder)
    stamp, replay = Stamp.of(store.log), replay_of(store)
    found = replay.result
    tail = (replay.end, stamp.size if stamp else 0)
    if tail[0] < tail[1] and store.has_frames and restored_headers(store.log, *tail):
        return None  # Those bytes are newer commits, which `doctor --fix` makes readable again.
    is_mended = (
        flaw.damage in (Damage.LOST_END, *_OF_CONTENT)
        or (flaw.path == store.log and (stamp is None or flaw.lost == tail))
        for flaw in found.flaws
    )
    if store.format != "v4" or not all(is_mended) or not all(map(objects.keep, found.refs.values())):
        return None
    events = history_events(found.messages, whole.messages)
    if found.has(Damage.CONTENT):  # Its content brings messages of its own back.
        events = [event_of("history/replace", payloads.Replacement(messages=tuple(whole.messages)))]
    title, model = "" if found.title else whole.title, "" if found.model else whole.model
    appending = plan_append(replay, stamp, events + setting_events(title, model, whole.model_identity), _WHY)
    new = {step.path for step in appending.steps}
    content = Plan(tuple(step for step in objects.steps_into(store.content_root) if step.path not in new))
    return joined([content, appending, plan_stale_caches(folder, keeps_identity=bool(replay.end))])


def merge_into_transcript(path: Path, head: str, messages: list[Message]) -> Plan | None:
    """Return None for a transcript that is damaged before its end, or a DAG that would need an insertion."""
    log = log_of(path)
    stamps, transcript = {it: Stamp.of(it) for it in (path, log)}, read_transcript(path)
    file = path if transcript.format == "jsonl" else log
    stamp, held = stamps[file], next(it.messages for it in transcript.heads if it.id == head)
    if not (stamp and stamps[path]) or log == path or any(it.damage is not Damage.TORN_TAIL for it in transcript.flaws):
        return None
    if transcript.format == "jsonl":
        lines = [entry[0].data.strip() for entry in message_lines(path) if not isinstance(entry, Flaw)]
        if len(lines) != len(held):  # The app adds or folds messages on loading it.
            return None
        stored = {message.id: line for message, line in zip(held, lines, strict=True)}
        same = {message.id: message for message in held}
        rows = (stored[it.id] if same.get(it.id) == it else gojson.encode(it) for it in messages)
        return Plan((Write(path, stamp, b"".join(row + b"\n" for row in rows), why=_WHY),))
    if transcript.format == "schema-1":
        added = replacing_line(messages)
    elif messages[: len(held)] == held and Dag(log).nodes.keys().isdisjoint(it.id for it in messages[len(held) :]):
        entry = {"schema_version": 2, "type": "message", "head": head, "at": go_time(stamp.mtime)}
        parents = ["", *(message.id for message in messages)]
        entries = (entry | {"id": it.id, "parent": parents[at], "msgs": [it]} for at, it in enumerate(messages))
        added = b"".join(msgspec.json.encode(it) + b"\n" for it in list(entries)[len(held) :])
    else:
        return None
    torn = tuple(Splice(flaw.offset or 0, stamp.size) for flaw in transcript.flaws)
    return Plan((Edit(log, stamp, torn, added, keep_mtime=True, why=_WHY),))
