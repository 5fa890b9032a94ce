"""A family's sources as claims to a session, in groups whose histories may cover each other."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.reasonix.desktop import keys
from celestea_cli.apps.reasonix.desktop.ledger import Ledger, Receipt, receipt_in
from celestea_cli.apps.reasonix.digests import is_prefix
from celestea_cli.apps.reasonix.migrations.examining import History, Problem, Reading
from celestea_cli.apps.reasonix.migrations.survey import Family
from celestea_cli.model.words import counted


_DIVERGENT = (
    "the transcript and the store of its name hold different histories; "
    "`celestea sessions rescue PATH` makes either one a session of its own"
)


class Part(Struct, frozen=True):
    """A store, a transcript or one head: one row of the report."""

    reading: Reading
    history: History
    mapping_key: str


class Claim(Struct, frozen=True, kw_only=True):
    """What one record of the ledger stands for."""

    key: str
    part: Part
    content: Part
    """Whose history it is. For a transcript, that may be its paired store's."""
    partner: Part | None = None
    """The paired store, where it has no record of its own."""
    receipts: list[Receipt]
    """Its own. With any, a different history is new work."""
    adoptions: list[Receipt] = []
    """Others' receipts, which count only if their digest is its own."""
    problem: Problem | None = None
    remark: str | None = None
    yields_to: Part | None = None
    """The finished v4 store that wins over this transcript, whatever it holds."""


def primary_head(transcript: Reading, ledger: Ledger) -> str:
    """The head that owns the transcript's plain key: the selected one when its heads were first listed."""
    recorded = ledger.records.get(transcript.source.key, {}).get("legacyPrimaryHead")
    return (
        recorded
        if recorded and isinstance(recorded, str) and transcript.histories[0].head
        else selected(transcript).head
    )


def selected(transcript: Reading) -> History:
    return next(history for history in transcript.histories if history.is_selected)


def earlier_adoption(transcript: Reading, ledger: Ledger) -> Receipt | None:
    """The receipt from before its heads were told apart."""
    key = transcript.source.key
    record = ledger.records.get(key, {})
    is_listed = record.get("legacyPrimaryHead") if transcript.histories[0].head else record.get("legacyHeads")
    own = (receipt for receipt in ledger.receipts.get(key, ()) if receipt.key == key and not is_listed)
    return receipt_in(key, record.get("legacyAdoption")) or next(own, None)


def groups_of(family: Family, readings: Mapping[Path, Reading], ledger: Ledger) -> list[list[Claim]]:
    """Within a group, of two equal histories the first is kept."""
    transcript = family.transcript and readings[family.transcript.path]
    chosen = selected(transcript).head if transcript else ""
    heads = {history.head for history in transcript.histories} if transcript else set()
    groups: dict[str, list[Claim]] = defaultdict(list)
    for source, origin in family.stores:
        # A transcript that has become a DAG since its conversion carries on in its first head.
        head = origin.head or ("main" if origin.is_transcript and "main" in heads else chosen)
        groups[head].append(_store_claim(readings[source.path], ledger))
    for claim in _head_claims(transcript, ledger) if transcript else ():
        group = groups[claim.part.history.head]
        if family.pair and claim.part.history.is_selected:
            pair = _store_claim(readings[family.pair.path], ledger)
            is_conversion = any(source == family.pair for source, _ in family.stores)
            if not group and not is_conversion:
                claim = _paired(claim, pair)
            elif not is_conversion or any(other.key == pair.key for other in group):
                group[:0] = [] if is_conversion else [pair]
                claim = _yielding(claim, pair) if pair.part.reading.is_native else claim
        group.append(claim)
    return list(groups.values())


def coverer_of(claim: Claim, group: list[Claim]) -> Claim:
    """The claim whose session will hold this one's history, which may be itself."""
    rivals = [other for other in group if not other.problem and not other.yields_to]
    own = (claim.yields_to or claim.content).history.comparable
    holders = [other for other in rivals if is_prefix(own, other.content.history.comparable)]
    return max(holders, key=lambda other: len(other.content.history.comparable), default=claim)


def _store_claim(reading: Reading, ledger: Ledger) -> Claim:
    part, key = Part(reading, reading.histories[0], keys.mapping_key(reading.source.path)), reading.source.key
    receipts = ledger.receipts.get(key, [])
    return Claim(key=key, part=part, content=part, receipts=receipts, problem=reading.problem, remark=reading.warning)


def _head_claims(reading: Reading, ledger: Ledger) -> Iterator[Claim]:
    source, primary, adoption = reading.source, primary_head(reading, ledger), earlier_adoption(reading, ledger)
    for history in reading.histories:
        part, key = (
            Part(reading, history, keys.mapping_key(source.path, history.head)),
            source.key_of(history.head, primary),
        )
        others = {digest for it in reading.histories if it is not history for digest in (it.digest, it.older_digest)}
        # A receipt from before the heads were told apart may be for another head than the one that now has its key.
        foreign = adoption.digest if adoption and adoption.digest in others - {"", history.digest} else None
        yield Claim(
            key=key,
            part=part,
            content=part,
            receipts=[receipt for receipt in ledger.receipts.get(key, ()) if receipt.digest != foreign],
            adoptions=[adoption] if adoption else [],
            problem=reading.problem,
            remark=reading.warning,
        )


def _paired(transcript: Claim, store: Claim) -> Claim:
    """A transcript and the store of its name give one session, or none."""
    claim = replace(transcript, partner=store.part, receipts=transcript.receipts + store.receipts)
    ours, theirs = transcript.part.history.comparable, store.part.history.comparable
    problem = store.problem and Problem(
        "paired_read", f"the store {store.part.reading.source.path}: {store.problem.reason}"
    )
    if store.part.reading.is_native:
        return replace(claim, content=store.part, problem=problem, remark=_yielding(transcript, store).remark)
    if transcript.problem or not store.part.reading.has_conversation:
        return claim
    if problem or is_prefix(ours, theirs):
        return replace(claim, content=store.part, problem=problem, remark=store.remark)
    if is_prefix(theirs, ours):
        return claim
    return replace(claim, problem=Problem("legacy_import", _DIVERGENT))


def _yielding(transcript: Claim, store: Claim) -> Claim:
    missing = (Counter(transcript.part.history.questions) - Counter(store.part.history.questions)).total()
    remark = transcript.problem and f"the transcript was not needed, and is {transcript.problem.reason}"
    if missing and not store.problem:
        rescue = rescue_command(transcript.part.reading.source.path)
        remark = f"only the transcript holds {counted(missing, 'turn')}; {rescue}"
    return replace(transcript, yields_to=store.part, problem=store.problem, remark=remark)


def rescue_command(path: Path) -> str:
    return f"to keep that too, run `celestea sessions rescue {shlex.quote(str(path))}`"
