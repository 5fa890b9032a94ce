"""A dry run sees its own steps, and so plans all that the real run does."""

import builtins
import os

import pytest

from celestea_cli.model.plan import Append, Chmod, Edit, Move, Plan, Remove, Splice, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.store.writer import Request, writing
from tests.support.celestea import SESSION_ID, turn
from tests.support.harness import FIX, UNSAFE_FIX, prove_repair
from tests.support.homes import jsonl, snapshot


@pytest.mark.posix("symlinks")
def test_every_kind_of_step_is_seen_as_the_real_run_leaves_it(tmp_path):
    root = tmp_path / "home"
    (root / "old/deep").mkdir(parents=True)
    log, kept, gone = root / "old/deep/log", root / "old/kept", root / "gone"
    for path in (log, kept, gone):
        path.write_bytes(b"0123456789" * 60_000)
    (root / "link").symlink_to(gone)
    moved = root / "new/place/deep/log"
    steps = [
        lambda: Edit(log, Stamp.of(log), (Splice(2, 300_000, b"-"),), why="edit"),
        lambda: Append(root / "link", Stamp.of(gone), b"!", why="append"),
        lambda: Chmod(kept, Stamp.of(kept), 0o400, why="chmod"),
        lambda: Move(root / "old", root / "new/place", why="move"),
        lambda: Edit(moved, Stamp.of(moved), (Splice(0, 1),), b"end\n", why="edit again"),
        lambda: Write(root / "copy", None, gone, why="copy"),
        lambda: Remove(gone, Stamp.of(gone), why="remove"),
    ]

    def look(*, dry_run):
        seen = []
        with writing(Request(command="test", homes=[root], dry_run=dry_run)) as writer:
            for step in steps:
                writer.apply(Plan((step(),)))
                paths = [os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names]
                stamps = {path: Stamp.of(path) for path in paths}
                seen.append({path: it and (it.size, it.mode, ends(path)) for path, it in stamps.items()})
        return seen

    def ends(path):
        with open(path, "rb") as file:
            file.seek(-20, os.SEEK_END)
            return file.read(), file.seek(0), file.read()

    before, calls = snapshot(root), (os.stat, builtins.open)
    rehearsed = look(dry_run=True)
    assert (snapshot(root), (os.stat, builtins.open)) == (before, calls)
    assert rehearsed == look(dry_run=False)


def crash(celestea):
    celestea.write(celestea.log, jsonl(*turn(0)[:2], b'{"type":"assi'))
    state = {"version": 1, "session": SESSION_ID, "open_turn": {"id": "turn-0", "started_at": 1790000000}}
    return celestea.write(celestea.session / "checkpoint.json", state, 0o600)


def test_a_fix_that_another_uncovers_is_previewed(celestea):
    checkpoint = crash(celestea)
    preview = celestea.run(*FIX, "--dry-run", "--json").json
    assert (preview["findings"], preview["fixed"], preview["ok"]) == (celestea.doctor().json["findings"], [], False)
    assert '"outcome":"interrupted"' in celestea.run(*FIX, "--dry-run").stdout
    assert str(checkpoint) in [change["path"] for change in prove_repair(celestea, "syntax/torn-tail").json["changes"]]


def test_the_sessions_behind_a_restored_registry_are_previewed(celestea):
    outside = celestea.add_session("old", [*turn(0), b'{"torn'], root="projects/app/.celestea/sessions")
    (celestea.path / "workspaces.json").rename(celestea.path / "workspaces.json.tmp")
    celestea.write("workspaces.json", b"\0" * 40)
    changes = prove_repair(celestea, "syntax/zeroed", UNSAFE_FIX).json["changes"]
    assert str(outside / "cli-main.jsonl") in [change["path"] for change in changes]
