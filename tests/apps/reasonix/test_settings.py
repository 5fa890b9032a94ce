"""Reasonix's config.toml, reasonix.toml and .env are judged as the app judges them."""

import json
import os
import random

import pytest

from tests.support.command import run_cli
from tests.support.reasonix import ask_oracle_about_config

PROVIDER = '[[providers]]\nname = "p"\nkind = "openai"\nmodels = ["m", "org/n"]\n'
SECRET = "hunter2-in-the-wrong-place"
VALUES = [
    *('"text"', '""', "7", "-1", "0x10", "1.0", "2.5", "1e300", "inf", "nan", "true", "2026-01-02", "07:30"),
    *("9007199254740992", "9223372036854775807", "9223372036854775808", '"\\e\\x41"', '"\\q"', "bare", "07"),
    *("[]", '["a"]', '["a", 1]', '[["a"]]', "[{}]", "{}", '{ a = "b" }', "{ a = 1 }", '{\n a = "b",\n}'),
]
RIGHT = {"str": '"text"', "int": "7", "float": "0.5", "bool": "true", "any": "1"}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/sessions-v4").mkdir(parents=True)
    return tmp_path / "home"


def put(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(0o600)
    return path


def findings(home, *options):
    result = run_cli("doctor", "--home", home, "--json", *options)
    assert SECRET not in json.dumps(result.json)
    return [it for it in result.json["findings"] if it["severity"] != "note"]


def verdicts(home):
    return [(it["rule"], it["severity"], it["line"]) for it in findings(home)]


@pytest.mark.parametrize(
    "content",
    [
        "",
        'default_model = "deepseek-pro"\n',
        *(f'default_model = "{model}"\n{PROVIDER}' for model in ("p", "m", "p/m", "org/n", "p/org/n")),
        'Default_Model = "m"\n[[Providers]]\nNAME = "p"\nModel = "m"\n[permissions]\nmode = "Allow"\n',
        PROVIDER + 'price = {\n  input = 1,\n  output = inf,\n}\nheaders = 3\nnew = 07:30\neffort = "\\e"\n',
        *('[agent]\nsystem_prompt = "中文誠"\n'.encode(name) for name in ("gbk", "utf-8-sig", "utf-16", "utf-16-be")),
        "# café\n".encode("latin-1"),
    ],
)
def test_settings_that_the_app_loads_are_healthy(home, content):
    put(home / "config.toml", content)
    assert findings(home) == []


@pytest.mark.parametrize(
    ("name", "effect"), [("config.toml", "last-known-good"), ("global-workspace/reasonix.toml", "deny rules")]
)
@pytest.mark.parametrize(
    ("content", "rule", "line"),
    [
        (PROVIDER + f'Context_Window = "{SECRET}"\n', "schema/invalid", 5),
        (PROVIDER + "price = {\n input = 1,\n}\ncontext_window = 1.0\n", "schema/invalid", 8),
        ('language = 1\nLanguage = "en"\n', "schema/invalid", 1),
        ("[providers]\n", "schema/invalid", 1),
        ("new = 9223372036854775808\n", "schema/invalid", 1),
        (f"[serve]\ntoken = {SECRET}\n", "syntax/malformed", 2),
        ('language = "en"\n'.encode("utf-32"), "syntax/utf-16", 1),
    ],
)
def test_a_file_that_the_app_discards_is_an_error_with_its_effect(home, name, effect, content, rule, line):
    put(home / name, content)
    (found,) = findings(home)
    assert (found["rule"], found["severity"], found["line"]) == (rule, "error", line)
    assert effect in found["message"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f'\nDEFAULT_MODEL = "{SECRET}"\n{PROVIDER}', ("link/unknown-default-model", "warning", 2)),
        (f'default_model = "p/gone"\n{PROVIDER}', ("link/unknown-default-model", "warning", 1)),
        ('default_model = "m"\n' + PROVIDER.replace("openai", SECRET), ("schema/unknown-choice", "error", 4)),
        (PROVIDER.replace("openai", "ollama"), ("schema/unknown-choice", "warning", 3)),
        ('[Sandbox]\nbash = "on"\n', ("schema/unknown-choice", "warning", 2)),
        ('[[plugins]]\n[[plugins]]\ntype = "ws"\n', ("schema/unknown-choice", "warning", 3)),
    ],
)
def test_a_setting_that_loads_but_means_nothing_is_reported(home, content, expected):
    put(home / "config.toml", content)
    assert verdicts(home) == [expected]


