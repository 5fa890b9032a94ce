import codecs
import json
import random

import portalocker
import pytest

from celestea_cli.apps.reasonix.checks import transcripts
from celestea_cli.apps.reasonix.formats.conversation import Damage
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript
from tests.support.harness import FIX, UNSAFE_FIX, prove_repair
from tests.support.homes import jsonl, snapshot
from tests.support.reasonix import ReasonixHome, ask_oracle, chat, compact, copy_sample, dag_chain, dag_entry
from tests.support.upgrade import dag

A, B, C, D = ALL = chat("a", "b", "c", "d")
TORN, RECORD, HOLE = "syntax/torn-tail", "syntax/transcript-record", "syntax/log-hole"
SEQUENCE, REPEATED = "link/log-sequence", "link/repeated-message-id"
HEADER = dag_entry("log", generation=1)
NODES = list(dag_chain(ALL))


def replace(*messages):
    return {"schema_version": 1, "type": "replace", "messages": list(messages)}


def append(index, *messages):
    return {"schema_version": 1, "type": "append", "message_index": index, "messages": list(messages)}


# The transcript's rows, the log's rows, the rule, its line, the repair, and the texts that remain.
DAMAGE = {
    "torn": ([A, B, b'{"role":"us'], None, TORN, 3, FIX, "ab"),
    "bom": ([codecs.BOM_UTF8, A, B], None, "syntax/bom", 1, FIX, "ab"),
    "utf-16": ([jsonl(A, B).decode().encode("utf-16")], None, "syntax/utf-16", 1, FIX, "ab"),
    "bad line": ([A, b"\0\0\0\n", B], None, RECORD, 2, UNSAFE_FIX, "ab"),
    "glued": ([A, b'{"role":"assistant","content":"x', B], None, RECORD, 2, UNSAFE_FIX, "ab"),
    "wrong type": ([A, {"role": "user", "content": []}, B], None, RECORD, 2, UNSAFE_FIX, "ab"),
    "repeated id": ([A, B, C | {"id": "m0"}, D], None, REPEATED, 3, UNSAFE_FIX, "abcd"),
    "log torn": ([A], [replace(A, B), compact(append(2, C))[:-9]], TORN, 2, FIX, "ab"),
    "log bom": ([A], [codecs.BOM_UTF8, replace(A, B)], "syntax/bom", 1, FIX, "ab"),
    "log behind": (ALL, [codecs.BOM_UTF8, replace(A, B)], "syntax/bom", 1, UNSAFE_FIX, "ab"),
    "log bad line": ([], [replace(A), b"junk\n", append(3, D)], RECORD, 2, UNSAFE_FIX, "ad"),
    "log index": ([], [replace(A, B), append(5, C), append(6, D)], SEQUENCE, 2, UNSAFE_FIX, "abcd"),
    "log twice": ([], [replace(A), append(1, B), append(1, B), append(2, C, D)], SEQUENCE, 3, UNSAFE_FIX, "abcd"),
    "log id": ([], [replace(A, B), append(2, C, D | {"id": "m1"})], REPEATED, 2, UNSAFE_FIX, "abcd"),
    "log empty": ([], [{"schema_version": 1, "type": "replace"}, append(0, A, B)], RECORD, 1, UNSAFE_FIX, "ab"),
    "log order": ([], [{"messages": [A, B]} | replace(A, B)], RECORD, 1, UNSAFE_FIX, "ab"),
    "dag torn": ([], [HEADER, *NODES[:2], compact(NODES[2])[:-9]], TORN, 4, FIX, "ab"),
    "dag tail glued": ([], [HEADER, NODES[0], compact(NODES[1]), b'{"sch'], TORN, 3, UNSAFE_FIX, "ab"),
    "dag hole": ([], [HEADER, NODES[0], b"junk\n", NODES[3]], HOLE, 3, UNSAFE_FIX, "ad"),
    "dag glued": ([], [HEADER, NODES[0], b'{"schema_v', *NODES[1:]], HOLE, 3, UNSAFE_FIX, "abcd"),
    "dag no message": ([], [HEADER, NODES[0], NODES[2] | {"msgs": []}, NODES[3]], RECORD, 3, UNSAFE_FIX, "ad"),
}


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "reasonix")


