"""Whether an earlier export holds conversation that a new one lacks."""

import re
from collections import Counter

# For each format: where its messages stand, and the lines there that may change although no message does.
_LAYOUTS = {
    "markdown": (r"(?ms)^- \*\*App:\*\*[^\n]*(.*)", r"# |- \*\*|\*\*(Gap|Note|Failed|Not shown in the app):\*\*"),
    "html": (r"(?ms)^</header>$(.*?)^</article>$", r'<p class="(gap|marker)|</?section|<h2><a '),
    "json": (r'(?ms)^ {6}"messages": \[$(.*?)^ {6}\]', r"\Z"),
}


def is_fuller(old: str, new: str, form: str) -> bool:
    """Whether an old export has message lines that a new one lacks, even a longer one.

    An unknown layout goes by size.
    """
    if not re.search(_LAYOUTS[form][0], old):
        return len(old) > len(new)
    return bool(_message_lines(old, form) - _message_lines(new, form))


def _message_lines(document: str, form: str) -> Counter[str]:
    messages, changeable = _LAYOUTS[form]
    lines = (line for part in re.findall(messages, document) for line in part.split("\n"))
    return Counter(line.removesuffix(",") for line in lines if line and not re.match(changeable, line))
