import portalocker
import pytest

from celestea_cli.apps.reasonix.sessions.recovery_copies import unique_turns
from celestea_cli.manifest.roots import Scope, find_homes
from celestea_cli.manifest.spec import load_manifest
from tests.support.harness import UNSAFE_FIX, prove_repair
from tests.support.homes import snapshot
from tests.support.reasonix import ReasonixHome, chat

COPY, UNIQUE = "state/recovery-copy", "state/recovery-unique-turns"
ONE, TWO = "-recovery-" + "1" * 16, "-recovery-" + "2" * 16


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "reasonix")


def without_ids(*texts):
    return [{"role": it["role"], "content": it["content"]} for it in chat(*texts)]


def names(home):
    return {path.name for path in (home.path / "sessions").iterdir()}


def test_redundant_families_move_whole(home):
    home.add_transcript("s", without_ids(*"abcd"))
    home.add_transcript("s" + ONE, without_ids(*"abcd"), meta={})
    home.add_transcript("flagged", without_ids(*"ab"), meta={"recovered": True})
    home.add_transcript("my-recovery-notes", without_ids(*"ab"))
    home.write(f"sessions/s{ONE}.ckpt/1.json", b"x" * 5000)
    home.write(f"sessions/s{ONE}.jsonl.lease.lock", b"")
    prefix, identical = (it["message"] for it in home.doctor().findings(COPY))
    assert "a prefix of s.jsonl" in prefix
    assert "identical to s.jsonl; with its sidecars it takes 5.2 kB" in identical

    def check():
        assert names(home) == {"s.jsonl", "my-recovery-notes.jsonl", f"s{ONE}.jsonl.lease.lock"}

    prove_repair(home, COPY, UNSAFE_FIX, check=check)


@pytest.mark.parametrize("main", [None, [], chat("a", "other")])
def test_of_nested_copies_one_with_every_turn_stays(home, main):
    if main is not None:
        home.add_transcript("s", main)
    for stem, texts in ((ONE, "ab"), (TWO, "abcd"), (ONE + TWO, "abcd")):
        home.add_transcript("s" + stem, without_ids(*texts))
    assert "holds 2 turns" in home.doctor().finding(UNIQUE)["message"]
    prove_repair(home, COPY, UNSAFE_FIX, remains=[UNIQUE])
    home.run(*UNSAFE_FIX)
    assert names(home) - {"s.jsonl"} == {f"s{TWO}.jsonl"}


@pytest.mark.posix("symlinks")
@pytest.mark.parametrize("reason", ["damaged copy", "damaged main", "link", "deleted", "store", "tab"])
def test_what_is_not_surely_redundant_stays(home, reason):
    copy = home.add_transcript("s" + ONE, [*chat(*"ab"), b"junk\n" * (reason == "damaged copy")])
    if reason == "link":
        copy.with_name("s.jsonl").symlink_to(copy)
    elif reason == "deleted":
        home.add_v5("s", chat(*"ab"))
        home.register("s", lifecycle="deleted")
    else:
        home.add_transcript("s", [*chat(*"ab"), b"junk\n" * (reason == "damaged main")])
    if reason == "store":
        home.add_store("s" + ONE, chat(*"abcd"))
    if reason == "tab":
        home.write("desktop-tabs.json", {"tabs": [{"sessionPath": str(copy)}]})
    before = snapshot(home.path)
    assert len(home.run(*UNSAFE_FIX, "--select", f"{COPY},{UNIQUE}", "--json").rules) == 1
    assert snapshot(home.path) == before


def test_a_copy_that_is_open_is_busy(home):
    home.add_transcript("s" + ONE)
    with home.write(f"sessions/s{ONE}.jsonl.lease.lock", b"").open() as lease:
        portalocker.lock(lease, portalocker.LOCK_EX)
        assert home.run(*UNSAFE_FIX).exit_code == 4
    assert f"s{ONE}.jsonl" in names(home)


def test_unique_turns_are_counted_against_every_ordinary_session(home):
    home.add_transcript("s", chat(*"ab"))
    home.add_v5("continued", chat(*"abcd"))
    expected = {
        home.add_transcript("s" + ONE, without_ids(*"abc")): 0,
        home.add_transcript("s" + TWO, without_ids(*"abcXab")): 2,
        home.add_store("t" + ONE, chat(*"abcdef")): 1,
    }
    [found] = find_homes(load_manifest().apps, Scope(home=home.path))
    assert unique_turns(found, list(expected)) == expected
