"""Add, change and remove Celestea's providers by the app's rules, through the public API."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from celestea_cli.api import JsonFile
from celestea_cli.formats.loose import objects_in
from celestea_cli.model.advice import DOCTOR, Command
from celestea_cli.model.errors import InputError, UsageError


def set_provider(
    file: JsonFile, name: str, fields: Mapping[str, str], added: Sequence[str], removed: Sequence[str]
) -> None:
    """Update the first provider with this id, or append one. Unlike in the app, all that is not given stays."""
    if (index := _index_of(file, name)) is None:
        if "base_url" not in fields:
            raise UsageError(f"there is no provider '{name}'; to add one, give --base-url")
        row = {"id": name, "name": name, "note": "", "base_url": "", "request_format": "chat_completions"}
        rows = file.value.get("providers") or []
        file.set("providers", [*rows, {**row, **fields, "models": []}])
        index = len(rows)
    for key, value in fields.items():
        file.set(["providers", index, key], value)
    row = file.value["providers"][index]
    for at, model in reversed(list(objects_in(row, "models"))):
        if model.get("id") in removed:
            file.remove(["providers", index, "models", at])
    if added and row.get("models") is None:
        file.set(["providers", index, "models"], [])
    for new in dict.fromkeys(added):
        if new not in _models_of(row):  # Without `reasoning_efforts`, the app lets it reason.
            model = {"id": new, "name": new, "context_window": None, "max_output_tokens": None}
            file.add(["providers", index, "models"], model)


def remove_provider(file: JsonFile, name: str) -> None:
    """Remove the first provider with this id, and the default model if no other lists it."""
    if (index := _index_of(file, name)) is None:
        raise UsageError(f"there is no provider '{name}'; " + Command("providers ls") + " lists them")
    file.remove(["providers", index])
    if (default := file.value.get("default_model")) and not providers_of(file, default):
        file.set("default_model", None)


def providers_of(file: JsonFile, model: str) -> list[str]:
    """Return the ids of the providers that list a model. The app uses the first."""
    return [str(row.get("id")) for _, row in objects_in(file.value, "providers") if model in _models_of(row)]


def _models_of(row: dict[str, Any]) -> Iterator[Any]:
    return (model.get("id") for _, model in objects_in(row, "models"))


def _index_of(file: JsonFile, name: str) -> int | None:
    if not isinstance(file.value, dict) or not isinstance(file.value.get("providers"), list | None):
        raise InputError(f"cannot use {file.path}: it holds no list of providers; run " + DOCTOR)
    return next((index for index, row in objects_in(file.value, "providers") if row.get("id") == name), None)
