"""Run `celestea sessions search`."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from typer import Argument

from celestea_cli.cli.commands.sessions import session_options
from celestea_cli.cli.options import option
from celestea_cli.cli.run import Run
from celestea_cli.common.times import LOCAL
from celestea_cli.common.words import counted
from celestea_cli.model.advice import sentences
from celestea_cli.model.errors import ExitStatus
from celestea_cli.model.sessions import Status
from celestea_cli.render.cutter import Cutter
from celestea_cli.render.json_output import print_json
from celestea_cli.render.terminal import Page, progress_bar, say_skipped
from celestea_cli.render.text import concerning
from celestea_cli.sessions.listing import Filters, select
from celestea_cli.sessions.search import Hits, Match, Query, search_sessions

_SHOWN = 40
_SHOWN_OF_A_SESSION = 5


def search(
    run: Run,
    text: Annotated[str, Argument(metavar="TEXT", help="What to look for. Put -- before a text that starts with -.")],
    regex: Annotated[bool, option("--regex -E", "Read TEXT as a Python regular expression.")] = False,
    case_sensitive: Annotated[bool, option("--case-sensitive -s", "Tell upper from lower case.")] = False,
    limit: Annotated[
        int | None,
        option(
            "--limit -n N",
            f"Show at most N matches, or all for 0. By default {_SHOWN}, {_SHOWN_OF_A_SESSION} to a session; "
            "with --json, all.",
            min=0,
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
    with progress_bar("Searching", quiet=run.quiet) as progress:
        results = search_sessions(sessions, query, Cutter(query, run.secrets.masker), of_each, progress)
    if in_all:
        for hits in results:
            del hits.matches[in_all:]
            in_all -= len(hits.matches)
    total = sum(hits.total for hits in results)
    skipped = [*catalog.skipped, *(gap for hits in results for gap in hits.skipped)]
    if run.json:
        print_json({"matches": match_objects(results), "total": total, "searched": len(sessions), "skipped": skipped})
    else:
        say_skipped(skipped)
        if not run.quiet:
            print_matches(results, len(sessions), names_homes=run.has_several_homes)
    return ExitStatus.DONE if total else ExitStatus.FINDINGS


def match_objects(results: Sequence[Hits]) -> list[dict[str, Any]]:
    return [
        {
            "app": hits.session.app,
            "session": hits.session.id,
            "home": hits.session.home,
            "title": hits.session.title,
            "status": hits.session.status,
            "message_index": match.index,
            "role": match.role,
            "excerpt": match.excerpt.text,
            "unseen": sentences(filter(None, (hits.unseen, match.unseen))) or None,
        }
        for hits in results
        for match in hits.matches
    ]


def print_matches(results: Sequence[Hits], searched: int, *, names_homes: bool) -> None:
    page = Page()
    for hits in results:
        if hits.matches:
            with concerning(hits.session.home):
                _print_session(page, hits, names_homes)
    total, shown = sum(hits.total for hits in results), sum(len(hits.matches) for hits in results)
    if not total:
        page.line(f"No match in {counted(searched, 'session')}.")
        return
    sessions = sum(hits.total > 0 for hits in results)
    rest = f" Showing {shown:,}; --limit 0 shows all." if shown < total else ""
    page.paragraph(f"{counted(total, 'matching message')} in {sessions:,} of {counted(searched, 'session')}.{rest}")


def _print_session(page: Page, hits: Hits, names_home: bool) -> None:
    session = hits.session
    day = session.updated.astimezone(LOCAL).strftime("%Y-%m-%d") if session.updated else ""
    status = "" if session.status is Status.ACTIVE else f"  {session.status}"
    title = f"  {session.title}" if session.title else ""
    page.line(
        (session.id, "bold cyan"), (title, "bold"), (f"  {session.app} {day}".rstrip(), "dim"), (status, "yellow")
    )
    if names_home:
        page.line((f"  in {session.home}", "dim"))
    if hits.unseen:
        page.paragraph(f"Not shown in the app: {hits.unseen}", 2, "yellow")
    reason = None
    for match in hits.matches:
        if match.unseen and match.unseen != reason:
            page.paragraph(f"Not shown in the app: {match.unseen}", 2, "yellow")
        reason = match.unseen
        place = "earlier" if match.index is None else f"#{match.index}"
        label = f"{place} {match.speaker}" if match.speaker else match.role
        page.line((f"{'    ' if reason else '  '}{label}: ", "dim"), *_highlighted(match))
    if more := hits.total - len(hits.matches):
        page.line((f"  and {more:,} more", "dim"))
    page.line()


def _highlighted(match: Match) -> Iterator[str | tuple[str, str]]:
    text, done = match.excerpt.text, 0
    for start, end in match.excerpt.highlights:
        yield text[done:start]
        yield text[start:end], "bold red"
        done = end
    yield text[done:]
