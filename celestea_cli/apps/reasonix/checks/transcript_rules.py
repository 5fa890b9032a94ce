"""The rules for Reasonix's transcripts and their event logs."""

from celestea_cli.model.findings import Rule, Severity

_SALVAGE = "`celestea doctor --fix --unsafe`"

BAD_RECORD = Rule(
    id="syntax/transcript-record",
    severity=Severity.ERROR,
    summary="A line of a Reasonix transcript or event log is not a record",
    what="The line is not JSON, a field has the wrong type, or a record lacks what its type needs.",
    effect="One such line makes Reasonix refuse a whole transcript. In a schema-1 log it shows only what comes "
    "before the line, cuts the rest off at its next save, and does not migrate the session.",
    remedy=f"{_SALVAGE} keeps every good record, moves the rest to the journal and corrects the later indexes.",
    hint="`celestea sessions rescue` writes all that is readable as a new session",
)
HOLE = Rule(
    id="syntax/log-hole",
    severity=Severity.ERROR,
    summary="A line of a Reasonix schema-2 log cannot be read",
    what="A damaged line lies among entries that point at each other.",
    effect="The CLI refuses the session. The Desktop app skips the line; if that held a message, it silently drops "
    "all that came before it.",
    remedy=f"{_SALVAGE} moves the damage to the journal, and joins the messages on either side of it.",
    hint="`celestea sessions rescue` writes all that is readable as a new session",
)
SEQUENCE = Rule(
    id="link/log-sequence",
    severity=Severity.ERROR,
    summary="The records of a Reasonix event log do not add up to a history",
    what="A schema-1 record appends at the wrong index, because one before it was lost or written twice. "
    "Or a schema-2 log has no live head.",
    effect="Reasonix does not migrate the session. At a wrong index it stops reading, and its next save cuts the "
    "log there.",
    remedy=f"{_SALVAGE} corrects the index, and drops a record that was written twice.",
    hint="`celestea sessions rescue` writes all that is readable as a new session",
)
REPEATED_ID = Rule(
    id="link/repeated-message-id",
    severity=Severity.ERROR,
    summary="Two messages of a Reasonix transcript have one id",
    what="A message was written twice, or two transcripts were joined.",
    effect="Reasonix cannot convert the transcript, so it can be neither continued nor migrated.",
    remedy=f"{_SALVAGE} keeps both and empties the later id, for which Reasonix then derives a new one.",
    hint="remove the later id while the app is stopped",
)
FOREIGN_LOG = Rule(
    id="state/ignored-event-log",
    severity=Severity.WARNING,
    summary="Reasonix ignores a transcript's event log",
    what="Its first record is of no known schema. Releases before 1.0 kept other data under this name, which is "
    "only a note. It is a warning if later lines are Reasonix's records, since the first is then damaged.",
    effect="Reasonix reads the transcript instead, which may be older than the log.",
    remedy="If the transcript lacks turns, remove the log's first line in an editor and run doctor again.",
    hint="nothing needs doing",
)
ORPHAN_LOG = Rule(
    id="link/log-without-transcript",
    severity=Severity.WARNING,
    summary="A Reasonix event log has lost its transcript",
    what="`<name>.events.jsonl` holds messages, but there is no `<name>.jsonl` beside it.",
    effect="Reasonix finds sessions by their transcripts, so it neither lists nor migrates this one.",
    remedy="Create an empty `<name>.jsonl`. The history is read from the log.",
    hint="create an empty transcript beside it",
)
REPLAY_LIMIT = Rule(
    id="state/replay-limit",
    severity=Severity.ERROR,
    summary="A Reasonix event log is near or past what the app will replay",
    what="The limits are 128 MiB, 100,000 records and 100,000 messages. From 80% of one it is a warning.",
    effect="Past a limit, Reasonix will not open the transcript. A migration has no such limit.",
    remedy="Move it to the current format with `celestea migrate v4-to-v5`, or go on in a new session.",
    hint="migrate it with `celestea migrate v4-to-v5`, or go on in a new session",
)
WORKSPACE = Rule(
    id="link/transcript-workspace",
    severity=Severity.WARNING,
    summary="A Reasonix transcript names another workspace than its folder's",
    what="The `workspace_root` in its meta file is not the workspace whose folder it lies in.",
    effect="The Desktop app does not import it, and records a workspace conflict.",
    remedy="Move the transcript and its sidecars to that workspace's folder, or remove `workspace_root`.",
    hint="move the session's files to that workspace's folder, or remove workspace_root",
)
