"""`doctor PATH`, `--as`, standard input, and a captured event stream."""

import json
import subprocess
import sys

import pytest

from tests.support.celestea import API_KEY
from tests.support.homes import jsonl

DATA = json.dumps({"turn": 1, "seq": 1, "payload": {"delta": "hi"}})
FRAME = f"event: text\ndata: {DATA}\n\n"


@pytest.mark.parametrize(("target", "count"), [("log", 1), ("session", 1), ("path", 3)])
def test_a_file_a_session_folder_or_a_home(celestea, cli, target, count):
    celestea.write(celestea.log, "junk\n")
    result = cli("doctor", getattr(celestea, target), "--json")
    assert (result.exit_code, result.rules, result.json["files_checked"]) == (1, {"syntax/bad-line"}, count)


def test_a_file_named_twice_is_checked_once(celestea, cli):
    assert cli("doctor", celestea.log, celestea.session, "--json").json["files_checked"] == 1


def test_a_folder_in_a_known_file_s_place_is_not_passed_over(celestea, cli):
    (celestea.session / "session.json").mkdir()
    assert cli("doctor", celestea.session, "--json").rules == {"syntax/unreadable"}


@pytest.mark.parametrize("kind", ["celestea.session-log", " Celestea.Session-Log"])
def test_as_names_the_kind_of_a_file_or_of_standard_input(cli, tmp_path, kind):
    (tmp_path / "copy").write_text("{")
    assert cli("doctor", tmp_path / "copy", "--as", kind, "--json").rules == {"syntax/torn-tail"}
    assert cli("doctor", "-", "--as", kind, "--json", stdin="{").finding("syntax/torn-tail")["fix"] is None


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["notes.txt"], 2, "--as"),
        (["-"], 2, "--as"),
        (["--as", "celestea.session-log"], 2, "add a path"),
        (["notes.txt", "--as", "celestea.sesion-log"], 2, "did you mean celestea.session-log"),
        (["absent.json"], 3, "does not exist"),
        (["."], 3, "no file to check"),
    ],
)
def test_what_cannot_be_checked_says_why(cli, machine, args, status, words):
    (machine / "cwd" / "notes.txt").write_text("mine")
    result = cli("doctor", *args, "--json")
    assert result.exit_code == status
    assert words in result.json["error"]["message"]


def test_one_missing_file_hides_no_other(celestea, cli):
    celestea.write(celestea.log, "junk\n")
    result = cli("doctor", celestea.session / "session.json", celestea.log, "--json")
    assert result.rules == {"state/missing-file", "syntax/bad-line"}


def test_the_keys_of_a_named_file_are_masked_and_looked_for(celestea, cli):
    celestea.write(celestea.log, jsonl({"type": API_KEY}))
    result = cli("doctor", celestea.path / "providers.json", celestea.log, "--json")
    assert result.rules == {"schema/unknown-value", "security/key-in-log"}
    assert API_KEY not in result.stdout


@pytest.mark.parametrize(
    ("capture", "expected"),
    [
        (FRAME, []),
        ("\ufeff: ping\n\nid: 4\nretry: 5\n" + FRAME.replace("\n", "\r\n"), []),
        (FRAME.replace(', "seq"', ',\ndata:"seq"'), []),
        (FRAME[:-1], [("syntax/torn-tail", 1)]),
        ("HTTP/1.1 200 OK\n\n" + FRAME, [("syntax/bad-line", 1)]),
        (FRAME + "event: text\n\n", [("syntax/bad-line", 4)]),
        (f"data: {DATA}\n\n", [("syntax/bad-line", 1)]),
        ("event: text\ndata: {\n\n", [("syntax/malformed", 1)]),
        (FRAME.replace('"hi"', "7"), [("schema/invalid", 1)]),
        (FRAME.replace("text", "new"), [("schema/unknown-value", 1)]),
        ("", [("syntax/empty", None)]),
    ],
)
def test_the_framing_of_an_event_stream(cli, capture, expected):
    result = cli("doctor", "-", "--as", "celestea.event-stream", "--json", stdin=capture)
    assert [(finding["rule"], finding["line"]) for finding in result.json["findings"]] == expected


def test_real_logs_and_tables_are_well_formed(cli, shared):
    samples = shared / "samples" / "celestea"
    logs = sorted(samples.glob("sessions/*/cli-main.jsonl"))
    assert logs
    for args in (logs, [samples / "workers" / "registry.tsv", "--as", "celestea.worker-registry"]):
        assert cli("doctor", *args, "--select", "syntax,schema", "--json").json["findings"] == []


def test_a_generated_home_is_healthy(cli, shared, tmp_path):
    home = tmp_path / "corpus"
    command = [sys.executable, shared / "tools" / "make-corpus", home, "--sessions", "4", "--turns", "3"]
    subprocess.run(command, check=True, capture_output=True)
    result = cli("doctor", "--home", home, "--fail-on", "warning", "--json")
    assert result.exit_code == 0, result.json["findings"]
    assert result.json["files_checked"] > 4
    assert not [rule for rule in result.rules if rule.startswith(("syntax/", "schema/"))]


def test_a_named_file_outside_the_named_home_gets_no_fix(celestea, tmp_path):
    outside = celestea.write(tmp_path / "cli-main.jsonl", "junk\n")
    inside = celestea.write(celestea.log, "junk\n")
    findings = celestea.doctor(outside, inside).findings("syntax/bad-line")
    assert {it["path"]: it["fix"] for it in findings} == {str(outside): None, str(inside): "safe"}
