"""Prompt templates, the ids that name prompts, and prompt files that are never read."""

from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.celestea.checks.providers import check_session_model
from celestea_cli.apps.celestea.formats.prompts import (
    MAX_TEMPLATE_BYTES,
    VARIABLES,
    PromptFile,
    global_prompts,
    parse_prompts,
    placeholders,
    workspace_prompts,
)
from celestea_cli.apps.celestea.formats.system_prompt import choose_prompt, least_size, place_sections
from celestea_cli.apps.celestea.layout import Lifecycle, Workspace, read_layout
from celestea_cli.apps.checked_json import CheckedJson
from celestea_cli.common.words import counted, quoted, suggestion
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.home import DataFile
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Rule, Severity

_GLOBAL, _WORKSPACE, _SESSION = "celestea.prompts", "celestea.workspace-prompts", "celestea.session-meta"

LONG_TEMPLATE = Rule(
    id="schema/template-too-long",
    severity=Severity.WARNING,
    summary="A prompt template is too long",
    what="A section or an override is larger than 8,192 bytes of UTF-8. A Chinese character takes three.",
    effect="Celestea silently cuts the whole system prompt at that size, and refuses to save such an override.",
    remedy="Shorten the template, or move the text to a skill or a file that the model can read.",
    hint="shorten it, leaving room for the other sections",
)
CUT_PROMPT = Rule(
    id="state/prompt-cut",
    severity=Severity.WARNING,
    summary="The assembled system prompt is too long",
    what="The sections that apply together pass 8,192 bytes of UTF-8, even without the built-in texts and the "
    "variables, whose size only the app knows.",
    effect="Celestea silently cuts the prompt there, so the model never sees the later sections.",
    remedy="Shorten the sections. `celestea prompts show` gives their order, and marks those that are cut.",
    hint="shorten the sections, leaving room for the built-in ones",
)
IDLE_FLAG = Rule(
    id="link/idle-default-flag",
    severity=Severity.WARNING,
    summary="A prompt is flagged as the default, but is not",
    what="A prompt has `is_default`, but `default_prompt` in its file does not name it. Saving a prompt with the flag "
    "leaves the file so.",
    effect="Celestea goes by `default_prompt` alone, so the prompt applies only to sessions that name it.",
    remedy="Set the prompt as the default in Celestea, or put its id in `default_prompt`.",
    hint="set it as the default in Celestea, or put its id in `default_prompt`",
)
IGNORED_GLOBAL = Rule(
    id="link/ignored-global-prompt",
    severity=Severity.WARNING,
    summary="A global prompt is chosen, but not applied",
    what="A session or a default names a prompt with overrides that only the global prompt file has.",
    effect="Celestea looks a prompt up in the workspace's file alone, so the overrides have no effect. Global "
    "`sections` do apply.",
    remedy="Add the prompt to the workspace's prompts, or turn its overrides into global sections.",
    hint="add the prompt to the workspace's prompts, or turn its overrides into global sections",
)
UNCLOSED = Rule(
    id="syntax/unclosed-template-variable",
    severity=Severity.WARNING,
    summary="A prompt template never closes a `{{`",
    what="No `}}` follows a `{{`. Templates have no way to escape the braces.",
    effect="Celestea silently drops the rest of that template from the system prompt.",
    remedy="Close the variable with `}}`. For literal braces, put a space between them.",
    hint="close it with `}}`, or put a space between the braces",
)
UNKNOWN_VARIABLE = Rule(
    id="link/unknown-template-variable",
    severity=Severity.WARNING,
    summary="A prompt template uses an unknown variable",
    what=f"The text between double braces is not one of Celestea's variables: {', '.join(VARIABLES)}.",
    effect="Celestea puts nothing in its place, and refuses to save an override that uses it.",
    remedy="Correct the name; letter case matters. For literal braces, put a space between them.",
    hint=Command("explain", "link/unknown-template-variable") + " lists the variables",
)
EMPTY_SECTION_ID = Rule(
    id="link/empty-section-id",
    severity=Severity.WARNING,
    summary="A prompt section has an empty id",
    what="A section in a prompt file has an empty string as its id.",
    effect="Celestea leaves the section out of the system prompt, and its next save removes it from the file.",
    remedy="Give it a new id to add a section, or a built-in section's id to replace that one.",
    hint="give the section an id",
)
DANGLING_PROMPT = Rule(
    id="link/dangling-prompt",
    severity=Severity.WARNING,
    summary="A prompt id names no prompt",
    what="`default_prompt` in a prompt file, or `prompt` in a session.json, is in neither the workspace's prompt "
    "file nor the global one. For a file checked by itself it is a note, since the other file may have it.",
    effect="Celestea applies no prompt's overrides, and does not fall back to another default.",
    remedy="Choose a prompt again in Celestea, or add one with that id.",
    hint="choose a prompt again in Celestea, or add one with that id",
)
SHADOWED = Rule(
    id="link/shadowed-prompts",
    severity=Severity.WARNING,
    summary="A workspace's prompt file is never read",
    what="The workspace has prompt files in more than one of the places that Celestea has used over time. It is only "
    "a note when both say the same.",
    effect="Celestea reads the one in the newest place, even if that is broken, and never merges them.",
    remedy="Copy what you still need to the file that is read, then remove this one.",
    hint="copy what you still need to the file that is read",
)


