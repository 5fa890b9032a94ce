"""An export as Markdown. It holds no HTML, and no message can reach outside its quote or fence."""

import re
from collections.abc import Iterable, Iterator

from markdown_it import MarkdownIt

from celestea_cli.model.sessions import Voice
from celestea_cli.render.export.source import Block, Cleaner, Transcript, blocks_of
from celestea_cli.render.tables import escape_markdown

# The starts of a tag, an image, a link definition, and a link that is not to the web.
_ACTIVE = re.compile(r"<[A-Za-z/!?]|!\[|\]:|\]\((?!https?://)")
_BACKTICKS = re.compile("`+")
_CODE = ("fence", "code_block", "code_inline")
_LONGEST_PARSED = 100_000
# Viewers differ on where code ends, since a table's `|` can split it.
_VIEWERS = (MarkdownIt("commonmark"), MarkdownIt("commonmark").enable("table"))


def render(transcripts: Iterable[Transcript], *, masked: bool) -> Iterator[str]:
    clean = Cleaner(masked)
    for number, transcript in enumerate(transcripts):
        yield ("\n" if number else "") + f"# {_inline(transcript.title, clean)}\n\n"
        yield "".join(f"- **{name}:** {_inline(value, clean)}\n" for name, value in transcript.facts().items())
        yield from map(_block, blocks_of(transcript.items, clean))


def _block(block: Block) -> str:
    if not isinstance(block.kind, Voice):
        return f"\n**{block.heading}:** {escape_markdown(block.text)}\n"
    level = "##" if block.kind in (Voice.USER, Voice.ASSISTANT) else "###"
    label = f": {escape_markdown(block.label)}" if block.label else ""
    body = _fenced(block.text) if block.kind in (Voice.CALL, Voice.RESULT) else _prose(block.text)
    return f"\n{level} {block.heading}{label}{' (failed)' if block.failed else ''}\n\n{body}\n"


def _inline(text: str, clean: Cleaner) -> str:
    return escape_markdown(clean.line(text))


def _prose(text: str) -> str:
    """Quote a text, which keeps its formatting and ends any open fence. One that a viewer would act on is fenced."""
    quoted = "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
    active = len(_ACTIVE.findall(quoted))
    if active and (len(quoted) > _LONGEST_PARSED or any(_active_in_code(it, quoted) != active for it in _VIEWERS)):
        return _fenced(text)
    return quoted


def _active_in_code(viewer: MarkdownIt, text: str) -> int:
    tokens = (token for block in viewer.parse(text) for token in block.children or [block])
    return sum(len(_ACTIVE.findall(token.content)) for token in tokens if token.type in _CODE)


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, _BACKTICKS.findall(text)), default=0))
    return f"{fence}text\n{text}\n{fence}"
