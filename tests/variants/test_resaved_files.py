"""Each hand-edited file, saved another way, reads as the clean one does or gets a finding that names the cause."""

import re

import pytest

from tests.variants.homes import HOMES, WORDS, answers, resave

SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gbk": lambda text: text.encode("gbk"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "loose": lambda text: ("\r\n" + re.sub(r"(?m)^(.+)\n?", "  \\1  \r\n\r\n", text)).encode(),
}
CAUSES = {"bom": "byte order mark", "utf-16": "UTF-16", "gbk": "not UTF-8", "cr": "lone CR"}
FILES = [(app, name) for app, (_, names, _) in HOMES.items() if app != "old-codelark" for name in names]
# A conversation quotes a key, to show that it stays masked however the settings are saved.
KEY_IGNORED = ("--ignore", "security/key-in-log")


@pytest.mark.parametrize("app", HOMES)
def test_crlf_blank_rows_and_spaces_change_nothing(tmp_path, app):
    build, names, commands = HOMES[app]
    home = build(tmp_path / "home")
    clean, findings = answers(home, commands), home.doctor(*KEY_IGNORED).json["findings"]
    assert {status for status, _ in clean.values()} == {0}
    for name in names:
        resave(home.path / name, SAVED["loose"])
    assert answers(home, commands) == clean
    assert home.doctor(*KEY_IGNORED).json["findings"] == findings


@pytest.mark.parametrize(("app", "name"), FILES)
def test_another_encoding_or_line_ending_is_named_or_harmless(tmp_path, app, name):
    build, _, commands = HOMES[app]
    home = build(tmp_path / "home")
    path, clean = home.path / name, answers(home, commands)
    text = path.read_text(encoding="utf-8")
    for way, cause in CAUSES.items():
        data = SAVED[way](text)
        resave(path, lambda _, data=data: data)
        said = [it["message"] for it in home.doctor(*KEY_IGNORED).json["findings"] if it["path"] == str(path)]
        assert any(cause in message for message in said) if said else answers(home, commands) == clean, way


@pytest.mark.parametrize("way", ["bom", "utf-16"])
@pytest.mark.parametrize("app", ["celestea", "reasonix", "codelark"])
def test_a_fix_brings_back_the_clean_results(tmp_path, app, way):
    build, names, commands = HOMES[app]
    home = build(tmp_path / "home")
    shown = [command for command in commands if not command.startswith(("sessions", "migrate"))]
    clean = answers(home, shown)
    for name in names:
        if not name.endswith(("ledger.jsonl", ".tsv")):  # Those two are never rewritten.
            resave(home.path / name, SAVED[way])
    assert home.doctor("--fix", "--fail-on", "warning", *KEY_IGNORED).exit_code == 0
    assert answers(home, shown) == clean
    assert WORDS in home.run("sessions", "search", "简历").stdout


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("name", ["config.json", "config.env"])
def test_old_settings_convert_alike_or_are_refused_with_the_cause(tmp_path, name, way):
    clean, home = (HOMES["old-codelark"][0](tmp_path / folder) for folder in ("clean", "home"))
    resave(home.path / name, SAVED[way])
    if way == "gbk" or (name, way) == ("config.env", "cr"):
        assert CAUSES[way] in home.run("migrate", "codelark").stderr
        assert not home.has("config.toml")
    else:
        clean.migrate()
        home.migrate()
        assert home.toml() == clean.toml()
