"""Run the upgrade: one write of the prepared operations, the targets, one registry commit, one ledger write."""

import os
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.base import Assessment, Migration
from celestea_cli.apps.reasonix.formats.desktop import validity
from celestea_cli.apps.reasonix.formats.desktop.ledger import MigrationLedger, read_ledger
from celestea_cli.apps.reasonix.formats.desktop.projects import read_projects
from celestea_cli.apps.reasonix.formats.desktop.registry import Registry, read_registry
from celestea_cli.apps.reasonix.formats.desktop.registry_edits import PRIVATE_FOLDER, RegistryEditor, lock_of
from celestea_cli.apps.reasonix.formats.folders import read_layout
from celestea_cli.apps.reasonix.formats.imports import former_place, has_desktop_files, read_imports
from celestea_cli.apps.reasonix.formats.membership import read_membership
from celestea_cli.apps.reasonix.formats.paths import git_work_tree
from celestea_cli.apps.reasonix.layout import V5_ROOT, ledger_path, registry_path
from celestea_cli.apps.reasonix.migrations.v4_to_v5 import result_rows, write_registry
from celestea_cli.apps.reasonix.migrations.v4_to_v5.discovery import pending_sources
from celestea_cli.apps.reasonix.migrations.v4_to_v5.planner import Decision
from celestea_cli.apps.reasonix.migrations.v4_to_v5.publish import CHANGED, current_revision, publish_step
from celestea_cli.apps.reasonix.migrations.v4_to_v5.read_source import Problem
from celestea_cli.apps.reasonix.migrations.v4_to_v5.sources import Row, SourceOutcome
from celestea_cli.apps.reasonix.migrations.v4_to_v5.survey import count_waiting, decide, present_ids
from celestea_cli.apps.reasonix.migrations.v4_to_v5.write_ledger import LedgerEditor
from celestea_cli.common.parallel import Progress
from celestea_cli.common.words import counted, quoted, sized
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import Plan
from celestea_cli.store.writer import WriteError, Writer

_WHY_REGISTRY = "record the imported sessions in their workspaces"


class Upgrade(Struct, frozen=True):
    sources: list[Row]
    bytes_needed: int
    """An estimate of the space that the new sessions take."""
    bytes_free: int


def assess(home: Home) -> Assessment:
    _usable_ledger(home)
    _usable_registry(home)
    if waiting := count_waiting(home):
        need = "" if has_desktop_files(home) else "optional, as only the Desktop app needs it: "
        return Assessment(True, f"{need}{counted(waiting, 'older session')} to import")
    layout = home.once(read_layout)
    has_sources = layout.stores or layout.transcripts
    return Assessment(False, "every older session is imported" if has_sources else "there is no older session")


V4_TO_V5 = Migration("v4-to-v5", assess)


def upgrade(home: Home, writer: Writer, only: Sequence[Path] = (), progress: Progress | None = None) -> Upgrade:
    store = home.root("state") / V5_ROOT
    with writer.holding([lock_of(registry_path(home)), lock_of(ledger_path(home))]):
        _usable_ledger(home)
        registry = _usable_registry(home)
    home.forget(read_imports, read_membership)
    found = pending_sources(home, only)
    present = present_ids(home)
    families = decide(home, found.families, progress and (lambda done, total: progress(done, 2 * total)))
    decisions = [decision for family in families for decision in family]
    needed = sum(decision.claim.content.facts.size for decision in decisions if decision.is_published)
    free = shutil.disk_usage(next(filter(os.path.isdir, (store, *store.parents)))).free
    if needed > free and not writer.outcome.dry_run:
        raise WriteError(f"the import needs about {sized(needed)}, but only {sized(free)} is free; nothing was changed")
    writer.apply(_remarks(home, registry, decisions))
    if decisions:
        _publish(home, writer, decisions, progress)
        _record(home, writer, decisions)
    rows = [row for decision in decisions for row in result_rows.rows_of(decision, registry, present)]
    rows += result_rows.unchanged_rows(found.unchanged, registry, present)
    rows += result_rows.excluded_rows(home, found.excluded)
    return Upgrade(sorted(rows, key=lambda row: (str(row.path), row.head or "")), needed, free)


