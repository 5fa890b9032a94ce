import pytest

from tests.support.celestea import API_KEY, SESSION_ID, turn
from tests.support.codelark import CodeLarkHome
from tests.support.homes import jsonl, snapshot


def search(home, *args):
    return home.run("sessions", "search", *args)


def matches(home, *args):
    return search(home, "--json", *args).json["matches"]


def say(home, text):
    home.write(home.log, jsonl(*turn(0, text, "ok")))


def test_a_match_names_its_place_and_nothing_is_written(celestea):
    celestea.write(celestea.log, jsonl(*turn(0), *turn(1, "well", "Use whole CENTS.")))
    before = snapshot(celestea.path)
    [match] = matches(celestea, "whole cents")
    assert (match["session"], match["message_index"], match["role"]) == (SESSION_ID, 3, "assistant")
    assert (match["excerpt"], match["unseen"]) == ("Use whole CENTS.", None)
    assert snapshot(celestea.path) == before


@pytest.mark.parametrize(
    ("args", "status"),
    [
        (["数据"], 0),
        (["ÉCOLE"], 0),
        (["ÉCOLE", "--case-sensitive"], 1),
        (["école", "--case-sensitive"], 0),
        (['"a/b"\nnext'], 0),
        (["a.b"], 1),
        (["a.b", "--regex"], 0),
        (["^NEXT$", "--regex"], 0),
        (["q*", "--regex"], 1),
        (["user_message"], 1),
        (["(", "--regex"], 2),
        ([" "], 2),
        (["école", "--workspace", "app"], 0),
        (["école", "--workspace", "other"], 1),
        (["école", "--until", "2001-01-01"], 1),
    ],
)
def test_what_matches(celestea, args, status):
    say(celestea, '查数据库 école "a/b"\nnext')
    assert search(celestea, *args).exit_code == status


def test_reasoning_and_tools_are_searched(celestea):
    rows = [
        {"type": "thinking_delta", "text": "heron"},
        {"type": "tool_call", "id": "c", "name": "run", "args": {"a": ['say "heron"']}},
        {"type": "tool_result", "id": "c", "value": None, "error": "no heron"},
    ]
    celestea.write(celestea.log, jsonl(*rows))
    assert [match["role"] for match in matches(celestea, "heron")] == ["thinking", "tool", "tool"]


def test_it_says_why_the_app_does_not_show_a_match(celestea):
    celestea.add_session("old-1.0", turn(0, "heron"), "workspaces/app/archive")
    celestea.add_session("lost-1.0", turn(0, "heron"), "workspaces/gone/sessions")
    celestea.write(celestea.session / "cli-main.jsonl.precompact", jsonl(*turn(0, "heron")))
    found = {match["status"]: match for match in matches(celestea, "heron")}
    assert "archived" in found["archived"]["unseen"]
    assert "gone" in found["hidden"]["unseen"]
    assert "compaction" in found["active"]["unseen"]
    assert found["active"]["message_index"] is None
    assert search(celestea, "heron").stdout.count("Not shown in the app") == 3


def test_it_reads_past_damage_and_says_so(celestea):
    celestea.write(celestea.log, jsonl(*turn(0)) + b'{"type":"user_mes\n' + jsonl(*turn(1, "heron")))
    report = search(celestea, "heron", "--json").json
    assert report["matches"][0]["unseen"]
    assert [gap["line"] for gap in report["skipped"]] == [5]
    assert f"{celestea.log}:5" in search(celestea, "heron").stderr


def test_the_output_is_bounded(celestea):
    for name in "ab":
        celestea.add_session(f"{name}-1.0", [row for n in range(9) for row in turn(n, "x" * 9000 + "heron" * 900)])
    shown = search(celestea, "heron").stdout
    assert shown.count("user: ") == 10
    assert "18 matching messages in 2 of 3 sessions" in shown
    assert len(shown) < 2000
    assert [len(matches(celestea, "heron", *more)) for more in ([], ["-n", "11"], ["-n", "0"])] == [18, 11, 18]
    assert search(celestea, "heron", "--quiet").stdout == ""


@pytest.mark.parametrize("padding", range(20, 60, 8))
@pytest.mark.parametrize("text", ["heron", API_KEY[9:15]])
def test_no_piece_of_a_key_shows(celestea, padding, text):
    say(celestea, f"{API_KEY}{' ' * padding}heron{' ' * padding}{API_KEY}")
    [match] = matches(celestea, text)
    assert not any(API_KEY[at : at + 4] in match["excerpt"] for at in range(len(API_KEY) - 3))


def test_text_stays_text(celestea):
    celestea.write(celestea.log, b'{"type":"user_message","text":"[/red] \\u001b[2J heron \\ud83d <script>"}\n')
    assert "[/red] \\x1b[2J heron \\ud83d <script>" in search(celestea, "heron").stdout
    assert matches(celestea, "heron")[0]["excerpt"] == "[/red] \x1b[2J heron \ud83d <script>"


def test_matches_are_highlighted_on_a_terminal(celestea, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    say(celestea, "x" * 99 + " a Heron and a heron")
    assert " a \x1b[1;31mHeron\x1b[0m and a \x1b[1;31mheron\x1b[0m" in search(celestea, "heron").stdout


def test_worker_processes_find_the_same(celestea, monkeypatch):
    celestea.add_session("other-1.0", turn(0, f"hello {API_KEY}"))
    alone = matches(celestea, "hello")
    monkeypatch.setattr("celestea_cli.common.parallel._WORTH_A_PROCESS", 1)
    assert len(alone) == 3
    assert matches(celestea, "hello") == alone


def test_a_title_and_the_error_of_a_failed_turn_are_searched(celestea):
    *rows, end = turn(0)
    failed = {**end, "outcome": {"error": {"kind": "stream", "message": "quota exhausted"}}}
    celestea.write(celestea.log, jsonl(*rows, failed))
    celestea.write(celestea.log.with_name("session.json"), {"title": "Quarter close"})
    assert [(it["role"], it["message_index"]) for it in matches(celestea, "quota exh")] == [("error", None)]
    assert "title: Quarter close" in search(celestea, "quarter").stdout


def test_the_name_and_the_failure_of_a_codelark_session_are_searched(tmp_path):
    codelark = CodeLarkHome(tmp_path / "codelark")
    session = {"id": "s1", "name": "release notes", "health_status": "failed", "health_reason": "release refused"}
    codelark.write("data/sessions.json", {"s1": session})
    assert [it["role"] for it in matches(codelark, "release")] == ["title", "error"]
