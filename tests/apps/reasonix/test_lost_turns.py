"""A log that has lost its end, or its manifest: what doctor says, and what comes back."""

import json

import pytest
import zstandard

from tests.support.harness import FIX, UNSAFE_FIX, prove_repair
from tests.support.homes import snapshot
from tests.support.reasonix import ReasonixHome, chat, compact, store_content

LOST = "link/lost-turns"
TALK = chat("one", "two", "three", "four", "five", "six")


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "home")


def add_cache(home, messages, sequence, *, entries=None, generation="g1"):
    entries = entries or [{"messageId": it["id"], "inline": it} for it in messages]
    recent = {"storageGeneration": generation, "durableSequence": sequence, "entries": entries}
    home.write("sessions-v4/s/storage.identity.json", {"generation": "g1", "logPrefixDigest": "0" * 64})
    return home.write("sessions-v4/.recovery-cache/s/recent-v1.json", recent)


def add_checkpoint(home, messages, sequence, context=()):
    state = {"storageGeneration": "g1", "durableSequence": sequence, "projection": {"ModelMessages": context}}
    frame = zstandard.compress(compact({**state, "recentMessages": messages}))
    home.write("sessions-v4/.recovery-cache/s/recovery-v1.bolt", bytes(64) + frame + bytes(64))


def shown(home, name="s"):
    return home.run("sessions", "show", name, "--json").json["messages"]


def restores(home, messages):
    def check():
        assert shown(home) == messages
        assert not (home.path / "sessions-v4/.recovery-cache/s").exists()

    return prove_repair(home, LOST, check=check)


@pytest.mark.parametrize("harm", ["whole commits", "torn", "zeroed end", "empty", "missing"])
def test_fix_brings_back_what_only_the_cache_holds(home, harm):
    log = home.add_store("s", TALK[:3]) / "events.frames"
    data = log.read_bytes()
    log.write_bytes({"torn": data[:-9], "zeroed end": data + bytes(300), "empty": b""}.get(harm, data))
    if harm == "missing":
        log.unlink()
    add_cache(home, TALK, 6)
    home.write("sessions-v4/s/events.offset-index.json", {"lastSequence": 6})
    (finding,) = home.doctor().findings(LOST)
    assert finding["severity"] == "error"
    assert "do not open the session" in finding["message"]
    assert home.run("sessions", "ls", "--json").json["sessions"][0]["status"] == "damaged"
    restores(home, TALK)


@pytest.mark.parametrize(("sequence", "generation"), [(3, "g1"), (1, "g1"), (6, "another")])
def test_a_cache_that_is_level_behind_or_foreign_means_nothing(home, sequence, generation):
    home.add_store("s", TALK[:3])
    add_cache(home, TALK, sequence, generation=generation)
    assert home.doctor("--fail-on", "warning").exit_code == 0


def test_a_long_message_comes_back_whole(home):
    home.add_store("s", TALK[:1])
    long = {**TALK[1], "content": "word " * 20_000}
    ref = store_content(home.path / "sessions-v4/.content-v1", compact(long))
    add_cache(home, (), 2, entries=[{"inline": TALK[0]}, {"inline": TALK[1], "contentRef": ref}])
    restores(home, [TALK[0], long])


def test_messages_whose_content_is_gone_are_told_of(home):
    home.add_store("s", TALK[:1])
    ref = {"digest": "0" * 64, "bytes": 9}
    entries = [{"inline": TALK[0]}, {"inline": TALK[1], "contentRef": ref}, {"messageId": "m2", "contentRef": ref}]
    add_cache(home, (), 3, entries=entries)
    done = home.run(*FIX)
    assert "only the start is left of 1 long message" in done.stdout + done.stderr
    assert "has lost 1 cached message" in done.stdout + done.stderr


