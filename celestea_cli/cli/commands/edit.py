"""Run `celestea edit`."""

import io
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any, TextIO

from typer import Argument

from celestea_cli import api
from celestea_cli.api.change import writer_of
from celestea_cli.apps.known_secrets import homes_near, secrets_in
from celestea_cli.cli.options import user_path
from celestea_cli.cli.run import Run
from celestea_cli.common.programs import command_words
from celestea_cli.common.words import counted, located, quoted
from celestea_cli.doctor.external import load_apps
from celestea_cli.doctor.targets import find_targets, home_target, kind_named
from celestea_cli.formats.encoding import utf8_of
from celestea_cli.formats.filtered import text_after
from celestea_cli.formats.limits import MAX_BYTES, TOO_LARGE
from celestea_cli.formats.rewrites import in_place_of
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import absolute, find_homes, select_apps
from celestea_cli.manifest.spec import AppSpec, FileSpec, load_manifest
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus, InputError, NoDataError, UsageError
from celestea_cli.render.terminal import Page, say, warn
from celestea_cli.render.text import mask_raw
from celestea_cli.sessions.catalog import read_catalog
from celestea_cli.store.folders import kept_copy, private_copy

_Save = Callable[[Path, bytes], None]

_MOST_SHOWN = 20
_MOST_UNATTENDED_TRIES = 5


def edit(
    run: Run,
    file: Annotated[str, Argument(metavar="FILE-ID|PATH", help="A kind of file, or one file.")],
    command: Annotated[
        list[str] | None, Argument(metavar="COMMAND", help="A filter and its arguments, after `--` and all options.")
    ] = None,
) -> ExitStatus:
    """With a command, each JSON, JSON Lines or TOML file of the kind is piped through it, with no shell. The variables
    CELESTEA_CLI_FILE and CELESTEA_CLI_SESSION hold the file's path and its session's id. Without one, a private copy of
    a single file opens in $VISUAL or $EDITOR, and opens again if it has a fault.

    No file changes if the command fails or prints nothing, or if any result does not parse or newly breaks its schema.
    Of a filter's JSON only the changed values are taken, so layout and big numbers stay as they were. The whole run is
    one operation, and ends with the findings of doctor that it caused.
    """
    apps = load_apps(run.manifest) if run.manifest else load_manifest().apps
    run.secrets.add(apps=apps if run.manifest else ())
    data, spec, paths = _find(run, select_apps(apps, run.app), file)
    if spec.append_only or spec.format not in ("json", "jsonl", "toml"):
        reason = "must only be appended to" if spec.append_only else "is not plain JSON, JSON Lines or TOML"
        raise UsageError(f"{spec.id} {reason}, so it cannot be edited")
    if not command and len(paths) > 1:
        raise UsageError(f"there are {len(paths):,} files of the kind {spec.id}; name one, or give a command after --")
    home = run.api_home(data, dict.fromkeys(paths, spec))
    # A filter's arguments may hold a new key, so the journal gets only its name.
    line = Command("edit", file, *(["--", command[0], "..."] if command else []))
    why = f"filter it through {command[0]}" if command else "save it as edited"
    with _kept_on_failure() as unsaved, run.change(home, line, why) as change:
        before = cache(home.check)  # A large home takes long to check, so that waits until a file is to change.
        save = partial(_save, change, spec, before, as_typed=not command)
        if command:
            _filter_all(change, spec, paths, command, _sessions_by_place(data) if data.is_whole else {}, save)
        else:
            _edit_by_hand(change, paths[0], save, unsaved, output=sys.__stderr__ if run.json else None)
        caused = _caused(before(), home.check()) if before.cache_info().currsize else []
    extra = {"findings": [asdict(finding) for finding in caused]}
    run.conclude(writer_of(change).outcome, nothing=f"Nothing changed in {counted(len(paths), 'file')}.", extra=extra)
    if caused and not run.json:
        _print_findings(caused, dry_run=run.dry_run)
    return ExitStatus.FINDINGS if any(it.severity == "error" for it in caused) else ExitStatus.DONE


def _find(run: Run, apps: Sequence[AppSpec], typed: str) -> tuple[Home, FileSpec, list[Path]]:
    """Return the home, the kind and the files that a file id or a path means."""
    kinds = [(app, spec) for app in apps for spec in app.files]
    if any(spec.id == typed for _, spec in kinds) or not (os.path.lexists(typed) or os.path.dirname(typed)):
        app, spec = kind_named(typed, kinds)
        (home,) = find_homes([app], run.scope)
        if paths := run.api_home(home).files(spec.id):
            return home, spec, paths
        raise NoDataError(f"there is no file of the kind {spec.id} in {home.path}")
    path = absolute(user_path(typed))
    if not os.path.isfile(path):
        raise NoDataError(f"{path} is not a file")
    for home in _homes_for(run, apps, path):
        for found in home_target(home).found.files:
            if found.spec.paths and not found.temp_of and os.path.realpath(found.path) == os.path.realpath(path):
                return home, found.spec, [found.path]
    if not run.home:
        with suppress(UsageError):
            (loose,) = find_targets(apps, run.scope, [path], None)
            run.secrets.add(secrets=secrets_in(loose.found.files))
            return loose.home, loose.found.files[0].spec, [path]
    raise UsageError(f"{path} is no known file of a home that was found; name its home with --home and --app")


def _homes_for(run: Run, apps: Sequence[AppSpec], path: Path) -> Iterator[Home]:
    with suppress(NoDataError):
        yield from find_homes(apps, run.scope)
    if not run.home:
        yield from homes_near(apps, [path])


