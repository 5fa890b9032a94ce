"""Decide each claim's outcome and target. Nothing here touches the disk."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from msgspec import Struct

from celestea_cli.apps.reasonix.canonical.payloads import Source as Provenance
from celestea_cli.apps.reasonix.desktop import keys
from celestea_cli.apps.reasonix.desktop.ledger import Ledger
from celestea_cli.apps.reasonix.desktop.registry import Registry
from celestea_cli.apps.reasonix.digests import hash_of
from celestea_cli.apps.reasonix.migrations.claims import Claim, coverer_of
from celestea_cli.apps.reasonix.migrations.examining import Problem
from celestea_cli.apps.reasonix.migrations.sources import Outcome
from celestea_cli.apps.reasonix.paths import is_session_id

NO_ROOT = "nothing tells which project its folder belongs to; name that project's root with --project ROOT"


class Occupant(Struct, frozen=True):
    """A sound session that is already in the v5 store."""

    digest: str
    provenance: Provenance | None


class Decision(Struct, kw_only=True):
    claim: Claim
    outcome: Outcome
    key: str
    """Of the record to write: the claim's own or, for new work, a review key."""
    target: str = ""
    is_published: bool = False
    """Its target is to be created. One that an interrupted run left is only attached."""
    problem: Problem | None = None
    covered_by: Claim | None = None

    @property
    def suffix(self) -> str:
        """What sets the keys of new work apart from those of the first import."""
        _, review, fingerprint = self.key.partition(keys.REVIEW)
        return review + fingerprint

    @property
    def operation_id(self) -> str:
        return f"import-{self.claim.part.mapping_key}{self.suffix}-{self.claim.part.reading.fingerprint}"

    def fail(self, problem: Problem) -> None:
        self.outcome, self.problem = Outcome.FAILED, problem


class Planner:
    def __init__(
        self, ledger: Ledger, registry: Registry, present: Collection[str], occupant: Callable[[str], Occupant | None]
    ) -> None:
        """`present` has the names in the v5 store, and `occupant` reads one of them."""
        self._ledger = ledger
        self._lifecycles = registry.lifecycles
        self._mappings = registry.table("sourceMappings")
        self._operations = registry.table("pendingOperations")
        self._present = present
        self._occupant = occupant
        promised = [*registry.table("pendingCreates"), *(it for row in self._operations.values() for it in _ids(row))]
        adopted = [receipt.target for receipts in ledger.receipts.values() for receipt in receipts]
        # Folded, since the file system may not tell letter case apart.
        self._taken = {name.casefold() for name in (*present, *registry.lifecycles, *promised, *adopted)}

    def decide(self, group: list[Claim]) -> list[Decision]:
        decisions = [self._recognise(claim) for claim in group]
        undecided = [decision for decision in decisions if not decision.target and not decision.problem]
        by_key = {decision.claim.key: decision for decision in decisions}
        for decision in undecided:
            if coverer_of(decision.claim, group) is decision.claim:
                self._place(decision, decisions)
        for decision in undecided:
            holder = by_key[coverer_of(decision.claim, group).key]
            if holder is not decision:
                decision.outcome, decision.target, decision.covered_by = Outcome.COVERED, holder.target, holder.claim
                if holder.problem:
                    decision.fail(holder.problem)
        return decisions

    def _recognise(self, claim: Claim) -> Decision:
        """By what the source was when it was imported. Its target may have grown since, and is never compared."""
        if claim.problem:
            return Decision(claim=claim, outcome=Outcome.FAILED, key=claim.key, problem=claim.problem)
        history, reading = claim.content.history, claim.content.reading
        digests = {history.digest, history.older_digest} - {""}
        for receipt in (*claim.receipts, *claim.adoptions):
            if receipt.digest in digests or (not receipt.digest and receipt in claim.receipts):
                key = receipt.key if receipt.key.startswith(claim.key) else claim.key
                return Decision(claim=claim, outcome=Outcome.UNCHANGED, key=key, target=receipt.target)
        review = keys.REVIEW + reading.fingerprint
        for suffix in ("", review):
            mapping = self._mappings.get(claim.content.mapping_key + suffix, {})
            record = self._ledger.records.get(claim.key + suffix, {})
            was_read = record.get("contentDigest") in digests and record.get("targetSessionId") == mapping.get(
                "sessionId"
            )
            if mapping and (mapping["fingerprint"] == reading.fingerprint or was_read):
                return Decision(
                    claim=claim, outcome=Outcome.UNCHANGED, key=claim.key + suffix, target=mapping["sessionId"]
                )
        is_new_work = bool(claim.receipts) or claim.part.mapping_key in self._mappings
        return Decision(claim=claim, outcome=Outcome.IMPORTED, key=claim.key + review * is_new_work)

    def _place(self, decision: Decision, group: Iterable[Decision]) -> None:
        claim = decision.claim
        for other in group:
            is_equal = other.claim.content.history.comparable == claim.content.history.comparable
            if other.outcome is Outcome.UNCHANGED and is_equal and not other.claim.yields_to:
                decision.outcome, decision.target, decision.covered_by = Outcome.COVERED, other.target, other.claim
                return
        if claim.part.reading.root is None and not claim.part.reading.source.base.is_global:
            decision.fail(Problem("registry", NO_ROOT))
        elif target := self._interrupted_target(decision) or self._free_target(decision):
            decision.target, decision.is_published = target, target not in self._present
            self._taken.add(target.casefold())
        else:
            decision.fail(Problem("target_conflict", "both of the ids that it could have belong to other sessions"))

    def _interrupted_target(self, decision: Decision) -> str | None:
        operation = self._operations.get(decision.operation_id, {})
        target = next(filter(is_session_id, _ids(operation)), None)
        if target is None or operation.get("phase") == "committed" or self._lifecycles.get(target) == "deleted":
            return None
        return target if target not in self._present or self._occupant(target) else None

    def _free_target(self, decision: Decision) -> str | None:
        history = decision.claim.content.history
        fallback = keys.collision_id(decision.key, history.digest)
        if self._lifecycles.get(history.preferred_id) == "deleted":
            fallback = f"migr-{hash_of(decision.claim.part.mapping_key, history.preferred_id, history.digest)[:24]}"
        for target in filter(None, (history.preferred_id, fallback)):
            if target.casefold() not in self._taken or self._is_ours(target, decision, by_name=target == fallback):
                return target
        return None

    def _is_ours(self, target: str, decision: Decision, *, by_name: bool) -> bool:
        """Published for this very source, but never recorded. Equal content alone is not enough."""
        content, record = decision.claim.content, self._ledger.records.get(decision.key, {})
        occupant = self._occupant(target) if target in self._present else None
        if not occupant or occupant.digest != content.history.digest or self._lifecycles.get(target) == "deleted":
            return False
        ours, theirs = content.reading.provenance, occupant.provenance
        head = content.history.head or (ours.legacy_head_id if ours else "")
        same_origin = (
            ours is not None and theirs is not None and (ours.path, head) == (theirs.path, theirs.legacy_head_id)
        )
        was_pending = (record.get("targetSessionId"), record.get("contentDigest")) == (target, occupant.digest)
        return by_name or same_origin or (was_pending and record.get("errorCode") != "target_conflict")


def _ids(operation: dict[str, Any]) -> list[str]:
    ids = operation.get("sessionIds")
    return [it for it in ids if isinstance(it, str)] if isinstance(ids, list) else []
