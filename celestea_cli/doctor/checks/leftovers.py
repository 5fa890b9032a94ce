"""The generic checks of temporary files: leftovers, or the only good copy."""

import time
from collections.abc import Iterable

from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import Encoding
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import DataFile
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Finding, Fix


def best_spare(temps: Iterable[DataFile]) -> DataFile | None:
    """Return the newest temporary file that the app would accept in its main file's place."""
    valid = [temp for temp in temps if temp.spec.format in ("json", "toml") and _is_valid(temp)]
    return max(valid, key=lambda temp: temp.stamp.mtime_ns if temp.stamp else 0, default=None)


def temp_finding(temp: DataFile, main_name: str, *, main_is_sound: bool) -> Finding:
    if not main_is_sound:
        message = f"a temporary file for {main_name}, which is missing or damaged, so it may be the only good copy"
        return generic_rules.TEMP_FILE.at(temp.path, message, hint=f"keep it until {main_name} is sound")
    if _outweighs_empty_file(temp):
        message = f"a temporary file for {main_name}, which is empty, so it may be the only copy of its records"
        return generic_rules.TEMP_FILE.at(temp.path, message, hint="look at it before you delete it")
    if temp.stamp is None or time.time() - temp.stamp.mtime < generic_rules.TEMP_FILE_GRACE_SECONDS:
        message = f"a temporary file for {main_name}, which the app may still be writing"
        return generic_rules.TEMP_FILE.at(temp.path, message)
    message = f"left by an unfinished write of {main_name}; the app ignores it"
    return generic_rules.TEMP_FILE.at(temp.path, message, fix=Fix.SAFE)


def _outweighs_empty_file(temp: DataFile) -> bool:
    """Whether only the temporary file has content. Salvage empties a zeroed log, and an app a corrupt document."""
    main = stamp_if_reachable(temp.temp_of) if temp.temp_of else None
    if temp.temp_of is None or main is None:
        return False
    if temp.spec.format == "json":
        return not any(read_document(temp.temp_of).fields.values()) and any(read_document(temp.path).fields.values())
    return main.size == 0 and temp.size > 0


def _is_valid(temp: DataFile) -> bool:
    document = read_document(temp.source(), temp.spec.format)
    # `{}` may pass a lenient schema, but restoring it would only hide the loss.
    readable = bool(document.value) and not document.fault and document.encoding is Encoding.UTF8
    return readable and not schema_of(temp.spec).violations(document.value)
