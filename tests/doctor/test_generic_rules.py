"""Each generic rule fires on its damage, and keeps quiet on the nearest healthy thing."""

import json
import os

import pytest

from celestea_cli.apps.base import declared_in
from celestea_cli.doctor import context
from celestea_cli.doctor.catalog import Selection
from celestea_cli.doctor.targets import find_targets
from celestea_cli.manifest.roots import Scope
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.findings import Rule
from tests.support.celestea import API_KEY, turn
from tests.support.homes import jsonl

LOG = "workspaces/app/sessions/main-1790000000.0/cli-main.jsonl"
META = LOG.replace("cli-main.jsonl", "session.json")
GOOD = jsonl(*turn(0))
ROW = b'{"type":"user_message","text":"%s"}\n'
BOM = b"\xef\xbb\xbf"


def nested(depth):
    return b'{"title":"t","extra":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


# rule: (file, content that fires it, severity, content that nearly does)
CONTENT = {
    "syntax/empty": ("prompts.json", " \n", "error", "{}"),
    "syntax/zeroed": ("prompts.json", b"\0" * 64, "error", '{"note": "\\u0000"}'),
    "syntax/malformed": (META, '{"extra": NaN}', "warning", '{"title": "NaN", "extra": 1e999}'),
    "syntax/bom": (LOG, BOM + GOOD, "error", GOOD + ROW % BOM),
    "syntax/utf-16": ("prompts.json", "{ }\n".encode("utf-16"), "error", '{"note": "中文"}'),
    "syntax/invalid-utf-8": (LOG, GOOD + ROW % "中文".encode("gbk"), "warning", GOOD + ROW % "中\ufffd".encode()),
    "syntax/lone-surrogate": (LOG, GOOD + ROW % rb"\ud83d", "warning", GOOD + ROW % rb"\ud83d\ude00 \\ud83d"),
    "syntax/torn-tail": (LOG, GOOD + b'{"type":"tool_res', "error", GOOD[:-1]),
    "syntax/bad-line": (LOG, b"  \n" + GOOD, "error", b"\n" + GOOD.replace(b"\n", b"\r\n\r\n")),
    "syntax/glued-records": (LOG, b'{"type":"us' + GOOD, "error", GOOD + ROW % rb"{\"type\":\"compaction_end\"}"),
    "syntax/no-final-newline": (LOG + ".1", jsonl(*turn(9))[:-1], "error", jsonl(*turn(9))),
    "state/not-checked": (META, nested(201), "warning", nested(200)),
    "schema/invalid": (LOG, GOOD + b'{"type":"user_message"}\n', "error", GOOD + ROW % "\u2028\x85".encode()),
    "schema/unknown-value": (LOG, GOOD + b'{"type":"new"}\n', "error", GOOD + (ROW % b'","new":"')),
    "security/key-in-log": (LOG, GOOD + ROW % API_KEY.encode(), "warning", GOOD + ROW % API_KEY[:-1].encode()),
    "state/temp-file": ("workspaces.json.tmp", "{", "note", None),
}
OTHERS = {"state/missing-file", "syntax/unreadable", "security/open-mode", "link/other-home", "schema/unknown-key"}
OTHERS |= {"state/unfinished-operation", "state/damaged-journal"}  # Fired by the tests of the store.
OTHERS.add("schema/key-case")  # Fired in tests/variants.
OTHERS.add("syntax/windows-path")  # Needs a TOML file, so it is fired by the tests of Reasonix.
OTHERS |= {"state/session-shrunk", "state/session-vanished", "state/home-vanished"}  # By those of the baseline.
OTHERS |= {"state/entry-vanished", "state/rows-vanished"}
OTHERS.add("state/conflict-copy")  # Fired by each app's tests of restoring.
GENERIC = {rule.id for rule in declared_in("celestea_cli.model.generic_rules", Rule)}


def test_no_generic_rule_is_left_out():
    assert set(CONTENT) | OTHERS == GENERIC


def test_a_healthy_home_has_no_finding(celestea):
    result = celestea.doctor()
    assert (result.exit_code, result.json["findings"], result.json["files_checked"]) == (0, [], 3)


