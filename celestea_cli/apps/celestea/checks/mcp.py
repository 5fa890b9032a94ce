"""The faults of mcp.json that its schema cannot show: repeated keys, `$` references and absent commands."""

import os
import re
import shutil
from collections.abc import Iterator
from typing import Any

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.checked_json import CheckedJson
from celestea_cli.common.words import quoted
from celestea_cli.formats.json_edits import Span, Spans
from celestea_cli.formats.jsontext import pointer_to
from celestea_cli.formats.loose import objects_by_key, text_in
from celestea_cli.model.findings import Finding, Rule, Severity

DUPLICATE_SERVER = Rule(
    id="schema/duplicate-mcp-server",
    severity=Severity.ERROR,
    summary="An MCP server or one of its settings is defined twice",
    what="A key occurs twice in one object, anywhere under `servers` in one mcp.json. A workspace's file may "
    "repeat a name from the global file, and then replaces that server.",
    effect="Celestea refuses the whole file, and loads no MCP server from the other scope either.",
    remedy="Rename or remove one of the two.",
    hint="rename or remove one of the two",
)
STRAY_DOLLAR = Rule(
    id="syntax/mcp-reference",
    severity=Severity.ERROR,
    summary="An MCP server's setting has a stray `$`",
    what="A `$` in a value under `env` or `headers` starts none of `$NAME`, `${NAME}` and `$$`.",
    effect="Celestea skips the server.",
    remedy="Write `$$` for a dollar sign. A reference can have no default or other shell syntax.",
    hint="write `$$` for a dollar sign, or `${NAME}` for a variable",
)
UNAVAILABLE = Rule(
    id="link/mcp-unavailable",
    severity=Severity.WARNING,
    summary="An MCP server needs a command or a variable that is not here",
    what="The server's command does not exist, or a variable that it refers to is not set. Only a command with an "
    "absolute path is a warning. The rest are notes, since the app's variables, `PATH` and working directory may "
    "differ from those of this run, as they do under cron.",
    effect="If the app lacks it too, it skips the server, and uses no global one of its name instead.",
    remedy="Install the command or correct its path, and set the variable where Celestea is started.",
    hint="check that Celestea has it where it is started",
)

_DEEPEST_OBJECT = 2  # A server's `env` and the like. The schema refuses anything deeper.
_DOLLAR = re.compile(r"\$(?:\$|\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))?", re.ASCII)


def check_mcp(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        checked = CheckedJson(context, file)
        servers = checked.spans.find("/servers") if "servers" in checked.fields else None
        if not servers:
            continue
        for keys, span in _repeated_keys(checked.spans, servers, []):
            message = f"{quoted('.'.join(keys))} is defined again; Celestea refuses the file"
            line = checked.spans.line_at(span.start)
            yield DUPLICATE_SERVER.at(file.path, message, pointer=pointer_to(["servers", *keys]), line=line)
        for name, server in objects_by_key(checked.fields["servers"]).items():
            for rule, severity, keys, fault in _faults(server):
                if rule is STRAY_DOLLAR or server.get("enabled") is not False:
                    message = f"`{'.'.join(keys)}` of {quoted(name)} {fault}"
                    yield checked.at(rule, pointer_to(["servers", name, *keys]), message, severity=severity)


def _repeated_keys(spans: Spans, container: Span, above: list[str]) -> Iterator[tuple[list[str], Span]]:
    seen: set[str] = set()
    for key, span in spans.entries(container):
        if key in seen:
            yield [*above, key], span
        seen.add(key)
        if len(above) < _DEEPEST_OBJECT:
            yield from _repeated_keys(spans, span, [*above, key])


def _faults(server: dict[str, Any]) -> Iterator[tuple[Rule, Severity, list[str], str]]:
    unless = "; Celestea skips the server unless its own environment differs"
    for group in ("env", "headers"):
        for key in server[group] if isinstance(server.get(group), dict) else ():
            for match in _DOLLAR.finditer(text_in(server[group], key)):
                name = match[1] or match[2]
                if match[0] == "$":
                    yield STRAY_DOLLAR, Severity.ERROR, [group, key], "has a stray `$`; Celestea skips the server"
                elif name and name not in os.environ:
                    # What follows a `$` in the middle of a word may be part of a password.
                    shown = f"${name}" if match[1] or match[0] in match.string.split() else "a variable"
                    yield UNAVAILABLE, Severity.NOTE, [group, key], f"refers to {shown}, which is not set here{unless}"
    command = text_in(server, "command")
    if os.path.isabs(command):
        if not os.path.exists(command):
            yield UNAVAILABLE, Severity.WARNING, ["command"], "does not exist; Celestea skips the server"
    elif command.strip() and not shutil.which(command):
        yield UNAVAILABLE, Severity.NOTE, ["command"], f"is not on the PATH of this run{unless}"


MCP = Check(check_mcp, ("celestea.mcp",))
