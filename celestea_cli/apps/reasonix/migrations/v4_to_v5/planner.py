"""Decide each claim's outcome and target. Nothing here touches the disk."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.desktop.ledger import MigrationLedger
from celestea_cli.apps.reasonix.formats.desktop.registry import Registry
from celestea_cli.apps.reasonix.formats.digests import hash_of
from celestea_cli.apps.reasonix.formats.imports import Imports
from celestea_cli.apps.reasonix.formats.membership import unfinished_operations
from celestea_cli.apps.reasonix.formats.paths import is_session_id
from celestea_cli.apps.reasonix.migrations.v4_to_v5.claims import Claim, coverer_of, history_digests, name_of
from celestea_cli.apps.reasonix.migrations.v4_to_v5.occupants import Occupant, Occupants
from celestea_cli.apps.reasonix.migrations.v4_to_v5.read_source import Problem
from celestea_cli.apps.reasonix.migrations.v4_to_v5.sources import SourceOutcome
from celestea_cli.formats.loose import texts_in

NO_ROOT = "nothing tells which project its folder belongs to; name that project's root with --project ROOT"


class Decision(Struct, kw_only=True):
    claim: Claim
    outcome: SourceOutcome
    key: str
    """The key of the record to write: the claim's own or, for new work, a review key."""
    target: str = ""
    is_published: bool = False
    """Whether its target is to be created. One that an interrupted run left is only attached."""
    problem: Problem | None = None
    was_imported: bool = False
    """Whether a source that cannot be imported now, as when it is open in the app, has been as it is."""
    covered_by: Claim | None = None
    stranded: list[str] = []
    """Unfinished operations that published an earlier state of the source. They are finished as they are."""
    void: list[str] = []
    """Unfinished operations that have nothing to attach, or that this import replaces."""

    @property
    def suffix(self) -> str:
        """Return the ending that sets the keys of new work apart from those of the first import."""
        _, review, fingerprint = self.key.partition(keys.REVIEW)
        return review + fingerprint

    @property
    def operation_id(self) -> str:
        return f"import-{self.claim.part.mapping_key}{self.suffix}-{self.claim.part.facts.fingerprint}"

    def fail(self, problem: Problem) -> None:
        self.outcome, self.problem = SourceOutcome.FAILED, problem


