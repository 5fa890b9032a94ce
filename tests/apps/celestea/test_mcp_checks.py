"""Repeated server names in mcp.json."""

import pytest

SERVER = '{"command": "serve"}'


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
