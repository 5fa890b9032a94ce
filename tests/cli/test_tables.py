"""Tables fit a terminal, and CSV suits both scripts and spreadsheets."""

import codecs
import csv
import io
import random
import re
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from rich.cells import cell_len

from celestea_cli.common.words import is_cut_from
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.render.table_fit import shortened
from celestea_cli.render.tables import Column, Format, print_table
from tests.support.command import run_cli

LISTINGS = [it.path for it in load_manifest().commands if "csv" in it.formats and "format" in it.options]


@pytest.fixture
def terminal(monkeypatch):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "80"}.items():
        monkeypatch.setenv(name, value)


def lines_of(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text).splitlines()


def table(columns, rows):
    with redirect_stdout(io.StringIO()) as out:
        print_table(columns, rows, Format.TABLE)
    return lines_of(out.getvalue())


@pytest.mark.parametrize("command", LISTINGS)
def test_every_table_fits_80_columns(command, demo_home, terminal):
    run_cli("backup", "create")
    run_cli("doctor", "--fix")
    rows = [line for line in lines_of(run_cli(*command.split()).stdout) if re.match(r"\S.*\S  +\S", line)]
    assert rows
    assert [row for row in rows if cell_len(row) > 80 and not row.startswith(("Celestea", "Reasonix"))] == []


def test_different_texts_get_different_labels_that_fit():
    chance = random.Random(1)
    pieces = ["customer-portal/", "billing", "发布说明", "-1790000000.12", "a", "b", "e\u0301"]
    for width in range(8, 30):
        texts = {"".join(chance.choices(pieces, k=chance.randint(0, 7))) for _ in range(200)}
        labels = shortened(sorted(texts), width)
        assert len(set(labels.values())) == len(texts)
        assert max(map(cell_len, labels.values())) <= width


def test_a_label_keeps_what_tells_it_from_the_others():
    names = [f"customer-portal/{name}-1790000000.123456789" for name in ("billing", "login")]
    assert list(shortened(names, 20).values()) == ["customer-…l/bill…789", "customer-…l/logi…789"]


def test_a_label_keeps_each_of_several_differences():
    ids = [
        f"customer-portal-{region}-service/修复结账页面的超时第{attempt}次-1790000200.123456789@build-{host}/home/.celestea"
        for region in ("eu", "us")
        for attempt in "一二"
        for host in ("north", "south")
    ]
    for width in (30, 50):
        for whole, label in shortened(ids, width).items():
            assert [it for it in ids if is_cut_from(label, it)] == [whole]


def test_a_path_is_cut_in_the_folders_that_all_share():
    homes = [f"{Path.cwd().anchor}srv/copies/fleet/{host}/home/alice/.celestea" for host in ("desk", "laptop")]
    desk, laptop = shortened(homes, 20).values()
    assert ("/desk/" in desk, "/laptop" in laptop, "srv" in desk + laptop) == (True, True, False)


def test_rows_are_numbered_if_the_first_column_cannot_tie_two_tables_together(terminal):
    columns = [Column("app"), *(Column(f"cost {n}", right=True) for n in range(8))]
    lines = table(columns, [("a", *[10**9] * 8), ("a", *[2 * 10**9] * 8)])
    assert max(map(len, lines)) <= 80
    assert [(line[0], line.split()[-1][0]) for line in lines if "," in line] == [("1", "1"), ("2", "2")] * 2


def test_workspaces_of_several_homes_stay_in_one_table(demo_home, tmp_path, terminal):
    copy = shutil.copytree(demo_home, tmp_path / "copy")
    sessions = copy / "workspaces" / "shop" / "sessions"
    shutil.copytree(next(sessions.glob("refunds*")), sessions.parent / "trash" / "old-1790000000.0")
    lines = lines_of(run_cli("workspaces", "ls", "--home", demo_home, "--home", copy).stdout)
    assert {"TRASHED", "HOME"} <= set(lines[0].split())
    assert len(set(lines)) == len(lines)


def test_a_restore_says_what_kind_of_copy_has_the_turns(demo_home, terminal):
    run_cli("backup", "create")
    (log,) = demo_home.glob("workspaces/shop/sessions/发布说明*/cli-main.jsonl")
    log.write_bytes(b"")
    rows = [it for it in lines_of(run_cli("sessions", "restore", "--all", "-n").stdout) if it.startswith("celestea  ")]
    assert sorted(re.split("  +", row)[3] for row in rows) == ["backup", "conflict copy"]
    assert max(map(cell_len, rows)) <= 80


def test_bars_go_before_any_text_is_cut(terminal):
    columns = [Column("name", shrinks=True), Column("", bar=True)]
    assert table(columns, [("长" * 34, 1.0)])[1] == "长" * 34 + "  " + "█" * 10
    assert table(columns, [("长" * 39, 1.0)])[1] == "长" * 39


def test_figures_that_do_not_fit_follow_in_a_second_table(terminal):
    columns = [Column("name"), *(Column(f"cost {n}", right=True) for n in range(8))]
    lines = table(columns, [("a", *range(10**9, 10**9 + 8))])
    assert max(map(len, lines)) <= 80
    assert [word for line in lines if line.startswith("a ") for word in line.split()[1:]] == [
        f"{n:,}" for n in range(10**9, 10**9 + 8)
    ]


def test_a_table_that_is_split_all_the_same_keeps_its_labels_whole(terminal):
    columns = [Column("model", shrinks=True), *(Column(f"cost {it}", right=True) for it in "abcd")]
    lines = table(columns, [[model, *["at least 0.123456789"] * 4] for model in ("acme/reasoner-v4", "acme/chat-v4")])
    assert [line.split()[0] for line in lines if line] == ["MODEL", "acme/reasoner-v4", "acme/chat-v4"] * 2
    assert max(map(cell_len, lines)) <= 80


def test_csv_has_a_bom_only_at_the_start_of_a_file_that_needs_one(demo_home, tmp_path):
    piped = run_cli("sessions", "ls", "--format", "csv").stdout
    assert piped.startswith("app,")
    assert "发布说明" in piped
    for name, text in (("wide", "发布"), ("wide", "说明"), ("plain", "notes")):
        with (tmp_path / name).open("a", encoding="utf-8", newline="") as file, redirect_stdout(file):
            print_table([Column("title")], [[text]], Format.CSV)
    assert (tmp_path / "wide").read_bytes() == codecs.BOM_UTF8 + "title\n发布\ntitle\n说明\n".encode()
    assert (tmp_path / "plain").read_bytes() == b"title\nnotes\n"


def test_a_long_listing_has_the_mode_the_prompt_and_the_active_session(demo_home):
    (folder,) = demo_home.glob("workspaces/shop/sessions/refunds*")
    (folder / "session.json").write_text('{"mode": "execution", "prompt": "terse"}')
    listing = run_cli("sessions", "ls", "--app", "celestea", "--long", "--format", "csv").stdout
    rows = {row["title"]: (row["mode"], row["prompt"], row["active"]) for row in csv.DictReader(io.StringIO(listing))}
    assert rows.pop("refunds") == ("execution", "terse", "")
    assert sorted(rows.values()) == [("standard", "", ""), ("standard", "", "yes")]
