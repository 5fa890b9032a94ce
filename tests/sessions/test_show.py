import os
import subprocess

import pytest

from tests.support.celestea import API_KEY, SESSION_ID, turn
from tests.support.command import CELESTEA
from tests.support.homes import jsonl


def show(home, *args):
    return home.run("sessions", "show", "main", *args)


def contents(result):
    return [message["content"] for message in result.json["messages"]]


def test_segments_are_one_history(celestea):
    for number in (10, 2):
        celestea.write(celestea.session / f"cli-main.jsonl.{number}", jsonl(*turn(number, f"q{number}")))
    assert contents(show(celestea, "--json"))[::2] == ["q2", "q10", "hello", "hello"]
    assert contents(show(celestea, "--json", "--last", "3")) == ["hi", "hello", "hi"]
    assert contents(show(celestea, "--json", "--last", "0")) == []


@pytest.mark.parametrize("bad", [b"\0\0\n", b"  \n", b"[]\n", {"type": "new"}, {"type": "user_message", "text": 3}])
def test_it_reads_past_damage_and_says_what_the_app_misses(celestea, bad):
    celestea.log.write_bytes(jsonl(*turn(0), bad, *turn(1, "after")))
    result = show(celestea, "--json")
    assert contents(result) == ["hello", "hi", "after", "hi"]
    assert [gap["line"] for gap in result.json["skipped"]] == [5]
    assert [it["message_index"] for it in result.json["unseen"]] == [2, 3]
    text = show(celestea, "--last", "1").stdout
    assert "Gap at cli-main.jsonl:5" in text
    assert "stops reading at line 5" in text


def test_a_segment_without_its_newline_stops_the_app(celestea):
    celestea.write(celestea.session / "cli-main.jsonl.1", jsonl(*turn(0)).rstrip())
    assert [it["message_index"] for it in show(celestea, "--json").json["unseen"]] == [2, 3, 4, 5]


def test_tools_are_folded_and_outcomes_named(celestea):
    rows = [
        {"type": "turn_start", "id": "turn-0"},
        {"type": "turn_start", "id": "turn-1"},
        {"type": "tool_call", "id": "c", "name": "read_file", "args": {"path": "a.py"}},
        {"type": "tool_result", "id": "c", "value": "line\n" * 99 + "the end"},
        {"type": "turn_end", "id": "turn-1", "outcome": {"error": {"kind": "stream", "message": "reset"}}},
    ]
    celestea.log.write_bytes(jsonl(*rows))
    text = show(celestea).stdout
    for words in ("read_file path: a.py", "(100 lines)", "turn-0 never ended", "turn-1 failed (stream): reset"):
        assert words in text
    assert "the end" not in text
    assert "the end" in show(celestea, "--full").stdout


@pytest.mark.parametrize("styled", [False, True])
def test_text_stays_text(celestea, monkeypatch, styled):
    if styled:
        monkeypatch.setenv("FORCE_COLOR", "1")
        monkeypatch.setenv("TERM", "xterm")
    text = f"<script>x</script>\\n\\n[red]y \\u001b]0;z \\ud83d &#x202e; [a](http://b.example) {API_KEY}"
    celestea.log.write_text("".join(f'{{"type":"{it}_message","text":"{text}"}}\n' for it in ("user", "assistant")))
    out = show(celestea).stdout
    for kept in ("<script>x</script>", "[red]y", "\\ud83d", "&#x202e;", "http://b.example", "[masked]"):
        assert out.count(kept) == 2
    assert "\x1b]" not in out
    assert "\ud83d" in contents(show(celestea, "--json"))[0]


def test_a_path_needs_no_home_and_still_masks_its_secrets(cli, celestea, tmp_path):
    celestea.log.write_bytes(jsonl(*turn(0, API_KEY)))
    for path in (celestea.session, celestea.log):
        result = cli("sessions", "show", path, "--json")
        assert (result.json["session"]["id"], contents(result)[0]) == (SESSION_ID, "[masked]")
    for path in (tmp_path / "loose.jsonl", celestea.session / "cli-main.jsonl.precompact"):
        path.write_bytes(jsonl(*turn(0, "alone")))
        assert contents(cli("sessions", "show", path, "--json")) == ["alone", "hi"]


def test_unknown_and_ambiguous_ids(celestea):
    celestea.add_session("maint")
    for typed, words in (("main", "could be 2 sessions"), ("zzz", "no session is"), (" ", "empty")):
        result = celestea.run("sessions", "show", typed)
        assert result.exit_code == 2
        assert words in result.stderr


def test_the_cost_comes_from_the_ledger(cli, tmp_path):
    cli("demo", tmp_path / "demo")
    assert "0.3" in cli("sessions", "show", "checkout", "--home", tmp_path / "demo").stdout.partition("cost:")[2]


def test_a_closed_pipe_ends_it_quietly(celestea):
    celestea.log.write_bytes(jsonl(*turn(0, "x" * 999) * 500))
    command = [*CELESTEA, "sessions", "show", "main", "--home", celestea.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"main\n"
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.posix("a pseudo-terminal")
def test_a_terminal_gets_the_pager(celestea, tmp_path):
    ours, theirs = os.openpty()
    environment = os.environ | {"PAGER": f"tee '{tmp_path}/paged'", "TERM": "xterm"}
    command = [*CELESTEA, "sessions", "show", "main", "--last", "1", "--home", celestea.path]
    subprocess.run(command, stdout=theirs, env=environment, check=True, timeout=60)
    for end in (ours, theirs):
        os.close(end)
    assert "Assistant" in (tmp_path / "paged").read_text("utf-8")
