import os
import time

import pytest

from tests.support.celestea import SESSION_ID, turn
from tests.support.homes import jsonl

START = {"type": "turn_start", "id": "turn-2"}
END = {"type": "turn_end", "id": "turn-2", "outcome": "completed"}
CALL = {"type": "tool_call", "id": "c1", "name": "read_file", "args": {}}
RESULT = {"type": "tool_result", "id": "c1", "value": "text", "error": None}
NO_SUCH_PID = 2**31 - 2


def write_checkpoint(home, **changes):
    fields = {
        "version": 1,
        "session": SESSION_ID,
        "pid": NO_SUCH_PID,
        "updated_at": int(time.time() * 1000),
        "clean_shutdown": False,
        "open_turn": {"id": "turn-2", "started_at": 1},
    }
    home.write(home.session / "checkpoint.json", fields | changes, 0o600)


def test_a_healthy_home_has_no_finding(celestea):
    assert celestea.doctor().rules == set()


def test_rows_pair_across_segments_in_numeric_order(celestea):
    for number in range(1, 9):
        celestea.write(f"{celestea.log}.{number}", jsonl(*turn(0)[1:-1]))
    celestea.write(f"{celestea.log}.9", jsonl(START, CALL))
    celestea.write(f"{celestea.log}.10", jsonl(RESULT))
    celestea.write(celestea.log, jsonl(END))
    assert celestea.doctor().rules == set()


@pytest.mark.parametrize(("numbers", "words"), [((2,), ".1 is missing"), ((1, 10**12), ".2 to .999999999999 are")])
def test_a_gap_names_the_missing_segments(celestea, numbers, words):
    for number in numbers:
        celestea.write(f"{celestea.log}.{number}", jsonl(*turn(0)))
    assert words in celestea.doctor().finding("link/segment-gap")["message"]


def test_a_rotated_session_without_its_log_stays_active(celestea):
    celestea.log.rename(f"{celestea.log}.1")
    result = celestea.doctor()
    assert result.rules == {"state/missing-log", "link/dangling-active-session"}
    assert result.finding("state/missing-log")["fix"] == "safe"
    assert result.finding("link/dangling-active-session")["fix"] is None


@pytest.mark.parametrize(
    "rival",
    [
        "workspaces/app/sessions/main-1790000000.0/cli-main.jsonl.tmp-7",
        "projects/app/.celestea/sessions/main-1790000000.0/cli-main.jsonl",
    ],
)
def test_no_empty_log_is_offered_where_it_would_hide_a_real_one(celestea, rival):
    celestea.log.rename(f"{celestea.log}.1")
    celestea.write(rival, jsonl(*turn(2)))
    assert celestea.doctor().finding("state/missing-log")["fix"] is None


@pytest.mark.parametrize(
    "value", [b"null", b"true", b"1e999", b"9" * 400, b'[1,{"a":2}]', b'{"attachments":7}', b'{"attachments":[1,{}]}']
)
def test_a_result_of_any_value_answers_its_call(celestea, value):
    result = b'{"id": "c1", "value": ' + value + b', "type": "tool_result"}\r\n'
    celestea.write(celestea.log, jsonl(START, CALL, result, END))
    assert celestea.doctor().rules == set()


@pytest.mark.parametrize(
    ("numbers", "lines"), [((0, 5, 6), []), ((0, 1, 1), [9]), ((4, 2, 3), [5]), (("a", 1, "a"), [9])]
)
def test_turn_ids_that_repeat_or_go_back_are_notes(celestea, numbers, lines):
    celestea.write(celestea.log, jsonl(*(row for number in numbers for row in turn(number))))
    found = [(it["rule"], it["severity"], it["line"]) for it in celestea.doctor().json["findings"]]
    assert found == [("link/turn-order", "note", line) for line in lines]


