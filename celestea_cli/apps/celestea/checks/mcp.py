"""Server names that occur twice in mcp.json, which parsing alone would hide."""

from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.common.words import quoted
from celestea_cli.formats.json_edits import Spans
from celestea_cli.formats.jsontext import pointer_to
from celestea_cli.model.findings import Finding, Rule, Severity

DUPLICATE_SERVER = Rule(
    id="schema/duplicate-mcp-server",
    severity=Severity.ERROR,
    summary="Two MCP servers have one name",
    what="A key occurs twice under `servers` in one mcp.json. A workspace's file may repeat a name from the global "
    "file, and then replaces that server.",
    effect="Celestea refuses the whole file.",
    remedy="Rename or remove one of the two.",
    hint="rename or remove one of the two",
)


def check_mcp(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        document = context.document(file)
        spans = Spans(document.data)
        servers = spans.find("/servers") if "servers" in document.fields else None
        if not servers:
            continue
        seen: set[str] = set()
        for name, span in spans.entries(servers):
            if name in seen:
                yield DUPLICATE_SERVER.at(
                    file.path,
                    f"the server {quoted(name)} is defined again; Celestea refuses the file",
                    pointer=pointer_to(["servers", name]),
                    line=document.data.count(b"\n", 0, span.start) + 1,
                )
            seen.add(name)


MCP = Check(check_mcp, ("celestea.mcp",))
