"""Find values of the wrong type, by the schemas. Go refuses a whole file for one."""

from contextlib import suppress

from celestea_cli.formats.documents import Document
from celestea_cli.manifest.spec import load_manifest


def misshapen(file_id: str, document: Document) -> list[tuple[str, str]]:
    """Return the pointer and the complaint for each value of the wrong type, in a document that parses."""
    from celestea_cli.formats.schema_files import schema_of  # Only a home with these files loads the validator.

    schema = schema_of(next(file for app in load_manifest().apps for file in app.files if file.id == file_id))
    with suppress(ValueError):
        if schema.accepts_text(document.data):
            return []
    return [(violation.pointer, violation.message) for violation in schema.violations(document.value)]
