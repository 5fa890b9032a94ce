"""Run benchmarks beside their peers and print one Markdown table."""

import argparse
import getpass
import importlib
import os
import pkgutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import cases
from benchmarks.bench import Bench
from benchmarks.measure import CORES, BenchmarkError
from benchmarks.table import Row, render

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
BEGIN, END = "<!-- benchmarks:begin -->\n", "<!-- benchmarks:end -->\n"


def parse_arguments() -> argparse.Namespace:
    known = sorted(module.name for module in pkgutil.iter_modules(cases.__path__))
    work = Path(tempfile.gettempdir(), f"celestea-benchmarks-{getpass.getuser()}")
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--corpus", type=Path, metavar="DIR", help="a healthy Celestea home to use as the corpus")
    parser.add_argument("--work", type=Path, metavar="DIR", default=work, help="where generated data is kept")
    parser.add_argument("--runs", type=int, metavar="N", default=5, help="most runs of each command (default: 5)")
    parser.add_argument("--prepare", action="store_true", help="only generate the data")
    parser.add_argument("--write-docs", action="store_true", help="put the table in docs/performance.md")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no benchmark is named {unknown[0]}; choose from {', '.join(known)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if options.corpus and not options.corpus.is_dir():
        parser.error(f"{options.corpus} is not a folder")
    if options.write_docs and options.names:
        parser.error("--write-docs replaces the whole table, so it takes no NAME")
    if options.prepare:
        options.runs = 0
    options.names = options.names or known
    return options


def write_docs(table: str) -> None:
    before, rest = PAGE.read_text(encoding="utf-8").split(BEGIN)
    _, after = rest.split(END)
    PAGE.write_text(before + BEGIN + table + END + after, encoding="utf-8")


def main() -> int:
    options = parse_arguments()
    options.work.mkdir(parents=True, exist_ok=True)
    if hasattr(os, "sched_setaffinity"):  # Every command and peer inherits it.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    bench = Bench(options.work.resolve(), options.runs, options.corpus and options.corpus.resolve())
    rows: list[Row] = []
    failed, began = False, time.monotonic()
    for name in options.names:
        print(f"{time.monotonic() - began:4.0f} s  {name}", file=sys.stderr)
        try:
            rows.extend(importlib.import_module(f"{cases.__name__}.{name}").run(bench))
        except BenchmarkError as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failed = True
    print(f"{time.monotonic() - began:4.0f} s  done", file=sys.stderr)
    if options.prepare:
        return int(failed)
    table = render(rows, options.runs)
    print(table, end="")
    if options.write_docs and not failed:
        write_docs(table)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
