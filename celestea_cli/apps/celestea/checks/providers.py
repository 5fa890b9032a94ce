"""The ids and addresses in providers.json, and the models that are chosen from it."""

from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.celestea.formats.providers import Model, Provider, Providers, parse_providers
from celestea_cli.apps.celestea.layout import Lifecycle, SessionFolder
from celestea_cli.common.words import quoted
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.json_edits import Spans
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.home import DataFile, Home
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
        document = context.document(file)
        if document.fault:
            continue
        providers, spans = parse_providers(document), Spans(document.data)
        default, listed = providers.default_model, providers.model_ids
        if context.is_sound(file) and default and default not in listed:
            message = f"no provider lists the default model {quoted(default)}, so none is the default provider"
            severity, line = Severity.WARNING if listed else Severity.NOTE, spans.line_of("/default_model")
            yield UNLISTED_DEFAULT.at(file.path, message, severity=severity, pointer="/default_model", line=line)
        for rule, pointer, message in _faulty_ids(providers):
            yield rule.at(file.path, message, pointer=f"{pointer}/id", line=spans.line_of(f"{pointer}/id"))
        for row in providers.rows:
            if row.base_url and not _is_url(row.base_url):
                message = f"the base_url of provider {quoted(row.id)} is no HTTP URL, so every request to it fails"
                pointer = f"{row.pointer}/base_url"
                yield BAD_URL.at(file.path, message, pointer=pointer, line=spans.line_of(pointer))


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text.strip())
        return url.scheme in ("http", "https") and bool(url.hostname) and " " not in url.netloc and url.port != 0
    except ValueError:
        return False


def check_session_model(file: DataFile, document: Document, session: SessionFolder, home: Home) -> Iterator[Finding]:
    model, known = text_in(document.fields, "model"), home.once(_known_models)
    if model and known and model not in known:
        is_harmless = session.lifecycle is Lifecycle.ARCHIVE or text_in(document.fields, "base_url")
        message = f"no provider lists the model {quoted(model)}, so it may be asked of a host that lacks it"
        severity, line = Severity.NOTE if is_harmless else Severity.WARNING, Spans(document.data).line_of("/model")
        yield UNLISTED_MODEL.at(file.path, message, severity=severity, pointer="/model", line=line, subject=model)


def _known_models(home: Home) -> set[str]:
    """Return the listed models. With none, the file is broken or the app takes its provider from the environment."""
    path = home.locate("celestea.providers")
    return parse_providers(read_document(path)).model_ids if path else set()


def _faulty_ids(providers: Providers) -> Iterator[tuple[Rule, str, str]]:
    for repeat in _repeats(providers.rows):
        message = f"an earlier provider also has the id {quoted(repeat.id)}; Celestea finds only that one"
        yield DUPLICATE_PROVIDER, repeat.pointer, message
    for provider in providers.rows:
        name = quoted(provider.id)
        for repeat in _repeats(provider.models):
            message = f"provider {name} lists the model {quoted(repeat.id)} again; only one entry can apply"
            yield DUPLICATE_MODEL, repeat.pointer, message
        for model in provider.models:
            if not model.id:
                yield EMPTY_MODEL_ID, model.pointer, f"a model of provider {name} has an empty id; Celestea drops it"


def _repeats(rows: Sequence[Provider | Model]) -> Iterator[Provider | Model]:
    first: dict[str, Provider | Model] = {}
    return (row for row in rows if row.id and first.setdefault(row.id, row) is not row)


PROVIDERS = Check(check_providers, ("celestea.providers",))
