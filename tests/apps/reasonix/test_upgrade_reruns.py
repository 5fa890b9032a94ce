"""Later runs: after the source or the target has changed, and after the app or an older migrator has been at work."""

import os
import shutil

import pytest

from tests.support.homes import snapshot
from tests.support.reasonix import LEDGER, REGISTRY, V5, chat
from tests.support.upgrade import (
    LONG,
    OTHER,
    SHORT,
    UpgradeHome,
    digest,
    fingerprint,
    hashed,
    holding,
    ledger_key,
    made_from,
    mapping_key,
    retire,
    review,
    select,
    store_stamp,
)


@pytest.fixture
def home(tmp_path):
    return UpgradeHome(tmp_path / "reasonix")


def leave_half_done(home, phase="prepared"):
    """Import everything, then take the records back to where only the operations and the folders exist."""
    home.attempt()
    (home.path / LEDGER).unlink()
    with home.editing(REGISTRY) as registry:
        registry.update(sessionStates={}, sourceMappings={}, presentation={})
        registry["workspaces"]["global"]["sessionIds"] = []
        for operation in registry["pendingOperations"].values():
            operation["phase"] = phase
            del operation["resultGeneration"]


def phases(home):
    return [operation["phase"] for operation in home.registry["pendingOperations"].values()]


@pytest.mark.parametrize("change", ["none", "no stamp", "no digest", "touched"])
def test_a_continued_target_and_its_workspace_stay_as_they_are(home, change):
    source = home.add_store("s1", chat(*SHORT))
    home.migrate()
    record = home.records[ledger_key(source)]
    home.continue_target("s1", LONG)
    home.register("s1", lifecycle="archived")
    with home.editing(REGISTRY) as registry:
        registry["workspaces"]["global"].update(title="Renamed", visible=False)
    if change == "touched":
        os.utime(source / "events.frames", (1, 1))
    elif change != "none":
        known = {"contentDigest": digest(SHORT)} if change == "no stamp" else {}
        home.keep_only(ledger_key(source), targetSessionId="s1", **known)
    assert home.migrate().outcomes == ["unchanged"]
    assert home.records == {ledger_key(source): record | {"sourceRevision": store_stamp(source)}}
    assert home.registry == registry
    assert home.holds(LONG)


@pytest.mark.parametrize("fate", ["was deleted", "folder is gone"])
def test_a_target_that_is_gone_is_not_made_again(home, fate):
    source = home.add_store("s1", chat(*SHORT))
    home.migrate()
    home.delete_target("s1") if fate == "was deleted" else shutil.rmtree(home.path / V5 / "s1")
    os.utime(source / "events.frames", (1, 1))
    assert fate in home.migrate().row(source)["reason"]
    assert home.targets == []


@pytest.mark.parametrize("adder", ["add_store", "add_v3", "add_transcript"])
def test_new_work_becomes_a_separate_session_each_time(home, adder):
    source = getattr(home, adder)("a", chat(*SHORT))
    first = home.migrate_one(source)
    receipt = home.records[ledger_key(source)]
    for texts in (LONG, [*LONG, "again"]):
        getattr(home, adder)("a", chat(*texts))
        row, key = home.migrate().row(source), ledger_key(source) + review(source)
        assert "new work" in row["reason"]
        assert (home.records[key]["targetSessionId"], home.records[key]["sourceKey"]) == (row["target"], key)
        assert home.registry["sourceMappings"][mapping_key(source) + review(source)]["sessionId"] == row["target"]
        assert adder != "add_store" or row["target"] == "migr-" + hashed(key, digest(texts))[:24]
    assert home.records[ledger_key(source)] | {"legacyHeadsRevision": ""} == receipt | {"legacyHeadsRevision": ""}
    getattr(home, adder)("a", chat(*SHORT))
    assert home.migrate_one(source) == first
    assert home.holds(SHORT, LONG, [*LONG, "again"])


def test_new_work_is_imported_even_if_the_first_target_was_deleted(home):
    home.add_store("s1", chat(*SHORT))
    home.migrate()
    home.delete_target("s1")
    assert home.migrate_one(home.add_store("s1", chat(*LONG))) != "s1"
    assert home.holds(LONG)


