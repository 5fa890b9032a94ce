"""`doctor --baseline`: known findings stay quiet, new ones do not, and the file is safe to keep."""

import codecs
import json
import re
import stat

import pytest

from tests.support.celestea import API_KEY, turn
from tests.support.codelark import CodeLarkHome
from tests.support.homes import Home, as_kept, jsonl

BAD = b"not json\n"

VERSION_1 = """{
  "format": "celestea-baseline",
  "version": 1,
  "findings": [
    {"path": "HOME/workspaces.json", "rule": "link/missing-folder", "severity": "warning", "app": "celestea"},
    {"path": "LOG", "rule": "syntax/bad-line", "severity": "error", "app": "celestea", "home": "HOME", "line": 9,
     "wording": "0123456789"},
    {"path": "LOG", "rule": "schema/invalid", "severity": "error", "app": "celestea", "line": 10,
     "about": "680d60a262"}
  ],
  "homes": [
    {"app": "celestea", "path": "HOME", "taken_ns": 1790000000000000000, "sessions": [
      {"path": "HOME/workspaces/app/sessions/gone", "name": "app/gone", "bytes": 9, "mark": "ab", "compaction": "cd"}
    ]}
  ]
}"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "kept" / "baseline.json"


def append(path, *rows):
    with path.open("ab") as stream:
        stream.write(jsonl(*rows))


def accept(home, file, *args):
    result = home.doctor("--baseline", file, "--update-baseline", *args)
    assert (result.exit_code, result.json["findings"]) == (0, [])
    return result


def new(home, file, *args):
    return [(it["rule"], it["line"]) for it in home.doctor("--baseline", file, *args).json["findings"]]


def test_known_findings_are_counted_but_neither_listed_nor_fatal(celestea, file):
    append(celestea.log, BAD)
    status = {"path": str(file), "known": 1, "accepted": 1, "updated": True, "losses": []}
    assert accept(celestea, file).json["baseline"] == status
    result = celestea.run("doctor", "--baseline", file)
    assert result.exit_code == 0
    assert "Left out 1 known finding" in result.stdout
    assert "bad-line" not in result.stdout
    quiet = celestea.run("doctor", "--baseline", file, "--quiet")
    assert (quiet.exit_code, quiet.stdout, quiet.stderr) == (0, "", "")


@pytest.mark.parametrize("growth", [b"", b"\n"])
def test_a_torn_tail_stays_known_as_the_log_grows_and_rotates(celestea, file, growth):
    append(celestea.log, b'{"type":"user_mess')
    accept(celestea, file)
    append(celestea.log, growth, *turn(2), *turn(3))
    assert "syntax/torn-tail" not in celestea.doctor().rules
    assert new(celestea, file) == []
    celestea.log.rename(f"{celestea.log}.1")
    append(celestea.log, *turn(4))
    assert new(celestea, file) == []
    append(celestea.log, BAD)
    assert new(celestea, file) == [("syntax/bad-line", 5)]


def test_a_bad_line_elsewhere_is_new_though_the_count_is_the_same(celestea, file):
    sound = celestea.log.read_bytes()
    append(celestea.log, BAD)
    accept(celestea, file)
    celestea.log.write_bytes(BAD + sound)
    assert new(celestea, file) == [("syntax/bad-line", 1)]


def test_a_finding_follows_its_session_into_the_archive(celestea, file):
    session = celestea.add_session("old", [*turn(0, "old"), BAD])
    accept(celestea, file)
    (archive := celestea.path / "workspaces/app/archive").mkdir()
    session.rename(archive / "old")
    assert new(celestea, file) == []


def test_more_findings_than_are_listed_are_new(celestea, file):
    append(celestea.log, BAD * 120, b"{")
    accept(celestea, file)
    append(celestea.log, b"\n")
    assert new(celestea, file) == []
    append(celestea.log, BAD * 3)
    result = celestea.run("doctor", "--baseline", file, "--quiet")
    assert result.exit_code == 1
    assert "3 new findings" in result.stdout


def test_a_finding_in_a_json_file_stays_known_when_entries_come_before_it(celestea, file):
    settings = celestea.read("providers.json")
    sound = settings["providers"][0]
    settings["providers"] = [sound | {"name": 5}]
    celestea.write("providers.json", settings)
    assert accept(celestea, file).json["baseline"]["known"]
    settings["providers"].insert(0, sound | {"id": "first"})
    celestea.write("providers.json", settings)
    assert new(celestea, file) == []
    settings["providers"].append(sound | {"id": "last", "name": 6})
    celestea.write("providers.json", settings)
    assert [it["pointer"] for it in celestea.doctor("--baseline", file).json["findings"]] == ["/providers/2/name"]


def test_a_worse_severity_is_new(celestea, file):
    append(celestea.log, BAD)
    accept(celestea, file)
    file.write_text(file.read_text("utf-8").replace('"error"', '"warning"'))
    assert new(celestea, file) == [("syntax/bad-line", 9)]


def test_known_findings_are_still_fixed_and_a_dry_run_writes_nothing(celestea, file):
    append(celestea.log, BAD)
    accept(celestea, file, "--fix", "--dry-run")
    assert not file.exists()
    accept(celestea, file)
    result = celestea.doctor("--baseline", file, "--fix")
    assert (result.exit_code, [it["rule"] for it in result.json["fixed"]]) == (0, ["syntax/bad-line"])


@pytest.mark.posix("file modes")
def test_an_update_forgets_only_what_it_looked_for(celestea, cli, file, tmp_path):
    other = CodeLarkHome(tmp_path / "lark")
    other.write("data/channel-chats.json", "{")
    append(celestea.log, BAD)
    (celestea.path / "providers.json").chmod(0o644)
    accept(other, file)
    accept(celestea, file)
    before = json.loads(file.read_text("utf-8"))["findings"]
    accept(celestea, file, "--select", "link")
    accept(celestea, file, "--app", "celestea", "--ignore", "syntax")
    assert cli("doctor", celestea.path / "workspaces.json", "--baseline", file, "--update-baseline").exit_code == 0
    assert json.loads(file.read_text("utf-8"))["findings"] == before
    assert (new(celestea, file), new(other, file)) == ([], [])
    (celestea.path / "providers.json").chmod(0o600)
    accept(celestea, file)
    assert len(json.loads(file.read_text("utf-8"))["findings"]) == len(before) - 1


def test_the_file_is_private_and_holds_no_secret(celestea, file):
    celestea.add_session(API_KEY, [*turn(0, API_KEY), {"type": API_KEY}])
    celestea.write("workspaces.json", celestea.read("workspaces.json") | {"active_session": f"app/{API_KEY}x"})
    assert accept(celestea, file).json["baseline"]["known"] > 1
    assert API_KEY not in file.read_text("utf-8")
    assert stat.S_IMODE(file.stat().st_mode) == as_kept(0o600)
    assert new(celestea, file) == []
    file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    assert new(celestea, file) == []


def test_version_1_still_opens(celestea, file):
    append(celestea.log, BAD, {"type": "user_message", "text": 5})
    places = {"LOG": celestea.log, "HOME": celestea.path}

    def spelled(match):
        return json.dumps(str(places[match[1]] / match[2]))

    Home(file.parent).write(file, re.sub(r'"(LOG|HOME)/?([^"]*)"', spelled, VERSION_1))
    assert new(celestea, file) == [("state/session-vanished", None)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "cannot use"),
        ("[]", "does not have"),
        ('{"format": "celestea-baseline", "version": 3}', "newer celestea"),
        ('{"format": "celestea-baseline", "version": 1, "findings": [5], "homes": []}', "findings[0]"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_and_kept(celestea, file, content, cause):
    Home(file.parent).write(file, content)
    for extra in ([], ["--update-baseline"]):
        result = celestea.doctor("--baseline", file, *extra)
        assert (result.exit_code, file.read_text("utf-8")) == (3, content)
        assert cause in result.json["error"]["message"]


def test_each_option_needs_the_other_at_first(celestea, file):
    missing = celestea.doctor("--baseline", file)
    assert (missing.exit_code, "--update-baseline" in missing.stderr) == (3, True)
    assert celestea.doctor("--update-baseline").exit_code == 2


def test_another_apps_manifest(tmp_path, cli, file):
    home = Home(tmp_path / "jotter")
    log = home.write("notes.jsonl", BAD)
    notes = {"id": "j.notes", "title": "Notes", "format": "jsonl", "paths": ["{home}/notes.jsonl"]}
    app = {"id": "j", "name": "J", "roots": [{"name": "home", "candidates": [{"path": str(home.path)}]}]}
    manifest = home.write(tmp_path / "manifest.json", {"version": 1, "apps": [app | {"files": [notes]}]})
    command = ("doctor", "--json", "--manifest", manifest, "--baseline", file)
    assert cli(*command, "--update-baseline").json["baseline"]["accepted"] == 1
    append(log, BAD)
    assert cli(*command).finding("syntax/bad-line")["line"] == 2
    log.unlink()
    assert cli(*command).rules == {"state/home-vanished"}
