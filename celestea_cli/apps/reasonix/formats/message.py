"""The message object that every generation shares, with its fields in the order in which the app writes them."""

from msgspec import Raw, field

from celestea_cli.apps.reasonix.formats.gojson import NO_RAW, GoStruct

Ranges = tuple[tuple[int, ...], ...]


class Ref(GoStruct, kw_only=True, rename="camel"):
    """A reference to bytes in the content store."""

    digest: str
    bytes: int
    media_type: str = ""
    name: str = ""
    index_digest: str = ""
    integrity_block_bytes: int = 0


class Attachment(GoStruct, kw_only=True):
    v: int
    content: Ref
    width: int = 0
    height: int = 0
    name: str = ""


class ImageInput(GoStruct, kw_only=True, rename="camel"):
    kind: str
    attachment: Attachment | None = None
    url: str = ""
    files_id: str = ""


class Thinking(GoStruct, kw_only=True):
    type: str
    thinking: str = ""
    signature: str = ""
    data: str = ""


class CallIdentity(GoStruct, kw_only=True):
    session_id: str = ""
    turn_id: str = ""
    attempt_id: str = ""
    call_id: str = ""
    canonical_tool: str = ""
    argument_digest: str = ""
    resource_scope: str = ""


class CallRecord(GoStruct, kw_only=True):
    identity: CallIdentity
    arguments: Raw = NO_RAW
    state: str
    read_only: bool
    idempotency_key: str = ""
    started_at: int = 0
    finished_at: int = 0
    result_digest: str = ""
    effect_summary: str = ""
    resolution: str = ""
    resolved_at: int = 0
    resolution_source: str = ""
    inspection_id: str = ""
    inspection_state: str = ""
    superseded_by: str = ""


class Call(GoStruct, kw_only=True):
    tool_recovery: CallRecord | None = None
    write_intents: tuple[Raw, ...] = ()
    id: str
    name: str
    arguments: str
    thought_signature: str = ""
    diff: str = ""
    added: int = 0
    removed: int = 0
    resolved_name: str = ""
    capability_id: str = ""
    resolved_read_only: bool | None = None


class SearchResult(GoStruct, kw_only=True):
    title: str = ""
    url: str = ""


class Search(GoStruct, kw_only=True):
    sources_status: str = ""
    id: str
    query: str = ""
    results: tuple[SearchResult, ...] = ()
    raw: Raw = NO_RAW


class Citation(GoStruct, kw_only=True, rename="camel"):
    id: str = ""
    source: str
    line_start: int = 0
    line_end: int = 0
    note: str = ""
    kind: str = ""


class Receipt(GoStruct, kw_only=True):
    id: str
    kind: str
    tool: str = ""
    subject: str = ""
    outcome: str


class Execution(GoStruct, kw_only=True, rename="camel"):
    kind: str = ""
    shell: str = ""
    shell_version: str = ""
    platform: str = ""
    supports_and_and: bool
    state: str = ""
    failure_phase: str = ""
    exit_code: int | None = None
    output_tail: str = ""
    mutation_risk: str = ""
    verification: str = ""
    duration_ms: int = 0


class Failure(GoStruct, kw_only=True, rename="camel"):
    kind: str
    status: int = 0
    trace_id: str = ""
    provider_id: str = ""
    provider_display_name: str = ""
    protocol: str = ""
    request_path: str = ""


class WriteCheck(GoStruct, kw_only=True):
    call_id: str
    path: str
    state: str


class ToolSummary(GoStruct, kw_only=True):
    id: str = ""
    name: str
    files: tuple[str, ...] = ()
    added: int = 0
    removed: int = 0


