"""Check a well-formed history for the tool calls that make the app refuse it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Unpack

from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw
from celestea_cli.model.advice import DOCTOR_FIX
from celestea_cli.model.findings import Details, Finding, Rule, Severity

REPEATED_CALL = Rule(
    id="link/repeated-call-id",
    severity=Severity.ERROR,
    summary="Two tool results of a Reasonix session have one call id",
    what="One id is answered twice among the newest 96 messages. Reasonix writes this when a provider reuses ids.",
    effect="Reasonix does not open the session, and reports a `duplicate transcript record`.",
    remedy="`celestea doctor --fix` numbers each repeated id, in the call and in its result.",
    hint="name its file to " + DOCTOR_FIX,
)
BAD_ARGUMENTS = Rule(
    id="schema/call-arguments",
    severity=Severity.ERROR,
    summary="The arguments of a tool call in a Reasonix session are no JSON object",
    what="They are empty, cut off, or another JSON value, in a message that the model would be sent.",
    effect="The session opens, but every new turn fails at the `transcript gate`.",
    remedy='`celestea doctor --fix` keeps their text, as `{"arguments": TEXT}`. Empty ones become `{}`.',
    hint=REPEATED_CALL.hint,
)


def call_findings(path: Path, flaws: Iterable[Flaw], **remedy: Unpack[Details]) -> Iterator[Finding]:
    for flaw in flaws:
        if flaw.damage is Damage.REPEATED_CALL:
            yield REPEATED_CALL.at(path, f"{flaw.reason}; Reasonix cannot open the session", **remedy)
        else:
            yield BAD_ARGUMENTS.at(path, f"{flaw.reason}; every new turn fails", **remedy)
