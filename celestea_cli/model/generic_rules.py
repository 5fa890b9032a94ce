"""The rules that hold for any app's files. How bad a finding is depends on what that app does with that file."""

import os

from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Rule, Severity

TEMP_FILE_GRACE_SECONDS = 3600

_RESTORE = "restore it from a backup before the app starts"

MISSING = Rule(
    id="state/missing-file",
    severity=Severity.ERROR,
    summary="A file that should be there is not",
    what="A named file does not exist, a symlink leads nowhere, or other data shows that the file once existed. "
    "A file that was simply never needed is not reported.",
    effect="The app starts from its defaults, and what the file listed is no longer shown.",
    remedy="Put the file back, or plug in the drive that holds it. `celestea doctor --fix --unsafe` takes it from "
    "a valid temporary file, our backups or `--from DIR`. If you deleted it on purpose, the finding ends once "
    "`backup prune` has removed the backups that hold it.",
    hint="restore it from a backup",
)
UNREADABLE = Rule(
    id="syntax/unreadable",
    severity=Severity.ERROR,
    summary="A file or folder cannot be read",
    what="Opening it failed: no permission, a disk error, a broken link, or it is not a regular file. Its content is "
    "unknown, which is not the same as empty.",
    effect="If the app runs as the same user it cannot read it either, and may take it for empty.",
    remedy="Check its owner and mode with `ls -l`. Files made under `sudo` are the usual cause.",
    hint="check its owner and mode, or run doctor as the app's user",
)
EMPTY = Rule(
    id="syntax/empty",
    severity=Severity.ERROR,
    summary="A JSON file is empty",
    what="The file has no bytes, or only white space: a write was cut off after the old content was dropped.",
    effect="Depending on the file, the app refuses to start, or reads it as empty and saves that over it.",
    remedy="`celestea doctor --fix --unsafe` restores it from a valid temporary file, our backups or `--from DIR`. "
    "It is never reset to `{}`, which would hide the loss.",
    hint=_RESTORE,
)
ZEROED = Rule(
    id="syntax/zeroed",
    severity=Severity.ERROR,
    summary="A file holds only NUL bytes",
    what="The file system recorded the file's size but lost its content, usually in a power cut.",
    effect="The app cannot parse it, and refuses to start or treats it as empty.",
    remedy="`celestea doctor --fix --unsafe` restores it from a valid temporary file, our backups or `--from DIR`.",
    hint=_RESTORE,
)
MALFORMED = Rule(
    id="syntax/malformed",
    severity=Severity.ERROR,
    summary="A JSON or TOML file does not parse",
    what="The text is cut off or has a syntax error at the line and column given. It is judged as the app's parser "
    "judges it: `NaN`, comments and trailing commas are not JSON.",
    effect="Depending on the file, the app refuses to start, or reads it as empty and saves that over it.",
    remedy="Correct it in an editor while the app is stopped. "
    "`celestea doctor --fix --unsafe` restores it from a valid temporary file, our backups or `--from DIR`. "
    "With none of those, it keeps the whole records of a cut-off CodeLark store.",
    hint="correct it in an editor, or restore it from a backup, before the app starts",
)
WINDOWS_PATH = Rule(
    id="syntax/windows-path",
    severity=Severity.WARNING,
    summary="A Windows path in double quotes holds a control character",
    what='Between double quotes TOML reads a backslash as an escape, so `"C:\\new\\tools"` has a newline and a tab.',
    effect="The file parses, but the app looks for a path that does not exist.",
    remedy="Put the path in single quotes, where a backslash is just a backslash.",
    hint="put the Windows path in single quotes, or double each backslash",
)
BOM = Rule(
    id="syntax/bom",
    severity=Severity.ERROR,
    summary="A file starts with a byte order mark",
    what="An editor saved the file as 'UTF-8 with BOM', which puts the bytes EF BB BF before the text.",
    effect="The app's parser fails on the first byte, so a document is unreadable and a log has a bad first line.",
    remedy="`celestea doctor --fix` removes those three bytes, except from a file that is only ever appended to.",
    hint="save it as UTF-8 without a BOM",
)
UTF16 = Rule(
    id="syntax/utf-16",
    severity=Severity.ERROR,
    summary="A file is encoded as UTF-16 or UTF-32",
    what="The file was saved as UTF-16, as Windows PowerShell's `>` and Notepad's 'Unicode' do, or as UTF-32.",
    effect="The app reads it as UTF-8 and can parse none of it.",
    remedy="`celestea doctor --fix` converts it to UTF-8 if that loses nothing.",
    hint="save it as UTF-8",
)
NOT_UTF8 = "the text has bytes that are not UTF-8; the app reads each as U+FFFD"
INVALID_UTF8 = Rule(
    id="syntax/invalid-utf-8",
    severity=Severity.WARNING,
    summary="Text holds bytes that are not UTF-8",
    what="A string holds bytes of another encoding, such as GBK or Latin-1, or was damaged on disk.",
    effect="The app reads the file, but shows each such byte as U+FFFD, and saves it that way.",
    remedy="Only you know the encoding that was meant: convert the file with `iconv`, or retype the text.",
    hint="save it as UTF-8",
)
LONE_SURROGATE = Rule(
    id="syntax/lone-surrogate",
    severity=Severity.WARNING,
    summary="A string holds half of a character",
    what="An escape such as `\\ud83d` lacks its other half, usually because text was cut inside an emoji.",
    effect="The app reads it, but a model provider may reject every request that contains it.",
    remedy="`celestea doctor --fix --unsafe` replaces that escape, and nothing else, with `\\ufffd`.",
    hint="replace the escape with \\ufffd",
)
TORN_TAIL = Rule(
    id="syntax/torn-tail",
    severity=Severity.ERROR,
    summary="A log ends in an unfinished record",
    what="The writer stopped in the middle of its last record: a crash, a kill or a full disk.",
    effect="The app drops the fragment. Where it appends without looking, the next record is glued to it and lost. "
    "Reasonix will not open or migrate a transcript that ends this way.",
    remedy="`celestea doctor --fix` moves the fragment to the journal. A file that is only ever appended to, such as "
    "the usage ledger, gets a newline instead.",
    hint="remove the unfinished last line while the app is stopped",
)
BAD_LINE = Rule(
    id="syntax/bad-line",
    severity=Severity.ERROR,
    summary="A line of a log is not a record",
    what="The line is half a record, a run of NUL bytes or other text that the app cannot parse.",
    effect="Celestea stops reading a session log there, and cuts off that line and every good record after it the "
    "next time it opens the session, with no backup. In other files the line is skipped.",
    remedy="Run `celestea doctor --fix` before the app starts. It keeps every good record byte for byte and moves "
    "the bad bytes to the journal. The usage ledger is never rewritten.",
    hint="the other lines are sound; nothing needs doing unless you can restore this one",
)
GLUED = Rule(
    id="syntax/glued-records",
    severity=Severity.ERROR,
    summary="A whole record shares its line with other bytes",
    what="A record was appended after a torn one, after NUL bytes, or after a record that lacked its newline.",
    effect="The app takes the whole line for a bad one, so the good record is lost with it.",
    remedy="`celestea doctor --fix` gives each whole record its own line and moves the rest to the journal. An object "
    "that lies where the fragment expects a value may be nested data, and is kept only with `--unsafe`.",
    hint="celestea's own commands still read the whole record",
)
NO_FINAL_NEWLINE = Rule(
    id="syntax/no-final-newline",
    severity=Severity.ERROR,
    summary="The last record lacks its newline",
    what="The last record is whole, but no newline follows it, in a file where the app does not add one.",
    effect="The next record joins that line, and the app can then read neither.",
    remedy="`celestea doctor --fix` appends the newline.",
    hint="append a newline",
)
PAST_LIMIT = Rule(
    id="state/not-checked",
    severity=Severity.WARNING,
    summary="Something was not checked",
    what="A record or a JSON file is larger than 128 MiB or nested deeper than 200 levels, or a check failed on it.",
    effect="Unknown: the app may read it well. It is never treated as damage, and no repair changes it.",
    remedy="Look at it with another tool. Doctor exits 1 until you accept it with `--ignore state/not-checked`.",
    hint="it may be sound; no repair will change it",
)
INVALID = Rule(
    id="schema/invalid",
    severity=Severity.ERROR,
    summary="A value is missing or of the wrong shape",
    what="The text parses, but a required key is missing or a value has the wrong type or range.",
    effect="Each finding says what the app does: refuse to start, stop reading a log, or ignore the value.",
    remedy="Correct the value while the app is stopped. A log row that the app refuses can be moved to the journal "
    "with `celestea doctor --fix --unsafe`.",
    hint="correct the value while the app is stopped",
)
UNKNOWN_VALUE = Rule(
    id="schema/unknown-value",
    severity=Severity.ERROR,
    summary="A row type, value or version is unknown",
    what="A well-formed record has a type, an enumerated value or a version that no known release writes. "
    "It probably comes from a newer app, or is a typing mistake.",
    effect="A release that does not know it treats it as damage. Celestea cuts a session log off at such a row, "
    "and Reasonix refuses the session.",
    remedy="Open the data only with the release that wrote it, or a later one. No repair removes such a row.",
    hint="if a newer app wrote it, do not open this data with an older one; if you typed it, correct it",
)
UNKNOWN_KEY = Rule(
    id="schema/unknown-key",
    severity=Severity.ERROR,
    summary="A closed format has an unknown key",
    what="The key is not one that this format allows. Unknown keys in open formats are never reported.",
    effect="The app ignores or refuses it, so a mistyped setting has no effect.",
    remedy="Correct its spelling or remove it.",
    hint="correct its spelling or remove it",
)
KEY_CASE = Rule(
    id="schema/key-case",
    severity=Severity.WARNING,
    summary="A key is in the wrong letter case",
    what="The file lacks a known key but has one that differs from it only in letter case, such as `Title`.",
    effect="Celestea and CodeLark ignore the key, so its value has no effect. Reasonix takes any case, but in its "
    "registry, its migration records and its session headers this tool reads only the exact one.",
    remedy="Correct its spelling in an editor while the app is stopped.",
    hint="correct its letter case",
)
OPEN_MODE = Rule(
    id="security/open-mode",
    severity=Severity.ERROR,
    summary="A secret file is open to other users",
    what="A file that holds keys or tokens in plain text has permissions for its group or for everyone.",
    effect="The app works as usual, and other users of the machine may have read the secrets.",
    remedy="`celestea doctor --fix` takes those permissions away. On a shared machine, replace the keys too.",
    hint="run `chmod 600` on it",
)
LEAKED_SECRET = Rule(
    id="security/key-in-log",
    severity=Severity.WARNING,
    summary="A configured key appears outside the settings",
    what="A key from the app's settings occurs in a log, a title, a memory, a report or a cache.",
    effect="The app may send it to the model with the rest of the history, and anyone given the file has it.",
    remedy="Run `celestea secrets scrub` while the key is still configured, and then rotate the key at its provider.",
    hint="first run " + Command("secrets scrub") + ", and then rotate the key at its provider",
)
TEMP_FILE = Rule(
    id="state/temp-file",
    severity=Severity.NOTE,
    summary="A temporary file was left behind",
    what="The app stopped between writing a temporary file and putting it in place.",
    effect="The app ignores it. If the main file is missing or broken, it may be the only good copy.",
    remedy="`celestea doctor --fix` moves it to the journal once it is an hour old and its main file is sound.",
    hint="leave it for now",
)
CONFLICT_COPY = Rule(
    id="state/conflict-copy",
    severity=Severity.WARNING,
    summary="A sync tool's conflict copy holds turns that its session lacks",
    what="Two machines changed one session, and a tool such as Syncthing or Dropbox set one side aside under another "
    "name. This copy has turns of its own.",
    effect="The app does not show those turns in the session, and the copy may be the only place that has them.",
    remedy="`celestea sessions restore ID` puts them back beside the newer work. The copy is left as it is.",
    hint="bring them back with " + Command("sessions restore", "SESSION"),
)
OTHER_HOME = Rule(
    id="link/other-home",
    severity=Severity.WARNING,
    summary="The app has data in a second place",
    what="Another folder that the app could use also holds its data, for instance because a variable is set in one "
    "shell and not in another. That folder was not checked.",
    effect="The app sees only one of them at a time, so the sessions in the other seem to be gone.",
    remedy="Check the other with `celestea doctor --home DIR`, and start the app with the same variables each time.",
    hint="see " + Command("paths"),
)
UNFINISHED = Rule(
    id="state/unfinished-operation",
    severity=Severity.WARNING,
    summary="A celestea command was interrupted",
    what="A writing command was killed, or the machine stopped, before it had finished. Each file is wholly old or "
    "wholly new, and the journal holds the originals.",
    effect="The app may see half of a repair or migration.",
    remedy="Run the command again: any change to that home first takes an interrupted one back. `celestea undo` only "
    "takes it back.",
    hint="run that command again, or take it back with " + Command("undo"),
)
JOURNAL_DAMAGED = Rule(
    id="state/damaged-journal",
    severity=Severity.WARNING,
    summary="Part of celestea's own journal is damaged",
    what="The record of an operation is missing, unreadable or fails its checksum, or an original that it kept is "
    "missing or no longer has its digest.",
    effect="The app is not affected, but that operation cannot be undone. While a record is unreadable, `celestea "
    "undo` needs an operation's id.",
    remedy="Restore the operation's folder from a backup. If you no longer need it, move it out of the journal.",
    hint="restore the operation's folder from a backup, or move it out of the journal",
)
SESSION_VANISHED = Rule(
    id="state/session-vanished",
    severity=Severity.ERROR,
    summary="A session that the baseline remembers is gone",
    what="With `--baseline`: the session is not in its place, and was not archived, trashed, renamed or moved. The app "
    "has no record of deleting it, and no operation of celestea removed it.",
    effect="The app no longer shows the conversation.",
    remedy="`celestea sessions restore` brings it back from a backup. If you deleted it yourself, accept that with "
    "`--update-baseline`.",
    hint="restore it, or accept the loss with --update-baseline",
)
SESSION_SHRUNK = Rule(
    id="state/session-shrunk",
    severity=Severity.ERROR,
    summary="A session has lost turns that the baseline remembers",
    what="With `--baseline`: its history lacks turns, or parts of turns, that an earlier run saw, and no compaction or "
    "operation of celestea explains that. The app may have cut the log at a bad line, or the session was cleared.",
    effect="Part of the conversation is no longer on disk.",
    remedy="`celestea sessions restore` puts them back before the newer turns. If you cleared it yourself, accept that "
    "with `--update-baseline`.",
    hint="restore it, or accept the loss with --update-baseline",
)
ENTRY_VANISHED = Rule(
    id="state/entry-vanished",
    severity=Severity.ERROR,
    summary="A provider or workspace that the baseline remembers is gone",
    what="With `--baseline`: the settings no longer list it, and no operation of celestea removed it.",
    effect="The app no longer offers the provider, or no longer shows the workspace and its sessions.",
    remedy="Add it again, or copy it from a backup. If you removed it yourself, accept that with `--update-baseline`.",
    hint="add it again or copy it from a backup, or accept the loss with --update-baseline",
)
ROWS_VANISHED = Rule(
    id="state/rows-vanished",
    severity=Severity.ERROR,
    summary="Usage rows that the baseline remembers are gone",
    what="With `--baseline`: rows that an earlier run saw are neither in the usage ledger nor in its archive. The "
    "ledger was cut, replaced, or rotated twice before `celestea ledger archive` ran.",
    effect="Sums of cost and tokens are too low.",
    remedy="Put the usage ledger back from a backup, or accept the loss with `--update-baseline`. A scheduled "
    "`celestea ledger archive` prevents it.",
    hint="put the usage ledger back from a backup, or accept the loss with --update-baseline",
)
HOME_VANISHED = Rule(
    id="state/home-vanished",
    severity=Severity.ERROR,
    summary="A home that the baseline remembers is gone or empty",
    what="With `--baseline`: none of the app's files are where they were, as when a drive is not mounted.",
    effect="The app starts as if newly installed.",
    remedy="Mount the drive or restore the folder before the app starts. If you removed it yourself, accept that with "
    "`--update-baseline`.",
    hint="mount its drive or restore it, or accept the loss with --update-baseline",
)


def stopped_a_check(finding: Finding) -> bool:
    """Whether a finding says that something was not looked at, and so is not known to be healthy."""
    is_dangling = finding.rule == MISSING.id and os.path.islink(finding.path)
    return is_dangling or finding.rule in (UNREADABLE.id, PAST_LIMIT.id)
