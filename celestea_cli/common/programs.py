"""Read the command line of another program, such as a pager, and tell when it has stopped reading."""

import errno
import shlex
import sys


def command_words(line: str) -> list[str]:
    """Split a command line as this system's shell would. An unclosed quotation mark raises ValueError."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape, lexer.quotes = "", '"'
    return list(lexer)


def is_closed_pipe(error: OSError) -> bool:
    """Whether a write failed because the reader has left, which Windows calls an invalid argument."""
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)
