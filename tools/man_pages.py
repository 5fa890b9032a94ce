"""Write a man page for the program, for each group and for each command."""

from celestea_cli import __version__
from celestea_cli.manifest.spec import AppSpec, Candidate, CommandSpec, Example, FileSpec
from celestea_cli.model.errors import ExitStatus
from tools import roff
from tools.interface import NOTICE, Command, Interface

# Fixed, so that the pages are the same whenever they are generated.
_DATE = "2026-01-01"

EXIT_STATUSES: dict[int, str] = {
    ExitStatus.DONE: "done",
    ExitStatus.FINDINGS: "there are findings, some of the work could not be done, or a search found no match",
    ExitStatus.USAGE: "wrong usage, including an unknown or ambiguous id",
    ExitStatus.CANNOT_RUN: "could not run: no data, unreadable or future-version input, or newer data in undo's way",
    ExitStatus.BUSY: "busy: the app or another celestea holds the data; nothing was changed",
}
_OWN_VARIABLES = {
    "CELESTEA_CLI_STATE_DIR": "Where celestea keeps its own state, such as the journal that undo reads.",
    "CELESTEA_CLI_DEBUG": "Show a traceback for an internal error.",
    "NO_COLOR": "Print no colour.",
}


def man_pages(interface: Interface) -> dict[str, str]:
    return {f"{command.slug}.1": _page(command, interface) for command in interface.root.walk()}


def _page(command: Command, interface: Interface) -> str:
    is_root = command is interface.root
    specs = [leaf.spec for leaf in command.leaves() if leaf.spec]
    examples = command.spec.examples if command.spec else tuple(spec.examples[0] for spec in specs)
    summary = command.summary[0].lower() + command.summary[1:]
    description = [line for text in (f"{command.summary}.", *command.paragraphs) for line in roff.paragraph(text)]
    lines = [
        rf".\" {NOTICE}",
        f'.TH {roff.literal(command.slug.upper())} 1 {_DATE} "celestea {__version__}" "Celestea Manual"',
        ".nh",
        ".ad l",
        *roff.section("NAME", roff.prose(f"{command.slug} - {summary}")),
        *roff.section("SYNOPSIS", roff.filled(f"{roff.bold(command.invocation)} {roff.literal(command.usage)}")),
        *roff.section("DESCRIPTION", description),
        *roff.section("COMMANDS", _commands(command)),
        *roff.section("OPTIONS", _parameters(command)),
        *roff.section("EXAMPLES", _examples(examples)),
        *roff.section("ENVIRONMENT", _environment(interface.apps) if is_root else []),
        *roff.section("FILES", _all_files(interface.apps) if is_root else _files(specs, interface)),
        *roff.section("EXIT STATUS", _exits(command.spec.exits if command.spec else EXIT_STATUSES)),
        *roff.section("SEE ALSO", _see_also(command, interface.root)),
    ]
    return "\n".join(lines) + "\n"


def _items(meanings: list[tuple[str, str]]) -> list[str]:
    return [line for tag, meaning in meanings for line in roff.item(tag, roff.prose(meaning))]


def _commands(command: Command) -> list[str]:
    return _items([(roff.bold(leaf.path), f"{leaf.summary}.") for leaf in command.leaves() if leaf is not command])


def _parameters(command: Command) -> list[str]:
    meanings = [(roff.italic(argument.label), argument.help) for argument in command.arguments]
    for option in command.options:
        value = f" {roff.italic(option.value.metavar)}" if option.value else ""
        meanings.append((", ".join(map(roff.bold, option.names)) + value, option.explanation))
    return _items(meanings)


def _examples(examples: tuple[Example, ...]) -> list[str]:
    return [line for example in examples for line in roff.paragraph(f"{example.about}:") + roff.display(example.run)]


def _exits(exits: dict[int, str]) -> list[str]:
    return _items([(roff.bold(f"{status:d}"), meaning) for status, meaning in sorted(exits.items())])


def _environment(apps: tuple[AppSpec, ...]) -> list[str]:
    uses = {name: [meaning] for name, meaning in _OWN_VARIABLES.items()}
    for app in apps:
        for root in app.roots:
            for variable in dict.fromkeys(candidate.variable for candidate in root.candidates if candidate.variable):
                uses.setdefault(variable, []).append(f"Locates the {{{root.name}}} folder of {app.name}.")
        for file in app.files:
            if file.variable:
                uses.setdefault(file.variable, []).append(f"Moves {file.id}.")
    variables = _items([(roff.bold(name), " ".join(meanings)) for name, meanings in uses.items()])
    return roff.paragraph("The apps' variables are ignored when `--home` is given.") + variables


def _all_files(apps: tuple[AppSpec, ...]) -> list[str]:
    lines = roff.paragraph("A name in braces stands for a folder. `celestea paths` shows where each one is.")
    for app in apps:
        folders = {root.name: ", else ".join(map(_candidate, root.candidates)) for root in app.roots} | app.places
        lines.append(f".SS {roff.literal(app.name)}")
        lines += _items([(roff.italic(f"{{{name}}}"), meaning) for name, meaning in folders.items()])
        lines += [line for file in app.files for line in _file(file, "")]
    return lines


def _candidate(candidate: Candidate) -> str:
    path = "the working directory" if candidate.path == "." else f"`{candidate.path}`"
    platforms = f" on {' or '.join(candidate.platforms)}" if candidate.platforms else ""
    holds = f" if it holds {' or '.join(candidate.if_holds)}" if candidate.if_holds else ""
    return path.replace("{value}", f"${candidate.variable}") + platforms + holds


def _files(specs: list[CommandSpec], interface: Interface) -> list[str]:
    read = {file.id for spec in specs for file in interface.files(spec.reads)}
    written = {file.id for spec in specs for file in interface.files(spec.writes)}
    if not read | written:
        return roff.paragraph("None of the apps' files is read or changed.")
    only_read = "" if written else "These files are only read. "
    lines = roff.paragraph(f"{only_read}A name in braces stands for a folder that `celestea`(1) describes.")
    for app in interface.apps:
        body: list[str] = []
        for file in app.files:
            if file.id in written:
                body += _file(file, "May be changed.")
            elif file.id in read:
                body += _file(file, "Only read." if written else "")
        lines += [f".SS {roff.literal(app.name)}", *body] if body else []
    return lines


def _file(file: FileSpec, use: str) -> list[str]:
    tag = ", ".join(map(roff.italic, file.paths)) or "(no fixed place)"
    return roff.item(tag, roff.prose(f"{file.title} (`{file.id}`). {use}"))


def _see_also(command: Command, root: Command) -> list[str]:
    group = next((child for child in root.children if command in child.children), command)
    related = [other for other in dict.fromkeys([root.slug, *(c.slug for c in group.walk())]) if other != command.slug]
    return [f".BR {roff.literal(slug)} (1){'' if slug == related[-1] else ','}" for slug in related]
