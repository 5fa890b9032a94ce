"""A rule's explanation."""

from celestea_cli.model.findings import Rule
from celestea_cli.render.report import SEVERITY_STYLES
from celestea_cli.render.terminal import Page


def print_rule(rule: Rule) -> None:
    page = Page()
    page.line((rule.id, "bold"), "  ", (f"at worst: {rule.severity}", SEVERITY_STYLES[rule.severity]))
    page.paragraph(rule.summary)
    for title, text in (("What it is", rule.what), ("What the app will do", rule.effect), ("How to fix", rule.remedy)):
        page.line()
        page.line((title, "bold"))
        page.paragraph(text, indent=2)
