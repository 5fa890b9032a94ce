"""Check what Reasonix's settings mean. No finding quotes a value from them."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Unpack

from msgspec import Struct

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.formats.documents import Document
from celestea_cli.formats.jsontext import pointer_to
from celestea_cli.formats.key_case import lowered
from celestea_cli.formats.loose import objects_in, text_in, texts_in
from celestea_cli.formats.toml import TomlPositions
from celestea_cli.manifest.home import DataFile
from celestea_cli.model.findings import Details, Finding, Rule, Severity

UNKNOWN_MODEL = Rule(
    id="link/unknown-default-model",
    severity=Severity.WARNING,
    summary="Reasonix's default model belongs to no provider",
    what="`default_model` is neither a provider's name, nor a model that a provider lists, nor `provider/model`. It "
    "is a warning because a project that celestea does not know may add the provider.",
    effect="If it is in config.toml, `reasonix run` exits with an unknown model. In a reasonix.toml it is ignored.",
    remedy="Correct `default_model`, or add the model to a provider's `models`.",
    hint="set it to provider/model, with a model that the provider lists",
)
UNKNOWN_CHOICE = Rule(
    id="schema/unknown-choice",
    severity=Severity.ERROR,
    summary="A Reasonix setting has a value that the app does not know",
    what="A provider's `kind`, a plugin's `type`, `permissions.mode`, `sandbox.bash` or `serve.auth_mode` has none of "
    "its documented values. It is an error for the `kind` of the default model's provider, and otherwise a warning.",
    effect="The file loads, and Reasonix's own doctor passes it. No session starts on a provider of an unknown kind.",
    remedy="Choose one of the values that the finding lists.",
    hint="choose one of these values, unless a newer Reasonix knows yours",
)

_CONFIG, _PROJECT_CONFIG = "reasonix.config", "reasonix.project-config"
_KINDS = ("openai", "anthropic", "responses", "dashscope-responses")
_TRANSPORTS = ("stdio", "http", "sse", "streamable-http", "streamable_http")
_MODES = {
    ("permissions", "mode"): ("ask", "allow", "deny"),
    ("sandbox", "bash"): ("enforce", "off"),
    ("serve", "auth_mode"): ("none", "token", "password"),
}
# The app has these without any provider, and maps them to a DeepSeek provider of another name.
_DEEPSEEK_NAME = re.compile(r"(deepseek(-flash|-pro)?/)?deepseek(-(v4-)?(flash|pro)|-chat|-reasoner)?")


class _Provider(Struct, frozen=True):
    index: int
    name: str
    kind: str
    models: list[str]
    is_deepseek: bool

    def serves(self, model: str) -> bool:
        is_listed = model == self.name or model in self.models or model.removeprefix(f"{self.name}/") in self.models
        return is_listed or (self.is_deepseek and bool(_DEEPSEEK_NAME.fullmatch(model)))


_BUILT_IN = _Provider(0, "deepseek-flash", "openai", [], is_deepseek=True)


class _Settings:
    """A settings file that the app loads."""

    def __init__(self, file: DataFile, document: Document) -> None:
        self.is_project = file.spec.id == _PROJECT_CONFIG
        self.fields = lowered(document.fields)
        self.default_model = text_in(self.fields, "default_model").strip()
        self.providers = [_provider(index, lowered(row)) for index, row in objects_in(self.fields, "providers")]
        self._path, self._data = file.path, document.data

    def finding(self, rule: Rule, keys: list[str | int], complaint: str, **details: Unpack[Details]) -> Finding:
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")
        details["pointer"] = pointer = pointer_to(keys)
        details["line"], details["column"] = self._positions.of(pointer)
        return rule.at(self._path, f"`{name}` {complaint}", **details)

    @cached_property
    def _positions(self) -> TomlPositions:
        return TomlPositions(self._data, any_case=True)


def check_settings(context: CheckContext) -> Iterator[Finding]:
    documents = [(file, context.document(file)) for file in context.files()]
    loaded = [_Settings(file, document) for file, document in documents if context.is_sound(file)]
    config = next((settings for settings in loaded if not settings.is_project), None)
    # The providers that a project inherits are unknown if config.toml is broken, or the files were named one by one.
    knows_config = context.home.is_whole and (config is not None or not context.files(_CONFIG))
    inherited = config.providers if config else []
    for settings in loaded:
        yield from _check_modes(settings)
        if not settings.is_project:
            yield from _check_kinds(settings, settings.providers, settings.default_model)
            anywhere = [it for other in loaded if other.is_project for it in other.providers]
            yield from _check_default_model(settings, (settings.providers or [_BUILT_IN]) + anywhere)
            continue
        own = [it for it in settings.providers if all(it.name != other.name for other in inherited)]
        yield from _check_kinds(settings, own, settings.default_model or (config.default_model if config else ""))
        if knows_config:
            yield from _check_default_model(settings, (inherited or [_BUILT_IN]) + own)


def _provider(index: int, fields: dict[str, Any]) -> _Provider:
    models = texts_in(fields, "models") or [text_in(fields, "model")]
    is_deepseek = "api.deepseek.com" in text_in(fields, "base_url").lower()
    return _Provider(index, text_in(fields, "name"), text_in(fields, "kind"), models, is_deepseek)


def _check_default_model(settings: _Settings, providers: list[_Provider]) -> Iterator[Finding]:
    if settings.default_model and not any(provider.serves(settings.default_model) for provider in providers):
        effect = "Reasonix ignores it" if settings.is_project else "`reasonix run` exits with an unknown model"
        yield settings.finding(UNKNOWN_MODEL, ["default_model"], f"names no provider or listed model; {effect}")


def _check_kinds(settings: _Settings, providers: list[_Provider], default_model: str) -> Iterator[Finding]:
    default = next((provider for provider in providers if default_model and provider.serves(default_model)), None)
    for provider in providers:
        if provider.kind and provider.kind not in _KINDS:
            effect = "`reasonix run` exits at once" if provider is default else "no session can use this provider"
            severity = Severity.ERROR if provider is default else Severity.WARNING
            complaint = f"is none of {', '.join(_KINDS)}; {effect}"
            yield settings.finding(UNKNOWN_CHOICE, ["providers", provider.index, "kind"], complaint, severity=severity)


def _check_modes(settings: _Settings) -> Iterator[Finding]:
    for (table, key), known in _MODES.items():
        yield from _check_choice(settings, [table, key], settings.fields.get(table, {}), known)
    for index, plugin in objects_in(settings.fields, "plugins"):
        yield from _check_choice(settings, ["plugins", index, "type"], plugin, _TRANSPORTS)


def _check_choice(
    settings: _Settings, keys: list[str | int], table: dict[str, Any], known: tuple[str, ...]
) -> Iterator[Finding]:
    if text_in(lowered(table), str(keys[-1])).strip().lower() not in ("", *known):
        complaint = f"is none of {', '.join(known)}; the file loads, but this setting does not do what it says"
        yield settings.finding(UNKNOWN_CHOICE, keys, complaint, severity=Severity.WARNING)


SETTINGS = Check(check_settings, (_CONFIG, _PROJECT_CONFIG), per="home")
