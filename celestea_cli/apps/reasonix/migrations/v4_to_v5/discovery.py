"""Sort the sources into unchanged, excluded and undecided, and read the last kind with its relatives."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.desktop.ledger import read_ledger
from celestea_cli.apps.reasonix.formats.desktop.registry import Registry, read_registry
from celestea_cli.apps.reasonix.formats.folders import Layout, read_layout
from celestea_cli.apps.reasonix.formats.paths import file_key
from celestea_cli.apps.reasonix.formats.project_roots import root_of
from celestea_cli.apps.reasonix.formats.provenance import Origin, descends_from_recovery_copy, origin_of
from celestea_cli.apps.reasonix.formats.stores.store import SessionStore, open_store
from celestea_cli.apps.reasonix.formats.transcripts.meta import is_recovery_copy
from celestea_cli.apps.reasonix.layout import EVENT_LOG, FRAME_LOG, LINE_LOG, PROJECTS, sidecar
from celestea_cli.apps.reasonix.migrations.v4_to_v5.read_source import SourceFacts, read_facts
from celestea_cli.apps.reasonix.migrations.v4_to_v5.sources import Conversion, Row, Settled, Source, find_sources
from celestea_cli.common.folders import real_path
from celestea_cli.common.parallel import Progress, spread
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import UsageError

_SOURCE_WEIGHT = 64 << 10  # A source costs about as much as reading this many more bytes of one.


class Family(Struct):
    """The sources with one origin. Only these are ever compared with each other."""

    transcript: Source | None = None
    pair: Source | None = None
    stores: list[tuple[Source, Origin]] = []
    """The other stores, deepest first. The pair is among them too if it was converted from another member."""
    conversions: list[Conversion] = []

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(filter(None, (self.transcript, self.pair, *(source for source, _ in self.stores)))))


class PendingSources(Struct):
    unchanged: list[Row] = []
    excluded: list[Source] = []
    families: list[Family] = []


def pending_sources(home: Home, only: Sequence[Path] = ()) -> PendingSources:
    """Sort a home's sources by what they need. `only` narrows them to those at or below its paths, and relatives."""
    sources = find_sources(home.once(read_layout))
    settled = Settled(home.once(read_ledger), home.once(read_registry))
    result, pending = PendingSources(), list[Source]()
    accounted: set[Path] = set()
    for source in _narrowed(sources, only):
        if source.path in accounted:
            continue
        if rows := settled.rows(source):
            result.unchanged += rows
            accounted.update(row.path for row in rows)
        else:
            (result.excluded if _is_excluded(source) else pending).append(source)
    if pending:
        wanted = set(pending)
        result.families = [family for family in _families(sources) if not wanted.isdisjoint(family.sources)]
        reread = {source.path for family in result.families for source in family.sources}
        result.unchanged = [row for row in result.unchanged if row.path not in reread]
    return result


def read_families(home: Home, families: Sequence[Family], progress: Progress | None) -> dict[Path, SourceFacts]:
    tasks = [
        SourceFacts(
            source=source,
            root=None if source.base.is_global else root_of(home, source.base),
            is_compared=len(family.sources) > 1,
            conversions=family.conversions if source.is_transcript else (),
        )
        for family in families
        for source in family.sources
    ]
    by_path = {}
    for _, facts in spread(read_facts, tasks, [_weight(task.source) for task in tasks]):
        by_path[facts.source.path] = facts
        if progress:
            progress(len(by_path), len(tasks))
    return by_path


def _narrowed(sources: list[Source], only: Sequence[Path]) -> list[Source]:
    chosen: set[Source] = set()
    for path in only:
        real = Path(os.path.realpath(path))
        found = [it for it in sources if (own := real_path(it.path)).is_relative_to(real) or own == real.parent]
        if not found:
            raise UsageError(f"--only {path} names no session that could be migrated, nor a folder of some")
        chosen.update(found)
    return [source for source in sources if not only or source in chosen]


def _is_excluded(source: Source, store: SessionStore | None = None) -> bool:
    if source.is_transcript:
        return is_recovery_copy(source.path)
    return descends_from_recovery_copy(store or open_store(source.path))


def _families(sources: list[Source]) -> list[Family]:
    families: dict[str, Family] = defaultdict(Family)
    owners: dict[str, str] = {}
    """The transcript of each paired store, whose own relatives join that transcript's family."""
    stores = {source.path: open_store(source.path) for source in sources if not source.is_transcript}
    kept = {source.path: source for source in sources if not _is_excluded(source, stores.get(source.path))}
    origins = {path: origin_of(store) for path, store in stores.items() if path in kept}
    pairs: set[Path] = set()
    for source in (source for source in kept.values() if source.is_transcript):
        name = file_key(source.path)
        families[name].transcript = source
        if source.pair and source.pair in kept and not stores[source.pair].is_fork:
            families[name].pair = kept[source.pair]
            pairs.add(source.pair)
            if not origins[source.pair].is_transcript:
                owners[file_key(origins[source.pair].path)] = name
    for path, origin in origins.items():
        name = file_key(origin.path)
        family = families[owners.get(name, name)]
        if path not in pairs or (origin.depth and family.pair == kept[path]):
            family.stores.append((kept[path], origin))
    for family in families.values():
        family.stores.sort(key=lambda it: (-it[1].depth, it[0].path))
        family.conversions = [
            _conversion(stores[it.path], origin) for it, origin in family.stores if origin.is_transcript
        ]
    return list(families.values())


def _conversion(store: SessionStore, origin: Origin) -> Conversion:
    return Conversion(
        root=str(store.folder.parent),
        session_id=store.folder.name,
        head_id=origin.head,
        legacy_dir=str(origin.legacy_dir or ""),
        codec=store.manifest.codec,
        depth=origin.depth,
    )


def _weight(source: Source) -> int:
    path = source.path
    logs = (path, sidecar(path, EVENT_LOG)) if source.is_transcript else (path / FRAME_LOG, path / LINE_LOG)
    return _SOURCE_WEIGHT + sum(stamp.size for stamp in map(stamp_if_reachable, logs) if stamp)


def mappings_now(registry: Registry, layout: Layout, state: Path) -> dict[str, dict[str, Any]]:
    """Return the mappings, with those from the former place of the home under the keys that they would have here."""
    mappings = registry.table("sourceMappings")
    sources = {str(source.path) for source in (*layout.stores, *layout.transcripts)}
    moved = {}
    for key, mapping in mappings.items():
        path = str(mapping.get("path") or "")
        if path not in sources and not Path(path).is_relative_to(state):
            parts = Path(path).parts
            here = state.joinpath(*(parts[-4:] if parts[-4:-3] == (PROJECTS,) else parts[-2:]))
            if str(here) in sources:
                _, review, fingerprint = key.partition(keys.REVIEW)
                moved[keys.mapping_key(here, str(mapping.get("headId") or "")) + review + fingerprint] = mapping
    return moved | mappings
