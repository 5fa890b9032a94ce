from tests.support.celestea import turn


def listed(home):
    return {it["name"]: it for it in home.run("workspaces", "ls", "--json").json["workspaces"]}


def test_sessions_are_counted_by_status_and_sized(celestea):
    celestea.add_session("old", root="workspaces/app/archive")
    celestea.add_session("gone-1.0", root="workspaces/app/trash")
    celestea.write(celestea.session / "attachments/a.png", b"x" * 1000)
    celestea.write(celestea.project / "big.bin", b"x" * 5000)
    app = listed(celestea)["app"]
    assert app["by_status"] == {"active": 1, "archived": 1, "trashed": 1, "hidden": 0, "damaged": 0}
    assert (app["sessions"], app["bytes"]) == (3, celestea.log.stat().st_size + 1000)
    assert (app["registered"], app["exists"]) == (True, True)


def test_unregistered_workspaces_and_missing_folders_show(celestea):
    assert celestea.run("workspaces", "ls", "--quiet").stdout == ""
    celestea.add_session("lost", turn(0), root="workspaces/=old/sessions")
    celestea.project.rmdir()
    found = listed(celestea)
    assert found["app"]["exists"] is False
    assert (found["=old"]["registered"], found["=old"]["exists"], found["=old"]["by_status"]["hidden"]) == (
        False,
        None,
        1,
    )
    assert "missing" in celestea.run("workspaces", "ls", "--quiet").stdout
    assert "celestea,'=old,0,0,0,1,0," in celestea.run("workspaces", "ls", "--format", "csv").stdout


def test_a_broken_registry_is_read_past_and_named(celestea):
    celestea.write("workspaces.json", "{")
    assert listed(celestea)["app"]["sessions"] == 1
    assert "workspaces.json" in celestea.run("workspaces", "ls").stderr
