"""Reasonix sessions in each format, and ways to lose their turns."""

from tests.support.homes import jsonl
from tests.support.reasonix import (
    chat,
    commit_frames,
    dag_chain,
    one_commit_each,
)

TALK = chat("one", "two", "three", "four", "five", "six")
NEWER = [{"role": "user", "id": "n0", "content": "still there?"}, {"role": "assistant", "id": "n1", "content": "yes"}]
MARK = ".sync-conflict-20260102-030405-ABCDEFG"


def snapshot_record(messages):
    return {"schema_version": 1, "type": "replace", "messages": messages}


FORMATS = {
    "v4": lambda home, messages: home.add_store("s", messages),
    "v5": lambda home, messages: home.add_v5("s", messages),
    "v3": lambda home, messages: home.add_v3("s", messages),
    "jsonl": lambda home, messages: home.add_transcript("s", messages),
    "schema-1": lambda home, messages: home.add_transcript("s", log=[snapshot_record(messages)]),
    "schema-2": lambda home, messages: home.add_transcript("s", log=list(dag_chain(messages))),
}


def texts(messages):
    return [message.get("content") for message in messages]


def listed(home):
    return {it["id"]: it for it in home.run("sessions", "ls", "--all", "--json").json["sessions"]}


def shown(home, name):
    return home.run("sessions", "show", name, "--json").json["messages"]


def add_copy(home, kind, messages):
    if kind == "log":
        return home.write(f"sessions-v4/s/events{MARK}.frames", b"".join(commit_frames(one_commit_each(messages))))
    if kind == "folder":
        return home.add_store(f"s{MARK}", messages, sessionId="s")
    if kind == "event log":
        return home.write(f"sessions/s.events{MARK}.jsonl", jsonl(snapshot_record(messages)))
    return home.add_transcript(f"s{MARK}" if kind == "transcript" else "s-recovery-0123456789abcdef", messages)


def lose(home, backup, kind):
    """Leave `s` in need of one kind of restore. Return the command's arguments, and what it should then show."""
    place, _, form = kind.partition(":")
    if place in ("cut", "gone"):
        FORMATS[form](backup, TALK)
        if place == "cut":
            FORMATS[form](home, TALK[:2] + NEWER)
        return ("s", "--from", backup.path), TALK + NEWER * (place == "cut")
    if place in ("behind", "parted"):
        FORMATS[{"log": "v4", "transcript": "jsonl", "recovery": "jsonl"}[form]](
            home, TALK[:2] + NEWER * (place == "parted")
        )
        add_copy(home, form, TALK)
    elif place == "registry":
        home.add_v5("s", TALK)
        home.register("s", lifecycle=form)
    else:
        home.write(form, jsonl(*TALK))
    return ("s",), TALK + NEWER * (place == "parted")


def restored_session(home):
    """The newest session that the app lists, of which there must be no twin."""
    active = {name: row for name, row in listed(home).items() if row["status"] == "active"}
    (name,) = [name for name in active if name.startswith("rescued-")] or ["s"]
    return active[name]


SHELVED = ["registry:archived", "registry:deleted", "file:archive/s.jsonl", "file:sessions/.trash/s.jsonl/s.jsonl"]
