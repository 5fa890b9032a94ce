import pytest

from tests.support.celestea import turn

BLOCK = {"from_turn": 0, "to_turn": 0, "summary": "earlier", "created_turn": 1, "context_ratio": 0.5}
FAULTS = {"link/unanswered-call", "link/orphan-result", "link/missing-attachment"}


@pytest.mark.parametrize(
    ("version", "changes", "errors"),
    [
        (1, {}, set()),
        (1, {"to_turn": 1.0}, set()),
        (1, {"from_turn": 1, "to_turn": 1}, FAULTS),
        (1, {"from_turn": -1}, FAULTS),
        (1, {"summary": " "}, FAULTS),
        (2, {}, FAULTS),
    ],
)
def test_a_summarised_turn_can_fail_no_request(celestea, version, changes, errors):
    image = {"attachment_id": "a" * 64, "media_type": "image/png", "width": 1, "height": 1}
    start, question, *rest = turn(0)
    rows = [
        {"type": "tool_call", "id": "c1", "name": "read", "args": {}},
        {"type": "tool_result", "id": "c1", "value": 1, "error": None},
        {"type": "tool_call", "id": "c2", "name": "read", "args": {}},
        {"type": "tool_result", "id": "c3", "value": 1, "error": None},
    ]
    folder = celestea.add_session("long", [start, question | {"attachments": [image]}, *rows, *rest, *turn(1)])
    celestea.write(folder / "compression.json", {"version": version, "blocks": [BLOCK | changes]}, 0o600)
    assert {it["rule"] for it in celestea.doctor().json["findings"] if it["severity"] == "error"} == errors
