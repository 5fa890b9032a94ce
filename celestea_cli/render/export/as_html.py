"""An export as one HTML page that runs no script and loads nothing."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt

from celestea_cli.model.sessions import Voice
from celestea_cli.render.export.source import Block, Cleaner, Transcript, blocks_of
from celestea_cli.render.text import safe_block

_LONGEST_PARSED = 100_000
_LONGEST_PREVIEW = 120
_MOST_CALLS_HELD = 100
# A link definition would vanish from the page, and an image would be fetched.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference"])


def render(transcripts: Iterable[Transcript], *, masked: bool) -> Iterator[str]:
    clean = Cleaner(masked)
    rest = iter(transcripts)
    first = list(islice(rest, 2))
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(line=clean.line, preview=_preview, markdown=_markdown)
    return environment.get_template("page.html").generate(
        title=first[0].title if len(first) == 1 else "Sessions",
        transcripts=chain(first, rest),
        blocks_of=lambda transcript: _paired(blocks_of(transcript.items, clean)),
        longest_parsed=_LONGEST_PARSED,
        masked=masked,
    )


def _paired(blocks: Iterable[Block]) -> Iterator[Block]:
    """Put each result with its call, if only calls and results lie between them."""
    held: list[Block] = []
    for block in blocks:
        waiting = (call for call in held if call.call_id == block.call_id and not call.result)
        if block.kind == Voice.RESULT and (call := next(waiting, None)):
            call.result = block
            continue
        if block.kind != Voice.CALL or len(held) >= _MOST_CALLS_HELD or all(call.result for call in held):
            yield from held
            held = []
        if block.kind == Voice.CALL:
            held.append(block)
        else:
            yield block
    yield from held


def _preview(text: str) -> str:
    line = " ".join(text[: 4 * _LONGEST_PREVIEW].split())
    return line if len(line) <= _LONGEST_PREVIEW else line[:_LONGEST_PREVIEW] + "…"


def _markdown(text: str) -> str:
    """Render Markdown and clean it once more, since an entity such as `&#x202e;` has by now become its character."""
    return safe_block(_MARKDOWN.render(text), masked=False)
