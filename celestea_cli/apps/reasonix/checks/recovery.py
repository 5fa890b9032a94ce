"""Report what each recovery copy holds that other sessions do not."""

from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.reasonix.layout import size_of_session
from celestea_cli.apps.reasonix.sessions.recovery_copies import Copy, judge_copies
from celestea_cli.common.words import counted, sized
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

UNIQUE_TURNS = Rule(
    id="state/recovery-unique-turns",
    severity=Severity.WARNING,
    summary="A Reasonix recovery copy holds turns that no session has",
    what="Reasonix saves a recovery copy when two writers disagree. This one has turns, each a message of yours and "
    "its answers, that no ordinary session holds. If the main file is empty or gone, it may be the only history.",
    effect="Every migration leaves recovery copies out, so these turns do not reach v5.",
    remedy="`celestea sessions rescue ID` writes it as an ordinary session. No repair removes it.",
    hint="keep it as an ordinary session with " + Command("sessions rescue", "SESSION"),
)
RECOVERY_COPY = Rule(
    id="state/recovery-copy",
    severity=Severity.NOTE,
    summary="A Reasonix recovery copy adds nothing",
    what="Its messages, ids and system message aside, are those of another session or the start of them.",
    effect="It and its sidecars take space. Every migration leaves it out.",
    remedy="`celestea doctor --fix --unsafe` moves the copy and its sidecars to the journal, if it is sound and a "
    "sound session that stays starts with all of it. The empty lock files remain.",
    hint="it can stay",
)


def check_copies(context: CheckContext) -> Iterator[Finding]:
    for copy in judge_copies(context.home):
        size = f"with its sidecars it takes {sized(size_of_session(copy.path))}"
        if copy.unique_turns and copy.covers is None:
            message = f"this recovery copy holds {counted(copy.unique_turns, 'turn')} that no ordinary session has, "
            hint = "keep it as an ordinary session with " + Command("sessions rescue", copy.path)
            message += f"of {copy.turns:,} in all, and is never migrated; {size}"
            yield UNIQUE_TURNS.at(copy.path, message, hint=hint)
        else:
            kept = f"; it is kept because {copy.kept_because}" if copy.kept_because else ""
            message = f"this recovery copy {_relation(copy)}; {size}{kept}"
            yield RECOVERY_COPY.at(copy.path, message, fix=Fix.UNSAFE if copy.is_redundant else None)


def _relation(copy: Copy) -> str:
    if copy.covers is None:
        return "has no turn of its own, but no sound session starts with all of it"
    parts = (f"{'identical to' if cover.is_identical else 'a prefix of'} {cover.path.name}" for cover in copy.covers)
    return f"is {' and '.join(dict.fromkeys(parts))}" if copy.covers else "holds no conversation"


CHECK_COPIES = Check(check_copies, per="home")
