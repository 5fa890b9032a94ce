"""version-check.json, the one file that may be reset, since nothing is lost with it."""

from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.formats.documents import FaultKind
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

BLANK_STATE = dict.fromkeys(("latestVersion", "ignoredUntilVersion", "lastCheckedDate"))
_NO_CONTENT = (FaultKind.EMPTY, FaultKind.ZEROED, FaultKind.MALFORMED)

LOST_STATE = Rule(
    id="state/lost-version-check",
    severity=Severity.NOTE,
    summary="The state of CodeLark's update check can be reset",
    what="version-check.json does not parse, is not an object, or is `{}`.",
    effect="CodeLark reads it as three nulls: it checks for an update again, and forgets a version that you ignored.",
    remedy="`celestea doctor --fix` writes those three nulls. A file with only a bad field is left as it is.",
    hint="delete it; CodeLark makes a new one",
)


def check_version_check(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        document = context.document(file)
        says_nothing = document.fault.kind in _NO_CONTENT if document.fault else not document.fields
        if says_nothing:
            message = "nothing in it is of use to CodeLark, so it can be reset to three nulls"
            yield LOST_STATE.at(file.path, message, fix=Fix.SAFE if file.piped is None else None)


VERSION_CHECK = Check(check_version_check, ("codelark.version-check",))
