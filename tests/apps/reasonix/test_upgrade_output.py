"""What `migrate v4-to-v5` prints."""

import csv
import os
import re
from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.support.reasonix import V5, ReasonixHome, chat, dag_chain, dag_entry

MIGRATE = ("migrate", "v4-to-v5")
HELLO = chat("Hello", "Hi")
STEM = "20261225-164217.646100263-session"


@pytest.fixture
def home(tmp_path):
    home = ReasonixHome(tmp_path / "home")
    home.add_store("0123456789abcdef" * 2, HELLO)
    home.add_transcript(STEM, log=[dag_entry("log"), *dag_chain(HELLO)])
    home.add_transcript("pair", HELLO)
    home.add_v3("pair", HELLO)
    home.add_transcript("pair-recovery-0123456789abcdef", HELLO)
    return home


def rows_in(text):
    return [line.split(None, 3) for line in text.splitlines() if re.match(r"[a-z]+  ", line)]


def test_the_preflight_accounts_for_every_source_and_the_run_repeats_it(home):
    home.write("sessions/broken.jsonl", "{")
    preflight, run = home.run(*MIGRATE, "--dry-run"), home.run(*MIGRATE)
    assert (preflight.exit_code, run.exit_code) == (1, 1)
    assert [row[:3] for row in rows_in(preflight.stdout)] == [
        ["imported", "schema-2", f"{STEM}.jsonl#main"],
        ["failed", "jsonl", "broken.jsonl"],
        ["excluded", "jsonl", "pair-recovery-0123456789abcdef.jsonl"],
        ["covered", "jsonl", "pair.jsonl"],
        ["imported", "v3", "pair"],
        ["imported", "v4", "0123456789abcdef" * 2],
    ]
    table, needed = preflight.stdout.split("It needs about ")
    assert f"failed: sessions{os.sep}broken.jsonl\n  damaged" in table
    assert table.endswith("6 sources: 3 imported, 1 covered, 1 excluded, 1 failed.\n")
    assert "is free" in needed
    assert run.stdout.startswith(f"{table}Made ")


def test_the_space_needed_covers_what_is_written(home):
    home.write(home.add_store("large", chat("x" * 300_000)) / "legacy/old.jsonl", "y" * 500_000)
    needed = home.run(*MIGRATE, "--dry-run", "--json").json["bytes_needed"]
    home.run(*MIGRATE)
    written = sum(path.stat().st_size for path in home.path.glob("desktop*/**/*") if path.is_file())
    assert 800_000 < written < needed < 1.5 * written


def test_it_fits_a_terminal_of_80_columns(home, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    text = re.sub(r"\x1b\[[0-9;]*m", "", home.run(*MIGRATE).stdout)
    assert max(map(len, text.splitlines())) <= 80
    _, _, source, target = rows_in(text)[0]
    assert source == f"{STEM}.jsonl#main"
    shown = home.run("sessions", "show", target.removesuffix("…"), "--json").json["session"]
    assert (home.path / V5) in Path(shown["path"]).parents


def test_many_unchanged_sources_are_counted_and_the_rest_listed(tmp_path):
    home = ReasonixHome(tmp_path / "home")
    for number in range(21):
        home.add_store(f"s{number}", HELLO)
    assert len(rows_in(home.run(*MIGRATE).stdout)) == 21
    assert rows_in(home.run(*MIGRATE).stdout) == []
    home.add_store("new", HELLO)
    text = home.run(*MIGRATE).stdout
    assert (rows_in(text), "\n21 unchanged, which" in text) == ([["imported", "v4", "new", "same id  Hello"]], True)
    assert len(home.run(*MIGRATE, "--format", "csv").stdout.splitlines()) == 23


def test_csv_has_the_rows_of_json_and_keeps_notes_apart(home):
    (home.path / ".git").mkdir()
    wanted = home.run(*MIGRATE, "--dry-run", "--json").json["sources"]
    result = home.run(*MIGRATE, "--format", "csv")
    assert list(csv.DictReader(result.stdout.splitlines())) == [{k: v or "" for k, v in it.items()} for it in wanted]
    assert "git work tree" in result.stderr


def test_quiet_speaks_only_of_failure(home):
    assert home.run(*MIGRATE, "--quiet").stdout == ""
    home.write("sessions/broken.jsonl", "{")
    assert f"failed: sessions{os.sep}broken.jsonl" in home.run(*MIGRATE, "--quiet").stdout


def test_a_home_without_older_sessions(tmp_path):
    assert ReasonixHome(tmp_path / "home").run(*MIGRATE).stdout == "0 sources.\nNothing to change.\n"


def test_progress_only_moves_forward_and_reaches_the_end(home, monkeypatch):
    shares = []
    bar = nullcontext(lambda done, total: shares.append(done / total))
    monkeypatch.setattr("celestea_cli.cli.reasonix.v4_to_v5.progress_bar", lambda label, quiet: bar)
    home.run(*MIGRATE)
    assert (shares, len(shares), shares[-1]) == (sorted(set(shares)), 7, 1)


def test_the_list_of_migrations_says_whether_there_is_work(home):
    def listed():
        return next(line for line in home.run("migrate", "ls", "--format", "csv").stdout.split("\n") if "v5" in line)

    assert "3 older sessions to import" in listed()
    home.run(*MIGRATE)
    assert "every older session is imported" in listed()
