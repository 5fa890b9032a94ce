import hashlib

import pytest

from tests.support.harness import FIX, UNSAFE_FIX, holds, prove_repair
from tests.support.homes import jsonl

IMAGE = b"\x89PNG\r\n\x1a\npixels"
ID = hashlib.sha256(IMAGE).hexdigest()
ITEMS = [{"attachment_id": ID, "media_type": "image/png", "width": 1, "height": 1}]
MESSAGE = [{"type": "user_message", "text": "look", "attachments": ITEMS}]
TOOL = [
    {"type": "tool_call", "id": "c1", "name": "read_image", "args": {}},
    {"type": "tool_result", "id": "c1", "value": {"attachments": ITEMS}, "error": None},
]


@pytest.mark.parametrize("rows", [MESSAGE, TOOL])
@pytest.mark.parametrize(("suffix", "severity"), [("", "error"), (".1", "error"), (".precompact", "note")])
def test_a_mentioned_image_must_exist(celestea, rows, suffix, severity):
    path = celestea.write(f"{celestea.log}{suffix}", jsonl(*rows))
    finding = celestea.doctor().finding("link/missing-attachment")
    assert (finding["path"], finding["line"], finding["severity"]) == (str(path), len(rows), severity)
    celestea.write(celestea.session / "attachments" / f"{ID}.png", IMAGE)
    assert celestea.doctor().rules == set()


@pytest.mark.parametrize("content", [b"", IMAGE[:-1]])
def test_an_image_must_match_its_name(celestea, content):
    celestea.write(celestea.log, jsonl(*MESSAGE))
    celestea.write(celestea.session / "attachments" / f"{ID}.png", content)
    assert celestea.doctor().rules == {"syntax/attachment-hash"}


def test_unmentioned_and_foreign_files_are_not_findings(celestea):
    celestea.write(celestea.session / "attachments" / f"{ID}.png", IMAGE)
    celestea.write(celestea.session / "attachments" / "Thumbs.db", b"x")
    assert celestea.doctor().rules == set()


@pytest.mark.parametrize("shelf", ["sessions", "trash"])
def test_a_missing_image_is_copied_from_a_session_that_has_it_whole(celestea, shelf):
    celestea.write(celestea.log, jsonl(*MESSAGE))
    assert celestea.doctor().finding("link/missing-attachment")["fix"] is None
    other = celestea.add_session("parent", root=f"workspaces/app/{shelf}")
    celestea.write(other / "attachments" / f"{ID}.png", IMAGE, 0o600)
    copy = celestea.session / "attachments" / f"{ID}.png"
    prove_repair(celestea, "link/missing-attachment", check=holds(copy, IMAGE, 0o600))


def test_a_damaged_image_is_never_copied(celestea):
    celestea.write(celestea.log, jsonl(*MESSAGE))
    celestea.write(celestea.add_session("parent") / "attachments" / f"{ID}.png", IMAGE[:-1])
    assert celestea.doctor().finding("link/missing-attachment")["fix"] is None


@pytest.mark.parametrize(("content", "severity", "command"), [(b"", "error", FIX), (IMAGE[:-1], "warning", UNSAFE_FIX)])
def test_a_damaged_image_is_replaced(celestea, content, severity, command):
    celestea.write(celestea.log, jsonl(*MESSAGE))
    path = celestea.write(celestea.session / "attachments" / f"{ID}.png", content)
    celestea.write(celestea.add_session("parent") / "attachments" / f"{ID}.png", IMAGE)
    assert celestea.doctor().finding("syntax/attachment-hash")["severity"] == severity
    prove_repair(celestea, "syntax/attachment-hash", command, check=holds(path, IMAGE))


def test_an_image_that_only_a_sub_call_read_stops_nothing(celestea):
    inner = [row | {"id": "c1:c1", "parent_id": "c1"} for row in TOOL]
    celestea.write(celestea.log, jsonl(TOOL[0], *inner, TOOL[1] | {"value": "done"}))
    assert celestea.doctor().finding("link/missing-attachment")["severity"] == "note"