@pytest.mark.parametrize("rule", CONTENT)
def test_damage_fires_its_rule_and_no_other(celestea, rule):
    name, content, severity, _ = CONTENT[rule]
    path = celestea.write(name, content)
    result = celestea.doctor()
    finding = result.finding(rule)
    assert result.rules & GENERIC == {rule}
    assert finding["path"] == str(path)
    assert finding["severity"] == severity
    assert result.exit_code == (finding["severity"] == "error" or rule == "state/not-checked")


@pytest.mark.parametrize("rule", CONTENT)
def test_a_near_miss_fires_nothing(celestea, rule):
    name, _, _, content = CONTENT[rule]
    celestea.write(name if content else "notes.tmp", content or "mine")
    assert not celestea.doctor().rules & GENERIC


@pytest.mark.posix("symlinks")
def test_a_dangling_symlink_is_missing_and_a_live_one_is_read(celestea, tmp_path):
    (celestea.path / "prompts.json").symlink_to(tmp_path / "elsewhere.json")
    assert "symlink" in celestea.doctor().finding("state/missing-file")["message"]
    (tmp_path / "elsewhere.json").write_text("{}")
    assert not celestea.doctor().rules


@pytest.mark.parametrize(
    "make", [os.mkdir, pytest.param(lambda path: os.mkfifo(path), marks=pytest.mark.posix("named pipes"))]
)
@pytest.mark.parametrize("name", ["workspaces.json", "providers.json", "usage-ledger.jsonl", "worker-registry.tsv"])
def test_an_unreadable_file_is_not_empty_and_hides_no_other(celestea, name, make):
    (celestea.path / name).unlink(missing_ok=True)
    make(celestea.path / name)
    celestea.write(LOG, GOOD + b"{")
    result = celestea.doctor()
    assert result.finding("syntax/unreadable")["path"] == str(celestea.path / name)
    assert result.rules & GENERIC == {"syntax/unreadable", "syntax/torn-tail"}


@pytest.mark.posix("file modes")
@pytest.mark.parametrize(("mode", "fires"), [(0o644, True), (0o620, True), (0o400, False), (0o700, False)])
def test_a_secret_file_must_be_closed_to_others(celestea, mode, fires):
    (celestea.path / "providers.json").chmod(mode)
    assert ("security/open-mode" in celestea.doctor().rules) is fires


def test_a_second_home_is_reported_only_if_it_holds_data(celestea, cli, machine, monkeypatch):
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    other = machine / "user" / ".celestea"
    other.mkdir()
    assert not cli("doctor", "--json").rules
    (other / "workspaces.json").write_text("{}")
    assert cli("doctor", "--json").finding("link/other-home")["path"] == str(other)


@pytest.mark.parametrize("bad", [b"\0" * 40 + b"\n", b'{"type":"tool\n', b'{"type":"new"}\n', b"7\n", b"[]\n"])
def test_a_bad_line_counts_the_good_records_after_it(celestea, bad):
    celestea.write(LOG, GOOD + bad + jsonl(*turn(1), b"\n", b"junk\n", *turn(2)))
    first, second = celestea.doctor("--select", "syntax,schema").json["findings"]
    assert (first["line"], first["offset"], second["line"]) == (5, len(GOOD), 11)
    assert "destroying 8 good records" in first["message"]
    assert "destroying" not in second["message"]


def test_a_bom_puts_every_record_at_risk_and_a_torn_tail_none(celestea):
    celestea.write(LOG, BOM + GOOD)
    assert "destroying 4 good records" in celestea.doctor().finding("syntax/bom")["message"]
    celestea.write(LOG, GOOD + (ROW % "中".encode())[:-4])
    assert "destroying" not in celestea.doctor().finding("syntax/torn-tail")["message"]


def test_a_row_from_a_newer_app_gets_no_fix_but_a_known_mistake_does(celestea):
    celestea.write(LOG, jsonl(*({"type": "turn_end", "id": "t", "outcome": word} for word in ("paused", "error"))))
    result = celestea.doctor()
    newer, invalid = result.finding("schema/unknown-value"), result.finding("schema/invalid")
    assert (newer["line"], newer["fix"], invalid["line"], invalid["fix"]) == (1, None, 2, "unsafe")
    assert "newer app" in newer["message"]
    assert "newer app" not in invalid["message"]


