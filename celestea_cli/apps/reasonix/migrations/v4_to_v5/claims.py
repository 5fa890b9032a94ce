"""Turn a family's sources into claims to a session, in groups whose histories may cover each other.

docs/reasonix-upgrade.md defines the terms and tabulates the cases.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.desktop.ledger import MigrationLedger, Receipt, receipt_in
from celestea_cli.apps.reasonix.formats.digests import is_prefix
from celestea_cli.apps.reasonix.formats.provenance import Origin
from celestea_cli.apps.reasonix.formats.transcripts.dag import MAIN
from celestea_cli.apps.reasonix.migrations.v4_to_v5.discovery import Family
from celestea_cli.apps.reasonix.migrations.v4_to_v5.read_source import History, Problem, SourceFacts
from celestea_cli.common.words import counted
from celestea_cli.model.advice import Command

DIVERGENT = (
    "the transcript and the store of its name hold different histories; "
    + Command("sessions rescue", "PATH")
    + " makes either one a session of its own; "
    "then move that one out of the home, and the other is imported"
)


class ClaimPart(Struct, frozen=True):
    """A store, a transcript or one head: one row of the report."""

    facts: SourceFacts
    history: History
    mapping_key: str


class Claim(Struct, frozen=True, kw_only=True):
    """A bid for a session, which one record of the ledger stands for."""

    key: str
    part: ClaimPart
    content: ClaimPart
    """The part whose history the session gets. For a transcript, that may be its paired store."""
    partner: ClaimPart | None = None
    """The paired store, where it has no record of its own."""
    alias: ClaimPart | None = None
    """The store again, as the app maps it: under the head that it descends from."""
    receipts: list[Receipt]
    """The claim's own receipts. With any, a different history is new work."""
    adoptions: list[Receipt] = []
    """Others' receipts, which count only if their digest is its own."""
    problem: Problem | None = None
    remark: str | None = None
    yields_to: ClaimPart | None = None
    """The finished v4 store that wins over this transcript, whatever it holds."""

    @property
    def parts(self) -> list[ClaimPart]:
        """Return the parts that each get a mapping."""
        return [part for part in (self.part, self.partner, self.alias) if part]


def primary_head(transcript: SourceFacts, ledger: MigrationLedger) -> str:
    """Return the head that owns the transcript's plain key: the selected one when its heads were first listed."""
    recorded = ledger.records.get(transcript.source.key, {}).get("legacyPrimaryHead")
    is_usable = recorded and isinstance(recorded, str) and transcript.histories[0].head
    return str(recorded) if is_usable else selected(transcript).head


def selected(transcript: SourceFacts) -> History:
    return next(history for history in transcript.histories if history.is_selected)


def earlier_adoptions(transcript: SourceFacts, ledger: MigrationLedger) -> list[Receipt]:
    """Return a transcript's receipts from before its heads were told apart, oldest first."""
    key = transcript.source.key
    record = ledger.records.get(key, {})
    is_listed = record.get("legacyPrimaryHead") if transcript.histories[0].head else record.get("legacyHeads")
    kept = receipt_in(key, record.get("legacyAdoption"))
    return ([kept] if kept else []) + ([] if is_listed else ledger.receipts.get(key, []))


def groups_of(family: Family, by_path: Mapping[Path, SourceFacts], ledger: MigrationLedger) -> dict[str, list[Claim]]:
    """Return a family's claims, in one group for each head. Of two equal histories in a group the first is kept."""
    transcript = by_path[family.transcript.path] if family.transcript else None
    groups: dict[str, list[Claim]] = defaultdict(list)
    for source, origin in family.stores:
        head = _head_of_store(origin, transcript)
        groups[head].append(_store_claim(by_path[source.path], ledger, head))
    if transcript:
        claims = list(_head_claims(transcript, ledger))
        pair = by_path[family.pair.path] if family.pair else None
        for claim in claims:
            head = claim.part.history.head
            group = groups[head]
            if not pair or head != _head_of_pair(pair, transcript, claims):
                group.append(claim)
                continue
            store = _store_claim(pair, ledger, head)
            if any(source == family.pair for source, _ in family.stores):  # A conversion has its claim already.
                group.append(_beside(claim, store) if any(it.key == store.key for it in group) else claim)
            elif group or _is_unmappable(claim, store):
                groups[head] = [store, *group, _beside(claim, store)]
            else:
                group.append(_paired(claim, store))
    for twin in family.twins:
        for head, group in groups_of(twin, by_path, ledger).items():
            groups[head] += group
    return groups


def _head_of_store(origin: Origin, transcript: SourceFacts | None) -> str:
    if origin.head or not transcript:
        return origin.head
    # A transcript that has become a DAG since its conversion carries on in its first head.
    has_main = any(history.head == MAIN for history in transcript.histories)
    return MAIN if origin.is_transcript and has_main else selected(transcript).head


