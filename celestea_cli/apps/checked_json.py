"""A JSON file as a check reads it, whose findings are given the line that their pointer leads to."""

from functools import cached_property
from typing import Unpack

from celestea_cli.apps.base import CheckContext
from celestea_cli.formats.json_edits import Spans
from celestea_cli.manifest.home import DataFile
from celestea_cli.model.findings import Details, Finding, Rule


class CheckedJson:
    def __init__(self, context: CheckContext, file: DataFile) -> None:
        self.file = file
        self.document = context.document(file)
        self.fields = self.document.fields

    @cached_property
    def spans(self) -> Spans:
        return Spans(self.document.data)

    def at(self, rule: Rule, pointer: str, message: str, /, **details: Unpack[Details]) -> Finding:
        details["pointer"], details["line"] = pointer, self.spans.line_of(pointer)
        return rule.at(self.file.path, message, **details)
