"""Tab-separated rows with no header and no quoting."""

import re

from celestea_cli.formats.jsontext import JS_WHITESPACE

_ROW_AFTER_CR = re.compile(rb"\r(?:[^\t\r\n]++\t){3}")


def hides_rows(line: bytes) -> bool:
    """Whether more rows follow a lone CR, and so end up in the last column of the first."""
    return _ROW_AFTER_CR.search(line) is not None


def split_row(line: bytes, columns: int) -> list[str]:
    """Split a row into cells, trimmed but for the last, which takes the rest of the line. A blank line has none."""
    text = line.removesuffix(b"\n").decode(errors="replace")
    if not text.strip(JS_WHITESPACE):
        return []
    cells = text.split("\t", columns - 1)
    return [cell.strip(JS_WHITESPACE) for cell in cells[: columns - 1]] + cells[columns - 1 :]
