"""Run `celestea explain`."""

from typing import Annotated

from typer import Argument

from celestea_cli.cli.run import Run
from celestea_cli.doctor.catalog import all_rules, rules_named
from celestea_cli.model.findings import Rule
from celestea_cli.render.json_output import print_json
from celestea_cli.render.report import SEVERITY_STYLES
from celestea_cli.render.tables import Column, Format, print_table
from celestea_cli.render.terminal import Page


def explain(
    run: Run,
    rule: Annotated[str | None, Argument(metavar="RULE", help="A rule's id, or a group such as syntax.")] = None,
) -> None:
    """For one rule: what it is, what the app will do, and how to fix it. For a group, or for nothing: a list."""
    rules = rules_named(rule) if rule else all_rules()
    if run.format is Format.JSON:
        print_json({"rules": rules})
    elif run.quiet:
        return
    elif len(rules) == 1 and run.format is Format.TABLE:
        print_rule(rules[0])
    else:
        columns = [Column("rule"), Column("at worst"), Column("summary", shrinks=True)]
        print_table(columns, [(rule.id, rule.severity, rule.summary) for rule in rules], run.format)


def print_rule(rule: Rule) -> None:
    page = Page()
    page.line((rule.id, "bold"), "  ", (f"at worst: {rule.severity}", SEVERITY_STYLES[rule.severity]))
    page.paragraph(rule.summary)
    for title, text in (("What it is", rule.what), ("What the app will do", rule.effect), ("How to fix", rule.remedy)):
        page.line()
        page.line((title, "bold"))
        page.paragraph(text, indent=2)
