"""Run `celestea du`."""

from collections import Counter, defaultdict

from celestea_cli.cli.commands.clean import DEFAULT_AGE, TrashAge
from celestea_cli.cli.run import Run
from celestea_cli.common.times import parse_age
from celestea_cli.common.words import sized
from celestea_cli.disk.clutter import clutter_in
from celestea_cli.disk.usage import Row, Usage
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus
from celestea_cli.model.sessions import unmeasured
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Cell, Column, Format, print_home_table, print_table
from celestea_cli.render.terminal import Page, say_skipped
from celestea_cli.render.text import aimed


def du(run: Run, older_than: TrashAge = DEFAULT_AGE) -> ExitStatus:
    """Adds up the sizes of all files in each home, known or not, and in celestea's own journal, backups, ledger archive
    and cache. What is reclaimable is what `celestea clean` would take.
    """
    age, homes = parse_age(older_than), run.open_homes()
    usage = Usage(homes, with_ours=True)
    found = (sizes for home in homes for _, sizes in clutter_in(home, age, usage, usage.unreadable))
    for path, size in {str(path): size for sizes in found for path, size in sizes.items()}.items():
        if row := usage.row_at(path):
            row.reclaimable += size
    rows, skipped = usage.rows, unmeasured(usage.unreadable)
    total, spare = sum(row.bytes for row in rows), sum(row.reclaimable for row in rows)
    if run.format is Format.JSON:
        print_json({"bytes": total, "reclaimable": spare, "rows": rows, "largest": usage.largest, "skipped": skipped})
    elif run.format is Format.CSV:
        cells: list[list[Cell]] = [
            [it.app, str(it.home), it.workspace, it.kind, str(it.path), it.bytes, it.reclaimable] for it in rows
        ]
        print_table([Column(name) for name in Row.__struct_fields__], cells, run.format)
    elif not run.quiet:
        _print_rows(rows, run.format, with_home=run.has_several_homes)
        _print_largest(usage, run.format, several=run.has_several_homes)
        if spare and run.format is Format.TABLE:
            command = Command("clean", older_than=None if older_than == DEFAULT_AGE else older_than)
            Page().line()
            by_command = Counter[str]()  # Each of several homes needs its own.
            for row in rows:
                by_command[aimed(command, row.home)] += row.reclaimable
            for line, size in (+by_command).items():
                Page().line(f"To reclaim {sized(size)}: ", (line, "cyan"))
    if run.format is not Format.JSON:
        say_skipped(skipped)
    return ExitStatus.FINDINGS if skipped else ExitStatus.DONE


def _print_rows(rows: list[Row], form: Format, *, with_home: bool) -> None:
    names = ["app", *(["home"] if with_home else []), "workspace", "kind"]
    groups: defaultdict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        groups[tuple(str(getattr(row, name) or "") for name in names)].append(row)
    sizes = {key: sum(row.bytes for row in group) for key, group in groups.items()}
    keys = sorted(sizes, key=lambda key: -sizes[key])
    cells: list[list[Cell]] = [[*key, *_figures(groups[key]), sizes[key]] for key in keys]
    columns = [Column(name, shrinks=name in ("home", "workspace")) for name in names]
    columns += [Column("size", right=True), Column("reclaimable", right=True), Column("", bar=True, style="green")]
    print_table(columns, cells, form, ["Total", *[""] * (len(names) - 1), *_figures(rows), ""])


def _figures(rows: list[Row]) -> list[str]:
    spare = sum(row.reclaimable for row in rows)
    return [sized(sum(row.bytes for row in rows)), sized(spare) if spare else "-"]


def _print_largest(usage: Usage, form: Format, *, several: bool) -> None:
    if usage.largest:
        Page().line()
        columns = [Column("largest sessions", style="cyan"), Column("app"), Column("kind"), Column("size", right=True)]
        owners = (usage.row_at(it.path) for it in usage.largest)
        cells = ([it.id, it.app, it.kind, sized(it.bytes)] for it in usage.largest)
        homes = (row.home if row else None for row in owners)
        print_home_table(columns, zip(homes, cells, strict=True), form, several=several)
