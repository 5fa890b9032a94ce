"""Write the reference pages under docs/: every command and every rule."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from celestea_cli.model.findings import Rule
from celestea_cli.render.text import aimed
from tools.interface import HELP, NOTICE, Command, Interface, Option
from tools.man_pages import EXIT_STATUSES

_SHARED_FROM = 3
"""How many commands must have an option for it to be described once, at the top."""


def commands_page(interface: Interface) -> str:
    commands = interface.root.leaves()
    shared = _shared_options(commands)
    blocks = [
        "Each command also has `--help` and a man page, such as `man celestea-doctor`, which lists the files it uses.",
        _table(("Command", "Purpose"), [(f"[`{c.path}`](#{c.slug})", c.summary) for c in commands]),
        "## Shared options",
        "Options come after the command. Each command below names those of these that it takes; all take `--help`.",
        _table(("Option", "Meaning"), [(f"`{option.label}`", option.explanation) for option in shared]),
        "## Exit status",
        _table(("Status", "Meaning"), [(f"{status:d}", meaning) for status, meaning in EXIT_STATUSES.items()]),
    ]
    return _page("Commands", blocks + [block for command in commands for block in _command(command, shared)])


def rules_page(rules: Sequence[Rule]) -> str:
    blocks = [
        "Every finding of `celestea doctor` names a rule. `celestea explain RULE` prints the same text as this page, "
        "and `--select` and `--ignore` take a rule's id or its group. The [glossary](glossary.md) explains the terms.",
        _table(
            ("Severity", "Meaning"),
            [
                ("error", "It stops the app from starting or reading, makes it destroy data, or exposes a secret."),
                ("warning", "The app gets something wrong or leaves it out without saying so, or a link is broken."),
                ("note", "Nothing is wrong."),
            ],
        ),
        "A finding can be milder than its rule's worst, depending on what the app does with that file.",
        _table(
            ("Rule", "At worst", "Summary"),
            [(f"[`{rule.id}`](#{rule.id.replace('/', '')})", rule.severity, rule.summary) for rule in rules],
        ),
    ]
    for group, members in groupby(rules, lambda rule: rule.id.partition("/")[0]):
        blocks.append(f"## {group}")
        for rule in members:
            blocks += [
                f"### {rule.id}",
                _prose(f"{rule.summary} (at worst: {rule.severity}). {rule.what}"),
                f"- **What the app will do:** {_prose(rule.effect)}\n- **How to fix:** {_prose(aimed(rule.remedy))}",
            ]
    return _page("Rules", blocks)


def _shared_options(commands: Iterable[Command]) -> list[Option]:
    """Return the options that many commands have. Where one name has several meanings, the commonest counts."""
    counts = Counter(option for command in commands for option in command.options if option != HELP)
    shared: dict[tuple[str, ...], Option] = {}
    for option, count in counts.most_common():
        if count >= _SHARED_FROM:
            shared.setdefault(option.names, option)
    return sorted(shared.values(), key=lambda option: option.names[-1])


def _command(command: Command, shared: list[Option]) -> list[str]:
    rows = [(f"`{argument.label}`", argument.help) for argument in command.arguments]
    rows += [(f"`{option.label}`", option.explanation) for option in command.options if option not in (*shared, HELP)]
    taken = ", ".join(f"`{option.names[-1]}`" for option in shared if option in command.options)
    examples = [f"# {example.about}\n{example.run}" for example in command.spec.examples] if command.spec else []
    return [
        f"## {command.invocation}",
        f"`{command.invocation} {command.usage}`",
        _prose(f"{command.summary}."),
        *map(_prose, command.paragraphs),
        _table(("Argument or option", "Meaning"), rows) if rows else "",
        f"Shared options: {taken}." if taken else "",
        "\n".join(["```sh", *examples, "```"]),
    ]


def _page(title: str, blocks: list[str]) -> str:
    return "\n\n".join([f"<!-- {NOTICE} -->\n# {title}", *filter(None, blocks)]) + "\n"


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join("| " + " | ".join(_prose(cell).replace("|", r"\|") for cell in line) + " |" for line in lines)


def _prose(text: str) -> str:
    """Escape a text for Markdown. Outside `code`, a `<name>` or a `*` would be taken for markup."""
    return re.sub(r"(`[^`]*`)|[<*\\]", lambda match: match[1] or f"\\{match[0]}", text)