@pytest.mark.parametrize("afterwards", [SHORT, LONG], ids=["as before", "with new work"])
def test_a_failure_keeps_the_receipt_until_the_next_success(home, afterwards):
    source = home.add_store("s1", chat(*SHORT))
    home.migrate()
    key, receipt = ledger_key(source), {"targetSessionId": "s1", "contentDigest": digest(SHORT)}
    earlier = receipt | {"sourceRevision": store_stamp(source)}
    home.write(source / "manifest.json", "{")
    home.migrate(status=1)
    common = receipt | {"sourceKey": key, "attempts": 1}
    assert home.records[key] == common | {"status": "failed", "errorCode": "source_read", "previousCompletion": earlier}
    home.add_store("s1", chat(*afterwards))
    home.migrate()
    revision = store_stamp(source) if afterwards == SHORT else earlier["sourceRevision"]
    assert home.records[key] == common | {"status": "completed", "sourceRevision": revision}
    assert len(home.targets) == 1 + (afterwards == LONG)


@pytest.mark.parametrize("published", [False, True])
def test_a_source_that_grows_during_its_import_is_not_certified(home, published):
    source = home.add_transcript("a", chat(*SHORT))
    run = home.migrate_while(lambda: home.add_transcript("a", chat(*LONG)), published=published)
    record = home.records[ledger_key(source)]
    assert (run.result.exit_code, record["status"], record["errorCode"]) == (1, "failed", "source_changed")
    assert "sourceRevision" not in record
    assert phases(home) == ["committed"] * published
    home.migrate()
    assert home.holds(LONG, *[SHORT] * published)


def test_a_failed_import_of_new_work_is_forgotten_when_later_work_succeeds(home):
    home.add_store("s1", chat(*SHORT))
    home.migrate()
    home.add_store("s1", chat(*LONG[:3]))
    assert home.migrate_while(lambda: home.add_store("s1", chat(*LONG))).outcomes == ["failed"]
    home.migrate()
    assert home.holds(SHORT, LONG)


def test_what_a_failed_import_would_have_covered_fails_too(home):
    source = made_from(home.add_transcript("a", chat(*SHORT)))
    home.add_store("four", chat(*LONG), source=source)
    assert home.migrate_while(lambda: home.add_store("four", chat(*OTHER), source=source)).outcomes == ["failed"] * 2
    assert home.registry["sourceMappings"] == {}
    home.migrate()
    assert home.holds(OTHER)


@pytest.mark.parametrize(("meta", "outcome"), [({"workspace_root": "/x"}, "failed"), ({"turns": 9}, "imported")])
def test_only_what_the_import_depends_on_counts_as_a_change(home, meta, outcome):
    home.add_transcript("a", chat(*SHORT), meta={})

    def change():
        home.write("sessions/a.jsonl.meta", {"id": "a", **meta})
        home.write("sessions/a.display-index.json", {})

    assert home.migrate_while(change).outcomes == [outcome]


def test_heads_come_and_go_without_disturbing_each_other(home):
    path = home.add_dag("a", LONG, select("main"), retire("X"), B=OTHER, X=[*SHORT, "x"])
    home.migrate()
    assert home.holds(LONG, OTHER)
    third = [*SHORT, "third"]
    home.add_dag("a", LONG, select("C"), B=OTHER, C=third)
    assert home.migrate().outcomes == ["imported", "unchanged", "unchanged"]
    home.add_dag("a", LONG, retire("main"), B=OTHER, C=third)
    assert home.migrate().outcomes == ["unchanged"] * 2
    assert home.records[ledger_key(path)]["legacyPrimaryHead"] == "main"
    assert home.holds(LONG, OTHER, third)


@pytest.mark.parametrize("imported", [False, True])
@pytest.mark.parametrize("entry", [select("B"), retire("B"), retire("main")], ids=["select", "retire", "retire main"])
def test_no_head_stays_failed_after_the_heads_changed_while_it_was_open(home, imported, entry):
    home.add_dag("a", LONG, select("main"), B=OTHER)
    if imported:
        home.migrate()
    home.add_dag("a", LONG, select("main"), select("main"), B=OTHER)
    with holding(home.path / "sessions/a.jsonl.lease.lock"):
        home.migrate(status=1)
    home.add_dag("a", LONG, entry, B=OTHER)
    home.migrate()
    assert len(home.targets) == (2 if imported or entry["type"] == "select" else 1)