@pytest.mark.parametrize(
    ("parent", "child"),
    [
        ({"type": "user_question", "id": "q-1", "questions": []}, {"type": "user_answer", "id": "q-1", "answers": []}),
        (CALL, CALL | {"id": "c1:c1", "parent_id": "c1"}),
    ],
)
def test_an_answer_or_a_sub_call_needs_its_parent(celestea, parent, child):
    celestea.write(celestea.log, jsonl(START, child, END))
    assert celestea.doctor().finding("link/missing-parent")["severity"] == "note"
    celestea.write(celestea.log, jsonl(START, parent, child, END))
    assert "link/missing-parent" not in celestea.doctor().rules


def test_a_named_log_may_begin_in_the_middle_of_a_turn(celestea, cli):
    celestea.write(celestea.log, jsonl(RESULT, END, START, RESULT, CALL))
    result = cli("doctor", "--json", celestea.log)
    assert [(it["rule"], it["line"]) for it in result.json["findings"]] == [("link/orphan-result", 4)]


@pytest.mark.parametrize("changes", [{}, {"pid": os.getpid(), "updated_at": 1_000_000_000_000}])
def test_a_crashed_turn_can_be_closed_even_if_its_pid_is_reused(celestea, changes):
    celestea.write(celestea.log, jsonl(*turn(1), START))
    write_checkpoint(celestea, **changes)
    finding = celestea.doctor().finding("state/open-turn")
    assert (finding["line"], finding["severity"], finding["fix"]) == (5, "warning", "safe")


def test_a_running_turn_is_only_a_note(celestea):
    celestea.write(celestea.log, jsonl(START, CALL))
    write_checkpoint(celestea, pid=os.getpid())
    [finding] = celestea.doctor().json["findings"]
    assert (finding["severity"], finding["fix"]) == ("note", None)
    assert "may be running" in finding["message"]


@pytest.mark.parametrize(
    "changes",
    [
        {"clean_shutdown": True},
        {"open_turn": None},
        {"open_turn": {"id": "turn-9", "started_at": 1}},
        {"open_turn": {"id": "turn-2"}},
        {"session": "app/other"},
        {"version": True},
        {"repaired": {}},
    ],
)
def test_a_turn_that_the_app_would_not_close_is_left_alone(celestea, changes):
    celestea.write(celestea.log, jsonl(START))
    write_checkpoint(celestea, **changes)
    finding = celestea.doctor().finding("state/open-turn")
    assert (finding["severity"], finding["fix"]) == ("note", None)


@pytest.mark.parametrize("rows", [(START, END, START), (START, END | {"outcome": "from-a-newer-app"})])
def test_a_turn_that_may_have_an_end_is_not_closed_again(celestea, rows):
    celestea.write(celestea.log, jsonl(*rows))
    write_checkpoint(celestea)
    assert celestea.doctor().finding("state/open-turn")["fix"] is None


def test_an_open_turn_that_others_follow_is_ordinary(celestea):
    celestea.write(celestea.log, jsonl(START, *turn(3)))
    write_checkpoint(celestea, open_turn=None)
    assert celestea.doctor().rules == set()


def test_a_compaction_needs_its_end(celestea):
    rows = [{"type": "compaction_start"}, *turn(1)]
    celestea.write(f"{celestea.log}.precompact", jsonl(RESULT, START))
    celestea.write(celestea.log, jsonl(*rows))
    assert celestea.doctor().finding("state/unfinished-compaction")["line"] == 1
    celestea.write(celestea.log, jsonl(*rows, {"type": "compaction_end"}))
    assert celestea.doctor().rules == set()


def test_the_trash_is_checked_only_for_damage(celestea):
    folder = celestea.add_session("old-1.0-2.0", [START, RESULT, b"{\n"], "workspaces/app/trash")
    celestea.write(folder / "cli-main.jsonl.3", jsonl(CALL))
    celestea.write(folder / "tools.json", {"version": 1, "session": "app/old-1.0", "disabled": []}, 0o600)
    assert celestea.doctor().rules == {"syntax/bad-line"}
