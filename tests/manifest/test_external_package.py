"""`doctor --manifest` with the manifest that a package such as CodeLark ships."""

import subprocess

import pytest

from tests.support.codelark import APP_SECRET, CONFIG, SESSIONS, CodeLarkHome
from tests.support.homes import Home, jsonl
from tests.support.programs import python

AGENTS = [{"properties": {"agent": {"const": name}, name: {"type": "object"}}} for name in ("codex", "kimi")]
SESSION = {"not": {"anyOf": [{"required": ["model"]}]}, "properties": {"runtime": {"anyOf": AGENTS}}}
FILES = {
    "config": ("config.toml", "config-toml", {"type": "object"}),
    "sessions": (SESSIONS, "store-map", {"additionalProperties": {"$ref": "session.json"}}),
    "messages": ("data/messages/*.json", "store-array", {"type": "array"}),
    "audit": ("data/audit.jsonl", "store-jsonl", {"required": ["id"]}),
}


def build(folder, entry=(), **top):
    package, files = Home(folder), []
    package.write("schemas/data/session.json", SESSION)
    for name, (path, kind, schema) in FILES.items():
        place = f"schemas/data/{name}.schema.json"
        package.write(place, {"$id": f"https://package.invalid/{place}", **schema})
        version = {"version": 2, "versionField": "schema_version" if name == "config" else None}
        files.append({"id": f"{name}.v1", "path": path, "schema": place, "kind": kind, **version} | dict(entry))
    fields = {"schemaVersion": 1, "packageName": "codelark", "storageRoot": "~/.codelark", "files": files}
    return package.write("schemas/manifest.json", fields | top)


@pytest.fixture
def manifest(tmp_path):
    return build(tmp_path / "package")


@pytest.fixture
def home(machine):
    return CodeLarkHome(machine / "user/.codelark")


def test_the_home_is_the_variable_or_the_storage_root(home, manifest, cli, tmp_path, monkeypatch):
    report = cli("doctor", "--json", "--manifest", manifest).json
    assert (report["roots"][0]["path"], report["files_checked"], report["findings"]) == (str(home.path), 2, [])
    monkeypatch.setenv("CODELARK_HOME", str(CodeLarkHome(tmp_path / "other").path))
    assert cli("doctor", "--json", "--manifest", manifest).json["roots"][0]["path"] == str(tmp_path / "other")


def test_each_kind_is_held_to_its_schema(home, manifest):
    home.write("config.toml", CONFIG.replace("= 2", "= 3"))
    home.write(SESSIONS, {"s1": {"model": "m", "runtime": {"agent": "kimi", "kimi": {}}}})
    home.write("data/messages/s1.json", {})
    home.write("data/audit.jsonl", jsonl({"id": "a"}, b"\r\n", {}))
    findings = home.doctor("--manifest", manifest).json["findings"]
    assert [(it["rule"], it["pointer"], it["severity"]) for it in findings] == [
        ("schema/unknown-value", "/schema_version", "warning"),
        ("schema/invalid", "/id", "warning"),
        ("schema/invalid", "", "warning"),
        ("schema/invalid", "/s1/model", "warning"),
    ]
    assert findings[1]["line"] == 3


def test_the_nearest_alternative_words_a_violation(home, manifest):
    path = home.write("copy.txt", {"s1": {"runtime": {"agent": "kimi", "codex": 1, "kimi": 2}}})
    result = home.doctor("--manifest", manifest, path, "--as", "sessions.v1")
    assert result.finding("schema/invalid")["pointer"] == "/s1/runtime/kimi"


def test_a_fix_masks_the_usual_secrets_and_waits_for_the_bridge(home, manifest):
    home.write("data/audit.jsonl", f'{{"summary":"{APP_SECRET}')
    assert '-{"summary":"[masked]' in home.run("doctor", "--manifest", manifest, "--fix", "--dry-run").stdout
    with subprocess.Popen(python("sys.stdin.read()"), stdin=subprocess.PIPE) as bridge:
        pid_file = home.write("runtime/bridge.pid", str(bridge.pid))
        assert home.doctor("--manifest", manifest, "--fix").exit_code == 4
    pid_file.unlink()
    assert len(home.doctor("--manifest", manifest, "--fix").json["fixed"]) == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"schemaVersion": 2}, "`schemaVersion` is not 1"),
        ({"storageRoot": None}, "storageRoot"),
        ({"entry": {"path": "../x.json"}}, "must stay inside"),
        ({"entry": {"path": "/x.json"}}, "must stay inside"),
        ({"entry": {"path": "x.db", "kind": "sqlite"}}, "'sqlite' of config.v1 is unknown"),
        ({"entry": {"schema": "schemas/../../x.json"}}, "lies outside"),
    ],
)
def test_a_bad_manifest_is_refused(home, tmp_path, change, words):
    result = home.doctor("--manifest", build(tmp_path / "package", **change))
    assert result.exit_code == 3
    assert words in result.json["error"]["message"]
