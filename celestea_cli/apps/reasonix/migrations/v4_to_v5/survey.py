"""Work out what the upgrade would do, for the upgrade itself, `migrate ls` and doctor. Nothing is written."""

import os
from collections.abc import Sequence
from pathlib import Path

from celestea_cli.apps.reasonix.formats.desktop.ledger import read_ledger
from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.apps.reasonix.formats.folders import read_layout
from celestea_cli.apps.reasonix.formats.imports import read_imports
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.layout import V5_ROOT
from celestea_cli.apps.reasonix.migrations.v4_to_v5.claims import DIVERGENT, groups_of
from celestea_cli.apps.reasonix.migrations.v4_to_v5.discovery import Family, pending_sources, read_families
from celestea_cli.apps.reasonix.migrations.v4_to_v5.occupants import Occupants
from celestea_cli.apps.reasonix.migrations.v4_to_v5.planner import Decision, Planner
from celestea_cli.apps.reasonix.migrations.v4_to_v5.sources import SourceOutcome, find_sources
from celestea_cli.common.folders import Unreadable, list_folder
from celestea_cli.common.parallel import Progress
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import InputError


def present_ids(home: Home) -> set[str]:
    """Return the names that are taken in the v5 store. One that cannot be listed may hold any, so that raises."""
    store, unreadable = home.root("state") / V5_ROOT, Unreadable()
    names = {entry.name for entry in list_folder(store, unreadable)}
    if store in unreadable and os.path.isdir(store):
        raise InputError(f"cannot list {store}: {unreadable[store]}")
    return names


def decide(
    home: Home, families: Sequence[Family], progress: Progress | None = None, jobs: int | None = None
) -> list[list[Decision]]:
    """Read these families, and return the decisions on each."""
    if not families:
        return []
    ledger, imports = home.once(read_ledger), home.once(read_imports)
    by_path = read_families(home, families, progress, jobs)
    accounted = {row["sessionId"] for rows in imports.mappings.values() for row in rows}
    sources = find_sources(home.once(read_layout))
    accounted |= {receipt.target for source in sources for receipt in ledger.receipts.get(source.key, ())}
    planner = Planner(ledger, home.once(read_registry), imports, present_ids(home), Occupants(home, accounted))
    return [
        [decision for group in groups_of(family, by_path, ledger).values() for decision in planner.decide(group)]
        for family in families
    ]


def count_waiting(home: Home) -> int:
    """Count the conversations with turns that no import holds. Only those that may have been imported are read."""
    families, receipts = pending_sources(home).families, home.once(read_ledger).receipts
    mapped = home.once(read_imports).sources

    def needs_reading(family: Family) -> bool:
        return bool(family.twins) or any(source.key in receipts or source.path in mapped for source in family.sources)

    # Doctor may ask from a worker, which can start no process.
    decided = decide(home, list(filter(needs_reading, families)), jobs=1)
    return len(families) - len(decided) + sum(map(_waiting_in, decided))


def divergent_pairs(home: Home) -> list[Path]:
    """Return the transcripts that the app refuses because the older store of their name went another way."""
    sources = find_sources(home.once(read_layout))
    paths = {it.path for it in sources if it.is_transcript and it.pair and open_store(it.pair).format != "v4"}
    families = pending_sources(home).families if paths else []
    decided = decide(home, [it for it in families if it.transcript and it.transcript.path in paths], jobs=1)
    failed = (it for family in decided for it in family if it.problem and it.problem.reason == DIVERGENT)
    return [it.claim.part.facts.source.path for it in failed]


def _waiting_in(family: list[Decision]) -> int:
    waiting = [it for it in family if it.outcome is not SourceOutcome.UNCHANGED and not it.was_imported]
    uncovered = {it.claim.part.facts.source for it in waiting if not it.covered_by}
    return len(uncovered) or min(len(waiting), 1)
