"""Documents and tables with many entries, each against the same run on a tenth of them."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.cases.scale import growth
from benchmarks.measure import Command, celestea, expect
from benchmarks.table import Row

ENTRIES = 20_000
_NO_SUCH_PID = 5_000_000  # Linux has no pid above 2**22.
_STARTED = "2020-01-01_00:00:00Z"


def run(bench: Bench, entries: int = ENTRIES) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=bench.work) as folder:
        for what, command in (
            (f"`doctor`, {entries:,} dangling CodeLark chats", _doctor_of_chats),
            (f"`registry gc`, {entries:,} rows", _collection),
        ):
            commands = [command(Path(tempfile.mkdtemp(dir=folder)), count) for count in (entries, entries // 10)]
            yield growth(bench, what, *commands)


def _doctor_of_chats(home: Path, count: int) -> Command:
    chats = {f"chat-{number}": _chat(number) for number in range(count)}
    (home / "data").mkdir()
    (home / "data" / "sessions.json").write_text("{}", encoding="utf-8")
    (home / "data" / "channel-chats.json").write_text(json.dumps(chats, indent=2), encoding="utf-8")

    def warned_of_each(output: str) -> None:
        expect("the warnings are counted", f"{count:,} warnings" in output, True)

    return Command(celestea("doctor", "--app", "codelark", "--home", home), warned_of_each)


def _chat(number: int) -> dict[str, str]:
    ids = {"id": f"chat-{number}", "chatId": f"oc_{number}", "bridgeSessionId": f"gone-{number}"}
    return ids | {"channelType": "feishu"} | dict.fromkeys(("createdAt", "updatedAt"), "2026-01-01T00:00:00.000Z")


def _collection(folder: Path, count: int) -> Command:
    """Every other worker is stale and left a report. The rest ended long ago."""
    table, reports, rows = folder / "worker-registry.tsv", folder / "worker-results", []
    reports.mkdir()
    for number in range(0, count, 2):
        rows.append(f"W{number}\t{_STARTED}\tRUNNING\tproc={_NO_SUCH_PID + number} title=job\n")
        rows.append(f"W{number + 1}\t{_STARTED}\tDONE\tended_at={_STARTED}\n")
        (reports / f"W{number}-job-a0.md").write_text("- status: OK\n", encoding="utf-8")

    def ended_or_removed_each(_output: str) -> None:
        statuses = [row.split("\t")[2] for row in table.read_text(encoding="utf-8").splitlines()]
        expect("rows, and those that are done", (len(statuses), statuses.count("DONE")), (count // 2, count // 2))

    def write() -> None:
        table.write_text("".join(rows), encoding="utf-8")

    return Command(celestea("registry", "gc", "--force", "--home", folder), ended_or_removed_each, write)
