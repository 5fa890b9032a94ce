"""Run `migrate v4-to-v5` and hold every run to its promises. The app's formulas are spelled out here afresh."""

import json
import os
from contextlib import contextmanager

import portalocker

from tests.support.crashes import watching, without_flushing
from tests.support.homes import jsonl, snapshot
from tests.support.reasonix import (
    CODEC,
    LEDGER,
    REGISTRY,
    V3_CODECS,
    V5,
    ReasonixHome,
    chat,
    compact,
    dag_chain,
    dag_entry,
    sha,
)

SHORT, LONG, OTHER = ["q", "a"], ["q", "a", "more", "b"], ["q", "a", "other", "c"]
RECOVERY = "-recovery-0123456789abcdef"
STORE_FILES = ("events.frames", "events.jsonl", "header.json", "manifest.json")


def hashed(*parts):
    return sha("\0".join(map(str, parts)).encode())


def root_spelling(path):
    return str(path) if os.name == "posix" else str(path).lower().replace("\\", "/")


def ledger_key(path, head=None):
    """`head` is for any but the primary one."""
    if path.suffix != ".jsonl":
        return hashed(root_spelling(path.parent), path.name)
    return hashed(root_spelling(path), "head", head) if head else hashed(root_spelling(path))


def mapping_key(path, head=""):
    return hashed(os.path.normcase(path), head)


def fingerprint(path):
    files = [path / name for name in STORE_FILES] if path.is_dir() else [path.with_suffix(".events.jsonl"), path]
    return sha(b"".join(f"{it.name}\0{it.stat().st_size}\0".encode() + it.read_bytes() for it in files if it.exists()))


def review(path):
    return f":review:{fingerprint(path)}"


def digest(texts):
    return sha(b"".join(compact({"role": it["role"], "content": it["content"]}) + b"\n" for it in chat(*texts)))


def stamp(paths):
    def line(path):
        found = os.path.exists(path) and os.stat(path)
        return f"{json.dumps(path, ensure_ascii=False)}:" + (
            f"{found.st_mode & 0o777}:{found.st_size}:{found.st_mtime_ns}" if found else "missing"
        )

    return "stat-v1-" + hashed("".join(f"{line(path)}\n" for path in sorted(map(str, paths))))


def store_stamp(folder):
    return stamp(folder / name for name in STORE_FILES)


def dag(main=SHORT, *more, **forks):
    """Each fork leaves `main` after its second message. `more` are further entries."""
    entries = [dag_entry("log", generation=1), *dag_chain(chat(*main))]
    for second, (head, texts) in enumerate(forks.items(), 2):
        entries.append(dag_entry("fork", second, head="main", new_head=head, **{"from": "m1"}))
        entries += dag_chain(forked(head, texts)[2:], head, "m1", second)
    return [*entries, *more]


def forked(head, texts):
    return [it | {"id": f"{head}{n}"} if n > 1 else it for n, it in enumerate(chat(*texts))]


def select(head):
    return dag_entry("select", 30, head=head)


def retire(head):
    return dag_entry("retire", 31, head=head)


def made_from(path, head=None, codec=V3_CODECS[2]):
    """The `source` of a conversion's manifest."""
    version = "legacy" if path.suffix == ".jsonl" else codec
    return {"path": str(path), "size": 1, "sha256": "0" * 64, "version": version, "legacyHeadId": head or ""}


def fork_of(folder):
    return {"source": made_from(folder, codec=CODEC), "inheritedEventCount": 2}


@contextmanager
def holding(lock):
    lock.parent.mkdir(exist_ok=True)
    with lock.open("a") as file:
        portalocker.lock(file, portalocker.LOCK_EX)
        yield


class Run:
    def __init__(self, result):
        self.result, self.rows = result, result.json["sources"]

    @property
    def outcomes(self):
        return sorted(row["outcome"] for row in self.rows)

    @property
    def targets(self):
        return {(row["path"], row["head"], row["target"]) for row in self.rows}

    def row(self, path, head=None):
        (row,) = (it for it in self.rows if (it["path"], it["head"]) == (str(path), head))
        return row

    def target(self, path, head=None):
        return self.row(path, head)["target"]


