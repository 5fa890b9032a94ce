"""Write the bash script: a table of the commands, and fixed code that reads it without bash-completion."""

from shlex import quote

from tools.completions.places import places
from tools.interface import NOTICE, Interface, Kind, Value

_ENGINE = r"""
# Sets words, unquoted, and quote if one is still open. COMP_WORDS will not do: it is also split at = : and @.
_celestea_split() {
    local text=$1 index char word=
    words=() quote=
    for ((index = 0; index < ${#text}; index++)); do
        char=${text:index:1}
        if [[ $char == \\ && $quote != \' ]]; then
            index=$((index + 1))
            word+=${text:index:1}
        elif [[ $char == "$quote" ]]; then
            quote=
        elif [[ -z $quote && $char == [\"\'] ]]; then
            quote=$char
        elif [[ -z $quote && $char == [[:space:]] ]]; then
            [[ -n $word ]] && words+=("$word")
            word=
        else
            word+=$char
        fi
    done
    words+=("$word")
}

# Offers the lines of standard input. They may come from files, so they are never expanded, as compgen -W would.
_celestea_offer() {
    local word
    while IFS= read -r word; do
        [[ -n $word && $lead$word == "$current"* ]] || continue
        word=$lead$word
        word=${word:${#kept}}
        case $quote in
            \') word=${word//\'/\'\\\'\'} ;;
            \") [[ $word == *[\"\$\`\\!]* ]] && continue ;;
            *) [[ $word == *[^[:alnum:]@/._=:-]* ]] && printf -v word %q "$word" ;;
        esac
        COMPREPLY+=("$word")
    done
}

_celestea() {
    local line=${COMP_LINE:0:COMP_POINT} words quote kept current word
    local command= option= home= lead= kind= ended= position=0
    # Readline replaces only $2, which is the end of the current word.
    _celestea_split "${line%"$2"}"
    kept=${words[${#words[@]} - 1]}
    _celestea_split "$line"
    current=${words[${#words[@]} - 1]}

    for word in "${words[@]:1:${#words[@]}-2}"; do
        if [[ -n $option ]]; then
            [[ $option == --home ]] && home=$word
            option=
        elif [[ -z $ended && $word == -?* ]]; then
            [[ $word == -- ]] && ended=1
            [[ $word == --home=* ]] && home=${word#*=}
            _celestea_kind "$command:$word" && option=$word
        elif _celestea_kind "${command:+$command }$word:-"; then
            command=${command:+$command }$word
        else
            position=$((position + 1))
        fi
    done

    if [[ -z $option$ended && $current == --*=* ]]; then
        option=${current%%=*} lead=${current%%=*}=
    elif [[ -z $option$ended && $current == -* ]]; then
        option=-
    fi
    _celestea_kind "$command:${option:-$position}"

    COMPREPLY=()
    [[ $kind == PATH ]] && return
    compopt +o default 2>/dev/null
    case $kind in
        FOLDER) compopt -o dirnames 2>/dev/null ;;
        SESSION) _celestea_offer < <("${1/#\~/$HOME}" --complete-sessions ${home:+--home "$home"} 2>/dev/null) ;;
        WORDS*) _celestea_offer < <(tr ' ' '\n' <<<"${kind#WORDS}") ;;
    esac
    return 0
}

complete -o default -F _celestea celestea celestea-cli
"""


def script(interface: Interface) -> str:
    lines = [
        f"# bash completion for celestea. {NOTICE}",
        "",
        "# Sets kind to what COMMAND:OPTION or COMMAND:POSITION takes. COMMAND:- stands for an option's name.",
        "_celestea_kind() {",
        *(f"    local {_variable(kind)}={quote(' '.join(words))}" for kind, words in interface.vocabularies.items()),
        "    case $1 in",
    ]
    for command in interface.root.walk():
        for place, value in places(command).items():
            lines.append(f"        {quote(command.path + ':')}{place}) kind={_kind(value, interface)} ;;")
    return "\n".join([*lines, "        *) kind=; return 1 ;;", "    esac", "}", _ENGINE])


def _kind(value: Value, interface: Interface) -> str:
    if value.kind in interface.vocabularies:
        return f'"WORDS ${_variable(value.kind)}"'
    return quote(" ".join(["WORDS", *value.choices])) if value.choices else value.kind.name


def _variable(kind: Kind) -> str:
    return f"{kind.name.lower()}s"