@pytest.mark.parametrize("now", ["main", "B"])
def test_the_head_that_an_older_migrator_took_is_recognised(home, now):
    path = home.add_dag("a", LONG, select(now), B=OTHER)
    home.add_v5("earlier", chat(*LONG, "continued"))
    receipt = {"targetSessionId": "earlier", "contentDigest": digest(LONG)}
    home.keep_only(ledger_key(path), **receipt)
    assert home.migrate_one(path, "main") == "earlier"
    assert home.records[ledger_key(path)]["legacyAdoption"] == receipt
    assert home.holds([*LONG, "continued"], OTHER)


def test_a_transcript_that_grew_and_then_became_a_dag_is_not_imported_again(home):
    for texts in (SHORT, LONG):
        target = home.migrate_one(home.add_transcript("a", chat(*texts)))
    assert home.migrate_one(home.add_dag("a", LONG, select("B"), B=OTHER), "main") == target
    assert home.holds(SHORT, LONG, OTHER)


def test_a_receipt_without_a_mapping_gets_one(home):
    source = home.add_store("s1", chat(*SHORT))
    home.add_v5("earlier", chat(*LONG))
    receipt = {"targetSessionId": "earlier", "contentDigest": digest(SHORT), "sourceRevision": store_stamp(source)}
    home.keep_only(ledger_key(source), **receipt)
    home.migrate()
    assert home.registry["sourceMappings"][mapping_key(source)]["sessionId"] == "earlier"
    assert home.holds(LONG)


def test_mappings_alone_prevent_a_second_import(home):
    for texts in (SHORT, LONG):
        target = home.migrate_one(home.add_store("s1", chat(*texts)))
    (home.path / LEDGER).unlink()
    assert home.migrate_one(home.path / "sessions-v4/s1") == target
    assert home.holds(SHORT, LONG)


def test_the_apps_digest_stays_where_the_fingerprint_agrees(home):
    source = home.add_store("s1", chat(*SHORT))
    home.migrate()
    home.keep_only(ledger_key(source), targetSessionId="s1", contentDigest="f" * 64)
    assert home.migrate().outcomes == ["unchanged"]
    assert home.records[ledger_key(source)]["contentDigest"] == "f" * 64


@pytest.mark.parametrize(("phase", "published"), [("prepared", False), ("prepared", True), ("content_ready", True)])
def test_a_half_done_operation_is_finished_under_its_id(home, phase, published):
    home.add_v5("s1", chat(*OTHER))
    source = home.add_store("s1", chat(*SHORT))
    home.old_registry(3)
    leave_half_done(home, phase)
    shutil.rmtree(home.path / V5 / "s1")
    (target,) = home.targets
    if not published:
        shutil.rmtree(home.path / V5 / target)
    name = f"import-{mapping_key(source)}-{fingerprint(source)}"
    with home.editing(REGISTRY) as registry:
        registry["pendingOperations"][name] |= {"novel": 1, "presentation": {"title": "Theirs", "sortOrder": 3}}
        registry["pendingOperations"][name]["mapping"]["novel"] = 2
    assert home.migrate_one(source) == target
    operation = home.registry["pendingOperations"][name]
    assert (operation["phase"], operation["novel"], operation["mapping"]["novel"]) == ("committed", 1, 2)
    assert home.registry["presentation"][target] == {"title": "Theirs", "sortOrder": 3}
    assert home.holds(SHORT)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("published", [False, True])
def test_a_half_done_operation_whose_source_has_grown_loses_nothing(home, paired, published):
    if paired:
        home.add_transcript("s1", chat("q"))
    home.add_store("s1", chat(*SHORT))
    leave_half_done(home)
    if not published:
        shutil.rmtree(home.path / V5 / "s1")
    home.add_store("s1", chat(*LONG))
    home.migrate()
    assert phases(home) == ["committed"] * (1 + published)
    assert home.texts("s1") == (SHORT if published else LONG)
    assert home.holds(LONG, *[SHORT] * published)


def test_a_half_done_operation_whose_source_was_only_reopened_keeps_its_target(home):
    home.add_store("s1", chat(*SHORT))
    leave_half_done(home)
    home.add_store("s1", chat(*SHORT), writerGeneration=2)
    home.migrate()
    assert (home.targets, phases(home)) == (["s1"], ["committed"])


