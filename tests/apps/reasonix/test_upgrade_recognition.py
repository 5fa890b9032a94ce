"""Every command gives one answer to whether a source is imported, and the upgrade makes one usable session of it."""

import json
import os
import shutil
from itertools import permutations

import pytest

from celestea_cli.apps.reasonix.checks import transcripts
from tests.support.reasonix import LEDGER, REGISTRY, V5, ask_oracle, chat, dag_chain, dag_entry, one_commit_each
from tests.support.upgrade import LONG, OTHER, SHORT, UpgradeHome, made_from


@pytest.fixture
def home(tmp_path):
    return UpgradeHome(tmp_path / "reasonix")


def waiting(home):
    """What doctor, `migrate ls`, `sessions ls` and the upgrade each say."""
    listed = home.run("sessions", "ls", "--json").json["sessions"]
    return [
        "legacy/not-in-v5" in home.doctor().rules,
        "reasonix,yes" in home.run("migrate", "ls", "--format", "csv").stdout,
        any(it["format"] != "v5" for it in listed),
        any(it["outcome"] == "imported" for it in home.attempt("--dry-run").json["sources"]),
    ]


def moved(home):
    return UpgradeHome(home.path.rename(home.path.with_name("elsewhere")))


def from_windows(home):
    here, there = str(home.path), "C:\\Users\\Ada\\reasonix"
    with home.editing(REGISTRY) as registry:
        for rows, key in ((registry["sourceMappings"], "path"), (registry["workspaces"], "root")):
            for row in rows.values():
                if row[key].startswith(here):
                    row[key] = there + row[key].removeprefix(here).replace("/", "\\")
    return moved(home)


def fill(home):
    home.add_store("s1", chat(*SHORT), project=home.add_project("shop"))
    home.add_transcript("grows", chat("one"))
    home.add_dag("tree", SHORT, alt=OTHER)


@pytest.mark.parametrize("travel", [lambda home: home, moved, from_windows])
def test_all_commands_agree_on_what_is_imported(home, travel):
    fill(home)
    home.attempt()
    home = travel(home)
    assert waiting(home) == [False] * 4
    home.add_transcript("grows", chat("one", "two"))
    assert waiting(home) == [True] * 4
    home.attempt()
    assert (waiting(home), len(home.targets)) == ([False] * 4, 5)


def test_a_renamed_project_folder_is_not_imported_again(home):
    source = home.add_transcript("a", chat(*SHORT), project=home.add_project("shop"))
    home.attempt()
    folder = source.parent.parent
    home.add_project("shop2")
    folder.rename(f"{folder}2")
    assert waiting(home) == [False] * 4


def test_a_conversion_stays_with_its_transcript_in_a_moved_home(home):
    source = home.add_transcript("a", chat(*SHORT))
    home.add_store("converted", chat(*LONG), source=made_from(source))
    home = moved(home)
    home.attempt()
    assert home.holds(LONG)


def test_an_import_into_a_home_that_belongs_elsewhere_says_so(home):
    home.add_transcript("a", chat(*SHORT))
    assert home.attempt().json["notes"] == []
    copy = UpgradeHome(shutil.copytree(home.path, home.path.with_name("copy")))
    copy.add_transcript("b", chat(*OTHER))
    assert "this home belongs at" in copy.run("migrate", "v4-to-v5", "--quiet").stderr


@pytest.mark.parametrize("witness", ["conversion", "tab", "global folder", "mapping"])
def test_a_home_without_a_global_workspace_is_known_to_belong_elsewhere(home, witness):
    project = home.path / "global-workspace" if witness == "global folder" else home.add_project("shop")
    source = home.add_transcript("a", chat(*SHORT), project=project)
    if witness == "conversion":
        home.add_store("converted", chat(*LONG), project=project, source=made_from(source))
    elif witness == "tab":
        tab = {"scope": "project", "workspaceRoot": str(project), "sessionPath": str(source)}
        (home.path / "desktop-tabs.json").write_text(json.dumps({"tabs": [tab]}))
    elif witness == "mapping":
        home.attempt()
        home.add_transcript("b", chat(*OTHER), project=project)
    assert home.attempt("--dry-run").json["notes"] == []
    copy = UpgradeHome(shutil.copytree(home.path, home.path.with_name("copy")))
    for flags in (["-n"], ["-n", "--json"], ["-n", "--quiet"], ["-n", "--format", "csv"], ["--quiet"]):
        result = copy.run("migrate", "v4-to-v5", *flags)
        assert "this home belongs at" in result.stdout + result.stderr


