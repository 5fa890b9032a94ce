"""The ids in providers.json, and the default model."""

import pytest

from tests.support.celestea import API_KEY


def provider(name, *models):
    row = {"id": name, "base_url": "https://llm.example.com", "request_format": "responses", "api_key": API_KEY}
    return row | {"models": [{"id": model} for model in models]}


@pytest.mark.parametrize(
    ("rows", "default", "expected"),
    [
        ([provider("a", "m"), provider("b", "m", "n")], "n", []),
        ([provider("a", "m")], "", []),
        ([provider("a", "m")], "M", [("link/dangling-default-model", "warning", "/default_model")]),
        ([], "m", [("link/dangling-default-model", "note", "/default_model")]),
        ([provider("a"), provider("a")], None, [("link/duplicate-provider-id", "warning", "/providers/1/id")]),
        ([provider("a", "m", "m")], "m", [("link/duplicate-model-id", "warning", "/providers/0/models/1/id")]),
        ([provider("a", "m", "")], "m", [("link/empty-model-id", "warning", "/providers/0/models/1/id")]),
        ([provider("a") | {"models": "m"}], "m", [("schema/invalid", "warning", "/providers/0/models")]),
    ],
)
def test_ids_and_the_default_model(celestea, rows, default, expected):
    celestea.write("providers.json", {"providers": rows, "default_model": default})
    result = celestea.doctor()
    assert [(it["rule"], it["severity"], it["pointer"]) for it in result.json["findings"]] == expected
    assert API_KEY not in result.stdout


@pytest.mark.parametrize("odd", [None, 7, "x", [[]], {"id": []}, [{"id": {}, "models": [7, {"id": []}]}]])
def test_values_of_any_type_are_left_to_the_schema(celestea, odd):
    celestea.write("providers.json", {"providers": odd, "default_model": odd})
    assert celestea.doctor().rules == {"schema/invalid"}


@pytest.mark.parametrize("url", ["example.com/v1", "https://", "ftp://h", "https://h:port", "http://a b", "http://[::"])
def test_an_address_must_be_a_url(celestea, url):
    file = celestea.read("providers.json")
    file["providers"][0]["base_url"] = url
    celestea.write("providers.json", file)
    assert celestea.doctor().finding("link/provider-url")["pointer"] == "/providers/0/base_url"


@pytest.mark.parametrize(
    ("meta", "severities"),
    [({"model": "small"}, []), ({"model": "gone"}, ["warning"]), ({"model": "gone", "base_url": "http://h"}, ["note"])],
)
def test_a_sessions_model_must_be_listed(celestea, meta, severities):
    celestea.write(celestea.session / "session.json", meta)
    found = [(it["rule"], it["severity"]) for it in celestea.doctor().json["findings"]]
    assert found == [("link/dangling-session-model", severity) for severity in severities]
