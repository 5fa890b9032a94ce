"""The Desktop app's registry and ledger: what doctor finds, and what it mends."""

import os
from datetime import UTC, datetime

import portalocker
import pytest

from celestea_cli.apps.reasonix.formats.desktop.keys import store_key
from tests.support.command import run_cli
from tests.support.harness import UNSAFE_FIX, prove_repair
from tests.support.homes import snapshot
from tests.support.reasonix import LEDGER, REGISTRY, TIME, V5, ReasonixHome, chat, copy_sample

OLD = "2020-01-01T00:00:00.123456789Z"
TALK = chat("hello", "hi")


@pytest.fixture
def home(tmp_path):
    home = ReasonixHome(tmp_path / "reasonix")
    home.add_v5("a", TALK)
    return home


def change(home, **fields):
    home.write(REGISTRY, home.read(REGISTRY) | fields)


def members(home):
    return {row["root"]: row["sessionIds"] for row in home.read(REGISTRY)["workspaces"].values()}


def operation(kind, phase, name):
    return {"op": {"id": "op", "kind": kind, "phase": phase, "lifecycle": "active", "sessionIds": [name]}}


def reserved(name, when=OLD, **more):
    return {name: {"operationId": "o", "workspaceId": "global", "sessionId": name, "createdAt": when, **more}}


def mapping(key, session, path="/old/a.jsonl", **more):
    return {key: {"sourceKey": key, "path": path, "fingerprint": "f", "sessionId": session, **more}}


def record(home, key="k", **fields):
    home.write(LEDGER, {"version": 1, "records": {key: {"sourceKey": key, **fields}}})


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_healthy_home_has_no_finding(home, tmp_path, version):
    home.add_v5("b", TALK, project=tmp_path)
    change(home, version=version, pendingCreates=None, pendingOperations=operation("import", "committed", "a"), x=1)
    record(home, status="completed", targetSessionId="a")
    home.write("desktop-projects.json", {"projects": [{"root": str(tmp_path), "topics": None}]})
    home.write("desktop-tabs.json", {"tabs": [{"scope": "global", "sessionId": "a"}]})
    assert home.doctor().rules == set()


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"version": 4, "workspaces": []}, "schema/unknown-value"),
        ({"version": "3"}, "schema/unknown-value"),
        ({"version": 3.0}, "link/invalid-registry"),
        ({"sessionStates": None}, "schema/invalid"),
        ({"generation": "1"}, "schema/invalid"),
        ({"pendingCreates": reserved("b", "yesterday")}, "schema/invalid"),
        ({"pendingOperations": {"op": {"sessionIds": 5}}}, "schema/invalid"),
        ({"workspaceIds": ["global", "global"]}, "link/invalid-registry"),
        ({"workspaceIds": ["global", "other"]}, "link/invalid-registry"),
        ({"sessionStates": {"a": {"lifecycle": "frozen"}}}, "link/invalid-registry"),
        ({"sourceMappings": mapping("k", "")}, "link/invalid-registry"),
        ({"pendingOperations": operation("import", "tombstoned", "a")}, "link/invalid-registry"),
        ({"recoveryEntries": {"r": {"id": "r", "sourceKey": "k", "status": "x"}}}, "link/invalid-registry"),
    ],
)
def test_a_refused_registry_is_reported_once_and_left_alone(home, fields, rule):
    home.add_v5("unlisted", TALK, register=False)
    change(home, **fields)
    before = snapshot(home.path)
    assert [(it["rule"], it["severity"]) for it in home.doctor("--fix", "--unsafe").json["findings"]] == [
        (rule, "error")
    ]
    assert snapshot(home.path) == before


@pytest.mark.parametrize(
    ("path", "content", "rule"),
    [
        (LEDGER, {"version": 2, "records": 1}, "schema/unknown-value"),
        (LEDGER, {"version": 1, "records": []}, "schema/invalid"),
        (LEDGER, {"version": 1, "records": {"k": {"status": "failed", "errorCode": 1}}}, "schema/invalid"),
        ("desktop-projects.json", {"projects": [{"root": 1}]}, "schema/invalid"),
        ("desktop-tabs.json", {"tabs": {}}, "schema/invalid"),
    ],
)
def test_the_other_files_are_held_to_their_schemas(home, path, content, rule):
    home.write(path, content)
    assert [it["rule"] for it in home.doctor().json["findings"]] == [rule]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_unlisted_sessions_and_reservations_are_mended_in_one_write(home, tmp_path, version):
    home.add_v5("b", TALK, project=tmp_path, register=False)
    home.add_v5("c", TALK, register=False)
    pending = reserved("c", presentation={"title": "T"}) | reserved("../never")
    change(home, version=version, pendingCreates=pending, extra={"kept": "é"})

    def check():
        after = home.read(REGISTRY)
        assert members(home) == {str(home.global_root): ["a", "c"], str(tmp_path): ["b"]}
        assert (after["version"], after["generation"], after["extra"]) == (version, 2, {"kept": "é"})
        assert after["pendingCreates"] == {}
        assert after.get("presentation") == ({"c": {"title": "T"}} if version > 1 else None)

    assert len(home.doctor().findings("state/leftover-reservation")) == 2
    prove_repair(home, "link/unlisted-session", check=check)


