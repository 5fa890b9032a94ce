"""providers.json as Celestea reads it. The public view leaves the keys behind, so nothing can show one."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from celestea_cli.formats.documents import require_document
from celestea_cli.formats.encoding import Encoding
from celestea_cli.formats.loose import is_number, objects_in, text_in, texts_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.errors import InputError

_REQUEST_FORMATS = ("chat_completions", "responses", "anthropic_messages")
_LIMITS = ("context_window", "max_output_tokens")
_OPTIONAL_LISTS = ("reasoning_efforts", "input_modalities", "output_modalities")


def models_of(provider: Mapping[str, Any]) -> list[tuple[int, dict[str, Any]]]:
    """Return the models that the app keeps, each with its index. It drops one whose id is empty."""
    return [(index, model) for index, model in objects_in(provider, "models") if text_in(model, "id")]


class PublicProvider(Struct, omit_defaults=True):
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
    default_model = text_in(document.fields, "default_model") or None
    providers = {n: _public(row, default_model) for n, row in objects_in(document.fields, "providers")}
    faults = [f"/providers/{n} {fault}" for n, provider in providers.items() if (fault := _fault(provider))]
    faults += [f"/providers/{n} is not an object" for n, row in enumerate(rows or ()) if not isinstance(row, dict)]
    if document.encoding is not Encoding.UTF8:
        faults.append("it is not saved as UTF-8 without a BOM")
    keyed_url = _engine_url(providers.values(), {} if home.confined else os.environ)
    for provider in providers.values():
        provider.borrows_key = not provider.has_key and _normal_url(provider.base_url) == keyed_url
    view = PublicView(list(providers.values()), default_model)
    return view, [f"Celestea will not start with {path}: {fault}; run " + DOCTOR for fault in faults]


def _engine_url(providers: Iterable[PublicProvider], variables: Mapping[str, str]) -> str | None:
    """Return the address that the app starts with, if it has a key for it."""
    default = next((provider for provider in providers if provider.is_default), None)
    url = default.base_url if default else variables.get("CELESTEA_BASE_URL", "")
    has_key = (default and default.has_key) or variables.get("CELESTEA_API_KEY")
    return _normal_url(url) if url and has_key else None


def _normal_url(url: str) -> str:
    return url.strip().rstrip("/")


def _fault(provider: PublicProvider) -> str | None:
    if not provider.id or not provider.base_url:
        return f"has no {'base_url' if provider.id else 'id'}"
    return None if provider.request_format in _REQUEST_FORMATS else "has no request_format that it knows"


def _public(row: dict[str, Any], default_model: str | None) -> PublicProvider:
    models = [_coerced(model) for _, model in models_of(row)]
    return PublicProvider(
        id=text_in(row, "id"),
        name=text_in(row, "name") or text_in(row, "id"),
        note=text_in(row, "note"),
        base_url=text_in(row, "base_url"),
        request_format=text_in(row, "request_format"),
        models=models,
        is_default=any(model["id"] == default_model for model in models),
        has_key=bool(text_in(row, "api_key")),
    )


def _coerced(model: dict[str, Any]) -> dict[str, Any]:
    """Return a model's fields with the types that the app gives them.

    A list that is absent stays so: no `reasoning_efforts` means that it can reason, and `[]` that it cannot.
    """
    return {
        "id": model["id"],
        "name": text_in(model, "name") or model["id"],
        **{key: int(model[key]) if is_number(model.get(key)) else None for key in _LIMITS},
        **{key: texts_in(model, key) for key in _OPTIONAL_LISTS if isinstance(model.get(key), list)},
    }
