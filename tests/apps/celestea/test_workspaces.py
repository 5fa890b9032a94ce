import pytest

from tests.support.celestea import SESSION_ID, turn

DANGLING = "link/dangling-active-session"


def register(home, *others, active=SESSION_ID, **first):
    rows = [{"path": str(home.project)} | first, *({"path": str(path)} for path in others)]
    return home.write("workspaces.json", {"workspaces": rows, "active_session": active})


def test_two_spellings_of_one_folder_name_stop_the_app(celestea, cli):
    register(celestea, celestea.project)
    assert celestea.doctor().rules == set()
    path = register(celestea, f"{celestea.project}/")
    for result in (celestea.doctor(), cli("doctor", "--json", path)):
        assert result.finding("link/duplicate-workspace")["pointer"] == "/workspaces/1/path"
        assert result.exit_code == 1


@pytest.mark.parametrize("path", ["", "/"])
def test_a_path_must_name_a_folder(celestea, path):
    register(celestea, path)
    assert celestea.doctor().rules == {"link/empty-workspace-path"}


@pytest.mark.parametrize("name", ["gone", "providers.json", "nul\0"])
def test_a_missing_folder_is_reported_only_for_a_whole_home(celestea, cli, name):
    path = register(celestea, celestea.path / name)
    assert "workspaces relink" in celestea.doctor().finding("link/missing-folder")["hint"]
    assert cli("doctor", "--json", path).rules == set()


@pytest.mark.parametrize("active", ["app/gone", "other/main", "no-slash", "app/../x", "app/old"])
def test_a_dangling_active_session_can_be_cleared(celestea, active):
    celestea.add_session("old", turn(0), "workspaces/app/archive")
    register(celestea, active=active)
    assert celestea.doctor().finding(DANGLING)["fix"] == "safe"


@pytest.mark.parametrize("active", [None, "", f" {SESSION_ID}\n", "app/two words"])
def test_the_active_session_is_looked_up_as_the_app_does(celestea, active):
    celestea.add_session("two_words")
    register(celestea, active=active)
    assert celestea.doctor().rules == set()


def test_an_active_session_that_may_come_back_is_kept(celestea):
    register(celestea, active="app/gone", name="Shop")
    assert celestea.doctor().finding(DANGLING)["fix"] is None
    register(celestea, celestea.path / "unplugged", active="unplugged/main")
    assert celestea.doctor().finding(DANGLING)["fix"] is None


@pytest.mark.parametrize(("active", "severity"), [("Shop/main-1790000000.0", "warning"), (SESSION_ID, "note")])
def test_v1_names_point_to_their_migration(celestea, active, severity):
    register(celestea, active=active, name="Shop")
    [finding] = celestea.doctor().json["findings"]
    assert (finding["rule"], finding["severity"]) == ("legacy/workspaces-v1", severity)
    assert "celestea migrate workspaces-v1-to-v2" in finding["hint"]


@pytest.mark.parametrize("content", ['{"workspaces": [', "", [], {"workspaces": 1, "active_session": SESSION_ID}])
def test_nothing_is_concluded_from_a_broken_registry(celestea, content):
    celestea.write("workspaces.json", content)
    [rule] = celestea.doctor().rules
    assert rule.startswith(("syntax/", "schema/"))
