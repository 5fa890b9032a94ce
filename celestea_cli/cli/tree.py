"""Build the command tree from the manifest, leaving each handler unimported until it is needed."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, cast

import typer
from msgspec import Struct
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from celestea_cli import __version__
from celestea_cli.manifest.spec import CommandSpec, import_named, load_manifest
from celestea_cli.model.errors import UsageError

_HELP = ["-h", "--help"]
_ABOUT = """Inspect, validate, repair and migrate the local data of AI agent apps.

Start with `celestea doctor`, which only reads, or try it on made-up data with `celestea demo`."""

_LAUNCHER = (
    "`web` belongs to the Celestea app's own launcher, which is also named celestea and comes later on your PATH. "
    "Start the app with `npx celestea-agent web`, or put its launcher first and call this tool celestea-cli"
)


class HandlerFactory(Struct, frozen=True):
    """Marks a function that serves many commands: given one, it returns that command's handler."""

    make: Callable[[CommandSpec], Callable[..., Any]]

    def __call__(self, spec: CommandSpec) -> Callable[..., Any]:
        return self.make(spec)


class _Listing(TyperCommand):
    """Stands for a command in its group's help."""

    def __init__(self, spec: CommandSpec) -> None:
        super().__init__(spec.path.split()[-1], help=spec.summary, rich_help_panel=spec.panel)
        self.spec = spec


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one. Typer would keep the last without a word."""
        args = self._with_optional_values(args)
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if isinstance(option, TyperOption) and not (option.is_flag or option.multiple) and given.count(option) > 1:
                raise UsageError(f"{option.opts[0]} takes one value, and was given {given.count(option)}")
        return super().parse_args(ctx, args)

    def _with_optional_values(self, args: list[str]) -> list[str]:
        """Give "" to a bare option whose value is shown in brackets. Typer has no optional values."""
        options = (it for it in self.params if isinstance(it, TyperOption) and (it.metavar or "").startswith("["))
        names = {name for it in options for name in it.opts}
        pairs = zip(args, [*args[1:], "-"], strict=False)
        return [f"{it}=" if it in names and following.startswith("-") else it for it, following in pairs]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Name the arguments as the man page does. Typer would put a required one in braces."""
        return ["[OPTIONS]", *(_usage_of(it) for it in self.params if isinstance(it, TyperArgument))]


class _LazyGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        shared = {"-q", *(f"--{name}" for spec in load_manifest().commands for name in spec.options)}
        if args and args[0].partition("=")[0] in shared:
            raise UsageError(f"options come after the command, as in `{ctx.command_path} COMMAND {args[0]}`")
        if args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        return super().parse_args(ctx, args or ["--help"])

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] == "web" and ctx.parent is None:
            raise UsageError(_LAUNCHER)
        if args[0] not in self.commands and ctx.parent is None and (meant := _commands_ending_in(args[0])):
            raise UsageError(f"No such command '{args[0]}'. Did you mean {' or '.join(meant)}?")
        name, command, rest = super().resolve_command(ctx, args)
        return name, load_command(command.spec) if isinstance(command, _Listing) else command, rest


def _commands_ending_in(word: str) -> list[str]:
    """Return the commands that may be meant by a subcommand typed without its group."""
    return [f"'{spec.path}'" for spec in load_manifest().commands if spec.path.endswith(f" {word}")]


def root_command() -> TyperGroup:
    manifest = load_manifest()
    app = typer.Typer(add_completion=False, context_settings={"help_option_names": _HELP})
    app.callback(cls=_LazyGroup, help=_ABOUT, invoke_without_command=True)(_root)
    root = cast(TyperGroup, typer.main.get_command(app))
    groups = {group.name: group for group in manifest.groups}
    for spec in manifest.commands:
        name = spec.path.split()[0]
        if name in groups and name not in root.commands:
            root.add_command(_LazyGroup(name=name, help=groups[name].summary, rich_help_panel=groups[name].panel))
        cast(TyperGroup, root.commands.get(name, root)).add_command(_Listing(spec))
    return root


def load_command(spec: CommandSpec) -> TyperCommand:
    from celestea_cli.cli.run import with_shared_options

    handler = import_named(spec.handler)
    if isinstance(handler, HandlerFactory):
        handler = handler(spec)
    paragraphs = [" ".join(text.split()) for text in (inspect.getdoc(handler) or "").split("\n\n")]
    examples = [f"[dim]# {example.about}[/]\n{example.run}" for example in spec.examples]
    app = typer.Typer(add_completion=False, rich_markup_mode="rich")
    app.command(
        spec.path.split()[-1],
        cls=_Command,
        help="\n\n".join([f"{spec.summary}.", *paragraphs]),
        epilog="\n\n".join(["[bold]Examples[/]", *examples]),
    )(with_shared_options(handler, spec))
    return cast(TyperCommand, typer.main.get_command(app))


def _usage_of(argument: TyperArgument) -> str:
    name = (argument.metavar or argument.name or "").strip("[].").upper() + ("..." if argument.nargs == -1 else "")
    return name if argument.required else f"[{name}]"


def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", "-V", help="Show the version and exit.")] = False,
) -> None:
    if version:
        print(f"celestea {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help(), end="")
