"""The journal's operations, for people and as JSON."""

from collections.abc import Sequence
from typing import Any

from celestea_cli.model.words import counted, sized
from celestea_cli.render.masking import mask_raw
from celestea_cli.render.outcome import print_change
from celestea_cli.render.tables import Column, Format, print_table
from celestea_cli.render.terminal import Page
from celestea_cli.store.history import kept_bytes, set_aside
from celestea_cli.store.journal import Operation, Status


def status_of(operation: Operation) -> str:
    if operation.is_unfinished:
        return "running" if operation.is_running else "interrupted"
    return operation.status


def operation_document(operation: Operation, *, in_full: bool = False) -> dict[str, Any]:
    document: dict[str, Any] = {
        "id": operation.id,
        "command": operation.command,
        "homes": operation.homes,
        "started": operation.started,
        "status": status_of(operation),
        "kept_bytes": kept_bytes(operation),
        "changes": operation.changes,
    }
    if in_full:
        saved = [entry for entry in operation.entries if entry.original]
        document["originals"] = [{"path": it.path, "copy": operation.folder / (it.original or "")} for it in saved]
        document["set_aside"] = [
            {"path": part.path, "offset": part.offset, "size": part.size, "text": _text(part.data)}
            for entry in saved
            for part in set_aside(operation, entry)
        ]
    return document


def print_operations(operations: Sequence[Operation], form: Format) -> None:
    numbers = [Column("changes", right=True), Column("kept", right=True)]
    columns = [Column("id"), Column("status"), *numbers, Column("command", shrinks=True), Column("home", shrinks=True)]
    rows = [
        (
            operation.id,
            status_of(operation),
            len(operation.changes),
            kept_bytes(operation) if form is Format.CSV else sized(kept_bytes(operation)),
            operation.command.removeprefix("celestea "),
            ", ".join(map(str, operation.homes)),
        )
        for operation in operations
    ]
    print_table(columns, rows, form)


def print_operation(operation: Operation) -> None:
    page, document = Page(), operation_document(operation, in_full=True)
    print_heading(page, operation)
    page.line(f"  {operation.started.astimezone():%Y-%m-%d %H:%M:%S %Z}, {status_of(operation)}")
    page.line()
    for change in operation.changes:
        print_change(page, change)
    for original in document["originals"]:
        page.line()
        page.line((str(original["path"]), "bold underline"))
        page.line(f"  as it was: {original['copy']}")
        for part in document["set_aside"]:
            if part["path"] == original["path"]:
                page.line((f"  set aside {counted(part['size'], 'byte')} at byte {part['offset']:,}:", "dim"))
                page.line("    ", (part["text"], "red"))
    if operation.status is Status.DONE:
        page.line()
        page.line("To go back: ", (f"celestea undo {operation.id}", "cyan"))


def print_heading(page: Page, operation: Operation) -> None:
    page.line((operation.id, "bold"), "  ", (operation.command, "cyan"))
    for home in operation.homes:
        page.line(f"  in {home}")


def _text(data: bytes) -> str:
    return mask_raw(data.decode(errors="backslashreplace"))