class Interruption(GoStruct, kw_only=True):
    turn_id: str = ""
    attempt_id: str = ""
    cause: str = ""
    terminal_status: str = field(default="", name="terminalStatus")
    failure_diagnostic: Failure | None = field(default=None, name="failureDiagnostic")
    write_checks: tuple[WriteCheck, ...] = ()
    satisfied_writes: tuple[ToolSummary, ...] = ()
    pending: bool = False
    completed_tools: tuple[ToolSummary, ...] = ()
    failed_tools: tuple[ToolSummary, ...] = ()
    user_confirmed_tools: tuple[ToolSummary, ...] = ()
    interrupted_tools: tuple[str, ...] = ()
    not_started_tools: tuple[ToolSummary, ...] = ()
    unknown_tools: tuple[ToolSummary, ...] = ()
    tool_calls: tuple[CallRecord, ...] = ()
    requires_user_decision: bool = False
    silent_interruption: bool = False
    dropped_partial_text: bool = False
    dropped_partial_reasoning: bool = False


class Readiness(GoStruct, kw_only=True):
    pending: bool = False
    missing: tuple[str, ...] = ()
    checkpoint: Raw = NO_RAW


class PausedRead(GoStruct, kw_only=True, rename="camel"):
    snapshot: str = ""
    read_id: str
    path: str
    intent: str = ""
    covered: Ranges = ()
    missing: Ranges = ()
    reason: str


class ReadPause(GoStruct, kw_only=True):
    code: str = ""
    id: str
    reads: tuple[PausedRead, ...] | None
    omitted: int = 0


class FinishedRead(GoStruct, kw_only=True):
    read_id: str
    path: str
    snapshot: str = ""
    intent: str
    verdict: str
    covered: Ranges | None
    source_end: int | None = None


class ReadCompletion(GoStruct, kw_only=True):
    id: str
    reads: tuple[FinishedRead, ...] | None
    omitted: int = 0


class PresentedFile(GoStruct, kw_only=True):
    path: str
    description: str = ""


class Presented(GoStruct, kw_only=True):
    version: int
    files: tuple[PresentedFile, ...] | None


class McpApp(GoStruct, kw_only=True, rename="camel"):
    server: str
    tool: str
    generation: int
    resource_uri: str = ""
    csp: dict[str, tuple[str, ...] | None] = field(default_factory=dict)
    raw_result: Raw = NO_RAW
    structured: Raw = NO_RAW


class Vision(GoStruct, kw_only=True):
    version: int
    prompt_version: str
    model_ref: str
    image_digests: tuple[str, ...] | None
    summary: str
    created_at: int


class Message(GoStruct, kw_only=True):
    role: str
    id: str = ""
    origin: str = ""
    content: str = ""
    raw_content: str = ""
    provider_content: str = ""
    images: tuple[str, ...] = ()
    image_inputs: tuple[ImageInput, ...] = ()
    reasoning_content: str = ""
    reasoning_id: str = ""
    reasoning_status: str = ""
    reasoning_signature: str = ""
    reasoning_state: str = ""
    thinking_blocks: tuple[Thinking, ...] = ()
    tool_calls: tuple[Call, ...] = ()
    responses_items: tuple[Raw, ...] = ()
    server_search: tuple[Search, ...] = ()
    tool_call_id: str = ""
    name: str = ""
    memory_citations: tuple[Citation, ...] = field(default=(), name="memoryCitations")
    work_duration_ms: int = field(default=0, name="workDurationMs")
    created_at: int = field(default=0, name="createdAt")
    edited: bool = False
    original: str = ""
    local_only: bool = False
    decision_receipt: Receipt | None = None
    decision_receipts: tuple[Receipt, ...] = ()
    interrupted_turn: Interruption | None = None
    final_readiness_recovery: Readiness | None = None
    protocol_recovery: Raw = NO_RAW
    read_pause: ReadPause | None = None
    tool_execution: Execution | None = None
    tool_run_state: str = ""
    presented_files: Presented | None = None
    read_result: Raw = NO_RAW
    tool_diagnostic: Raw = NO_RAW
    read_completion: ReadCompletion | None = None
    mcp_app: McpApp | None = None
    vision_summary: Vision | None = None

    @property
    def is_from_user(self) -> bool:
        """Tell whether a person wrote the message. The app also injects text in the user's role."""
        return self.role == "user" and self.origin != "host"
