"""Session rows as the app writes them, typed so narrowly that those which decode need no validator.

Each type is at least as strict as the schema, which judges every other row. Long values stay `Raw`. In those msgspec
checks the syntax and the escapes, and leaves the type, the depth and the encoding to this module.
"""

from typing import Any, ClassVar, Literal

from msgspec import Raw, Struct, json

from celestea_cli.formats.jsonl import decode_block, is_utf8
from celestea_cli.formats.limits import MAX_DEPTH

_QUOTE = ord('"')
_LEVELS_LEFT = MAX_DEPTH - 2
"""For a member of a row's value."""


class _Plain(Struct, gc=False, forbid_unknown_fields=True, tag_field="type"):
    type: ClassVar[str]


class _Text(_Plain):
    text: Raw


class _Thinking(_Text, tag="thinking_delta"):
    type = "thinking_delta"


class _Answer(_Text, tag="assistant_message"):
    type = "assistant_message"


class _Prompt(_Text, tag="user_message"):
    type = "user_message"
    attachments: tuple[()] | None = None
    origin: Literal["user", "skill", "memory", "receipt", "steering", "compact", "goal"] | None = None


class _TurnStart(_Plain, tag="turn_start"):
    type = "turn_start"
    id: str


class _TurnEnd(_Plain, tag="turn_end"):
    type = "turn_end"
    id: str
    outcome: Literal["completed", "cancelled", "step_limit", "interrupted"] = "completed"


class _Call(_Plain, tag="tool_call"):
    type = "tool_call"
    id: str
    name: str
    args: Raw
    parent_id: str | None = None


class _Truncation(Struct, gc=False, forbid_unknown_fields=True, tag_field="kind", tag="truncation"):
    note: str


class _Omission(Struct, gc=False, forbid_unknown_fields=True, tag_field="kind", tag="omitted"):
    omitted_bytes: int
    total_bytes: int
    locator: str
    retrieval_hint: str
    head_bytes: int
    tail_bytes: int


class _Result(_Plain, tag="tool_result"):
    type = "tool_result"
    id: str
    value: dict[str, Raw] | list[Raw] | str | int | float | bool | None = None
    error: str | None = None
    parent_id: str | None = None
    surface: _Truncation | _Omission | None = None


_TEXTS = {_Thinking, _Answer, _Prompt}
_DECODER = json.Decoder(_Thinking | _Answer | _Prompt | _TurnStart | _TurnEnd | _Call | _Result)


def decode_plain_rows(block: bytes) -> list[Any]:
    """Decode whole lines into rows with no fault and no image. Raises ValueError if any line may be another."""
    rows = decode_block(_DECODER, block)
    for row in rows:  # One loop, since a `__post_init__` for each type would take twice as long.
        kind = type(row)
        if kind is _Call:
            if len(row.args) > 2 * _LEVELS_LEFT:
                _require_shallow(row.args)
        elif kind is _Result:
            _require_plain(row.value)
        elif kind in _TEXTS and memoryview(row.text)[0] != _QUOTE:
            raise ValueError("a text is no string")
    if not is_utf8(block):
        raise ValueError("not UTF-8")
    return rows


def _require_plain(value: Any) -> None:
    if type(value) is dict:
        if "attachments" in value:
            raise ValueError("it may name images")
        value = value.values()
    elif type(value) is not list:
        return
    for member in value:
        if memoryview(member)[0] != _QUOTE:
            _require_shallow(member)


def _require_shallow(value: Raw) -> None:
    text = bytes(value)
    if text.count(b"{") + text.count(b"[") > _LEVELS_LEFT:
        raise ValueError("it may be nested too deeply")
