"""The ids in providers.json, and the default model."""

from collections.abc import Iterator, Sequence

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.celestea.formats.providers import Model, Provider, Providers, parse_providers
from celestea_cli.common.words import quoted
from celestea_cli.formats.json_edits import Spans
from celestea_cli.model.findings import Finding, Rule, Severity

UNLISTED_DEFAULT = Rule(
    id="link/dangling-default-model",
    severity=Severity.WARNING,
    summary="No provider lists the default model",
    what="`default_model` in providers.json is not the id of any provider's model. It is only a note when no "
    "provider lists any model, since the endpoint may then come from the environment.",
    effect="Celestea starts, but no provider is the default one, so requests may go to a host that lacks the model.",
    remedy="Choose the default model again in Celestea's settings, or add that model to its provider.",
    hint="choose the default model again in Celestea's settings",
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
        default, listed = providers.default_model, {it.id for row in providers.rows for it in row.models if it.id}
        if context.is_sound(file) and default and default not in listed:
            message = f"no provider lists the default model {quoted(default)}, so none is the default provider"
            severity, line = Severity.WARNING if listed else Severity.NOTE, spans.line_of("/default_model")
            yield UNLISTED_DEFAULT.at(file.path, message, severity=severity, pointer="/default_model", line=line)
        for rule, pointer, message in _faulty_ids(providers):
            yield rule.at(file.path, message, pointer=f"{pointer}/id", line=spans.line_of(f"{pointer}/id"))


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