def test_malformed_json_has_a_place_a_cause_and_its_spare(celestea):
    celestea.write("workspaces.json.tmp", celestea.read("workspaces.json"))
    celestea.write("workspaces.json", '{\n  "workspaces": [] // none\n}')
    finding = celestea.doctor().finding("syntax/malformed")
    assert (finding["line"], finding["column"], finding["fix"]) == (2, 20, "unsafe")
    assert "comment" in finding["message"]
    assert "workspaces.json.tmp" in finding["hint"]


def test_a_key_is_found_across_the_seam_of_two_blocks(celestea):
    celestea.write(LOG, ROW % (b"x" * ((1 << 18) - 40) + API_KEY.encode()))
    assert celestea.doctor().finding("security/key-in-log")["line"] == 1


@pytest.mark.parametrize(
    ("depth", "rules"), [(200, set()), (201, {"state/not-checked"}), (100_000, {"state/not-checked"})]
)
@pytest.mark.parametrize("name", [LOG, META])
def test_the_depth_limit_is_exact_and_never_damage(celestea, name, depth, rules):
    celestea.write(name, b'{"type":"user_message","text":"",' + nested(depth)[1:] + b"\n")
    result = celestea.doctor()
    assert (result.rules, result.exit_code) == (rules, 1 if rules else 0)
    assert not any(finding["fix"] for finding in result.json["findings"])


def test_a_deep_value_in_the_wrong_place_is_still_explained(celestea):
    celestea.write(LOG, b'{"type":"user_message","text":' + b"[" * 199 + b"]" * 199 + b"}\n")
    assert celestea.doctor().finding("schema/invalid")["pointer"] == "/text"


@pytest.mark.parametrize("number", ["1e999", "-1e999", "9" * 30, "9" * 300, "9" * 5000])
def test_a_huge_number_is_judged_like_any_other(celestea, number):
    row = '{"type":"user_question","id":"q-1","questions":[],"timeout_ms":%s}\n{"type":"user_message","text":%s}\n'
    celestea.write(LOG, row % (number, number))
    (finding,) = celestea.doctor().json["findings"]
    assert (finding["rule"], finding["line"]) == ("schema/invalid", 2)


def test_past_the_size_limit_the_rest_is_still_checked(celestea):
    os.truncate(celestea.write(META, "{"), (128 << 20) + 1)
    with celestea.write(LOG, GOOD + b"{").open("r+b") as log:
        log.seek(129 << 20)
        log.write(b"\njunk\n")
    found = celestea.doctor("--select", "syntax,not-checked").json["findings"]
    assert [(it["rule"], it["line"], it["fix"]) for it in found] == [
        ("syntax/bad-line", 6, "safe"),
        ("state/not-checked", 5, None),
        ("state/not-checked", None, None),
    ]


def test_a_schema_finding_names_its_line_and_pointer(celestea):
    celestea.write(META, json.dumps({"标题": "中文", "title": 7}, indent=2, ensure_ascii=False))
    finding = celestea.doctor().finding("schema/invalid")
    assert (finding["line"], finding["pointer"]) == (3, "/title")


def test_only_a_closed_format_has_unknown_keys(cli):
    def check(**extra):
        frame = "event: text\ndata: " + json.dumps({"turn": 1, "seq": 1, "payload": {"delta": ""}, **extra}) + "\n\n"
        return cli("doctor", "-", "--as", "celestea.event-stream", "--json", stdin=frame)

    assert check(sesion="s").finding("schema/unknown-key")["pointer"] == "/data/sesion"
    assert not check(session="s").rules


def test_a_missing_key_that_may_hold_anything_is_reported(celestea):
    celestea.write(LOG, jsonl({"type": "tool_call", "id": "c", "name": "run"}))
    assert celestea.doctor().finding("schema/invalid")["pointer"] == "/args"


def test_a_check_that_fails_on_one_file_hides_no_other(celestea, monkeypatch):
    celestea.write(LOG, "junk\n")
    paths = [celestea.path / "workspaces.json", celestea.log]
    (target,) = find_targets(load_manifest().apps, Scope(app="celestea"), paths, None)
    monkeypatch.setattr(context, "check_document", lambda *_: 1 / 0)
    findings, *_ = context.inspect(context.Unit(target.home, Selection(), None, target.found.files))
    assert [(it.rule, it.path) for it in findings] == [("state/not-checked", paths[0]), ("syntax/bad-line", paths[1])]
