"""Replay a session folder's log, and word what is wrong with it."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.reasonix.canonical import content, frames, v3
from celestea_cli.apps.reasonix.canonical.headers import restored_headers
from celestea_cli.apps.reasonix.canonical.replay import Replay
from celestea_cli.apps.reasonix.canonical.store import Store, locks_of
from celestea_cli.apps.reasonix.checks import store_rules
from celestea_cli.apps.reasonix.checks.locks import held_lock, open_tail
from celestea_cli.apps.reasonix.conversation import Damage, Flaw
from celestea_cli.apps.reasonix.hints import rescue_command
from celestea_cli.formats import rules
from celestea_cli.formats.encoding import open_text
from celestea_cli.manifest.home import DataFile
from celestea_cli.model.findings import Details, Finding, Fix, Severity
from celestea_cli.model.stamp import Stamp
from celestea_cli.model.words import counted, sized

FRAME_LOG = "reasonix.frame-log"
LINE_LOG = "reasonix.v3-log"
REFUSED = "Reasonix cannot open the session"

_DAMAGE_RULES = {
    Damage.FRAME: store_rules.BAD_FRAME,
    Damage.FALSE_TAIL: store_rules.FALSE_TAIL,
    Damage.PAYLOAD: rules.INVALID,
    Damage.MANIFEST: rules.INVALID,
}


class _Placed(Struct, frozen=True):
    flaw: Flaw
    offset: int
    commits_before: int


def rescue_hint(folder: Path) -> str:
    return f"save what is readable with {rescue_command(folder)}"


def finding_of(flaw: Flaw, folder: Path) -> Finding:
    """For a flaw that no repair mends."""
    where: Details = {"offset": flaw.offset, "line": flaw.line}
    if flaw.damage is Damage.UNREADABLE:
        return rules.UNREADABLE.at(flaw.path, f"{flaw.reason}, so its content is unknown")
    if flaw.damage is Damage.PAST_LIMIT:
        return rules.PAST_LIMIT.at(flaw.path, f"{flaw.reason}, so it was not checked", **where)
    if flaw.damage in (Damage.UNSUPPORTED, Damage.UNKNOWN_KEY):
        rule = rules.UNKNOWN_VALUE if flaw.damage is Damage.UNSUPPORTED else rules.UNKNOWN_KEY
        message = f"{flaw.reason}; a newer Reasonix probably wrote it, and older ones refuse the session"
        return rule.at(flaw.path, message, **where | {"hint": "open it with the release that wrote it, or a later one"})
    rule = _DAMAGE_RULES.get(flaw.damage, store_rules.BAD_COMMIT)
    return rule.at(flaw.path, f"{flaw.reason}; {REFUSED}", **where | {"hint": rescue_hint(folder)})


class LogCheck:
    def __init__(self, store: Store, file: DataFile) -> None:
        self._store = store
        self._file = file
        self._replay = Replay(store, keep_messages=False, log=file.path)
        self._commits = 0

    def findings(self) -> Iterator[Finding]:
        objects: set[Path] = set()
        for placed in self._read():
            flaw = placed.flaw
            if flaw.damage is Damage.TORN_TAIL:
                yield from self._unfinished(flaw)
            elif flaw.damage in (Damage.FRAME, Damage.FALSE_TAIL):
                yield self._frame(placed)
            elif flaw.damage is Damage.ENCODING:
                yield self._encoding(flaw)
            elif flaw.damage not in (Damage.CONTENT, Damage.CONTENT_INDEX):
                yield finding_of(flaw, self._store.folder)
            elif flaw.path not in objects:
                objects.add(flaw.path)
                yield self._content(placed)

    def _read(self) -> list[_Placed]:
        path, take, flaws = self._file.path, self._replay.take, self._replay.result.flaws
        is_framed = self._file.spec.id == FRAME_LOG
        placed: list[_Placed] = []
        flaws.clear()  # The manifest's has a finding of its own.
        for entry in frames.read_commits(path) if is_framed else v3.read_commits(path, self._store.v3_codec):
            take(entry)
            if flaws:
                placed += [_Placed(flaw, entry.offset or 0, self._commits) for flaw in flaws]
                flaws.clear()
            self._commits += not isinstance(entry, Flaw)
        return placed

    def _unfinished(self, flaw: Flaw) -> Iterator[Finding]:
        if Stamp.of(self._file.path) != self._file.stamp:
            return  # It is growing.
        torn = self._tail(flaw)
        if held_lock(locks_of(self._store.folder)):
            yield open_tail(replace(flaw, offset=torn.offset), torn.fix if torn.rule == rules.TORN_TAIL.id else None)
        else:
            yield torn

    def _tail(self, flaw: Flaw) -> Finding:
        start, end = flaw.lost or (0, 0)
        details: Details = {"offset": start, "line": flaw.line, "severity": Severity.WARNING, "fix": Fix.SAFE}
        if self._file.spec.id == LINE_LOG:
            with open_text(flaw.path) as text:
                if text.encoding.is_wide:  # Converting it comes first.
                    details |= {"fix": None}
            if v3.ends_in_whole_commit(flaw.path, self._store.v3_codec):
                return rules.NO_FINAL_NEWLINE.at(flaw.path, f"{flaw.reason}, so Reasonix ignores it", **details)
        message = f"the last commit breaks off after {sized(end - start)}; Reasonix drops it and reads the rest"
        return rules.TORN_TAIL.at(flaw.path, message, **details)

    def _frame(self, placed: _Placed) -> Finding:
        flaw, effect = placed.flaw, REFUSED
        if flaw.damage is Damage.FALSE_TAIL:
            commits = counted(self._commits - placed.commits_before, "later commit")
            messages = counted(max(len(self._replay.history) - flaw.position, 0), "message")
            effect = f"when Reasonix next opens the session it cuts off this commit and {commits} with {messages}"
        is_proven = flaw.lost and restored_headers(flaw.path, *flaw.lost)
        remedy: Details = {"fix": Fix.SAFE} if is_proven else {"hint": rescue_hint(self._store.folder)}
        remedy["offset"] = flaw.offset
        return _DAMAGE_RULES[flaw.damage].at(flaw.path, f"{flaw.reason}; {effect}", **remedy)

    def _encoding(self, flaw: Flaw) -> Finding:
        with open_text(flaw.path) as text:
            rule = rules.UTF16 if text.encoding.is_wide else rules.BOM
        return rule.at(flaw.path, f"{flaw.reason}; {REFUSED}", line=1, fix=Fix.SAFE)

    def _content(self, placed: _Placed) -> Finding:
        flaw, digest = placed.flaw, placed.flaw.path.stem
        is_index = flaw.damage is Damage.CONTENT_INDEX
        can_rebuild = is_index and content.rebuilt_index(self._store.content_root, self._replay.result.refs[digest])
        details: Details = {"fix": Fix.SAFE} if can_rebuild else {"hint": rescue_hint(self._store.folder)}
        details |= {"offset": placed.offset, "subject": digest}
        rule = store_rules.BAD_INDEX if is_index else store_rules.BAD_CONTENT
        return rule.at(self._file.path, f"{flaw.reason}: {flaw.path}; Reasonix cannot read that content", **details)
