"""Go's JSON, and the digests, ids and load repairs that are built on it."""

import pytest

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.digests import comparable_history, content_digest, hash_of, identity
from celestea_cli.apps.reasonix.formats.message import Call, Message, Receipt
from celestea_cli.apps.reasonix.formats.paths import is_session_id, slug_of
from celestea_cli.apps.reasonix.formats.stores.frames import read_commits
from celestea_cli.apps.reasonix.formats.stores.new_store import Batch, event_of, session_files
from celestea_cli.apps.reasonix.formats.stores.payloads import OneMessage
from celestea_cli.apps.reasonix.formats.stores.store import StoreManifest
from celestea_cli.apps.reasonix.formats.transcripts.load_fixes import as_loaded

STORED = Message(role="user", id="m1", content="a<b é", created_at=5)
STORED_DIGEST = "d45c1765c9771e596ad37a45de7f0d2ba4e0e5322c527dac9e79fac62913e24c"


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ('{"content":"<>&\u2028/é","role":"x"}'.encode(), '{"role":"x","content":"\\u003c\\u003e\\u0026\\u2028/é"}'),
        (b'{"Role":"x","content":null,"images":[],"edited":false,"new":1}', '{"role":"x"}'),
        (b"null", '{"role":""}'),
        (b'{"role":"a","role":"b"}', '{"role":"b"}'),
        (b'{"role":"\xe4\xbd\\ud800"}', '{"role":"\ufffd\ufffd\ufffd"}'),
        (b'{"read_result":{"b": 1.50, "a":"\\u0041<"}}', '{"role":"","read_result":{"b":1.50,"a":"\\u0041\\u003c"}}'),
        (b'{"role":"","read_result":null}', '{"role":"","read_result":null}'),
        (b'{"tool_execution":{"exitCode":0}}', '{"role":"","tool_execution":{"supportsAndAnd":false,"exitCode":0}}'),
        (b'{"presented_files":{}}', '{"role":"","presented_files":{"version":0,"files":null}}'),
    ],
)
def test_a_message_is_written_as_go_writes_it(given, written):
    assert gojson.encode(gojson.decode(given, Message)).decode() == written


@pytest.mark.parametrize(
    "given", [b'{"content":[]}', b'{"createdAt":1.0}', b"[]", b'{"role":', b"[" * 100_000], ids=len
)
def test_what_go_refuses(given):
    with pytest.raises(gojson.GoError):
        gojson.decode(given, Message)


def test_derived_ids_and_digests():
    given = [
        Message(role="system", content="You are a coding agent."),
        Message(role="user", content="a<b 你好", created_at=5),
    ]
    loaded = as_loaded(given, "demo")
    assert [it.id for it in loaded] == ["0YGG2T0XWA8MEQB5R8WTKJGVG6", "7WFZJ1KDR9M0Q64E0Y5D0GV6RB"]
    assert content_digest(loaded) == "0b49e83209a804e98e88c9803759749600434c94275fcbd93c9b424439a8a48d"
    assert (
        hash_of("", identity(loaded[0]).decode()) == "2e46f23deaf3481dbd06dce659674ab663e6dcafb874424d8eebc265737bc2c3"
    )
    assert content_digest([STORED]) == STORED_DIGEST


def test_the_operation_hash(tmp_path):
    batch = Batch("op1", [event_of("message/complete", OneMessage(message=STORED))])
    log, _ = session_files(StoreManifest(session_id="s1"), [batch])
    (tmp_path / log.name).write_bytes(b"".join(log.content))
    (commit,) = read_commits(tmp_path / log.name)
    assert commit.begin.operation_hash == "5e116432520ad13a9ff1d02fa0d8d9979cfd5ea83723a3197c416c9e35003641"


def test_collision_ids_slugs_and_session_ids():
    key = "68e472e2cfca2a596a379503002071fb3000b3242309b4d7ad9b450422d3870c"
    assert keys.collision_id(key, STORED_DIGEST) == "migr-72ceb57dc239887686d10299"
    assert (slug_of("/srv/app/"), slug_of("C:\\Work\\App")) == ("-srv-app", "c--work-app")
    assert len(slug_of("/" + "x" * 300)) == 255
    assert [name for name in ("a.b", ".a", "a.", "a/b", "con.x", " ", "console") if is_session_id(name)] == [
        "a.b",
        "console",
    ]


@pytest.mark.parametrize(
    ("cut", "closed"),
    [('{"a":"b\\', '{"a":"b"}'), ('{"a":[1,', '{"a":[1]}'), ('{"a": ', '{"a":null}'), ("{a", "{}"), ("", "")],
)
def test_an_unanswered_call_is_closed_and_answered(cut, closed):
    asked, answer = as_loaded([Message(role="assistant", tool_calls=(Call(id="c", name="ls", arguments=cut),))], "s")
    assert asked.tool_calls[0].arguments == closed
    assert (answer.role, answer.tool_call_id, answer.name, answer.content[:10]) == ("tool", "c", "ls", "[no result")


def test_receipts_are_folded_and_typed_text_is_unwrapped():
    receipt = Receipt(id="r", kind="k", outcome="ok")
    wrapped = Message(role="user", content="<hook-context>x</hook-context>\nHi")
    local = Message(role="tool", local_only=True, decision_receipt=receipt)
    user, reply = as_loaded([wrapped, Message(role="assistant"), local], "s")
    assert (user.content, user.raw_content, reply.decision_receipts) == (wrapped.content, "Hi", (receipt,))


def test_comparing_counts_ids_and_not_local_fields():
    plain = comparable_history([Message(role="user", id="m1", content="a<b é")])
    assert comparable_history([STORED, Message(role="tool", local_only=True)]) == plain
    assert comparable_history([Message(role="user", id="m2", content="a<b é")]) != plain
