import pytest

OWN = "workspaces/app/prompts.json"


@pytest.fixture
def home(celestea):
    sections = [{"id": "shell", "template": "G", "order": 1}, {"id": "tone", "template": "G", "order": 150}]
    prompts = [{"id": "plain"}, {"id": "review", "section_overrides": {"tone": "[red]\x1b[2J", "extra": " "}}]
    celestea.write("prompts.json", {"sections": sections, "prompts": prompts, "default_prompt": "plain"})
    own = {"sections": [{"id": "tone", "template": "W"}], "prompts": [{"id": "own"}], "default_prompt": "own"}
    celestea.write(OWN, own)
    celestea.write(celestea.session / "session.json", {"prompt": "review"})
    return celestea


def show(home, *args):
    return home.run("prompts", "show", "--json", *args).json


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ((), ("plain", "global")),
        (("--workspace", "APP"), ("own", "workspace")),
        (("--session", "app/main"), ("review", "session")),
    ],
)
def test_the_nearest_level_chooses_the_prompt(home, args, expected):
    prompt = show(home, *args)["prompt"]
    assert (prompt["id"], prompt["named_by"]) == expected


def test_a_known_section_keeps_its_place(home):
    sections = show(home, "--session", "main", "--workspace", home.project)["sections"]
    assert [(it["id"], it["order"], it["level"], it["replaces"]) for it in sections if it["template"]] == [
        ("tone", 150, "prompt", ["global", "workspace"]),
        ("shell", 500, "global", ["built-in"]),
        ("extra", 2000, "prompt", []),
    ]
    assert [it["id"] for it in sections[:3]] == ["identity", "tone", "environment"]


def test_templates_come_out_as_text(home):
    text = home.run("prompts", "show", "--session", "main").stdout
    for expected in ("because the session names it", "[red]\\x1b[2J", "<built-in text>", "leaves it out"):
        assert expected in text


def test_an_unknown_prompt_has_no_fallback(home):
    home.write(home.session / "session.json", {"prompt": "gone"})
    assert "no prompt has that id" in home.run("prompts", "show", "--session", "main").stdout


@pytest.mark.parametrize("content", ["{", "[]", '\ufeff{"default_prompt": "own"}'])
def test_a_broken_file_is_read_past_and_named(home, content):
    path = home.write(OWN, content)
    result = show(home, "--workspace", "app")
    assert (result["prompt"]["id"], [it["path"] for it in result["skipped"]]) == ("plain", [str(path)])
    assert str(path) in home.run("prompts", "show", "--workspace", "app").stderr


@pytest.mark.parametrize("args", [("--workspace", "x"), ("--session", "x"), ("--workspace", "b", "--session", "main")])
def test_unknown_or_mismatched_names_are_refused(home, args):
    home.add_session("other", root="workspaces/b/sessions")
    assert home.run("prompts", "show", *args).exit_code == 2
