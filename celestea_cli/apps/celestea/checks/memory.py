"""Entries of the memory log that Celestea passes over because of their id."""

from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.common.words import quoted
from celestea_cli.formats.loose import text_in
from celestea_cli.model.findings import Finding, Rule, Severity

SPENT_ID = Rule(
    id="link/duplicate-memory-id",
    severity=Severity.WARNING,
    summary="A memory entry has an id that is taken",
    what="An earlier line of the memory log has used, forgotten or superseded this id, as when two logs are joined.",
    effect="Celestea leaves the later entry out of the workspace's memory.",
    remedy="Give the entry an id that no line has: `m` and a number.",
    hint="give the entry an id that no line has",
)


def check_memory(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        spent: set[str] = set()
        for line, row in context.records(file):
            if row["kind"] == "entry":
                spent.add(text_in(row, "supersedes"))
                if row["id"] and row["id"] in spent:
                    message = f"the id {quoted(row['id'])} is taken; Celestea leaves this entry out of the memory"
                    yield SPENT_ID.at(file.path, message, line=line, subject=row["id"])
            spent.add(text_in(row, "id"))


MEMORY = Check(check_memory, ("celestea.memory-log",))
