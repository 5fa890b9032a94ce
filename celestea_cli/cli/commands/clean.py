"""Run `celestea clean`."""

from typing import Annotated

from celestea_cli.cli.options import option
from celestea_cli.cli.run import Run
from celestea_cli.common.folders import Unreadable
from celestea_cli.common.times import parse_age
from celestea_cli.common.words import sized
from celestea_cli.disk.clutter import clutter_in
from celestea_cli.disk.usage import Usage
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus
from celestea_cli.model.plan import Plan, Remove
from celestea_cli.model.stamp import Stamp
from celestea_cli.render.terminal import Page

DEFAULT_AGE = "30d"
TrashAge = Annotated[str, option("--older-than AGE", "Trash may go once it has been in the trash for this long.")]


def clean(run: Run, older_than: TrashAge = DEFAULT_AGE) -> ExitStatus:
    """Removes old trash, redundant recovery copies with their sidecars, and caches that hold nothing of their own. A
    cache stays if it is ahead of its log, lies beside a damaged one, or has outlived its session.

    All of it moves to the journal, so that `celestea undo` brings it back. The space returns once that operation is
    pruned, with the command that is printed at the end.
    """
    age, homes, total = parse_age(older_than), run.open_homes(), 0
    with run.changing(homes, Command("clean", older_than=older_than)) as writer:
        usage = Usage(homes)
        for home in homes:
            unreadable: Unreadable = {}
            found = list(clutter_in(home, age, usage, unreadable))
            steps = {path: Remove(path, Stamp.of(path), why=it.why) for it, _ in found for path in it.paths}
            guards = tuple(guard for it, _ in found for guard in it.guards)
            failures = tuple(f"{path} cannot be read ({why}), so it was kept" for path, why in unreadable.items())
            writer.concern(home)
            writer.apply(Plan(tuple(steps.values()), guards, failures=failures))
            total += sum(size for _, sizes in found for size in sizes.values())
    operation = writer.outcome.operation
    # With an id, no other operation is pruned.
    prune = Command("history", operation, prune="0s") if operation else None
    extra = {"bytes": total, "prune": prune and prune.line}
    status = run.conclude(writer.outcome, nothing="Nothing to clean.", extra=extra)
    if total and not run.json and not run.quiet:
        if prune:
            Page().line(f"The journal keeps these {sized(total)} until you prune this operation, which is final:")
            Page().line("  ", (prune, "cyan"))
        else:
            Page().line(f"{sized(total)} would move to the journal, and be freed by history --prune.")
    return status
