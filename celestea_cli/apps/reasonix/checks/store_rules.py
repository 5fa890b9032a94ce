"""The rules of Reasonix's session folders."""

from celestea_cli.apps.reasonix.hints import RESCUE
from celestea_cli.model.findings import Rule, Severity

BAD_FRAME = Rule(
    id="syntax/bad-frame",
    severity=Severity.ERROR,
    summary="A frame of a Reasonix log is damaged",
    what="At the byte given, `events.frames` has wrong magic bytes, a wrong length, or data that does not decompress.",
    effect="Reasonix refuses the whole session, the sound commits too.",
    remedy="`celestea doctor --fix` restores a frame's magic bytes and lengths if its commit's checksum then holds. "
    f"Otherwise {RESCUE}.",
    hint=RESCUE,
)
FALSE_TAIL = Rule(
    id="syntax/false-tail",
    severity=Severity.ERROR,
    summary="A damaged length makes a Reasonix log look torn",
    what="A frame's length field points past the end of the file, although that frame is whole or others follow it.",
    effect="Reasonix takes it for an unfinished write, and cuts off every later turn when it next opens the session.",
    remedy="Before opening the session, run `celestea doctor --fix`. It restores the length if the commit's checksum "
    f"then holds. Otherwise {RESCUE}.",
    hint=RESCUE,
)
BAD_COMMIT = Rule(
    id="syntax/bad-commit",
    severity=Severity.ERROR,
    summary="A commit of a Reasonix log does not verify",
    what="A commit does not match its checksum, is incomplete, or does not continue the numbering of events. "
    "In a v3 log, a line is not a commit.",
    effect="Reasonix refuses the whole session, the sound commits too.",
    remedy=f"Restore the log from a backup. Otherwise {RESCUE}.",
    hint=RESCUE,
)
BAD_CONTENT = Rule(
    id="syntax/bad-content",
    severity=Severity.ERROR,
    summary="A large message or an image is missing or altered",
    what="An event refers to an object under `.content-v1` that is absent, or does not match its size or digest. "
    "That hidden folder is easily left behind when a session is copied.",
    effect="Reasonix cannot read that content, and refuses a session whose event is stored in it.",
    remedy=f"Put `.content-v1` back, from a backup or from where the session was copied. Otherwise {RESCUE}.",
    hint=RESCUE,
)
BAD_INDEX = Rule(
    id="syntax/bad-content-index",
    severity=Severity.ERROR,
    summary="The index of a content object is missing or altered",
    what="An object under `.content-v1` is sound, but its index file is not the one that the log vouches for.",
    effect="Reasonix refuses the object as if it were damaged.",
    remedy="`celestea doctor --fix` rebuilds the index if the result matches the digest in the log. "
    f"Otherwise {RESCUE}.",
    hint=RESCUE,
)
