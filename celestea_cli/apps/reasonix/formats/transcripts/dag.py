"""Read a schema-2 log: messages that point at their parents, and heads that point at leaves."""

import re
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.textlog import Line, is_json, read_lines
from celestea_cli.apps.reasonix.formats.transcripts.schema1 import Header, undecodable, unknown
from celestea_cli.common.times import iso_seconds

MAIN = "main"

_WITHOUT_EFFECT = ("log", "writer", "checkpoint")
_NAMING_A_HEAD = ("message", "system", "fork", "rewind", "rename", "retire", "turn_begin", "turn_end", "compaction")
_TYPES = (*_WITHOUT_EFFECT, *_NAMING_A_HEAD, "patch", "redact", "select")
_WITH_ONE_MESSAGE = ("message", "patch", "system")
_FRACTION = re.compile(r"\.([0-9]{1,9})")
_NEVER = (float("-inf"), 0)

_Time = tuple[float, int]


class Entry(Header, kw_only=True):
    id: str = ""
    head: str = ""
    at: str = ""
    parent: str = ""
    msgs: tuple[Message, ...] = ()
    target: str = ""
    targets: dict[str, list[Message]] = field(default_factory=dict)
    new_head: str = ""
    start: str = field(default="", name="from")
    to: str = ""
    name: str = ""


class DagHead(Struct):
    id: str
    name: str = ""
    leaf: str = ""
    system: Message | None = None
    created: _Time = _NEVER
    active: tuple[_Time, int] = (_NEVER, 0)
    retired: bool = False


class Dag:
    def __init__(self, path: Path, piped: bytes | None = None) -> None:
        """Replay a schema-2 log. Raises OSError."""
        self.flaws: list[Flaw] = []
        self.records = 0
        self._heads = {MAIN: DagHead(MAIN)}
        self.nodes: dict[str, tuple[str, Message]] = {}
        self.redacted: dict[str, Message] = {}
        self._selection = ""
        self._walked: dict[str, tuple[list[Message], int]] = {}
        """For each node that a head has reached, a history and how much of it leads up to that node."""
        self._reached: set[str] = set()
        for line in read_lines(path, piped):
            if flaw := line if isinstance(line, Flaw) else self._take(line):
                self.flaws.append(replace(flaw, position=len(self.nodes)))
        if not self.live_heads():
            self.flaws.append(Flaw(Damage.SEQUENCE, path, "every head is retired"))

    def live_heads(self) -> list[DagHead]:
        return sorted((head for head in self._heads.values() if not head.retired), key=lambda head: head.created)

    def selected(self) -> DagHead | None:
        live = self.live_heads()
        chosen = next((head for head in live if head.id == self._selection), None)
        return chosen or max(live, key=lambda head: head.active, default=None)

    def messages(self, head: DagHead) -> list[Message]:
        messages = self._chain(head.leaf)
        if head.system and messages and messages[0].role == "system":
            return [replace(head.system, id=messages[0].id), *messages[1:]]
        return [head.system, *messages] if head.system else messages

    def unreached(self) -> list[Message]:
        """Return the messages on no live head: rewound, retired, or cut off by a hole."""
        for head in self.live_heads():
            self._chain(head.leaf)
        return [self._message(node) for node in self.nodes if node not in self._reached]

    def _chain(self, node: str) -> list[Message]:
        """Return the messages that lead up to a node. What heads have in common is walked once, and shared."""
        own: dict[str, Message] = {}
        while node in self.nodes and node not in own and node not in self._walked:
            own[node] = self._message(node)
            node = self.nodes[node][0]
        known, length = self._walked.get(node, ([], 0))
        chain = known[:length] + list(reversed(own.values()))
        self._reached.update(own)
        if node not in own:  # Parents that form a loop give another history from each of its nodes.
            self._walked.update((name, (chain, end)) for end, name in enumerate(reversed(own), length + 1))
        return chain.copy()

    def _message(self, node: str) -> Message:
        return replace(self.redacted.get(node, self.nodes[node][1]), id=node)

    def _take(self, line: Line) -> Flaw | None:
        if line.data.isspace():
            return None
        self.records += 1
        entry = read_entry(line)
        if isinstance(entry, Flaw):
            return entry
        if entry.type == "select":
            self._selection = entry.head
        elif entry.type == "redact":
            self.redacted |= {node: messages[0] for node, messages in entry.targets.items()}
        elif entry.type == "patch" and entry.target in self.nodes:
            self.nodes[entry.target] = (self.nodes[entry.target][0], entry.msgs[0])
        elif entry.type in _NAMING_A_HEAD and not (entry.type == "message" and entry.id in self.nodes):
            self._change_head(entry, line.offset)
        return None

    def _change_head(self, entry: Entry, offset: int) -> None:
        at, name = _time(entry.at), entry.head or MAIN
        head = self._heads.setdefault(name, DagHead(name))
        head.created = at if head.created == _NEVER else head.created
        match entry.type:
            case "message":
                self.nodes[entry.id] = (entry.parent, entry.msgs[0])
                head.leaf, head.active = entry.id, (at, offset)
            case "rewind":
                head.leaf, head.active = entry.to, (at, offset)
            case "fork":
                fork = DagHead(entry.new_head, entry.name, entry.start, head.system, at, (at, offset))
                self._heads.setdefault(fork.id, fork)
            case "system":
                head.system = entry.msgs[0]
            case "rename":
                head.name = entry.name
            case "retire":
                head.retired = True


def read_entry(line: Line) -> Entry | Flaw:
    try:
        entry = gojson.decode(line.data, Entry)
    except gojson.GoError as error:
        if str(error) == "nested too deeply":
            return line.flaw(Damage.PAST_LIMIT, "an entry is nested too deeply")
        if not line.data.endswith(b"\n") and not is_json(line.data):
            return line.flaw(Damage.TORN_TAIL, "the last entry breaks off")
        return undecodable(line, error, 2, _TYPES)
    if entry.schema_version != 2 or entry.type not in _TYPES:
        return unknown(line, entry)
    if not _is_complete(entry):
        return line.flaw(Damage.PAYLOAD, f"a {entry.type} entry lacks its id, its head or its one message")
    return entry


def _is_complete(entry: Entry) -> bool:
    return (
        (entry.type not in _WITH_ONE_MESSAGE or len(entry.msgs) == 1)
        and (entry.type != "message" or bool(entry.id))
        and (entry.type != "fork" or bool(entry.new_head))
        and all(len(messages) == 1 for messages in entry.targets.values())
    )


def _time(text: str) -> _Time:
    """Return a time as seconds and nanoseconds, since heads can be less than a microsecond apart."""
    fraction = _FRACTION.search(text)
    seconds = iso_seconds(_FRACTION.sub("", text))
    if seconds is None:
        return _NEVER
    return seconds, int(fraction[1].ljust(9, "0")) if fraction else 0
