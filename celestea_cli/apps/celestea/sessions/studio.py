"""The Studio projection: a history as the app shows it, one message for each row."""

from collections.abc import Iterable, Iterator
from typing import Any

from celestea_cli.apps.celestea.sessions.rows import Row, with_markers
from celestea_cli.apps.celestea.sessions.value_text import image_as_read, shown_value, sorted_form
from celestea_cli.formats.readable import readable
from celestea_cli.model.sessions import Item, Message, Part, Skipped, Voice

_Fields = dict[str, Any]

_SOURCES = {
    "skill": "技能目录",
    "memory": "记忆 · 每轮注入",
    "receipt": "回执",
    "steering": "插话",
    "compact": "压缩摘要",
    "goal": "目标",
    "skill-invocation": "技能调用",
    "mcp-invocation": "MCP 调用",
}
_DESKTOP_SOURCE = "桌面确认"
_DESKTOP_KEYS = {
    "desktop_confirm": ("method", "app", "title", "reason", "timeout_ms"),
    "desktop_confirm_answer": ("outcome", "elapsed_ms"),
}


def studio_view(rows: Iterable[Row | Skipped]) -> Iterator[Item]:
    tools: dict[str, str] = {}
    for row in with_markers(rows):
        if not isinstance(row, Row):
            yield row
        elif fields := _fields(row.fields):
            yield Message(fields, parts_of(row.fields, tools), row.unseen)


def parts_of(row: _Fields, tools: dict[str, str]) -> list[Part]:
    """Return the readable parts of a row.

    A result is given whole, however the app shortens it. `tools` remembers the names of calls for their results.
    """
    match row["type"]:
        case "user_message":
            origin = row.get("origin")
            voice, label = (Voice.SYSTEM, origin) if origin in _SOURCES else (Voice.USER, "")
            return [Part(voice, "\n".join([row["text"], *map(_image, row.get("attachments") or ())]), label)]
        case "assistant_message":
            return [Part(Voice.ASSISTANT, row["text"])]
        case "thinking_delta":
            return [Part(Voice.THINKING, row["text"])]
        case "tool_call":
            tools[row["id"]] = row["name"]
            return [Part(Voice.CALL, readable(row["args"]), row["name"], row["id"])]
        case "tool_result":
            text = "\n".join(filter(None, (row.get("error"), readable(row.get("value")))))
            return [Part(Voice.RESULT, text, tools.pop(row["id"], ""), row["id"], failed=bool(row.get("error")))]
        case "user_question":
            return [Part(Voice.SYSTEM, readable(row["questions"]), "question")]
        case "user_answer":
            return [
                Part(Voice.USER, readable(row["answers"]), "no answer in time" if row.get("timed_out") else "answer")
            ]
    return [Part(Voice.SYSTEM, _receipt(row), "desktop")]


def _fields(row: _Fields) -> _Fields | None:
    match row["type"]:
        case "user_message":
            images = [image_as_read(image) for image in row.get("attachments") or ()]
            origin, attached = row.get("origin"), _present(attachments=images or None)
            if origin in _SOURCES:
                return {"role": "inbox", "kind": origin, "content": row["text"], "source": _SOURCES[origin]} | attached
            return {"role": "user", "content": row["text"]} | attached
        case "assistant_message":
            return {"role": "assistant", "content": row["text"]}
        case "thinking_delta":
            return {"role": "thinking", "content": row["text"]}
        case "tool_call":
            return _tool("call", row, tool_name=row["name"], tool_args=row["args"])
        case "tool_result":
            result = _tool("result", row, tool_value=shown_value(row), tool_error=row.get("error"))
            return result | _present(tool_surface=row.get("surface"))
        case "user_question":
            return _question("question", row, row["questions"]) | _present(question_expires_at=row.get("expires_at"))
        case "user_answer":
            return _question("answer", row, row["answers"]) | _present(question_timed_out=row.get("timed_out"))
        case "desktop_confirm" | "desktop_confirm_answer":
            return {"role": "inbox", "kind": "receipt", "content": _receipt(row), "source": _DESKTOP_SOURCE}
    return None


def _tool(kind: str, row: _Fields, **rest: Any) -> _Fields:
    parent = _present(tool_parent_id=row.get("parent_id"))
    return {"role": "tool", "kind": kind, "tool_call_id": row["id"]} | rest | parent


def _question(kind: str, row: _Fields, content: Any) -> _Fields:
    return {"role": "question", "kind": kind, "question_id": row["id"], "content": content}


def _receipt(row: _Fields) -> str:
    facts = _present(**{key.replace("timeout", "budget"): row.get(key) for key in _DESKTOP_KEYS[row["type"]]})
    return " ".join(f"{key}={fact if isinstance(fact, str) else sorted_form(fact)}" for key, fact in facts.items())


def _image(image: _Fields) -> str:
    return f"[image {image.get('name') or image['attachment_id'][:12]}, {image['width']}x{image['height']}]"


def _present(**fields: Any) -> _Fields:
    return {key: value for key, value in fields.items() if value is not None}
