"""The manual's links resolve, and its commands parse."""

import re
import shlex
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import pytest
import typer
from markdown_it import MarkdownIt

from celestea_cli.cli.tree import load_command
from celestea_cli.manifest.spec import load_manifest

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def tokens_of(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def anchors_of(page):
    titles = (title.content for start, title in pairwise(tokens_of(page)) if start.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(page):
    links = (token.attrs.get("href") or token.attrs.get("src") for token in tokens_of(page))
    for link in filter(None, links):
        if "://" not in link:
            path, _, anchor = unquote(link).partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def commands_of(page):
    """Yield the arguments of each command in a span of code or a shell block, up to any pipe or redirection."""
    for token in tokens_of(page):
        if token.type == "code_inline" or token.info in ("sh", "powershell", "crontab", "ini"):
            pattern = r"(?m)(?:^|bin/|&& )celestea(?:-cli)? ((?:'[^']*'|[^\n#|&<>'])+)"
            yield from map(shlex.split, re.findall(pattern, token.content))


@cache
def commands():
    return {tuple(spec.path.split()): load_command(spec) for spec in load_manifest().commands}


@each_page
def test_each_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), target


def test_both_readmes_lead_to_every_page_for_users():
    for_users = {page for page in PAGES if page.name != "reasonix-upgrade.md"}
    for readme in ROOT.glob("README*.md"):
        assert for_users - {target for target, _ in links_of(readme)} <= {readme}


@each_page
def test_each_command_exists_and_takes_its_options(page):
    for words in commands_of(page):
        if "[OPTIONS]" in words or words in (["--help"], ["--version"], ["web"], ["migrate", "NAME"]):
            continue
        if path := next((path for path in commands() if tuple(words[: len(path)]) == path), None):
            command = commands()[path]
            parser = command.make_parser(typer.Context(command, help_option_names=["--help"]))
            _, left_over, _ = parser.parse_args(words[len(path) :])
            assert not left_over, words
        else:
            assert len(words) == 1
            assert words[0] in {path[0] for path in commands()}
