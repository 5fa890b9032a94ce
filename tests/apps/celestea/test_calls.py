"""Calls without a result and results without a call, judged by the history that the model is sent."""

import random

import pytest

from tests.support.celestea import SESSION_ID, turn
from tests.support.harness import UNSAFE_FIX, holds, prove_repair
from tests.support.homes import jsonl

START, ASKED, ANSWERED, END = turn(0)
THOUGHT = {"type": "thinking_delta", "text": "hm"}
UNANSWERED, ORPHAN = "link/unanswered-call", "link/orphan-result"


def call(name, **more):
    return {"type": "tool_call", "id": name, "name": "run_shell", "args": {}} | more


def result(name, **more):
    return {"type": "tool_result", "id": name, "value": None, "error": None} | more


def cancelled(name):
    return result(name, error="tool call was cancelled before execution (no result recorded)")


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([call("a")], [(UNANSWERED, "note")]),
        ([call("a"), result("a"), call("b")], [(UNANSWERED, "error")]),
        ([call("a"), result("a"), THOUGHT, call("b"), ASKED], [(UNANSWERED, "error")]),
        ([call("a"), result("a"), ANSWERED, call("b")], [(UNANSWERED, "note")]),
        ([call("a"), result("a"), call("b"), result("b"), call("c")], [(UNANSWERED, "note")]),
        ([call("a"), call("a"), result("a"), result("a")], []),
        ([result("a")], [(ORPHAN, "error")]),
        ([call("a"), result("a"), result("a")], [(ORPHAN, "error")]),
        ([call("a"), ASKED, result("a")], [(ORPHAN, "error"), (UNANSWERED, "note")]),
        ([result("a:c1", parent_id="a")], [(ORPHAN, "note")]),
    ],
)
def test_only_what_providers_reject_is_an_error(celestea, rows, expected):
    celestea.write(celestea.log, jsonl(START, ASKED, *rows, END))
    assert [(it["rule"], it["severity"]) for it in celestea.doctor().json["findings"]] == expected


@pytest.mark.parametrize("newline", [True, False])
def test_the_apps_own_result_is_added(celestea, newline):
    before = jsonl(START, ASKED, call("a"), result("a"), call("b"), call("c"), call("d"), result("c"))
    after = jsonl(END, *turn(1)) if newline else b""
    celestea.write(celestea.log, before + after if newline else before.rstrip())
    mended = before + jsonl(cancelled("b"), cancelled("d")) + after
    prove_repair(celestea, UNANSWERED, check=holds(celestea.log, mended))


def test_a_step_that_spans_two_files_is_answered_at_its_end(celestea):
    celestea.write(f"{celestea.log}.1", jsonl(START, ASKED, call("a"), result("a"), call("b")))
    celestea.write(celestea.log, jsonl(call("c"), result("c"), END))
    prove_repair(celestea, UNANSWERED, check=holds(celestea.log, jsonl(call("c"), result("c"), cancelled("b"), END)))


def test_a_crashed_turn_gets_its_result_before_its_end(celestea):
    rows = [START, ASKED, call("a"), result("a"), call("b")]
    celestea.write(celestea.log, jsonl(*rows))
    checkpoint = {"version": 1, "session": SESSION_ID, "open_turn": {"id": "turn-0", "started_at": 1}}
    celestea.write(celestea.session / "checkpoint.json", checkpoint, 0o600)
    mended = jsonl(*rows, cancelled("b"), END | {"outcome": "interrupted"})
    prove_repair(celestea, UNANSWERED, check=holds(celestea.log, mended))


def test_an_orphan_is_set_aside(celestea):
    celestea.write(celestea.log, jsonl(START, ASKED, result("a"), ANSWERED, END))
    prove_repair(celestea, ORPHAN, UNSAFE_FIX, check=holds(celestea.log, jsonl(*turn(0))))


def test_a_result_stays_while_its_call_may_be_in_a_refused_row(celestea):
    celestea.write(celestea.log, jsonl(START, call("a", type="newer_call"), result("a"), END))
    assert celestea.doctor().finding(ORPHAN)["fix"] is None


def is_accepted(messages):
    waiting = []
    for message in messages:
        if message["role"] == "tool" and message["tool_call_id"] in waiting:
            waiting.remove(message["tool_call_id"])
        elif message["role"] == "tool" or waiting:
            return False
        else:
            waiting = [block["content"]["id"] for block in message["content"] if block["type"] == "tool_call"]
    return not waiting


def test_doctor_agrees_with_the_model_view_and_the_fix_mends_it(celestea):
    rng, folders = random.Random(13), []
    for number in range(25):
        rows = [ASKED]
        for step in range(4):
            names = [f"c{step}{n}" for n in range(rng.randint(1, 2))]
            rows += [*map(call, names), *map(result, names), *rng.choice([[], [], [THOUGHT], [ANSWERED]])]
        for _ in range(2):
            rows.pop(rng.randrange(len(rows)))
        folders.append(celestea.add_session(f"s{number}", [START, *rows, END]))

    def rejected():
        views = {it: celestea.run("sessions", "show", it, "--view", "model", "--json").json for it in folders}
        return {str(it / "cli-main.jsonl") for it, view in views.items() if not is_accepted(view["messages"])}

    errors = {it["path"] for it in celestea.doctor().json["findings"] if it["severity"] == "error"}
    assert 0 < len(errors) < len(folders)
    assert errors == rejected()
    assert celestea.run(*UNSAFE_FIX).exit_code == 0
    assert rejected() == set()
