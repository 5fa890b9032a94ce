"""The order of a captured stream's events, and its gaps."""

import json

import pytest


def frame(seq, event="text", **payload):
    return f"event: {event}\ndata: {json.dumps({'turn': 1, 'seq': seq, 'payload': payload or {'delta': 'hi'}})}\n\n"


def lagged(seq, **more):
    return frame(seq, "status", phase="lagged", statusline={}, **more)


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([frame(7), frame(8), frame(9)], []),
        ([frame(7), frame(7)], [("link/event-order", 4)]),
        ([frame(7), frame(0), frame(1)], [("link/event-order", 4)]),
        ([frame(1), frame(5)], [("link/event-gap", 4)]),
        ([frame(1), lagged(900), frame(400), frame(401)], [("state/lagged-stream", 4)]),
        ([lagged(0, dropped=3), frame(4), frame(6)], [("state/lagged-stream", 1), ("link/event-gap", 7)]),
        ([frame(1), frame(2, delta=7), frame(3)], [("schema/invalid", 4)]),
    ],
)
def test_order_and_gaps(cli, frames, expected):
    result = cli("doctor", "-", "--as", "celestea.event-stream", "--json", stdin="".join(frames))
    assert [(finding["rule"], finding["line"]) for finding in result.json["findings"]] == expected
