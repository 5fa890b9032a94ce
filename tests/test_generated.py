"""The man pages and reference pages are current, well formed, and say what the code does."""

import re
import subprocess

import pytest

from celestea_cli.doctor.catalog import all_rules
from tests.support.interface import sample_interface
from tests.support.programs import program
from tools.generate import CHECKOUT, generated_files, main
from tools.interface import describe

SECTIONS = ("NAME", "SYNOPSIS", "DESCRIPTION", "OPTIONS", "EXAMPLES", "FILES", "EXIT STATUS", "SEE ALSO")


@pytest.fixture(scope="module")
def files():
    return generated_files(sample_interface())


def rendered(source):
    done = subprocess.run([program("mandoc"), "-T", "utf8"], input=source, capture_output=True, encoding="utf-8")
    return " ".join(re.sub(".\b", "", done.stdout).split())


def test_the_committed_files_are_current(capsys):
    assert main(["--check"]) == 0, capsys.readouterr().err


def test_check_names_stale_files_and_generating_mends_them(tmp_path, capsys):
    main([], tmp_path)
    (tmp_path / "man/celestea-gone.1").write_text("old")
    (tmp_path / "docs/rules.md").write_text("edited")
    (tmp_path / "docs/guide.md").write_text("not generated")
    (tmp_path / "completions/_celestea").unlink()

    assert main(["--check"], tmp_path) == 1
    named = [line.split()[0] for line in capsys.readouterr().err.splitlines()]
    assert named == ["completions/_celestea", "docs/rules.md", "man/celestea-gone.1"]
    assert (tmp_path / "man/celestea-gone.1").exists()

    main([], tmp_path)
    assert main(["--check"], tmp_path) == 0
    assert not (tmp_path / "man/celestea-gone.1").exists()
    assert (tmp_path / "docs/guide.md").exists()


@pytest.mark.posix("Unix programs")
def test_man_pages_pass_mandoc_lint(files, tmp_path):
    (tmp_path / "sample.1").write_text(files["man/celestea-trial-copy.1"])
    pages = [tmp_path / "sample.1", *CHECKOUT.glob("man/*.1")]
    done = subprocess.run([program("mandoc"), "-T", "lint", *pages], capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_every_man_page_has_every_section(files):
    for command in sample_interface().root.walk():
        headings = re.findall(r"^\.SH (.*)", files[f"man/{command.slug}.1"], re.MULTILINE)
        assert tuple(heading for heading in headings if heading in SECTIONS) == SECTIONS, command.slug


@pytest.mark.posix("Unix programs")
def test_a_man_page_shows_its_text_unchanged(files):
    page = rendered(files["man/celestea-trial-copy.1"])
    assert "celestea trial copy [OPTIONS] DIR SESSION..." in page
    assert ".SH is text here, as are C:\\new and <name>." in page
    assert "--view studio|model It's a: $(b) [c] 会话. Default: studio." in page
    assert "-t, --title TEXT .a title" in page
    assert "celestea trial copy out 'a b'" in page
    assert "--secret" not in page


@pytest.mark.posix("Unix programs")
def test_a_man_page_tells_read_files_from_written_ones(files):
    page = rendered(files["man/celestea-trial-copy.1"])
    assert "(celestea.session-log). Only read." in page
    assert "(celestea.session-meta). May be changed." in page
    assert "celestea.providers" not in page


def test_examples_use_only_options_that_exist():
    for command in describe().root.leaves():
        known = {name for option in command.options for name in option.names}
        for example in command.spec.examples:
            _, found, rest = example.run.partition(command.invocation)
            assert found, example.run
            assert set(re.findall(r"(?<= )--[a-z][a-z-]*", re.split(r" [|&;]", rest)[0])) <= known, example.run


def test_the_command_reference_describes_a_shared_option_once(files):
    page = files["docs/commands.md"]
    assert page.count("| `--home DIR` | Use only this home") == 1
    assert "| `--view studio\\|model` |" in page
    assert "C:\\\\new and \\<name>" in page


def test_the_rule_reference_has_every_rule(files):
    assert re.findall(r"^### (.*)", files["docs/rules.md"], re.MULTILINE) == [rule.id for rule in all_rules()]
