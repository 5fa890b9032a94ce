"""The small files beside a session's log, which count only while they name that session."""

from collections.abc import Iterator

from celestea_cli.apps.celestea.formats.checkpoint import Checkpoint, is_first_version, owner_of
from celestea_cli.apps.celestea.layout import RENAMABLE_SIDECARS
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.loose import is_number, objects_in, text_in
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

VOID_SIDECAR = Rule(
    id="link/void-sidecar",
    severity=Severity.WARNING,
    summary="A session's file names another session",
    what="The `session` in a checkpoint, grants, permission, tools or goal file is not the id of the folder that "
    "holds it. Renaming a session or its workspace causes this.",
    effect="Celestea ignores the file, so the session silently loses its restrictions, grants, goal or crash recovery.",
    remedy="`celestea doctor --fix --unsafe` corrects the id. It never does so in `grants.json`, where that would "
    "give privileges back: grant them again in the app.",
    hint="if the session still needs these privileges, grant them again in the app",
)
UNKNOWN_PRESET = Rule(
    id="link/unknown-preset",
    severity=Severity.WARNING,
    summary="A session's permission preset does not exist",
    what="`permission.json` names a preset that is neither built in nor defined in `permissions.json`.",
    effect="Celestea uses the default preset instead, which is normally full access.",
    remedy="Choose a preset for the session in the app, or define the missing one again.",
    hint="choose a preset for the session in the app",
)
DEGRADED_LOG = Rule(
    id="state/degraded-log",
    severity=Severity.WARNING,
    summary="Some rows never reached a session's log",
    what="The checkpoint counts writes to the log that failed, as on a full disk. The count never goes down.",
    effect="Those rows are missing from the history, for you and for the model.",
    remedy="They cannot be recovered. Check the disk's free space and the log's owner and mode, then accept the "
    "finding with `--ignore state/degraded-log`.",
    hint="check the disk's free space and the log's owner and mode",
)

CHECKPOINT = "celestea.checkpoint"
_GRANTS = "celestea.grants"
_PERMISSION = "celestea.session-permission"
SIDECARS = (*RENAMABLE_SIDECARS, _GRANTS)

_BUILT_IN_PRESETS = frozenset({"read-only", "write-read", "full-access"})


def check_sidecar(file: DataFile, document: Document, session_id: str, home: Home) -> Iterator[Finding]:
    owner = owner_of(document)
    if owner is None:
        return
    if owner != session_id:
        message = f"it names {quoted(owner)}, but lies in {quoted(session_id)}; {file.spec.corrupt.effect}"
        fix = None if file.spec.id == _GRANTS else Fix.UNSAFE
        yield VOID_SIDECAR.at(file.path, message, pointer="/session", subject=session_id, fix=fix)
    preset = document.fields.get("preset")
    if file.spec.id == _PERMISSION and isinstance(preset, str) and preset and preset not in _BUILT_IN_PRESETS:
        custom = home.once(_custom_presets)
        if custom is not None and preset not in custom:
            message = f"no preset is named {quoted(preset)}; Celestea uses the default, normally full-access"
            yield UNKNOWN_PRESET.at(file.path, message, pointer="/preset", subject=preset)


def check_degraded(file: DataFile, checkpoint: Checkpoint) -> Iterator[Finding]:
    if checkpoint.lost_rows:
        message = f"{counted(checkpoint.lost_rows, 'row')} could not be written to the log, so the history has holes"
        yield DEGRADED_LOG.at(file.path, message, pointer="/degraded/log_write_errors")


def check_blocks(file: DataFile, document: Document) -> Iterator[Finding]:
    """Report the compression blocks that end before they start, which no schema can express."""
    for index, block in objects_in(document.fields, "blocks"):
        first, last = block.get("from_turn"), block.get("to_turn")
        if isinstance(first, int | float) and isinstance(last, int | float) and first > last:
            message = f"`blocks[{index}].from_turn` is above its `to_turn`; Celestea drops this block"
            pointer = f"/blocks/{index}/from_turn"
            yield generic_rules.INVALID.at(file.path, message, severity=Severity.WARNING, pointer=pointer)


def summarised_turns(document: Document) -> Iterator[range]:
    """Yield the numbers of the turns that each block replaces, if the app accepts the block."""
    for _, block in objects_in(document.fields, "blocks") if is_first_version(document) else ():
        turns = [block.get(key) for key in ("from_turn", "to_turn", "created_turn")]
        is_whole = all(is_number(it) and it % 1 == 0 for it in turns)
        has_ratio = is_number(block.get("context_ratio"))
        if is_whole and has_ratio and text_in(block, "summary").strip() and block["from_turn"] >= 0:
            yield range(int(block["from_turn"]), int(block["to_turn"]) + 1)


def _custom_presets(home: Home) -> frozenset[str] | None:
    """Return the ids of the user's presets, or None if permissions.json is broken, which is reported there."""
    path = home.locate("celestea.permissions")
    document = read_document(path) if path else None
    if document is None or document.is_missing:
        return frozenset()
    if not is_first_version(document) or not isinstance(document.fields.get("presets", []), list):
        return None
    return frozenset(text_in(row, "id") for _, row in objects_in(document.fields, "presets"))
