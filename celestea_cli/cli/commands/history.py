"""Run `celestea history` and `celestea undo`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from celestea_cli.cli.options import option
from celestea_cli.cli.run import Run
from celestea_cli.common.times import parse_age
from celestea_cli.common.words import counted, sized
from celestea_cli.manifest.roots import Scope, absolute, resolve_homes
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import CommandError, ExitStatus, UsageError
from celestea_cli.render.json_output import print_json
from celestea_cli.render.outcome import outcome_document, print_change, print_changes
from celestea_cli.render.tables import Column, Format, print_table
from celestea_cli.render.terminal import Page, warn
from celestea_cli.render.text import mask_raw
from celestea_cli.store import history as past
from celestea_cli.store.journal import Operation, Status, find_operation, read_operations
from celestea_cli.store.writer import Outcome, Request

_Id = Annotated[str | None, Argument(metavar="ID", help="An operation's id, or a unique start of it.")]


def history(
    run: Run,
    operation_id: _Id = None,
    prune: Annotated[
        str | None, option("--prune AGE", "Delete operations older than this, such as 90d, with their originals.")
    ] = None,
    abandon: Annotated[
        bool, option("--abandon", "Stop trying to take an interrupted operation back, and keep its originals.")
    ] = False,
) -> ExitStatus:
    """Each command that changed an app's data is one operation. With an id, shows it in full: its changes, where
    the originals are kept, and the bytes that it set aside.

    Nothing is pruned unasked. A pruned operation cannot be undone, and what it set aside is gone.
    """
    age = None if prune is None else parse_age(prune)
    if abandon and (operation_id is None or prune is not None):
        raise UsageError("--abandon takes an operation's id, and does not go with --prune")
    folders = [folder for scope in run.scopes() for folder in _folders(scope)]
    operations, problems = ([find_operation(operation_id)], []) if operation_id is not None else read_operations()
    operations = [operation for operation in operations if operation_id or not folders or operation.concerns(folders)]
    for problem in problems:
        warn(problem)
    if age is not None:
        operations = past.older_than(operations, age)
        outcome = past.prune(operations, dry_run=run.dry_run)
        if run.json:
            print_json({"operations": [operation_document(it) for it in operations], **outcome_document(outcome)})
        elif not run.quiet:
            verb, size = "Would prune" if outcome.dry_run else "Pruned", sum(map(past.kept_bytes, operations))
            Page().line(f"{verb} {counted(len(operations), 'operation')}, which kept {sized(size)}.")
    elif operation_id:
        if abandon and not run.dry_run:
            past.abandon(operations[0])
        _show_one(run, operations[0])
    elif run.format is Format.JSON:
        print_json({"operations": [operation_document(operation) for operation in operations]})
    elif (operations and not run.quiet) or run.format is not Format.TABLE:
        print_operations(operations, run.format)
    elif not run.quiet:
        Page().line("The journal holds no operation.")
    return ExitStatus.FINDINGS if problems else ExitStatus.DONE


def undo(run: Run, operation_id: _Id = None) -> None:
    """Restores bytes and modes exactly, and removes what the operation created. By default it takes back the newest
    operation that is not yet undone.

    It is all or nothing: if anything has written to one of the paths since, nothing is changed, whatever --force says.
    """
    folders = _folders(run.scope)
    operation = past.newest_undoable(folders) if operation_id is None else find_operation(operation_id)
    request = Request(
        command=Command("undo").line, homes=folders, confined=bool(run.home), dry_run=run.dry_run, force=run.force
    )
    outcome = past.undo(operation, request) if operation else Outcome(run.dry_run, notes=["there is nothing to undo"])
    run.secrets.add(paths=operation.homes if operation else ())
    if run.json:
        print_json({**outcome_document(outcome), "undone": operation and operation_document(operation)})
    elif not run.quiet:
        page = Page()
        if operation:
            print_heading(page, operation)
        print_changes(page, outcome)
        ending = "Dry run: nothing was changed." if run.dry_run else "Undone."
        page.line((ending if outcome.changes else f"Nothing was changed: {'; '.join(outcome.notes)}.", "bold"))


def _folders(scope: Scope) -> list[Path]:
    """Return the folders in scope, or none if every home is.

    A home that was named need not look like one: undo may be what brings its files back.
    """
    if scope.home or scope.data_dir:
        return [absolute(folder) for folder in (scope.home, scope.data_dir) if folder]
    homes = resolve_homes(load_manifest().apps, scope) if scope.app else []
    return [folder for home in homes for folder in home.folders]


def _show_one(run: Run, operation: Operation) -> None:
    run.secrets.add(paths=operation.homes)  # What was set aside may hold their secrets.
    if operation.manifest:
        _mask_by_manifest(run, operation, operation.manifest)
    if run.json:
        print_json({"operations": [operation_document(operation, in_full=True)]})
    else:
        print_operation(operation)


def _mask_by_manifest(run: Run, operation: Operation, manifest: Path) -> None:
    from celestea_cli.doctor.external import load_apps

    try:
        run.secrets.add(apps=load_apps(manifest))
    except CommandError as error:
        warn(str(error) + "; its secrets are unknown, so all that was set aside is masked")
        saved = (entry for entry in operation.entries if entry.original)
        parts = (part.data for entry in saved for part in past.set_aside(operation, entry))
        run.secrets.add(secrets=[data.decode(errors="backslashreplace") for data in parts if data.strip()])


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
        "kept_bytes": past.kept_bytes(operation),
        "changes": operation.changes,
    }
    if in_full:
        saved = [entry for entry in operation.entries if entry.original]
        document["originals"] = [{"path": it.path, "copy": operation.folder / (it.original or "")} for it in saved]
        document["set_aside"] = [
            {"path": part.path, "offset": part.offset, "size": part.size, "text": _text(part.data)}
            for entry in saved
            for part in past.set_aside(operation, entry)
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
            past.kept_bytes(operation) if form is Format.CSV else sized(past.kept_bytes(operation)),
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
        page.line("To go back: ", (Command("undo", operation.id), "cyan"))


def print_heading(page: Page, operation: Operation) -> None:
    page.line((operation.id, "bold"), "  ", (operation.command, "cyan"))
    for home in operation.homes:
        page.line(f"  in {home}")


def _text(data: bytes) -> str:
    return mask_raw(data.decode(errors="backslashreplace"))
