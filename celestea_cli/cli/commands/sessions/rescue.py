"""Run `celestea sessions rescue`."""

from celestea_cli.cli.commands.sessions import session_options
from celestea_cli.cli.run import Run
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus
from celestea_cli.render.terminal import say_skipped
from celestea_cli.store.writer import WriteError


def rescue(run: Run, session: session_options.SessionArgument) -> ExitStatus:
    """For a Reasonix session that is damaged, a recovery copy, or in an older format. The new session keeps the
    messages, title, model and images, and the original is left as it is. A second run changes nothing.

    Try `celestea doctor --fix` first: where it can mend the damage, nothing is lost.
    """
    (handle,) = session_options.open_sessions(run, [session])
    with run.changing([handle.home], Command("sessions rescue", handle.session.id)) as writer:
        result = handle.source.rescue(handle.home, handle.session)
        for plan in result.plans:
            for path, reason in writer.apply(plan).items():
                raise WriteError(f"cannot write {path}: {reason}; nothing was changed")
    say_skipped(result.skipped)
    new = {"id": result.id, "path": result.path, "messages": result.messages}
    extra = {"source": handle.session.id, "rescued": new, "skipped": result.skipped}
    nothing = f"Nothing to change: it was rescued already, as {result.id}."
    return run.conclude(writer.outcome, nothing=nothing, extra=extra)
