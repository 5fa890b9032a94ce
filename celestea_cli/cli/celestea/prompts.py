"""Run `celestea prompts show`."""

from typing import Annotated

from typer import Option

from celestea_cli.apps.celestea.formats.prompts import MAX_TEMPLATE_BYTES, Applied, PlacedSection, assemble
from celestea_cli.cli.run import Run
from celestea_cli.common.words import quoted
from celestea_cli.formats.jsontext import JS_WHITESPACE
from celestea_cli.render.json_output import print_json
from celestea_cli.render.terminal import Page, say_skipped
from celestea_cli.render.text import safe_block
from celestea_cli.sessions.catalog import read_catalog, resolve

_NAMED_BY = {
    "session": "the session names it",
    "workspace": "it is the workspace's default",
    "global": "it is the global default",
}
_INDENT = " " * 8


def show(
    run: Run,
    workspace: Annotated[
        str | None, Option("--workspace", metavar="W", help="For this workspace, by its name or its folder.")
    ] = None,
    session: Annotated[
        str | None, Option("--session", metavar="SESSION", help="For this session: an id, the start of one, or a path.")
    ] = None,
) -> None:
    """The prompt is the one that the session names, else the workspace's default, else the global default. A
    section's text comes from the last level that has one: built-in, global, workspace, then that prompt.

    Built-in texts are inside the app, so they appear as placeholders, and variables are not filled in. A broken file
    counts as empty, as it does for Celestea, and is named.
    """
    found = run.open_home("celestea")
    chosen = resolve(session, read_catalog([found]), [found.app]).session if session is not None else None
    assembly = assemble(found, workspace, chosen)
    if run.json:
        print_json(assembly)
        return
    say_skipped(assembly.skipped)
    if run.quiet:
        return
    page = Page()
    if assembly.session:
        page.line(("Session    ", "bold"), assembly.session)
    page.line(("Workspace  ", "bold"), assembly.workspace or "none, so only the global level applies")
    page.line(("Prompt     ", "bold"), _why(assembly.prompt))
    if assembly.prompt and assembly.prompt.path:
        page.line(("Defined in ", "bold"), str(assembly.prompt.path))
    if assembly.prompt and assembly.prompt.ignored_by_app:
        page.paragraph("Celestea does not apply the overrides shown below: it looks only in the workspace's own file.")
    page.line()
    for section in assembly.sections:
        _print_section(page, section)
        if section.cut:
            page.line(
                _INDENT, (f"<{section.cut} cut off, since the prompt passes {MAX_TEMPLATE_BYTES:,} bytes>", "yellow")
            )


def _why(prompt: Applied | None) -> str:
    if prompt is None:
        return "none, because no session or default names one"
    if prompt.path is None:
        return f"none: {quoted(prompt.id)} would apply because {_NAMED_BY[prompt.named_by]}, but no prompt has that id"
    name = f" ({prompt.name})" if prompt.name != prompt.id else ""
    return f"{prompt.id}{name}, because {_NAMED_BY[prompt.named_by]}"


def _print_section(page: Page, section: PlacedSection) -> None:
    heading = (f"{section.order:>6}  ", "dim"), (f"{section.id:<12}", "cyan"), "  "
    if section.template is None:
        page.line(*heading, ("<built-in text>", "dim"))
        return
    page.line(*heading, (section.level, "bold"), f", in place of {section.replaces[-1]}" if section.replaces else "")
    if text := section.template.strip(JS_WHITESPACE):
        for line in safe_block(text).split("\n"):  # Masked whole, since a secret may span lines.
            print(f"{_INDENT}| {line}".rstrip())
    else:
        page.line(_INDENT, ("<empty, so Celestea leaves it out>", "dim"))