def _sessions_by_place(home: Home) -> dict[Path | str, str]:
    """Map each session's path and id to its id. Of a log's heads, the one with the plain id counts."""
    handles = sorted(read_catalog([home]).sessions, key=lambda handle: -len(handle.session.id))
    return {place: it.session.id for it in handles for place in (it.session.id, it.session.path)}


def _filter_all(
    change: api.Change,
    spec: FileSpec,
    paths: list[Path],
    command: list[str],
    sessions: dict[Path | str, str],
    save: _Save,
) -> None:
    for path in paths:
        transcript = path.with_name(path.name.rsplit(".", 2)[0] + ".jsonl")  # If this is one of its sidecars.
        places = (path, path.parent, transcript, path.stem)
        session = next((sessions[place] for place in places if place in sessions), "")
        variables = {**os.environ, "CELESTEA_CLI_FILE": str(path), "CELESTEA_CLI_SESSION": session}
        text = _text_of(change, path)
        done = _start(command, input=text, capture_output=True, env=variables)
        for line in mask_raw(done.stderr.decode(errors="replace")).splitlines()[:_MOST_SHOWN]:
            say(line)
        if done.returncode:
            raise InputError(f"{command[0]} failed with status {done.returncode} on {path}; nothing was changed")
        try:
            save(path, done.stdout)
        except InputError as error:
            raise InputError(str(error) + "; nothing was changed") from None
        # jq drops a record on which it fails, and its status tells only of the last one.
        if done.stderr.strip() and spec.format == "jsonl" and _lines_in(change.read(path)) < _lines_in(text):
            raise InputError(f"{command[0]} complained about {path} and left records out; nothing was changed")


def _lines_in(text: bytes) -> int:
    return sum(not line.isspace() for line in io.BytesIO(text))


@contextmanager
def _kept_on_failure() -> Iterator[dict[str, bytes]]:
    """Give a place for typed text, by its file's name. If the block fails, each is left in a file that is named."""
    unsaved: dict[str, bytes] = {}
    try:
        yield unsaved
    except BaseException:
        for name, text in unsaved.items():
            say(f"What you typed is kept in {kept_copy(name, text)}")
        raise


def _edit_by_hand(
    change: api.Change, path: Path, save: _Save, unsaved: dict[str, bytes], output: TextIO | None
) -> None:
    editor, text = _editor(), _text_of(change, path)
    writer_of(change).require_idle(path)
    with private_copy(path.name, text) as copy:
        for attempt in count(1):
            if status := _start([*editor, str(copy)], stdout=output).returncode:
                raise InputError(f"{editor[0]} failed with status {status}; nothing was changed")
            last, text = text, copy.read_bytes()
            unsaved[path.name] = text
            try:
                save(path, text)
                return
            except InputError as error:
                unsaved.clear()
                if text == last or (attempt >= _MOST_UNATTENDED_TRIES and not sys.stdin.isatty()):
                    raise InputError(str(error) + "; nothing was changed") from None
                warn(error)
            if sys.stdin.isatty():  # Or the editor would cover the message at once.
                say("Press Enter to edit it again. To give up, leave the editor without saving.")
                sys.stdin.readline()


def _editor() -> list[str]:
    named = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not named:
        raise UsageError("set VISUAL or EDITOR, or give a command after --")
    try:
        return command_words(named)
    except ValueError:
        raise UsageError(f"the editor {quoted(named)} has an unclosed quotation mark") from None


def _start(command: list[str], **options: Any) -> subprocess.CompletedProcess[bytes]:
    try:
        # Windows itself finds only an .exe, and `code` is code.cmd.
        return subprocess.run([shutil.which(command[0]) or command[0], *command[1:]], check=False, **options)
    except OSError as error:
        raise UsageError(f"cannot run {quoted(command[0])}: {error.strerror}; nothing was changed") from None


def _text_of(change: api.Change, path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is {TOO_LARGE}; nothing was changed")
    return utf8_of(change.read(path))


def _save(
    change: api.Change, spec: FileSpec, check_first: Callable[[], object], path: Path, result: bytes, *, as_typed: bool
) -> None:
    original = change.read(path)
    old = utf8_of(original)
    try:
        new = text_after(old, utf8_of(result), spec.format, as_typed=as_typed)
        content = original if new == old else in_place_of(original, new)
    except InputError as error:
        raise InputError(f"cannot use the result for {path}: " + str(error)) from None
    if content != original:
        check_first()
        change.write(path, content)


def _caused(before: list[api.Finding], after: list[api.Finding]) -> list[api.Finding]:
    """Return the new findings. Lines, counts and sizes are not compared, since any edit shifts them."""

    def identity(finding: api.Finding) -> tuple[str, Path, str]:
        return finding.rule, finding.path, re.sub(r"(?<![\w.-])\d[\d,.]*", "", finding.message)

    known, caused = Counter(map(identity, before)), []
    for finding in after:
        known[identity(finding)] -= 1
        if known[identity(finding)] < 0:
            caused.append(finding)
    return caused


def _print_findings(findings: list[api.Finding], *, dry_run: bool) -> None:
    page = Page()
    page.line((f"The edit {'would cause' if dry_run else 'caused'} {counted(len(findings), 'finding')}:", "bold"))
    for finding in findings[:_MOST_SHOWN]:
        page.line(f"  {finding.severity:<7} {finding.rule}  {located(finding.path, finding.line, None)}")
        page.paragraph(finding.message, indent=4)
        page.paragraph(finding.hint, indent=4, lead="> ")
    if len(findings) > _MOST_SHOWN:
        page.line((f"and {len(findings) - _MOST_SHOWN:,} more, which --json lists", "dim"))
