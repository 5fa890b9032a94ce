"""Record outcomes in the ledger, keeping every field that we do not know."""

import json
from collections import defaultdict
from typing import Any

import msgspec

from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.desktop.ledger import RECEIPT_FIELDS, VERSION, MigrationLedger, Receipt
from celestea_cli.apps.reasonix.formats.desktop.registry_edits import rewrite
from celestea_cli.apps.reasonix.migrations.v4_to_v5.claims import earlier_adoptions, primary_head, selected
from celestea_cli.apps.reasonix.migrations.v4_to_v5.planner import Decision
from celestea_cli.apps.reasonix.migrations.v4_to_v5.read_source import Problem, SourceFacts
from celestea_cli.apps.reasonix.migrations.v4_to_v5.sources import SourceOutcome
from celestea_cli.formats.json_edits import encode
from celestea_cli.model.plan import Plan


class LedgerEditor:
    def __init__(self, ledger: MigrationLedger) -> None:
        self._ledger = ledger
        self._records = {key: dict(record) for key, record in ledger.records.items()}
        self._paired_heads: dict[str, str] = {}
        """The head that was paired, by source key. The app pairs the one that the ledger calls selected."""
        self._unfinished: dict[str, list[str]] = defaultdict(list)
        """The keys of failed and pending records, review keys included, by source key."""
        for key in ledger.unfinished:
            self._unfinished[key.partition(keys.REVIEW)[0]].append(key)

    def begin(self, decision: Decision) -> None:
        """Record an import as pending, which promises its id where the registry is too old to hold an operation."""
        record = self._leave_completion(decision.key)
        digest = decision.claim.content.history.digest
        record |= {"status": "pending", "targetSessionId": decision.target, "contentDigest": digest}
        _set(record, errorCode=None)

    def complete(self, decision: Decision, revision: str) -> None:
        claim = decision.claim
        self._withdraw_failures(claim.key)
        if claim.partner:
            self._withdraw_failures(claim.partner.facts.source.key)
            self._paired_heads[claim.part.facts.source.key] = claim.part.history.head
        self._record(claim.key)  # The records of new work are found through this one.
        record = self._record(decision.key)
        # Where the app's digest differs from ours and the fingerprint matched, the app's own must stay.
        is_known = decision.outcome is SourceOutcome.UNCHANGED and record["targetSessionId"] == decision.target
        digest = (is_known and record.get("contentDigest")) or decision.claim.content.history.digest
        record |= {"status": "completed", "targetSessionId": decision.target, "contentDigest": digest}
        _set(record, sourceRevision=revision, errorCode=None, previousCompletion=None)
        self._count_attempt(record, decision)

    def fail(self, decision: Decision, problem: Problem) -> None:
        facts = decision.claim.part.facts
        if facts.problem and decision.key != facts.source.key and decision.key not in self._records:
            return  # A head gets no record before it is listed: it may be retired by then.
        record = self._leave_completion(decision.key)
        record |= {"status": "failed", "targetSessionId": decision.target or record["targetSessionId"]}
        _set(record, errorCode=problem.code)
        if decision.target:
            record["contentDigest"] = decision.claim.content.history.digest
        self._count_attempt(record, decision)

    def list_heads(self, transcript: SourceFacts, revision: str) -> None:
        source, primary = transcript.source, primary_head(transcript, self._ledger)
        adoption = next(iter(earlier_adoptions(transcript, self._ledger)), None)
        record, heads = self._record(source.key), [history.head for history in transcript.histories]
        # No later run visits the record of a retired head, or the one that the primary head had before it was chosen.
        former = [keys.transcript_key(source.path, head) for head in (primary, *(record.get("legacyHeads") or ()))]
        for key in {source.key, *former} - {source.key_of(head, primary) for head in heads}:
            self._withdraw_failures(key)
        _set(
            record,
            legacyHeads=sorted(heads, key=lambda head: head != primary),
            legacyPrimaryHead=record.get("legacyPrimaryHead") or primary,
            legacySelectedHead=self._paired_heads.get(source.key, selected(transcript).head),
            legacyHeadsRevision=revision,
            legacyAdoption=record.get("legacyAdoption") or (adoption and _fields_of(adoption)),
            legacyConversions=_merged(
                record.get("legacyConversions"), msgspec.to_builtins(list(transcript.conversions))
            ),
        )

    def plan(self) -> Plan:
        """Return the plan that writes the ledger, which is empty if nothing differs."""
        ledger = self._ledger
        if self._records == ledger.records:
            return Plan()
        fields = ledger.document.fields | {"records": self._records, "version": VERSION}
        text = encode(json.loads(json.dumps(fields, sort_keys=True)), indent=2)
        return rewrite(ledger.path, ledger.stamp, text, "record each source's outcome")

    def _record(self, key: str) -> dict[str, Any]:
        record = self._records.setdefault(key, {})
        record |= {"sourceKey": key, "targetSessionId": "", "status": "", "attempts": 0} | record
        return record

    def _leave_completion(self, key: str) -> dict[str, Any]:
        record = self._record(key)
        if record["status"] == "completed":
            record["previousCompletion"] = {name: record[name] for name in RECEIPT_FIELDS if record.get(name)}
        _set(record, sourceRevision=None)
        return record

    def _withdraw_failures(self, source_key: str) -> None:
        """Clear a source's failed attempts. A success may go under another key, and leave them failed for ever."""
        for key in self._unfinished.pop(source_key, ()):
            record = self._records[key]
            earlier = record.pop("previousCompletion", None) or {}
            record["status"] = "completed" if earlier.get("targetSessionId") else ""
            _set(record, errorCode=None)
            if record["status"]:
                _set(record, **{name: earlier.get(name) for name in RECEIPT_FIELDS})

    @staticmethod
    def _count_attempt(record: dict[str, Any], decision: Decision) -> None:
        if decision.outcome is SourceOutcome.IMPORTED or decision.is_published:
            record["attempts"] = (record["attempts"] if type(record["attempts"]) is int else 0) + 1


def _set(record: dict[str, Any], **values: Any) -> None:
    """Set fields of a record. An empty value is left out, as the app leaves it."""
    for name, value in values.items():
        if value:
            record[name] = value
        else:
            record.pop(name, None)


def _fields_of(receipt: Receipt) -> dict[str, str]:
    values = zip(RECEIPT_FIELDS, (receipt.target, receipt.digest, receipt.revision), strict=True)
    return {name: value for name, value in values if value}


def _merged(old: Any, conversions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    known = [row for row in old if isinstance(row, dict)] if isinstance(old, list) else []
    return [
        next((row for row in known if all(row.get(key) == new[key] for key in ("root", "sessionId"))), {}) | new
        for new in conversions
    ]
