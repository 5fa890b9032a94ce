"""Every rule there is, and choosing among them."""

from collections.abc import Iterable

from msgspec import Struct

from celestea_cli.apps.base import adapter_of, declared_in
from celestea_cli.common.words import suggestion
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import UsageError
from celestea_cli.model.findings import RULE_GROUPS, Finding, Rule
from celestea_cli.model.generic_rules import stopped_a_check


class Selection(Struct, frozen=True):
    """The rules that `--select` and `--ignore` leave out."""

    excluded: frozenset[str] = frozenset()
    waived: frozenset[str] = frozenset()
    """Those that `--ignore` names one by one. Nothing less hides that a check could not be made."""

    def hides(self, finding: Finding) -> bool:
        return finding.rule in (self.waived if stopped_a_check(finding) else self.excluded)


def all_rules() -> list[Rule]:
    rules = declared_in("celestea_cli.model.generic_rules", Rule)
    for app in load_manifest().apps:
        rules += adapter_of(app).declared("checks", Rule)
    return sorted(set(rules), key=lambda rule: (RULE_GROUPS.index(rule.id.partition("/")[0]), rule.id))


def rules_named(name: str) -> list[Rule]:
    """Return one rule by its id, with or without its group, or all the rules of a group."""
    rules, wanted = all_rules(), name.strip().lower().removesuffix("/*").removesuffix("/")
    found = [rule for rule in rules if wanted in (rule.id, *rule.id.split("/"))]
    if not found:
        guess = suggestion(wanted, [*RULE_GROUPS, *(rule.id for rule in rules)])
        raise UsageError(f"unknown rule '{name}'" + (guess or "; " + Command("explain") + " lists them"))
    return found


def choose(select: Iterable[str], ignore: Iterable[str]) -> Selection:
    selected, ignored = _ids_by_name(select), _ids_by_name(ignore)
    unselected = frozenset(rule.id for rule in all_rules()).difference(*selected) if selected else frozenset()
    return Selection(unselected.union(*ignored), frozenset(ids[0] for ids in ignored if len(ids) == 1))


def _ids_by_name(options: Iterable[str]) -> list[list[str]]:
    names = (name for option in options for name in option.split(",") if name.strip())
    return [[rule.id for rule in rules_named(name)] for name in names]
