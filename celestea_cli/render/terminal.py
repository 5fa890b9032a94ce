"""Print lines for people. Text is only ever passed to Rich as `Text`, so that none of it is read as markup."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from celestea_cli.common.words import located
from celestea_cli.model.advice import Command
from celestea_cli.model.sessions import Skipped
from celestea_cli.render.text import aimed, safe_line

if TYPE_CHECKING:
    from rich.console import Console

_WIDEST_PROSE = 110
_PROGRESS_AFTER_SECONDS = 0.5
_PROGRESS_EVERY_SECONDS = 0.1
_COMMAND = re.compile(r"`[^`]+`")
_WORD = re.compile(r"(?:`[^`]*`|\S)+")


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    class PipeAwareConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError(0, "Broken pipe")  # Left to the error boundary, like any other write's.

    # On Windows, Rich would take a pipe for an old console, which is a column narrower.
    legacy = None if (sys.stderr if stderr else sys.stdout).isatty() else False
    return PipeAwareConsole(stderr=stderr, legacy_windows=legacy, markup=False, emoji=False, highlight=False)


class Page:
    """Prints masked, escaped text on standard output, styled only on a terminal."""

    def __init__(self) -> None:
        self.console = console()

    def line(self, *parts: str | tuple[str | Command, str]) -> None:
        """Print one unwrapped line, so that a path or a command can be copied. A part may be (text, style)."""
        from rich.text import Text

        styled = [(part, "") if isinstance(part, str) else part for part in parts]
        self.console.print(Text.assemble(*((safe_line(text), style) for text, style in styled)), soft_wrap=True)

    def paragraph(self, text: str, indent: int = 0, style: str = "", lead: str = "") -> None:
        """Print a text wrapped between words, and never inside a `command`."""
        from rich.text import Text

        for number, line in enumerate(self._wrap(safe_line(text), indent + len(lead))):
            rendered = Text(" " * indent + (" " * len(lead) if number else lead) + line, style)
            rendered.highlight_regex(_COMMAND, "cyan")
            self.console.print(rendered, soft_wrap=True)

    def _wrap(self, text: str, indent: int) -> Iterator[str]:
        from rich.cells import cell_len, chop_cells

        width = max(min(self.console.width, _WIDEST_PROSE) - indent, 20)
        line = ""
        for word in _WORD.findall(text):
            # Chinese has no spaces to break at; a command or a path is left whole.
            for piece in [word] if "`" in word or "/" in word or "\\" in word else chop_cells(word, width):
                if line and cell_len(line) + 1 + cell_len(piece) > width:
                    yield line
                    line = ""
                line = f"{line} {piece}" if line else piece
        yield line


def say(message: str) -> None:
    """Print a message beside the results, on standard error."""
    print(safe_line(message), file=sys.stderr)


def warn(problem: str | Exception) -> None:
    """Say on standard error, under the program's name, what is amiss."""
    say("celestea: " + str(problem))


def say_skipped(skipped: Iterable[Skipped]) -> None:
    for gap in skipped:
        warn(f"skipped {located(gap.path, gap.line, gap.offset)}: " + aimed(gap.reason, gap.path))


@contextmanager
def progress_bar(label: str, *, quiet: bool = False) -> Iterator[Callable[[int, int], None] | None]:
    """Give a function to call with (done, total). The bar shows only on a terminal, and only once a run is long."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    from rich.progress import Progress

    # No refresh thread, since worker processes may be forked while it shows.
    bar = Progress(console=console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
    task = bar.add_task(label)
    next_update = time.monotonic() + _PROGRESS_AFTER_SECONDS

    def update(done: int, total: int) -> None:
        nonlocal next_update
        if time.monotonic() >= next_update:
            next_update = time.monotonic() + _PROGRESS_EVERY_SECONDS
            bar.start()
            bar.update(task, completed=done, total=total, refresh=True)

    try:
        yield update
    finally:
        bar.stop()
