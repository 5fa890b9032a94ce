"""Run `celestea sessions search`."""

from typing import Annotated

from typer import Argument, Option

from celestea_cli.cli.commands.sessions import session_options
from celestea_cli.cli.run import Run
from celestea_cli.model.errors import ExitStatus
from celestea_cli.render.json_output import print_json
from celestea_cli.render.matches import Cutter, match_objects, print_matches
from celestea_cli.render.terminal import say_skipped
from celestea_cli.sessions.listing import Filters, select
from celestea_cli.sessions.search import Query, keep_first, search_sessions

_SHOWN = 40
_SHOWN_OF_A_SESSION = 5


def search(
    run: Run,
    text: Annotated[str, Argument(metavar="TEXT", help="What to look for. Put -- before a text that starts with -.")],
    regex: Annotated[bool, Option("--regex", "-E", help="Read TEXT as a Python regular expression.")] = False,
    case_sensitive: Annotated[bool, Option("--case-sensitive", "-s", help="Tell upper from lower case.")] = False,
    limit: Annotated[
        int | None,
        Option(
            "--limit",
            "-n",
            metavar="N",
            min=0,
            help=f"Show at most N matches, or all for 0. By default {_SHOWN}, {_SHOWN_OF_A_SESSION} to a session; "
            "with --json, all.",
        ),
    ] = None,
) -> ExitStatus:
    """Looks in messages, reasoning, tool calls and their results, newest session first. It includes archived, trashed,
    hidden and damaged sessions, and messages that a compaction removed, and says why the app does not show a match.

    With --quiet it prints no matches: the exit status tells whether there is one.
    """
    query = Query.parse(text, regex=regex, case_sensitive=case_sensitive)
    filters = session_options.filters_of(run)
    catalog = session_options.open_catalog(run)
    # Selecting reads a little of every session, which a plain search can do without.
    sessions = catalog.sessions if filters == Filters() else select(catalog.sessions, filters)
    in_all, of_each = (_SHOWN, _SHOWN_OF_A_SESSION) if limit is None and not run.json else (limit or None,) * 2
    results = search_sessions(sessions, query, Cutter(query, run.secrets.masker), of_each)
    if in_all:
        keep_first(results, in_all)
    total = sum(hits.total for hits in results)
    skipped = [*catalog.skipped, *(gap for hits in results for gap in hits.skipped)]
    if run.json:
        print_json({"matches": match_objects(results), "total": total, "searched": len(sessions), "skipped": skipped})
    else:
        say_skipped(skipped)
        if not run.quiet:
            print_matches(results, len(sessions))
    return ExitStatus.DONE if total else ExitStatus.FINDINGS
