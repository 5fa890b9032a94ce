"""A store that is gone or cut off, and finding a session from its chat or thread."""

import io
import json

import pytest

from celestea_cli.formats.documents import read_document
from celestea_cli.formats.json_edits import closing_after_cut
from tests.support.codelark import CHATS, SESSIONS, CodeLarkHome, chat_record
from tests.support.harness import UNSAFE_FIX, prove_repair


@pytest.fixture
def home(tmp_path):
    return CodeLarkHome(tmp_path / "codelark")


@pytest.mark.parametrize("name", ["oc_c1", " OC_C1", "oc_", "t1"])
def test_a_chat_or_a_thread_names_its_session(home, name):
    assert home.run("sessions", "show", name, "--json").json["session"]["id"] == "s1"


def test_an_id_beats_an_alias_and_a_shared_alias_is_ambiguous(home):
    twin = {"id": "oc_c1", "runtime": {"activeRuntime": "claude", "claude": {"sessionId": "t1"}}}
    home.write(SESSIONS, home.read(SESSIONS) | {"oc_c1": twin})
    assert home.run("sessions", "show", "oc_c1", "--json").json["session"]["id"] == "oc_c1"
    assert "could be 2 sessions" in home.run("sessions", "show", "t1").stderr


@pytest.mark.parametrize("store", [CHATS, "data/bindings.json"])
def test_a_missing_store_is_an_error_only_beside_bound_chats(home, store):
    (home.path / SESSIONS).unlink()
    home.write(CHATS, {})
    assert home.doctor().json["findings"] == []
    home.write(store, {"c1": chat_record("c1", "s1", **({} if store == CHATS else {"active": True}))})
    errors = [(it["rule"], it["path"]) for it in home.doctor().json["findings"] if it["severity"] == "error"]
    assert errors == [("link/missing-session-store", str(home.path / SESSIONS))]


@pytest.mark.parametrize("tail", [b"", b"\0" * 99])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_a_cut_off_store_keeps_its_whole_records(home, start, tail):
    whole = home.read(SESSIONS)
    home.write(SESSIONS, start + json.dumps(whole | {"s2": {"id": "s2", "name": "lost"}}).encode()[:-6] + tail)
    kept = []
    prove_repair(home, "syntax/malformed", UNSAFE_FIX, check=lambda: kept.append(home.read(SESSIONS)))
    assert kept == [whole]


@pytest.mark.parametrize("ascii_only", [True, False])
def test_no_cut_alters_a_record_or_loses_a_whole_one(ascii_only):
    records = {"a": {"x": [1, {}]}, "飞": '书}\n"', "n": -12.5e30, "t": True, "z": {"y": None}}
    data = json.dumps(records, ensure_ascii=ascii_only, indent=2).encode()
    for size in range(len(data)):
        count, splice = closing_after_cut(read_document(io.BytesIO(data[:size]))) or (0, None)
        assert count >= data[:size].count(b',\n  "')
        if splice:
            assert json.loads(data[: splice.start] + splice.new) == dict(list(records.items())[:count])


@pytest.mark.parametrize("text", ['{"a": {"id": "a"}, oops, "b": {"id": "b"}}', '{"a": {"id"', '{"a": {}} x'])
def test_other_faults_get_no_fix(home, text):
    home.write(SESSIONS, text)
    assert [(it["rule"], it["fix"]) for it in home.doctor().json["findings"]] == [("syntax/malformed", None)]
