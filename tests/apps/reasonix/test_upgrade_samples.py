"""`migrate v4-to-v5` over every sample home, with each session that it makes opened by the real app."""

import pytest

from celestea_cli.apps.reasonix.formats.stores.store import open_store
from tests.support.homes import snapshot
from tests.support.reasonix import LEDGER, REGISTRY, V5, ask_oracle, copy_sample, sha

REAL = ("run-basic", "large-content", "serve-forks", "tui-compaction", "acp-and-crashes", "legacy-conversion")
BUILT = {
    "dag": "heads hole torn-tail",
    "jsonl": "broken empty plain repairs",
    "lineage": "v3",
    "paired": "config-only divergent equal ids-differ store-newer transcript-newer",
    "recovery": "copies",
    "schema1": "foreign-log index-gap replay torn-tail",
    "schema3": "future",
    "v3": "linear prototype",
    "v31": "damaged-line open-turn unknown-required",
}
BUILT_NAMES = [f"{kind}-{case}" for kind, cases in BUILT.items() for case in cases.split()]
REFUSALS = {"damaged": "damaged", "unsupported": "newer", "conflict": "different histories"}


def migrate(home, projects=(), status=0):
    """The rows by source and head, after making sure that no source changed and a rerun is idle."""
    command = ("migrate", "v4-to-v5", "--json", "--app", "reasonix", *(f"--project={it}" for it in projects))
    before = snapshot(home.path)
    result = home.run(*command)
    assert result.exit_code == status, result.json
    assert before.items() <= snapshot(home.path).items()
    assert home.run(*command).json["changes"] == []
    return {(it["path"].removeprefix(f"{home.path}/"), it["head"]): it for it in result.json["sources"]}


def targets(home):
    return sorted(path.name for path in home.path.glob(f"{V5}/*"))


def messages_of(home, target):
    return home.run("sessions", "show", home.path / V5 / target, "--json").json["messages"]


def spoken(messages):
    said = (it for it in messages if it["role"] in ("user", "assistant") and it.get("origin") != "host")
    texts = ((it["role"], it.get("text") or it.get("raw_content") or it.get("content")) for it in said)
    return [(role, text) for role, text in texts if text]


def relocate(home, old):
    for path in home.path.glob("**/sessions-v?/*/manifest.json"):
        path.write_text(path.read_text("utf-8").replace(old, str(home.path)))


def check_built(shared, home, rows, wanted):
    target = rows[wanted["source"], wanted.get("head") or None]["target"]
    assert messages_of(home, target) == wanted["messages"]
    digests = {it["contentDigest"] for it in home.read(LEDGER)["records"].values() if it["targetSessionId"] == target}
    assert wanted["contentDigest"] in digests
    seen = ask_oracle(shared, home.path / V5 / target)
    assert seen["session_id"] == target
    assert spoken(seen["conversation"]) == spoken(wanted["messages"])
    return home.read(f"{V5}/{target}/manifest.json")["source"]


def test_no_sample_is_left_out(shared):
    for folder, names in (("reasonix", REAL), ("reasonix-built", BUILT_NAMES)):
        assert {path.parent.name for path in shared.glob(f"samples/{folder}/*/expected.json")} == set(names)


@pytest.mark.parametrize("name", BUILT_NAMES)
def test_constructed_home(shared, tmp_path, name):
    home, expected = copy_sample(shared, f"reasonix-built/{name}", tmp_path / "home")
    rows = migrate(home, status=int(bool(expected["refused"])))
    for wanted in expected["sessions"]:
        source = check_built(shared, home, rows, wanted)
        assert (source["sha256"], source["size"]) == (wanted["sourceSha256"], wanted["sourceSize"])
    for refused in expected["refused"]:
        row = rows[refused["source"], None] if (refused["source"], None) in rows else rows[refused["source"], "main"]
        assert (row["outcome"], row["target"]) == ("failed", None)
        assert REFUSALS[refused["reason"]] in row["reason"]
    assert sorted(path for (path, _), row in rows.items() if row["outcome"] == "excluded") == expected["excluded"]
    assert len(targets(home)) == len(expected["sessions"])


def test_a_linked_lineage_gives_one_session(shared, tmp_path):
    home, expected = copy_sample(shared, "reasonix-built/lineage-v3", tmp_path / "home")
    relocate(home, "/sample-root")
    rows = migrate(home)
    check_built(shared, home, rows, expected["sessions"][0])
    covered = rows["sessions/origin.jsonl", "main"]
    assert (covered["outcome"], [covered["target"]]) == ("covered", targets(home))


@pytest.mark.parametrize(("name", "is_linked"), [*((name, False) for name in REAL), ("legacy-conversion", True)])
def test_home_written_by_the_app(shared, tmp_path, name, is_linked):
    home, expected = copy_sample(shared, f"reasonix/{name}", tmp_path / "home")
    conversations = expected["conversations"]
    if is_linked:
        relocate(home, expected["original_home"])
    rows = {path: row for (path, _), row in migrate(home, {it["project"] for it in conversations}).items()}
    covered = {it["source"]: it["path"] for it in conversations if "source" in it}
    assert (len(rows), len(targets(home))) == (len(conversations), len(conversations) - len(covered))
    roots = {member: it["root"] for it in home.read(REGISTRY)["workspaces"].values() for member in it["sessionIds"]}
    for wanted in conversations:
        row, source = rows[wanted["path"]], home.path / wanted["path"]
        if wanted["path"] in covered:
            assert (row["outcome"], row["target"]) == ("covered", rows[covered[wanted["path"]]]["target"])
            continue
        folder = home.path / V5 / row["target"]
        root = wanted["project"] if wanted["path"].startswith("projects/") else str(home.path / "global-workspace")
        assert (row["outcome"], roots[folder.name], home.read(folder / "header.json")["cwd"]) == (
            "imported",
            root,
            root,
        )
        if source.is_dir():
            assert folder.name == source.name
            assert (folder / "events.frames").read_bytes() == (source / "events.frames").read_bytes()
        assert spoken(ask_oracle(shared, folder)["conversation"]) == spoken(wanted["messages"])


def imported_events(folder):
    commits = (it for it in open_store(folder).commits() if it.begin.operation_id.startswith("legacy-import:"))
    return [(it.begin.operation_id, event.seq, event.kind, event.payload) for it in commits for event in it.events]


def test_our_conversions_equal_those_of_the_app(shared, tmp_path):
    home, expected = copy_sample(shared, "reasonix/legacy-conversion", tmp_path / "home")
    pairs = [(it["source"], home.path / it["path"]) for it in expected["conversations"] if "source" in it]
    for source, theirs in pairs:  # Each transcript as it was when the app converted it.
        stem = source.removesuffix(".jsonl")
        for file in home.path.glob(f"{stem}.*"):
            file.unlink()
        for file in (theirs / "legacy").iterdir():
            home.write((home.path / source).with_name(file.name), file.read_bytes())
    rows = {path: row for (path, _), row in migrate(home, ["/tmp/demo/zeta"]).items()}
    assert len(pairs) == 4
    for source, theirs in pairs:
        ours = home.path / V5 / rows[source]["target"]
        assert imported_events(ours) == imported_events(theirs) != []
        assert snapshot(ours / "legacy") == snapshot(theirs / "legacy")
        our, their = (home.read(folder / "manifest.json")["source"] for folder in (ours, theirs))
        assert all(our[key] == their[key] for key in ("size", "sha256", "version"))
        named = (our["path"], our["sha256"], our.get("legacyHeadId", ""), "reasonix.session.linear/v4")
        assert ours.name == sha("\0".join(named).encode())[:24]
