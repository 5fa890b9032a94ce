"""A row that Celestea accepts is healthy, is shown, and survives every fix."""

import pytest

from tests.support.celestea import SESSION_ID, turn
from tests.support.harness import UNSAFE_FIX
from tests.support.homes import jsonl

IMAGE = {"attachment_id": "a" * 64, "media_type": "image/png", "width": 8, "height": 8}
SIZES = dict.fromkeys(["omitted_bytes", "total_bytes", "head_bytes", "tail_bytes", "locator", "retrieval_hint"])
CALL = {"type": "tool_call", "id": "c", "name": "read", "args": {}}
REFUSED = {"type": "assistant_message", "text": 7}


def said(**fields):
    return {"type": "user_message", "text": "see"} | fields


def result(**surface):
    return {"type": "tool_result", "id": "c", "value": "text", "surface": surface}


def fix_around(celestea, *rows):
    """Put the rows beside one that must go, so that the removal runs over them."""
    start, *rest = turn(0)
    celestea.write(celestea.log, jsonl(start, *rows, REFUSED, *rest))
    celestea.run(*UNSAFE_FIX)
    assert celestea.log.read_bytes() == jsonl(start, *rows, *rest)


@pytest.mark.parametrize(
    ("rows", "shown"),
    [
        ([said(origin="skill-invocation")], {"role": "inbox", "source": "技能调用"}),
        ([said(origin="mcp-invocation")], {"role": "inbox", "source": "MCP 调用"}),
        ([said(attachments=[IMAGE | {"original": {"width": 80}}])], {"attachments": [IMAGE]}),
        ([said(attachments=[IMAGE | {"original": "large"}])], {"attachments": [IMAGE]}),
        ([CALL, result(kind="truncation", note=None)], {"tool_value": "text\nnull"}),
        ([CALL, result(kind="omitted", **SIZES)], {"tool_surface": {"kind": "omitted", **SIZES}}),
    ],
)
def test_an_accepted_row_is_kept_healthy_and_shown(celestea, rows, shown):
    fix_around(celestea, *rows)
    assert [rule for rule in celestea.doctor().rules if rule.startswith(("schema/", "syntax/"))] == []
    message = celestea.run("sessions", "show", SESSION_ID, "--json").json["messages"][len(rows) - 1]
    assert message.items() >= shown.items()
    assert celestea.run("sessions", "show", SESSION_ID, "--view", "model", "--json").json["skipped"] == []


@pytest.mark.parametrize(
    "row",
    [
        {"type": "turn_end", "id": "other", "outcome": None},
        {"type": "desktop_confirm", "id": 1, "title": []},
        {"type": "desktop_confirm_answer"},
        said(origin="newer"),
    ],
)
def test_a_row_that_the_app_may_read_past_is_reported_but_kept(celestea, row):
    fix_around(celestea, row)
    assert any(rule.startswith("schema/") for rule in celestea.doctor().rules)
    assert len(celestea.run("sessions", "show", SESSION_ID, "--json").json["messages"]) >= 2


def test_comments_in_the_memory_log_are_kept(celestea):
    kept = jsonl({"kind": "memory-log", "version": 1}, b"# mine\n", b'  # {"kind":"forget","id":"m1"}\n')
    log = celestea.write("workspaces/app/memory/entries.jsonl", kept + b"torn\n# last")
    celestea.run(*UNSAFE_FIX)
    assert log.read_bytes() == kept + b"# last\n"
    assert celestea.doctor().json["findings"] == []


def test_the_terminal_event_is_known(celestea):
    frame = 'event: terminal\ndata: {"turn":0,"seq":1,"payload":{"id":"t","session":null,"data":"$ "}}\n\n'
    assert celestea.doctor("--as", "celestea.event-stream", celestea.write("events.txt", frame)).json["findings"] == []