def _publish(home: Home, writer: Writer, decisions: list[Decision], progress: Progress | None) -> None:
    imports = [it for it in decisions if it.outcome is SourceOutcome.IMPORTED]
    with writer.holding([lock_of(registry_path(home))]):
        editor = RegistryEditor(home, _usable_registry(home))
        cwds = [write_registry.prepare(editor, decision) for decision in imports]
        writer.apply(editor.plan(_WHY_REGISTRY))
    if imports and not editor.has_lifecycles:
        with writer.holding([lock_of(ledger_path(home))]):
            receipts = LedgerEditor(_usable_ledger(home))
            for decision in imports:
                receipts.begin(decision)
            writer.apply(receipts.plan())
    staged, store = count(len(imports) + 1), home.root("state") / V5_ROOT

    def on_staged() -> None:
        if progress:
            progress(next(staged), 2 * len(imports))

    steps = (
        publish_step(it, store / it.target, cwd, on_staged)
        for it, cwd in zip(imports, cwds, strict=True)
        if it.is_published
    )
    refused = writer.apply(Plan(tuple(steps), folder_mode=PRIVATE_FOLDER))
    for decision in decisions:
        if (reason := refused.get(store / decision.target)) and decision.outcome is not SourceOutcome.UNCHANGED:
            decision.fail(Problem("source_changed" if reason == CHANGED else "import", reason))


def _record(home: Home, writer: Writer, decisions: list[Decision]) -> None:
    """Write the outcomes to the registry, then the ledger: a source is certified only once its session is attached."""
    with writer.holding([lock_of(registry_path(home))]):
        registry = _usable_registry(home)
        editor = RegistryEditor(home, registry)
        write_registry.commit(editor, registry, decisions, read_projects(home))
        writer.apply(editor.plan(_WHY_REGISTRY))
    revisions = [None if decision.problem else current_revision(decision.claim) for decision in decisions]
    with writer.holding([lock_of(ledger_path(home))]):
        receipts = LedgerEditor(_usable_ledger(home))
        for decision, revision in zip(decisions, revisions, strict=True):
            if revision:
                receipts.complete(decision, revision)
                if decision.claim.part.facts.source.is_transcript:
                    receipts.list_heads(decision.claim.part.facts, revision)
            else:
                problem = decision.problem or Problem("source_changed", CHANGED)
                receipts.fail(decision, problem)
                decision.fail(problem)
        writer.apply(receipts.plan())


def _remarks(home: Home, registry: Registry, decisions: list[Decision]) -> Plan:
    notes = []
    if tree := git_work_tree(home.root("state").resolve()):
        notes.append(
            f"this home lies in the git work tree {tree}, where the app's own ledger keys all coincide; "
            "the keys were taken without its git step"
        )
    if decisions and (former := former_place(home)):
        notes.append(
            f"this home belongs at {quoted(former)}, by its own files, but the import is recorded under the paths of "
            f"{home.root('state')}. If this is a copy that will go back, undo this and migrate it there, "
            "or the Desktop app will offer these sessions for import again"
        )
    if registry.version == 1 and any(decision.claim.part.facts.meta for decision in decisions):
        notes.append("the registry is of version 1, which has no place for a transcript's title")
    closed = home.once(read_layout).unreadable
    return Plan(
        notes=tuple(notes), failures=tuple(f"{folder} cannot be listed ({why})" for folder, why in closed.items())
    )


def _usable_ledger(home: Home) -> MigrationLedger:
    """Read the ledger afresh, since the app may have written to it, and refuse one that the app would."""
    home.forget(read_ledger)
    ledger = home.once(read_ledger)
    _require(ledger.path, ledger.refusal)
    return ledger


def _usable_registry(home: Home) -> Registry:
    home.forget(read_registry)
    registry = home.once(read_registry)
    _require(registry.path, validity.refusal(registry))
    return registry


def _require(path: Path, refusal: str | None) -> None:
    if refusal:
        raise InputError(f"cannot use {path}: {refusal}; nothing was imported, and " + DOCTOR + " says more")
