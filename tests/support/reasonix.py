"""Reasonix homes for tests. The frames are written here, so that the product's encoder never vouches for its reader."""

import base64
import hashlib
import json
import os
import re
import shutil
import struct
import subprocess
import sys

import zstandard

from tests.support.homes import Home, jsonl

CODEC = "reasonix.session.linear/v4"
V3_CODECS = ("reasonix.session.events/v3", "reasonix.session.linear/v3", "reasonix.session.linear/v3.1")
TIME = "2026-09-20T10:00:00Z"
REGISTRY = "desktop/workspace-state-v1.json"
LEDGER = "desktop/session-migration-v5.json"
V5 = "desktop-sessions-v5/by-id"

# From before each test is given an empty home: the oracle keeps its copy of the app in the user's cache.
_ENVIRONMENT = dict(os.environ)


def compact(value):
    return jsonl(value)[:-1]


def sha(data):
    return hashlib.sha256(data).hexdigest()


def chat(*texts):
    """Messages in which the user and the assistant take turns, with ids that follow from their position."""
    return [{"role": ("user", "assistant")[n % 2], "id": f"m{n}", "content": text} for n, text in enumerate(texts)]


def said(message):
    return "message/complete", {"message": message}


def one_commit_each(messages):
    return [[said(message)] for message in messages]


def frame(text):
    body = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(text)
    return b"RX4F" + struct.pack(">II", len(body), len(text)) + body


def _begin(number, first, events):
    names = {"commitId": f"c{number}", "operationId": f"op{number}", "operationHash": sha(b"%d" % number)}
    return {**names, "firstSeq": first, "eventCount": len(events), "writerGeneration": 1, "createdAt": TIME}


def _numbered(commits):
    """A commit is a list of (kind, payload) or (kind, payload, further fields of the event)."""
    seq = 1
    for number, events in enumerate(commits):
        rows = [
            {"id": f"e{n}", "seq": n, "kind": kind, "payload": payload, **(more[0] if more else {})}
            for n, (kind, payload, *more) in enumerate(events, seq)
        ]
        turn = {"turnId": f"t{number}"} if any(row["kind"] == "turn/start" for row in rows) else {}
        yield _begin(number, seq, events) | turn, rows
        seq += len(events)


def commit_frames(commits, content_root=None):
    """The bytes of each commit. Large payloads go to `content_root`."""
    common = {"schemaVersion": 4, "codec": CODEC}
    for begin, events in _numbered(commits):
        texts = [compact({**common, "recordType": "batch/begin", **begin})]
        for event in events:
            data = compact(event.pop("payload"))
            is_large = content_root and len(data) > 65536
            event |= (
                {"payloadRef": store_content(content_root, data)}
                if is_large
                else {"payload": base64.b64encode(data).decode()}
            )
            texts.append(
                compact({**common, "recordType": "batch/event", "createdAt": "0001-01-01T00:00:00Z", "event": event})
            )
        end = {key: begin[key] for key in ("commitId", "firstSeq", "eventCount", "createdAt")}
        texts.append(compact({**common, "recordType": "batch/end", **end, "sha256": sha(b"\0".join(texts) + b"\0")}))
        yield b"".join(map(frame, texts))


def store_content(root, data):
    digest, step = sha(data), 1 << 20
    blocks = [sha(data[start : start + step]) for start in range(0, len(data), step)]
    index = compact({"version": 1, "object": digest, "bytes": len(data), "blockBytes": step, "blocks": blocks})
    for kind, name, content in (("objects", digest, data), ("indexes", f"{digest}.json", index)):
        Home(root).write(f"{kind}/{digest[:2]}/{digest[2:4]}/{name}", content)
    return {"digest": digest, "bytes": len(data), "indexDigest": sha(index), "integrityBlockBytes": step}


def dag_entry(kind, second=0, **fields):
    return {"schema_version": 2, "type": kind, "at": f"2026-08-01T10:00:{second:02}Z", **fields}


def dag_chain(messages, head="main", parent="", second=1):
    for message in messages:
        yield dag_entry("message", second, id=message["id"], head=head, parent=parent, msgs=[message])
        parent = message["id"]


