"""Things that go wrong in real homes, each followed through the command line."""

import socket
import time
from types import SimpleNamespace

import pytest

from celestea_cli.formats.lines import line_blocks
from tests.support.celestea import turn
from tests.support.codelark import SESSIONS, CodeLarkHome
from tests.support.homes import jsonl, snapshot
from tests.support.plans import other_process
from tests.support.reasonix import ReasonixHome, chat
from tests.variants.homes import HOMES, LEDGER_ROW

LEDGER = "usage-ledger.jsonl"


def totals(home):
    return home.run("ledger", "sum", "--json").json["totals"]


def test_a_bad_line_gives_its_place_the_records_at_risk_and_the_urge_to_repair_first(celestea, cli):
    before = jsonl(*turn(0))
    celestea.write(celestea.log, before + b"\0\0\0\n" + jsonl(*turn(1)))
    finding = celestea.doctor().finding("syntax/bad-line")
    assert (finding["severity"], finding["line"], finding["offset"]) == ("error", 5, len(before))
    assert "4 good records" in finding["message"]
    assert finding["hint"].startswith("quit the app, then run `celestea doctor --fix")
    assert finding["hint"].endswith("before opening it again")
    assert "before the app starts" in " ".join(cli("explain", finding["rule"]).stdout.split())


def test_a_log_that_ends_inside_a_character_loses_only_the_fragment(celestea):
    whole = celestea.log.read_bytes()
    celestea.write(celestea.log, whole + '{"type":"user_message","text":"简'.encode()[:-1])
    assert celestea.doctor().rules == {"syntax/torn-tail"}
    celestea.doctor("--fix")
    assert celestea.log.read_bytes() == whole


def test_a_record_glued_to_a_torn_one_in_the_audit_log_is_kept(tmp_path):
    home = CodeLarkHome(tmp_path)
    entry = {"id": "a", "channelType": "feishu", "chatId": "c", "direction": "inbound", "messageId": "m"}
    entry |= {"summary": "hello", "createdAt": "2026-05-28T09:00:00.000Z"}
    audit = home.write("data/audit.jsonl", jsonl(b'{"id":"b","chatId":17', entry))
    home.doctor("--fix")
    assert audit.read_bytes() == jsonl(entry)


@pytest.mark.parametrize("content", [b"", b"\0" * 64, b'{"workspaces": [{"pa'])
def test_a_broken_store_is_neither_emptied_nor_moved_away(celestea, tmp_path, content):
    for home, name in ((celestea, "workspaces.json"), (CodeLarkHome(tmp_path / "codelark"), SESSIONS)):
        path = home.write(name, content)
        assert home.doctor("--fix", "--unsafe").exit_code == 1
        assert path.read_bytes() == content


def test_unicode_line_separators_are_text(celestea):
    text = "a\u2028b\u2029c\x85d"
    celestea.write(celestea.log, jsonl(*turn(0, text)))
    assert celestea.doctor().rules == set()
    assert celestea.run("sessions", "show", "app/main", "--json").json["messages"][0]["content"] == text


def test_a_log_past_the_replay_limit_is_still_exported(tmp_path, monkeypatch):
    monkeypatch.setattr("celestea_cli.apps.reasonix.checks.transcripts.MOST_BYTES", 100)
    home = ReasonixHome(tmp_path)
    messages = chat("first", "last words")
    home.add_transcript("long", log=[{"schema_version": 1, "type": "replace", "messages": messages}])
    assert home.doctor().finding("state/replay-limit")["severity"] == "error"
    assert "last words" in home.run("sessions", "export", "long").stdout


def test_cached_tokens_are_part_of_the_prompt(celestea):
    celestea.write(LEDGER, jsonl(LEDGER_ROW | {"usage": LEDGER_ROW["usage"] | {"cache_read": 400}}))
    tokens = totals(celestea)["tokens"]
    assert (tokens["prompt_tokens"], tokens["total_tokens"], tokens["cache_read"]) == (10**6, 10**6, 400)


