import hashlib

import pytest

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
@pytest.mark.parametrize(("suffix", "severity"), [("", "warning"), (".1", "warning"), (".precompact", "note")])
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