@pytest.mark.parametrize("travel", [lambda home: home, moved])
def test_lost_records_lead_to_no_second_session(home, travel):
    fill(home)
    home.add_store("s1", chat(*OTHER))
    before = {(row["format"], row["head"], row["target"]) for row in home.attempt().json["sources"]}
    for name in (REGISTRY, LEDGER):
        (home.path / name).unlink()
    home = travel(home)
    assert {(row["format"], row["head"], row["target"]) for row in home.attempt().json["sources"]} == before
    assert home.holds(SHORT, OTHER, ["one"], SHORT, OTHER)


def test_a_continued_session_is_recognised_without_its_records(home):
    home.add_store("s1", chat(*SHORT))
    home.attempt()
    home.continue_target("s1", LONG)
    shutil.rmtree(home.path / "desktop")
    home.attempt()
    assert home.holds(LONG)


@pytest.mark.parametrize(("stray", "sessions"), [(SHORT, [SHORT]), (LONG, [LONG]), (["x"], [SHORT, ["x"]])])
def test_one_conversation_in_two_folders_is_taken_once(home, stray, sessions):
    project = home.add_project("shop")
    meta = {"workspace_root": str(project)}
    home.add_transcript("a", chat(*SHORT), project=project, meta=meta)
    home.add_transcript("a", chat(*stray), meta=meta)
    home.migrate()
    assert home.holds(*sessions)
    assert [it["root"] for it in home.registry["workspaces"].values()] == [str(project)]
    assert "link/transcript-workspace" not in home.doctor().rules


@pytest.mark.parametrize("is_project", [False, True])
def test_the_global_folder_of_another_machine_is_global_here(home, is_project):
    root = home.add_project("my-global-workspace") if is_project else "/home/pat/.reasonix/global-workspace"
    home.add_transcript("a", chat(*SHORT), project=root)
    home.attempt()
    (workspace,) = home.registry["workspaces"]
    assert (workspace != "global") == is_project


def test_a_plain_id_names_the_copy_with_the_newest_turns(home):
    def shown():
        return [it["content"] for it in home.run("sessions", "show", "s1", "--json").json["messages"]]

    home.add_store("s1", chat(*SHORT))
    home.attempt()
    source = home.add_store("s1", chat(*LONG))
    assert shown() == LONG
    os.utime(source / "events.frames", (1, 1))
    home.continue_target("s1", OTHER)
    assert shown() == OTHER


@pytest.mark.parametrize("kinds", list(permutations(["add_store", "add_v3", "add_transcript"], 2)))
def test_a_plain_id_names_the_longer_of_any_two_forms(home, kinds):
    for kind, texts in zip(kinds, (LONG, SHORT), strict=True):
        getattr(home, kind)("s1", chat(*texts))
    assert [it["content"] for it in home.run("sessions", "show", "s1", "--json").json["messages"]] == LONG


@pytest.mark.parametrize(("stored", "is_refused"), [(SHORT, False), (LONG, False), (OTHER, True)])
def test_a_pair_that_the_app_refuses_is_not_called_healthy(home, stored, is_refused):
    home.add_transcript("a", chat(*LONG))
    home.add_v3("a", chat(*stored))
    assert ("link/divergent-pair" in home.doctor().rules) == is_refused


def test_only_a_desktop_home_is_told_to_migrate(home):
    home.add_store("s1", chat(*SHORT))
    assert "legacy/not-in-v5" not in home.doctor().rules
    assert "optional" in home.run("migrate", "ls", "--json").stdout
    home.add_project("shop")
    assert "optional" not in home.run("migrate", "ls", "--json").stdout
    assert "legacy/not-in-v5" in home.doctor().rules