def test_a_checkpoint_outlives_the_opening_and_its_turns_precede_newer_ones(home):
    newer = {"role": "user", "id": "new", "content": "anyone there?"}
    home.add_store("s", [*TALK[:2], newer])
    add_cache(home, [*TALK[:2], newer], 3)
    add_checkpoint(home, TALK, 6)
    restores(home, [*TALK, newer])


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_a_full_cache_may_leave_a_gap(home, has_checkpoint):
    talk = chat(*map(str, range(110)))
    home.add_store("s", talk[:4])
    add_cache(home, talk[10:], 110)
    if has_checkpoint:
        add_checkpoint(home, talk[10:], 110, talk)
    done = home.run(*FIX)
    assert "may be a gap" in done.stdout + done.stderr
    assert shown(home) == (talk if has_checkpoint else talk[:4] + talk[10:])


def test_a_cache_that_cannot_be_read_is_reported_and_kept(home):
    home.add_store("s", TALK[:3])
    home.write("sessions-v4/s/events.offset-index.json", {"lastSequence": 6})
    (home.path / "sessions-v4/.recovery-cache/s/recent-v1.json").mkdir(parents=True)
    done = home.run(*UNSAFE_FIX, "--json")
    assert {LOST, "syntax/unreadable"} <= set(done.rules)
    assert done.json["changes"] == []


def test_only_an_unsafe_fix_accepts_a_loss(home):
    home.add_store("s", TALK[:3])
    home.write("sessions-v4/s/events.offset-index.json", {"lastSequence": 6})
    prove_repair(home, LOST, UNSAFE_FIX)


def test_rescue_fills_a_damaged_middle_and_a_lost_end_from_the_cache(home):
    log = home.add_store("s", TALK[:4]) / "events.frames"
    data = log.read_bytes()
    middle = len(data) * 3 // 8
    log.write_bytes(data[:middle] + bytes(20) + data[middle + 20 :])
    add_cache(home, TALK, 6)
    before = snapshot(home.path)
    assert home.run(*FIX).exit_code == 1
    assert snapshot(home.path) == before
    assert home.run("sessions", "rescue", "s").exit_code == 0
    assert shown(home, "rescued-") == TALK


def test_the_migration_does_not_import_a_cut_session(home):
    home.add_store("s", TALK[:3])
    add_cache(home, TALK, 6)
    assert [it["outcome"] for it in home.run("migrate", "v4-to-v5", "--json").json["sources"]] == ["failed"]


@pytest.mark.parametrize(("text", "command"), [(None, FIX), (b"", FIX), (bytes(200), FIX), (b'{"sch', UNSAFE_FIX)])
@pytest.mark.parametrize("root", [".content-v1", "../.content-v1"])
def test_a_manifest_is_rebuilt_in_place(home, text, command, root):
    path = home.add_store("s", chat("long " * 20_000), contentRoot=root) / "manifest.json"
    expected = json.loads(path.read_bytes()) | {"storageRevision": 3}
    path.unlink() if text is None else path.write_bytes(text)

    def check():
        assert json.loads(path.read_bytes()) == expected

    (finding,) = home.run("doctor", "--json").json["findings"]
    assert "doctor --fix" in finding["hint"]
    prove_repair(home, finding["rule"], command, check=check)


@pytest.mark.parametrize("ending", [".tmp", ".tmp-1", ".tmp1", ".tmp.bak"])
def test_no_file_beside_a_lost_manifest_hides_the_loss(home, ending):
    path = home.add_store("s", TALK) / "manifest.json"
    path.rename(f"{path}{ending}")
    assert home.run("doctor").exit_code == 1
    assert home.run(*UNSAFE_FIX).exit_code == 0
    assert json.loads(path.read_bytes())["sessionId"] == "s"


@pytest.mark.posix("symlinks")
def test_a_session_that_became_a_link_is_not_called_healthy(home, tmp_path):
    folder = home.add_store("s", TALK)
    folder.with_name("alias").symlink_to(home.add_store("other", TALK))
    folder.symlink_to(folder.rename(tmp_path / "drive"))
    result = home.run("doctor", "--json")
    assert (result.exit_code, [it["path"] for it in result.json["findings"]]) == (1, [str(folder)])
