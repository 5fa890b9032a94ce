"""The order of the events in a captured stream, and the events that it lacks."""

from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.common.words import counted
from celestea_cli.manifest.home import DataFile
from celestea_cli.model.findings import Finding, Rule, Severity

OUT_OF_ORDER = Rule(
    id="link/event-order",
    severity=Severity.WARNING,
    summary="An event's seq does not rise",
    what="`seq` rises for as long as the app runs, but this event's is no higher than the one before it. Events were "
    "repeated or reordered, or the capture spans a restart.",
    effect="A client shows text twice or in the wrong order.",
    remedy="Capture one connection to a file, directly from the app, to tell whether a proxy is the cause.",
    hint="if the app did not restart here, capture the stream again without a proxy",
)
LAGGED = Rule(
    id="state/lagged-stream",
    severity=Severity.NOTE,
    summary="The app skipped events for a slow client",
    what="A status event with the phase `lagged` says that the client did not read quickly enough.",
    effect="The stream goes on, and the skipped events are never sent. The session's log is not affected.",
    remedy="Read the session's log for what is missing, and write the next capture straight to a file.",
    hint="the session's log has what is missing",
)
GAP = Rule(
    id="link/event-gap",
    severity=Severity.NOTE,
    summary="A stream skips some values of seq",
    what="`seq` jumps, and no `lagged` status comes in between. The whole app shares one counter, so the missing "
    "values may belong to events that were meant for another client.",
    effect="None if so. Otherwise the client has missed those events.",
    remedy="Compare the capture with the session's log.",
    hint="nothing needs doing unless the capture should hold every event",
)


def check_event_stream(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        yield from _check_capture(context, file)


def _check_capture(context: CheckContext, file: DataFile) -> Iterator[Finding]:
    previous: float | None = None
    highest: float = 0
    lagged = False
    for line, frame in context.records(file):
        seq, payload = frame["data"]["seq"], frame["data"]["payload"]
        # The notice is made for one client, outside the queue, so its own seq says nothing about order.
        if frame["event"] == "status" and payload["phase"] == "lagged":
            dropped = counted(payload["dropped"], "event") if payload.get("dropped") else "some events"
            yield LAGGED.at(file.path, f"the client was slow, so the app skipped {dropped}", line=line)
            lagged = True
            continue
        if previous is not None and seq <= previous:
            message = f"seq {seq} follows {previous}; a client gets events twice or out of order"
            yield OUT_OF_ORDER.at(file.path, message, line=line, pointer="/data/seq")
        elif previous is not None and seq > highest + 1 and not lagged and context.is_sound(file):
            message = f"seq jumps from {highest} to {seq} with no lagged status in between"
            yield GAP.at(file.path, message, line=line, pointer="/data/seq")
        previous, highest, lagged = seq, max(highest, seq), False


EVENT_STREAM = Check(check_event_stream, ("celestea.event-stream",))
