"""What the checks of CodeLark's stores have in common. A store is a JSON object of records by id."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Unpack

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.checked_json import CheckedJson
from celestea_cli.common.words import quoted
from celestea_cli.formats.jsontext import pointer_to
from celestea_cli.formats.loose import objects_by_key, value_under
from celestea_cli.model.findings import Details, Finding, Rule, Severity

MISFILED = Rule(
    id="link/misfiled-record",
    severity=Severity.WARNING,
    summary="A record's id is not the key it is stored under",
    what="A session, chat, permission request or task of CodeLark's has an id that differs from its key in the file.",
    effect="CodeLark looks records up by key and saves them by id, so an update can leave two copies.",
    remedy="While the bridge is stopped, make the two the same. Other files name a session by its key.",
    hint="while the bridge is stopped, make the id the same as the key",
)


class RecordStore(CheckedJson):
    @cached_property
    def records(self) -> dict[str, dict[str, Any]]:
        return objects_by_key(self.fields)

    def finding(self, rule: Rule, keys: list[str], message: str, **details: Unpack[Details]) -> Finding:
        return self.at(rule, pointer_to(keys), message, **details)


def text_at(record: Any, *keys: str) -> str | None:
    """Return the string at the end of these keys, unless it is blank."""
    text = value_under(record, *keys)
    return text if isinstance(text, str) and text.strip() else None


def misfiled(store: RecordStore, field: str = "id") -> Iterator[Finding]:
    for key, record in store.records.items():
        if (own := text_at(record, field)) and own != key:
            message = f"the record under {quoted(key)} has the id {quoted(own)}; an update can leave two copies"
            yield store.finding(MISFILED, [key, field], message)


def check_ids(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        field = "permissionRequestId" if file.spec.id == "codelark.permissions" else "id"
        yield from misfiled(RecordStore(context, file), field)


IDS = Check(check_ids, ("codelark.permissions", "codelark.auto-tasks"))
