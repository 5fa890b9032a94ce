"""Check the migration ledger against the older sources, the registry and the v5 folders."""

from collections import defaultdict
from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.reasonix.formats.desktop.keys import REVIEW, store_key, transcript_key
from celestea_cli.apps.reasonix.formats.desktop.ledger import MigrationLedger, read_ledger
from celestea_cli.apps.reasonix.formats.desktop.validity import refusal
from celestea_cli.apps.reasonix.formats.folders import Layout, read_layout
from celestea_cli.apps.reasonix.formats.imports import has_desktop_files
from celestea_cli.apps.reasonix.formats.membership import Membership, read_membership
from celestea_cli.apps.reasonix.formats.stores.store import IMPORT_ORIGINS, open_store
from celestea_cli.apps.reasonix.migrations.v4_to_v5.survey import count_waiting, divergent_pairs
from celestea_cli.apps.reasonix.sessions.keepers import is_superseded
from celestea_cli.apps.session_restorer import restore_advice
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.jsontext import pointer_to
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Rule, Severity

FAILED_IMPORT = Rule(
    id="state/failed-import",
    severity=Severity.WARNING,
    summary="An import into v5 failed or was interrupted",
    what="A record of the migration ledger is `failed`, or still `pending`. It is a note if it is pending, or if "
    "its source is no longer there.",
    effect="The Desktop app lacks that session, or its latest turns, and tries again. The source is unharmed.",
    remedy="Mend what doctor reports about the source, then run `celestea migrate v4-to-v5`.",
    hint=Command("migrate v4-to-v5", dry_run=True) + " shows whether it can be imported now",
)
MISSING_TARGET = Rule(
    id="link/missing-import-target",
    severity=Severity.WARNING,
    summary="An imported session is gone, though it was never deleted",
    what="The migration ledger records an import whose v5 folder does not exist, and the registry does not mark the "
    "session as deleted. Version 1 of the registry keeps no such marks, so there this is a note.",
    effect="The Desktop app takes the source for imported, and does not import it again by itself.",
    remedy="`celestea sessions restore ID` brings it back from a backup. `celestea sessions ls --all` lists "
    "the source, if that exists.",
    hint="restore its folder from a backup; " + Command("sessions ls", all=True) + " still lists the source",
)
REPEATED_IMPORT = Rule(
    id="link/repeated-import",
    severity=Severity.WARNING,
    summary="One source was imported into v5 several times",
    what="Several v5 sessions come from the same state of one source. Separate branches, and later work that was "
    "imported after review, do not count.",
    effect="The Desktop app shows the conversation more than once, and each copy may have been continued.",
    remedy="Compare them with `celestea sessions show ID`, and delete those that you do not need in the app.",
    hint="compare them with " + Command("sessions show", "SESSION") + ", and delete the extra ones in the app",
)
DIVERGENT_PAIR = Rule(
    id="link/divergent-pair",
    severity=Severity.ERROR,
    summary="A Reasonix transcript and the older store of its name disagree",
    what="Neither history continues the other. Equal texts under different message ids count as different.",
    effect="Reasonix refuses to open or import either one.",
    remedy="`celestea sessions rescue PATH` makes either a session of its own. Then move that one out of the home.",
    hint=Command("sessions rescue", "PATH") + " makes either a session of its own; then move that one out of the home",
)
NOT_MIGRATED = Rule(
    id="legacy/not-in-v5",
    severity=Severity.NOTE,
    summary="Older Reasonix sessions are not yet in v5",
    what="No import holds these transcripts and v3 or v4 stores, or they have new turns since theirs. The copies of "
    "one conversation count once, and recovery copies not at all. A home with no Desktop files gets no such note.",
    effect="The command-line app goes on using them. The Desktop app imports them at start-up or when they are opened.",
    remedy="`celestea migrate v4-to-v5` imports them all and leaves the sources as they are.",
    hint="to use them in the Desktop app, run " + Command("migrate v4-to-v5"),
)


