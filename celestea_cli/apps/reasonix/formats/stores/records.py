"""Commits and events, as both the frame log and the v3 line log hold them."""

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.message import Ref

CODEC = "reasonix.session.linear/v4"
PROTOTYPE_CODEC = "reasonix.session.events/v3"
ZERO_TIME = "0001-01-01T00:00:00Z"


class Event(Struct, kw_only=True, omit_defaults=True, rename="camel", gc=False):
    id: str = ""
    seq: int = 0
    kind: str = ""
    optional: bool = False
    required: bool = False
    payload: bytes = b""
    """The event's JSON text, which a frame holds as base64."""
    payload_ref: Ref | None = None


class Record(Struct, kw_only=True, omit_defaults=True, rename="camel", gc=False):
    """The content of one frame: a commit's begin, one of its events, or its end."""

    schema_version: int = 0
    codec: str = ""
    record_type: str = ""
    commit_id: str = ""
    operation_id: str = ""
    operation_hash: str = ""
    first_seq: int = 0
    event_count: int = 0
    turn_id: str = ""
    writer_generation: int = 0
    created_at: str = ""
    event: Event | None = None
    sha256: str = ""

    @property
    def can_begin(self) -> bool:
        named = self.commit_id and self.operation_id and self.operation_hash
        return bool(named) and self.writer_generation > 0 and self.event_count > 0


class Commit(Struct, gc=False):
    begin: Record
    events: list[Event]
    offset: int
    end: int
    line: int | None = None
