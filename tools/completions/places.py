"""Tabulate what each place in a command line takes, for the shells whose scripts read the line themselves."""

from tools.interface import Command, Kind, Value


def places(command: Command) -> dict[str, Value]:
    """Return the value for each option, for each position as a wildcard pattern, and under `-` the options' names."""
    values = {"-": _one_of([name for option in command.options for name in option.names])}
    for option in command.options:
        if option.value:
            values |= dict.fromkeys(option.names, option.value)
    if command.children:
        values["0"] = _one_of([child.name for child in command.children])
    for position, argument in enumerate(command.arguments):
        values["[0-9]*" if argument.repeats else str(position)] = argument.value
    return values


def _one_of(words: list[str]) -> Value:
    return Value("", Kind.CHOICE, tuple(words))
