import json

import pytest

from tests.support.celestea import API_KEY


def listed(home, **fields):
    provider = {"id": "p", "base_url": "https://example.com", "request_format": "responses"} | fields
    home.write("providers.json", {"providers": [provider]})
    return home.run("providers", "ls", "--json")


def test_the_view_equals_the_apps_own(celestea, shared):
    samples = shared / "samples/celestea/providers"
    celestea.write("providers.json", (samples / "providers.json").read_bytes())
    assert (
        celestea.run("providers", "ls", "--json").json
        == json.loads((samples / "public-view.json").read_bytes())["body"]
    )


@pytest.mark.parametrize("form", ["table", "json", "csv", "markdown"])
def test_no_format_shows_a_key(celestea, form):
    result = celestea.run("providers", "ls", "--format", form)
    assert "Acme" in result.stdout
    assert result.stderr == ""
    assert API_KEY not in result.stdout
    assert "api_key" not in result.stdout


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:pw@example.com/v1", "https://[masked]@example.com/v1"),
        ("https://token@example.com/v1", "https://[masked]@example.com/v1"),
        ("https://me:p/w@x@example.com/v1", "https://[masked]@example.com/v1"),
        ("https://example.com/?api-version=1&key=abc", "https://example.com/?api-version=1&key=[masked]"),
        ("https://example.com:8443/@team/v1", "https://example.com:8443/@team/v1"),
    ],
)
def test_credentials_in_a_url_are_masked(celestea, url, shown):
    assert listed(celestea, base_url=url).json["providers"][0]["base_url"] == shown


def test_values_are_coerced_as_the_app_does(celestea):
    models = [{"id": "m", "context_window": "128k", "max_output_tokens": 9.7, "reasoning_efforts": []}, {"id": ""}, 4]
    (provider,) = listed(celestea, api_key=5, models=models).json["providers"]
    assert (provider["name"], provider["has_key"], provider["is_default"]) == ("p", False, False)
    assert provider["models"] == [
        {"id": "m", "name": "m", "context_window": None, "max_output_tokens": 9, "reasoning_efforts": []}
    ]


def test_a_provider_that_stops_the_app_is_listed_with_a_warning(celestea):
    result = listed(celestea, base_url=[])
    assert len(result.json["providers"]) == 1
    assert "has no base_url" in result.stderr


@pytest.mark.parametrize("content", ['{"providers": [', "[]", '{"providers": 3}'])
def test_a_broken_file_is_not_an_empty_one(celestea, content):
    celestea.write("providers.json", content)
    assert celestea.run("providers", "ls").exit_code == 3


def test_a_missing_file_is_fine(celestea):
    (celestea.path / "providers.json").unlink()
    assert "No providers" in celestea.run("providers", "ls").stdout


def test_the_advice_to_run_doctor_names_the_same_home(celestea, cli):
    celestea.write("providers.json", "{")
    for scope in (["--home", celestea.path], [f"--home={celestea.path}"]):
        assert f"`celestea doctor --home {celestea.path}`" in cli("providers", "ls", *scope).stderr


def test_a_keyless_provider_at_the_engines_address_borrows_its_key(celestea):
    file = celestea.read("providers.json")
    urls = {"same": "https://llm.example.com/v1/", "other": "https://example.com/v1"}
    file["providers"] += [{"id": name, "base_url": url, "request_format": "responses"} for name, url in urls.items()]
    celestea.write("providers.json", file)
    shown = celestea.run("providers", "ls", "--json").json["providers"]
    assert [it.get("borrows_key") for it in shown] == [None, True, None]
    assert celestea.run("providers", "ls").stdout.count("borrowed") == 1
