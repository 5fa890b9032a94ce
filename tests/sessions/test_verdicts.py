"""The cache of verdicts saves reading, and never changes a status."""

import os

import pytest

from celestea_cli.apps.celestea.sessions import source
from celestea_cli.store import verdicts
from tests.support.celestea import SESSION_ID, turn
from tests.support.homes import jsonl


def status(home, *args):
    return {it["id"]: it["status"] for it in home.run("sessions", "ls", "--json", *args).json["sessions"]}[SESSION_ID]


@pytest.fixture
def cache(machine, monkeypatch):
    monkeypatch.setattr(verdicts, "_TICK_NS", 0)
    return machine / "state/cache/verdicts-1.msgpack"


@pytest.fixture
def reads(monkeypatch):
    calls, real = [], source.has_damage
    monkeypatch.setattr(source, "has_damage", lambda *args: calls.append(args) or real(*args))
    return calls


def test_a_sound_log_is_read_once_for_each_release(celestea, cache, reads, monkeypatch):
    assert (status(celestea), status(celestea), len(reads)) == ("active", "active", 1)
    assert os.name != "posix" or cache.stat().st_mode & 0o077 == 0
    monkeypatch.setattr(verdicts, "__version__", "99")
    assert (status(celestea), len(reads)) == ("active", 2)


def test_a_log_written_within_the_tick_is_not_remembered(celestea, reads):
    assert (status(celestea), status(celestea), len(reads)) == ("active", "active", 2)


@pytest.mark.posix("a ctime")
def test_damage_that_keeps_the_size_and_mtime_is_seen(celestea, cache):
    assert status(celestea) == "active"
    before = celestea.log.stat()
    celestea.log.write_bytes(celestea.log.read_bytes().replace(b"}", b"]", 1))
    os.utime(celestea.log, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert status(celestea) == "damaged"


def test_a_new_segment_that_runs_into_the_log_is_seen(celestea, cache):
    assert status(celestea) == "active"
    celestea.log.with_name("cli-main.jsonl.1").write_bytes(jsonl(*turn(0)).rstrip())
    assert status(celestea) == "damaged"


def test_doctor_and_verify_ignore_a_wrong_verdict(celestea, cache):
    celestea.log.write_bytes(jsonl(*turn(0), b"\0\n", *turn(1)))
    wrong = verdicts.Verdicts()
    wrong.record(celestea.log.parent, verdicts.fingerprint([celestea.log]))
    wrong.save()
    assert status(celestea) == "active"
    assert celestea.doctor().exit_code == 1
    assert (status(celestea, "--verify"), status(celestea)) == ("damaged", "damaged")


@pytest.mark.parametrize("content", [b"", b"\x81\x01", b"\x81\xa1\xff\x01", b"\x91" * 9999, None])
def test_a_damaged_or_unwritable_cache_changes_nothing(celestea, cache, content):
    cache.parent.mkdir(parents=True)
    cache.mkdir() if content is None else cache.write_bytes(content)
    assert (status(celestea), status(celestea)) == ("active", "active")


def test_the_oldest_entries_go(cache, monkeypatch, tmp_path):
    monkeypatch.setattr(verdicts, "_MOST_ENTRIES", 2)
    kept = verdicts.Verdicts()
    for name in "abc":
        kept.record(tmp_path / name, 1)
    kept.save()
    assert [verdicts.Verdicts().is_sound(tmp_path / name, 1) for name in "abc"] == [False, True, True]
