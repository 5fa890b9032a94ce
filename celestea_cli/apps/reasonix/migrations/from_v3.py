"""Convert a v3 store, or a v4 draft, commit by commit."""

from collections.abc import Iterator

from msgspec.structs import replace

from celestea_cli.apps.reasonix import gojson
from celestea_cli.apps.reasonix.canonical import content
from celestea_cli.apps.reasonix.canonical.encoding import Batch, event_of, session_files
from celestea_cli.apps.reasonix.canonical.payloads import Tool
from celestea_cli.apps.reasonix.canonical.records import Commit, Event
from celestea_cli.apps.reasonix.canonical.store import MANIFEST, Manifest, Store
from celestea_cli.apps.reasonix.digests import hash_of
from celestea_cli.apps.reasonix.migrations.examining import Reading
from celestea_cli.model.plan import NewFile

_OPENERS = {"tool/call": "tool", "tool/start": "tool", "interaction/created": "interaction", "step/start": "step"}
_CLOSERS = {"tool/result": "tool", "interaction/resolved": "interaction", "step/end": "step"}


def v3_files(store: Store, reading: Reading, target: str, created: str) -> Iterator[NewFile]:
    originals = [path for path in (store.folder / MANIFEST, store.log) if path.exists()]
    yield from (NewFile(f"legacy/prototype/{path.name}", path) for path in originals)
    count = sum(len(commit.events) for commit in store.commits() if isinstance(commit, Commit))
    manifest = Manifest(session_id=target, created_at=created, inherited_event_count=count, source=reading.provenance)
    stored = {ref.digest for ref in reading.refs}
    yield from session_files(manifest, _batches(store, target), originals[-1].stat().st_mtime_ns, stored)


def _batches(store: Store, target: str) -> Iterator[Batch]:
    turn = _OpenTurn()
    for commit in store.commits():
        if isinstance(commit, Commit):
            begin, events = commit.begin, [_inline(event, store) for event in commit.events]
            for event in events:
                turn.take(event, begin.turn_id)
            commit_id = hash_of("prototype-commit", target, begin.commit_id)[:32]
            operation_id = f"prototype:{store.manifest.session_id}:{begin.commit_id}"
            yield Batch(operation_id, events, commit_id, begin.turn_id, begin.created_at)
    if turn.id:
        yield Batch(f"turn-finalize:{turn.id}", list(turn.ending()), turn_id=turn.id)


def _inline(event: Event, store: Store) -> Event:
    if event.payload_ref is None:
        return event
    return replace(event, payload=content.load(store.content_root, event.payload_ref)[0], payload_ref=None)


class _OpenTurn:
    """What a log that ends inside a turn leaves unfinished."""

    def __init__(self) -> None:
        self.id = ""
        self._open: dict[str, dict[str, str]] = {"tool": {}, "interaction": {}, "step": {}}
        self._started: set[str] = set()

    def take(self, event: Event, turn_id: str) -> None:
        if event.kind in ("turn/start", "turn/end"):
            self.id = turn_id if event.kind == "turn/start" else ""
            self._open = {kind: {} for kind in self._open}
        elif event.kind in _OPENERS:
            named = gojson.decode(event.payload, Tool)
            self._open[_OPENERS[event.kind]][named.id] = named.name
            self._started.update([named.id] if event.kind == "tool/start" else [])
        elif event.kind in _CLOSERS:
            self._open[_CLOSERS[event.kind]].pop(gojson.decode(event.payload, Tool).id, None)

    def ending(self) -> Iterator[Event]:
        """As the app closes it. No message is added."""
        for call_id, name in sorted(self._open["tool"].items()):
            run_state, state = ("unknown", "result_unknown") if call_id in self._started else ("not_started",) * 2
            error = "previous runtime exited before recording a result"
            yield event_of(
                "tool/result", {"error": error, "id": call_id, "name": name, "runState": run_state, "state": state}
            )
        for interaction in sorted(self._open["interaction"]):
            yield event_of("interaction/resolved", {"id": interaction, "state": "unavailable"})
        for step in sorted(self._open["step"]):
            yield event_of("step/end", {"id": step})
        yield event_of("turn/end", {"status": "interrupted"})
