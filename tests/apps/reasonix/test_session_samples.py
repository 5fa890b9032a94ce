"""The sample homes, read through the command line, and rescued sessions, opened by the real app."""

import pytest

from tests.support.reasonix import ReasonixHome, ask_oracle, chat, commit_frames, copy_sample, one_commit_each

REAL = ("run-basic", "large-content", "serve-forks", "tui-compaction", "acp-and-crashes", "legacy-conversion")


def listed(home):
    return home.run("sessions", "ls", "--all", "--json", "--app", "reasonix").json["sessions"]


def messages_of(home, session):
    return home.run("sessions", "show", session["id"], "--json", "--app", "reasonix").json["messages"]


def as_recorded(message):
    typed = message.get("raw_content") if message["role"] == "user" else None
    calls = [{key: call[key] for key in ("id", "name", "arguments")} for call in message.get("tool_calls", ())]
    more = {
        "reasoning": message.get("reasoning_content"),
        "tool_calls": calls,
        "tool_call_id": message.get("tool_call_id"),
    }
    return {"role": message["role"], "text": typed or message.get("content", "")} | {k: v for k, v in more.items() if v}


@pytest.mark.parametrize("name", REAL)
def test_homes_written_by_the_app(shared, tmp_path, name):
    home, expected = copy_sample(shared, f"reasonix/{name}", tmp_path / "home")
    sessions = {session["path"]: session for session in listed(home)}
    assert len(sessions) == len(expected["conversations"])
    converted = {it["source"] for it in expected["conversations"] if "source" in it}
    for wanted in expected["conversations"]:
        session = sessions[str(home.path / wanted["path"])]
        said = [it for it in messages_of(home, session) if it["role"] != "system" and it.get("origin") != "host"]
        assert [as_recorded(it) for it in said if not it.get("local_only")] == wanted["messages"]
        assert session["status"] == ("hidden" if wanted["path"] in converted else "active")
        assert session["workspace"] == (wanted["project"] if wanted["path"].startswith("projects/") else "global")
        first = next((" ".join(it["text"].split()) for it in wanted["messages"] if it["role"] == "user"), "")
        title = session["title"] or ""
        is_named_by_the_app = "parent" in wanted and title.endswith(" (copy)")
        assert is_named_by_the_app or (wanted["title"] or first).startswith(title.removesuffix("…"))
        assert bool(session["title"]) == bool(wanted["title"] or first)


def test_constructed_homes(shared, tmp_path):
    names = sorted(path.parent.name for path in shared.glob("samples/reasonix-built/*/expected.json"))
    assert names
    for name in names:
        home, expected = copy_sample(shared, f"reasonix-built/{name}", tmp_path / name)
        sessions = listed(home)
        by_source = {(it["path"], it["details"].get("head", "")): it for it in sessions}
        by_path = {it["path"]: it for it in sessions}
        for wanted in expected["sessions"]:
            session = by_source[str(home.path / wanted["source"]), wanted.get("head") or ""]
            assert messages_of(home, session) == wanted["messages"], name
            assert session["status"] == ("damaged" if name in ("dag-hole", "v3-prototype") else "active"), name
            assert "@" not in session["id"]
            assert ("#" not in session["id"]) == wanted.get("selected", True)
            assert all(by_path[str(home.path / it)]["status"] == "hidden" for it in wanted.get("covers", ())), name
        for refused in expected["refused"]:
            status = by_path[str(home.path / refused["source"])]["status"]
            assert status == ("active" if refused["reason"] == "conflict" else "damaged"), name
        assert all("recovery copy" in by_path[str(home.path / it)]["hidden_reason"] for it in expected["excluded"])


def rescued(shared, home, session):
    result = home.run("sessions", "rescue", session, "--json", "--app", "reasonix")
    assert result.exit_code == 0, result.stdout
    return ask_oracle(shared, result.json["rescued"]["path"])


def texts(seen):
    return [message["text"] for message in seen["conversation"]]


@pytest.mark.parametrize("name", ["run-basic", "large-content"])
def test_the_app_opens_a_rescued_session_of_its_own(shared, tmp_path, name):
    home, expected = copy_sample(shared, f"reasonix/{name}", tmp_path / "home")
    wanted = max(expected["conversations"], key=lambda it: len(it["messages"]))
    log = home.path / wanted["path"] / "events.frames"
    log.write_bytes(log.read_bytes() + b"not a frame at all")
    said = [it["text"] for it in wanted["messages"] if it["role"] != "tool" and it["text"]]
    assert texts(rescued(shared, home, log)) == said


@pytest.mark.parametrize("lost", [1, 2], ids=["the call is lost", "the result is lost"])
def test_the_app_resumes_after_half_a_tool_call(shared, tmp_path, lost):
    home = ReasonixHome(tmp_path / "home")
    first, *rest = chat("Look", "Done", "Thanks", "Welcome")
    call = {"role": "assistant", "id": "a", "tool_calls": [{"id": "c1", "name": "ls", "arguments": "{}"}]}
    result = {"role": "tool", "id": "t", "content": "a.txt", "tool_call_id": "c1", "name": "ls"}
    commits = [*one_commit_each([first, call, result, *rest]), [("session/title", {"title": "Files"})]]
    frames = list(commit_frames(commits))
    frames[lost] = bytes(len(frames[lost]))
    home.write(home.add_v5("s1", commits=commits) / "events.frames", b"".join(frames))
    seen = rescued(shared, home, "s1")
    assert (seen["title"], texts(seen)) == ("Files", ["Look", "Done", "Thanks", "Welcome"])
    sent = seen["model_messages"]
    calls = [call["id"] for message in sent for call in message.get("tool_calls") or ()]
    assert calls == [message["tool_call_id"] for message in sent if message["role"] == "tool"]


@pytest.mark.parametrize(
    ("name", "session", "last"),
    [("dag-heads", "tree#main", ["My key is [redacted]", "Noted."]), ("recovery-copies", "flagged", ["flagged"])],
)
def test_the_app_opens_a_rescued_transcript(shared, tmp_path, name, session, last):
    home, _ = copy_sample(shared, f"reasonix-built/{name}", tmp_path / "home")
    assert texts(rescued(shared, home, session))[-len(last) :] == last
