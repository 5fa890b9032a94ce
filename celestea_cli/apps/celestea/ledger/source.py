"""Celestea's usage ledger as a source of costs: where its rows lie, how they are labelled and how they add up."""

import os
import stat
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from msgspec import structs

from celestea_cli.apps.celestea.ledger.archive import doubt_warnings, ledger_sources, proved_index
from celestea_cli.apps.celestea.ledger.entries import KINDS, LEDGER, Entry, decoder_for, salvage_line
from celestea_cli.apps.celestea.ledger.rows import BILLIONTHS_PER_MICRO, DEFAULT_CURRENCY, to_micros
from celestea_cli.costs.reader import Span, read_rows
from celestea_cli.costs.summary import UNDATED, CostSource, Ledgers, Query, Summary, parse_choices, sum_ledgers
from celestea_cli.costs.totals import UNKNOWN_MODEL, Sum
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import CommandError, InputError, NoDataError, UsageError
from celestea_cli.store.ledger_archive import Archive

_STDIN = Path("-")
_FIELDS = {"workspace": ("session",), "turn": ("session", "turn_id")}
"""The fields behind each dimension that is not itself a field."""
_ALIKE = ("kind", "model", "price", "billed_unknown", "priced_by", "status")
"""The fields that the rows of a batch always share."""

# From 2**52 to 2**53 the doubles are exactly the whole numbers, so adding an amount to this rounds it at no cost.
# The factor is a hair above a million, so that halves go up; up to _SAFE_MICROS it changes nothing else.
_WHOLE = float(2**52)
_TO_MICROS = 1e6 * (1 + 2**-50)
_SAFE_MICROS = 10**12


class CelesteaCosts(CostSource[Entry]):
    def home_ledgers(self, home: Home) -> Ledgers:
        ledgers, path = ledger_sources(home), home.locate(LEDGER)
        if not ledgers.spans:
            place = f" at {path}" if path else ""
            raise NoDataError(f"there is no usage ledger{place}, so nothing is known about costs")
        return structs.replace(ledgers, begins_rotated=ledgers.spans[0].path == Path(f"{path}.1"))

    def named_ledgers(self, paths: Iterable[Path]) -> Ledgers:
        """Open each file once, under however many names it is given."""
        spans: dict[object, Span] = {}
        warnings = []
        for path in paths:
            identity = _identity(path)
            if identity in spans:
                continue
            archive = Archive(path, path.absolute().parent)
            if path.absolute() == archive.rows_path and archive.index_path.exists():
                index = proved_index(archive, archive.read_index(), b"", b"")
                spans[identity] = Span(archive.rows_path, 0, index.size)
                warnings += doubt_warnings(archive, index)
            else:
                spans[identity] = _whole(path)
        rotated = (Path(f"{span.path}.1") for span in spans.values())
        left_out = [path for path in rotated if os.path.isfile(path) and _identity(path) not in spans]
        warnings += (f"{path} holds older rows; name it too to sum them" for path in left_out)
        return Ledgers(list(spans.values()), warnings)

    def parse_kinds(self, typed: Sequence[str]) -> tuple[str, ...]:
        if any("turn_total" in text.lower() for text in typed):
            raise UsageError("turn_total rows restate other rows and are never summed; use --by turn")
        return parse_choices("--kind", typed, KINDS)

    def batches(
        self, span: Span, dimensions: set[str], summary: Summary
    ) -> Iterator[tuple[dict[str, str], list[Entry]]]:
        needed = frozenset(field for name in dimensions for field in _FIELDS.get(name, (name,)))
        shared = attrgetter(*{*_ALIKE, *needed})
        for entries in read_rows(span, decoder_for(needed), partial(salvage_line, span.path, summary.damage)):
            summary.rows_read += len(entries)
            # Rows come in runs, so all but the adding is done once for many.
            batches: defaultdict[object, list[Entry]] = defaultdict(list)
            for key, run in groupby(entries, shared):
                batches[key] += run
            yield from ((_labels(batch[0]), batch) for batch in batches.values() if batch[0].kind in KINDS)

    def total(self, rows: list[Entry]) -> Sum:
        """Add up rows that share the _ALIKE fields. Every row passes through this loop, so it calls nothing of ours."""
        prompt = completion = tokens = cached = reasoning = costless = 0
        read = written = cache = total = _WHOLE
        for entry in rows:
            if (usage := entry.usage) is not None:
                prompt += usage.prompt_tokens
                completion += usage.completion_tokens
                tokens += usage.total_tokens
                cached += usage.cache_read
                reasoning += usage.reasoning_tokens
            if (cost := entry.cost) is None:
                costless += 1
            else:
                read += cost.input * _TO_MICROS
                written += cost.output * _TO_MICROS
                cache += cost.cache * _TO_MICROS
                total += cost.total * _TO_MICROS
        result, sample = Sum(len(rows), (prompt, completion, tokens, cached, reasoning)), rows[0]
        if costless < len(rows):
            parts = tuple(int(part - _WHOLE) for part in (read, written, cache, total))
            if max(parts) > _SAFE_MICROS:
                columns = zip(*(structs.astuple(entry.cost) for entry in rows if entry.cost), strict=True)
                parts = tuple(sum(map(to_micros, column)) for column in columns)
            result.costs[_currency(sample)] = tuple(part * BILLIONTHS_PER_MICRO for part in parts)
        if unknown := _unknown_among(rows, costless):
            result.unknown[sample.model or UNKNOWN_MODEL] = unknown
        if times := sorted([entry.ts for entry in rows if entry.ts != UNDATED]):
            result.first, result.last = times[0], times[-1]
        return result


def session_cost(home: Home, session_id: str) -> str | None:
    """Word what a session cost, or return None if the ledger has no row for it."""
    source = CelesteaCosts()
    try:
        totals = sum_ledgers(source, source.home_ledgers(home).spans, Query(only={"session": [session_id]})).totals
    except NoDataError:
        return None
    except (CommandError, OSError):
        return "unknown, as the ledger cannot be read"
    return totals.cost_text if totals.records else None


def _labels(entry: Entry) -> dict[str, str]:
    session = entry.session or "(unknown session)"
    return {
        "session": session,
        "workspace": session.partition("/")[0] if "/" in session else "(no workspace)",
        "model": entry.model or UNKNOWN_MODEL,
        "provider": entry.provider or "(unknown provider)",
        "turn": f"{session}|{entry.turn_id or '-'}",
        "kind": entry.kind,
    }


def _currency(entry: Entry) -> str:
    """Return the row's currency in capitals, since it was typed by hand in pricing.json."""
    return ((entry.price and entry.price.currency) or "").strip().upper() or DEFAULT_CURRENCY


def _unknown_among(entries: list[Entry], costless: int) -> int:
    sample = entries[0]
    if sample.billed_unknown or sample.priced_by == "unpriced":
        return len(entries)
    if sample.kind == "extraction" and sample.status == "error":  # One that failed unmetered is written as zeros.
        return sum(it.cost is None or it.usage is None or not any(structs.astuple(it.usage)) for it in entries)
    return costless


def _identity(path: Path) -> object:
    if path == _STDIN:
        return path
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _whole(path: Path) -> Span:
    if path == _STDIN:
        path, data = Path("/dev/stdin"), sys.stdin.buffer.read()
    elif stat.S_ISFIFO((status := path.stat()).st_mode):
        data = path.read_bytes()
    elif stat.S_ISDIR(status.st_mode):
        raise InputError(f"{path} is a folder; name a ledger file, or give a home with --home")
    else:
        return Span(path.absolute(), 0, status.st_size)
    return Span(path, 0, len(data), data)
