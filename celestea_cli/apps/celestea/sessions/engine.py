"""The engine projection: a history as the app sends it to the model."""

from collections.abc import Iterable, Iterator
from typing import Any

from celestea_cli.apps.celestea.sessions.rows import Row, with_markers
from celestea_cli.apps.celestea.sessions.studio import parts_of
from celestea_cli.apps.celestea.sessions.value_text import image_as_read, shown_value, sorted_form
from celestea_cli.formats.loose import objects_in
from celestea_cli.formats.schema import Schema
from celestea_cli.model.sessions import Item, Message, Part, Skipped, Voice

CANCELLED_ERROR = "tool call was cancelled before execution (no result recorded)"
_CANCELLED = f"Error: {CANCELLED_ERROR}"


def cancelled_result(call_id: str | None) -> dict[str, str | None]:
    """Return the row that answers a tool call which never ran."""
    return {"type": "tool_result", "id": call_id, "value": None, "error": CANCELLED_ERROR}


def model_view(rows: Iterable[Row | Skipped], schema: Schema) -> Iterator[Item]:
    return _balanced(_derived(rows, schema))


def _derived(rows: Iterable[Row | Skipped], schema: Schema) -> Iterator[Item]:
    calls: list[Row] = []
    tools: dict[str, str] = {}
    for row in with_markers(rows):
        if isinstance(row, Row) and row.fields["type"] == "tool_call":
            if row.fields.get("parent_id") is None:
                calls.append(row)
            continue
        if calls:
            yield _calling(calls, tools)
            calls = []
        if not isinstance(row, Row):
            yield row
        elif message := _message(row, tools, schema):
            yield message
    if calls:
        yield _calling(calls, tools)


def _calling(calls: list[Row], tools: dict[str, str]) -> Message:
    blocks = [_block("tool_call", {key: call.fields[key] for key in ("id", "name", "args")}) for call in calls]
    parts = [part for call in calls for part in parts_of(call.fields, tools)]
    return Message(_fields("assistant", blocks), parts, calls[0].unseen)


def _message(row: Row, tools: dict[str, str], schema: Schema) -> Message | None:
    fields = row.fields
    match fields["type"]:
        case "user_message":
            blocks = [_block("text", fields["text"]), *(_image(image) for image in fields.get("attachments") or ())]
            return Message(_fields("user", blocks), parts_of(fields, tools), row.unseen)
        case "assistant_message":
            return Message(_fields("assistant", [_block("text", fields["text"])]), parts_of(fields, tools), row.unseen)
        case "tool_result" if fields.get("parent_id") is None:
            call, error = fields["id"], fields.get("error")
            text = f"Error: {error}" if error else sorted_form(shown_value(fields))
            blocks = [_block("text", text), *(_image(image) for image in _images(fields.get("value"), schema))]
            part = Part(Voice.RESULT, text, tools.pop(call, ""), call, failed=bool(error))
            return Message(_fields("tool", blocks, call), [part], row.unseen)
    return None


def _images(value: Any, schema: Schema) -> list[dict[str, Any]]:
    """Return a result's valid attachments. They are held to the same rules as a user's, one by one."""
    offered = objects_in(value, "attachments") if isinstance(value, dict) else []
    return [
        image
        for _, image in offered
        if not schema.violations({"type": "user_message", "text": "", "attachments": [image]})
    ]


def _balanced(items: Iterable[Item]) -> Iterator[Item]:
    """Answer each call that the results after it leave open.

    The app passes over the message that follows those results, even if it makes calls too. So does this.
    """
    asking: Message | None = None
    answered: set[str] = set()
    held: list[Item] = []
    for item in items:
        if asking is None:
            yield item
            if isinstance(item, Message) and item.parts[0].voice is Voice.CALL:
                asking, answered = item, set()
        elif not isinstance(item, Message):
            held.append(item)
        else:
            if item.fields["role"] == "tool":
                answered.add(item.fields["tool_call_id"])
            else:
                yield from _cancelled(asking, answered)
                asking = None
            yield from (*held, item)
            held = []
    if asking:
        yield from (*_cancelled(asking, answered), *held)


def _cancelled(asking: Message, answered: set[str]) -> Iterator[Message]:
    for call in asking.parts:
        if call.call_id not in answered:
            part = Part(Voice.RESULT, _CANCELLED, call.label, call.call_id, failed=True)
            yield Message(_fields("tool", [_block("text", _CANCELLED)], call.call_id), [part], asking.unseen)


def _fields(role: str, blocks: list[dict[str, Any]], call_id: str | None = None) -> dict[str, Any]:
    return {"role": role, "content": blocks, "tool_call_id": call_id}


def _image(attachment: dict[str, Any]) -> dict[str, Any]:
    return _block("image", image_as_read(attachment))


def _block(kind: str, content: Any) -> dict[str, Any]:
    return {"type": kind, "content": content}
