"""providers.json as Celestea reads it. Keys are left behind, so nothing built on these values can show one."""

from typing import Any

from msgspec import Struct

from celestea_cli.formats.documents import Document
from celestea_cli.formats.loose import objects_in, text_in


class Model(Struct, frozen=True):
    id: str
    """The app drops a model whose id is empty."""
    pointer: str
    fields: dict[str, Any]


class Provider(Struct, frozen=True):
    id: str
    name: str
    note: str
    base_url: str
    request_format: str
    has_key: bool
    models: list[Model]
    pointer: str


class Providers(Struct, frozen=True):
    rows: list[Provider]
    """In file order. Of several with one id, the app uses the first."""
    default_model: str | None

    def model_ids(self) -> set[str]:
        return {model.id for provider in self.rows for model in provider.models if model.id}


def parse_providers(document: Document) -> Providers:
    rows = [_provider(row, f"/providers/{index}") for index, row in objects_in(document.fields, "providers")]
    return Providers(rows, text_in(document.fields, "default_model") or None)


def _provider(row: dict[str, Any], pointer: str) -> Provider:
    return Provider(
        id=text_in(row, "id"),
        name=text_in(row, "name") or text_in(row, "id"),
        note=text_in(row, "note"),
        base_url=text_in(row, "base_url"),
        request_format=text_in(row, "request_format"),
        has_key=bool(text_in(row, "api_key")),
        models=[
            Model(model["id"], f"{pointer}/models/{index}", model)
            for index, model in objects_in(row, "models")
            if isinstance(model.get("id"), str)
        ],
        pointer=pointer,
    )
