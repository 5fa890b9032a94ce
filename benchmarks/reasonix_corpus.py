"""A healthy, seeded Reasonix home of v4 sessions: `python -m benchmarks.reasonix_corpus DIR [SESSIONS]`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from random import Random

import msgspec
import zstandard

from benchmarks.corpus import Prose
from celestea_cli.apps.reasonix.formats.paths import slug_of
from celestea_cli.apps.reasonix.formats.stores.new_store import Batch, event_of, go_time, session_files
from celestea_cli.apps.reasonix.formats.stores.records import Event
from celestea_cli.apps.reasonix.formats.stores.store import StoreManifest
from celestea_cli.apps.reasonix.layout import CHECKPOINTS, IDENTITY, OFFSET_INDEX, RECENT, cache_of, locks_of

VERSION = 1
PROJECTS = ("atlas", "billing", "docs site", "编译器")
FIRST_SECOND = 1_790_000_000

_SMALLEST_BOLT = 64 << 10
_TOOL_TEXTS = ("attemptId", "capabilityId", "diff", "error", "parentId", "resolvedName", "runState", "subagentRef")
_TOOL_NUMBERS = ("added", "argChars", "durationMs", "endedAt", "removed", "startedAt")
_TOOL_DISPLAY = dict.fromkeys(_TOOL_TEXTS, "") | dict.fromkeys(_TOOL_NUMBERS, 0)


class Scale(msgspec.Struct, frozen=True):
    """A session's frames decode to about 250 kB."""

    sessions: int = 2000
    turns: int = 6
    seed: int = 5


def name_of(scale: Scale) -> str:
    return "-".join(map(str, ("reasonix", VERSION, *msgspec.structs.astuple(scale))))


def write_home(home: Path, scale: Scale) -> Counter[str]:
    """The projects' own folders are made under `work`, inside the home."""
    random = Random(scale.seed)
    script = _Script(random)
    for folder, manifest, began in _new_stores(home, scale.sessions, script):
        _write_store(folder, manifest, script.session(random.randint(1, 2 * scale.turns - 1)), began)
    return Counter(sessions=scale.sessions, messages=script.messages)


def write_tiny_home(home: Path, sessions: int, *, with_caches: bool = False) -> None:
    """Each session is one short question and its answer."""
    script = _Script(Random(Scale().seed))
    for folder, manifest, began in _new_stores(home, sessions, script):
        turn = script.short_turn()
        _write_store(folder, manifest, [turn], began)
        if with_caches:
            _write_caches(folder, turn.events)


def _new_stores(home: Path, sessions: int, script: "_Script") -> Iterator[tuple[Path, StoreManifest, int]]:
    """Make the projects, and yield each session's folder, its manifest and the second at which it began."""
    roots = [home.absolute() / "work" / name for name in PROJECTS]
    for root in roots:
        root.mkdir(parents=True)
    projects = [{"root": str(root), "topics": []} for root in roots]
    (home / "desktop-projects.json").write_bytes(msgspec.json.encode({"projects": projects}))
    folders = [home / "projects" / slug_of(str(root)) / "sessions-v4" for root in roots]
    for index in range(sessions):
        began = FIRST_SECOND + index * 3000
        manifest = StoreManifest(session_id=script.new_id(), created_at=go_time(began))
        yield folders[index % len(folders)] / manifest.session_id, manifest, began


def _write_store(folder: Path, manifest: StoreManifest, batches: Iterable[Batch], began: int) -> None:
    for file in session_files(manifest, batches, began * 10**9):
        path, content = folder / file.name, file.content
        assert not isinstance(content, Path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else b"".join(content))


def _write_caches(folder: Path, events: Sequence[Event]) -> None:
    """Write what the app leaves beside a log. The bolt file has a checkpoint and the real size, but is no database."""
    messages = [msgspec.json.decode(it.payload)["message"] for it in events if it.kind == "message/complete"]
    head = {"storageGeneration": folder.name, "durableSequence": len(events)}
    entries = [{"messageId": it["id"], "inline": it} for it in messages]
    checkpoint = head | {"recentMessages": messages, "projection": {"ModelMessages": messages}}
    cache_of(folder).mkdir(parents=True)
    (cache_of(folder) / RECENT).write_bytes(msgspec.json.encode(head | {"entries": entries}))
    with (cache_of(folder) / CHECKPOINTS).open("wb") as bolt:
        bolt.write(zstandard.compress(msgspec.json.encode(checkpoint)))
        bolt.truncate(_SMALLEST_BOLT)
    (folder / OFFSET_INDEX).write_bytes(msgspec.json.encode({"lastSequence": len(events)}))
    (folder / IDENTITY).write_bytes(msgspec.json.encode({"generation": folder.name}))
    for lock in locks_of(folder):
        lock.touch()


class _Script:
    """The events of an agent at work, mostly one to a commit, as the app writes them."""

    def __init__(self, random: Random) -> None:
        self.messages = 0
        self._random = random
        self._about = Prose(random, 100).about

    def new_id(self) -> str:
        return self._random.randbytes(16).hex()

    def session(self, turns: int) -> Iterator[Batch]:
        yield Batch(self.new_id(), [self._message("system", self._about(2000))])
        yield Batch(self.new_id(), [event_of("session/config", {"modelRef": "example/swift-chat"})])
        for _ in range(turns):
            turn_id = self.new_id()
            yield from (Batch(self.new_id(), events, turn_id=turn_id) for events in self._turn())

    def short_turn(self) -> Batch:
        said = [self._message("user", self._about(60)), self._message("assistant", self._about(200))]
        events = [event_of("turn/start", {}), *said, event_of("turn/end", {"status": "completed"})]
        return Batch(self.new_id(), events, turn_id=self.new_id())

    def _turn(self) -> Iterator[list[Event]]:
        yield [event_of("turn/start", {"status": "in_progress"})]
        yield [self._message("user", self._about(200))]
        for _ in range(self._random.randrange(3)):
            call = {"id": f"call_{self.new_id()[:12]}", "name": "read_file"}
            arguments, output = msgspec.json.encode({"path": self._about(30)}).decode(), self._about(7600)
            yield from self._reply(self._about(100), tool_calls=[call | {"arguments": arguments}])
            yield [event_of("tool/call", {**_TOOL_DISPLAY, **call, "args": arguments})]
            yield [event_of("tool/start", call)]
            result = event_of("tool/result", {**_TOOL_DISPLAY, **call, "args": arguments, "output": output})
            yield [result, self._message("tool", output, tool_call_id=call["id"], name=call["name"])]
        yield from self._reply(self._about(900), reasoning_content=self._about(900))
        yield [event_of("turn/end", {"status": "completed"})]

    def _reply(self, text: str, **fields: object) -> Iterator[list[Event]]:
        attempt = {"id": self.new_id(), "attempt": 1, "max": 4}
        yield [event_of("assistant/attempt", {**attempt, "action": "begin"})]
        done = event_of("assistant/attempt", {**attempt, "action": "commit"})
        yield [done, self._message("assistant", text, **fields)]

    def _message(self, role: str, text: str, **fields: object) -> Event:
        self.messages += 1
        return event_of("message/complete", {"message": {"role": role, "id": self.new_id(), "content": text, **fields}})


if __name__ == "__main__":
    print(dict(write_home(Path(sys.argv[1]), Scale(*map(int, sys.argv[2:])))))
