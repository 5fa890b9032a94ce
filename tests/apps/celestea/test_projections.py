import json
import shutil

import pytest

from celestea_cli.apps.celestea.sessions.value_text import sorted_form
from celestea_cli.cli.commands.sessions.session_options import open_sessions
from celestea_cli.cli.run import Run
from tests.support.celestea import turn
from tests.support.homes import jsonl

IMAGE = {"attachment_id": "a" * 64, "media_type": "image/png", "width": 2, "height": 3}
CANCELLED = "Error: tool call was cancelled before execution (no result recorded)"
OMITTED = {"kind": "omitted", "omitted_bytes": 5, "total_bytes": 12, "locator": "/s", "retrieval_hint": "read it"}
NOTICE = "[omitted] 5 of 12 bytes kept out of the model context by the tool-result budget; full text: /s (read it)"


def call(name, **more):
    return {"type": "tool_call", "id": name, "name": "run", "args": None, **more}


def result(name, value=None, **more):
    return {"type": "tool_result", "id": name, "value": value, **more}


def project(celestea, view, *rows):
    celestea.log.write_bytes(jsonl(*rows))
    shown = celestea.run("sessions", "show", "main", "--view", view, "--json").json
    assert shown["skipped"] == shown["unseen"] == []
    return shown["messages"]


@pytest.mark.parametrize(("view", "name"), [("studio", "messages"), ("model", "derive-messages")])
def test_real_sessions_project_as_in_the_app(cli, shared, tmp_path, view, name):
    folders = list(shutil.copytree(shared / "samples/celestea/sessions", tmp_path / "copy").iterdir())
    assert folders
    for folder in folders:
        expected = json.loads((folder / f"{name}-expected.json").read_bytes())["messages"]
        assert cli("sessions", "show", folder, "--view", view, "--json").json["messages"] == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"type": "user_message", "text": "x", "origin": None, "attachments": []}, {"role": "user", "content": "x"}),
        (
            {"type": "user_message", "text": "x", "origin": "goal", "attachments": [IMAGE]},
            {"role": "inbox", "kind": "goal", "content": "x", "source": "目标", "attachments": [IMAGE]},
        ),
        ({"type": "thinking_delta", "text": "hm"}, {"role": "thinking", "content": "hm"}),
        (
            {"type": "user_question", "id": "q", "questions": ["?"], "expires_at": 0},
            {"role": "question", "kind": "question", "question_id": "q", "content": ["?"], "question_expires_at": 0},
        ),
        (
            {"type": "user_answer", "id": "q", "answers": [], "timed_out": False},
            {"role": "question", "kind": "answer", "question_id": "q", "content": [], "question_timed_out": False},
        ),
        (
            {"type": "desktop_confirm_answer", "id": "d", "outcome": "deny", "elapsed_ms": 7.0},
            {"role": "inbox", "kind": "receipt", "content": "outcome=deny elapsed_ms=7", "source": "桌面确认"},
        ),
    ],
)
def test_studio_rows(celestea, row, message):
    assert project(celestea, "studio", row, {"type": "turn_end", "id": "t", "outcome": None}) == [message]


@pytest.mark.parametrize(
    ("value", "surface", "face"),
    [
        ({"b": 1, "a": 2}, {"kind": "truncation", "note": "cut"}, '{"a":2,"b":1}\ncut'),
        ("", {"kind": "truncation", "note": "cut"}, "cut"),
        ("一二三四", OMITTED | {"head_bytes": 4, "tail_bytes": 5}, f"一\n...\n四\n{NOTICE}"),
        ("一二三四", OMITTED | {"head_bytes": 4, "tail_bytes": 0}, f"一\n{NOTICE}"),
        ("一二三四", OMITTED | {"head_bytes": 6, "tail_bytes": 6}, f"一二三四\n{NOTICE}"),
    ],
)
def test_a_surface_shortens_a_result(celestea, value, surface, face):
    assert project(celestea, "studio", result("c", value, surface=surface))[0]["tool_value"] == face


def test_sorted_form_is_javascripts():
    assert sorted_form([1.0, 5e-05, 1e-7, 1e21, 1e20, 10**400]) == f"[1,0.00005,1e-7,1e21,{10**20},null]"
    assert sorted_form({"\uffff": True, "😀": "\ud83d"}) == '{"😀":"\\ud83d","\uffff":true}'


def test_the_model_gets_calls_together_and_an_answer_to_each(celestea):
    rows = [call("a"), call("a:c1", parent_id="a"), call("b"), result("a:c1", parent_id="a"), result("b", "ok")]
    asked, *answers = project(celestea, "model", *rows)
    assert [block["content"]["id"] for block in asked["content"]] == ["a", "b"]
    assert [(it["tool_call_id"], it["content"][0]["content"]) for it in answers] == [("b", '"ok"'), ("a", CANCELLED)]


def test_a_call_straight_after_results_stays_unanswered_as_in_the_app(celestea):
    messages = project(celestea, "model", call("a"), result("a"), call("b"))
    assert [it["role"] for it in messages] == ["assistant", "tool", "assistant"]


def test_only_valid_images_of_a_result_reach_the_model(celestea):
    (message,) = project(celestea, "model", result("a", {"attachments": [IMAGE, {"width": 1}, 3]}, error="no"))
    assert message["content"] == [{"type": "text", "content": "Error: no"}, {"type": "image", "content": IMAGE}]


def test_earlier_messages_are_those_that_a_compaction_removed(celestea):
    backup = celestea.write(celestea.session / "cli-main.jsonl.precompact", jsonl(*turn(0, "lost"), *turn(1)))
    (found,) = open_sessions(Run(homes=[celestea.path]), ["main"])
    (message,) = found.source.earlier(found.home, found.session)
    assert message.fields["content"] == "lost"
    assert "compaction" in message.unseen
    assert found.source.plain_files(found.home, found.session) == [celestea.log, backup]
