import pytest

from tests.support.celestea import SESSION_ID

SIDECARS = {
    "checkpoint.json": {},
    "grants.json": {"grants": []},
    "permission.json": {"preset": "read-only"},
    "tools.json": {"disabled": ["run_shell"]},
    "goal.json": {"text": "ship it", "created_at": 1},
}


def write_sidecar(home, name, **changes):
    fields = {"version": 1, "session": SESSION_ID, "updated_at": 1} | SIDECARS[name] | changes
    return home.write(home.session / name, fields, 0o600)


@pytest.mark.parametrize("name", SIDECARS)
def test_a_sidecar_must_name_its_session(celestea, cli, name):
    write_sidecar(celestea, name)
    assert celestea.doctor().rules == set()
    path = write_sidecar(celestea, name, session="sessions/main-1790000000.0")
    finding = celestea.doctor().finding("link/void-sidecar")
    assert (finding["path"], finding["pointer"]) == (str(path), "/session")
    assert finding["fix"] == (None if name == "grants.json" else "unsafe")
    assert cli("doctor", "--json", path).rules == set()


def test_a_sidecar_of_another_version_is_not_offered_a_repair(celestea):
    write_sidecar(celestea, "tools.json", version=2, session="app/other")
    assert celestea.doctor().rules == {"schema/unknown-value"}


def test_a_preset_must_be_defined(celestea):
    write_sidecar(celestea, "permission.json", preset="reviewer")
    assert "'reviewer'" in celestea.doctor().finding("link/unknown-preset")["message"]
    for presets in ({"version": 1, "presets": [{"id": "reviewer"}]}, "{broken"):
        celestea.write("permissions.json", presets, 0o600)
        assert "link/unknown-preset" not in celestea.doctor().rules


def test_failed_log_writes_are_reported(celestea):
    write_sidecar(celestea, "checkpoint.json", degraded={"log_write_errors": 0})
    assert celestea.doctor().rules == set()
    write_sidecar(celestea, "checkpoint.json", degraded={"log_write_errors": 3})
    assert "3 rows" in celestea.doctor().finding("state/degraded-log")["message"]


@pytest.mark.parametrize("value", [None, True, -1, 10**400, "x", [[]], {"id": []}])
def test_any_type_in_any_field_is_survived(celestea, value):
    keys = ("pid", "updated_at", "clean_shutdown", "open_turn", "degraded", "repaired")
    write_sidecar(celestea, "checkpoint.json", **dict.fromkeys(keys, value))
    write_sidecar(celestea, "permission.json", preset=value)
    assert "schema/invalid" in celestea.doctor().rules
