"""A different secret lies in every place that the manifest allows, and no command shows one in any format."""

import hashlib
import json
import re
from pathlib import Path

import pytest
import tomli_w

from celestea_cli.apps.reasonix.formats.paths import slug_of
from celestea_cli.manifest.spec import load_manifest
from tests.support.command import example_args, run_cli
from tests.support.homes import Home, jsonl
from tests.support.reasonix import ReasonixHome, chat
from tests.test_examples import SITUATIONS
from tools.interface import describe

FORMAT_NAMES = re.compile(r"\b(?:table|json|csv|markdown|md|html|text|prometheus)\b")


class Planted(dict):
    """Each secret, with its place. None has a shape that would be masked if it were not learnt."""

    def new(self, *place):
        secret = "z" + hashlib.sha256(repr(place).encode()).hexdigest()[:23]
        self[secret] = place
        return secret

    def shown_in(self, text):
        return [place for secret, place in self.items() if secret[:10] in text or secret[-10:] in text]


def settings(spec, name, new):
    """The text of a settings file with a secret in each place that its entry allows."""
    if "*" in spec.secrets:
        return new("whole")
    values = {key.replace("*", "ANY"): new(key) for key in spec.secrets}
    if "**" in spec.secrets or ".env" in name:
        return "".join(f"{key}={value}\n" for key, value in values.items())
    if spec.may_hold_secrets:
        values["server"] = {
            "token": new("named"),
            "url": f"https://me:{new('password')}@example.com/{new('path')}?k={new('query')}",
            "env": {"ANYTHING": new("env")},
            "headers": {"X-Custom": new("header"), "Authorization": f"Bearer {new('bearer')}"},
            "args": ["--with", new("argument"), f"--and={new('option')}"],
            "extra_body": {"nested": {"who": new("body")}},
        }
    return tomli_w.dumps(values) if ".toml" in name else json.dumps(values)


def plant_settings(home, app, planted):
    """A place other than a root or a project fails here until this test knows where it is."""
    project = Path.home() / f"{app.id}-project"
    (home / "projects" / slug_of(str(project))).mkdir(parents=True)
    anchors = {root.name: home for root in app.roots} | {"project": project}
    for spec in (spec for spec in app.files if spec.is_settings):
        paths = {Path(re.sub(r"\*|<n>", "7", pattern.format(**anchors))): pattern for pattern in spec.paths}
        for path, pattern in paths.items():
            is_fixed = not re.search(r"\*|<n>", pattern.rpartition("/")[2])
            for name in [path.name, f"{path.name}.bak"][: 1 + is_fixed]:
                text = settings(spec, name, lambda key, where=(spec.id, pattern, name): planted.new(*where, key))
                if path.with_name(name).exists():
                    text = json.dumps(json.loads(path.read_bytes()) | json.loads(text))
                Home(home).write(path.with_name(name), text, 0o600)


@pytest.fixture
def planted(demo_home, monkeypatch):
    planted, home = Planted(), Home(demo_home)
    for app in load_manifest().apps:
        # Only the first app's settings lie in the home that is read, so the others must be found unasked.
        own = demo_home if app.id == "celestea" else Path.home() / f".{app.id}"
        plant_settings(own, app, planted)
        for variable in app.key_variables:
            monkeypatch.setenv(variable, planted.new(variable))
    said = "whole cents " + " ".join(planted)
    for log in demo_home.glob("workspaces/*/sessions/checkout*/cli-main.jsonl"):
        rows = jsonl({"type": "user_message", "text": said}, {"type": said}, f"{said}\n".encode())
        log.write_bytes(rows + log.read_bytes() + f'{{"text":"{said[:-3]}'.encode())
        home.write(log.with_name("session.json"), {"title": said, "model": said})
    for log in demo_home.glob("data/messages/*.jsonl"):
        log.write_bytes(jsonl({"role": "user", "content": said}) + log.read_bytes())
    ReasonixHome(demo_home).add_transcript("talk", chat(said))
    providers = home.read("providers.json")
    providers["providers"][0]["name"] = said
    home.write("providers.json", providers)
    table = demo_home / "worker-registry.tsv"
    table.write_bytes(table.read_bytes() + f"w9\t2026-01-01T00:00:00Z\tDONE\ttitle={said}\n".encode())
    return planted


def variants(command, args, in_each_format):
    """The example as text and as JSON, or in each format. A write is previewed, to leave work for the next."""
    options = {name: option for option in command.options for name in option.names}
    forms = [[]] if "--json" in args else [[], ["--json"]]
    if "--format" in options and in_each_format:
        option = options["--format"]
        names = option.value.choices or FORMAT_NAMES.findall(option.help)
        assert names, command.path
        forms += [["--format", name] for name in names if name not in ("table", "json")]
    previews = "--dry-run" in options and (command.path != "doctor" or "--fix" in args)
    return [[*args, *(flag for flag in ["--dry-run"] * previews if flag not in args), *form] for form in forms]


def test_no_command_shows_a_secret(planted, demo_home):
    def run(*args):
        result = run_cli(*args)
        assert planted.shown_in(result.stdout + result.stderr) == [], args
        return result

    assert len(planted.shown_in(run_cli("sessions", "export", "checkout", "--no-redact").stdout)) == len(planted)
    SITUATIONS["--manifest"](demo_home)
    commands, writes = describe().root.leaves(), []
    for command in commands:
        statuses = set()
        for number, example in enumerate(command.spec.examples):
            args = [word for word in example_args(example.run) if word != "--quiet"]
            statuses |= {run(*variant).exit_code for variant in variants(command, args, number == 0)}
            writes += [args] if command.spec.writes and "--dry-run" not in args else []
        run(*command.path.split(), "--" + "-".join(planted))
        # The examples of `relink` need a project that has moved.
        assert statuses & {0, 1} or command.path == "workspaces relink", command.path
    for narrowed in (["--app", "reasonix"], ["--home", demo_home]):
        assert "[masked]" in run("sessions", "show", "talk", *narrowed).stdout
    for args in (args for args in writes if args[0] != "undo"):
        run(*args)
    operations = run("history", "--json").json["operations"]
    assert operations
    for operation in operations:
        for args in (["history"], ["history", "--json"], ["undo"]):
            run(*args, operation["id"])
    for written in (path for path in Path.cwd().rglob("*") if path.is_file()):
        assert planted.shown_in(written.read_text("utf-8", "replace")) == [], written
