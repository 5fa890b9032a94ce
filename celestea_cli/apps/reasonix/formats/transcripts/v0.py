"""Read what releases before 1.0 wrote: nested tool calls, and event logs that have no schema."""

from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Conversation, Damage, Flaw
from celestea_cli.apps.reasonix.formats.message import Call, Message
from celestea_cli.apps.reasonix.formats.textlog import read_values
from celestea_cli.apps.reasonix.formats.transcripts.schema1 import Header


class _Function(Struct):
    name: str = ""
    arguments: object = None


class _NestedCall(Struct):
    id: str = ""
    function: _Function | None = None


class _Calls(Struct):
    tool_calls: tuple[_NestedCall, ...] = ()


class _Event(Struct, rename="camel"):
    type: str = ""
    text: str = ""
    content: str = ""
    reasoning_content: str = ""
    tool_calls: tuple[_NestedCall, ...] = ()
    call_id: str = ""
    output: str = ""


def flat_calls(data: bytes, calls: tuple[Call, ...]) -> tuple[Call, ...]:
    """Return a message's calls with the name and arguments of the nested ones. Raises GoError."""
    nested = gojson.decode(data, _Calls).tool_calls
    return tuple(
        _flat(old) if old.function and not call.name else call for call, old in zip(calls, nested, strict=True)
    )


def read_v0_log(path: Path) -> Conversation:
    """Read the messages of an event log of 0.x. Raises OSError."""
    result, names = Conversation(), dict[str, str]()
    for value in read_values(path, ("type",)):
        if isinstance(value, Flaw):
            result.note(value)
            continue
        try:
            is_said = gojson.decode(value.data, Header).type in ("user.message", "model.final", "tool.result")
            event = gojson.decode(value.data, _Event) if is_said else _Event()
        except gojson.GoError as error:
            result.note(value.flaw(Damage.PAYLOAD, f"not a record: {error}"))
            continue
        if event.type == "user.message" and event.text:
            result.messages.append(Message(role="user", content=event.text))
        elif event.type == "model.final":
            calls, thinking = tuple(map(_flat, event.tool_calls)), event.reasoning_content
            names |= {call.id: call.name for call in calls}
            answer = Message(role="assistant", content=event.content, reasoning_content=thinking, tool_calls=calls)
            result.messages.append(answer)
        elif event.type == "tool.result":
            name = names.get(event.call_id, "")
            result.messages.append(Message(role="tool", content=event.output, tool_call_id=event.call_id, name=name))
    return result


def _flat(call: _NestedCall) -> Call:
    function = call.function or _Function()
    arguments = function.arguments or {}
    text = arguments if isinstance(arguments, str) else gojson.encode(arguments).decode()
    return Call(id=call.id, name=function.name, arguments=text)
