"""Doctor reports a configured key wherever it has spread."""

import pytest
import zstandard

from celestea_cli.apps.reasonix.formats import packed
from tests.support.celestea import API_KEY
from tests.support.reasonix import ReasonixHome, chat, store_content

KEY = "k4f9a1c7/e2b8d6035"


def leaks(home):
    return [(it["path"], it["line"]) for it in home.doctor().findings("security/key-in-log")]


@pytest.fixture
def reasonix(tmp_path):
    home = ReasonixHome(tmp_path / "reasonix")
    home.write(".env", f"A={KEY}\n", 0o600)
    home.add_store("clean", chat("nothing here"))
    return home


@pytest.mark.parametrize(
    "name",
    ["{session}/spills/c-1.txt", "{session}/session.json", "workspaces/app/memory/MEMORY.md", "worker-results/w-a0.md"],
)
def test_a_key_is_found_beside_celesteas_logs(celestea, name):
    path = celestea.write(name.format(session=celestea.session), {"title": API_KEY})
    assert leaks(celestea) == [(str(path), 2)]


@pytest.mark.parametrize("spelt", [KEY.replace("/", "\\/"), KEY.replace("/", "%2F"), KEY.replace("6", "\\u0036")])
def test_an_escaped_key_is_found(reasonix, spelt):
    path = reasonix.write("sessions/.titles.json", f'{{"a.jsonl":"{spelt}"}}')
    assert leaks(reasonix) == [(str(path), 1)]


@pytest.mark.parametrize("before", [b"", b"damage\x28\xb5\x2f\xfd"])
@pytest.mark.parametrize("shift", range(3))
def test_a_key_is_found_in_frames(reasonix, before, shift):
    log = reasonix.add_store("talk", chat(" " * shift + KEY)) / "events.frames"
    log.write_bytes(before + log.read_bytes())
    assert leaks(reasonix) == [(str(log), None)]


def test_only_a_log_that_may_hold_a_key_is_unpacked_twice(reasonix, monkeypatch):
    log = reasonix.add_store("talk", chat(KEY, *["more " * 5000] * 5)) / "events.frames"
    searched, texts = [], packed._texts
    monkeypatch.setattr(packed, "_texts", lambda path: searched.append(path) or texts(path))
    assert leaks(reasonix) == [(str(log), None)]
    assert searched == [log]


def test_a_key_is_found_in_a_torn_commit(reasonix):
    log = reasonix.add_store("talk", chat("hello", KEY)) / "events.frames"
    log.write_bytes(log.read_bytes()[:-5])
    assert leaks(reasonix) == [(str(log), None)]


def test_a_key_is_found_in_content_objects_and_caches(reasonix):
    store_content(reasonix.path / "sessions-v4/.content-v1", KEY.encode())
    checkpoint = zstandard.compress(f"{KEY[:9]} {KEY[9:]} {KEY}".encode() * 50)
    assert KEY.encode() not in checkpoint
    reasonix.write("sessions-v4/.recovery-cache/gone/recovery-v1.bolt", bytes(99) + checkpoint + bytes(99))
    content, cache = leaks(reasonix)
    assert "objects" in content[0]
    assert cache[0].endswith("recovery-v1.bolt")