class Planner:
    def __init__(
        self,
        ledger: MigrationLedger,
        registry: Registry,
        imports: Imports,
        present: Collection[str],
        occupants: Occupants,
    ) -> None:
        """Note the ids that are taken. `present` has the names in the v5 store."""
        self._ledger = ledger
        self._registry = registry
        self._imports = imports
        self._present = present
        self._occupants = occupants
        self._unfinished: dict[str, dict[str, str]] = defaultdict(dict)
        """The target of each import that was begun, by mapping key."""
        for name, operation in unfinished_operations(registry).items():
            ids = list(filter(is_session_id, texts_in(operation, "sessionIds")))
            if ids and operation.get("kind") == "import":
                self._unfinished[name.removeprefix("import-")[:64]][name] = ids[0]
        promised = [it for row in registry.table("pendingOperations").values() for it in texts_in(row, "sessionIds")]
        names = (*present, *registry.lifecycles, *registry.table("pendingCreates"), *promised)
        # Folded, since the file system may not tell letter case apart.
        self._taken = {name.casefold() for name in (*names, *ledger.targets)}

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
                decision.outcome = SourceOutcome.COVERED
                decision.target, decision.covered_by = holder.target, holder.claim
                if holder.problem:
                    reason = f"it waits for {name_of(holder.claim.content)}, which holds its history"
                    decision.fail(Problem(holder.problem.code, reason))
        for decision in decisions:
            self._clear_up(decision)
        return decisions

    def _recognise(self, claim: Claim) -> Decision:
        """Decide whether a claim is imported already, by its state then. A target may grow, so is never compared."""
        found = self._import_of(claim)
        if claim.problem:
            failed = SourceOutcome.FAILED
            return Decision(claim=claim, outcome=failed, key=claim.key, problem=claim.problem, was_imported=bool(found))
        review = keys.REVIEW + claim.content.facts.fingerprint
        if found:
            _, mark, fingerprint = found[0].partition(keys.REVIEW)
            key = claim.key + mark + fingerprint
            return Decision(claim=claim, outcome=SourceOutcome.UNCHANGED, key=key, target=found[1])
        for operation, target in self._begun(claim).items():
            if claim.content.facts.fingerprint in operation and self._registry.is_deleted(target):
                return Decision(claim=claim, outcome=SourceOutcome.UNCHANGED, key=claim.key, target=target)
        is_new_work = (
            bool(claim.receipts)
            or any(part.mapping_key in self._imports.mappings for part in claim.parts)
            or any(self._sound(it) and not self._holds(claim, name, it) for name, it in self._begun(claim).items())
        )
        key = claim.key + review if is_new_work else claim.key
        return Decision(claim=claim, outcome=SourceOutcome.IMPORTED, key=key)

    def _import_of(self, claim: Claim) -> tuple[str, str] | None:
        digests = history_digests(claim.content.history)
        receipts = [*claim.receipts, *(receipt for receipt in claim.adoptions if receipt.digest)]
        mapping_keys = [part.mapping_key for part in claim.parts]
        return self._imports.find(mapping_keys, receipts, claim.content.facts.fingerprint, lambda: digests)

    def _place(self, decision: Decision, group: Iterable[Decision]) -> None:
        claim = decision.claim
        for other in group:
            is_equal = other.claim.content.history.comparable == claim.content.history.comparable
            if other.outcome is SourceOutcome.UNCHANGED and is_equal and not other.claim.yields_to:
                decision.outcome = SourceOutcome.COVERED
                decision.target, decision.covered_by = other.target, other.claim
                return
        # A source whose calls were mended after its import has changed, but only into what its session holds.
        mapped = [row["sessionId"] for row in self._imports.mappings.get(claim.part.mapping_key, ())]
        for earlier in (*mapped, *(receipt.target for receipt in claim.receipts)):
            if self._sound(earlier) and self._occupants.holds(earlier, claim.content.history):
                decision.outcome, decision.target = SourceOutcome.COVERED, earlier
                return
        if claim.part.facts.root is None and not claim.part.facts.source.base.is_global:
            decision.fail(Problem("registry", NO_ROOT))
        elif (
            target := self._interrupted_target(decision)
            or self._occupants.adopt(claim.content)
            or self._free_target(decision)
        ):
            decision.target, decision.is_published = target, target not in self._present
            self._taken.add(target.casefold())
        else:
            decision.fail(Problem("target_conflict", "both of the ids that it could have belong to other sessions"))

    def _begun(self, claim: Claim) -> dict[str, str]:
        return {name: it for part in claim.parts for name, it in self._unfinished.get(part.mapping_key, {}).items()}

    def _sound(self, target: str) -> Occupant | None:
        is_there = target in self._present and not self._registry.is_deleted(target)
        return self._occupants.named(target) if is_there else None

    def _holds(self, claim: Claim, operation: str, target: str) -> bool:
        """Tell whether an operation published the source as it is now."""
        occupant, content = self._sound(target), claim.content
        return occupant is not None and (
            content.facts.fingerprint in operation or occupant.digest == content.history.target_digest
        )

    def _interrupted_target(self, decision: Decision) -> str | None:
        for operation, target in self._begun(decision.claim).items():
            is_unused = target not in self._present and target not in self._registry.lifecycles
            if is_unused or self._holds(decision.claim, operation, target):
                return target
        return None

    def _clear_up(self, decision: Decision) -> None:
        """Mark a claim's unfinished operations void or stranded. One with a damaged folder is left to the app."""
        is_import = decision.outcome is SourceOutcome.IMPORTED
        for operation, target in self._begun(decision.claim).items():
            if is_import and operation == decision.operation_id:
                continue
            if target not in self._present or (is_import and target == decision.target):
                decision.void.append(operation)
            elif self._sound(target):
                decision.stranded.append(operation)

    def _free_target(self, decision: Decision) -> str | None:
        history = decision.claim.content.history
        fallback = keys.collision_id(decision.key, history.digest)
        if self._registry.is_deleted(history.preferred_id):
            fallback = f"migr-{hash_of(decision.claim.part.mapping_key, history.preferred_id, history.digest)[:24]}"
        for target in filter(None, (history.preferred_id, fallback)):
            if target.casefold() not in self._taken or self._is_ours(target, decision, by_name=target == fallback):
                return target
        return None

    def _is_ours(self, target: str, decision: Decision, *, by_name: bool) -> bool:
        """Tell whether a session was published for this very source, unrecorded. Equal content is not enough."""
        content, record = decision.claim.content, self._ledger.records.get(decision.key, {})
        occupant = self._sound(target)
        if not occupant or occupant.digest != content.history.target_digest:
            return False
        ours, theirs = content.facts.provenance, occupant.provenance
        head = content.history.head or (ours.legacy_head_id if ours else "")
        same_origin = (
            ours is not None and theirs is not None and (ours.path, head) == (theirs.path, theirs.legacy_head_id)
        )
        was_pending = (record.get("targetSessionId"), record.get("contentDigest")) == (target, content.history.digest)
        return by_name or same_origin or (was_pending and record.get("errorCode") != "target_conflict")
