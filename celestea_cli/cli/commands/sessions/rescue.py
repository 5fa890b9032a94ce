"""`celestea sessions rescue`."""

import shlex

from celestea_cli.cli import options
from celestea_cli.cli.commands.sessions import session_options
from celestea_cli.cli.writing import DryRunFlag, ForceFlag, conclude, request_for
from celestea_cli.manifest.roots import Scope
from celestea_cli.model.errors import ExitStatus
from celestea_cli.render.terminal import say_skipped
from celestea_cli.store.writer import WriteError, writing


def rescue(
    session: session_options.SessionArgument,
    dry_run: DryRunFlag = False,
    force: ForceFlag = False,
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    projects: options.ProjectOption = None,
    app: options.AppOption = None,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> ExitStatus:
    """For a Reasonix session that is damaged, a recovery copy, or in an older format. The new session keeps the
    messages, title, model and images, and the original is left as it is. A second run changes nothing.

    Try `celestea doctor --fix` first: where it can mend the damage, nothing is lost.
    """
    (found,) = session_options.open_sessions(Scope(home, data_dir, app, tuple(projects or ())), [session])
    command = shlex.join(["sessions", "rescue", found.session.id])
    with writing(request_for(command, [found.home], dry_run=dry_run, force=force)) as writer:
        found.home.memo.clear()
        result = found.source.rescue(found.home, found.session)
        for plan in result.plans:
            for path, reason in writer.apply(plan).items():
                raise WriteError(f"cannot write {path}: {reason}; nothing was changed")
    say_skipped(result.skipped)
    new = {"id": result.id, "path": result.path, "messages": result.messages}
    extra = {"source": found.session.id, "rescued": new, "skipped": result.skipped}
    nothing = f"Nothing to change: it was rescued already, as {result.id}."
    return conclude(writer.outcome, as_json=as_json, quiet=quiet, nothing=nothing, extra=extra)
