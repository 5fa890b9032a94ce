"""Find what a person typed, without the blocks that the app wraps around it."""

import json
import re
from contextlib import suppress

_TAGS = (
    "response-language|reasoning-language|memory-update|background-jobs|active-goal|autoresearch-runtime|"
    "hook-context|capability-route|interrupted-turn-recovery|execution-policy"
)
_HOST_BLOCK = re.compile(rf"\s*<(?:{_TAGS})(?:\s[^>]*)?>.*?</(?:{_TAGS})>\s*", re.DOTALL | re.ASCII)
_POLICY = re.compile(r"\n*<execution-policy(?:\s[^>]*)?>")
_COMPILER_TAG = "<memory-compiler-execution>"
_COMPILER_BLOCK = re.compile(rf"{_COMPILER_TAG}(.*?)</memory-compiler-execution>", re.DOTALL)
_MOST_COMPILER_ROUNDS = 24
# The app matches its own wording to the byte. That wording changes between releases, so only its start is fixed here.
_DELIVERY_MARKER = re.compile(
    r"<delivery-runtime>\nThis session is in delivery-first mode\.[^<]*</delivery-runtime>\s*\Z"
)
_HANDOFF = "# Reasonix executor handoff"


def unwrapped(content: str) -> str | None:
    """Return the typed text inside a message's wrapping, or None if nothing is wrapped around it."""
    stripped = _strip(content)
    task = _original_task(stripped)
    is_wrapped = _COMPILER_TAG in content or _HOST_BLOCK.match(content) or _DELIVERY_MARKER.search(content)
    return _strip(task).strip() if is_wrapped or task != stripped else None


def _strip(text: str) -> str:
    for _ in range(_MOST_COMPILER_ROUNDS if _COMPILER_TAG in text else 0):
        text = _COMPILER_BLOCK.sub(_source_event, text)
    if _COMPILER_TAG in text:
        text = text.partition(_COMPILER_TAG)[0].rstrip()
    while block := _HOST_BLOCK.match(text):
        text = text[block.end() :]
    if marker := _DELIVERY_MARKER.search(text):
        text = text[: marker.start()].rstrip()
    if text.rstrip().endswith("</execution-policy>") and (policy := _POLICY.search(text)):
        text = text[: policy.start()]
    if text.rstrip().endswith("</memory-recall>") and "<memory-recall>" in text:
        text = text.rpartition("<memory-recall>")[0].rstrip()
    return text.lstrip()


def _source_event(block: re.Match[str]) -> str:
    with suppress(ValueError, AttributeError, RecursionError):
        fields = json.loads(block[1])
        for holder in (fields.get("planner_ir") or {}, fields):
            if event := (holder.get("source_event") or "").strip():
                return str(event)
    return ""


def _original_task(text: str) -> str:
    if not text.strip().startswith(_HANDOFF):
        return text
    return text.strip().partition("Original task:\n")[2].partition("\n\nPlanner output:")[0].strip() or text
