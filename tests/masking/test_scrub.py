"""`secrets scrub` leaves no secret in a home, changes nothing else, and says what it could not reach."""

import gzip
import json
import os
import re
import shutil
from base64 import b64decode
from pathlib import Path
from urllib.parse import quote

import pytest
import zstandard

from tests.support.celestea import CelesteaHome, turn
from tests.support.command import run_cli
from tests.support.harness import prove_repair
from tests.support.homes import Home, snapshot
from tests.support.reasonix import ReasonixHome, ask_oracle, chat, compact, sha
from tests.support.upgrade import UpgradeHome

KEY = "sk-9fK2mQ7xL4pZ8vB1nC6dT3"
ODD = 'p@ss/wo"rd\\é&1+.* 😀x'
SCRUB = ("secrets", "scrub")
LEAK = "security/key-in-log"


def holders(folder, secret=KEY):
    """The names of the files that hold a secret, found without the product's own search."""
    found = set()
    for path in filter(Path.is_file, folder.rglob("*")):
        texts = [path.read_bytes()]
        for body in texts[0].split(zstandard.FRAME_HEADER)[1:]:
            try:
                texts.append(zstandard.ZstdDecompressor().decompressobj().decompress(zstandard.FRAME_HEADER + body))
            except zstandard.ZstdError:
                continue
        texts += [b64decode(it) for text in texts for it in re.findall(rb'"payload":"([^"]+)"', text)]
        if any(secret.encode() in text.replace(b"\0", b"") for text in texts):
            found.add(path.name)
    return found


def reasons(result):
    return {Path(row["path"]).name: row["reason"] for row in result.json["remaining"]}


@pytest.fixture
def home(tmp_path):
    home = CelesteaHome(tmp_path / "home")
    row = {"id": "p", "base_url": "https://p.example", "request_format": "responses", "api_key": KEY}
    home.write("providers.json", {"providers": [row]}, 0o600)
    return home


@pytest.fixture
def reasonix(tmp_path):
    home = UpgradeHome(tmp_path / "reasonix")
    home.write(".env", f"DEEPSEEK_API_KEY={KEY}\n", 0o600)
    return home


def log_in(home):
    return next(home.path.rglob("*-1.0/cli-main.jsonl"))


def test_only_the_key_changes_and_the_settings_keep_it(home):
    home.add_session("chat-1.0", turn(0, f"use {KEY} now", f"{KEY}{KEY}\n{KEY}"))
    log = log_in(home)
    os.utime(log, (1_700_000_000,) * 2)
    expected = log.read_bytes().replace(KEY.encode(), b"[masked]")

    def check():
        assert (log.read_bytes(), log.stat().st_mtime) == (expected, 1_700_000_000)
        assert holders(home.path) == {"providers.json"}

    prove_repair(home, LEAK, SCRUB, check=check)


@pytest.mark.parametrize(
    "spell",
    [
        str,
        json.dumps,
        lambda text: json.dumps(json.dumps(text, ensure_ascii=False)),
        lambda text: quote(text, safe=""),
        lambda text: "".join(f"%{byte:02X}" for byte in text.encode()),
    ],
)
@pytest.mark.parametrize("secret", [ODD, "old-key-0a1b2c3d4e"])
def test_a_line_of_input_is_replaced_in_every_spelling_and_never_shown(home, secret, spell):
    home.add_session("chat-1.0", turn(0, f"a {spell(secret)} b"))
    preview = home.run(*SCRUB, "--stdin", "--dry-run", stdin=secret)
    result = home.run(*SCRUB, "--stdin", stdin=f"\ufeff{secret}\r\n\r\n")
    assert result.exit_code == 0
    mask = spell("MASK").replace("%4D%41%53%4B", "MASK").replace("MASK", "[masked]")
    assert f"a {mask} b" in [json.loads(line).get("text") for line in log_in(home).read_bytes().splitlines()]
    assert secret[:9] not in preview.stdout + result.stdout + run_cli("history", "--json").stdout


