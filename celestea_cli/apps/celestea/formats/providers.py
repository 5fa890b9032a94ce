"""providers.json as Celestea reads it. Keys are left behind, so nothing built on these values can show one."""

import math
import os
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from celestea_cli.formats.documents import Document, require_document
from celestea_cli.formats.encoding import Encoding
from celestea_cli.formats.loose import objects_in, text_in, texts_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.errors import InputError

_REQUEST_FORMATS = ("chat_completions", "responses", "anthropic_messages")
_OPTIONAL_LISTS = ("reasoning_efforts", "input_modalities", "output_modalities")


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

    @property
    def model_ids(self) -> set[str]:
        return {model.id for row in self.rows for model in row.models if model.id}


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


class PublicProvider(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    note: str
    base_url: str
    request_format: str
    models: list[dict[str, Any]]
    is_default: bool
    has_key: bool
    borrows_key: bool = False
    """It has no key, and the app uses the engine's own for it. The app's own list does not say so."""


class PublicView(Struct, frozen=True):
    providers: list[PublicProvider]
    default_model: str | None


def read_public_view(home: Home) -> tuple[PublicView, list[str]]:
    """Read the providers without their keys, and warn of what the app would refuse."""
    path = home.locate("celestea.providers")
    if path is None:
        return PublicView([], None), []
    document = require_document(path)
    rows = document.fields.get("providers")
    if not document.is_missing and not (isinstance(document.value, dict) and isinstance(rows, list | None)):
        raise InputError(f"cannot use {path}: it holds no list of providers; run " + DOCTOR)
    parsed = parse_providers(document)
    faults = [f"{row.pointer} {fault}" for row in parsed.rows if (fault := _fault(row))]
    faults += [f"/providers/{n} is not an object" for n, row in enumerate(rows or ()) if not isinstance(row, dict)]
    if document.encoding is not Encoding.UTF8:
        faults.append("it is not saved as UTF-8 without a BOM")
    keyed_url = _engine_url(parsed, {} if home.confined else os.environ)
    view = PublicView([_public(row, parsed.default_model, keyed_url) for row in parsed.rows], parsed.default_model)
    return view, [f"Celestea will not start with {path}: {fault}; run " + DOCTOR for fault in faults]


def _engine_url(providers: Providers, variables: Mapping[str, str]) -> str | None:
    """Return the address that the app starts with, if it has a key for it."""
    default = next((row for row in providers.rows if any(it.id == providers.default_model for it in row.models)), None)
    url = default.base_url if default else variables.get("CELESTEA_BASE_URL", "")
    has_key = (default and default.has_key) or variables.get("CELESTEA_API_KEY")
    return _normal_url(url) if url and has_key else None


def _normal_url(url: str) -> str:
    return url.strip().rstrip("/")


def _fault(provider: Provider) -> str | None:
    if not provider.id or not provider.base_url:
        return f"has no {'base_url' if provider.id else 'id'}"
    return None if provider.request_format in _REQUEST_FORMATS else "has no request_format that it knows"


def _public(provider: Provider, default_model: str | None, keyed_url: str | None) -> PublicProvider:
    return PublicProvider(
        id=provider.id,
        name=provider.name,
        note=provider.note,
        base_url=provider.base_url,
        request_format=provider.request_format,
        models=[_coerced(model) for model in provider.models if model.id],
        is_default=any(model.id == default_model for model in provider.models),
        has_key=provider.has_key,
        borrows_key=not provider.has_key and _normal_url(provider.base_url) == keyed_url,
    )


def _coerced(model: Model) -> dict[str, Any]:
    """Return a model's fields with the types that the app gives them.

    A list that is absent stays so: no `reasoning_efforts` means that it can reason, and `[]` that it cannot.
    """
    fields = model.fields
    return {
        "id": model.id,
        "name": text_in(fields, "name") or model.id,
        "context_window": _limit(fields.get("context_window")),
        "max_output_tokens": _limit(fields.get("max_output_tokens")),
        **{key: texts_in(fields, key) for key in _OPTIONAL_LISTS if isinstance(fields.get(key), list)},
    }


def _limit(value: Any) -> int | None:
    return int(value) if type(value) is int or (type(value) is float and math.isfinite(value)) else None
