import shutil

import pytest

from tests.support.harness import prove_repair
from tests.support.homes import snapshot
from tests.support.reasonix import LEDGER, REGISTRY, V5, ReasonixHome, ask_oracle, chat
from tests.support.upgrade import dag, holding, ledger_key, mapping_key

RELINK = ("workspaces", "relink")


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "rx")


@pytest.fixture
def old(tmp_path):
    return tmp_path / "code" / "shop"


@pytest.fixture
def new(tmp_path):
    (tmp_path / "work" / "store").mkdir(parents=True)
    return tmp_path / "work" / "store"


def outcomes(home):
    return {row["outcome"] for row in home.run("migrate", "v4-to-v5", "--dry-run", "--json").json["sources"]}


def test_every_record_follows_a_project(home, old, new):
    old.mkdir(parents=True)
    home.add_store("s1", chat("q", "a"), project=old)
    transcript = home.add_transcript("t", log=dag(h2=["other", "c"]), meta={"workspace_root": str(old)}, project=old)
    home.write("desktop-projects.json", {"projects": [{"root": str(old), "topics": []}]})
    tab = {"scope": "project", "workspaceRoot": str(old), "sessionPath": str(transcript)}
    home.write("desktop-tabs.json", {"tabs": [tab]})
    assert home.run("migrate", "v4-to-v5").exit_code == 0
    waiting = home.add_transcript("w", chat("not", "imported"), project=old)
    registry = home.read(REGISTRY)
    (key,) = registry["workspaces"]
    order = [f"source\0local\0{mapping_key(waiting)}", f"path\0{waiting}"]
    registry["workspaces"][key]["organization"] = {"revision": 1, "order": order, "imported": {order[0]: True}}
    home.write(REGISTRY, registry)
    old.rmdir()
    assert "workspaces relink" in home.doctor().finding("link/missing-workspace-root")["hint"]
    mtime = (home.base(old) / "sessions-v4/s1/events.frames").stat().st_mtime_ns

    def check():
        store, moved, unmapped = (
            home.base(new) / it for it in ("sessions-v4/s1", "sessions/t.jsonl", "sessions/w.jsonl")
        )
        assert (store / "events.frames").stat().st_mtime_ns == mtime
        after = home.read(REGISTRY)
        assert set(after["sourceMappings"]) == {
            mapping_key(store),
            mapping_key(moved, "main"),
            mapping_key(moved, "h2"),
        }
        records = set(home.read(LEDGER)["records"])
        assert len(records) == 3
        assert (
            {ledger_key(store), ledger_key(moved)}
            < records
            < {*(ledger_key(store), ledger_key(moved), ledger_key(moved, "h2"), ledger_key(moved, "main"))}
        )
        names = [f"source\0local\0{mapping_key(unmapped)}", f"path\0{unmapped}"]
        assert after["workspaces"][key]["organization"] == {"revision": 1, "order": names, "imported": {names[0]: True}}
        for path in filter(lambda it: it.is_file() and "legacy" not in it.parts, home.path.rglob("*")):
            assert f'{old}"'.encode() not in path.read_bytes(), path
            assert path.name == "manifest.json" or home.base(old).name.encode() not in path.read_bytes(), path
        rows = home.run("migrate", "v4-to-v5", "--dry-run", "--json").json["sources"]
        assert [row["path"] for row in rows if row["outcome"] != "unchanged"] == [str(unmapped)]

    prove_repair(home, "link/missing-workspace-root", (*RELINK, old, new), check=check)


def test_a_moved_home(home, tmp_path):
    home.add_store("s1", chat("q", "a"), project=home.global_root)
    home.add_transcript("t", chat("x", "y"), meta={"workspace_root": str(home.global_root)})
    assert home.run("migrate", "v4-to-v5").exit_code == 0
    moved = ReasonixHome(home.path.rename(tmp_path / "elsewhere"))

    def check():
        sources = [moved.base(moved.global_root) / "sessions-v4/s1", moved.path / "sessions/t.jsonl"]
        assert set(moved.read(LEDGER)["records"]) == set(map(ledger_key, sources))
        assert set(moved.read(REGISTRY)["sourceMappings"]) == set(map(mapping_key, sources))
        assert moved.read(f"{V5}/s1/header.json")["cwd"] == str(moved.global_root)
        assert moved.read(REGISTRY)["workspaces"]["global"]["root"] == str(moved.global_root)
        assert outcomes(moved) == {"unchanged"}

    prove_repair(moved, None, (*RELINK, home.path, moved.path), check=check)


@pytest.mark.posix("paths of over 260 characters")
def test_a_merge_brings_content_and_titles(home, old, new):
    for project, name in ((old, "a"), (new, "b")):
        home.add_store(name, chat("same" * 20_000, name * 70_000), project=project)
        home.add_transcript(f"t{name}", chat("q", name), project=project)
        home.write(home.base(project) / "sessions/.titles.json", {f"t{name}.jsonl": name.upper()})

    def check():
        assert not home.base(old).exists()
        assert home.read(home.base(new) / "sessions/.titles.json") == {"ta.jsonl": "A", "tb.jsonl": "B"}
        assert home.run("sessions", "show", "a", "--json").json["messages"][1]["content"] == "a" * 70_000

    prove_repair(home, None, (*RELINK, old, new), check=check)


