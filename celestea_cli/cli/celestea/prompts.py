"""Run `celestea prompts show`."""

from pathlib import Path
from typing import Annotated

from msgspec.structs import asdict

from celestea_cli.apps.celestea.formats.prompts import MAX_TEMPLATE_BYTES
from celestea_cli.apps.celestea.formats.system_prompt import Applied, Assembly, PlacedSection, assemble
from celestea_cli.cli.options import option
from celestea_cli.cli.run import Run
from celestea_cli.common.words import quoted
from celestea_cli.formats.jsontext import JS_WHITESPACE
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import UsageError
from celestea_cli.render.json_output import print_json
from celestea_cli.render.terminal import Page, say_skipped, warn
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
    workspace: Annotated[str | None, option("--workspace W", "For this workspace, by its name or its folder.")] = None,
    session: Annotated[
        str | None, option("--session SESSION", "For this session: an id, the start of one, or a path.")
    ] = None,
) -> None:
    """The prompt is the one that the session names, else the workspace's default, else the global default. A
    section's text comes from the last level that has one: built-in, global, workspace, then that prompt.

    Built-in texts are inside the app, so they appear as placeholders, and variables are not filled in. A broken file
    counts as empty, as it does for Celestea, and is named.
    """
    assemblies = _assemblies(run.open_homes("celestea"), workspace, session)
    if run.json:
        documents = [asdict(assembly) | {"home": home} for home, assembly in assemblies.items()]
        print_json({"homes": documents} if run.has_several_homes else documents[0])
        return
    for home, assembly in assemblies.items():
        say_skipped(assembly.skipped)
        if not run.quiet:
            _print_assembly(assembly, home if run.has_several_homes else None)


def _assemblies(homes: list[Home], workspace: str | None, session: str | None) -> dict[Path, Assembly]:
    """Assemble the prompt of each home that has the workspace, or of the one that has the session."""
    if session is not None:
        handle = resolve(session, read_catalog(homes), [homes[0].app])
        home = handle.home if handle.home.is_whole else homes[0]
        return {home.path: assemble(home, workspace, handle.session)}
    assemblies, refusals = {}, []
    for home in homes:
        try:
            assemblies[home.path] = assemble(home, workspace, None)
        except UsageError as error:
            refusals.append(error)
    if not assemblies:
        raise refusals[0]
    for refusal in refusals:
        warn(refusal)
    return assemblies


def _print_assembly(assembly: Assembly, home: Path | None) -> None:
    page = Page()
    if home:
        page.line(("Home       ", "bold"), str(home))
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
