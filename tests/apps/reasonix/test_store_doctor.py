"""Doctor on session folders."""

import codecs
import json
import os
import shutil

import portalocker
import pytest

from celestea_cli.apps.reasonix.formats.stores import frames
from tests.support.harness import prove_repair
from tests.support.reasonix import (
    ReasonixHome,
    ask_oracle,
    chat,
    commit_frames,
    copy_sample,
    frame,
    one_commit_each,
    said,
)

TEXTS = ["one", "two", "three", "four"]
COMMITS = list(commit_frames(one_commit_each(chat(*TEXTS))))
LOG = b"".join(COMMITS)
SECOND, LAST = len(COMMITS[0]), len(LOG) - len(COMMITS[-1])
LARGE = ["one", "long " * 20_000]
OURS = ("--select", "syntax,schema,state/missing-file,state/not-checked")


def put(offset, new, data=LOG):
    return data[:offset] + new + data[offset + len(new) :]


MENDABLE = {
    "magic": (put(SECOND, b"Q"), "syntax/bad-frame", 4),
    "magic like UTF-16": (put(0, codecs.BOM_UTF16_LE), "syntax/bad-frame", 4),
    "length past the end": (put(SECOND + 5, b"\x10"), "syntax/false-tail", 4),
    "length of the last frame": (put(LOG.rindex(b"RX4F") + 5, b"\x10"), "syntax/false-tail", 4),
    "short length": (put(SECOND + 7, b"\x10"), "syntax/bad-frame", 4),
    "decoded length": (put(SECOND + 8, b"\x7f"), "syntax/bad-frame", 4),
    "torn": (LOG[:-9], "syntax/torn-tail", 3),
    "magic, then torn": (put(LAST - len(COMMITS[2]), b"Q")[:-9], "syntax/bad-frame", 3),
}


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "reasonix")


def with_log(home, data):
    folder = home.add_store("s1")
    home.write(folder / "events.frames", data)
    return folder


def found(home, *paths):
    """`home` is checked whole unless it is the `cli` fixture, with paths."""
    result = home("doctor", *paths, *OURS, "--json") if paths else home.run("doctor", *OURS, "--json")
    return result.json["findings"]


def only(home, *paths):
    (finding,) = found(home, *paths)
    return finding


def change(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | fields))


def test_every_generation_is_healthy(home):
    home.add_store("large", chat(*LARGE))
    home.add_store("empty")
    home.add_store("draft", chat("a"), storageRevision=0, extra=1)
    home.add_v5("five", chat("a"))
    home.add_v3("three", chat("a"))
    (home.add_v3("no-log") / "events.jsonl").unlink()
    home.write("sessions-v4/large/writer.lock", b"")
    home.write("sessions-v4/.content-v1/objects/aa/aa/" + "a" * 64, b"unreferenced")
    home.write("sessions-v4/migration-map.json", {"schemaVersion": 4, "entries": None})
    assert found(home) == []


@pytest.mark.parametrize(
    "name", ["run-basic", "large-content", "serve-forks", "tui-compaction", "acp-and-crashes", "legacy-conversion"]
)
def test_real_homes_are_healthy(shared, tmp_path, name):
    assert found(copy_sample(shared, f"reasonix/{name}", tmp_path / "copy")[0]) == []


@pytest.mark.parametrize("name", MENDABLE)
def test_log_is_mended(home, name):
    data, rule, kept = MENDABLE[name]
    log = with_log(home, data) / "events.frames"
    mtime = log.stat().st_mtime_ns

    def check():
        assert (log.read_bytes(), log.stat().st_mtime_ns) == (b"".join(COMMITS[:kept]), mtime)

    prove_repair(home, rule, check=check)


def texts_seen(shared, folder):
    return [row["text"] for row in ask_oracle(shared, folder)["conversation"]]


@pytest.mark.parametrize("name", ["magic like UTF-16", "length past the end", "decoded length", "torn"])
def test_the_app_opens_a_mended_log(shared, home, name):
    data, _, kept = MENDABLE[name]
    folder = with_log(home, data)
    assert home.run("doctor", "--fix").exit_code == 0
    assert texts_seen(shared, folder) == TEXTS[:kept]


def test_the_app_opens_a_rebuilt_index(shared, home):
    folder = home.add_store("s1", chat(*LARGE))
    shutil.rmtree(folder.parent / ".content-v1/indexes")
    assert home.run("doctor", "--fix").exit_code == 0
    assert [text.strip() for text in texts_seen(shared, folder)] == [text.strip() for text in LARGE]