def test_rows_of_a_deleted_session_count_at_their_own_price(celestea):
    celestea.write("pricing.json", {"currency": "USD", "models": {"small": {"in": 50, "out": 50}}})
    loose = LEDGER_ROW | {"session": "gone/long-ago", "turn": None, "turn_id": None}
    celestea.write(LEDGER, jsonl(loose, loose))
    assert {currency: cost["total"] for currency, cost in totals(celestea)["cost"].items()} == {"CNY": 2}


def test_a_leftover_lock_file_stops_nothing_and_is_never_deleted(tmp_path):
    home = ReasonixHome(tmp_path)
    path = home.add_transcript("talk", [*chat("hello"), b'{"role":"assi'])
    locks = [home.write(f"{path}{ending}", b"") for ending in (".lock", ".lease.lock")]
    assert home.doctor("--fix", "--unsafe").exit_code == 0
    assert home.run("migrate", "v4-to-v5").exit_code == 0
    assert all(lock.exists() for lock in locks)


def test_a_workers_host_is_a_session_and_not_another_machine(celestea):
    lease = f"lease={2**31 - 1}@{int(time.time()) - 3600}"
    table = celestea.write(
        "worker-registry.tsv", f"w\t2026-09-01_00:00:00Z\tRUNNING\thost=app/other colour=red {lease}\n"
    )
    assert "state/stale-worker" in celestea.doctor().rules
    celestea.run("registry", "gc")
    assert "\tFAILED\thost=app/other colour=red " in table.read_text("utf-8")


def test_a_fix_expands_no_variable_and_keeps_unknown_keys(celestea, monkeypatch):
    monkeypatch.setenv("TOOLS", "/opt/tools")
    text = '{"mine": 1.0,\r\n "servers": {"files": {"command": "${TOOLS}/serve ~/$TOOLS"}}}'
    path = celestea.write("mcp.json", text.encode("utf-8-sig"))
    celestea.doctor("--fix")
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize("app", HOMES)
def test_no_reading_command_writes_or_opens_a_socket(tmp_path, monkeypatch, app):
    build, _, commands = HOMES[app]
    home = build(tmp_path / "home")
    monkeypatch.setattr(socket, "socket", lambda *args, **options: pytest.fail("a socket was opened"))
    before = snapshot(home.path)
    for command in ("doctor", "doctor --fix --unsafe --dry-run", "paths", *commands):
        assert home.run(*command.split()).exit_code == home.run(*command.split(), "--json").exit_code
    assert snapshot(home.path) == before


def test_healthy_findings_busy_and_nothing_found_have_their_own_status_in_json_too(celestea, cli):
    def statuses(run, *args):
        return {run("doctor", *args).exit_code, run("doctor", *args, "--json").exit_code}

    assert statuses(celestea.run) == {0}
    celestea.write(celestea.log, jsonl(b"junk\n", *turn(0)))
    assert statuses(celestea.run) == {1}
    with other_process(f"log = open({str(celestea.log)!r}, 'ab')"):
        assert statuses(celestea.run, "--fix") == {4}
    assert statuses(cli) == {3}


def test_a_log_that_is_still_growing_is_not_torn(celestea, monkeypatch):
    celestea.write(celestea.log, jsonl(*turn(0), b'{"type":"turn_st'))
    assert celestea.doctor().rules == {"syntax/torn-tail"}

    def read_while_the_app_writes(text):
        for block in list(line_blocks(text)):
            with celestea.log.open("ab") as log:
                log.write(b"a")
            yield block

    monkeypatch.setattr("celestea_cli.doctor.checks.logs.line_blocks", read_while_the_app_writes)
    assert celestea.doctor().rules == set()


def test_on_windows_the_reasonix_home_is_under_appdata(cli, tmp_path, monkeypatch):
    used = ReasonixHome(tmp_path / "reasonix")
    used.add_v5("talk", chat("hello"))
    monkeypatch.setenv("APPDATA", str(tmp_path))
    monkeypatch.setattr("celestea_cli.manifest.roots.sys", SimpleNamespace(platform="linux"))
    assert cli("doctor").exit_code == 3
    monkeypatch.setattr("celestea_cli.manifest.roots.sys", SimpleNamespace(platform="win32"))
    assert {root["path"] for root in cli("doctor", "--json").json["roots"]} == {str(used.path)}