def check_prompts(context: CheckContext) -> Iterator[Finding]:
    for file in context.files(_GLOBAL, _WORKSPACE):
        yield from _check_file(context, file)
    if context.home.is_whole:
        yield from _check_links(context)


def _check_file(context: CheckContext, file: DataFile) -> Iterator[Finding]:
    checked = CheckedJson(context, file)
    prompts = parse_prompts(checked.document, file.path)
    for section in prompts.sections:
        if not section.id:
            yield checked.at(
                EMPTY_SECTION_ID, f"{section.pointer}/id", "the section has an empty id; Celestea drops it"
            )
    for pointer, template in prompts.templates():
        for rule, message in _template_faults(template):
            yield checked.at(rule, pointer, message)
    default = prompts.default_prompt
    for prompt in prompts.prompts:
        if prompt.is_default and prompt.id != default:
            message = f"{quoted(prompt.id)} has is_default, but Celestea goes by default_prompt, which does not name it"
            yield checked.at(IDLE_FLAG, f"{prompt.pointer}/is_default", message)
    if not context.home.is_whole and default and prompts.lacks(default):
        message = f"the default prompt {quoted(default)} is not in this file; other prompt files were not consulted"
        yield checked.at(DANGLING_PROMPT, "/default_prompt", message, severity=Severity.NOTE)


def _template_faults(template: str) -> Iterator[tuple[Rule, str]]:
    size = len(template.encode(errors="surrogatepass"))
    if size > MAX_TEMPLATE_BYTES:
        yield LONG_TEMPLATE, f"the template has {size:,} bytes; Celestea cuts the prompt at {MAX_TEMPLATE_BYTES:,}"
    names, unclosed_at = placeholders(template)
    if unclosed_at is not None:
        lost = counted(len(template) - unclosed_at, "character")
        yield UNCLOSED, f"a '{{{{' is never closed; Celestea drops the template's last {lost}"
    for name in dict.fromkeys(names):
        if name not in VARIABLES:
            guess = suggestion(name[:100].lower(), VARIABLES)
            yield UNKNOWN_VARIABLE, f"{quoted(name)} is not a prompt variable, so Celestea leaves it empty{guess}"