def test_false_tail_says_what_is_at_stake_and_previews_in_hex(home):
    with_log(home, MENDABLE["length past the end"][0])
    finding = only(home)
    assert (finding["offset"], finding["severity"]) == (SECOND, "error")
    assert "2 later commits with 2 messages" in finding["message"]
    preview = home.run("doctor", "--fix", "--dry-run").stdout
    assert "-52 58 34 46 00 10" in preview
    assert "+52 58 34 46 00 00" in preview


@pytest.mark.parametrize(
    ("data", "rule"),
    [
        (put(SECOND + 40, b"????"), "syntax/bad-frame"),
        (put(SECOND, b"Q", put(SECOND + 40, b"????")), "syntax/bad-frame"),
        (put(LAST + 5, b"\x10", put(LAST + 12, b"????")), "syntax/false-tail"),
        (COMMITS[0] + COMMITS[2], "syntax/bad-commit"),
        (LOG[: LOG.index(b"RX4F", 1)] + LOG, "syntax/bad-commit"),
        (b"".join(commit_frames([[("message/complete", {"message": 3})]])), "schema/invalid"),
    ],
    ids=["body", "magic and body", "length and body", "gap", "two begins", "payload"],
)
def test_other_damage_is_left_for_rescue(home, data, rule):
    folder = with_log(home, data)
    finding = only(home)
    assert (finding["rule"], finding["fix"]) == (rule, None)
    assert f"celestea sessions rescue {folder}" in finding["hint"]


@pytest.mark.parametrize(
    ("data", "rule"),
    [
        (LOG + frame(b'{"schemaVersion":5}'), "schema/unknown-value"),
        (b"".join(commit_frames([[("future/kind", {})]])), "schema/unknown-value"),
        (b"".join(commit_frames([[said({"role": "user", "id": "m", "mood": 1})]])), "schema/unknown-key"),
    ],
    ids=["record", "kind", "key"],
)
def test_newer_data_is_not_called_damage(home, data, rule):
    with_log(home, data)
    finding = only(home)
    assert (finding["rule"], finding["fix"], "newer" in finding["message"]) == (rule, None, True)


@pytest.mark.parametrize(
    ("name", "fields", "rule"),
    [
        ("manifest.json", {"schemaVersion": 5, "codec": "next"}, "schema/unknown-value"),
        ("manifest.json", {"storageRevision": 4}, "schema/unknown-value"),
        ("manifest.json", {"sessionId": "other"}, "schema/invalid"),
        ("manifest.json", {"writerGeneration": "1"}, "schema/invalid"),
        ("manifest.json", {"createdAt": "yesterday"}, "schema/invalid"),
        ("header.json", {"sessionId": "other"}, "schema/invalid"),
        ("header.json", {"sessionId": []}, "schema/invalid"),
        ("header.json", {"createdAt": "0001-01-01T00:00:00Z"}, "schema/invalid"),
        ("header.json", {"origin": "found"}, "schema/unknown-value"),
        ("header.json", {"schemaVersion": 2}, "schema/unknown-value"),
    ],
)
def test_a_bad_value_is_reported_once(home, name, fields, rule):
    path = home.add_v5("s1", chat("a")) / name
    change(path, **fields)
    finding = only(home)
    assert (finding["rule"], finding["path"], finding["severity"]) == (rule, str(path), "error")


@pytest.mark.parametrize("fields", [{"storageRevision": 4}, {"schemaVersion": 5, "codec": {}}])
def test_a_later_format_is_never_repaired(home, cli, fields):
    folder = with_log(home, LOG[:-9])
    change(folder / "manifest.json", **fields)
    assert only(home)["fix"] is None
    assert only(cli, folder / "events.frames")["fix"] is None


@pytest.mark.parametrize("name", ["manifest.json", "header.json", "events.frames"])
def test_missing_file(home, name):
    path = home.add_v5("s1", chat("a")) / name
    path.unlink()
    finding = only(home)
    assert (finding["rule"], finding["path"]) == ("state/missing-file", str(path))


def test_missing_manifest_with_a_spare_is_reported_once(home):
    path = home.add_store("s1", chat("a")) / "manifest.json"
    path.rename(path.with_suffix(".json.tmp"))
    assert only(home)["fix"] == "unsafe"


def test_bare_folder(home):
    home.add_store("s1")
    (home.path / "sessions-v4/bare").mkdir()
    assert only(home)["rule"] == "state/missing-file"


def test_bad_migration_map(home):
    home.write("sessions-v4/migration-map.json", {"schemaVersion": 4, "entries": 3})
    assert only(home)["severity"] == "warning"


