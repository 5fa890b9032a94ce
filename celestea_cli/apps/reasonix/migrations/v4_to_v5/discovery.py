"""Sort the sources into unchanged, excluded and undecided, and read the last kind with its relatives."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.desktop.ledger import read_ledger
from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.apps.reasonix.formats.folders import read_layout
from celestea_cli.apps.reasonix.formats.paths import file_key, is_absolute, slug_of, usable_path
from celestea_cli.apps.reasonix.formats.project_roots import root_of
from celestea_cli.apps.reasonix.formats.provenance import Origin, is_of_recovery, origin_of
from celestea_cli.apps.reasonix.formats.stores.store import SessionStore, open_store
from celestea_cli.apps.reasonix.formats.transcripts.meta import read_meta
from celestea_cli.apps.reasonix.layout import EVENT_LOG, FRAME_LOG, LINE_LOG, sidecar
from celestea_cli.apps.reasonix.migrations.v4_to_v5.read_source import SourceFacts, read_facts
from celestea_cli.apps.reasonix.migrations.v4_to_v5.sources import Conversion, Row, Settled, Source, find_sources
from celestea_cli.apps.reasonix.sessions.keepers import is_superseded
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
    twins: list["Family"] = []
    """The families of transcripts of the same name in other folders, which may be copies of this one."""

    @property
    def sources(self) -> list[Source]:
        own = filter(None, (self.transcript, self.pair, *(source for source, _ in self.stores)))
        return list(dict.fromkeys([*own, *(source for twin in self.twins for source in twin.sources)]))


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
            (result.excluded if _is_excluded(home, source) else pending).append(source)
    if pending:
        wanted = set(pending)
        result.families = [family for family in _families(home, sources) if not wanted.isdisjoint(family.sources)]
        reread = {source.path for family in result.families for source in family.sources}
        result.unchanged = [row for row in result.unchanged if row.path not in reread]
    return result


def read_families(
    home: Home, families: Sequence[Family], progress: Progress | None, jobs: int | None
) -> dict[Path, SourceFacts]:
    tasks = [
        SourceFacts(
            source=source,
            root=_root(home, source, family),
            is_compared=len(family.sources) > 1,
            conversions=next((it.conversions for it in (family, *family.twins) if it.transcript == source), ()),
        )
        for family in families
        for source in family.sources
    ]
    by_path = {}
    for _, facts in spread(read_facts, tasks, [_weight(task.source) for task in tasks], jobs):
        by_path[facts.source.path] = facts
        if progress:
            progress(len(by_path), len(tasks))
    return by_path


def _root(home: Home, source: Source, family: Family) -> str | None:
    """Return a source's project. A stray transcript that the app has copied to its project belongs there too."""
    if source.is_transcript:
        meta = read_meta(source.path)
        named, early = usable_path(meta.text("workspace_root")), usable_path(meta.plain.get("workspace"))
        if source.base.is_global and early and is_absolute(early) and named in (None, early):
            return early  # Releases before 1.0 kept every project's sessions together.
        for copy in family.sources:
            if named and copy.base != source.base and slug_of(named) == copy.base.path.name:
                return root_of(home, copy.base)
    return root_of(home, source.base)


def _narrowed(sources: list[Source], only: Sequence[Path]) -> list[Source]:
    chosen: set[Source] = set()
    for path in only:
        real = Path(os.path.realpath(path))
        found = [it for it in sources if (own := real_path(it.path)).is_relative_to(real) or own == real.parent]
        if not found:
            raise UsageError(f"--only {path} names no session that could be migrated, nor a folder of some")
        chosen.update(found)
    return [source for source in sources if not only or source in chosen]


def _is_excluded(home: Home, source: Source) -> bool:
    return is_superseded(home, source.path) or is_of_recovery(source.path)


def _families(home: Home, sources: list[Source]) -> list[Family]:
    families: dict[str, Family] = defaultdict(Family)
    owners: dict[str, str] = {}
    """The transcript of each paired store, whose own relatives join that transcript's family."""
    kept = {source.path: source for source in sources if not _is_excluded(home, source)}
    stores = {path: open_store(path) for path, source in kept.items() if not source.is_transcript}
    origins = {path: origin_of(store) for path, store in stores.items()}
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
    return _with_twins_joined(families)


def _with_twins_joined(families: dict[str, Family]) -> list[Family]:
    by_name: dict[str, Family] = {}
    # A project's copy comes first, and so is the one that is kept.
    for key, family in sorted(families.items(), key=lambda it: it[1].sources[0].base.is_global):
        if family.transcript and (first := by_name.setdefault(family.transcript.path.name, family)) is not family:
            first.twins.append(families.pop(key))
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
