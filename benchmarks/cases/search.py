"""Searches of a large home against ripgrep, and those that ripgrep cannot do against only reading the data."""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import reasonix_corpus
from benchmarks.bench import Bench
from benchmarks.corpus import ENCODER, RARE_WORD, Scale
from benchmarks.measure import CORES, Command, celestea, expect, peer_script
from benchmarks.table import MB, Row, Target

LARGE_SESSIONS, HEADS = 3000, 250
MEGABYTES = 150
_SHARED_FOR_EACH_HEAD, _OWN_MESSAGES = 10, 4


def run(bench: Bench) -> Iterator[Row]:
    yield from against_ripgrep(bench)
    yield from without_a_literal(bench)
    yield from reasonix_home(bench)
    yield from many_heads(bench, HEADS)


def against_ripgrep(bench: Bench) -> Iterator[Row]:
    home = bench.given_corpus or bench.home(Scale(LARGE_SESSIONS))
    logs = _logs(home)
    holding = sum(RARE_WORD.encode() in log.read_bytes() for log in logs)  # Each has it in one message at most.
    for typed, matches, flags, slowdown in (
        (["zanzibar"], 0, "-iF", 2.5),
        ([RARE_WORD.lower()], holding, "-iF", 2.5),
        (["--regex", "zanz.bar"], 0, "-i", 3),
    ):
        peer = Command(
            ["rg", flags, f"-j{CORES}", typed[-1], home], partial(_has_lines, matches), status=int(not matches)
        )
        ours, *rg = bench.race(_search(home, len(logs), matches, *typed), *([peer] if shutil.which("rg") else []))
        what = f"`sessions search {' '.join(typed)}`, {matches} matches in {_megabytes(logs)}"
        target = Target(slowdown=slowdown, megabytes=MEGABYTES)
        yield Row(what, ours, f"`rg {flags}`", rg[0].seconds if rg else None, target)


def without_a_literal(bench: Bench) -> Iterator[Row]:
    """The first can be skimmed for. The second needs every row decoded, and the third also needs `re` on each."""
    home = bench.home()
    logs = _logs(home)
    patterns = {r"\d{12}": Target(slowdown=1, megabytes=MEGABYTES), r"\s{40}": Target(), r"(\w)\1{12}": Target()}
    searches = [_search(home, len(logs), 0, "--regex", pattern) for pattern in patterns]
    *timings, bare = bench.long_race(*searches, Command(peer_script("bare_parse", *logs)))
    for (pattern, target), ours in zip(patterns.items(), timings, strict=True):
        what = f"`sessions search --regex '{pattern}'`, {_megabytes(logs)}"
        yield Row(what, ours, "bare `msgspec` parsing", bare.seconds, target)


def reasonix_home(bench: Bench) -> Iterator[Row]:
    scale = reasonix_corpus.Scale()
    home = bench.cached(reasonix_corpus.name_of(scale), lambda folder: reasonix_corpus.write_home(folder, scale))
    ours, bare = bench.race(_search(home, scale.sessions, 0, "zanzibar"), Command(peer_script("bare_frames", home)))
    what = f"`sessions search`, {scale.sessions:,} Reasonix sessions"
    yield Row(what, ours, "bare zstd and SHA-256", bare.seconds, Target(megabytes=MEGABYTES))


def many_heads(bench: Bench, heads: int) -> Iterator[Row]:
    """The word is in a message that all heads share, so that each must be described."""
    homes = {count: bench.cached(f"heads-1-{count}", partial(_write_dag, count)) for count in (heads, heads // 10)}
    whole, tenth = bench.long_race(*(_search(home, count, count, RARE_WORD) for count, home in homes.items()))
    what = f"`sessions search`, a DAG of {heads} heads"
    yield Row(what, whole, "10 times a run on a tenth", 10 * tenth.seconds, Target(slowdown=1.2, megabytes=MEGABYTES))


def _write_dag(heads: int, home: Path) -> None:
    """Write one log whose heads all leave the end of a long conversation."""
    entries: list[dict[str, object]] = [{"type": "log", "generation": 1}]

    def talk(head: str, parent: str, messages: int) -> str:
        for number in range(messages):
            name, text = f"{head}-{number}", "the cache of a module " * 20 if parent else RARE_WORD
            message = {"role": ("user", "assistant")[number % 2], "id": name, "content": text}
            entries.append({"type": "message", "id": name, "head": head, "parent": parent, "msgs": [message]})
            parent = name
        return parent

    end = talk("main", "", _SHARED_FOR_EACH_HEAD * heads)
    for head in (f"fork{number}" for number in range(1, heads)):
        entries.append({"type": "fork", "head": "main", "new_head": head, "from": end})
        talk(head, end, _OWN_MESSAGES)
    (home / "sessions").mkdir()
    (home / "sessions" / "talk.jsonl").touch()
    lines = [{"schema_version": 2, **entry, "at": "2026-08-01T10:00:00Z"} for entry in entries]
    (home / "sessions" / "talk.events.jsonl").write_bytes(ENCODER.encode_lines(lines))


def _search(home: Path, sessions: int, matches: int, *typed: str) -> Command:
    def found_all(output: str) -> None:
        report = json.loads(output)
        expect("matches", len(report["matches"]), matches)
        expect("sessions searched", report["searched"], sessions)
        expect("skipped", report["skipped"], [])

    argv = celestea("sessions", "search", *typed, "--home", home, "--json")
    return Command(argv, found_all, status=int(not matches))


def _has_lines(lines: int, output: str) -> None:
    expect("lines that ripgrep found", output.count("\n"), lines)


def _logs(home: Path) -> list[Path]:
    return list(home.rglob("cli-main.jsonl"))


def _megabytes(logs: list[Path]) -> str:
    return f"{sum(log.stat().st_size for log in logs) / MB:,.0f} MB"
