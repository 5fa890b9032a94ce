"""Tab-separated rows with no header and no quoting."""

from celestea_cli.formats.jsontext import JS_WHITESPACE


def split_row(line: bytes, columns: int) -> list[str]:
    """The cells, trimmed but for the last column, which takes the rest of the line. A blank line has none."""
    text = line.removesuffix(b"\n").decode(errors="replace")
    if not text.strip(JS_WHITESPACE):
        return []
    cells = text.split("\t", columns - 1)
    return [cell.strip(JS_WHITESPACE) for cell in cells[: columns - 1]] + cells[columns - 1 :]
