"""Repeated keys, references and commands in mcp.json."""

import sys

import pytest

SERVER = '{"transport": "http", "url": "https://example.com/mcp"}'


@pytest.mark.parametrize("again", ["files", "\\u0066iles"])
def test_a_name_used_twice_in_one_file(celestea, again):
    celestea.write("mcp.json", f'{{"servers": {{\n"files": {SERVER},\n"{again}": {SERVER}}}}}')
    finding = celestea.doctor().finding("schema/duplicate-mcp-server")
    assert (finding["severity"], finding["line"], finding["pointer"]) == ("error", 3, "/servers/files")


def test_a_workspace_may_replace_a_global_server(celestea):
    for path in ("mcp.json", "workspaces/app/mcp.json"):
        celestea.write(path, f'{{"servers": {{"files": {SERVER}, "web": {SERVER}}}}}')
    assert celestea.doctor().rules == set()


@pytest.mark.parametrize(
    ("text", "rule"),
    [('{"servers": {"a": 1, "a"', "syntax/malformed"), ('{"servers": [1, 1]}', "schema/invalid"), ("", "syntax/empty")],
)
def test_a_broken_file_is_reported_once(celestea, text, rule):
    celestea.write("mcp.json", text)
    assert celestea.doctor().rules == {rule}


def test_a_repeated_setting_refuses_the_file_too(celestea):
    celestea.write("mcp.json", '{"servers": {"a": {"command": "x", "env": {"B": "1", "B": "2"}}}}')
    assert celestea.doctor().finding("schema/duplicate-mcp-server")["pointer"] == "/servers/a/env/B"


@pytest.mark.parametrize(
    ("fields", "severities"),
    [
        ({"env": {"A": "${IS_SET}$$"}}, []),
        ({"env": {"A": "Bearer $NOT_SET"}}, ["note"]),
        ({"env": {"A": "$NOT_SET"}, "enabled": False}, []),
        ({"command": "no-such-program"}, ["note"]),
        ({"command": sys.executable + "-gone"}, ["warning"]),
    ],
)
def test_what_depends_on_the_apps_environment_is_a_note(celestea, monkeypatch, fields, severities):
    monkeypatch.setenv("IS_SET", "")
    celestea.write("mcp.json", {"servers": {"a": {"command": sys.executable} | fields}}, 0o600)
    found = [(it["rule"], it["severity"]) for it in celestea.doctor().json["findings"]]
    assert found == [("link/mcp-unavailable", severity) for severity in severities]


def test_part_of_a_password_is_not_shown_as_a_variable(celestea):
    celestea.write("mcp.json", {"servers": {"a": {"command": sys.executable, "env": {"A": "pa$sWord9"}}}}, 0o600)
    assert "sWord9" not in celestea.doctor().finding("link/mcp-unavailable")["message"]