def _check_links(context: CheckContext) -> Iterator[Finding]:
    layout = context.home.once(read_layout)
    files = {file.path: file for file in context.files()}
    shared = global_prompts(context.home)
    own = {workspace: workspace_prompts(workspace) for workspace in layout.workspaces}
    if shared.path in files and not layout.registry.is_broken:
        yield from _check_id(CheckedJson(context, files[shared.path]), "default_prompt", [shared, *own.values()])
    for workspace, prompts in own.items():
        if prompts.path in files:
            yield from _check_id(CheckedJson(context, files[prompts.path]), "default_prompt", [prompts, shared])
            yield from _check_shadowed(context, workspace, files[prompts.path], files)
    uses: dict[tuple[Workspace, str], list[DataFile]] = {(it, ""): [] for it in own if it.project}
    for file in context.files(_SESSION):
        session = layout.sessions.get(file.base)
        if session and session.lifecycle is not Lifecycle.TRASH and not session.shadowed_by:
            meta = CheckedJson(context, file)
            yield from _check_id(meta, "prompt", [own[session.workspace], shared])
            yield from check_session_model(meta, session, context.home)
            uses.setdefault((session.workspace, text_in(meta.fields, "prompt")), []).append(file)
    # Every workspace shares the global file, and one fault in it is reported once.
    found = [it for (place, bound), metas in uses.items() for it in _check_use(bound, metas, own[place], shared)]
    yield from dict.fromkeys(found if uses else _check_size(shared, PromptFile(), {}))


def _check_use(bound: str, metas: list[DataFile], own: PromptFile, shared: PromptFile) -> Iterator[Finding]:
    """Check the prompt of a workspace's sessions that name `bound`, or that name none if it is empty."""
    applied, overrides = choose_prompt(bound, own, shared)
    is_own = applied is not None and own.find(applied.id) is not None
    yield from _check_size(shared, own, overrides if is_own else {})
    if applied and overrides and own.lacks(applied.id):
        message = f"{quoted(applied.id)} is a global prompt; Celestea does not apply it in a workspace that lacks it"
        paths = [meta.path for meta in metas] if bound else [own.path if own.default_prompt else shared.path]
        for path in filter(None, paths):
            yield IGNORED_GLOBAL.at(path, message, pointer="/prompt" if bound else "/default_prompt")


def _check_size(shared: PromptFile, own: PromptFile, overrides: dict[str, str]) -> Iterator[Finding]:
    sections = place_sections(shared, own, overrides, own.path)
    cut = [section for section in sections if section.cut]
    if not cut or (len(cut) == 1 and least_size(cut[0].template or "") > MAX_TEMPLATE_BYTES):
        return  # One template that is too long by itself has its own finding.
    lost = ", ".join(f"{quoted(section.id)} ({section.cut})" for section in cut)
    message = f"the assembled prompt passes {MAX_TEMPLATE_BYTES:,} bytes, so Celestea cuts off at least {lost}"
    largest = max(sections, key=lambda section: least_size(section.template or ""))
    if largest.path:
        yield CUT_PROMPT.at(largest.path, message, subject=cut[0].id)


def _check_id(checked: CheckedJson, key: str, sources: list[PromptFile]) -> Iterator[Finding]:
    prompt_id = text_in(checked.fields, key)
    if prompt_id and all(source.lacks(prompt_id) for source in sources):
        message = (
            f"{key} is {quoted(prompt_id)}, which is in neither the workspace's prompts nor the global ones; "
            "Celestea applies no prompt's overrides"
        )
        yield checked.at(DANGLING_PROMPT, f"/{key}", message)


def _check_shadowed(
    context: CheckContext, workspace: Workspace, used: DataFile, files: dict[Path, DataFile]
) -> Iterator[Finding]:
    read = context.document(used)
    for path in workspace.prompt_files().values():
        if path == used.path or path not in files or (hidden := context.document(files[path])).is_missing:
            continue
        if not read.fault and hidden.value == read.value:
            message = f"Celestea reads {used.path} instead, which says the same"
            yield SHADOWED.at(path, message, severity=Severity.NOTE, hint="nothing needs doing")
        else:
            yield SHADOWED.at(path, f"Celestea ignores this file, because it finds {used.path} first")


PROMPTS = Check(check_prompts, (_GLOBAL, _WORKSPACE, _SESSION), per="home")