def test_a_missing_registry_is_created(tmp_path):
    home = ReasonixHome(tmp_path / "reasonix")
    home.add_v5("a", TALK, register=False)
    prove_repair(home, "link/unlisted-session")


@pytest.mark.parametrize(
    "fields",
    [
        {"sessionStates": {"a": {"lifecycle": "active"}, "b": {"lifecycle": "deleted"}}},
        {"pendingOperations": operation("purge", "committed", "b")},
        {"pendingOperations": operation("import", "prepared", "b")},
        {"pendingCreates": reserved("b", f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")},
    ],
)
def test_a_session_that_is_spoken_for_is_not_attached(home, fields):
    home.add_v5("b", TALK, register=False)
    change(home, **fields)
    result = home.doctor("--fix", "--fail-on", "warning")
    assert (result.exit_code, result.json["changes"]) == (0, [])


@pytest.mark.parametrize("fields", [{"cwd": "relative"}, {"sessionId": "a"}, {"origin": []}, {"schemaVersion": 2}])
def test_a_bad_header_attaches_nothing(home, fields):
    header = home.add_v5("b", TALK, register=False) / "header.json"
    home.write(header, home.read(header) | fields)
    assert home.doctor().finding("link/unlisted-session")["fix"] is None


def test_a_missing_state_follows_the_archive_list(home):
    home.add_v5("b", TALK)
    change(home, sessionStates={}, archivedSessionIds=["b"])

    def check():
        states = home.read(REGISTRY)["sessionStates"]
        assert {name: row["lifecycle"] for name, row in states.items()} == {"a": "active", "b": "archived"}

    prove_repair(home, "link/missing-session-state", check=check)


@pytest.mark.parametrize("content", [b"", b"\0" * 9, b'{"version":3,"worksp', b"[]"])
def test_a_lost_registry_is_rebuilt(home, content):
    home.write(REGISTRY, content)

    def check():
        assert members(home) == {str(home.global_root): ["a"]}

    preview = home.run(*UNSAFE_FIX, "--dry-run")
    assert "deleted sessions can come back" in " ".join((preview.stdout + preview.stderr).split())
    prove_repair(home, "state/lost-registry", UNSAFE_FIX, check=check)


def test_what_is_left_of_a_newer_registry_is_kept(home):
    home.write(REGISTRY, b'{"version":4,"worksp')
    result = home.doctor("--fix", "--unsafe")
    assert (result.rules, result.json["changes"]) == ({"syntax/malformed"}, [])


@pytest.mark.parametrize("has_spare", [False, True])
def test_a_gentler_repair_comes_before_a_rebuild(home, has_spare):
    path = home.path / REGISTRY
    sound = path.read_bytes()
    path.write_bytes(b"" if has_spare else b"\xef\xbb\xbf" + sound)
    if has_spare:
        home.write(f"{REGISTRY}.tmp", sound)
    home.run(*UNSAFE_FIX)
    assert path.read_bytes() == sound


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("name", [REGISTRY, LEDGER])
def test_a_held_lock_stops_a_generic_fix(home, name, named):
    record(home, status="completed", targetSessionId="a")
    path = home.write(name, b"\xef\xbb\xbf" + (home.path / name).read_bytes())
    with home.write(f"{name}.lock", b"").open() as lock:
        portalocker.lock(lock, portalocker.LOCK_EX)
        assert (run_cli("doctor", "--fix", path) if named else home.doctor("--fix")).exit_code == 4
    assert path.read_bytes().startswith(b"\xef")


@pytest.mark.parametrize(("held", "status"), [(f"{REGISTRY}.lock", 4), (f"{V5}/a/writer.lock", 0)])
def test_only_the_registrys_lock_stops_an_attachment(home, held, status):
    home.add_v5("b", TALK, register=False)
    with home.write(held, b"").open() as lock:
        portalocker.lock(lock, portalocker.LOCK_EX)
        assert home.doctor("--fix").exit_code == status
    assert ("b" in members(home)[str(home.global_root)]) == (status == 0)


def test_broken_links_are_named(home, tmp_path):
    home.register("ghost")
    home.add_v5("b", TALK, project=tmp_path / "moved")
    home.add_v5("c", TALK, project=tmp_path, register=False)
    home.register("c")
    change(home, pendingOperations=operation("archive", "prepared", "a"))
    os.utime(home.path / REGISTRY, (1, 1))
    result = home.doctor()
    assert "ghost" in result.finding("link/missing-session")["message"]
    assert "moved" in result.finding("link/missing-workspace-root")["message"]
    assert result.finding("link/wrong-workspace")["path"].endswith(f"{os.sep}c")
    assert result.finding("state/leftover-registry-operation")["severity"] == "warning"


def test_a_failed_import_names_its_source(home):
    source = home.add_store("old", TALK)
    record(home, store_key(source), status="failed", errorCode="export")
    assert str(source) in home.doctor().finding("state/failed-import")["message"]
    assert home.doctor().finding("state/failed-import")["severity"] == "warning"
    source.rename(home.path.parent / "set-aside")
    assert home.doctor().finding("state/failed-import")["severity"] == "note"


def test_a_receipt_needs_a_target_or_a_tombstone(home):
    record(home, status="completed", targetSessionId="gone")
    assert home.doctor().rules == {"link/missing-import-target"}
    home.register("gone", lifecycle="deleted")
    assert home.doctor().rules == set()


@pytest.mark.parametrize(
    ("second", "repeats"),
    [(mapping("j", "b"), True), (mapping("k:review:f", "b"), False), (mapping("j", "b", headId="h2"), False)],
)
def test_two_mappings_of_one_source(home, second, repeats):
    home.add_v5("b", TALK)
    change(home, sourceMappings=mapping("k", "a") | second)
    assert ("link/repeated-import" in home.doctor().rules) == repeats


@pytest.mark.parametrize("head", ["", "h2"])
def test_unrecorded_copies_are_found_by_their_manifests(home, head):
    for name, own in (("b", ""), ("c", head)):
        folder = home.add_v5(name, TALK)
        source = {"path": "/old/a.jsonl", "size": 1, "sha256": "0" * 64, "version": "legacy", "legacyHeadId": own}
        home.write(folder / "manifest.json", home.read(folder / "manifest.json") | {"source": source})
        header = home.read(folder / "header.json") | {"origin": "legacy-import", "createdAt": TIME}
        home.write(folder / "header.json", header)
    assert ("link/repeated-import" in home.doctor().rules) == (not head)


def test_sources_to_migrate_are_counted_in_one_note(home):
    store, transcript = home.add_store("old", TALK), home.add_transcript("pair", TALK)
    home.add_store("pair", TALK)
    home.add_transcript("marked", TALK, meta={"recovered": True})
    home.add_store(f"x-recovery-{'0' * 16}", TALK)
    note = home.doctor().finding("legacy/not-in-v5")
    assert note["message"].startswith("2 older sessions")
    assert "celestea migrate v4-to-v5" in note["hint"]
    record(home, store_key(store), status="completed", targetSessionId="a")
    assert home.doctor().finding("legacy/not-in-v5")["message"].startswith("1 older session")
    home.run("migrate", "v4-to-v5", "--only", transcript)
    assert "legacy/not-in-v5" not in home.doctor().rules


@pytest.mark.posix("file modes")
def test_keys_are_closed_and_masked(home):
    home.write(".env", "DEEPSEEK_API_KEY=plain-looking-value\r\nMODEL=deepseek-chat\r\n", 0o644)
    home.add_v5("b", chat("plain-looking-value for deepseek-chat"))
    assert "[masked] for deepseek-chat" in home.run("sessions", "show", "b", "--json").stdout
    prove_repair(home, "security/open-mode", remains=("security/key-in-log",))


@pytest.mark.parametrize(
    ("value", "rule"),
    [
        (r'"C:\Program Files"', "syntax/malformed"),
        (r'"C:\"', "syntax/malformed"),
        (r'"C:\new\tools"', "syntax/windows-path"),
        (r'["x", ".\bin"]', "syntax/windows-path"),
        (r"'C:\new\tools'", None),
        (r'"C:\\new\\tools" # not "C:\new"', None),
        (r'"one\ntwo"', None),
        ("'''\n\"C:\\new\"'''", None),
    ],
)
def test_a_windows_path_in_the_config(home, value, rule):
    home.write("config.toml", f"# it's mine\r\nshell = {value}\r\n")
    found = [(it["rule"], it["line"], "single quotes" in it["hint"]) for it in home.doctor().json["findings"]]
    assert found == ([(rule, 2, True)] if rule else [])


def test_the_sample_homes_raise_nothing_about_the_desktop_files(shared, tmp_path):
    samples = sorted((shared / "samples").glob("reasonix*/*/expected.json"))
    assert samples
    for sample in (path.parent for path in samples):
        home, _ = copy_sample(shared, f"{sample.parent.name}/{sample.name}", tmp_path / sample.name)
        for finding in home.doctor().json["findings"]:
            where = os.path.relpath(finding["path"], home.path)
            assert finding["severity"] == "note" or not where.startswith(("desktop", "config.toml", ".")), finding