def check_imports(context: CheckContext) -> Iterator[Finding]:
    home = context.home
    ledger, layout = home.once(read_ledger), home.once(read_layout)
    if ledger.refusal:
        return
    yield from _failures(home, ledger, layout)
    for path in divergent_pairs(home):
        yield DIVERGENT_PAIR.at(path, "the store of its name holds a different history, so Reasonix opens neither")
    membership = home.once(read_membership)
    if refusal(membership.registry):
        return
    yield from _missing_targets(home, ledger, membership)
    yield from _repeats(ledger, membership)
    if has_desktop_files(home) and membership.is_complete and (count := count_waiting(home)):
        yield NOT_MIGRATED.at(home.root("state"), f"{counted(count, 'older session')} not yet imported into v5")


def _failures(home: Home, ledger: MigrationLedger, layout: Layout) -> Iterator[Finding]:
    if not (records := ledger.unfinished):
        return
    sources = {store_key(source.path): source.path for source in layout.stores}
    sources |= {transcript_key(transcript.path): transcript.path for transcript in layout.transcripts}
    for key, path in list(sources.items()):
        heads = ledger.records.get(key, {}).get("legacyHeads")
        if isinstance(heads, list):
            sources |= {transcript_key(path, str(head)): path for head in heads}
    for key, row in records.items():
        source, has_failed = sources.get(key.partition(REVIEW)[0]), row["status"] == "failed"
        if source and is_superseded(home, source):
            continue
        outcome = f"failed with {quoted(row.get('errorCode') or 'no code')}" if has_failed else "has not finished"
        yield FAILED_IMPORT.at(
            ledger.path,
            f"the import of {source or quoted(row.get('targetSessionId') or key)} {outcome}",
            severity=Severity.WARNING if has_failed and (source or layout.unreadable) else Severity.NOTE,
            hint=FAILED_IMPORT.hint if source or layout.unreadable else "nothing needs doing if you removed the source",
            pointer=pointer_to(("records", key)),
        )


def _missing_targets(home: Home, ledger: MigrationLedger, membership: Membership) -> Iterator[Finding]:
    # A member without a folder has its own finding.
    explained = {*membership.buried, *membership.busy, *membership.registry.members}
    for target, key in ledger.targets.items():
        if target not in explained and membership.is_gone(target):
            yield MISSING_TARGET.at(
                ledger.path,
                f"a source was imported as {quoted(target)}, which has no folder and is not marked as deleted",
                severity=Severity.NOTE if membership.registry.version == 1 else Severity.WARNING,
                pointer=pointer_to(("records", key)),
                subject=target,
                hint=restore_advice(home, target) + "; " + Command("sessions ls") + " still lists the source",
            )


def _repeats(ledger: MigrationLedger, membership: Membership) -> Iterator[Finding]:
    live = membership.folders.keys() - membership.buried
    mappings = membership.registry.table("sourceMappings")
    copies: dict[tuple[str, str], set[str]] = defaultdict(set)
    for key, row in mappings.items():
        if REVIEW not in key and row.get("path") and row["sessionId"] in live:
            copies[row["path"], row.get("headId") or ""].add(row["sessionId"])
    recorded = {row["sessionId"] for row in mappings.values()} | ledger.targets.keys()
    imported = {name for name, owner in membership.owners.items() if owner.origin in IMPORT_ORIGINS} & live
    # Conversions that went separate ways share a source too, but then each has a record of its own.
    if unrecorded := imported - recorded - membership.busy:
        for (path, head, _), names in _by_source(imported, membership).items():
            if len(names) > 1 and names & unrecorded:
                copies[path, head] |= names
    for (path, _), names in copies.items():
        if len(names) > 1:
            message = f"{quoted(path)} was imported {len(names)} times: {', '.join(map(quoted, sorted(names)[:10]))}"
            yield REPEATED_IMPORT.at(membership.root, message, subject=min(names))


def _by_source(names: set[str], membership: Membership) -> dict[tuple[str, str, str], set[str]]:
    groups: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for name in names:
        store = open_store(membership.folders[name])
        if (source := store.manifest.source) and source.path and not store.is_fork:
            groups[source.path, source.legacy_head_id, source.sha256].add(name)
    return groups


IMPORTS = Check(check_imports, per="home")