def test_the_app_opens_a_merged_session(home, old, new, shared):
    home.add_store("a", chat("q", "a" * 70_000), project=old)
    home.add_store("b", chat("q", "b" * 70_000), project=new)
    assert home.run(*RELINK, old, new).exit_code == 0
    assert ask_oracle(shared, home.base(new) / "sessions-v4/a")["history"][-1]["content"] == "a" * 70_000


def test_refusals_change_nothing(home, old, new):
    home.add_store("s", chat("q", "a"), project=old)
    home.add_store("s", chat("q", "b"), project=new)
    before = snapshot(home.path)
    assert home.run(*RELINK, old, new, "--json").json["error"]["code"] == "clash"
    assert home.run(*RELINK, old.with_name("nothing"), home.path / "sessions-v4").exit_code == 2
    assert snapshot(home.path) == before
    shutil.rmtree(home.base(new))
    with holding(home.base(old) / "sessions-v4/s/writer.lock"):
        assert home.run(*RELINK, old, new).exit_code == 4
    home.write(REGISTRY, "{")
    assert home.run(*RELINK, old, new).exit_code == 3
    assert home.base(old).exists()


def test_subfolders_follow_and_neighbours_stay(home, old, new):
    neighbour = old.with_name("shop-docker")
    for folder in (neighbour, new / "docker", new / "api"):
        folder.mkdir(parents=True)
    for project in (old, old / "api", neighbour):
        opening = {"role": "system", "id": "s", "content": f"Current workspace: {project}"}
        home.add_store(project.name, [opening] * (project.name != "api") + chat("q", "a"), project=project)
    assert home.run(*RELINK, "shop", new).exit_code == 0
    assert set((home.path / "projects").iterdir()) == {home.base(it) for it in (new, new / "api", neighbour)}
    assert str(new) in {row["workspace"] for row in home.run("sessions", "ls", "--json").json["sessions"]}


def test_both_apps_follow_in_one_operation(celestea, home, new, cli, monkeypatch):
    old = celestea.project
    home.add_store("s", chat("q", "a"), project=old)
    celestea.write("mcp.json", {"servers": {"x": {"command": "sh", "cwd": f"{old}/tools"}}})
    celestea.write("workspaces/app/mcp.json", {"servers": {"x": {"command": "sh", "cwd": f"{old}-docker"}}})
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    monkeypatch.setenv("REASONIX_HOME", str(home.path))
    monkeypatch.chdir(celestea.path)
    before = snapshot(celestea.path), snapshot(home.path)
    done = cli(*RELINK, old, new, "--json")
    assert [note.split()[0] for note in done.json["notes"] if "still names" in note] == [
        str(celestea.path / "mcp.json")
    ]
    assert celestea.read("workspaces.json")["workspaces"] == [{"path": str(new)}]
    assert home.base(new).is_dir()
    assert cli("undo").exit_code == 0
    assert (snapshot(celestea.path), snapshot(home.path)) == before


def test_a_transcript_of_0x_follows_and_is_imported_into_its_workspace(home, old, new):
    home.add_transcript("t", chat("q", "a"))
    home.write("sessions/t.meta.json", {"workspace": str(old), "summary": "Old"})
    assert home.run(*RELINK, old, new).exit_code == 0
    assert home.run("migrate", "v4-to-v5").exit_code == 0
    assert [it["root"] for it in home.read(REGISTRY)["workspaces"].values() if it["sessionIds"]] == [str(new)]


def test_a_project_from_windows(home, new):
    home.add_store("s", chat("q", "a"), project="c--work-shop")
    home.write("desktop-projects.json", {"projects": [{"root": r"C:\Work\Shop", "topics": []}]})
    assert home.run(*RELINK, r"C:\Work\Shop", new).exit_code == 0
    assert home.read("desktop-projects.json")["projects"][0]["root"] == str(new)
    assert (home.base(new) / "sessions-v4/s").is_dir()


@pytest.mark.posix("symlinks")
def test_what_cannot_follow_is_reported(home, old, new):
    home.add_v5("s", chat("q", "a"), project=old)
    home.add_v5("gone", chat("q", "a"), project=old / "gone")
    (home.base(old) / "sessions").mkdir(parents=True)
    (home.base(old) / "sessions-v4").symlink_to("nowhere")
    done = home.run(*RELINK, old, new, "--json")
    assert (done.exit_code, len(done.json["failures"])) == (1, 2)
    assert {it["root"] for it in home.read(REGISTRY)["workspaces"].values()} == {str(new), str(old / "gone")}
