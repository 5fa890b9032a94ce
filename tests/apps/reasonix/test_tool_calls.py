"""Well-formed histories that Reasonix refuses for their tool calls."""

import pytest

from tests.support.harness import prove_repair
from tests.support.reasonix import ReasonixHome, ask_oracle, chat, dag_chain, dag_entry, one_commit_each, run_oracle

REPEATED, ARGUMENTS = "link/repeated-call-id", "schema/call-arguments"


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "home")


def turn(number, name="c", arguments="{}", **more):
    call = {"id": name, "name": "ls", "arguments": arguments}
    return [
        {"role": "user", "id": f"u{number}", "content": "list it"},
        {"role": "assistant", "id": f"a{number}", "tool_calls": [call], **more},
        {"role": "tool", "id": f"t{number}", "tool_call_id": name, "name": "ls", "content": f"file {number}", **more},
    ]


def compaction(messages):
    return [("model/context-replace", {"messages": messages})]


FORMS = {
    "v4": lambda home, talk: home.add_store("s", talk),
    "compacted": lambda home, talk: home.add_store("s", commits=[*one_commit_each(talk), compaction(talk[-3:])]),
    "bare": lambda home, talk: home.add_transcript("s", talk),
    "schema-1": lambda home, talk: home.add_transcript(
        "s", talk, log=[{"schema_version": 1, "type": "replace", "messages": talk}]
    ),
    "schema-2": lambda home, talk: home.add_transcript("s", talk, log=[dag_entry("log"), *dag_chain(talk)]),
}
FAULTS = {
    "two turns": (REPEATED, turn(1) + turn(2, "c-2") + turn(3), [("c", "{}"), ("c-2", "{}"), ("c-3", "{}")]),
    "two results": (REPEATED, turn(1) + turn(2)[2:], [("c", "{}")]),
    "empty": (ARGUMENTS, turn(1, arguments=""), [("c", "{}")]),
    "a list": (ARGUMENTS, turn(1, arguments="[1]"), [("c", '{"arguments":"[1]"}')]),
}


def shown(home, name="s"):
    return home.run("sessions", "show", name, "--json").json["messages"]


def calls_of(messages):
    return [(call["id"], call["arguments"]) for message in messages for call in message.get("tool_calls", ())]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fault", FAULTS)
def test_fix_mends_the_calls_and_loses_nothing(home, form, fault):
    rule, talk, calls = FAULTS[fault]
    FORMS[form](home, talk)
    assert home.run("sessions", "ls", "--json").json["sessions"][0]["status"] == "damaged"

    def check():
        messages = shown(home)
        assert calls_of(messages) == calls
        assert [it.get("content") for it in messages] == [it.get("content") for it in talk]

    prove_repair(home, rule, check=check)


@pytest.mark.parametrize(
    "commits",
    [
        one_commit_each(turn(1, "") + turn(2, "")),
        one_commit_each(turn(1, "C") + turn(2)),
        one_commit_each(turn(1) + turn(2, arguments="", local_only=True)),
        one_commit_each(turn(1) + turn(2)[:2]),
        one_commit_each(turn(1) + chat(*"x" * 96) + turn(2)),
        [*one_commit_each(turn(1, arguments="null")), compaction(chat("summary"))],
    ],
)
def test_what_the_app_accepts_is_healthy(home, commits):
    home.add_store("s", commits=commits)
    assert home.doctor("--fail-on", "warning").exit_code == 0


@pytest.mark.parametrize("form", ["bare", "schema-1", "schema-2"])
def test_the_result_that_loading_adds_to_a_transcript_counts(home, form):
    FORMS[form](home, turn(1) + turn(2)[:2])
    prove_repair(home, REPEATED)


def test_a_redacted_message_is_mended_too(home):
    redaction = dag_entry("redact", targets={"a1": [turn(1, arguments="")[1]]})
    home.add_transcript("s", turn(1), log=[dag_entry("log"), *dag_chain(turn(1)), redaction])
    prove_repair(home, ARGUMENTS)


def test_rescue_publishes_mended_calls(home):
    home.add_v3("s", turn(1) + turn(2, arguments='{"cut'))
    assert "sessions rescue" in home.doctor().findings(REPEATED)[0]["hint"]
    assert home.run("sessions", "rescue", "s").exit_code == 0
    assert calls_of(shown(home, "rescued-")) == [("c", "{}"), ("c-2", '{"arguments":"{\\"cut"}')]


@pytest.mark.shared
@pytest.mark.parametrize("form", FORMS)
def test_the_real_app_continues_a_mended_session(home, shared, form):
    session = FORMS[form](home, turn(1) + turn(2, arguments="[1]"))
    assert run_oracle(shared, session).returncode == 1
    assert home.run("doctor", "--fix").exit_code == 0
    sent = ask_oracle(shared, session)["model_messages"]
    results = [it["content"] for it in sent if it["role"] == "tool"]
    assert results == (["file 2"] if form == "compacted" else ["file 1", "file 2"])
