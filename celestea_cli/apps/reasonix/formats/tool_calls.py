"""Find and mend the tool calls for which the app refuses a well-formed history."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw
from celestea_cli.apps.reasonix.formats.message import Call, Message
from celestea_cli.apps.reasonix.formats.textlog import is_json
from celestea_cli.common.words import quoted

_SHOWN_AT_FIRST = 96
_BLANK = Message(role="")


def call_flaws(path: Path, history: Sequence[Message], sent: Iterable[Message] | None = None) -> Iterator[Flaw]:
    """Yield what the app refuses a history for. `sent` is what the model is given, if that was compacted."""
    for name in dict.fromkeys(repeated_results(history)):
        yield Flaw(Damage.REPEATED_CALL, path, f"the tool call id {quoted(name)} is answered twice")
    for call in chain.from_iterable(map(bad_calls, history if sent is None else sent)):
        yield Flaw(Damage.BAD_ARGUMENTS, path, f"the arguments of the tool call {quoted(call.id)} are no JSON object")


def outline(message: Message) -> Message:
    """Return no more of a message than `call_flaws` needs."""
    if _is_result(message):
        return Message(role="tool", tool_call_id=message.tool_call_id)
    return Message(role="", tool_calls=calls) if (calls := bad_calls(message)) else _BLANK


def repeated_results(messages: Sequence[Message]) -> Iterator[str]:
    """Yield each call id that is answered again among the newest messages. The app does not open such a session."""
    seen = set[str]()
    for message in filter(_is_result, messages[-_SHOWN_AT_FIRST:]):
        if message.tool_call_id in seen:
            yield message.tool_call_id
        seen.add(message.tool_call_id)


def bad_calls(message: Message) -> tuple[Call, ...]:
    """Return the calls whose arguments are no JSON object. Every new turn fails while the model would be sent one."""
    return () if message.local_only else tuple(call for call in message.tool_calls if not _is_object(call.arguments))


def mended_history(messages: Sequence[Message], *, renames: bool = False) -> list[Message]:
    """Return a history that the app can open and continue, message for message. One that it accepts is unchanged.

    A repeated call id gets a number, in the call and its result. Arguments that are no object are put inside one.
    `renames` is for a repeat that only another form of this history shows, such as the one that the app loads.
    """
    mended = list(_renamed(messages) if renames or any(repeated_results(messages)) else messages)
    return [replace(it, tool_calls=tuple(map(_wrapped, it.tool_calls))) if bad_calls(it) else it for it in mended]


def _is_result(message: Message) -> bool:
    return message.role == "tool" and bool(message.tool_call_id) and not message.local_only


def _is_object(arguments: str) -> bool:
    return arguments.lstrip().startswith("{") and (
        is_json(text := arguments.encode()) or is_json(gojson.readable(text))
    )


def _wrapped(call: Call) -> Call:
    if _is_object(call.arguments):
        return call
    return replace(call, arguments=gojson.encode({"arguments": call.arguments} if call.arguments else {}).decode())


def _renamed(messages: Sequence[Message]) -> Iterator[Message]:
    existing = {name for it in messages for name in (it.tool_call_id, *(call.id for call in it.tool_calls))}
    uses: dict[str, Iterator[int]] = {}
    awaited: dict[str, list[str]] = {}

    def unique(name: str) -> str:
        if not name or name not in uses:
            uses[name] = count(2)
            return name
        return next(new for number in uses[name] if (new := f"{name}-{number}") not in existing)

    for message in messages:
        if message.tool_calls and not message.local_only:
            calls = tuple(replace(call, id=unique(call.id)) for call in message.tool_calls)
            awaited = {call.id: [] for call in message.tool_calls}
            for old, new in zip(message.tool_calls, calls, strict=True):
                awaited[old.id].append(new.id)
            yield replace(message, tool_calls=calls)
        elif _is_result(message):
            names = awaited.get(message.tool_call_id)
            yield replace(message, tool_call_id=names.pop(0) if names else unique(message.tool_call_id))
        else:
            awaited = awaited if message.local_only or message.role == "tool" else {}
            yield message
