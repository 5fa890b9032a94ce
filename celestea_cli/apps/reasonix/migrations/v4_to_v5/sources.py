"""List the sources to migrate, and tell from `stat` alone which are unchanged."""

import os
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.desktop.ledger import MigrationLedger, Receipt
from celestea_cli.apps.reasonix.formats.desktop.registry import Registry
from celestea_cli.apps.reasonix.formats.folders import Base, Layout
from celestea_cli.apps.reasonix.formats.paths import root_key
from celestea_cli.apps.reasonix.layout import EVENT_LOG, LINE_LOG, OWN_FILES, STAMPED, pairs_of, sidecar, stem_of


class SourceOutcome(StrEnum):
    IMPORTED = "imported"
    UNCHANGED = "unchanged"
    COVERED = "covered"
    """Another source's session holds all of its history."""
    EXCLUDED = "excluded"
    FAILED = "failed"


class Row(Struct, frozen=True):
    """What became of one store, transcript or head."""

    path: Path
    head: str | None
    format: str
    outcome: SourceOutcome
    target: str | None = None
    reason: str | None = None
    title: str | None = None
    """The conversation's title. An unchanged source is not read, so has only the one that the registry keeps."""


class Source(Struct, frozen=True):
    path: Path
    base: Base
    is_transcript: bool
    key: str
    """The source's key in the ledger. A transcript's is also that of its primary head."""
    pair: Path | None = None
    """The store beside a transcript that bears its name."""

    def key_of(self, head: str, primary: str) -> str:
        return self.key if head == primary else keys.transcript_key(self.path, head)


class Conversion(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """A store that descends from a transcript, as the ledger notes it."""

    root: str
    session_id: str
    head_id: str = ""
    legacy_dir: str = ""
    codec: str
    depth: int


def find_sources(layout: Layout) -> list[Source]:
    stores = {store.path for store in layout.stores}
    key_of_root = cache(root_key)  # Resolving a path costs more than all its stats.
    sources = []
    for transcript in layout.transcripts:
        pair = next((folder for folder in pairs_of(transcript.path) if folder in stores), None)
        sources.append(Source(transcript.path, transcript.base, True, keys.transcript_key(transcript.path), pair))
    sources += [Source(it.path, it.base, False, keys.store_key(it.path, key_of_root)) for it in layout.stores]
    return list({source.key: source for source in reversed(sources)}.values())[::-1]  # Symlinks may lead to one twice.


def revision_of(source: Source, conversions: Sequence[Conversion] = ()) -> str:
    """Return a stamp of all the files that a source's import depends on. Raises OSError."""
    if not source.is_transcript:
        return keys.revision(_store_files(str(source.path)))
    stem = stem_of(source.path)
    paths = [f"{source.path.parent}{os.sep}{stem}{ending}" for ending in STAMPED]
    for folder in (*map(str, pairs_of(source.path)), *(os.path.join(it.root, it.session_id) for it in conversions)):
        paths += _store_files(folder)
    for folder in filter(None, (conversion.legacy_dir for conversion in conversions)):
        paths += [f"{folder}{os.sep}{stem}{ending}" for ending in STAMPED]
    return keys.revision(paths)


class Settled:
    """The sources that the ledger shows to be unchanged, and that need no reading."""

    def __init__(self, ledger: MigrationLedger, registry: Registry) -> None:
        self._ledger = ledger
        self._members = registry.members if registry.version > 1 else {}
        self._mapped = {mapping.get("sessionId") for mapping in registry.table("sourceMappings").values()}

    def rows(self, source: Source) -> list[Row] | None:
        """Return the report's rows for an unchanged source, or None if it has to be read."""
        with suppress(OSError, ValueError):
            if source.key in self._ledger.records:
                return self._transcript(source) if source.is_transcript else self._store(source)
        return None

    def _store(self, source: Source) -> list[Row] | None:
        receipt = self._receipt(source.key, revision_of(source))
        if not receipt:
            return None
        return [Row(source.path, None, store_format(source.path), SourceOutcome.UNCHANGED, receipt.target)]

    def _transcript(self, source: Source) -> list[Row] | None:
        record = self._ledger.records[source.key]
        stamp = revision_of(source, msgspec.convert(record.get("legacyConversions") or [], list[Conversion]))
        heads = msgspec.convert(record.get("legacyHeads") or [], list[str])
        primary = record.get("legacyPrimaryHead") or ""
        if not heads or record.get("legacyHeadsRevision") != stamp:
            return None
        has_log = os.path.isfile(sidecar(source.path, EVENT_LOG))
        rows = []
        for head in heads:
            if not (receipt := self._receipt(source.key_of(head, primary), stamp)):
                return None
            form = "schema-2" if head else "schema-1" if has_log else "jsonl"
            rows.append(Row(source.path, head or None, form, SourceOutcome.UNCHANGED, receipt.target))
            if source.pair and head == (record.get("legacySelectedHead") or ""):
                own = self._ledger.receipts.get(keys.store_key(source.pair), [receipt])[-1]
                rows.append(Row(source.pair, None, store_format(source.pair), SourceOutcome.UNCHANGED, own.target))
        return rows

    def _receipt(self, key: str, stamp: str) -> Receipt | None:
        for receipt in self._ledger.receipts.get(key, ()):
            needs_mapping = receipt.target in self._members and receipt.target not in self._mapped
            if receipt.is_current and receipt.revision == stamp and not needs_mapping:
                return receipt
        return None


def store_format(folder: Path) -> str:
    return "v3" if os.access(f"{folder}/{LINE_LOG}", os.F_OK) else "v4"


def _store_files(folder: str) -> list[str]:
    return [f"{folder}{os.sep}{name}" for name in OWN_FILES]
