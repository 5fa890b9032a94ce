"""Run `celestea sessions export`."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from typer import Argument

from celestea_cli.cli.commands.sessions import session_options
from celestea_cli.cli.options import option, user_path
from celestea_cli.cli.run import Run
from celestea_cli.common.words import counted
from celestea_cli.manifest.roots import Scope, absolute, resolve_homes
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.advice import sentences
from celestea_cli.model.errors import ExitStatus, InputError, NoDataError, UsageError
from celestea_cli.model.sessions import Item, Message, Skipped, Status
from celestea_cli.render.export.source import Transcript
from celestea_cli.render.json_output import print_json
from celestea_cli.render.terminal import say, say_skipped, warn
from celestea_cli.render.text import concerning, mask
from celestea_cli.sessions.catalog import Catalog, SessionHandle
from celestea_cli.sessions.destination import file_names, refuse_app_data
from celestea_cli.sessions.excerpts import Excerpt, parse_turns
from celestea_cli.sessions.listing import Filters, select
from celestea_cli.store.atomic import write_file
from celestea_cli.store.effects import EFFECTS


class Form(StrEnum):
    MARKDOWN = "markdown"
    HTML = "html"
    JSON = "json"


_ENDINGS = {Form.MARKDOWN: (".md", ".markdown"), Form.HTML: (".html", ".htm"), Form.JSON: (".json",)}


class _FullerFileError(Exception):
    """Ends a write before it replaces the file."""


class _Export(Struct):
    form: Form
    masked: bool
    excerpt: Excerpt = Excerpt()
    gaps: list[Skipped] = []
    failures: list[str] = []

    def can_read(self, sessions: Sequence[SessionHandle]) -> bool:
        """Tell whether any can be read. One with damage and no message is a failure, but an empty one is not."""
        unread = [(it, gaps) for it in sessions if (gaps := _gaps_if_empty(it))]
        self.failures += (f"nothing of {it.listed.id} could be read: {gaps[0].reason}" for it, gaps in unread)
        if len(unread) < len(sessions):
            return True
        self.gaps += (gap for _, gaps in unread for gap in gaps)
        return False

    def write(self, file: Path, sessions: Sequence[SessionHandle], *, may_lack_sessions: bool) -> bool:
        """Write one file, unless nothing can be read or it would cost messages that the file holds now."""
        if not self.can_read(sessions):
            return False
        try:
            write_file(file, self._checked(file, sessions, may_lack_sessions))
        except _FullerFileError:
            self.failures.append(
                f"{file} holds messages that can no longer be read, so it was kept; "
                "move it away, or give another -o, to export what is left"
            )
            return False
        return True

    def _checked(self, file: Path, sessions: Sequence[SessionHandle], may_lack_sessions: bool) -> Iterator[bytes]:
        earlier_gaps, size = len(self.gaps), 0
        for piece in map(str.encode, self.document(sessions)):
            size += len(piece)
            yield piece
        if not file.exists():
            return
        is_damaged = may_lack_sessions or len(self.gaps) > earlier_gaps or any(map(_is_suspect, sessions))
        if is_damaged or size < file.stat().st_size:  # A log that was cut at a line's end shows no damage.
            old = file.read_text(encoding="utf-8", errors="replace")
            # What an excerpt leaves out is no loss while the whole session can be exported again.
            jobs = (_Export(self.form, self.masked, it) for it in dict.fromkeys((Excerpt(), self.excerpt)))
            new, *excerpts = ("".join(job.document(sessions)) for job in jobs)
            if all(is_fuller(old, it, self.form) for it in (new, *excerpts)):
                if is_damaged or not is_fuller(new, old, self.form):
                    raise _FullerFileError
                say(f"{file} held text that the new export lacks.")

    def document(self, sessions: Sequence[SessionHandle]) -> Iterator[str]:
        renderer = import_module(f"celestea_cli.render.export.as_{self.form}")  # Each has its own heavy imports.
        transcripts = (Transcript(it.listed, self.excerpt.of(self._items(it)), it.cost()) for it in sessions)
        yield from renderer.render(transcripts, masked=self.masked)

    def holds_a_turn(self, handle: SessionHandle) -> bool:
        items = handle.source.read_with_compacted(handle.home, handle.session)
        return any(isinstance(item, Message) for item in Excerpt(self.excerpt.turns).of(items))

    def _items(self, handle: SessionHandle) -> Iterator[Item]:
        with concerning(handle.session.home):
            for item in handle.source.read_with_compacted(handle.home, handle.session):
                if isinstance(item, Skipped):
                    self.gaps.append(item)
                yield item


def _gaps_if_empty(handle: SessionHandle) -> list[Skipped] | None:
    """Return the gaps of a session that has no message, or None if it has one."""
    gaps = []
    for item in handle.source.read_with_compacted(handle.home, handle.session):
        if isinstance(item, Message):
            return None
        if isinstance(item, Skipped):
            gaps.append(item)
    return gaps


def _is_suspect(handle: SessionHandle) -> bool:
    """Tell whether a session may have lost messages. A log that was emptied or taken away leaves no gap."""
    return handle.session.status in (Status.DAMAGED, Status.HIDDEN) or _gaps_if_empty(handle) is not None


def export(
    run: Run,
    ids: Annotated[
        list[str] | None,
        Argument(metavar="[SESSION]...", help="Ids, the starts of ids, or paths of sessions' folders or logs."),
    ] = None,
    everything: Annotated[bool, option("--all -a", "Every session, hidden and trashed ones too.")] = False,
    form: Annotated[
        Form | None,
        option(
            "--format FORMAT",
            "markdown, html or json. By default what PATH ends in, else markdown.",
            case_sensitive=False,
        ),
    ] = None,
    output: Annotated[
        str | None, option("--output -o PATH", "Write to this file, or into this folder, one file a session.")
    ] = None,
    no_redact: Annotated[bool, option("--no-redact", "Leave keys and tokens unmasked.")] = False,
    no_tools: Annotated[bool, option("--no-tools", "Leave out tool calls and their results.")] = False,
    turns: Annotated[str | None, option("--turns A-B", "Only these turns, counted from 1: 3-7, 3- or 3.")] = None,
) -> ExitStatus:
    """Reasoning and tool calls are included. Turns that a compaction removed are marked, as is a gap wherever damage
    was skipped. Configured keys and common token shapes are masked.
    The HTML is one page that runs no script and loads nothing.

    PATH is a folder if it is one already or ends in a slash. A file of the same name is replaced, unless damage or an
    emptied log would cost it messages. New files are private to you, and nothing is written among an app's data.
    With -o, --json prints the list of files written.
    """
    path = None if output in (None, "-") else absolute(user_path(output or ""))
    excerpt = Excerpt(None if turns is None else parse_turns(turns), has_tools=not no_tools)
    job = _Export(_chosen_form(form, path, run.json), not no_redact, excerpt)
    filters = session_options.filters_of(run)
    chosen = _choose(run, ids or [], everything, filters)
    if excerpt.turns and not any(map(job.holds_a_turn, chosen.sessions)):
        raise UsageError(f"there is no turn {excerpt.turns.start} to export")
    if path is None:
        say_skipped(chosen.skipped)
        if not job.can_read(chosen.sessions):
            raise InputError(sentences(job.failures))
        sys.stdout.writelines(job.document(chosen.sessions))
        say_skipped(job.gaps)
    else:
        is_folder = path.is_dir() or str(output).endswith(("/", os.sep))
        files = _one_file_each(path, chosen.sessions, job.form) if is_folder else {path: chosen.sessions}
        _guard(list(files), chosen.sessions, run)
        existing = {file for file in files if file.exists()}
        may_lack = bool(chosen.skipped) and not is_folder
        files = {file: held for file, held in files.items() if job.write(file, held, may_lack_sessions=may_lack)}
        if not files:
            say_skipped([*chosen.skipped, *job.gaps])
            raise InputError(sentences(job.failures))
        EFFECTS.complete("the export is finished")
        skipped = [*chosen.skipped, *job.gaps]
        if run.json:
            written = [{"path": file, "sessions": [it.listed.id for it in held]} for file, held in files.items()]
            print_json({"files": written, "skipped": skipped, "failures": job.failures})
        else:
            say_skipped(skipped)
            if not run.quiet:
                say(f"Exported {counted(sum(map(len, files.values())), 'session')} to {path}")
        if (replaced := existing & files.keys()) and not run.quiet:
            say(f"Replaced {counted(len(replaced), 'existing file')}.")
    for failure in job.failures:
        warn(failure)
    return ExitStatus.FINDINGS if chosen.skipped or job.failures else ExitStatus.DONE


def _chosen_form(form: Form | None, path: Path | None, as_json: bool) -> Form:
    if as_json and path is None and form not in (None, Form.JSON):
        raise UsageError(f"--json and --format {form} cannot both be printed; add -o PATH")
    by_ending = next((it for it in Form if path and path.suffix.lower() in _ENDINGS[it]), None)
    return form or by_ending or (Form.JSON if as_json else Form.MARKDOWN)


def _choose(run: Run, ids: Sequence[str], everything: bool, filters: Filters) -> Catalog:
    if bool(ids) == everything:
        raise UsageError("name the sessions to export, or give --all" + (", but not both" if everything else ""))
    if ids:
        if filters != Filters():
            raise UsageError("--workspace, --model, --since and --until go with --all")
        named = {(it.session.path, it.session.id): it for it in session_options.open_sessions(run, ids)}
        return Catalog(list(named.values()), [])
    catalog = session_options.open_catalog(run)
    sessions = select(catalog.sessions, filters)
    if not sessions:
        say_skipped(catalog.skipped)
        raise NoDataError("no session passes these filters" if catalog.sessions else "there are no sessions to export")
    return Catalog(sessions, catalog.skipped)


def _one_file_each(folder: Path, sessions: Sequence[SessionHandle], form: Form) -> dict[Path, list[SessionHandle]]:
    names = file_names((mask(f"{it.session.app}-{it.listed.id}") for it in sessions), _ENDINGS[form][0])
    return {folder / name: [handle] for name, handle in zip(names, sessions, strict=True)}


def _guard(targets: Sequence[Path], chosen: Sequence[SessionHandle], run: Run) -> None:
    """Refuse a target among an app's data, whether in the home that is exported or in one that the apps use."""
    known = list(chosen)
    with suppress(NoDataError):  # Sessions named by their paths need no home.
        known += session_options.open_catalog(run).sessions
    homes = {id(it.home): it.home for it in known}.values()
    in_use = resolve_homes(load_manifest().apps, Scope())
    refuse_app_data(targets, [*homes, *in_use], (handle.session.path for handle in known))


# For each format: where its messages stand, and the lines there that may change although no message does.
_LAYOUTS = {
    "markdown": (r"(?ms)^- \*\*App:\*\*[^\n]*(.*)", r"# |- \*\*|\*\*(Gap|Note|Failed|Not shown in the app):\*\*"),
    "html": (r"(?ms)^</header>$(.*?)^</article>$", r'<p class="(gap|marker)|</?section|<h2><a '),
    "json": (r'(?ms)^ {6}"messages": \[$(.*?)^ {6}\]', r"\Z"),
}


def is_fuller(old: str, new: str, form: str) -> bool:
    """Whether an old export has message lines that a new one lacks, even a longer one.

    An unknown layout goes by size.
    """
    if not re.search(_LAYOUTS[form][0], old):
        return len(old) > len(new)
    return bool(_message_lines(old, form) - _message_lines(new, form))


def _message_lines(document: str, form: str) -> Counter[str]:
    messages, changeable = _LAYOUTS[form]
    lines = (line for part in re.findall(messages, document) for line in part.split("\n"))
    return Counter(line.removesuffix(",") for line in lines if line and not re.match(changeable, line))
