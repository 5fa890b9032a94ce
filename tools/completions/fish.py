"""Write the fish script: one `complete` line for each command, option and argument."""

from tools.interface import NOTICE, Command, Interface, Kind, Option, Value

_HELPERS = r"""
# Whether the line starts with these words.
function __celestea_in
    set -l words (commandline -opc)
    string match -q -- "$argv *" "$words[2..] "
end

# Whether these words, and no others, come before the cursor.
function __celestea_after
    set -l words (commandline -opc)
    test "$words[2..]" = "$argv"
end

# Whether the cursor is on one of the words FIRST to LAST, options aside. The rest are the options that take a value.
function __celestea_at -a first last
    set -l position 0
    set -l is_value
    for word in (commandline -opc)
        if test -n "$is_value"
            set is_value
        else if contains -- $word $argv[3..]
            set is_value 1
        else if not string match -qr -- '^-.' $word
            set position (math $position + 1)
        end
    end
    test $position -ge $first; and test $last = any -o $position = $last
end

function __celestea_session
    set -l words (commandline -opc)
    set -l home
    set -l previous
    for word in $words
        if test "$previous" = --home
            set home --home $word
        else if string match -q -- '--home=*' $word
            set home --home (string sub -s 8 -- $word)
        end
        set previous $word
    end
    set -l program (string replace -r '^~' $HOME -- $words[1])
    type -q $program; and $program --complete-sessions $home 2>/dev/null
end
"""
_COMPLETE = "complete -c celestea -c celestea-cli"
_FILE_FLAGS = {Kind.TEXT: "-f", Kind.PATH: "-F", Kind.FOLDER: "-f -a '(__fish_complete_directories)'"}


def script(interface: Interface) -> str:
    lines = [f"# fish completion for celestea. {NOTICE}", _HELPERS]
    for kind, words in interface.vocabularies.items():
        lines += [f"function {_completer(kind)}", f"    printf '%s\\n' {' '.join(words)}", "end", ""]
    lines.append(f"{_COMPLETE} -f")
    for command in interface.root.walk():
        lines += ["", *_command(command)]
    return "\n".join(lines) + "\n"


def _command(command: Command) -> list[str]:
    here = f"{'__celestea_after' if command.children else '__celestea_in'} {command.path}".strip()
    entries = [(here, f"-a {child.name} -d {_quoted(child.summary)}") for child in command.children]
    entries += [(here, _option(option)) for option in command.options]
    valued = [name for option in command.options if option.value for name in option.names]
    for position, argument in enumerate(command.arguments, len(command.invocation.split())):
        at = ["__celestea_at", str(position), "any" if argument.repeats else str(position), *valued]
        entries.append((f"{here}; and {' '.join(at)}", _value(argument.value)))
    return [f"{_COMPLETE} -n {_quoted(condition)} {flags}" for condition, flags in entries]


def _option(option: Option) -> str:
    names = [f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}" for name in option.names]
    value = ["-r", _value(option.value)] if option.value else []
    return " ".join([*names, *value, "-d", _quoted(option.help)])


def _value(value: Value) -> str:
    words = " ".join(value.choices) or f"({_completer(value.kind)})"
    return _FILE_FLAGS.get(value.kind, f"-f -a {_quoted(words)}")


def _completer(kind: Kind) -> str:
    return f"__celestea_{kind.name.lower()}"


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