def test_an_oversize_log_is_an_error_only_while_v5_lacks_its_turns(home, monkeypatch):
    monkeypatch.setattr(transcripts, "MOST_ITEMS", 1)
    home.add_dag("big", SHORT)
    assert "state/replay-limit" in home.doctor().rules
    home.attempt()
    assert "state/replay-limit" not in home.doctor().rules
    home.add_dag("big", LONG)
    assert "state/replay-limit" in home.doctor().rules


@pytest.mark.parametrize("is_known", [False, True])
def test_a_transcript_named_by_its_path_keeps_its_group_and_order(home, is_known):
    target = home.attempt("--only", home.add_store("s1", chat(*SHORT))).json["sources"][0]["target"]
    old = "path\0" + str(home.add_transcript("a", chat(*OTHER)))
    new = next(it["target"] for it in home.attempt("--dry-run").json["sources"] if it["target"] != target)
    first, ref = f"ref\0local\0{target}", f"ref\0local\0{new}"
    with home.editing(REGISTRY) as registry:
        groups, imported = [{"id": "g", "members": [old]}], {old: True, ref: is_known}
        layout = {"revision": 2, "order": [old, first], "groups": groups, "imported": imported}
        registry["workspaces"]["global"]["organization"] = layout
    home.attempt()
    workspace, kept = home.registry["workspaces"]["global"], [] if is_known else [ref]
    groups = [{"id": "g", "members": kept}]
    assert workspace["organization"] == {
        "revision": 3,
        "order": [*kept, first],
        "groups": groups,
        "imported": {ref: True},
    }
    assert workspace["sessionIds"] == ([target, new] if is_known else [new, target])


def turn(number, arguments):
    call = {"id": "call_0", "name": "ls", "arguments": arguments}
    return [
        {"role": "user", "id": f"u{number}", "content": "list"},
        {"role": "assistant", "id": f"c{number}", "tool_calls": [call]},
        {"role": "tool", "id": f"r{number}", "tool_call_id": "call_0", "name": "ls", "content": "a"},
        {"role": "assistant", "id": f"a{number}", "content": "done"},
    ]


def add_refused(home):
    messages = turn(1, "{}") + turn(2, "[1]")
    home.add_transcript("a", messages)
    home.add_store("s1", messages)
    home.add_v3("older", messages)
    compaction = [("model/context-replace", {"messages": messages[4:]})]
    home.add_store("compacted", commits=[*one_commit_each(messages), compaction])
    system = dag_entry("system", 9, head="main", msgs=[{"role": "system", "content": "Be brief."}])
    home.add_transcript("tree", log=[dag_entry("log", generation=1), *dag_chain(messages), system])


def test_calls_that_the_app_refuses_are_mended(home):
    add_refused(home)
    assert all("mended" in row["reason"] and row["title"] == "list" for row in home.migrate().rows)
    shutil.rmtree(home.path / "desktop")
    home.attempt()
    assert len(home.targets) == 5
    for target in home.targets:
        calls = [
            (it["id"], it["arguments"]) for message in home.messages(target) for it in message.get("tool_calls", ())
        ]
        assert calls == [("call_0", "{}"), ("call_0-2", '{"arguments":"[1]"}')]


def test_a_source_that_is_mended_after_its_import_gives_no_second_session(home):
    add_refused(home)
    home.attempt()
    home.run("doctor", "--fix", "--unsafe")
    assert "covered" in {row["outcome"] for row in home.attempt().json["sources"]}
    assert (len(home.targets), waiting(home)) == (5, [False] * 4)


def test_the_app_continues_mended_sessions(home, shared):
    nested = {"id": "call_0", "type": "function", "function": {"name": "ls", "arguments": '{"path":"."}'}}
    question, _, *rest = turn(1, "")
    home.add_transcript("v0", [question, {"role": "assistant", "content": None, "tool_calls": [nested]}, *rest])
    add_refused(home)
    home.attempt()
    assert [ask_oracle(shared, home.path / V5 / target)["ok"] for target in home.targets] == [True] * 6
