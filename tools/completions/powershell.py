"""Write the PowerShell script: a table of the commands, and fixed code that reads it."""

from collections.abc import Iterable

from tools.completions.places import places
from tools.interface import NOTICE, Interface, Value

_ENGINE = r"""
    function Get-Text($element) {
        if ($element.GetType().Name -like '*String*ExpressionAst') { $element.Value } else { $element.Extent.Text }
    }

    function Get-SessionIds($program, $folder) {
        $arguments = @('--complete-sessions')
        if ($folder) { $arguments += '--home', $folder }
        # The ids are UTF-8, whatever the console's code page is.
        $encoding = [Console]::OutputEncoding
        try {
            [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
            & $program $arguments 2>$null
        } finally {
            [Console]::OutputEncoding = $encoding
        }
    }

    # A word may come from a file, so all but the plainest are quoted.
    function New-Offer($word, $label) {
        if ($word -notmatch '^[\w/.-][\w@#/\\.=:-]*$') {
            $word = "'" + [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($word) + "'"
        }
        [Management.Automation.CompletionResult]::new($word, $label, 'ParameterValue', $label)
    }

    $command = $option = $folder = $lead = $current = ''
    $ended = $false
    $position = 0
    foreach ($element in $line.CommandElements | Select-Object -Skip 1) {
        $word = Get-Text $element
        if ($element.Extent.EndOffset -ge $cursor) {
            if ($element.Extent.StartOffset -lt $cursor) { $current = $word }
            break
        } elseif ($option) {
            if ($option -ceq '--home') { $folder = $word }
            $option = ''
        } elseif (-not $ended -and $word -like '-?*') {
            $ended = $word -eq '--'
            if ($word -clike '--home=*') { $folder = $word.Substring('--home='.Length) }
            if (Get-Kind "${command}:$word") { $option = $word }
        } elseif (Get-Kind "$command ${word}:-".Trim()) {
            $command = "$command $word".Trim()
        } else {
            $position++
        }
    }

    if (-not $option -and -not $ended -and $current -like '--*=*') {
        $option, $current = $current -split '=', 2
        $lead = "$option="
    } elseif (-not $option -and -not $ended -and $current -like '-*') {
        $option = '-'
    }
    $place = if ($option) { $option } else { $position }
    $kind, $words = Get-Kind "${command}:$place"

    # Given nothing, PowerShell offers files. Offering the word as it stands keeps it from that.
    if ($kind -eq 'PATH') { return }
    if ($kind -eq 'SESSION') { $words = Get-SessionIds (Get-Text $line.CommandElements[0]) $folder }
    $offers = if ($kind -eq 'FOLDER') {
        foreach ($found in [Management.Automation.CompletionCompleters]::CompleteFilename($current)) {
            if ($found.ResultType -ne 'ProviderContainer') { continue }
            $text, $name = ($lead + $found.CompletionText), $found.ListItemText
            [Management.Automation.CompletionResult]::new($text, $name, 'ProviderContainer', $name)
        }
    } else {
        foreach ($word in $words) {
            if ($word -and $word.StartsWith($current, [StringComparison]::Ordinal)) { New-Offer "$lead$word" $word }
        }
    }
    if ($offers) { $offers } elseif ($typed) { $typed } else { ' ' }
}
"""


def script(interface: Interface) -> str:
    lines = [
        f"# PowerShell completion for celestea. {NOTICE}",
        "",
        "Register-ArgumentCompleter -Native -CommandName celestea, celestea-cli -ScriptBlock {",
        "    param($typed, $line, $cursor)",
        "",
        *(f"    ${kind.name}S = {_array(words)}" for kind, words in interface.vocabularies.items()),
        "",
        "    # Gives what COMMAND:OPTION or COMMAND:POSITION takes. COMMAND:- stands for an option's name.",
        "    function Get-Kind($place) {",
        "        switch -CaseSensitive -Wildcard ($place) {",
    ]
    for command in interface.root.walk():
        for place, value in places(command).items():
            lines.append(f"            {_quote(f'{command.path}:{place}')} {{ return {_kind(value, interface)} }}")
    return "\n".join([*lines, "        }", "    }", _ENGINE])


def _kind(value: Value, interface: Interface) -> str:
    if value.kind in interface.vocabularies:
        return f"'WORDS', ${value.kind.name}S"
    return f"'WORDS', {_array(value.choices)}" if value.choices else _quote(value.kind.name)


def _array(words: Iterable[str]) -> str:
    return f"@({', '.join(map(_quote, words))})"


def _quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