def test_a_damaged_folder_of_a_half_done_operation_is_not_attached(home):
    source = home.add_store("s1", chat(*SHORT))
    leave_half_done(home)
    (home.path / V5 / "s1/header.json").unlink()
    damaged = snapshot(home.path / V5 / "s1")
    assert home.attempt().exit_code == 0
    target = home.records[ledger_key(source)]["targetSessionId"]
    assert (home.registry["workspaces"]["global"]["sessionIds"], home.texts(target)) == ([target], SHORT)
    assert snapshot(home.path / V5 / "s1") == damaged


@pytest.mark.parametrize("adder", ["add_store", "add_transcript"])
def test_a_target_whose_attachment_failed_is_attached_by_the_next_run(home, adder):
    source = getattr(home, adder)("a", chat(*SHORT))
    target = home.migrate_one(source)
    (home.path / REGISTRY).unlink()
    failure = {"status": "failed", "errorCode": "registry", "targetSessionId": target, "contentDigest": digest(SHORT)}
    home.keep_only(ledger_key(source), **failure)
    assert home.migrate_one(source) == target
    assert home.records[ledger_key(source)]["attempts"] == 2
    assert home.holds(SHORT)


def test_beside_a_version_1_registry_the_ledger_promises_the_id(home):
    home.old_registry(1)
    source, seen = home.add_store("s1", chat(*SHORT)), []
    home.migrate_while(lambda: seen.append(home.read(LEDGER)), published=True)
    assert seen[0]["records"][ledger_key(source)]["status"] == "pending"
    home.old_registry(1)
    home.write(LEDGER, seen[0])
    home.migrate()
    assert home.holds(SHORT)


def test_new_work_that_the_app_failed_to_import_is_not_taken_for_imported(home):
    home.migrate_one(home.add_store("s1", chat(*SHORT)))
    key = ledger_key(home.add_store("s1", chat(*LONG)))
    earlier = {"targetSessionId": "s1", "contentDigest": digest(SHORT)}
    home.keep_only(key, status="failed", targetSessionId="s1", contentDigest=digest(LONG), previousCompletion=earlier)
    home.migrate()
    assert home.holds(SHORT, LONG)


def test_a_half_done_import_that_the_user_has_deleted_stays_deleted(home):
    source = home.add_store("s1", chat(*SHORT))
    leave_half_done(home)
    home.delete_target("s1")
    assert "was deleted" in home.migrate().row(source)["reason"]
    assert (home.targets, phases(home)) == ([], [])


@pytest.mark.parametrize("junk", [None, {}])
def test_a_half_done_operation_may_say_little(home, junk):
    home.add_store("s1", chat(*SHORT))
    leave_half_done(home)
    with home.editing(REGISTRY) as registry:
        for operation in registry["pendingOperations"].values():
            operation.update(mapping=junk, presentation=junk, workspaceId="gone")
    home.add_store("s1", chat(*LONG))
    home.migrate()
    assert home.holds(SHORT, LONG)


def test_a_copied_home_imports_only_what_is_new(home, tmp_path):
    home.add_store("kept", chat(*SHORT), project=home.add_project("shop"))
    home.add_dag("tree", SHORT, alt=OTHER)
    home.add_transcript("grows", chat("one"))
    before = home.migrate().targets
    copy = UpgradeHome(shutil.copytree(home.path, tmp_path / "copy"))
    copy.add_transcript("grows", chat("one", "two"))

    assert sorted(copy.migrate().outcomes) == ["imported", "unchanged", "unchanged", "unchanged"]
    assert len(copy.targets) == len(before) + 1


def test_an_untouched_source_whose_target_is_gone_says_so_and_can_be_rescued(home):
    source = home.add_store("s1", chat(*SHORT))
    home.migrate()
    shutil.rmtree(home.path / V5 / "s1")
    assert "is gone" in home.migrate().row(source)["reason"]
    rescued = home.run("sessions", "rescue", source, "--json").json["rescued"]
    assert home.texts(home.migrate_one(home.path / rescued["path"])) == SHORT


def test_a_title_comes_back_after_the_registry_is_rebuilt(home):
    target = home.migrate_one(home.add_transcript("a", chat(*SHORT), meta={"custom_title": "Mine"}))
    home.write(REGISTRY, b"")
    assert home.run("doctor", "--fix", "--unsafe").exit_code == 0
    assert home.migrate().outcomes == ["unchanged"]
    assert home.registry["presentation"][target]["title"] == "Mine"
