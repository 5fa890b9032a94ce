"""Run `celestea sessions export`."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument

from celestea_cli.cli.commands.sessions import session_options
from celestea_cli.cli.options import option, user_path
from celestea_cli.cli.run import Run
from celestea_cli.common.words import counted
from celestea_cli.manifest.roots import Scope, absolute, resolve_homes
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.advice import sentences
from celestea_cli.model.errors import ExitStatus, InputError, NoDataError, UsageError
from celestea_cli.render.export.exporter import Exporter, Form
from celestea_cli.render.json_output import print_json
from celestea_cli.render.terminal import say, say_skipped, warn
from celestea_cli.render.text import mask
from celestea_cli.sessions.catalog import Catalog, SessionHandle
from celestea_cli.sessions.destination import file_names, refuse_app_data
from celestea_cli.sessions.excerpts import Excerpt, parse_turns
from celestea_cli.sessions.listing import Filters, select
from celestea_cli.store.effects import EFFECTS

_ENDINGS = {Form.MARKDOWN: (".md", ".markdown"), Form.HTML: (".html", ".htm"), Form.JSON: (".json",)}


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
    job = Exporter(_chosen_form(form, path, run.json), not no_redact, excerpt)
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
