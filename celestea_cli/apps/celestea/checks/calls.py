"""Tool calls and their results, paired as they are in the history that Celestea sends to a provider."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from celestea_cli.common.words import quoted
from celestea_cli.model.advice import DOCTOR_FIX
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

ORPHAN_RESULT = Rule(
    id="link/orphan-result",
    severity=Severity.ERROR,
    summary="A tool result has no call",
    what="No call waits for this `tool_result`: the call is lost or already answered, or another message lies "
    "between the two. For a sub-call, which the model never sees, this is a note.",
    effect="Celestea sends the result as it is, so providers reject every later turn of the session.",
    remedy="`celestea doctor --fix --unsafe` sets the row aside in the journal. No repair invents a call.",
    hint="its call may be in a damaged line, so mend the log first with " + DOCTOR_FIX,
)
UNANSWERED_CALL = Rule(
    id="link/unanswered-call",
    severity=Severity.ERROR,
    summary="A tool call has no result",
    what="The turn was cancelled or crashed between a `tool_call` and its `tool_result`. It is a note where Celestea "
    "makes up a result for the model, which it fails to do in every second one of consecutive tool steps.",
    effect="Without that result, providers reject every later turn of the session.",
    remedy="`celestea doctor --fix` adds the result that Celestea makes up elsewhere: that the call was cancelled.",
    hint="nothing needs doing",
)


class Spot(Struct, frozen=True, gc=False):
    path: Path
    line: int


class Step(Struct, gc=False):
    """One message of tool calls, and the results that follow it."""

    is_patched: bool
    """Whether the app answers the calls that are left. It passes over the message after a step that it patches."""
    end: Spot
    """Its last row, after which a missing result belongs."""
    waiting: dict[str, list[Spot]]
    """The calls without a result. A provider may give several the same id."""

    def answer(self, call_id: str) -> bool:
        """Take a result for a call that waits, and tell whether one did."""
        calls = self.waiting.pop(call_id, None)
        if calls and len(calls) > 1:
            self.waiting[call_id] = calls[1:]
        return calls is not None

    def unanswered(self) -> Iterator[Finding]:
        for call_id, (call, *_) in self.waiting.items():
            message = f"the tool call {quoted(call_id)} has no result"
            if self.is_patched:
                message += "; Celestea tells the model that it was cancelled"
                yield UNANSWERED_CALL.at(call.path, message, line=call.line, subject=call_id, severity=Severity.NOTE)
            else:
                message += ", and Celestea makes up none here, so providers reject every later turn"
                yield UNANSWERED_CALL.at(self.end.path, message, line=self.end.line, subject=call_id, fix=Fix.SAFE)


def orphan(call_id: str, spot: Spot, *, is_sub_call: bool, is_sound: bool) -> Finding:
    message = f"no call waits for the tool result {quoted(call_id)}"
    if is_sub_call:
        message, hint = f"{message}; it is a sub-call's, which the model never sees", "nothing needs doing"
        return ORPHAN_RESULT.at(spot.path, message, line=spot.line, subject=call_id, severity=Severity.NOTE, hint=hint)
    message += ", so providers reject every later turn"
    return ORPHAN_RESULT.at(spot.path, message, line=spot.line, subject=call_id, fix=Fix.UNSAFE if is_sound else None)