def faults(result):
    return {it["rule"] for it in result.json["findings"] if it["severity"] != "note"}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_located_and_repaired(home, name):
    rows, log, rule, line, command, texts = DAMAGE[name]
    path = home.add_transcript("s", rows, log=log)
    finding = home.doctor().finding(rule)
    assert (finding["line"], finding["severity"]) == (line, "error")
    assert finding["path"].endswith("s.events.jsonl" if log else "s.jsonl")

    def check():
        assert [message.content for message in read_transcript(path).selected.messages] == list(texts)

    prove_repair(home, rule, command, check=check)


def test_the_app_opens_each_repaired_transcript(home, shared):
    paths = {name: home.add_transcript(name.replace(" ", "-"), it[0], log=it[1]) for name, it in DAMAGE.items()}
    assert home.run(*UNSAFE_FIX).exit_code == 0
    for name, path in paths.items():
        assert [it["text"] for it in ask_oracle(shared, path)["conversation"]] == list(DAMAGE[name][5]), name


def test_salvage_changes_only_the_faulty_bytes(home):
    spaced = b'{ "schema_version": 1, "type": "append", "message_index": %d, "messages": [ ], "x": 1.50 }\r\n'
    home.add_transcript("s", log=[replace(A), b"junk\n", spaced % 7])
    home.run(*UNSAFE_FIX)
    assert (home.path / "sessions/s.events.jsonl").read_bytes() == jsonl(replace(A), spaced % 1)


@pytest.mark.parametrize("log", [None, [replace(A), append(1, B), append(2, C, D)], [HEADER, *NODES]])
def test_random_damage_is_repaired_or_left_to_a_newer_app(home, log):
    chance, paths = random.Random(5), []
    for number in range(60):
        data = bytearray(jsonl(*(log or ALL)))
        for _ in range(2):
            start = chance.randrange(40, len(data))
            data[start : start + chance.choice((0, 1, 30))] = chance.choice((b"", b"\n", b"\0", b'"', b"}", b"\xff"))
        paths.append(home.add_transcript(f"s{number}", [] if log else [bytes(data)], log=log and [bytes(data)]))
    assert len(home.run(*UNSAFE_FIX, "--json").json["fixed"]) > 30
    for path in paths:
        flaws = read_transcript(path).flaws
        assert not flaws or Damage.UNSUPPORTED in {flaw.damage for flaw in flaws}, flaws


def test_healthy_spellings_give_no_fault(home):
    home.add_transcript("pretty", [json.dumps(A, indent=2).encode(), b"\r\n\r\n", compact(B)])
    home.add_transcript("cache", [b"junk"], log=[replace(A), append(1, B)], meta={"turns": 1, "name": None})
    home.add_transcript("dag", log=[HEADER, b"\n", *NODES, NODES[0]])
    home.add_transcript("empty", log=[])
    assert faults(home.doctor()) == set()


@pytest.mark.parametrize(
    "log",
    [
        [{"schema_version": 3, "type": "log"}, b"junk"],
        [HEADER, dag_entry("hologram", msgs=7), b"junk\n", b'{"sch'],
        [replace(A), append(1, B) | {"schema_version": 2}, b'{"sch'],
    ],
)
def test_a_newer_log_is_never_changed(home, log):
    home.add_transcript("s", [A], log=log)
    before = snapshot(home.path)
    assert "schema/unknown-value" in home.run(*UNSAFE_FIX, "--json").rules
    assert snapshot(home.path) == before


@pytest.mark.parametrize(
    ("log", "severity"),
    [([{"event": {"schema_version": 3}}], "note"), ([b"\0\0\0\n", append(1, B)], "warning")],
)
def test_an_ignored_log(home, log, severity):
    home.add_transcript("s", [A], log=log)
    assert home.doctor().finding("state/ignored-event-log")["severity"] == severity


def test_a_log_without_its_transcript(home):
    home.add_transcript("s", log=[replace(A)]).unlink()
    assert faults(home.doctor()) == {"link/log-without-transcript"}


@pytest.mark.parametrize(("count", "severities"), [(7, []), (8, ["warning"]), (10, ["warning"]), (11, ["error"])])
def test_replay_limits(home, monkeypatch, count, severities):
    monkeypatch.setattr(transcripts, "MOST_ITEMS", 10)
    home.add_transcript("s", log=[replace(*chat(*"x" * count))])
    assert [it["severity"] for it in home.doctor().findings("state/replay-limit")] == severities


