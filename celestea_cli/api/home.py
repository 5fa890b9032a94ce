"""Open a home and read it, and take an operation back."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from celestea_cli.api.access import Access, PathLike, public_outcome
from celestea_cli.api.change import Change, open_change
from celestea_cli.api.errors import public_errors
from celestea_cli.api.values import Finding, Message, Messages, Outcome, Records, Session, Skipped
from celestea_cli.apps.known_secrets import KnownSecrets
from celestea_cli.formats.jsonl import read_records
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.manifest.roots import Scope, find_homes, select_apps
from celestea_cli.manifest.spec import FileSpec, load_manifest
from celestea_cli.model import findings
from celestea_cli.model import sessions as stored
from celestea_cli.model.advice import Advice, Command
from celestea_cli.model.errors import NoDataError, UsageError
from celestea_cli.sessions.catalog import describe_all, read_catalog
from celestea_cli.store import history
from celestea_cli.store.journal import find_operation
from celestea_cli.store.writer import Request


class Home:
    """One app's data, which `open_home` finds. Use each `Home` from one thread at a time."""

    def __init__(self, access: Access) -> None:
        self._access = access

    @property
    def app(self) -> str:
        """The app's id."""
        return self._access.home.app.id

    @property
    def path(self) -> Path:
        """The home's main folder, from which relative paths start."""
        return self._access.home.path

    def files(self, kind: str) -> list[Path]:
        """Return the sorted paths of one kind of file, by an id that `celestea paths` lists."""
        return self._access.files(kind)

    def records(self, path: PathLike) -> Records:
        """Read a JSON Lines file, by its path or file id, past any damage."""
        with self._access.reading():
            log = self._access.file(path)
            spec = self._access.kind_at(log) or FileSpec("log", "A log", "jsonl")
            if not os.path.lexists(log):
                raise NoDataError(f"{log} does not exist")
            if spec.format != "jsonl" and log.suffix != ".jsonl":
                raise UsageError(f"{log} is not a JSON Lines file")
            skipped: list[stored.Skipped] = []
            records = [record for _, record in read_records(log, schema_of(spec), skipped.append)]
            return Records(records, self._skipped(skipped))

    def sessions(self) -> list[Session]:
        """Return every session, the newest first, with those that the app has archived, trashed or hidden."""
        with self._access.reading() as home:
            found = (handle.session for handle in describe_all(read_catalog([home]).sessions, jobs=1))
            return [
                Session(it.app, it.id, it.title, it.workspace, it.model, it.path, it.updated, it.status.value)
                for it in found
            ]

    def messages(self, session: Session | str) -> Messages:
        """Read the messages that the app shows for a session, past any damage. An id's unique start will do."""
        with self._access.reading():
            items = list(self._access.session(session.id if isinstance(session, Session) else session).read())
            messages = [
                Message(str(item.fields.get("role", "")), "\n".join(part.text for part in item.parts), item.fields)
                for item in items
                if isinstance(item, stored.Message)
            ]
            return Messages(messages, self._skipped(item for item in items if isinstance(item, stored.Skipped)))

    def check(self) -> list[Finding]:
        """Return doctor's findings, the worst first, and at most 100 for each rule and file."""
        with self._access.call():
            return list(map(self._finding, self._access.findings()))

    def change(self, why: str, *, dry_run: bool = False, force: bool = False) -> AbstractContextManager[Change]:
        """Open one operation for a `with` block. It is locked, journalled, and taken back if the block raises.

        `why` names it in `celestea history`. It raises `BusyError` rather than write while the app runs; `force`
        overrides a live pid, but never a held lock or an open file. A dry run writes nothing.
        """
        return open_change(self._access, why, why, dry_run=dry_run, force=force)

    def _skipped(self, gaps: Iterable[stored.Skipped]) -> list[Skipped]:
        return [Skipped(gap.path, self._text(gap.reason), gap.line, gap.offset) for gap in gaps]

    def _finding(self, found: findings.Finding) -> Finding:
        pointer, fix = found.pointer and self._text(found.pointer), found.fix.value if found.fix else None
        message, hint = self._text(found.message), self._text(found.hint)
        return Finding(found.rule, found.severity.value, found.path, found.line, pointer, message, hint, fix)

    def _text(self, text: str) -> str:
        """Mask a text, and aim the commands in it at this home."""
        parts = text.parts if isinstance(text, Advice) else [text]
        aimed = (f"`{self._access.aim(part).line}`" if isinstance(part, Command) else part for part in parts)
        return self._access.secrets.masker.mask("".join(aimed))


def open_home(app: str, path: PathLike | None = None) -> Home:
    """Find the data of `celestea`, `reasonix` or `codelark` as that app does, or take the folder at `path`.

    The folder may be a copy whose files still name the real projects, so nothing outside it is changed.
    """
    secrets = KnownSecrets()
    with public_errors(secrets):
        if path is not None and not os.fspath(path).strip():
            raise UsageError("the path is empty")
        folder = None if path is None else Path(os.path.expanduser(path))
        (home,) = find_homes(select_apps(load_manifest().apps, app), Scope(folder, app=app))
        return Home(Access(home, secrets))


def undo(operation: str | None, *, dry_run: bool = False, force: bool = False) -> Outcome:
    """Take an operation back to the byte, or raise `ConflictError` if any of its files has changed since.

    None, the operation of a change that wrote nothing, takes nothing back.
    """
    if operation is None:
        return Outcome(dry_run, None, (), ())
    secrets = KnownSecrets()
    with public_errors(secrets):
        found = find_operation(operation)
        secrets.add(paths=found.homes)
        request = Request(command=Command("undo").line, homes=(), dry_run=dry_run, force=force)
        return public_outcome(history.undo(found, request), secrets)