@pytest.mark.parametrize("line", ["short", "assistant", "tool_call", "[masked]", ""])
def test_a_line_that_would_damage_the_data_is_refused(home, line):
    assert home.run(*SCRUB, "--stdin", stdin=line).exit_code == 2


def test_an_escape_or_a_number_is_not_broken(home):
    home.add_session("chat-1.0", [*turn(0, "a\nq7w8e9r0t"), {"type": "assistant_message", "text": "", "n": 1234567890}])
    result = home.run(*SCRUB, "--stdin", "--json", stdin="nq7w8e9r0t\n1234567890")
    assert [json.loads(line) for line in log_in(home).read_bytes().splitlines()][-1]["n"] == 1234567890
    assert (result.exit_code, "cli-main.jsonl" in reasons(result)) == (1, True)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "utf-8-sig"])
def test_a_file_keeps_its_encoding(home, encoding):
    note = home.write("worker-results/report.md", f"line 😀\r\nkey {KEY}\r\n{KEY}".encode(encoding))
    assert "73 00" not in home.run(*SCRUB, "--dry-run").stdout
    assert home.run(*SCRUB).exit_code == 0
    assert note.read_bytes() == "line 😀\r\nkey [masked]\r\n[masked]".encode(encoding)


@pytest.mark.posix("symlinks")
def test_names_links_and_binary_files_are_listed_and_left(home, tmp_path):
    home.add_session(f"{KEY}-1.0", turn(0, KEY))
    sidecar = home.write(log_in(home).with_name("notes.json"), {"session": f"app/{KEY}-1.0"})
    home.write("worker-results/shot.png", b"\x89PNG\r\n\x1a\n\0\0" + KEY.encode())
    home.write("worker-results/old.log.gz", gzip.compress(f"{KEY}\n".encode() * 9))
    outside = Home(tmp_path).write("outside.txt", KEY)
    (home.path / "worker-results/link").symlink_to(outside)
    (home.path / "worker-results/settings").symlink_to(home.path / "providers.json")
    result = home.run(*SCRUB, "--json")
    assert {"[masked]-1.0", "shot.png", "old.log.gz", "link", sidecar.name} < reasons(result).keys()
    assert holders(home.path) == {"providers.json", "settings", "link", "shot.png", sidecar.name}
    assert (result.exit_code, KEY in result.stdout) == (1, False)


def test_an_unknown_text_is_scrubbed_unless_it_may_need_the_key(home):
    meant = ["start.sh", "prod.env", "old/providers.json", ".tool/token", "checkout/main.c", "checkout/.git/config"]
    for name in ("my-notes.txt", "nohup.out", "debug/request.json", *meant):
        home.write(name, json.dumps(KEY))
    before = snapshot(home.path)
    preview = home.run(*SCRUB, "--dry-run")
    assert (KEY in preview.stdout, snapshot(home.path)) == (False, before)
    result = home.run(*SCRUB, "--json")
    assert holders(home.path) == {Path(name).name for name in meant} < reasons(result).keys()
    assert (result.exit_code, (home.path / "nohup.out").read_text("utf-8")) == (0, '"[masked]"')
    assert (home.run("undo").exit_code, snapshot(home.path)) == (0, before)


def test_a_baseline_and_a_backup_see_no_loss(home, reasonix, tmp_path):
    home.add_session("chat-1.0", [*turn(0, KEY), *turn(1, "more", KEY)])
    reasonix.add_store("s1", chat(KEY, "noted", "more", KEY + "x" * 70_000))
    reasonix.add_transcript("t1", chat(KEY, "noted"))
    for it in (home, reasonix):
        baseline = ("doctor", "--baseline", tmp_path / f"{it.path.name}.json")
        it.run(*baseline, "--update-baseline")
        it.run("backup", "create")
        assert it.run(*SCRUB).exit_code == 0
        assert [row for row in it.run(*baseline, "--json").json["findings"] if row["severity"] != "note"] == []
        assert it.run(*baseline, "--update-baseline").exit_code == 0
        assert it.run("sessions", "restore", "--all", "--json").json["changes"] == []
        assert holders(it.path) <= {"providers.json", ".env"}


