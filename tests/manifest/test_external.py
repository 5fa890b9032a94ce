"""`doctor --manifest` with a manifest of our own shape."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import advised_args
from tests.support.homes import Home, jsonl, snapshot
from tests.support.programs import python

NOTE = {"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}}
TOKEN = "plum-4417-harbour"
LOG = "notes/a.jsonl"


class Jotter(Home):
    def __init__(self, root):
        super().__init__(root / "home")
        self.package = Home(root / "my package")
        self.package.write("note.json", NOTE)
        self.write(LOG, jsonl({"text": "milk"}))
        self.write("settings.json", {"sync_pin": TOKEN}, 0o600)
        self.describe()

    def describe(self, app=(), notes=(), **top):
        settings = {"id": "j.settings", "format": "json", "paths": ["{home}/settings.json"], "secrets": ["sync_*"]}
        log = {"id": "j.notes", "format": "jsonl", "paths": ["{home}/notes/*.jsonl"], "schema": "note.json"}
        files = [{"title": "A file"} | it for it in (settings, log | dict(notes))]
        roots = [{"name": "home", "candidates": [{"path": str(self.path)}]}]
        apps = [{"id": "j", "name": "Jotter", "roots": roots, "files": files} | dict(app)]
        self.manifest = self.package.write("manifest.json", "\ufeff" + json.dumps({"version": 1, "apps": apps} | top))

    def doctor(self, *args):
        return super().doctor("--manifest", self.manifest, *args)

    def refusal(self):
        result = self.doctor()
        assert result.exit_code == 3
        return result.json["error"]["message"]


@pytest.fixture
def jotter(tmp_path):
    return Jotter(tmp_path)


@pytest.mark.posix("sh")
def test_the_example_in_the_manual(cli):
    page = (Path(__file__).parents[2] / "docs/other-apps.md").read_text("utf-8")
    for name, content in re.findall(r"`(jotter/[^`]+)`:\n\n```json\n(.*?)```", page, re.DOTALL):
        Home(Path.cwd()).write(name, content)
    steps = re.split(r"(?m)^\$ ", re.search(r"```console\n(.*?)```", page, re.DOTALL)[1])[1:]
    assert len(steps) == 5
    for command, _, expected in (step.partition("\n") for step in steps):
        if command.startswith("celestea "):
            pattern = ".*".join(map(re.escape, expected.split("...\n")))
            assert re.fullmatch(pattern, output := cli(*advised_args(command)).stdout, re.DOTALL), output
        else:
            subprocess.run(command, shell=True, check=True)


def test_a_healthy_home_is_found_by_its_roots_or_named(jotter, cli):
    for where in ([], ["--home", jotter.path], [jotter.path]):
        report = cli("doctor", "--json", "--manifest", jotter.manifest, *where).json
        assert (report["files_checked"], report["findings"]) == (2, [])
    assert cli("doctor", "--manifest", jotter.manifest, "--home", jotter.package.path).exit_code == 3


def test_files_are_named_by_path_or_kind(jotter, cli):
    assert jotter.doctor(jotter.write(LOG, jsonl({}))).rules == {"schema/invalid"}
    assert cli("doctor", "--json", "--manifest", jotter.manifest, "-", "--as", "notes", stdin="{}\n").rules
    assert "j.settings, j.notes" in jotter.doctor("-", "--as", "zzz").json["error"]["message"]


def test_a_fix_is_hinted_with_the_manifest_and_undone(jotter, cli):
    jotter.write(LOG, jsonl({"text": "milk"}, b'{"te'))
    jotter.write("settings.json", "\ufeff{}", 0o644)
    before = snapshot(jotter.path)
    hint = jotter.doctor().finding("syntax/torn-tail")["hint"]
    fixed = cli(*advised_args(re.search("`(celestea .*?)`", hint)[1]), "--json").json
    assert (len(fixed["fixed"]), fixed["findings"]) == (3 if os.name == "posix" else 2, [])
    assert jotter.doctor("--fix").json["changes"] == []
    cli("undo")
    assert snapshot(jotter.path) == before


def test_a_file_that_is_open_for_writing_is_not_fixed(jotter):
    with (
        jotter.write(LOG, b'{"te').open("ab") as log,
        subprocess.Popen(python("sys.stdin.read()"), stdin=subprocess.PIPE, stdout=log),
    ):
        assert jotter.doctor("--fix").exit_code == 4


def test_declared_secrets_are_masked_in_findings_diffs_and_history(jotter, cli):
    jotter.package.write("note.json", {"properties": {"text": {"enum": ["milk"]}}})
    log = jotter.write(LOG, jsonl({"text": TOKEN}, f'{{"sync_code":"x9z","text":"{TOKEN}'.encode()))
    preview = ["doctor", "--manifest", jotter.manifest, "--fix", "--dry-run"]
    outputs = [cli(*preview).stdout, cli(*preview, log).stdout]
    operation = jotter.doctor("--fix").json["operation"]
    outputs.append(cli("history", operation).stdout)
    jotter.manifest.unlink()
    outputs.append(cli("history", operation).stdout)
    for output in outputs:
        assert "[masked]" in output
        assert TOKEN not in output
        assert "x9z" not in output


def test_a_version_1_record_is_masked_by_the_manifest_that_its_command_names(jotter, cli, machine):
    jotter.write(LOG, jsonl({"text": "milk"}, f'{{"sync_code":"x9z","text":"{TOKEN}'.encode()))
    operation = jotter.doctor("--fix").json["operation"]
    record = machine / "state/journal" / operation / "operation.json"
    fields = json.loads(record.read_bytes()) | {"version": 1}
    assert fields.pop("manifest") == str(jotter.manifest)
    del fields["checksum"]
    record.write_text(json.dumps(fields))
    output = cli("history", operation).stdout
    assert "[masked]" in output
    assert "x9z" not in output


def test_a_built_in_id_brings_no_built_in_check(jotter):
    jotter.describe({"id": "celestea"}, {"id": "celestea.session-log", "schema": "any.json"})
    jotter.package.write("any.json", "true")
    jotter.write(LOG, jsonl({"type": "tool_result", "id": "x", "value": 1}, 7))
    assert jotter.doctor().json["findings"] == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"app": {"adapter": "os:getcwd"}}, "`adapter` stands for code"),
        ({"commands": []}, "`commands` stands for code"),
        ({"version": 2}, "a later version"),
        ({"apps": []}, "lists no file"),
        ({"apps": 7}, "at /apps, 7 is not of type 'array'"),
        ({"apps": "x" * 300}, "at /apps, the value breaks the `type` rule"),
        ({"apps": [{}, {}]}, "is a required property; and 3 more"),
        ({"app": {"id": "j\n"}}, "at /apps/0/id, 'j\\n' does not match"),
        ({"notes": {"formt": "x"}}, "at /apps/0/files/1, Additional properties are not allowed ('formt'"),
        ({"notes": {"id": "j.settings"}}, "more than one file"),
        ({"notes": {"format": "tsv"}}, "needs `columns`"),
        ({"notes": {"paths": ["{home}/a/../../x"]}}, "must stay inside"),
        ({"notes": {"paths": ["{home}//x"]}}, "must stay inside"),
        ({"notes": {"paths": ["{home}/**/x"]}}, "one `*` for each level"),
        ({"notes": {"paths": ["{data}/x"]}}, "must start with {home}"),
        ({"app": {"markers": [{"path": "../x"}]}}, "must stay inside"),
        ({"app": {"markers": [{"path": "x", "contains": "("}]}}, "no regular expression"),
        ({"app": {"roots": [{"name": "home", "candidates": [{}]}]}}, "needs a `variable`"),
    ],
)
def test_a_bad_manifest_is_refused(jotter, change, words):
    jotter.describe(**change)
    message = jotter.refusal()
    assert words in message
    assert str(jotter.manifest) in message


@pytest.mark.posix("symlinks")
def test_no_fix_follows_a_symlink_out_of_the_root(jotter, tmp_path, cli):
    outside = jotter.write(tmp_path / "outside.jsonl", b'{"te')
    (jotter.path / "notes/b.jsonl").symlink_to(outside)
    assert cli("doctor", "--manifest", jotter.manifest, "--fix").exit_code == 1
    assert outside.read_bytes() == b'{"te'


@pytest.mark.parametrize("content", ["{", "[]", {"type": 3}, {"pattern": "("}, {"$schema": "urn:mine"}, None])
@pytest.mark.parametrize("name", ["note.json", "part.json"])
def test_a_bad_schema_is_named(jotter, name, content):
    jotter.package.write("note.json", {"$ref": "part.json"})
    path = jotter.package.write(name, content)
    if content is None:
        path.unlink()
    assert f"cannot use the schema {path}" in jotter.refusal()


def test_jsonschema_is_not_loaded_without_a_manifest():
    probe = "import sys, celestea_cli.cli.commands.doctor; sys.exit('jsonschema' in sys.modules)"
    subprocess.run([sys.executable, "-c", probe], check=True, cwd=Path(__file__).parents[2])


def test_a_schema_is_judged_by_its_own_draft(jotter):
    jotter.package.write("note.json", {"properties": {"n": {"minimum": 0, "exclusiveMinimum": True}}})
    assert "at /properties/n/exclusiveMinimum, True is not of type 'number'" in jotter.refusal()
    old = {"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 0, "exclusiveMinimum": True}
    jotter.package.write("old.json", old)
    jotter.describe(notes={"schema": "old.json"})
    assert jotter.doctor().json["findings"] == []


def test_a_schema_too_deep_to_check_is_refused(jotter):
    jotter.package.write("note.json", '{"not":' * 190 + "{}" + "}" * 190)
    assert "nested too deeply" in jotter.refusal()


@pytest.mark.parametrize(
    ("own_id", "part_id", "reference"),
    [
        (None, None, "parts/a%20b.json"),
        ("https://j.invalid/s/note.json", None, "parts/a%20b.json"),
        ("https://j.invalid/s/note.json", "https://j.invalid/s/text", "text"),
        (None, "urn:jotter:text", "urn:jotter:text"),
    ],
)
def test_references_resolve_within_the_package(jotter, own_id, part_id, reference):
    jotter.package.write("parts/a b.json", {"$defs": {"note": NOTE}} | ({"$id": part_id} if part_id else {}))
    jotter.package.write("note.json", {"$ref": f"{reference}#/$defs/note"} | ({"$id": own_id} if own_id else {}))
    jotter.write(LOG, jsonl({"text": "fine"}, {"text": 7}))
    assert jotter.doctor().finding("schema/invalid")["line"] == 2


@pytest.mark.posix("symlinks")
def test_references_never_leave_the_package(jotter, tmp_path):
    outside = jotter.write(tmp_path / "outside.json", NOTE | {"$id": "urn:outside"})
    (jotter.package.path / "link.json").symlink_to(outside)
    for number, reference in enumerate(["../outside.json", "link.json", outside.as_uri(), "urn:outside"]):
        jotter.package.write(f"{number}.json", {"$ref": reference})
        jotter.describe(notes={"schema": f"{number}.json"})
        assert re.search("lies outside|nothing is ever fetched", jotter.refusal())
    for name in ("../outside.json", "link.json", str(outside)):
        jotter.describe(notes={"schema": name})
        assert "lies outside" in jotter.refusal()


@pytest.mark.parametrize(("said", "severity"), [("note", "warning"), ([1], "warning"), ("error", "error")])
def test_a_violation_is_at_least_a_warning(jotter, said, severity):
    jotter.package.write("note.json", NOTE | {"x-severity": said, "x-effect": 7, "x-discriminator": "kind"})
    jotter.write(LOG, jsonl({"text": 7}))
    assert jotter.doctor().finding("schema/invalid")["severity"] == severity
