"""The exact form of what goes into the registry and the ledger."""

import json
import os
import shutil
from unittest.mock import ANY

import pytest

from tests.support.homes import snapshot
from tests.support.reasonix import CODEC, LEDGER, REGISTRY, V5, chat
from tests.support.upgrade import (
    LONG,
    OTHER,
    SHORT,
    STORE_FILES,
    UpgradeHome,
    digest,
    fingerprint,
    forked,
    hashed,
    ledger_key,
    made_from,
    mapping_key,
    select,
    stamp,
    store_stamp,
)

SIDECARS = (
    ".jsonl .jsonl.meta .goal-state.json .events.jsonl .events.jsonl.damaged .events.jsonl.rotating .turns.jsonl "
    ".turns.jsonl.damaged .conflicts.jsonl .recovery.json .context.json .pinned-context.json"
)


@pytest.fixture
def home(tmp_path):
    return UpgradeHome(tmp_path / "reasonix")


def mapping(path, target, head="", artifacts=None):
    return {
        "retainedArtifacts": list(map(str, artifacts or [path])),
        "sourceKey": mapping_key(path, head),
        "path": str(path),
        **({"headId": head} if head else {}),
        "format": "canonical" if path.is_dir() else "legacy",
        "fingerprint": fingerprint(path),
        "sessionId": target,
        "workspaceId": "global",
    }


def completed(key, target, texts, revision, attempts=1):
    receipt = {"targetSessionId": target, "contentDigest": digest(texts), "sourceRevision": revision}
    return {"sourceKey": key, "status": "completed", "attempts": attempts, **receipt}


def transcript_stamp(path, *conversions):
    stores = [*(path.parent.parent / root / path.stem for root in ("sessions-v4", "sessions-v3")), *conversions]
    folders = [path.parent, *(store / "legacy" for store in conversions)]
    sidecars = [folder / f"{path.stem}{ending}" for folder in folders for ending in SIDECARS.split()]
    return stamp([*sidecars, *(store / name for store in stores for name in STORE_FILES)])


def test_the_records_of_a_store(home):
    source = home.add_store("s1", chat(*SHORT))
    home.migrate()
    key, name = ledger_key(source), f"import-{mapping_key(source)}-{fingerprint(source)}"
    ledger = {"records": {key: completed(key, "s1", SHORT, store_stamp(source))}, "version": 1}
    assert (home.path / LEDGER).read_text("utf-8") == json.dumps(ledger, indent=2, sort_keys=True) + "\n"
    workspace = {"id": "global", "root": str(home.global_root), "title": "Global", "sessionIds": ["s1"]}
    operation = {"id": name, "kind": "import", "phase": "committed", "lifecycle": "active", "sessionIds": ["s1"]}
    operation |= {"workspaceId": "global", "expectedGeneration": 0, "resultGeneration": 2}
    assert home.registry == {
        "version": 3,
        "generation": 2,
        "initialized": True,
        "workspaceIds": ["global"],
        "workspaces": {"global": workspace | {"visible": True, "createdAt": ANY, "updatedAt": ANY}},
        "archivedSessionIds": [],
        "pendingCreates": {},
        "sessionStates": {"s1": {"lifecycle": "active", "generation": 2}},
        "sourceMappings": {mapping_key(source): mapping(source, "s1")},
        "pendingOperations": {name: operation | {"mapping": mapping(source, "s1"), "presentation": {"sortOrder": -1}}},
        "recoveryEntries": {},
        "presentation": {"s1": {"sortOrder": -1}},
    }


def test_the_records_of_a_bare_transcript(home):
    path = home.add_transcript("a.b c!", chat(*SHORT))
    target, key, revision = home.migrate_one(path), ledger_key(path), transcript_stamp(path)
    assert target == hashed(os.path.normcase(path), hashed(path.name, path.read_text("utf-8"), ""), "", CODEC)[:24]
    heads = {"legacyHeads": [""], "legacyHeadsRevision": revision}
    assert home.records == {key: completed(key, target, SHORT, revision) | heads}
    assert home.registry["sourceMappings"] == {mapping_key(path): mapping(path, target)}
    topic = f"legacy_a_b_c_{hashed('a.b c!')[:12]}"
    assert home.registry["presentation"] == {target: {"sortOrder": -1, "topicId": topic}}


def test_the_records_of_a_dag_with_a_converted_head(home):
    path = home.add_dag("a", LONG, select("main"), B=OTHER)
    store = home.add_store("four", forked("B", [*OTHER, "on"]), source=made_from(path, "B"))
    shutil.copytree(path.parent, store / "legacy")
    main, revision = home.migrate_one(path, "main"), transcript_stamp(path, store)
    conversion = {"root": str(store.parent), "sessionId": "four", "headId": "B", "legacyDir": str(store / "legacy")}
    heads = {"legacyHeads": ["main", "B"], "legacyPrimaryHead": "main", "legacySelectedHead": "main"}
    heads |= {"legacyHeadsRevision": revision, "legacyConversions": [conversion | {"codec": CODEC, "depth": 1}]}
    records = [
        completed(ledger_key(path), main, LONG, revision) | heads,
        completed(ledger_key(path, "B"), "four", OTHER, revision, attempts=0),
        completed(ledger_key(store), "four", [*OTHER, "on"], store_stamp(store)),
    ]
    assert home.records == {record["sourceKey"]: record for record in records}
    files = [path.with_suffix(".events.jsonl"), path]
    mappings = [mapping(path, main, "main", files), mapping(path, "four", "B", files)]
    mappings += [mapping(store, "four"), mapping(store, "four", "B")]
    assert home.registry["sourceMappings"] == {it["sourceKey"]: it for it in mappings}


