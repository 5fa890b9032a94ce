"""The ids and addresses in providers.json, and the models that are chosen from it."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.celestea.formats.providers import models_of
from celestea_cli.apps.celestea.layout import Lifecycle, SessionFolder
from celestea_cli.apps.checked_json import CheckedJson
from celestea_cli.common.words import quoted
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.loose import objects_in, text_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.findings import Finding, Rule, Severity

UNLISTED_DEFAULT = Rule(
    id="link/dangling-default-model",
    severity=Severity.WARNING,
    summary="No provider lists the default model",
    what="`default_model` in providers.json is not the id of any provider's model. It is only a note when no "
    "provider lists any model, since the endpoint may then come from the environment.",
    effect="Celestea ignores it at start, and uses `CELESTEA_MODEL` or else its built-in model.",
    remedy="Choose the default model again in Celestea's settings, or add that model to its provider.",
    hint="choose the default model again in Celestea's settings",
)
UNLISTED_MODEL = Rule(
    id="link/dangling-session-model",
    severity=Severity.WARNING,
    summary="No provider lists a session's model",
    what="`model` in a session.json is not the id of any provider's model, as after a provider was removed. It is "
    "only a note if the session is archived or has an address of its own.",
    effect="Celestea still asks for that model, at a host that may not have it.",
    remedy="Choose a model for the session in Celestea, or add that model to its provider.",
    hint="choose a model for the session in Celestea, or add this one to its provider",
)
BAD_URL = Rule(
    id="link/provider-url",
    severity=Severity.WARNING,
    summary="A provider's address is no URL",
    what="`base_url` does not start with `http://` or `https://`, or has no valid host and port after that.",
    effect="Celestea starts, but every request to that provider fails.",
    remedy="Correct the address in Celestea's settings.",
    hint="give it an address such as https://example.com/v1",
)
DUPLICATE_PROVIDER = Rule(
    id="link/duplicate-provider-id",
    severity=Severity.WARNING,
    summary="Two providers have one id",
    what="An id occurs more than once among the providers in providers.json.",
    effect="Celestea loads them all, but a lookup finds only the first, with its address and its key.",
    remedy="While the app is stopped, give the later one another id or remove it.",
    hint="while the app is stopped, give it another id or remove it",
)
DUPLICATE_MODEL = Rule(
    id="link/duplicate-model-id",
    severity=Severity.WARNING,
    summary="A provider lists a model twice",
    what="Two models of one provider have the same id. The same model under two providers is fine.",
    effect="Celestea chooses a model by its id, so the settings of only one of them can apply.",
    remedy="While the app is stopped, remove one of them.",
    hint="while the app is stopped, remove one of them",
)
EMPTY_MODEL_ID = Rule(
    id="link/empty-model-id",
    severity=Severity.WARNING,
    summary="A model has an empty id",
    what="A model in providers.json has an empty string as its id.",
    effect="Celestea drops the model, and its next save removes it from the file.",
    remedy="While the app is stopped, fill in the id by which the provider knows the model.",
    hint="while the app is stopped, fill in the id",
)


def check_providers(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        checked = CheckedJson(context, file)
        default, listed = text_in(checked.fields, "default_model"), _model_ids(checked.document)
        if context.is_sound(file) and default and default not in listed:
            message = f"no provider lists the default model {quoted(default)}, so none is the default provider"
            severity = Severity.WARNING if listed else Severity.NOTE
            yield checked.at(UNLISTED_DEFAULT, "/default_model", message, severity=severity)
        providers = objects_in(checked.fields, "providers")
        for index, repeated in _repeated_ids(providers):
            message = f"an earlier provider also has the id {quoted(repeated)}; Celestea finds only that one"
            yield checked.at(DUPLICATE_PROVIDER, f"/providers/{index}/id", message)
        for index, provider in providers:
            yield from _check_provider(checked, f"/providers/{index}", provider)


def _check_provider(checked: CheckedJson, pointer: str, provider: dict[str, Any]) -> Iterator[Finding]:
    name, models = quoted(text_in(provider, "id")), objects_in(provider, "models")
    for index, repeated in _repeated_ids(models):
        message = f"provider {name} lists the model {quoted(repeated)} again; only one entry can apply"
        yield checked.at(DUPLICATE_MODEL, f"{pointer}/models/{index}/id", message)
    for index, model in models:
        if model.get("id") == "":
            message = f"a model of provider {name} has an empty id; Celestea drops it"
            yield checked.at(EMPTY_MODEL_ID, f"{pointer}/models/{index}/id", message)
    if (url := text_in(provider, "base_url")) and not _is_url(url):
        message = f"the base_url of provider {name} is no HTTP URL, so every request to it fails"
        yield checked.at(BAD_URL, f"{pointer}/base_url", message)


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text.strip())
        return url.scheme in ("http", "https") and bool(url.hostname) and " " not in url.netloc and url.port != 0
    except ValueError:
        return False


def check_session_model(meta: CheckedJson, session: SessionFolder, home: Home) -> Iterator[Finding]:
    model, known = text_in(meta.fields, "model"), home.once(_known_models)
    if model and known and model not in known:
        is_harmless = session.lifecycle is Lifecycle.ARCHIVE or text_in(meta.fields, "base_url")
        message = f"no provider lists the model {quoted(model)}, so it may be asked of a host that lacks it"
        severity = Severity.NOTE if is_harmless else Severity.WARNING
        yield meta.at(UNLISTED_MODEL, "/model", message, severity=severity, subject=model)


def _known_models(home: Home) -> set[str]:
    """Return the listed models. With none, the file is broken or the app takes its provider from the environment."""
    path = home.locate("celestea.providers")
    return _model_ids(read_document(path)) if path else set()


def _model_ids(document: Document) -> set[str]:
    return {model["id"] for _, row in objects_in(document.fields, "providers") for _, model in models_of(row)}


def _repeated_ids(rows: list[tuple[int, dict[str, Any]]]) -> Iterator[tuple[int, str]]:
    first: dict[str, int] = {}
    return ((at, row["id"]) for at, row in rows if text_in(row, "id") and first.setdefault(row["id"], at) != at)


PROVIDERS = Check(check_providers, ("celestea.providers",))
