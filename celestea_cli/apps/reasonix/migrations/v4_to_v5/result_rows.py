"""Turn decisions and exclusions into the rows that the user sees."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.desktop.registry import Registry
from celestea_cli.apps.reasonix.formats.transcripts.transcript import format_of, readable_schema
from celestea_cli.apps.reasonix.migrations.v4_to_v5.claims import keeping_hint, name_of
from celestea_cli.apps.reasonix.migrations.v4_to_v5.planner import Decision
from celestea_cli.apps.reasonix.migrations.v4_to_v5.sources import Row, Source, SourceOutcome, store_format
from celestea_cli.apps.reasonix.sessions.keepers import keeper_of
from celestea_cli.apps.reasonix.sessions.recovery_copies import unique_turns
from celestea_cli.common.words import counted
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import Command, sentences


def rows_of(decision: Decision, registry: Registry, present: Collection[str]) -> Iterator[Row]:
    claim = decision.claim
    for part in filter(None, (claim.part, claim.partner)):
        outcome, reasons = decision.outcome, [claim.remark if part is claim.part else None]
        if decision.problem:
            reasons = [decision.problem.reason]
        elif outcome is SourceOutcome.UNCHANGED:
            reasons.insert(0, fate_of(decision.target, registry, present))
        elif decision.covered_by or part is not claim.content:
            outcome = SourceOutcome.COVERED
            reasons.insert(0, f"its session is made from {name_of((decision.covered_by or claim).content)}")
            if registry.is_deleted(decision.target):
                reasons.insert(1, fate_of(decision.target, registry, present))
        elif not decision.is_published:
            reasons.insert(0, "its session was there already, and is recorded again")
        elif decision.suffix:
            reasons.insert(0, "it has new work since its import, so it becomes a separate session")
        if outcome is SourceOutcome.IMPORTED and part.history.target_digest != part.history.digest:
            reasons.append("tool calls that the app would refuse are mended in its session")
        yield Row(
            part.facts.source.path,
            part.history.head or None,
            part.facts.format,
            outcome,
            None if decision.problem else decision.target,
            sentences(filter(None, reasons)) or None,
            part.history.title or None,
        )


def unchanged_rows(rows: Iterable[Row], registry: Registry, present: Collection[str]) -> Iterator[Row]:
    shown = registry.table("presentation")
    for row in rows:
        title = text_in(shown.get(row.target or "", {}), "title")
        yield replace(row, reason=fate_of(row.target or "", registry, present), title=title or None)


def excluded_rows(home: Home, sources: Sequence[Source]) -> Iterator[Row]:
    unique = unique_turns(home, [source.path for source in sources]) if sources else {}
    for source in sources:
        reason = "a recovery copy, or made from one"
        if keeper := keeper_of(home, source.path):
            reason = f"{keeper.name} holds all that is readable of it"
        elif turns := unique.get(source.path):
            reason += f"; only it holds {counted(turns, 'turn')}; " + keeping_hint(source.path)
        form = format_of(readable_schema(source.path)) if source.is_transcript else store_format(source.path)
        yield Row(source.path, None, form, SourceOutcome.EXCLUDED, None, reason)


def fate_of(target: str, registry: Registry, present: Collection[str]) -> str | None:
    if registry.is_deleted(target):
        return "its session was deleted, and stays so"
    if target in present:
        return None
    return (
        "its session's folder is gone, and it is not imported again; "
        + Command("sessions rescue", "PATH")
        + " makes a new one"
    )