def test_the_operation_is_prepared_with_its_title_before_the_target_appears(home):
    home.old_registry(3)
    home.add_transcript("a", chat(*SHORT), meta={"topic_id": "t", "topic_title": "Mine"})
    seen = []
    home.migrate_while(lambda: seen.append(home.registry))
    (operation,) = seen[0]["pendingOperations"].values()
    assert (operation["phase"], operation["expectedGeneration"], operation["sessionIds"]) == (
        "prepared",
        7,
        home.targets,
    )
    assert operation["presentation"] == {"sortOrder": -1, "topicId": "t", "title": "Mine"}
    assert (seen[0]["generation"], seen[0]["workspaces"]["global"]["sessionIds"]) == (8, [])


def test_topics_keep_their_order_and_pins(home, tmp_path):
    root = home.add_project("app", root=f"{tmp_path}/app/", topics=["x", "y"], pinnedTopics=["y"])
    paths = [home.add_transcript(it, chat(it), meta={"topic_id": it}, project=root) for it in "xyz"]
    run = home.migrate()
    assert [home.registry["presentation"][run.target(path)] for path in paths] == [
        {"topicId": "x", "sortOrder": 1},
        {"topicId": "y", "sortOrder": 0, "pinned": True},
        {"topicId": "z", "sortOrder": -1},
    ]


def test_a_session_takes_the_place_of_its_sources_in_the_sidebar(home):
    home.add_v5("member", chat("x"))
    pair = (home.add_transcript("a", chat(*SHORT)), home.add_store("a", chat(*LONG)))
    old, new = [f"source\0local\0{mapping_key(path)}" for path in pair], "ref\0local\0a"
    with home.editing(REGISTRY) as registry:
        organization = {"order": [*old, "other"], "groups": [{"members": [old[1]]}], "imported": {old[0]: True}}
        registry["workspaces"]["global"]["organization"] = organization
    home.migrate()
    expected = {"order": [new, "other"], "groups": [{"members": [new]}], "imported": {new: True}, "revision": 1}
    assert home.registry["workspaces"]["global"]["organization"] == expected


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_registry_keeps_its_version(home, version):
    home.old_registry(version)
    path = home.add_transcript("a", chat(*SHORT), meta={"custom_title": "Mine"})
    said = home.migrate().result.stdout
    assert home.registry["version"] == version
    later = {"sessionStates", "sourceMappings", "pendingOperations", "presentation"}
    assert later & set(home.registry) == (later if version > 1 else set())
    assert ("no place for a transcript's title" in said) == (version == 1)
    assert home.records[ledger_key(path)]["attempts"] == 1
    home.add_transcript("a", chat(*LONG))
    home.migrate()
    assert home.holds(SHORT, LONG)


def with_novelties(value):
    """Into every object that is a record, rather than a table of them."""
    if isinstance(value, list):
        return list(map(with_novelties, value))
    if not isinstance(value, dict):
        return value
    is_record = any(not isinstance(member, dict) for member in value.values())
    return {key: with_novelties(it) for key, it in value.items()} | ({"novel": [2**63, "é"]} if is_record else {})


def novelties(value, place=()):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, member in members:
        yield from [(place, tuple(member))] if key == "novel" else novelties(member, (*place, key))


def test_unknown_fields_survive_at_every_level(home):
    path = home.add_dag("a")
    home.add_v5("earlier", chat(*SHORT))
    home.keep_only(ledger_key(path), targetSessionId="earlier", contentDigest=digest(SHORT))
    home.add_store("four", chat(*LONG), source=made_from(path, "main"))
    home.migrate()
    before = {file: with_novelties(home.read(file)) for file in (LEDGER, REGISTRY)}
    for file, document in before.items():
        home.write(file, document)
    home.add_dag("a", B=OTHER)
    assert "imported" in home.migrate().outcomes
    for file, document in before.items():
        assert set(novelties(home.read(file))) == set(novelties(document))
        assert len(set(novelties(document))) >= 5


@pytest.mark.parametrize(
    ("file", "content"),
    [(LEDGER, "{"), (LEDGER, {"version": 2}), (LEDGER, {"records": []}), (REGISTRY, "{"), (REGISTRY, {"version": 4})],
)
def test_an_unusable_ledger_or_registry_stops_the_run(home, file, content):
    home.add_store("s1", chat(*SHORT))
    home.write(file, content)
    before = snapshot(home.path)
    assert home.attempt().exit_code == 3
    assert {name: it for name, it in snapshot(home.path).items() if not name.endswith(".lock")} == before
    assert not (home.path / V5).exists()


NEWER = {"role": "user", "id": "m0", "content": "q", "mood": {"z": 1, "a": 2}, "createdAt": 5, "edited": True}


@pytest.mark.parametrize(
    "event", [("message/complete", {"message": NEWER}), ("history/replace", {"messages": [NEWER]})]
)
def test_an_unknown_message_key_counts_in_the_digest_where_it_is_stored(home, event):
    kept = home.add_store("kept", commits=[[event]])
    replaced = home.add_store("replaced", commits=[[event], [("message/upsert", {"message": chat("q")[0]})]])
    assert home.attempt().exit_code == 0
    identity = '{"role":"user","content":"q","mood":{"z":1,"a":2},"edited":true}\n'
    assert home.records[ledger_key(kept)]["contentDigest"] == hashed(identity)
    assert home.records[ledger_key(replaced)]["contentDigest"] == digest(["q"])
    assert home.messages("kept") == [NEWER]


def test_a_published_target_with_an_unknown_key_is_not_imported_twice(home):
    home.add_store("s", [NEWER])
    home.attempt()
    (home.path / REGISTRY).unlink()
    with home.editing(LEDGER) as ledger:
        for record in ledger["records"].values():
            record["status"] = "pending"
    assert (home.attempt().exit_code, home.targets) == (0, ["s"])
