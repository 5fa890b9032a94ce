"""The facts that head a transcript or an export, in words."""

from typing import Any

from celestea_cli.common.times import LOCAL
from celestea_cli.model.sessions import Session


def detail_words(session: Session) -> dict[str, str]:
    """Word a session's details by label, without those that say nothing."""
    worded = {key.replace("_", " ").capitalize(): _words(value) for key, value in session.details.items()}
    return {label: words for label, words in worded.items() if words}


def _words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_words(member)}" for key, member in value.items())
    if isinstance(value, list):
        return "; ".join(map(_words, value))
    return "" if value is None else str(value)


def updated_words(session: Session) -> str | None:
    """Word when a session was updated, in the local zone: `2026-09-20 14:05 CEST`."""
    return f"{session.updated.astimezone(LOCAL):%Y-%m-%d %H:%M %Z}" if session.updated else None