def test_one_folder_or_log_can_be_named(home, cli, tmp_path):
    folder = with_log(home, put(SECOND, b"Q"))
    copy = shutil.copy(folder / "events.frames", tmp_path / "copy.bin")
    for words in ([folder], [folder / "events.frames"], [copy, "--as", "frame-log"]):
        assert only(cli, *words)["rule"] == "syntax/bad-frame"
    assert found(cli, shutil.copy(folder / "manifest.json", tmp_path)) == []
    assert cli("doctor", folder, "--fix").exit_code == 0
    assert (folder / "events.frames").read_bytes() == LOG


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("{}")])
def test_shared_index_is_rebuilt(home, damage):
    for name in ("s1", "s2"):
        home.add_store(name, chat(*LARGE))
    (index,) = home.path.glob("sessions-v4/.content-v1/indexes/*/*/*")
    damage(index)
    prove_repair(home, "syntax/bad-content-index")


def test_altered_object_has_no_fix(home):
    home.add_store("s1", chat(*LARGE))
    (path,) = home.path.glob("sessions-v4/.content-v1/objects/*/*/*")
    path.write_bytes(put(99, b"?", path.read_bytes()))
    finding = only(home)
    assert (finding["rule"], finding["fix"], finding["offset"]) == ("syntax/bad-content", None, SECOND)


@pytest.mark.parametrize(
    ("damage", "rule", "kept"),
    [
        (lambda data: data[:-9], "syntax/torn-tail", 1),
        (lambda data: data[:-1], "syntax/no-final-newline", 2),
        (lambda data: codecs.BOM_UTF8 + data, "syntax/bom", 2),
        (lambda data: codecs.BOM_UTF8 + data[:-9], "syntax/torn-tail", 1),
        (lambda data: data.decode().encode("utf-16"), "syntax/utf-16", 2),
    ],
)
def test_v3_log_is_mended(home, damage, rule, kept):
    log = home.add_v3("s1", chat("a", "b")) / "events.jsonl"
    lines = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(damage(b"".join(lines)))

    def check():
        assert log.read_bytes() == b"".join(lines[:kept])

    prove_repair(home, rule, check=check)


def test_v3_bad_line(home):
    log = home.add_v3("s1", chat("a")) / "events.jsonl"
    log.write_bytes(log.read_bytes() + b"junk\n")
    finding = only(home)
    assert (finding["rule"], finding["line"]) == ("syntax/bad-commit", 2)


@pytest.mark.parametrize("lock", ["s1/writer.lock", ".s1.ownership.lock"])
@pytest.mark.parametrize("name", ["events.frames", "manifest.json"])
def test_a_held_lock_stops_a_repair(home, lock, name):
    path = with_log(home, LOG) / name
    data = put(0, b"Q") if name == "events.frames" else codecs.BOM_UTF8 + path.read_bytes()
    path.write_bytes(data)
    with open(home.path / "sessions-v4" / lock, "wb") as file:
        portalocker.lock(file, portalocker.LOCK_EX)
        assert home.run("doctor", "--fix").exit_code == 4
    assert path.read_bytes() == data


def test_a_locked_log_is_not_torn(home):
    with open(with_log(home, LOG[:-9]) / "writer.lock", "wb") as file:
        portalocker.lock(file, portalocker.LOCK_EX)
        assert found(home) == []


def test_a_growing_log_is_not_torn(home, monkeypatch):
    with_log(home, LOG[:-9])
    read = frames.read_commits

    def read_while_it_grows(path, show):
        yield from read(path, show)
        path.write_bytes(LOG)

    monkeypatch.setattr(frames, "read_commits", read_while_it_grows)
    assert found(home) == []


@pytest.mark.parametrize("lock", ["s1/writer.lock", ".s1.ownership.lock"])
def test_a_held_lock_is_a_note_and_a_tail_under_it_makes_a_fix_busy(home, lock):
    log = with_log(home, LOG) / "events.frames"
    with open(home.path / "sessions-v4" / lock, "wb") as file:
        assert home.doctor().findings("state/session-open") == []
        portalocker.lock(file, portalocker.LOCK_EX)
        held = home.doctor().finding("state/session-open")
        assert (held["severity"], held["path"], home.run("doctor", "--fix").exit_code) == ("note", file.name, 0)
        log.write_bytes(LOG[:-9])
        result = home.doctor()
        (tail,) = (it for it in result.findings("state/session-open") if it["path"] == str(log))
        assert (result.exit_code, tail["severity"], tail["offset"]) == (0, "note", LAST)
        assert (home.run("doctor", "--fix").exit_code, log.read_bytes()) == (4, LOG[:-9])


def test_a_v3_log_keeps_its_time_when_its_bom_is_removed(tmp_path):
    home = ReasonixHome(tmp_path / "reasonix")
    log = home.add_v3("old", chat("q", "a")) / "events.jsonl"
    clean = log.read_bytes()
    log.write_bytes(b"\xef\xbb\xbf" + clean)
    os.utime(log, (1e9, 1e9))
    home.doctor("--fix")
    assert (log.read_bytes(), log.stat().st_mtime) == (clean, 1e9)