class UpgradeHome(ReasonixHome):
    def attempt(self, *args):
        with without_flushing():
            return self.run("migrate", "v4-to-v5", "--json", *args)

    def migrate(self, *args, status=0):
        """No source changes, doctor has nothing new to say, and a second run writes nothing."""
        sources, complaints = self._sources(), self.complaints() if status == 0 else None
        run = Run(self.attempt(*args))
        assert run.result.exit_code == status, run.rows
        assert self._sources() == sources
        if status == 0:
            assert self.complaints() <= {it for it in complaints if it[0] != "state/failed-import"}
        written = snapshot(self.path)
        again = Run(self.attempt(*args))
        assert (again.result.exit_code, again.result.json["changes"]) == (status, [])
        assert again.targets == run.targets or ("--only" in args and again.targets < run.targets)
        assert "imported" not in again.outcomes
        assert snapshot(self.path) == written
        return run

    def migrate_one(self, path, head=None):
        """A whole run, which gives this source's target."""
        return self.migrate().target(path, head)

    def migrate_while(self, change, *, published=False):
        """`change` happens once the source has been read: before its target is staged, or as that appears."""
        waiting, earlier, registry = [change], self.targets, self.path / REGISTRY

        def before(name, args):
            is_prepared = registry.exists() and b'"prepared"' in registry.read_bytes()
            if waiting and (self.targets != earlier if published else is_prepared):
                waiting.pop()()

        with watching(before):
            run = Run(self.attempt())
        assert not waiting
        return run

    def complaints(self):
        findings = self.doctor().json["findings"]
        return {(it["rule"], it["path"], it["message"]) for it in findings if it["severity"] != "note"}

    def _sources(self):
        entries = snapshot(self.path).items()
        return {
            name: (entry, entry[1] is not None and (self.path / name).lstat().st_mtime_ns)
            for name, entry in entries
            if name.partition("/")[0] not in ("desktop", "desktop-sessions-v5")
        }

    @property
    def records(self):
        return self.read(LEDGER)["records"]

    @property
    def registry(self):
        return self.read(REGISTRY)

    @property
    def targets(self):
        return sorted(path.name for path in (self.path / V5).glob("[!.]*"))

    def messages(self, target):
        return self.run("sessions", "show", self.path / V5 / target, "--json").json["messages"]

    def texts(self, target):
        return [message["content"] for message in self.messages(target)]

    def holds(self, *histories):
        """Whether these are all the v5 sessions, each in a workspace."""
        members = [it for workspace in self.registry["workspaces"].values() for it in workspace["sessionIds"]]
        assert sorted(members) == self.targets
        assert sorted(map(self.texts, self.targets)) == sorted(histories)
        return True

    @contextmanager
    def editing(self, path):
        document = self.read(path)
        yield document
        self.write(path, jsonl(document))

    def keep_only(self, key, **record):
        """The ledger as another migrator left it."""
        fields = {"sourceKey": key, "status": "completed", "attempts": 1} | record
        self.write(LEDGER, {"version": 1, "records": {key: fields}}, 0o600)

    def continue_target(self, target, texts):
        self.add_store(target, chat(*texts), root=V5, contentRoot=".content-v1")

    def delete_target(self, target):
        os.rename(self.path / V5 / target, self.path.parent / f"deleted-{target}")
        self.register(target, lifecycle="deleted")

    def add_dag(self, stem, *entries, **forks):
        return self.add_transcript(stem, log=dag(*entries, **forks))

    def add_project(self, name, **fields):
        root = self.path.parent / name
        root.mkdir()
        self.write("desktop-projects.json", {"projects": [{"root": str(root), **fields}]})
        return root

    def old_registry(self, version):
        states = {"sessionStates": {}} if version > 1 else {"archivedSessionIds": []}
        fields = {"version": version, "generation": 7, "initialized": True, "workspaceIds": [], "workspaces": {}}
        self.write(REGISTRY, jsonl(fields | states), 0o600)