def test_a_turn_that_is_lost_after_a_scrub_still_comes_back(home):
    home.add_session("chat-1.0", [*turn(0, KEY), *turn(1, "more")])
    home.run("backup", "create")
    home.run(*SCRUB)
    scrubbed = log_in(home).read_bytes()
    log_in(home).write_bytes(b"".join(scrubbed.splitlines(keepends=True)[:4]))
    home.run("sessions", "restore", "--all")
    assert log_in(home).read_bytes() == scrubbed


def test_a_scrubbed_ledger_row_counts_once(demo_home):
    ledger = demo_home / "usage-ledger.jsonl"
    ledger.write_bytes(re.sub(rb'("model": ?")', rb"\1" + KEY.encode(), ledger.read_bytes()))
    assert run_cli("ledger", "archive").exit_code == 0
    before = run_cli("ledger", "sum", "--json").json["totals"]
    assert any("ledger archive" in it for it in reasons(run_cli(*SCRUB, "--stdin", "--json", stdin=KEY)).values())
    assert run_cli("ledger", "sum", "--json").json["totals"] == before
    run_cli("ledger", "archive")
    assert run_cli("ledger", "sum", "--json").json["totals"] == before


def test_digests_and_derived_ids_follow_the_text(reasonix):
    def build(home, text):
        said = [{"role": "user", "content": text}, {"role": "assistant", "content": "ok"}]
        digest = sha(b"".join(compact(it) + b"\n" for it in said))
        path = home.add_transcript("t1", said, meta={"content_digest": digest})
        home.add_v3("t1", home.run("sessions", "show", path, "--json").json["messages"])
        files = (path.with_name("t1.jsonl.meta"), home.path / "sessions-v3/t1/events.jsonl")
        return lambda: [re.findall(r'"(?:id|content_digest)": ?"(\w+)"', it.read_text("utf-8")) for it in files]

    marks, expected = build(reasonix, KEY), build(ReasonixHome(reasonix.path.with_name("clean")), "[masked]")
    assert marks() != expected()
    assert reasonix.run(*SCRUB).exit_code == 0
    assert marks() == expected()


def test_our_own_copies_are_listed_until_their_commands_have_run(reasonix):
    reasonix.add_store("s1", chat(KEY, "noted"))
    assert reasonix.run("backup", "create").exit_code == 0
    result = reasonix.run(*SCRUB, "--json")
    assert (result.exit_code, len(reasons(result))) == (0, 2)
    for reason in reasons(reasonix.run(*SCRUB, "--json")).values():
        for command in re.findall("`celestea (.*?)`", reason):
            assert run_cli(*command.split()).exit_code == 0
    assert reasons(reasonix.run(*SCRUB, "--json")) == {}
    assert holders(Path(os.environ["CELESTEA_CLI_STATE_DIR"])) <= {".env"}


def test_imported_sources_stay_recognised(reasonix):
    said = chat(f"use {KEY}", "x" * 70_000 + KEY, "thanks", "welcome")
    reasonix.add_store("s1", said)
    reasonix.add_v3("s3", said[:1])
    reasonix.add_transcript("plain", [{"role": "user", "content": KEY}, {"role": "assistant", "content": "ok"}])
    reasonix.add_dag("tree", [KEY, "yes"])
    assert reasonix.run("migrate", "v4-to-v5").exit_code == 0

    def check():
        assert holders(reasonix.path) == {".env"}
        assert "legacy/not-in-v5" not in reasonix.run("doctor", "--json").rules
        rows = reasonix.run("migrate", "v4-to-v5", "--dry-run", "--json").json["sources"]
        assert [row["outcome"] for row in rows] == ["unchanged"] * 4

    prove_repair(reasonix, LEAK, SCRUB, check=check)