@pytest.mark.parametrize(
    ("ending", "content", "rule"),
    [
        ("jsonl.meta", "{", "syntax/malformed"),
        ("jsonl.meta", {"turns": "2"}, "schema/invalid"),
        ("jsonl.meta", {"workspace_root": "/work/other"}, "link/transcript-workspace"),
        ("jsonl.meta", {"workspace_root": "/work/app"}, None),
        ("goal-state.json", [], "schema/invalid"),
        ("context.json", {"projection": {"covered_count": "2"}}, "schema/invalid"),
        ("context.json", {"projection": {"covered_count": 2}}, None),
    ],
)
def test_sidecars(home, ending, content, rule):
    home.write(home.add_transcript("s", [A], project="/work/app").with_name(f"s.{ending}"), content)
    assert faults(home.doctor()) == ({rule} if rule else set())


def test_a_transcript_that_is_open_is_not_torn_and_not_changed(home):
    home.add_transcript("s", [codecs.BOM_UTF8, A, b'{"ro'])
    with home.write("sessions/s.jsonl.lease.lock", b"").open() as lease:
        portalocker.lock(lease, portalocker.LOCK_EX)
        before = snapshot(home.path)
        assert faults(home.doctor()) == {"syntax/bom"}
        assert home.run(*FIX).exit_code == 4
        assert snapshot(home.path) == before
    assert TORN in home.doctor().rules


def test_a_tab_folder_of_another_name_is_checked(home):
    path = home.write("chats/s.jsonl", jsonl(A, b'{"ro'))
    home.write("desktop-tabs.json", {"tabs": [{"sessionPath": str(path)}]})
    prove_repair(home, TORN)


def test_files_named_one_by_one(home, cli):
    path = home.add_transcript("s", [A], log=[replace(A), append(4, B)])
    assert cli("doctor", path, "--json").rules == {SEQUENCE}
    assert cli("doctor", path.with_name("s.events.jsonl"), "--json").finding(SEQUENCE)["line"] == 2
    assert cli("doctor", "-", "--as", "event-log", "--json", stdin=jsonl(HEADER, b"x\n")).rules == {HOLE}
    loose = home.write("loose.jsonl", jsonl(A, b'{"ro'))
    assert cli("doctor", loose).exit_code == 2
    assert cli("doctor", loose, "--as", "reasonix.transcript", "--fix").exit_code == 0
    assert loose.read_bytes() == jsonl(A)


SAMPLES = {
    **dict.fromkeys(("jsonl-broken", "schema1-torn-tail", "dag-torn-tail"), TORN),
    "schema1-index-gap": SEQUENCE,
    "schema3-future": "schema/unknown-value",
    "dag-hole": HOLE,
    "recovery-copies": "state/recovery-unique-turns",
    "paired-ids-differ": "link/divergent-pair",
    "paired-divergent": "link/divergent-pair",
}


def test_samples(shared, tmp_path):
    folders = [it for it in (shared / "samples").glob("reasonix*/*") if it.is_dir()]
    assert {it.name for it in folders} > SAMPLES.keys()
    for folder in folders:
        copy, _ = copy_sample(shared, f"{folder.parent.name}/{folder.name}", tmp_path / folder.name)
        found = [it for it in copy.doctor().json["findings"] if "/sessions/" in it["path"] and it["severity"] != "note"]
        assert {it["rule"] for it in found} == {SAMPLES.get(folder.name)} - {None}, folder.name


def test_a_held_lease_is_a_note_and_a_tail_under_it_makes_a_fix_busy(home):
    path = home.add_transcript("s", [A, b'{"ro'])
    with home.write("sessions/s.jsonl.lease.lock", b"").open() as lease:
        portalocker.lock(lease, portalocker.LOCK_EX)
        notes = {it["path"]: it["severity"] for it in home.doctor().findings("state/session-open")}
        assert notes == {str(path): "note", lease.name: "note"}
        assert home.run("doctor", "--fix").exit_code == 4
    assert "state/session-open" not in home.doctor().rules


@pytest.mark.parametrize("schema", [0, 1, 2])
def test_a_tail_that_was_only_partly_searched_needs_unsafe(tmp_path, schema):
    home = ReasonixHome(tmp_path / "tangled")
    logs = [None, [{"schema_version": 1, "type": "replace", "messages": chat("q", "a")}], dag()]
    path = home.add_transcript("t", chat("q", "a"), log=logs[schema])
    path = path.with_suffix(".events.jsonl") if schema else path
    path.write_bytes(damaged := path.read_bytes() + b'{"a":x' * 1100 + path.read_bytes().splitlines()[-1])
    assert {it["fix"] for it in home.doctor().json["findings"] if it["path"] == str(path)} == {"unsafe"}
    home.run("doctor", "--fix")
    assert path.read_bytes() == damaged
