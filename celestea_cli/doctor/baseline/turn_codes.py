"""A session's turns as a baseline remembers them: a code of eight characters for each."""

import os
from base64 import b64encode
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.session_source import SessionMark, SessionTracker
from celestea_cli.common.parallel import spread
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.spec import AppSpec
from celestea_cli.model.turns import History, Turn, line_up
from celestea_cli.sessions.catalog import sources_of
from celestea_cli.store.verdicts import fingerprint

_HALF = 4


def codes_in(text: str | None) -> list[str]:
    return [text[at : at + 2 * _HALF] for at in range(0, len(text), 2 * _HALF)] if text else []


def measured(
    app: AppSpec, tracker: SessionTracker, marks: list[SessionMark], known: list[SessionMark], jobs: int | None
) -> list[SessionMark]:
    """Add the turns to each mark, reading only the sessions that changed. One that cannot be read gets none."""
    unchanged: dict[tuple[str, int | None], str | None] = {(it.path, it.stamp): it.turns for it in known if it.stamp}
    done, unread = [], []
    for mark in marks:
        with suppress(OSError):
            files = tracker.files(Path(mark.path))
            if all(os.access(file, os.R_OK) for file in files):
                stamp = fingerprint(files)
                mark = replace(mark, stamp=stamp, turns=unchanged.get((mark.path, stamp)))
                if mark.turns is None:
                    unread.append(mark)
                    continue
        done.append(mark)
    read = spread(partial(_read_codes, app, tracker), unread, [it.bytes for it in unread], jobs)
    return done + [replace(unread[at], turns=codes) for at, codes in read]


def history_at(app: AppSpec, tracker: SessionTracker, mark: SessionMark) -> History:
    """Read a session's turns, followed by those that only its other heads have."""
    home, path, (source,) = Home(app), Path(mark.path), sources_of(app)
    places = [path] if os.path.exists(path) else []
    with suppress(OSError):
        places = places or tracker.files(path)[:1]
    turns: list[Turn] = []
    withdrawn: frozenset[int] = frozenset()
    for history in (source.history(home, head) for place in places for head in source.at(home, place)):
        shared = {turn.digest for turn in turns}
        turns += [turn for turn in history.turns if turn.digest not in shared]
        withdrawn |= history.withdrawn
    return History(turns, withdrawn=withdrawn)


def absent_from(history: History, codes: list[str]) -> list[str]:
    """Return the codes that no turn of a history has, or had before it grew."""
    return list((Counter(codes) - Counter(_stages(history))).elements())


def still_due(history: History, codes: list[str]) -> list[str]:
    """Return the codes without those of turns that the app compacted or reworded, or that the user took back."""
    stages = dict(zip(_stages(history), (it for turn in history.turns for it in turn.digests), strict=True))
    earlier = [Turn((stages.get(code, hash(code)),), [code]) for code in codes]
    due = [it.other.rows[0] for it in line_up(history.turns, earlier) if it.other and (it.held or not it.is_compacted)]
    ends = set(map(_short, history.withdrawn)) | (steps_in(history) if history.withdrawn else set())
    return [code for code in due if code in stages or last_step(code) not in ends]


def steps_in(history: History) -> set[str]:
    return {_short(step) for turn in history.turns for step in turn.steps}


def last_step(code: str) -> str:
    return code[_HALF:]


def _read_codes(app: AppSpec, tracker: SessionTracker, mark: SessionMark) -> str:
    turns = history_at(app, tracker, mark).turns
    return "".join(_short(turn.digest) + _short(turn.steps[-1]) for turn in turns if not turn.compacted)


def _stages(history: History) -> list[str]:
    pairs = (pair for turn in history.turns for pair in zip(turn.digests, turn.steps, strict=True))
    return [_short(digest) + _short(step) for digest, step in pairs]


def _short(digest: int) -> str:
    return b64encode(digest.to_bytes(8)[-3:]).decode()