class ReasonixHome(Home):
    """Empty, apart from the folder that marks it as Reasonix's."""

    def __init__(self, path):
        super().__init__(path)
        (path / "sessions-v4").mkdir(exist_ok=True)

    @property
    def global_root(self):
        return self.path / "global-workspace"

    def base(self, project=None):
        return self.path / "projects" / re.sub(r"[/\\:]", "-", os.path.normcase(project)) if project else self.path

    def add_store(self, name, messages=(), *, commits=None, project=None, root="sessions-v4", **manifest):
        folder = self.base(project) / root / name
        own = manifest.get("contentRoot") == ".content-v1"
        frames = commit_frames(commits or one_commit_each(messages), (folder if own else folder.parent) / ".content-v1")
        self.write(folder / "events.frames", b"".join(frames), 0o600)
        fields = {"schemaVersion": 4, "codec": CODEC, "storageRevision": 1, "sessionId": name, "createdAt": TIME}
        self.write(folder / "manifest.json", {**fields, "writerGeneration": 1, **manifest}, 0o600)
        return folder

    def add_v3(self, name, messages=(), *, commits=None, project=None, codec=V3_CODECS[2], **manifest):
        folder = self.base(project) / "sessions-v3" / name
        common = {"schemaVersion": 3, "codec": codec}
        numbered = _numbered(commits or one_commit_each(messages))
        rows = ({**common, "recordType": "commit", **begin, "events": events} for begin, events in numbered)
        self.write(folder / "events.jsonl", jsonl(*rows), 0o600)
        fields = {**common, "sessionId": name, "createdAt": TIME, "writerGeneration": 1}
        self.write(folder / "manifest.json", fields | manifest, 0o600)
        return folder

    def add_v5(self, name, messages=(), *, commits=None, project=None, register=True):
        folder = self.add_store(name, messages, commits=commits, root=V5, contentRoot=".content-v1")
        cwd = str(project or self.global_root)
        header = {"schemaVersion": 1, "sessionId": name, "createdAt": TIME, "cwd": cwd, "origin": "new"}
        self.write(folder / "header.json", jsonl(header), 0o600)
        if register:
            self.register(name, project)
        return folder

    def add_transcript(self, stem, messages=(), *, log=None, meta=None, project=None):
        """`log` holds the records of its schema-1 or schema-2 log."""
        folder = self.base(project) / "sessions"
        if log is not None:
            self.write(folder / f"{stem}.events.jsonl", jsonl(*log), 0o600)
        if meta is not None:
            self.write(folder / f"{stem}.jsonl.meta", {"id": stem, **meta}, 0o600)
        return self.write(folder / f"{stem}.jsonl", jsonl(*messages), 0o600)

    def register(self, name, project=None, lifecycle="active"):
        empty = {"version": 3, "generation": 1, "initialized": True, "workspaceIds": [], "workspaces": {}}
        registry = self.read(REGISTRY) if (self.path / REGISTRY).exists() else empty | {"sessionStates": {}}
        key = f"project-{sha(str(project).encode())[:24]}" if project else "global"
        if key not in registry["workspaces"]:
            root, title = (project, project.name) if project else (self.global_root, "Global")
            fields = {"sessionIds": [], "visible": True, "createdAt": TIME, "updatedAt": TIME}
            registry["workspaces"][key] = {"id": key, "root": str(root), "title": title, **fields}
            registry["workspaceIds"].append(key)
        members = registry["workspaces"][key]["sessionIds"]
        members[:] = [member for member in members if member != name] + [name] * (lifecycle != "deleted")
        states = registry["sessionStates"]
        states[name] = {"lifecycle": lifecycle, "generation": 1}
        registry["archivedSessionIds"] = sorted(it for it in states if states[it]["lifecycle"] == "archived")
        self.write(REGISTRY, jsonl(registry), 0o600)


def copy_sample(shared, name, target):
    """`name` is such as `reasonix/run-basic`. Gives the copy and what is expected of it."""
    shutil.copytree(shared / "samples" / name, target)
    for path in (target, *target.rglob("*")):
        path.chmod(0o700 if path.is_dir() else 0o600)
    home = Home(target)
    return home, home.read("expected.json")


def run_oracle(shared, session):
    """Its exit status is 0 if the real Reasonix continues the session as it is, 1 if it refuses, 3 if it alters it."""
    command = [sys.executable, shared / "tools" / "reasonix-oracle", session]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, env=_ENVIRONMENT)


def ask_oracle_about_config(shared, config):
    """Why the real Reasonix does not load a config.toml, or None if it does."""
    done = run_oracle(shared, f"--config={config}")
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)["error"]


def ask_oracle(shared, session):
    """What the real Reasonix sees in a session that it must open unaltered."""
    done = run_oracle(shared, session)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)
