import codecs
import json

import pytest

from tests.support.celestea import SESSION_ID
from tests.support.harness import prove_repair

MIGRATE = ("migrate", "workspaces-v1-to-v2")


def test_names_go_and_every_other_byte_stays(celestea):
    path = json.dumps(str(celestea.project))
    text = '{\r\n "workspaces": [{%s"path": %s, "pin": 1.0}],\r\n "active_session": "%s/main-1790000000.0"}'
    file = celestea.write("workspaces.json", text % ('"name": "我的",', path, "我的"))

    def check():
        assert file.read_bytes().decode() == text % ("", path, "app")

    result = prove_repair(celestea, "legacy/workspaces-v1", MIGRATE, check=check)
    assert "'我的' goes by 'app'" in result.json["notes"][0]


@pytest.mark.parametrize(
    ("active", "expected"),
    [("b/s/t", "a/s/t"), ("a/s", "b/s"), ("c/s", "c/s"), ("b", "b"), (None, None), (7, 7)],
)
def test_the_first_old_name_wins_even_over_a_folder_name(celestea, active, expected):
    rows = [{"name": "b", "path": "/x/a/"}, {"path": "/x/b", "name": "a"}, {"name": "b", "path": "/x/c"}, None]
    celestea.write("workspaces.json", {"workspaces": rows, "active_session": active})
    assert celestea.run(*MIGRATE).exit_code == 0
    rows = [{"path": "/x/a/"}, {"path": "/x/b"}, {"path": "/x/c"}, None]
    assert celestea.read("workspaces.json") == {"workspaces": rows, "active_session": expected}


@pytest.mark.parametrize("other", ["/y/app", "/x/app/", "/", ""])
def test_folder_names_must_tell_the_workspaces_apart(celestea, other):
    registry = {"workspaces": [{"name": "A", "path": "/x/app"}, {"name": "B", "path": other}]}
    celestea.write("workspaces.json", registry)
    assert celestea.run(*MIGRATE).exit_code == 3
    assert celestea.read("workspaces.json") == registry


@pytest.mark.parametrize(("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")])
def test_a_file_from_a_windows_editor_is_converted_too(celestea, mark, encoding):
    registry = {"workspaces": [{"name": "A", "path": "C:\\code\\app"}], "active_session": "A/main-1790000000.0"}
    celestea.write("workspaces.json", mark + json.dumps(registry).encode(encoding))
    assert celestea.run(*MIGRATE).exit_code == 0
    assert celestea.read("workspaces.json") == {"workspaces": [{"path": "C:\\code\\app"}], "active_session": SESSION_ID}


def test_a_missing_registry_is_not_created(celestea):
    (celestea.path / "workspaces.json").unlink()
    result = celestea.run(*MIGRATE, "--json").json
    assert result["changes"] == []
    assert "does not exist" in result["notes"][0]