def test_a_doubtful_windows_path_hides_no_other_fault(home):
    put(home / "config.toml", 'shell = "C:\\new"\ndefault_model = "m"\n' + PROVIDER.replace("openai", "x"))
    assert verdicts(home) == [("schema/unknown-choice", "error", 5), ("syntax/windows-path", "warning", 1)]


def test_a_project_adds_providers_but_the_home_wins_on_equal_names(home):
    project = home / "global-workspace/reasonix.toml"
    put(home / "config.toml", 'default_model = "q"\n' + PROVIDER)
    put(project, 'default_model = "p/m"\n' + PROVIDER.replace('"p"', '"q"') + PROVIDER.replace("openai", "unused"))
    assert findings(home) == []
    put(home / "config.toml", PROVIDER)
    put(project, 'default_model = "p/own"\n' + PROVIDER.replace('"m"', '"own"'))
    assert ["ignores it" in it["message"] for it in findings(home)] == [True]
    put(home / "config.toml", "[")
    assert verdicts(home) == [("syntax/malformed", "error", 1)]


def test_a_fix_in_a_copy_leaves_the_real_project_alone(home, tmp_path):
    content = 'language = "en"\n'.encode("utf-32")
    settings = put(tmp_path / "shop/reasonix.toml", content)
    put(home / "desktop-projects.json", json.dumps({"projects": [{"root": str(settings.parent)}]}))
    assert [(it["path"], it["fix"]) for it in findings(home, "--fix", "--unsafe")] == [(str(settings), None)]
    assert settings.read_bytes() == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_form_of_env_line_that_the_app_reads_is_healthy(home, encoding):
    lines = ["# it's mine", "", "export A = a, b # c", "B: it's", 'C="a\\"b" # c', "D='two", "lines'", "E=", "f.g=1"]
    put(home / ".env", "\r\n".join(lines).encode(encoding))
    assert findings(home) == []


@pytest.mark.parametrize("line", [SECRET, "WORD", f'B="{SECRET}', "B='C:\\keys\\'", "MY-KEY=1", 'B="b" c', "$env:B=1"])
def test_one_bad_line_makes_the_app_drop_every_key(home, line):
    put(home / ".env", f"A=1\n{line}\nC=3\n")
    assert verdicts(home) == [("syntax/env-dropped", "error", 2)]


def places_in(shape, above=()):
    """Yield the path of each table, list and value in a description of the keys."""
    members = shape.items() if isinstance(shape, dict) else enumerate(shape) if isinstance(shape, list) else ()
    for key, member in members:
        yield (*above, key)
        yield from places_in(member, (*above, key))


def rendered(shape, changed, value, spell, here=()):
    """Return TOML that gives each key a value of its type, and the key at `changed` this value."""
    if here == changed:
        return value
    if isinstance(shape, str):
        return RIGHT[shape]
    if isinstance(shape, list):
        return f"[{rendered(shape[0], changed, value, spell, (*here, 0))}]"
    pairs = [f'"{spell(key)}" = {rendered(it, changed, value, spell, (*here, key))}' for key, it in shape.items()]
    return "{" + ",\n".join(pairs) + "}" if here else "\n".join(pairs) + "\n"


@pytest.mark.parametrize("seed", range(400 if os.environ.get("ALL_CONFIG_CHANGES") else 15))
def test_doctor_agrees_with_the_app_on_a_changed_value(shared, home, seed):
    shape = json.loads((shared / "formats/reasonix-config-keys.json").read_text("utf-8"))
    chance = random.Random(seed)
    changed = chance.choice(list(places_in(shape)))
    value = chance.choice(chance.choice([VALUES, VALUES, list(RIGHT.values())]))
    config = put(home / "config.toml", rendered(shape, changed, value, chance.choice([str, str.title])))
    refusal = ask_oracle_about_config(shared, config)
    errors = [it for it in findings(home, "--ignore", "schema/unknown-choice") if it["severity"] == "error"]
    assert bool(errors) == bool(refusal), (changed, value, errors, refusal)
