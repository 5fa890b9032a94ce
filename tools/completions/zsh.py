"""Write the zsh script: one function for each command, built on `_arguments`."""

import re
from shlex import quote

from tools.interface import NOTICE, Command, Interface, Kind, Option, Value

_SESSIONS = r"""_celestea_complete_session() {
    local -a ids home
    (( $+opt_args[--home] )) && home=(--home "${(Q)${opt_args[--home]//\\(#b)([:\\])/$match[1]}}")
    ids=(${(f)"$($_celestea_program --complete-sessions $home 2>/dev/null)"})
    compadd "$@" -a ids
}
"""
_ENTRY = """local _celestea_program=${${(Q)words[1]}/#\\~/$HOME}
_celestea_main "$@"
"""
_FILE_ACTIONS = {Kind.TEXT: " ", Kind.PATH: "_files", Kind.FOLDER: "_files -/"}


def script(interface: Interface) -> str:
    blocks = [f"#compdef celestea celestea-cli\n# {NOTICE}\n", _SESSIONS]
    for kind, words in interface.vocabularies.items():
        blocks.append(_function(_completer(kind), [f'compadd "$@" -- {" ".join(map(quote, words))}']))
    for command in interface.root.walk():
        blocks.append(_function(_name(command), _group(command) if command.children else _leaf(command)))
    return "\n".join([*blocks, _ENTRY])


def _function(name: str, body: list[str]) -> str:
    return "\n".join([f"{name}() {{", *(f"    {line}" for line in body), "}\n"])


def _name(command: Command) -> str:
    return "_celestea_" + (command.path.replace(" ", "_") or "main")


def _completer(kind: Kind) -> str:
    return f"_celestea_complete_{kind.name.lower()}"


def _group(command: Command) -> list[str]:
    return [
        "local curcontext=$curcontext state state_descr line",
        "local -A opt_args",
        "local -a subcommands=(",
        *(f"    {quote(f'{child.name}:{child.summary}')}" for child in command.children),
        ")",
        *_arguments("-C", command, ["1: :->command", "*:: :->rest"]),
        "case $state:$line[1] in",
        "    command:*) _describe command subcommands ;;",
        *(f"    rest:{child.name}) {_name(child)} ;;" for child in command.children),
        "esac",
    ]


def _leaf(command: Command) -> list[str]:
    positions = [
        f"{'*' if argument.repeats else position}:{_value(argument.value)}"
        for position, argument in enumerate(command.arguments, 1)
    ]
    return _arguments("-s -S", command, positions)


def _arguments(flags: str, command: Command, positions: list[str]) -> list[str]:
    specs = [_option(option, name) for option in command.options for name in option.names] + positions
    lines = [f"_arguments {flags}", *(f"    {quote(spec)}" for spec in specs)]
    return [f"{line} \\" for line in lines[:-1]] + lines[-1:]


def _option(option: Option, name: str) -> str:
    times = "*" if option.repeats else f"({' '.join(option.names)})" if len(option.names) > 1 else ""
    if option.value is None:
        return f"{times}{name}[{_escaped(option.help)}]"
    return f"{times}{name}{'=' if name.startswith('--') else '+'}[{_escaped(option.help)}]:{_value(option.value)}"


def _value(value: Value) -> str:
    action = f"({' '.join(value.choices)})" if value.choices else _FILE_ACTIONS.get(value.kind, _completer(value.kind))
    return f"{_escaped(value.metavar)}:{action}"


def _escaped(text: str) -> str:
    return re.sub(r"[][:\\]", r"\\\g<0>", text)
