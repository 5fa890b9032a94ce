"""Read the migration ledger: which older sessions were imported into v5, and as what."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.desktop.keys import REVIEW
from celestea_cli.apps.reasonix.formats.desktop.validity import first_refusal, misshapen
from celestea_cli.apps.reasonix.layout import ledger_path
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.loose import objects_by_key, text_in
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import Home
from celestea_cli.model.stamp import Stamp

VERSION = 1
RECEIPT_FIELDS = ("targetSessionId", "contentDigest", "sourceRevision")


class Receipt(Struct, frozen=True):
    """The proof of a finished import."""

    key: str
    target: str
    digest: str
    """The digest of the source as it was then, never of the target."""
    revision: str
    is_current: bool = True
    """Whether it is the record's latest word. A later failure pushes it into `previousCompletion`."""


class MigrationLedger(Struct, frozen=True):
    path: Path
    stamp: Stamp | None
    document: Document
    records: dict[str, dict[str, Any]]
    receipts: dict[str, list[Receipt]]
    """The receipts by source key: the first import's, then those of later work."""

    @property
    def targets(self) -> dict[str, str]:
        """Return the key of a receipt for each session that was imported."""
        return {receipt.target: receipt.key for receipts in self.receipts.values() for receipt in receipts}

    @property
    def unfinished(self) -> dict[str, dict[str, Any]]:
        return {key: row for key, row in self.records.items() if row.get("status") in ("failed", "pending")}

    @property
    def refusal(self) -> str | None:
        """Return why the app would refuse the ledger and import nothing, or None."""
        return first_refusal(self.document, self._faults())

    def _faults(self) -> Iterator[str]:
        version = self.document.fields.get("version", VERSION)
        if type(version) is int and version > VERSION:
            yield f"it is of version {version}, from a newer app"
        if isinstance(version, float):
            yield "`version` is not written as a whole number"
        yield from (reason for _, reason in misshapen("reasonix.migration-ledger", self.document))


def read_ledger(home: Home) -> MigrationLedger:
    """Read the migration ledger; a missing one is empty. Call it as `home.once(read_ledger)`."""
    path = ledger_path(home)
    stamp, document = stamp_if_reachable(path), read_document(path)
    records = objects_by_key(document.fields.get("records"))
    receipts: dict[str, list[Receipt]] = defaultdict(list)
    for key in sorted(records):
        is_current = records[key].get("status") == "completed"
        fields = records[key] if is_current else records[key].get("previousCompletion")
        if receipt := receipt_in(key, fields, is_current):
            receipts[key.partition(REVIEW)[0]].append(receipt)
    return MigrationLedger(path, stamp, document, records, dict(receipts))


def receipt_in(key: str, fields: Any, is_current: bool = True) -> Receipt | None:
    if not isinstance(fields, dict):
        return None
    target, digest, revision = (text_in(fields, name) for name in RECEIPT_FIELDS)
    return Receipt(key, target, digest, revision, is_current) if target else None