def _beside(head: Claim, pair: Claim) -> Claim:
    """Return the claim of a head whose pair has a claim of its own."""
    return _yielding(head, pair) if pair.part.facts.is_native and not _is_unmappable(head, pair) else head


def _is_unmappable(head: Claim, pair: Claim) -> bool:
    """Tell whether a finished v4 pair must do without its transcript, which cannot be opened and so not mapped."""
    return pair.part.facts.is_native and not head.part.facts.fingerprint


def _head_of_pair(pair: SourceFacts, transcript: SourceFacts, heads: list[Claim]) -> str:
    """Return the head that a pair goes with: the one that it was imported for, or else the selected one."""
    adopted = {receipt.digest: claim.part.history.head for claim in heads for receipt in claim.receipts}
    return adopted.get(pair.histories[0].digest) or selected(transcript).head


def coverer_of(claim: Claim, group: list[Claim]) -> Claim:
    """Return the claim whose session will hold this one's history, which may be itself."""
    rivals = [other for other in group if not other.yields_to and (not other.problem or _is_held_up(other))]
    own = (claim.yields_to or claim.content).history.comparable
    holders = [other for other in rivals if is_prefix(own, other.content.history.comparable)]
    return max(holders, key=lambda other: (len(other.content.history.comparable), not other.problem), default=claim)


def _is_held_up(claim: Claim) -> bool:
    """Tell whether a claim is sound but open in the app. What it covers must wait, or would be in two sessions."""
    return bool(claim.problem and claim.problem.code == "source_read" and claim.content.history.digest)


def _store_claim(facts: SourceFacts, ledger: MigrationLedger, head: str) -> Claim:
    source, history = facts.source, facts.histories[0]
    part = ClaimPart(facts, history, keys.mapping_key(source.path))
    return Claim(
        key=source.key,
        part=part,
        content=part,
        alias=ClaimPart(facts, replace(history, head=head), keys.mapping_key(source.path, head)) if head else None,
        receipts=ledger.receipts.get(source.key, []),
        problem=facts.problem,
        remark=facts.warning,
    )


def _head_claims(facts: SourceFacts, ledger: MigrationLedger) -> Iterator[Claim]:
    source, primary, adoptions = facts.source, primary_head(facts, ledger), earlier_adoptions(facts, ledger)
    known = {digest for history in facts.histories for digest in history_digests(history)}
    for history in facts.histories:
        part = ClaimPart(facts, history, keys.mapping_key(source.path, history.head))
        key = source.key_of(history.head, primary)
        # A receipt from before the heads were told apart may be for another head than the one that now has its key.
        foreign = {adoption.digest for adoption in adoptions} & (known - history_digests(history))
        yield Claim(
            key=key,
            part=part,
            content=part,
            receipts=[receipt for receipt in ledger.receipts.get(key, ()) if receipt.digest not in foreign],
            adoptions=adoptions,
            problem=facts.problem,
            remark=facts.warning,
        )


def history_digests(history: History) -> set[str]:
    """Return each digest under which the migration ledger may have recorded this history."""
    return {history.digest, history.older_digest} - {""}


def _paired(transcript: Claim, store: Claim) -> Claim:
    """Join the claims of a transcript and its pair into one, which gives one session or fails."""
    claim = replace(transcript, partner=store.part, receipts=transcript.receipts + store.receipts)
    ours, theirs = transcript.part.history.comparable, store.part.history.comparable
    problem = store.problem and Problem(
        "paired_read", f"the store {store.part.facts.source.path}: " + store.problem.reason
    )
    if store.part.facts.is_native:
        yielding = _yielding(transcript, store)
        return replace(claim, content=store.part, problem=problem or yielding.problem, remark=yielding.remark)
    if transcript.problem or not store.part.facts.has_conversation:
        return claim
    if problem or is_prefix(ours, theirs):
        return replace(claim, content=store.part, problem=problem, remark=store.remark)
    if is_prefix(theirs, ours):
        return claim
    return replace(claim, problem=Problem("legacy_import", DIVERGENT))


def _yielding(transcript: Claim, store: Claim) -> Claim:
    missing = (Counter(transcript.part.history.questions) - Counter(store.part.history.questions)).total()
    remark = transcript.problem and "the transcript was not needed (" + transcript.problem.reason + ")"
    if missing and not store.problem:
        rescue = keeping_hint(transcript.part.facts.source.path)
        remark = f"only the transcript holds {counted(missing, 'turn')}; " + rescue
    problem = transcript.problem if _is_held_up(transcript) else store.problem
    return replace(transcript, yields_to=store.part, problem=problem, remark=remark)


def name_of(part: ClaimPart) -> str:
    path = part.facts.source.path
    return f"{path.parent.name}/{path.name}" + (f"#{part.history.head}" if part.history.head else "")


def keeping_hint(path: Path) -> str:
    return "to keep that too, run " + Command("sessions rescue", path)
