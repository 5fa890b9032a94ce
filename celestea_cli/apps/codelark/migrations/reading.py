"""Read a home into a picture, remembering each file as it was."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from celestea_cli.apps.codelark.migrations import picture as names
from celestea_cli.apps.codelark.migrations.picture import Picture, Record, V1Config, names_a_file, settings_file
from celestea_cli.apps.codelark.migrations.routing import concerns_routing
from celestea_cli.formats import jsontext
from celestea_cli.formats.documents import Document, FaultKind, read_document
from celestea_cli.formats.encoding import converts_without_loss, open_text
from celestea_cli.formats.limits import LimitError
from celestea_cli.formats.lines import CR_ENDINGS, has_cr_endings, numbered_lines
from celestea_cli.model.errors import InputError
from celestea_cli.model.stamp import Stamp


class Files:
    """The files that were read, by their path within the home."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.stamps: dict[str, Stamp | None] = {}
        self.texts: dict[str, str] = {}

    def stamp(self, name: str) -> Stamp | None:
        """As it was when first asked for."""
        if name not in self.stamps:
            try:
                self.stamps[name] = Stamp.of(self.root / name)
            except OSError as error:
                raise self.refusal(name, f"cannot be read ({error.strerror})") from None
        return self.stamps[name]

    def refusal(self, name: str, reason: object) -> InputError:
        return InputError(f"cannot use {self.root / name}: {reason}; run `celestea doctor`")

    def document(self, name: str) -> Document | None:
        """None if it is missing. It may be malformed, but its text is known in full."""
        if self.stamp(name) is None:
            return None
        document = read_document(self.root / name, "toml" if name.endswith(".toml") else "json")
        if document.fault and document.fault.kind in (FaultKind.MISSING, FaultKind.UNREADABLE, FaultKind.PAST_LIMIT):
            raise self.refusal(name, document.fault)
        self.texts[name] = document.data.decode(errors="replace")
        if self.texts[name].encode() != document.data or not converts_without_loss(self.root / name):
            raise self.refusal(name, "some of its bytes are not UTF-8, and would be lost")
        return document

    def record(self, name: str) -> Record | None:
        document = self.document(name)
        if document and (document.fault or not isinstance(document.value, dict)):
            raise self.refusal(name, document.fault or "it does not hold a JSON object")
        return document.fields if document else None

    def lines(self, name: str) -> Iterator[Record]:
        """Like the app, this passes over a line that does not parse."""
        if self.stamp(name) is None:
            return
        try:
            with open_text(self.root / name) as text:
                for _, _, line in numbered_lines(text):
                    with suppress(jsontext.JsonError, LimitError):
                        if isinstance(entry := jsontext.parse(line or b""), dict):
                            yield entry
        except OSError as error:
            raise self.refusal(name, f"cannot be read ({error.strerror})") from None


def read_picture(files: Files) -> Picture:
    """All but the logs, which only matter once there is work to do."""
    picture = Picture(
        now=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        sessions=files.record(names.SESSIONS) or {},
        chats=files.record(names.CHATS) or {},
        bindings=files.record(names.BINDINGS),
        ui_names=files.record(names.UI_NAMES),
        config=files.record(names.CONFIG),
    )
    if targets := files.document(names.TARGETS):
        picture.targets = targets.value if isinstance(targets.value, dict) else files.texts[names.TARGETS]
    _read_ledger(files, picture)
    _read_v1(files, picture)
    for key in filter(names_a_file, picture.sessions):
        try:
            picture.settings[key] = files.record(settings_file(key)) or {}
        except InputError as error:
            picture.broken_settings[key] = str(error)
    return picture


def read_logs(files: Files, picture: Picture) -> None:
    old = files.document(names.OLD_AUDIT) or Document([])
    if not isinstance(old.value, list):
        raise files.refusal(names.OLD_AUDIT, old.fault or "it does not hold a JSON array")
    picture.audit = [entry for entry in old.value if isinstance(entry, dict) and concerns_routing(entry)]
    picture.audit += filter(concerns_routing, files.lines(names.AUDIT))
    picture.recovery = list(files.lines(names.RECOVERY))


def _read_ledger(files: Files, picture: Picture) -> None:
    document = files.document(names.LEDGER)
    ledger = document.fields if document else {}
    version = ledger.get("schemaVersion")
    if isinstance(version, int) and version > 1:
        raise files.refusal(names.LEDGER, "it is from a newer CodeLark")
    if version != 1 or not isinstance(ledger.get("applied"), list):
        ledger = {"schemaVersion": 1, "applied": []}
        if document:
            picture.notes.append(f"{names.LEDGER} is malformed; as in CodeLark, it counts as empty")
    picture.ledger = ledger


def _read_v1(files: Files, picture: Picture) -> None:
    json_stamp, env_stamp = files.stamp(names.V1_JSON), files.stamp(names.V1_ENV)
    if picture.config is not None or not (json_stamp or env_stamp):
        return
    if picture.has_applied("v1"):
        picture.notes.append(
            f"the v1 configuration is not converted, since {names.LEDGER} says that it once was; "
            "to convert it again, take the entry v1 out of that file"
        )
        return
    document = files.record(names.V1_JSON)
    if document is not None and (document.get("schemaVersion") != 1 or document["schemaVersion"] is True):
        raise files.refusal(names.V1_JSON, "its schemaVersion is not 1")
    env = files.texts[names.V1_ENV] if files.document(names.V1_ENV) else None
    if env and "\0" in env:
        raise files.refusal(names.V1_ENV, "it holds NUL bytes")
    if env and has_cr_endings(env.encode()):
        raise InputError(f"cannot use {files.root / names.V1_ENV}: its {CR_ENDINGS}; save it with LF or CRLF")
    is_older = bool(json_stamp and env_stamp and env_stamp.mtime_ns < json_stamp.mtime_ns)
    picture.v1 = V1Config(document, env, is_older)
