"""Tell the findings that a baseline lists from new ones, although their files have grown since."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable

from celestea_cli.doctor.baseline.file import Known, Mask
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Finding

# A torn record keeps its identity when an append turns it into a line with other damage.
_DAMAGED_LINE = {generic_rules.TORN_TAIL.id, generic_rules.BAD_LINE.id, generic_rules.GLUED.id, generic_rules.ZEROED.id}
_NUMBER = re.compile(r"[0-9][0-9,]*")
_ARRAY_INDEX = re.compile(r"/[0-9]+(?=/|\Z)")


def identify(finding: Finding, home: str, mask: Mask, *, in_document: bool) -> Known:
    """Return a finding's entry for a baseline. Only in a log does it go by its line, which elsewhere may move."""
    is_placed = not in_document and finding.subject is None
    pointer = mask(finding.pointer or "")
    about = mask(finding.subject or "") + _ARRAY_INDEX.sub("/*", pointer)
    return Known(
        path=mask(str(finding.path)),
        rule=finding.rule,
        severity=finding.severity,
        app=finding.app,
        home=home,
        line=(finding.line or 0) if is_placed else 0,
        offset=(finding.offset or 0) if is_placed and not finding.line else 0,
        about=_digest(about) if about else "",
        wording=_digest(pointer + _NUMBER.sub("", mask(finding.message).partition(";")[0])),
    )


def match(accepted: list[Known], current: list[Known], source: Callable[[Known], str]) -> tuple[Counter[int], set[int]]:
    """Pair each accepted finding with one current one that is no worse. `source` names a finding's history.

    Return, by index, how many new findings each current entry stands for, and the accepted ones that were found again.
    """
    spare = {index: it.omitted or 1 for index, it in enumerate(accepted)}
    new, used = Counter({index: it.omitted or 1 for index, it in enumerate(current)}), set()

    def pair(detail: Callable[[Known], Hashable], fits: Callable[[Known, Known], bool]) -> None:
        def key(it: Known) -> Hashable:
            return it.app, source(it), generic_rules.BAD_LINE.id if it.rule in _DAMAGED_LINE else it.rule, detail(it)

        offers = defaultdict(list)
        for index in sorted(filter(spare.get, spare), key=lambda index: accepted[index].severity.rank):
            offers[key(accepted[index])].append(index)
        for index in list(new):
            now = current[index]
            for offer in offers.get(key(now), ()):
                then = accepted[offer]
                if spare[offer] and then.severity.rank >= now.severity.rank and fits(then, now):
                    taken = min(spare[offer], new[index])
                    spare[offer] -= taken
                    new[index] -= taken
                    used.add(offer)
                    if not new[index]:
                        del new[index]
                        break

    pair(lambda it: (it.line, it.offset, it.about, it.wording), _are_listed)
    pair(lambda it: (it.line, it.offset, it.about), _are_listed)
    pair(lambda it: (it.about, it.wording), _has_moved_up)
    pair(lambda it: None, lambda then, now: bool(now.omitted))
    return new, used


def _are_listed(then: Known, now: Known) -> bool:
    return not (then.omitted or now.omitted)


def _has_moved_up(then: Known, now: Known) -> bool:
    """Whether a record is on an earlier line, as after a repair above it. Damaged lines are too much alike for this."""
    return 0 < now.line < then.line and now.rule not in _DAMAGED_LINE


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:10]