def cached_home(shared, tmp_path):
    shutil.copytree(shared / "samples/with-caches", tmp_path / "cached")
    (tmp_path / "cached/expected.json").unlink()
    return Home(tmp_path / "cached"), next(tmp_path.glob("cached/projects/*/sessions-v4/4e42*"))


def test_a_cache_that_is_ahead_of_its_log_stays_until_its_turns_are_back(shared, tmp_path):
    home, store = cached_home(shared, tmp_path)
    os.truncate(store / "events.frames", (store / "events.frames").stat().st_size // 2)
    before, secret = snapshot(store.parent), "growing in my beds"
    result = home.run(*SCRUB, "--stdin", "--json", stdin=secret)
    assert (result.exit_code, snapshot(store.parent)) == (1, before)
    assert "doctor" in reasons(result)["recent-v1.json"]
    home.run("doctor", "--fix")
    assert home.run(*SCRUB, "--stdin", stdin=secret).exit_code == 0
    assert holders(home.path, secret) == set()


@pytest.mark.parametrize("is_in_an_object", [False, True])
def test_a_deleted_sessions_cache_keeps_its_messages_without_the_secret(shared, tmp_path, is_in_an_object):
    home, store = cached_home(shared, tmp_path)
    long_reply = json.loads(next(store.parent.glob(".content-v1/objects/*/*/*[0-9a-f]")).read_bytes())["content"]
    secret = re.search(r"\w[\w ]{18}\w", long_reply[5000:])[0] if is_in_an_object else "growing in my beds"
    shutil.rmtree(store)
    before = json.dumps(home.run("sessions", "show", store.name, "--json").json["messages"])
    assert secret in before
    assert home.run(*SCRUB, "--stdin", stdin=secret).exit_code == 0
    assert holders(home.path, secret) == set()
    after = json.dumps(home.run("sessions", "show", store.name, "--json").json["messages"])
    assert after == before.replace(secret, "[masked]")


def test_the_real_app_continues_a_scrubbed_store(shared, tmp_path):
    home, store = cached_home(shared, tmp_path)
    long_reply = json.loads(next(store.parent.glob(".content-v1/objects/*/*/*[0-9a-f]")).read_bytes())["content"]
    secrets = ["growing in my beds", re.search(r"\w[\w ]{18}\w", long_reply[5000:])[0]]
    expected = json.dumps(ask_oracle(shared, store)["conversation"])
    assert home.run(*SCRUB, "--stdin", stdin="\n".join(secrets)).exit_code == 0
    for secret in secrets:
        assert holders(home.path, secret) == set()
        expected = expected.replace(secret, "[masked]")
    assert json.dumps(ask_oracle(shared, store)["conversation"]) == expected


@pytest.mark.parametrize("sample", ["jsonl-plain", "schema1-replay", "dag-heads", "paired-equal"])
def test_the_real_app_continues_a_scrubbed_transcript(shared, tmp_path, sample):
    home = ReasonixHome(tmp_path / "old")
    shutil.copytree(shared / "samples/reasonix-built" / sample, home.path, dirs_exist_ok=True)
    transcript = min(home.path.rglob("sessions/*.jsonl"), key=lambda path: len(path.name))
    messages = home.run("sessions", "show", transcript, "--json").json["messages"]
    secret = next(it["content"] for it in messages if len(it.get("content", "")) > 12).splitlines()[0]
    rules = home.run("doctor", "--json").rules
    assert home.run(*SCRUB, "--stdin", stdin=secret).exit_code == 0
    assert home.run("doctor", "--json").rules == rules
    assert "[masked]" in json.dumps(ask_oracle(shared, transcript)["history"])


def test_the_real_app_reads_a_scrubbed_content_object(shared, reasonix):
    reasonix.add_store("s1", chat("hello", KEY + "x" * 70_000))
    assert reasonix.run(*SCRUB).exit_code == 0
    seen = ask_oracle(shared, reasonix.path / "sessions-v4/s1")
    assert seen["history"][-1]["content"] == "[masked]" + "x" * 70_000
