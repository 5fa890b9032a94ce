"""Find the homes or files that `celestea ledger sum` covers, each with the app that reads its rows."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from celestea_cli.apps.base import adapter_of
from celestea_cli.cli import options
from celestea_cli.cli.run import Run
from celestea_cli.costs.reader import head_of, open_named
from celestea_cli.costs.summary import Account, CostSource
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import NoDataError, UsageError


def home_accounts(run: Run, estimate: str | None, warnings: list[str]) -> list[Account]:
    """Open the rows of each home in scope. Finding none is an error, except under --quiet."""
    if run.app:
        _sources(run)  # Refuses an --app that keeps no ledger.
    accounts, missing = [], []
    for home in run.open_homes():
        if source := adapter_of(home.app).cost_source():
            try:
                ledgers = source.home_ledgers(home)
            except NoDataError as error:
                missing.append((home, str(error)))
            else:
                accounts.append(Account(_priced(source, home, estimate), ledgers, home.app.id, str(home.path)))
    if not run.quiet:
        if not accounts:
            raise NoDataError("; ".join(why for _, why in missing) or "no app that was found keeps a usage ledger")
        summed = {account.home for account in accounts}
        warnings += (why for home, why in missing if home.confined and str(home.path) not in summed)
    return accounts


def named_accounts(run: Run, files: Sequence[Path], estimate: str | None) -> Iterator[Account]:
    """Open each named file as a ledger of the app whose rows it holds."""
    homes = run.open_homes() if run.homes or run.data_dir or run.app else []  # Their keys are still masked.
    run.paths, spans = list(files), open_named(files)
    for span in sorted(spans, key=lambda it: it.path.suffix != ".1"):  # A turn may run on from the rotated file.
        sources, head = _sources(run), head_of(span)
        app = next((it for it in reversed(sources) if re.search(sources[it].signature, head)), next(iter(sources)))
        source = _priced(sources[app], next((home for home in homes if home.app.id == app), None), estimate)
        yield Account(source, source.named_ledgers(span, spans), app, str(span.path))


def _sources(run: Run) -> dict[str, CostSource[Any]]:
    if sources := {app.id: source for app in run.apps if (source := adapter_of(app).cost_source())}:
        return sources
    raise UsageError(f"{run.apps[0].name} keeps no usage ledger, so --app cannot be '{run.app}'")


def _priced(source: CostSource[Any], home: Home | None, estimate: str | None) -> CostSource[Any]:
    return source if estimate is None else source.estimating(home, options.user_path(estimate) if estimate else None)
