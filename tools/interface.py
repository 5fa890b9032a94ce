"""Describe the command line as plain values, so that no generator needs to know Typer."""

import inspect
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, get_args, get_origin

from msgspec import Struct
from rich.text import Text
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from celestea_cli.cli.tree import load_command, root_command
from celestea_cli.doctor.catalog import all_rules
from celestea_cli.manifest.spec import AppSpec, CommandSpec, FileSpec, Manifest, load_manifest
from celestea_cli.model.findings import RULE_GROUPS

NOTICE = "Written by `make generate`; do not edit."


class Kind(Enum):
    """What a shell can offer for a value."""

    TEXT = auto()
    CHOICE = auto()
    PATH = auto()
    FOLDER = auto()
    SESSION = auto()
    RULE = auto()
    FILE_ID = auto()
    APP = auto()


_KINDS = {
    "RULE": Kind.RULE,
    "FILE-ID": Kind.FILE_ID,
    "APP": Kind.APP,
    "DIR": Kind.FOLDER,
    "FILE": Kind.PATH,
    "PATH": Kind.PATH,
    "SESSION": Kind.SESSION,
}


class Value(Struct, frozen=True):
    metavar: str
    kind: Kind
    choices: tuple[str, ...] = ()


class Option(Struct, frozen=True):
    names: tuple[str, ...]
    help: str
    value: Value | None = None
    default: str | None = None
    repeats: bool = False
    required: bool = False

    @property
    def label(self) -> str:
        return ", ".join(self.names) + (f" {self.value.metavar}" if self.value else "")

    @property
    def explanation(self) -> str:
        return f"{self.help} Default: {self.default}." if self.default else self.help


class Argument(Struct, frozen=True):
    value: Value
    help: str
    repeats: bool
    required: bool

    @property
    def label(self) -> str:
        name = self.value.metavar + ("..." if self.repeats else "")
        return name if self.required else f"[{name}]"


HELP = Option(("-h", "--help"), "Show the help and exit.")


class Command(Struct, frozen=True):
    """A command, or with `children` a group of them. The root's path is empty."""

    path: str
    summary: str
    paragraphs: tuple[str, ...] = ()
    options: tuple[Option, ...] = (HELP,)
    arguments: tuple[Argument, ...] = ()
    children: tuple["Command", ...] = ()
    spec: CommandSpec | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition(" ")[2]

    @property
    def invocation(self) -> str:
        return f"celestea {self.path}".strip()

    @property
    def slug(self) -> str:
        return self.invocation.replace(" ", "-")

    @property
    def usage(self) -> str:
        """Return what follows the command's name."""
        if self.children:
            return "COMMAND [OPTIONS]"
        needed = [option.label for option in self.options if option.required]
        return " ".join(["[OPTIONS]", *needed, *(argument.label for argument in self.arguments)])

    def walk(self) -> Iterator["Command"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def leaves(self) -> list["Command"]:
        return [command for command in self.walk() if not command.children]


class Interface(Struct, frozen=True):
    root: Command
    apps: tuple[AppSpec, ...]
    vocabularies: dict[Kind, tuple[str, ...]]
    """The long lists of words that several commands take."""

    def files(self, patterns: Iterable[str]) -> list[FileSpec]:
        """Return the kinds of file that a command's `reads` or `writes` name."""
        wanted = list(patterns)
        return [file for app in self.apps for file in app.files if any(fnmatchcase(file.id, id_) for id_ in wanted)]


def describe(manifest: Manifest | None = None) -> Interface:
    manifest = manifest or load_manifest()
    summaries = {group.name: group.summary for group in manifest.groups}
    by_first_word: dict[str, list[Command]] = {}
    for spec in manifest.commands:
        by_first_word.setdefault(spec.path.split()[0], []).append(_command(spec))
    children = tuple(
        Command(name, summaries[name], children=tuple(commands)) if name in summaries else commands[0]
        for name, commands in by_first_word.items()
    )
    group = root_command()
    summary, *paragraphs = _paragraphs(group.help)
    vocabularies = {
        Kind.RULE: (*RULE_GROUPS, *(rule.id for rule in all_rules())),
        Kind.FILE_ID: tuple(file.id for app in manifest.apps for file in app.files),
        Kind.APP: tuple(app.id for app in manifest.apps),
    }
    root = Command("", summary.removesuffix("."), tuple(paragraphs), _options(group), children=children)
    return Interface(root, manifest.apps, vocabularies)


def _command(spec: CommandSpec) -> Command:
    command = load_command(spec)
    arguments = tuple(
        Argument(_value(command, param), _plain(param.help), param.nargs == -1, param.required)
        for param in command.params
        if isinstance(param, TyperArgument) and not param.hidden
    )
    return Command(spec.path, spec.summary, _paragraphs(command.help)[1:], _options(command), arguments, spec=spec)


def _options(command: TyperCommand | TyperGroup) -> tuple[Option, ...]:
    return (
        *(_option(command, param) for param in command.params if isinstance(param, TyperOption) and not param.hidden),
        HELP,
    )


def _option(command: TyperCommand | TyperGroup, param: TyperOption) -> Option:
    names = tuple(sorted([*param.opts, *param.secondary_opts], key=lambda name: name.startswith("--")))
    if param.is_flag or param.count:
        return Option(names, _plain(param.help), repeats=param.count)
    shown = param.show_default if isinstance(param.show_default, str) else param.show_default and _word(param.default)
    return Option(names, _plain(param.help), _value(command, param), shown or None, param.multiple, param.required)


def _choices(annotation: Any) -> tuple[str, ...]:
    """Return the words that a handler's annotation allows, if it is an enum or a literal, or holds one."""
    members = get_args(annotation)
    if get_origin(annotation) is Literal:
        return members
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return tuple(map(_word, annotation))
    if get_origin(annotation) is Annotated:
        return _choices(members[0])
    return tuple(choice for member in members for choice in _choices(member))


def _value(command: TyperCommand | TyperGroup, param: TyperArgument | TyperOption) -> Value:
    assert command.callback is not None
    choices = _choices(inspect.signature(command.callback).parameters[param.name or ""].annotation)
    metavar = (param.metavar or "|".join(choices) or (param.name or "").upper().replace("_", "-")).strip("[].")
    return Value(metavar, Kind.CHOICE if choices else _KINDS.get(metavar, Kind.TEXT), choices)


def _word(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_word, value))
    return "" if value is None else str(value.value if isinstance(value, Enum) else value)


def _paragraphs(text: str | None) -> tuple[str, ...]:
    return tuple(_plain(paragraph) for paragraph in (text or "").split("\n\n") if paragraph.strip())


def _plain(markup: str | None) -> str:
    return " ".join(Text.from_markup(markup or "", emoji=False).plain.split())
