import pytest

from tests.support.homes import Home


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    for name in ("a", "b", "tree/x", "tree/deep/y"):
        home.write(name, f"old {name}\n", 0o640)
    return home
