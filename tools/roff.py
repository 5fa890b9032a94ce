"""Write man(7) source in which text stays text."""

import re
import textwrap

_ESCAPES = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
_SPECIAL = re.compile(r"""[-\\'"`~^]|[^\x20-\x7e]""")
_WIDTH = 76


def literal(text: str) -> str:
    """Escape a text so that a reader can copy it into a shell."""
    return _SPECIAL.sub(lambda match: _ESCAPES.get(match[0]) or rf"\[u{ord(match[0]):04X}]", text)


def bold(text: str) -> str:
    return rf"\fB{literal(text)}\fR"


def italic(text: str) -> str:
    return rf"\fI{literal(text)}\fR"


def prose(text: str) -> list[str]:
    """Set a text as filled prose, with `code` in bold."""
    parts = re.split(r"`([^`]+)`", " ".join(text.split()))
    return filled("".join(bold(part) if index % 2 else literal(part) for index, part in enumerate(parts)))


def filled(source: str) -> list[str]:
    lines = textwrap.wrap(source, _WIDTH, break_long_words=False, break_on_hyphens=False)
    return [_not_a_request(line) for line in lines]


def section(title: str, body: list[str]) -> list[str]:
    """Return a section, or nothing if its body is empty. A heading already starts a paragraph."""
    return [f".SH {title}", *body[body[0] == ".PP" :]] if body else []


def paragraph(text: str) -> list[str]:
    return [".PP", *prose(text)]


def item(tag: str, body: list[str]) -> list[str]:
    return [".TP", _not_a_request(tag), *body]


def display(text: str) -> list[str]:
    return [".RS 4", ".nf", *(_not_a_request(literal(line)) for line in text.splitlines()), ".fi", ".RE"]


def _not_a_request(line: str) -> str:
    return rf"\&{line}" if line.startswith(".") else line
