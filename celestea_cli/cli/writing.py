"""What the writing commands share: their options, and the way from a plan to an exit status."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from typer import Option

from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import ExitStatus
from celestea_cli.model.plan import Plan
from celestea_cli.render.json_output import print_json
from celestea_cli.render.outcome import outcome_document, print_outcome
from celestea_cli.store.writer import Outcome, Request, writing

_WRITING = "Writing"

DryRunFlag = Annotated[
    bool, Option("--dry-run", "-n", help="Show the plan as a diff, and change nothing.", rich_help_panel=_WRITING)
]
ForceFlag = Annotated[
    bool,
    Option(
        "--force",
        help="Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.",
        rich_help_panel=_WRITING,
    ),
]


def request_for(command: str, homes: Sequence[Home], *, dry_run: bool, force: bool) -> Request:
    return Request(
        command=f"celestea {command}",
        homes=list(dict.fromkeys(folder for home in homes for folder in home.folders)),
        confined=all(home.confined for home in homes),
        dry_run=dry_run,
        force=force,
    )


def carry_out(command: str, home: Home, plan: Callable[[Home], Plan], *, dry_run: bool, force: bool) -> Outcome:
    """Plans only once other celesteas are locked out and any interrupted operation is settled."""
    with writing(request_for(command, [home], dry_run=dry_run, force=force)) as writer:
        home.memo.clear()
        writer.apply(plan(home))
    return writer.outcome


def conclude(
    outcome: Outcome,
    *,
    as_json: bool,
    quiet: bool,
    nothing: str = "Nothing to change.",
    extra: Mapping[str, Any] | None = None,
) -> ExitStatus:
    if as_json:
        print_json({**(extra or {}), **outcome_document(outcome)})
    elif outcome.failures or not quiet:
        print_outcome(outcome, nothing=nothing)
    return ExitStatus.FINDINGS if outcome.failures else ExitStatus.DONE
