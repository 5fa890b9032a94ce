"""Prompt templates, prompt ids and shadowed prompt files."""

import pytest

from celestea_cli.apps.celestea.formats.prompts import Prompt, PromptFile
from celestea_cli.apps.celestea.formats.system_prompt import choose_prompt

OWN = "workspaces/app/prompts.json"
TERSE = {"prompts": [{"id": "terse"}]}
DANGLING = "link/dangling-prompt"


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ model }} in {{studio_site}}{{date}}, and a lone }}", set()),
        ("x" * 8192, set()),
        ("中" * 2731, {"schema/template-too-long"}),
        ("{{model}} {{date} rest", {"syntax/unclosed-template-variable"}),
        ("{{}}", {"link/unknown-template-variable"}),
        ("{{{model}}}", {"link/unknown-template-variable"}),
        ("{{nope}} {{", {"link/unknown-template-variable", "syntax/unclosed-template-variable"}),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_templates_in_sections_and_in_overrides(celestea, template, expected):
    celestea.write("prompts.json", {"sections": [{"id": "s", "template": template}]})
    celestea.write(OWN, {"prompts": [{"id": "p", "section_overrides": {"a/b": template}}]})
    pointers = ("/sections/0/template", "/prompts/0/section_overrides/a~1b")
    found = {(it["rule"], it["pointer"]) for it in celestea.doctor().json["findings"]}
    assert found == {(rule, pointer) for rule in expected for pointer in pointers}


def test_a_mistyped_variable_gets_its_line_and_a_suggestion(celestea):
    celestea.write("prompts.json", {"sections": [{"id": "s", "template": "{{Model}} {{Model}}"}]})
    finding = celestea.doctor().finding("link/unknown-template-variable")
    assert finding["line"] == 5
    assert "did you mean model?" in finding["message"]


def test_an_empty_section_id(celestea):
    celestea.write("prompts.json", {"sections": [{"id": "", "template": "{{"}]})
    assert celestea.doctor().rules == {"link/empty-section-id"}


@pytest.mark.parametrize("holder", ["prompts.json", OWN, None])
@pytest.mark.parametrize("user", ["prompts.json", OWN, "session"])
def test_an_id_dangles_only_when_neither_file_has_it(celestea, holder, user):
    if holder:
        celestea.write(holder, TERSE)
    if user == "session":
        path = celestea.write(celestea.session / "session.json", {"prompt": "terse"})
    else:
        path = celestea.write(user, {"default_prompt": "terse"} | (TERSE if user == holder else {}))
    found = [(it["rule"], it["path"]) for it in celestea.doctor().json["findings"]]
    assert found == ([] if holder else [(DANGLING, str(path))])


@pytest.mark.parametrize("broken", ["prompts.json", OWN, "workspaces.json"])
def test_nothing_dangles_from_a_broken_file(celestea, broken):
    celestea.write(celestea.session / "session.json", {"prompt": "terse"})
    celestea.write(broken, "{")
    assert celestea.doctor().rules == {"syntax/malformed"}


def test_a_trashed_session_may_name_any_prompt(celestea):
    trashed = celestea.add_session("old-1.0-2.0", root="workspaces/app/trash")
    celestea.write(trashed / "session.json", {"prompt": "terse"})
    assert DANGLING not in celestea.doctor().rules


def test_files_named_one_by_one_are_judged_alone(celestea, cli):
    meta = celestea.write(celestea.session / "session.json", {"prompt": "terse"})
    own = celestea.write(OWN, {"default_prompt": "terse"})
    finding = cli("doctor", meta, own, "--json").finding(DANGLING)
    assert (finding["path"], finding["severity"]) == (str(own), "note")


def test_only_the_first_prompt_file_of_a_workspace_is_read(celestea):
    old = celestea.write(celestea.project / ".celestea-prompts.json", TERSE)
    celestea.write(celestea.session / "session.json", {"prompt": "terse"})
    assert not celestea.doctor().rules & {"link/shadowed-prompts", DANGLING}
    celestea.write(OWN, TERSE)
    assert celestea.doctor().finding("link/shadowed-prompts")["severity"] == "note"
    celestea.write(OWN, {})
    result = celestea.doctor()
    finding = result.finding("link/shadowed-prompts")
    assert (finding["path"], finding["severity"]) == (str(old), "warning")
    assert DANGLING in result.rules


@pytest.mark.parametrize("odd", [7, [[]], {"id": []}, [{"id": "p", "template": 1, "section_overrides": {"s": 1}}]])
def test_values_of_any_type_are_left_to_the_schema(celestea, odd):
    celestea.write("prompts.json", dict.fromkeys(("sections", "prompts", "default_prompt"), odd))
    celestea.write(celestea.session / "session.json", {"prompt": odd})
    assert celestea.doctor().rules == {"schema/invalid"}


def test_the_nearest_level_chooses_the_prompt_with_no_fallback():
    terse = Prompt("terse", "Terse", {}, "")
    shared = PromptFile(prompts=[terse], default_prompt="terse")
    choices = [
        choose_prompt(None, PromptFile(), shared),
        choose_prompt(None, PromptFile(default_prompt="terse"), shared),
        choose_prompt("gone", PromptFile(), shared),
    ]
    found = [(it.named_by, it.name) for it, _ in choices]
    assert found == [("global", "Terse"), ("workspace", "Terse"), ("session", None)]
    assert choose_prompt(None, PromptFile(), PromptFile()) == (None, {})


def test_sections_that_fit_alone_can_push_others_out(celestea):
    celestea.write("prompts.json", {"sections": [{"id": "identity", "template": "中" * 2000}]})
    assert celestea.doctor().rules == set()
    celestea.write(OWN, {"sections": [{"id": "output", "template": "x" * 3000}]})
    assert "context" in celestea.doctor().finding("state/prompt-cut")["message"]
    shown = celestea.run("prompts", "show", "--workspace", "app", "--json").json["sections"]
    assert {it["id"]: it["cut"] for it in shown if it["cut"]} == {"output": "partly", "context": "wholly"}


@pytest.mark.parametrize(("default", "rules"), [(None, {"link/idle-default-flag"}), ("terse", set())])
def test_the_default_flag_alone_chooses_nothing(celestea, default, rules):
    celestea.write(OWN, {"prompts": [{"id": "terse", "is_default": True}], "default_prompt": default})
    assert celestea.doctor().rules == rules


@pytest.mark.parametrize("user", ["prompts.json", OWN, "session"])
def test_a_global_prompt_is_not_applied_in_a_workspace(celestea, user):
    prompts = {"prompts": [{"id": "terse", "section_overrides": {"output": "Be brief."}}]}
    celestea.write("prompts.json", prompts)
    if user == "session":
        path = celestea.write(celestea.session / "session.json", {"prompt": "terse"})
    else:
        path = celestea.write(user, {"default_prompt": "terse"} | (prompts if user != OWN else {}))
    assert celestea.doctor().finding("link/ignored-global-prompt")["path"] == str(path)
    assert "does not apply" in celestea.run("prompts", "show", "--session", "app/main").stdout
    celestea.write(OWN, prompts)
    assert celestea.doctor().rules == set()


def test_an_order_is_cut_to_an_integer(celestea):
    celestea.write("prompts.json", {"sections": [{"id": "about", "template": "x", "order": 100.5}]})
    first = celestea.run("prompts", "show", "--json").json["sections"][0]
    assert (first["id"], first["order"]) == ("about", 100)
